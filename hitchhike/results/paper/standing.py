"""Whether a site can decide a claim, as far as that does not depend on what it measures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hitchhike.results import labels
from hitchhike.results.cells import Result
from hitchhike.results.paper import findings
from hitchhike.results.paper.catalog import Claim, Figure
from hitchhike.results.paper.reproduction import Reproduction, Site

EMULATED = "The host is emulated, and its times tell nothing of hardware."
NO_LIMIT = "Nothing has measured this drive's own limit. Figure 10a does."


class Standing:
    """One claim at one site."""

    def __init__(self, whole: Reproduction, site: Site, figure: Figure, claim: Claim) -> None:
        self.whole, self.site, self.figure, self.claim = whole, site, figure, claim
        results = site.results(figure)
        known = {r.cell.get("device"): None for r in results}
        drives = {d: whole.paper.drive_of(site.drives.get(d or "")) for d in known}
        self._device = next(
            (d for d in drives if drives[d] == claim.drive), next(iter(drives), None)
        )
        self.drive = drives.get(self._device)
        """The paper's name for the drive that stands for the claim's, if it has one."""
        self.results = self.on_device(results)

    def on_device(self, results: Sequence[Result]) -> list[Result]:
        return [result for result in results if result.cell.get("device") == self._device]

    def elsewhere(self) -> list[Result]:
        """Return the site's cells that are of other figures."""
        runs = self.site.timed.items()
        return [r for name, run in runs if name not in self.figure.experiments for r in run]

    def ruled_out(self) -> str | None:
        """Return why the site's figure would not even be about this claim."""
        if self.site.model and self.claim.beyond_model:
            return self.whole.paper.beyond_model[self.claim.beyond_model]
        # The paper's lesser drives have claims of their own, which no other drive stands in for.
        if self.claim.drive not in (self.drive, self._drives_of_figure()[0]):
            return self._other_drive()
        return None

    def absent(self) -> str | None:
        """Return why the claim's experiment has no cells here."""
        if self.results:
            return None
        reason = self.whole.manifest.left_out.get(self.figure.experiments[0])
        return f"Left out: {labels.gist(reason)}." if reason else "Not run yet."

    def unfit(self) -> Iterator[str]:
        """Yield why the site's figure, however well measured, does not decide the claim."""
        if self.site.basis == "emulated":
            yield EMULATED
        # A model has no noise that a longer trial would average out.
        if self.whole.manifest.scale != "paper" and not self.site.model:
            yield "The trials were too short and their data too small to judge by."
        if self.drive != self.claim.drive and (
            self.claim.own_drive or self.drive in self._drives_of_figure()
        ):
            yield self._other_drive()

    def foreseen(self) -> str | None:
        """Return what will keep the claim from a verdict, however its trials go."""
        if self.claim.predicted:
            return None
        if reason := self.absent() or self.ruled_out():
            return reason
        for side in findings.sides(self.claim, self.results, self.claim.metric):
            if all(result.skipped for result in side):
                return why_no_cells(side)
        if self.claim.of_limit and not self.elsewhere():
            return NO_LIMIT
        return next(self.unfit(), None)

    def _drives_of_figure(self) -> list[str]:
        return [c.drive for c in self.whole.paper.claim if c.figure == self.figure.id]

    def _other_drive(self) -> str:
        return f"The claim is about the {self.claim.drive}, and this ran on another drive."


@dataclass(frozen=True)
class Prospect:
    claim: Claim
    obstacle: str | None
    """None if the claim can get a verdict."""


def standings(whole: Reproduction) -> Iterator[Standing]:
    """Yield each claim of the reproduction's figures, for each site."""
    for site in whole.sites:
        for figure in whole.figures:
            claims = (claim for claim in whole.paper.claim if claim.figure == figure.id)
            yield from (Standing(whole, site, figure, claim) for claim in claims)


def prospects(whole: Reproduction) -> list[Prospect]:
    return [Prospect(standing.claim, standing.foreseen()) for standing in standings(whole)]


def why_no_cells(skipped: Sequence[Result]) -> str:
    if not skipped:
        return "This scale omits its cells."
    return f"Skipped: {labels.gist(skipped[0].reason)}."
