"""Holding a run to the `expect` entries of its experiment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

from hitchhike.model import method
from hitchhike.model.plan import Expectation
from hitchhike.results import cells, gate, labels, stats
from hitchhike.results.bounds import Bounds
from hitchhike.results.cells import Result
from hitchhike.results.rundir import Run
from hitchhike.results.stats import Estimate

_Pair = tuple[int, int | None]
_Results = dict[tuple[str, int], Result]


@dataclass(frozen=True)
class Outcome:
    """How one pair of cells on one host fared. `str()` gives the verdict and the description."""

    expectation: Expectation
    host: str
    pair: _Pair
    holds: bool
    judged: bool
    """False if a cell did not pass the gate. The expectation then does not hold."""
    ratio: Estimate | None
    claim: str
    finding: str

    @property
    def verdict(self) -> str:
        if not self.judged:
            return "cannot be judged"
        return "holds" if self.holds else "does not hold"

    @property
    def description(self) -> str:
        return f"{self.claim}: {self.finding}"

    def __str__(self) -> str:
        return f"{self.verdict.capitalize()}: {self.description}"


def check(run: Run) -> list[Outcome]:
    """Judge each pair of each expectation, on each host that was given its first cell."""
    if not run.plan.expect:
        return []
    results = {(result.host, result.index): result for result in cells.gather(run)}
    names = cells.identifying(run.plan)
    return [
        _outcome(expectation, pair, subject, results, names)
        for expectation in run.plan.expect
        for host in run.hosts
        for pair in _pairs(run, expectation, results)
        if (subject := results.get((host, pair[0])))
    ]


def _pairs(run: Run, expectation: Expectation, results: _Results) -> Iterator[_Pair]:
    planned = run.plan.cells
    # A traced cell and its twin each have metrics that the other lacks.
    paired = {planned[index].get("traced") for index, _ in expectation.pairs}
    measured = {r.cell.get("traced") for r in results.values() if r.mean(expectation.metric)}
    sides = paired & measured or paired
    yield from (pair for pair in expectation.pairs if planned[pair[0]].get("traced") in sides)
    if run.method > method.FIRST:
        return
    # `plan` refuses a cell that has no partner. Earlier releases let it pass.
    subjects = {index for index, _ in expectation.pairs}
    for index, cell in enumerate(planned):
        ours = expectation.of.items() <= cell.items()
        theirs = expectation.against.items() <= cell.items()
        if ours and not theirs and index not in subjects and cell.get("traced") in sides:
            yield index, None


def _outcome(
    expectation: Expectation, pair: _Pair, subject: Result, results: _Results, names: list[str]
) -> Outcome:
    run, host, metric = subject.run, subject.host, expectation.metric
    bounds, theirs = Bounds(expectation.at_least, expectation.at_most), ""
    partner = None if pair[1] is None else results.get((host, pair[1]))
    if pair[1] is not None:
        other = run.plan.cells[pair[1]]
        theirs = labels.settings(other, [n for n in names if subject.cell[n] != other[n]])
    ours = labels.settings(subject.cell, names)
    ours += f" on {host}" if len(run.hosts) > 1 else ""
    theirs = theirs or "its partner"
    claim = f"{metric} of {ours} is {bounds.words('x')} that of {theirs}"

    def unjudged(why: str) -> Outcome:
        return Outcome(expectation, host, pair, False, False, None, claim, why)

    if partner is None:
        alone = pair[1] is None
        return unjudged("it has no partner" if alone else "the two cells ran on different hosts")
    for result, title in ((subject, ""), (partner, f"for {theirs}, ")):
        if objection := gate.objection(result, metric):
            return unjudged(title + objection.reason)
    holds, finding = _judge(bounds, metric, subject, partner)
    ratio = subject.ratio(metric, partner)
    return Outcome(expectation, host, pair, holds, True, ratio, claim, finding)


def _judge(bounds: Bounds, metric: str, subject: Result, partner: Result) -> tuple[bool, str]:
    """In fractions: as floats, two wide checksums are equal."""
    top, bottom = (_exact(result, metric) for result in (subject, partner))
    if not bottom:
        limit = math.copysign(math.inf, top) if top else 1
        return bounds.hold(limit), f"{labels.number(float(top))} against 0"
    exact, ratio = top / bottom, subject.ratio(metric, partner)
    holds, finding = bounds.hold(exact), labels.times(ratio)
    if ratio is None:
        return holds, f"{labels.number(float(top))} against {labels.number(float(bottom))}"
    figure, _, interval = finding.partition("x")
    if bounds.hold(Fraction(figure)) != holds:
        finding = f"{_telling_digits(bounds, exact)}x{interval}"
    if bounds.cut(ratio):
        finding += ", too near the bound to be sure"
    return holds, finding


def _exact(result: Result, metric: str) -> Fraction:
    pooled = result.pooled(metric)
    return stats.exact_mean([pooled] if pooled else result.values(metric))


def _telling_digits(bounds: Bounds, ratio: Fraction) -> str:
    """Write a ratio with the fewest decimals that leave it on its own side of the bounds."""
    places = next(n for n in count(2) if bounds.hold(round(ratio, n)) == bounds.hold(ratio))
    whole, decimals = divmod(abs(round(ratio * 10**places)), 10**places)
    return f"{'-' if ratio < 0 else ''}{whole}.{decimals:0{places}}"
