"""The one judge of a figure against its bounds: for `expect`, the paper's claims and benchmarks."""

import math
from fractions import Fraction
from typing import NamedTuple

from hitchhike.results import stats
from hitchhike.results.stats import Estimate


class Bounds(NamedTuple):
    at_least: float | None = None
    at_most: float | None = None

    def hold(self, figure: Fraction | float) -> bool:
        """Judge by the numbers as they are written: as floats, 0.3 is not 1.5 times 0.2."""
        return self.missed(figure) is None

    def missed(self, figure: Fraction | float) -> float | None:
        """Return the bound that a figure is on the wrong side of, if any."""
        if isinstance(figure, float) and math.isfinite(figure):
            figure = stats.as_written(figure)
        if self.at_least is not None and not figure >= stats.as_written(self.at_least):
            return self.at_least
        if self.at_most is not None and not figure <= stats.as_written(self.at_most):
            return self.at_most
        return None

    def cut(self, estimate: Estimate) -> bool:
        """Return whether a bound lies inside an interval, so that more repeats could tip it."""
        low, high = estimate.low, estimate.high
        if low is None or high is None:
            return False
        return any(bound is not None and low < bound < high for bound in self)

    def words(self, unit: str = "") -> str:
        named = {"at least": self.at_least, "at most": self.at_most}.items()
        return " and ".join(f"{word} {at:.15g}{unit}" for word, at in named if at is not None)
