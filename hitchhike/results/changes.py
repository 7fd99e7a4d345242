"""Whether a metric has changed from one cell to another, when many are tested at once."""

from collections.abc import Sequence
from typing import NamedTuple

from hitchhike.model.metrics import Metric
from hitchhike.results import cells, gate, stats
from hitchhike.results.cells import Result

Test = tuple[Result, Result, str]
"""The cell before, the cell after, and the metric."""


class Change(NamedTuple):
    verdict: str | None
    """None if the metric applies to neither side, or one has a single value and so no interval."""
    ratio: stats.Estimate | None = None


class Changes(NamedTuple):
    found: dict[Test, Change]
    tested: int
    """How many of them chance could have made a difference."""


def judge(tests: Sequence[Test]) -> Changes:
    """Share the 5% risk of a false difference among all the tests, as Bonferroni does."""
    meanings = {test: cells.meaning(test[:2], test[2]) for test in tests}
    tested = sum(_is_open_to_chance(test, meanings[test]) for test in tests)
    risk = stats.RISK / max(1, tested)
    return Changes({test: _change(test, meanings[test], risk) for test in tests}, tested)


def _is_open_to_chance(test: Test, meaning: Metric) -> bool:
    one, other, metric = test
    if meaning.better == "equal" or any(gate.objection(side, metric) for side in (one, other)):
        return False
    # A metric that has one value throughout, as most shares of fallbacks do, takes no risk.
    varies = len({*one.values(metric), *other.values(metric)}) > 1
    return varies and min(one.n(metric), other.n(metric)) > 1


def _change(test: Test, meaning: Metric, risk: float) -> Change:
    one, other, metric = test
    before, after = one.mean(metric), other.mean(metric)
    if before is None and after is None and one.count() and other.count():
        return Change(None)
    if before is None or after is None or any(gate.objection(r, metric) for r in (one, other)):
        return Change(gate.NOT_JUDGED)
    if meaning.better == "equal":
        return Change("equal" if _agree(one, other, metric) else "different")
    ratio = stats.ratio(after, before, risk, meaning.step)
    if ratio and ratio.low is not None and ratio.high is not None:
        clear = not ratio.low <= 1 <= ratio.high
    elif (apart := stats.are_apart(after, before, risk)) is not None:
        clear = apart
    else:
        return Change(None, ratio)
    if not clear:
        return Change("not clearly different", ratio)
    direction = "higher" if after.value > before.value else "lower"
    if meaning.better is None:
        return Change(direction, ratio)
    return Change("better" if direction == meaning.better else "worse", ratio)


def _agree(one: Result, other: Result, metric: str) -> bool:
    """Return whether two cells gave the same answers. The repeat is a seed, so like meets like."""
    left, right = one.by_repeat(metric), other.by_repeat(metric)
    if shared := left.keys() & right.keys():
        return all(left[repeat] == right[repeat] for repeat in shared)
    return {*left.values()} == {*right.values()}
