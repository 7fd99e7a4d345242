"""Means and ratios with 95% intervals. docs/statistics.md has the reasons."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from statistics import median_high, median_low

NOISY = 0.05
"""A cell is noisy if its standard deviation is above this share of its mean."""
RISK = 0.05
"""The chance that an interval misses the true value."""
WIDE = 2**53
"""Above this, a float cannot hold every integer."""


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


def is_wide(value: float) -> bool:
    """Return whether a value is an integer that a float may round."""
    return isinstance(value, int) and abs(value) > WIDE


def as_written(value: float) -> Fraction:
    """Return the decimal that a program or a person wrote, and not the float nearest to it."""
    return Fraction(repr(value) if isinstance(value, float) else value)


def exact_mean(values: Sequence[float]) -> Fraction:
    return sum(map(as_written, values), Fraction()) / len(values)


def mean(values: Sequence[float]) -> Mean | None:
    """Return the mean with Student's interval, or None of no values."""
    if not (n := len(values)):
        return None
    ordered = sorted(values)
    if WIDE < max(-ordered[0], ordered[-1]) < 1e300 and any(map(is_wide, values)):
        return _wide_mean(values)
    if ordered[0] == ordered[-1]:  # Summing would round a checksum.
        centre = float(values[0])
        if n == 1:
            return Mean(centre, n=1, median=centre, deviation=None)
        return Mean(centre, centre, centre, n=n, median=centre, deviation=0.0)
    centre = _average(values)
    deviation = math.dist(values, [centre] * n) / math.sqrt(n - 1)
    half = _quantile(n - 1, RISK) * deviation / math.sqrt(n)
    middle = float(ordered[n // 2]) if n % 2 else _average(ordered[n // 2 - 1 : n // 2 + 1])
    if not math.isfinite(abs(centre) + half):
        return Mean(centre, n=n, median=middle, deviation=deviation)
    return Mean(centre, centre - half, centre + half, n=n, median=middle, deviation=deviation)


def moved(found: Mean, value: float) -> Mean:
    """Return a better estimate of the same thing, with the spread that the repeats had."""
    if found.low is None or found.high is None:
        return replace(found, value=value)
    shift = value - found.value
    low, high = found.low + shift, found.high + shift
    return Mean(value, low, high, n=found.n, median=found.median, deviation=found.deviation)


def scaled(found: Mean, factor: float) -> Mean:
    figures = {name: value and value * factor for name, value in vars(found).items() if name != "n"}
    return Mean(n=found.n, **figures)


def _wide_mean(values: Sequence[float]) -> Mean:
    """Return a mean in integers, each the nearest to the exact figure."""
    n, exact = len(values), exact_mean(values)
    centre, middle = round(exact), round(exact_mean([median_low(values), median_high(values)]))
    if n == 1:
        return Mean(centre, n=1, median=centre, deviation=None)
    deviation = math.hypot(*(as_written(value) - exact for value in values)) / math.sqrt(n - 1)
    half = math.ceil(_quantile(n - 1, RISK) * deviation / math.sqrt(n))
    return Mean(centre, centre - half, centre + half, n=n, median=middle, deviation=deviation)


def ratio(
    top: Mean | None, bottom: Mean | None, risk: float = RISK, step: float = 0
) -> Estimate | None:
    """Return the ratio of two independent means, with Welch's interval on its logarithm.

    The interval is at least a `step` wide on each side: repeats that fall into one bin of a
    histogram do not vary, however near they are to the next.
    """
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
        factor = max(math.exp(_welch(upper, top.n, lower, bottom.n, risk)), 1 + step)
    except OverflowError:  # Values of both signs, with a mean near zero.
        return Estimate(value)
    if not math.isfinite(value * factor):
        return Estimate(value)
    return Estimate(value, value / factor, value * factor)


def are_apart(one: Mean, other: Mean, risk: float) -> bool | None:
    """Return whether Welch's test tells two means apart, where their ratio has no interval."""
    if one.deviation is None or other.deviation is None:
        return None
    if not (unit := max(one.deviation, other.deviation)):
        return one.value != other.value
    upper, lower = (one.deviation / unit) ** 2 / one.n, (other.deviation / unit) ** 2 / other.n
    return abs(one.value - other.value) > unit * _welch(upper, one.n, lower, other.n, risk)


def _welch(upper: float, m: int, lower: float, n: int, risk: float) -> float:
    """Return half the interval of the difference of two means, given their variances and counts."""
    if not (total := upper + lower):
        return 0
    freedom = 1 / ((upper / total) ** 2 / (m - 1) + (lower / total) ** 2 / (n - 1))
    return _quantile(freedom, risk) * math.sqrt(total)


def _average(values: Sequence[float]) -> float:
    try:
        return math.fsum(values) / len(values)
    except OverflowError:  # No float holds their sum. This one adds fractions, and is slow.
        return float(statistics.mean(values))


@lru_cache(maxsize=256)
def _quantile(freedom: float, risk: float) -> float:
    # Not at the top: a run of one repeat need not wait for SciPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - risk / 2))
