"""Means and ratios with 95% intervals. docs/statistics.md has the reasons."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, median_high, median_low

NOISY = 0.05
"""A cell is noisy if its standard deviation is above this share of its mean."""


@dataclass(frozen=True)
class Estimate:
    """A figure, with its 95% interval if there were repeats to give one."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Mean(Estimate):
    n: int
    median: float
    deviation: float | None

    @property
    def noisy(self) -> bool | None:
        return None if self.deviation is None else self.deviation > NOISY * abs(self.value)


def finite(value: float | None) -> float | None:
    """Return a number if a float can hold it. An integer may be too large for one."""
    return value if value is not None and abs(value) <= sys.float_info.max else None


def mean(values: Sequence[float]) -> Mean | None:
    """Return the mean with Student's interval, or None of no values."""
    if not (n := len(values)):
        return None
    # Summing would round a checksum.
    centre = float(values[0]) if min(values) == max(values) else _average(values)
    if n == 1:
        return Mean(centre, n=1, median=centre, deviation=None)
    deviation = math.hypot(*(value - centre for value in values)) / math.sqrt(n - 1)
    half = _quantile(n - 1) * deviation / math.sqrt(n)
    middle = _average([median_low(values), median_high(values)])
    if not math.isfinite(abs(centre) + half):
        return Mean(centre, n=n, median=middle, deviation=deviation)
    return Mean(centre, centre - half, centre + half, n=n, median=middle, deviation=deviation)


def ratio(top: Mean | None, bottom: Mean | None) -> Estimate | None:
    """Return the ratio of two independent means, with Welch's interval on its logarithm."""
    if top is None or bottom is None or not bottom.value:
        return None
    value = top.value / bottom.value
    if not math.isfinite(value):
        return None
    if top.deviation is None or bottom.deviation is None or value <= 0:
        return Estimate(value)
    try:
        # To first order, the variance of a mean's logarithm is its own over its square.
        upper = (top.deviation / top.value) ** 2 / top.n
        lower = (bottom.deviation / bottom.value) ** 2 / bottom.n
        if not upper + lower:
            return Estimate(value, value, value)
        freedom = (upper + lower) ** 2 / (upper**2 / (top.n - 1) + lower**2 / (bottom.n - 1))
        factor = math.exp(_quantile(freedom) * math.sqrt(upper + lower))
    except OverflowError:  # Values of both signs, with a mean near zero.
        return Estimate(value)
    if not math.isfinite(value * factor):
        return Estimate(value)
    return Estimate(value, value / factor, value * factor)


def _average(values: Sequence[float]) -> float:
    try:
        return fmean(values)
    except OverflowError:  # No float holds their sum. This one adds fractions, and is slow.
        return float(statistics.mean(values))


@lru_cache(maxsize=256)
def _quantile(freedom: float) -> float:
    # Not at the top: a run of one repeat need not wait for SciPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
