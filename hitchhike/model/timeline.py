"""A trial's rate over time."""

from typing import Any, NamedTuple

FILE = "timeline.json"
"""In a trial's folder."""


class Timeline(NamedTuple):
    step: float
    """The seconds of each count."""
    counts: list[float]
    """What completed in each step, from the end of the ramp."""
    seconds: float
    """The whole span. The last step may be cut short, and those after the counts had nothing."""
    metric: str = "iops"
    """The rate that it is of."""

    @classmethod
    def reported(cls, found: dict[str, Any], metric: str = "iops") -> "Timeline":
        """Read the member `timeline` of what one of our programs printed."""
        return cls(found["step_ns"] / 1e9, found["counts"], found["span_ns"] / 1e9, metric)
