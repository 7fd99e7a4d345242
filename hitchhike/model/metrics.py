"""What a metric is: its title, its unit, and which way is better.

Here are those that mean the same in every run. A workload or a collector describes its own in
`METRICS`, and the plan stores that. Nothing is concluded from a part of a name.
"""

import re
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from hitchhike.model import histogram

Better = Literal["higher", "lower", "equal"]
"""Which way a metric is good. `equal` is for a checksum, which only agrees or does not."""

_BIN = 1 / 64
"""The widest bin of fio's latency histograms and of ours, as a share of its value."""


class Metric(NamedTuple):
    title: str
    unit: str = ""
    better: Better | None = None
    heading: str = ""
    """For a narrow column, where the title and the unit are too long."""
    timed: bool = False
    """Whether it is a speed or a latency, which people might take for a real drive's."""
    step: float = 0
    """The share by which two values may differ through rounding alone."""

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


def declared(metrics: Collection[str]) -> dict[str, Metric]:
    """Return what a module's `METRICS` describes, which is nothing if it only lists names."""
    described = metrics.items() if isinstance(metrics, Mapping) else ()
    return {name: found for name, found in described if isinstance(found, Metric)}


def timed(title: str, unit: str, better: Better | None, heading: str) -> Metric:
    return Metric(title, unit, better, heading, timed=True)


def per_read(title: str, heading: str) -> Metric:
    return Metric(f"{title} per read", "", "lower", f"{heading}\nper read")


def latency(title: str, heading: str, statistic: str) -> Metric:
    step = _BIN if statistic.startswith("p") else 0
    statistic = f"p{histogram.rank(statistic[1:]):.12g}" if step else statistic
    return Metric(f"{title}, {statistic}", "µs", "lower", f"{heading}{statistic} us", True, step)


_STANDARD = {
    "iops": timed("Throughput", "IOPS", "higher", "IOPS"),
    "read_iops": Metric("Read throughput", "IOPS", "higher", "read\nIOPS"),
    "write_iops": Metric("Write throughput", "IOPS", "higher", "write\nIOPS"),
    "trim_iops": Metric("Trim throughput", "IOPS", "higher", "trim\nIOPS"),
    "bandwidth_mib_s": timed("Bandwidth", "MiB/s", "higher", "MiB/s"),
    "ops_per_second": timed("Throughput", "operations/s", "higher", "ops/s"),
    "wall_seconds": timed("Wall time", "s", "lower", "wall\nseconds"),
    "checksum": Metric("checksum", "", "equal", "checksum"),
    "cpu_cores": Metric("Host CPU", "cores", "lower", "CPU\ncores"),
    "other_work_cores": Metric("Other work on the host", "cores", None, "other work\ncores"),
    "iops_per_core": timed("Efficiency", "IOPS per core", "higher", "IOPS\nper core"),
    "submit_ns_per_io": Metric("Submit time", "ns per read", "lower", "submit ns\nper read"),
    "irq_ns_per_io": Metric("Interrupt time", "ns per read", "lower", "irq ns\nper read"),
    "probe_ns_per_io": Metric("Profiler's own time", "ns per read", "lower", "probe ns\nper read"),
    "instructions_per_io": per_read("Instructions", "instructions"),
    "instructions_per_op": Metric(
        "Instructions per operation", "", "lower", "instructions\nper op"
    ),
    "fast_path_share": Metric("Fast-path share of reads", "", "higher", "fast-path\nshare"),
    "reads_per_batch": Metric("Reads per batch", "", "higher", "reads\nper batch"),
    "redone_share": Metric("Redone share of reads", "", "lower", "redone\nshare"),
    "premapped_share": Metric("Premapped share of reads", "", "higher", "premapped\nshare"),
    "worker_share": Metric("Share of reads issued by workers", "", "lower", "worker\nshare"),
    "unpolled_share": Metric("Unpolled share of reads", "", "lower", "unpolled\nshare"),
    "held_share": Metric("Share of reads that were held", "", None, "held\nshare"),
    "achieved_depth": Metric("Achieved depth", "reads in flight", None, "achieved\ndepth"),
}
CLOCKED = {
    "submit_ns_per_io": "Submit cost",
    "irq_ns_per_io": "Interrupt cost",
    "probe_ns_per_io": "Probe cost",
}
"""Metrics in the host's nanoseconds, which in a counted run are instructions."""

# Several applications have these. A user's metric of the same name need not mean the same.
SECONDS = timed("Time", "s", "lower", "seconds")
MISS_RATE = Metric("Miss rate", "pages per operation", "lower", "miss\nrate")
PEAK_MEMORY = Metric("Peak memory", "MiB", "lower", "peak\nMiB")

IO_LATENCY = re.compile(r"(read|write|trim)_(c?lat)_(min|mean|max|p\d{2,12})_us")
FALLBACK = re.compile(r"fallback_(\w+)_share")
UNMERGED = re.compile(r"unmerged_(\w+)_share")


def standard(name: str, *, counted: bool = False) -> Metric | None:
    """Describe a metric that means the same whichever workload gives it."""
    if match := IO_LATENCY.fullmatch(name):
        direction, kind, statistic = match.groups()
        if kind == "lat":
            return latency(f"{direction.title()} total latency", f"{direction} total\n", statistic)
        return latency(f"{direction.title()} completion latency", f"{direction}\n", statistic)
    if match := FALLBACK.fullmatch(name):
        title = f"Share of reads that fell back: {match[1]}"
        return Metric(title, "", "lower", f"fallback\n{match[1]}")
    if match := UNMERGED.fullmatch(name):
        title = f"Share of reads that merging passed over: {match[1]}"
        return Metric(title, "", "lower", f"unmerged\n{match[1]}")
    if counted and name in CLOCKED:
        heading = f"{name.partition('_')[0]} instr.\nper read"
        return Metric(CLOCKED[name], "instructions per read", "lower", heading)
    return _STANDARD.get(name)


def undescribed(name: str) -> Metric:
    return Metric(name, heading=name.replace("_per_", "\nper_") if len(name) > 12 else name)


PROFILE_FILES = {unit: f"profile-{unit}.folded" for unit in ("instructions", "cycles", "ns")}
"""What the `profile` collector may leave in a trial's folder, by the unit of its costs."""
