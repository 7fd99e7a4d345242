"""The verdict on each claim: it holds, it differs, or it is not testable here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hitchhike.results import gate, labels
from hitchhike.results.cells import Result
from hitchhike.results.paper import findings, standing, wording
from hitchhike.results.paper.catalog import Claim
from hitchhike.results.paper.findings import Accounting, Finding, Pair
from hitchhike.results.paper.reproduction import Reproduction, Site
from hitchhike.results.paper.standing import Standing
from hitchhike.results.stats import Estimate

Word = Literal["holds", "differs", "not testable here"]

_COUNTED = {
    "iops": "instructions_per_io",
    "seconds": "instructions_per_op",
    "ops_per_second": "instructions_per_op",
    "submit_ns_per_io": "submit_ns_per_io",
    "irq_ns_per_io": "irq_ns_per_io",
    "submit_ns_per_chunk": "submit_ns_per_chunk",
    "bandwidth_mib_s": "instructions_per_mib",
}
"""For a metric of time, what a counted run has in its place."""


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    site: Site
    word: Word
    ours: list[Estimate]
    """Each pair's figure, in the paper's accounting and in the form that the claim has."""
    reasons: list[str] = field(default_factory=list)
    """Why it is not testable, or what to bear in mind."""
    like_for_like: dict[Accounting, list[Estimate]] = field(default_factory=dict)
    per_core: str = ""
    """Where the drive is the limit, the same cells' IOPS per core."""
    savings: dict[Accounting, list[float]] = field(default_factory=dict)
    """For each pair, the other side's instructions over ours."""

    @property
    def modelled(self) -> bool:
        """Whether it rests on the lab's model."""
        return bool(self.site.model and self.ours and not self.claim.predicted)


def deciding(claim: Claim, found: Sequence[Estimate]) -> list[Estimate]:
    """Keep the one figure that a verdict turns on: the worst, or the best if any may hold."""
    low, high = claim.accepted

    def room(estimate: Estimate) -> float:
        above = math.inf if low is None else estimate.value - low
        return min(above, math.inf if high is None else high - estimate.value)

    return sorted(found, key=room, reverse=claim.pairs == "any")[:1]


def judge(reproduction: Reproduction) -> list[Verdict]:
    """Return a verdict for each site and each claim of the reproduction's figures."""
    return [_Case(each).verdict() for each in standing.standings(reproduction)]


