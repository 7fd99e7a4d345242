"""What fio reports, whichever form it was printed in."""

from dataclasses import dataclass, field
from typing import Any

from hitchhike.model.timeline import Timeline

DIRECTIONS = ("read", "write", "trim")
MIXED = "mixed"
"""Stands for all three, under `unified_rw_reporting`."""
TOTALS = "All clients"
"""The job that `fio --client` adds, which sums even those that ran in turn."""
NANOSECONDS = {"nsec": 1, "usec": 1000, "msec": 1_000_000}

Options = dict[str, str | None]
"""By fio's main name for each. None is an option that may have had any value."""


class UnreadableError(ValueError):
    """The text is fio's, but not as fio printed it."""


@dataclass
class Latency:
    """In nanoseconds."""

    samples: float = 0
    mean: float = 0
    least: float = 0
    most: float = 0
    percentiles: dict[float, float] = field(default_factory=dict)
    bins: dict[int, int] = field(default_factory=dict)
    step: int = 1
    """The unit that these were rounded to."""


@dataclass
class Flow:
    """A job's I/O in one direction."""

    seconds: float
    iops: float
    bytes_per_second: float
    clat: Latency = field(default_factory=Latency)
    lat: Latency = field(default_factory=Latency)

    @property
    def ios(self) -> float:
        return self.iops * self.seconds

    @property
    def bytes(self) -> float:
        return self.bytes_per_second * self.seconds


@dataclass
class Job:
    """An entry of a report: one job, or with `group_reporting` all those of a group."""

    name: str
    group: int
    error: int
    flows: dict[str, Flow] = field(default_factory=dict)
    """Only the directions that had I/O."""
    options: Options = field(default_factory=dict)
    all_options: bool = False
    """Whether an option that is not listed had its default."""
    threads: int | None = None
    server: str | None = None
    staggered: bool = False
    """Whether it sums jobs that began at different times."""
    notes: list[str] = field(default_factory=list)

    def option(self, name: str, default: str) -> str | None:
        return self.options.get(name, default if self.all_options else None)

    def has(self, switch: str) -> bool:
        """Return whether an option is known to be on. fio lists a bare flag with no value."""
        return self.options.get(switch) not in (None, "0", "none")

    @property
    def mode(self) -> str:
        """Its `rw` without a modifier, or nothing if that is not known."""
        return (self.option("rw", "read") or "").partition(":")[0]

    @property
    def verifies_afterwards(self) -> bool:
        writes_only = self.mode in ("write", "randwrite")
        return writes_only and self.has("verify") and not self.has("verify_backlog")

    @property
    def seconds(self) -> float:
        spans = [flow.seconds for flow in self.flows.values()]
        return sum(spans) if self.verifies_afterwards else max(spans, default=0)


@dataclass
class Report:
    """What fio prints as it ends, or on the way with `--status-interval`."""

    version: str | None = None
    jobs: list[Job] = field(default_factory=list)
    """Empty if it was cut short."""
    printed: float | None = None
    """When, in seconds of the epoch."""
    elapsed: float = 0
    """The seconds for which fio had run by then, at least."""
    window: dict[str, Any] | None = None
    timeline: Timeline | None = None
