"""The latencies that trials kept. Those of a cell are merged, and percentiles taken of the sum."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitchhike.model import histogram
from hitchhike.model.trial import Record
from hitchhike.results import rundir
from hitchhike.results.rundir import Run

MICROSECONDS = np.array([histogram.middle(number) / 1000 for number in range(histogram.BINS)])
"""The middle of each bin. How long those of the last one took is not known."""
MICROSECONDS[-1] = np.inf


class Counts(NamedTuple):
    first: int
    counts: NDArray[np.int64]

    @property
    def microseconds(self) -> NDArray[np.float64]:
        return MICROSECONDS[self.first : self.first + len(self.counts)]

    def percentiles(self, ranks: Iterable[float]) -> list[float]:
        """Return for each the middle of the first bin with which so many percent are in."""
        so_far = self.counts.cumsum()
        total = int(so_far[-1])
        places = so_far.searchsorted([histogram.needed(total, rank) for rank in ranks])
        return list(self.microseconds[places].tolist())


def of_trial(run: Run, record: Record, name: str = "") -> dict[str, Counts]:
    """Return a trial's histograms by their names, or only the one of a name."""
    found = {}
    start = f"{name} ".encode() if name else b""
    for line in (run.read_own(record, histogram.FILE) or b"").split(b"\n"):
        if line and line.startswith(start):
            try:
                own, first, text = line.split(maxsplit=2)
                found[own.decode()] = _parsed(int(first), text)
            except ValueError as error:
                place = run.path / rundir.own_file(run.plan, record, histogram.FILE)
                raise rundir.damaged(error, str(place)) from None
    return found


def _parsed(first: int, text: bytes) -> Counts:
    counts = np.fromstring(text, np.int64, sep=" ")
    if not 0 <= first <= histogram.BINS - len(counts) or b"-" in text or not counts[-1]:
        raise ValueError("it is no histogram")
    return Counts(first, counts)


def merged(run: Run, records: Sequence[Record], name: str) -> Counts | None:
    """Return the sum of some trials' histograms of a name, if any of them has it."""
    parts = [part for record in records for part in of_trial(run, record, name).values()]
    if not parts:
        return None
    first = min(part.first for part in parts)
    total = np.zeros(max(part.first + len(part.counts) for part in parts) - first, np.int64)
    for part in parts:
        start = part.first - first
        bins = total[start : start + len(part.counts)]
        bins += part.counts
    return Counts(first, total)
