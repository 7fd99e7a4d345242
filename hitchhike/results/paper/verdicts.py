"""The verdict on each claim: it holds, it differs, or it is not testable here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hitchhike.results import gate, labels
from hitchhike.results.cells import Result
from hitchhike.results.paper import findings, wording
from hitchhike.results.paper.catalog import Claim, Figure
from hitchhike.results.paper.findings import Accounting, Finding, Pair
from hitchhike.results.paper.reproduction import Reproduction, Site
from hitchhike.results.stats import Estimate

Word = Literal["holds", "differs", "not testable here"]

EMULATED = "The host is emulated, and its times tell nothing of hardware."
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


def judge(reproduction: Reproduction) -> list[Verdict]:
    """Return a verdict for each site and each claim of the reproduction's figures."""
    return [
        _Case(reproduction, site, figure, claim).verdict()
        for site in reproduction.sites
        for figure in reproduction.figures
        for claim in reproduction.paper.claim
        if claim.figure == figure.id
    ]


class _Case:
    """One claim at one site."""

    def __init__(self, whole: Reproduction, site: Site, figure: Figure, claim: Claim) -> None:
        self._whole, self._site, self._figure, self._claim = whole, site, figure, claim
        results = site.results(figure)
        known = {r.cell.get("device"): None for r in results}
        drives = {d: whole.paper.drive_of(site.drives.get(d or "")) for d in known}
        self._device = next(
            (d for d in drives if drives[d] == claim.drive), next(iter(drives), None)
        )
        self._drive = drives.get(self._device)
        self._results = self._on_device(results)
        self._found = findings.find(claim, self._results, claim.metric)
        self._has_run = bool(self._found.pairs)
        if claim.of_limit:
            others = [run for name, run in site.timed.items() if name not in figure.experiments]
            self._found = findings.against_limit(self._found, [r for run in others for r in run])
        self._ours = self._in_form(self._found)

    def verdict(self) -> Verdict:
        claim, site = self._claim, self._site
        if claim.predicted:
            speed_up = self._whole.paper.speed_up(claim.predicted)
            word: Word = "holds" if claim.accepted.hold(speed_up) else "differs"
            return Verdict(claim, site, word, [Estimate(speed_up)], ["This is arithmetic alone."])
        # The paper's lesser drives have claims of their own, which no other drive stands in for.
        if self._is_spare() and self._has_run:
            return Verdict(claim, site, "not testable here", [], [self._other_drive()])
        met = [claim.accepted.hold(estimate.value) for estimate in self._ours]
        holds = all(met) if claim.pairs == "all" else any(met)
        limited = [] if site.emulated else list(map(self._is_limited, self._found.pairs))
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

    def _on_device(self, results: Sequence[Result]) -> list[Result]:
        return [result for result in results if result.cell.get("device") == self._device]

    def _in_form(self, found: Finding) -> list[Estimate]:
        return [wording.in_form(self._claim, pair.estimate) for pair in found.pairs]

    def _drives_of_figure(self) -> list[str]:
        return [c.drive for c in self._whole.paper.claim if c.figure == self._figure.id]

    def _is_spare(self) -> bool:
        return self._claim.drive not in (self._drive, self._drives_of_figure()[0])

    def _other_drive(self) -> str:
        return f"The claim is about the {self._claim.drive}, and this ran on another drive."

    def _obstacles(self) -> Iterator[str]:
        """Yield what keeps the claim from being tested, the weightiest first."""
        claim, found, manifest = self._claim, self._found, self._whole.manifest
        pending = [result for result in found.lacking if not result.skipped]
        if not self._results:
            reason = manifest.left_out.get(self._figure.experiments[0])
            yield f"Left out: {_line(reason)}" if reason else "Not run yet."
        if pending:
            yield _why_lacking(pending, claim)
        if self._has_run and not found.pairs:
            yield "Nothing has measured this drive's own limit. Figure 10a does."
        if not found.pairs:
            yield _why_skipped(found.lacking) if found.lacking else "This scale omits its cells."
        if self._site.emulated:
            yield EMULATED
        if manifest.scale != "paper":
            yield "The trials were too short and their data too small to judge by."
        if self._drive != claim.drive and (
            claim.own_drive or self._drive in self._drives_of_figure()
        ):
            yield self._other_drive()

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
        else:
            excused = all(limit for ok, limit in zip(met, limited, strict=True) if not ok)
        if not excused:
            return None
        if all(findings.value(pair.of, "cpu_cores") for pair in self._found.pairs):
            return "The drive is the limit, not the CPU."
        return "The drive may be the limit: too few trials have CPU figures to tell."

    def _remarks(self) -> Iterator[str]:
        claim, found = self._claim, self._found
        if self._drive != claim.drive:
            yield f"The paper measured this on the {claim.drive}."
        if found.lacking:
            yield f"Judged without some cells. {_why_skipped(found.lacking)}"
        for name in self._figure.experiments:
            if name not in self._site.timed:
                yield f"Judged without {name}, which did not run."
        if any(result.n(claim.metric) == 1 for pair in found.pairs for result in pair.cells):
            yield "One trial per cell, so no interval."
        elif any(map(claim.accepted.cut, self._ours)):
            yield "An interval reaches across the bound, so more repeats could change this."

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
        counted = self._on_device(self._site.results(self._figure, counted=True))
        own = findings.find(claim, counted, metric)
        found: dict[Accounting, Finding] = {"paper": own} if own.pairs else {}
        return {
            accounting: [1 / pair.estimate.value for pair in one.pairs if pair.estimate.value]
            for accounting, one in (found | self._alike(counted, metric, own)).items()
        }


def _line(reason: str) -> str:
    return reason.splitlines()[0].rstrip(".") + "."


def _why_skipped(results: list[Result]) -> str:
    return f"Skipped: {_line(results[0].reason or 'no reason was recorded')}"


def _why_lacking(results: list[Result], claim: Claim) -> str:
    """Return what the gate has against one of a claim's cells, by preference one that has run."""
    metrics = [claim.metric, *filter(None, [claim.within])]
    begun = [result for result in results if result.records]
    if found := next((o for r in begun for m in metrics if (o := gate.objection(r, m))), None):
        return f"A cell cannot be judged: {found.reason}."
    return "Some of its cells have not run yet."