class _Case:
    """One claim at one site, with what was measured there."""

    def __init__(self, own: Standing) -> None:
        self._standing, self._results = own, own.results
        self._whole, self._site = own.whole, own.site
        self._figure, self._claim = own.figure, own.claim
        self._found = findings.find(own.claim, own.results, own.claim.metric)
        self._has_run = bool(self._found.pairs)
        if own.claim.of_limit:
            self._found = findings.against_limit(self._found, own.elsewhere())
        self._ours = self._in_form(self._found)

    def verdict(self) -> Verdict:
        claim, site = self._claim, self._site
        if claim.predicted:
            speed_up = self._whole.paper.speed_up(claim.predicted)
            word: Word = "holds" if claim.accepted.hold(speed_up) else "differs"
            return Verdict(claim, site, word, [Estimate(speed_up)], ["This is arithmetic alone."])
        if (self._has_run or site.model) and (reason := self._standing.ruled_out()):
            return Verdict(claim, site, "not testable here", [], [reason])
        met = [claim.accepted.hold(estimate.value) for estimate in self._ours]
        holds = all(met) if claim.pairs == "all" else any(met)
        limited = [] if site.basis == "emulated" else list(map(self._is_limited, self._found.pairs))
        obstacle = next(self._obstacles(), None) or self._limit(met, limited, holds)
        return Verdict(
            claim,
            site,
            "not testable here" if obstacle else "holds" if holds else "differs",
            self._ours,
            [obstacle] if obstacle else list(self._remarks()),
            self._like_for_like(),
            self._per_core() if any(limited) else "",
            self._savings(),
        )

    def _in_form(self, found: Finding) -> list[Estimate]:
        return [wording.in_form(self._claim, pair.estimate) for pair in found.pairs]

    def _obstacles(self) -> Iterator[str]:
        """Yield what keeps the claim from being tested, the weightiest first."""
        found = self._found
        if absent := self._standing.absent():
            yield absent
        if pending := [result for result in found.lacking if not result.skipped]:
            yield _why_lacking(pending, self._claim)
        if self._has_run and not found.pairs:
            yield standing.NO_LIMIT
        if not found.pairs:
            yield standing.why_no_cells(found.lacking)
        yield from self._standing.unfit()

    def _is_limited(self, pair: Pair) -> bool:
        """Return whether our side may have had CPU to spare, with the drive at its most."""
        if self._claim.at_limit or self._claim.pick == "saturating" or not pair.of.mean("iops"):
            return False
        cores = findings.value(pair.of, "cpu_cores")
        everything = [result for run in self._site.timed.values() for result in run]
        idle = cores < findings.SATURATED * pair.of.cell["threads"]
        about_speed = self._claim.metric != "cpu_cores"
        return about_speed and idle and findings.saturates(pair.of, everything)

    def _limit(self, met: list[bool], limited: list[bool], holds: bool) -> str | None:
        claim = self._claim
        if holds:
            # A gain that shows despite the limit is real. Level figures show only the limit.
            level = claim.paper == 1 and claim.against
            excused = bool(level) and all(limited)
        elif self._site.model and self._standing.drive == claim.drive:
            excused = False  # Its limit is the one that the paper's own figures had.
        else:
            excused = all(limit for ok, limit in zip(met, limited, strict=True) if not ok)
        if not excused:
            return None
        if all(findings.value(pair.of, "cpu_cores") for pair in self._found.pairs):
            return "The drive is the limit, not the CPU."
        return "The drive may be the limit: too few trials have CPU figures to tell."

    def _remarks(self) -> Iterator[str]:
        claim, found = self._claim, self._found
        if self._standing.drive != claim.drive:
            yield f"The paper measured this on the {claim.drive}."
        if found.lacking:
            yield f"Judged without some cells. {standing.why_no_cells(found.lacking)}"
        for name in self._figure.experiments:
            if name not in self._site.timed:
                yield f"Judged without {name}, which did not run."
        if self._site.model:  # Its trials repeat, so one trial a cell needs no remark.
            yield from filter(None, [self._figure.on_the_model])
            if self._whole.manifest.scale == "quick" and (claim.each or self._had_a_choice()):
                yield "Judged on the few points of a quick run."
        elif any(result.n(claim.metric) == 1 for pair in found.pairs for result in pair.cells):
            yield "One trial per cell, so no interval."
        elif any(map(claim.accepted.cut, self._ours)):
            yield "An interval reaches across the bound, so more repeats could change this."

    def _had_a_choice(self) -> bool:
        sides = findings.sides(self._claim, self._results, self._claim.metric)
        return any(len(side) > 1 for side in sides)

    def _like_for_like(self) -> dict[Accounting, list[Estimate]]:
        if self._claim.of_limit:
            return {}
        found = self._alike(self._results, self._claim.metric, self._found)
        return {accounting: self._in_form(one) for accounting, one in found.items()}

    def _alike(self, results: list[Result], metric: str, own: Finding) -> dict[Accounting, Finding]:
        """Return the claim's pairs in each accounting that both sides share, if they do not yet."""
        if all(len({r.cell.get("accounting") for r in pair.cells}) == 1 for pair in own.pairs):
            return {}
        kinds: tuple[Accounting, ...] = ("per-read", "grouped")
        found = {kind: findings.find(self._claim, results, metric, kind) for kind in kinds}
        return {kind: one for kind, one in found.items() if one.pairs}

    def _per_core(self) -> str:
        pairs = self._found.pairs
        if not self._claim.against:
            own = findings.value(pairs[0].of, "iops_per_core")
            return f"{labels.number(own)} IOPS per core" if own else ""
        ratios = [pair.of.ratio("iops_per_core", pair.against) for pair in pairs]
        values = [ratio.value for ratio in ratios if ratio]
        return f"{wording.times(values)} the IOPS per core" if values else ""

    def _savings(self) -> dict[Accounting, list[float]]:
        claim = self._claim
        metric = _COUNTED.get(claim.metric)
        if not metric or not claim.against or claim.pick != "best" or claim.within:
            return {}
        counted = self._standing.on_device(self._site.results(self._figure, counted=True))
        own = findings.find(claim, counted, metric)
        found: dict[Accounting, Finding] = {"paper": own} if own.pairs else {}
        return {
            accounting: [1 / pair.estimate.value for pair in one.pairs if pair.estimate.value]
            for accounting, one in (found | self._alike(counted, metric, own)).items()
        }


def _why_lacking(results: list[Result], claim: Claim) -> str:
    """Return what the gate has against one of a claim's cells, by preference one that has run."""
    metrics = [claim.metric, *filter(None, [claim.within])]
    begun = [result for result in results if result.records]
    if found := next((o for r in begun for m in metrics if (o := gate.objection(r, m))), None):
        return f"A cell cannot be judged: {found.reason}."
    return "Some of its cells have not run yet."
