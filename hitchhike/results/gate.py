"""The one gate before any verdict: a ratio, an expectation, a ranking, a comparison or a claim.

A cell that does not pass still has its own figures. Nothing may be concluded from them.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from hitchhike.model import engines
from hitchhike.model.trial import Cell
from hitchhike.results import fast_path, labels

if TYPE_CHECKING:
    from hitchhike.results.cells import Result

NOT_JUDGED = "not judged"

_FAST_PATH = 0.9
_MERGED = 0.5
"""Transparent merging leaves a read alone that is submitted by itself, as some always are."""

Kind = Literal["skipped", "no-value", "few-values", "unfilled", "off-fast-path"]


class Objection(NamedTuple):
    kind: Kind
    reason: str


def objection(result: "Result", metric: str) -> Objection | None:
    """Return the weightiest reason why a cell's metric cannot be judged, or None if it can."""
    return next(objections(result, metric), None)


def objections(result: "Result", metric: str) -> Iterator[Objection]:
    result = result.source(metric)
    values, finished = result.n(metric), result.count() + result.count("failed")
    if result.skipped:
        yield Objection("skipped", f"it was skipped: {_first_reason(result, 'skipped')}")
    elif not values:
        yield Objection("no-value", _why_no_value(result, metric))
    elif 2 * values <= finished:
        reason = f"only {values} of its {finished} finished trials gave a value of {metric}"
        if failed := result.count("failed"):
            reason += f", and {failed} failed: {_first_reason(result, 'failed')}"
        yield Objection("few-values", reason)
    if result.filled is False and result.cell.get("engine") != "nil":
        yield Objection("unfilled", labels.UNFILLED)
    # The shares themselves are as true off the fast path as on it.
    about_it = metric == "fast_path_share" or fast_path.is_column(metric)
    if not about_it and (missed := _off_the_fast_path(result)):
        yield Objection("off-fast-path", missed)


def _first_reason(result: "Result", status: str) -> str:
    reasons = (r.reason for r in result.records if r.status == status and r.reason)
    return labels.gist(next(reasons, None))


def _why_no_value(result: "Result", metric: str) -> str:
    if not result.records:
        return "no trial has run yet"
    if not result.count():
        return f"its trials failed: {_first_reason(result, 'failed')}"
    why = ": a counted run measures no time" if result.run.plan.counted else ""
    return f"{metric} was not measured{why}"


def _off_the_fast_path(result: "Result") -> str | None:
    """Return how a cell falls short of what its engine claims. An import has no counters."""
    engine, share = engines.of(result.cell), result.mean("fast_path_share")
    if share is None or not engines.asks_for_fast_path(result.cell):
        return None
    if engine and engine.merges:
        least = _FAST_PATH
    else:
        least = _MERGED if engine and engine.auto and is_mergeable(result.cell) else 0
    if share.value < least:
        # Rounded down, or 89.9% would read as enough.
        return f"only {int(share.value * 100 + 1e-9)}% of Hitchhike's reads took the fast path"
    misses = (result.mean(name) for name in result.reported if fast_path.is_miss(name))
    if (missed := sum(mean.value for mean in misses if mean)) > 1 - _FAST_PATH + 1e-9:
        return f"{fast_path.percent(missed)} of its reads were merged, and missed the fast path"
    return None


def is_mergeable(cell: Cell) -> bool:
    """Return whether a cell asks for reads of the kind that transparent merging takes."""
    alone = 1 in (cell.get("batch"), cell.get("depth")) or cell.get("rate") or cell.get("trace")
    return not alone and not cell.get("force_async") and cell.get("rw") in (None, "randread")
