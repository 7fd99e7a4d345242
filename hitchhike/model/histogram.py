"""A trial's latencies, in the bins that fio and our programs share: 64 for each power of two."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

FILE = "latencies.txt"
"""In a trial's folder. Each line has a name, the first bin's number, and a count for each bin."""

_PERCENTILE = re.compile(r"((?:(?:read|write|trim)_c?)?lat)_p(\d{2,12})_us")
_BITS = 6
_WIDTH = 1 << _BITS
BINS = (65 - _BITS) * _WIDTH
BEYOND = (1 << 64) - 1
"""Stands for latencies that were too long for the tool's own bins. It falls in our last."""


class Histogram(NamedTuple):
    first: int
    counts: list[int]

    @classmethod
    def of(cls, counts: Mapping[int, int]) -> "Histogram":
        """Make one from how often some latencies occurred, in nanoseconds."""
        first = bin_of(min(counts))
        found = cls(first, [0] * (bin_of(max(counts)) - first + 1))
        for nanoseconds, count in counts.items():
            found.counts[bin_of(nanoseconds) - first] += count
        return found


class Percentile(NamedTuple):
    kind: str
    """The name of its histogram, such as `read_clat`."""
    rank: float


@lru_cache(maxsize=1024)
def percentile_of(metric: str) -> Percentile | None:
    """Return what a metric's name asks of a histogram, if it is that of a percentile."""
    match = _PERCENTILE.fullmatch(metric)
    return match and Percentile(match[1], rank(match[2]))


def needed(total: int, rank: float) -> float:
    """Return how many of so many values lie at or below a percentile."""
    # 99.9% of 1,000 is a little over 999 in floating point.
    return max(1, round(total * rank / 100, 6))


def bin_of(nanoseconds: int) -> int:
    shift = (nanoseconds | _WIDTH).bit_length() - 1 - _BITS
    return shift * _WIDTH + (nanoseconds >> shift)


def middle(number: int) -> int:
    shift = max(0, number // _WIDTH - 1)
    return ((number - shift * _WIDTH) << shift) + (1 << shift) // 2


def rank(digits: str) -> float:
    """Return the percent that a metric's name stands for: 99.95 for p9995, and 5 for p05."""
    return 100 if digits == "100" else float(f"{digits[:2]}.{digits[2:]}")


def statistic(percent: float) -> str:
    """Return how a percentile is written in a metric's name."""
    whole, _, fraction = f"{percent:09.6f}".partition(".")
    return f"p{whole}{fraction.rstrip('0')}"


def text(histograms: Mapping[str, Histogram]) -> str:
    lines = ((name, found.first, *found.counts) for name, found in histograms.items())
    return "".join(f"{' '.join(map(str, line))}\n" for line in lines)
