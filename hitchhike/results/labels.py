"""How metrics, parameters and their values are written for people."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from hitchhike.model.text import shown
from hitchhike.model.trial import Cell
from hitchhike.model.units import format_size
from hitchhike.results import fast_path
from hitchhike.results.stats import Estimate

EMULATED = "These figures are emulated. They do not tell the speed of real hardware."
UNFILLED = "unfilled: the drive was not filled, and unwritten blocks read unrealistically fast"
WIDTH = 200
"""The most characters of a value or a label that are shown."""


class Metric(NamedTuple):
    title: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    heading: str = ""
    """For a narrow column, where the title and the unit are too long."""

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


_METRICS = {
    "iops": Metric("Throughput", "IOPS", "higher", "IOPS"),
    "read_iops": Metric("Read throughput", "IOPS", "higher", "read\nIOPS"),
    "write_iops": Metric("Write throughput", "IOPS", "higher", "write\nIOPS"),
    "bandwidth_mib_s": Metric("Bandwidth", "MiB/s", "higher", "MiB/s"),
    "ops_per_second": Metric("Throughput", "operations/s", "higher", "ops/s"),
    "seconds": Metric("Time", "s", "lower", "seconds"),
    "io_seconds": Metric("I/O time", "s", "lower", "I/O\nseconds"),
    "cpu_cores": Metric("Host CPU", "cores", "lower", "CPU\ncores"),
    "iops_per_core": Metric("Efficiency", "IOPS per core", "higher", "IOPS\nper core"),
    "submit_ns_per_io": Metric("Submit time", "ns per read", "lower", "submit ns\nper read"),
    "irq_ns_per_io": Metric("Interrupt time", "ns per read", "lower", "irq ns\nper read"),
    "instructions_per_io": Metric("Instructions per read", "", "lower", "instructions\nper read"),
    "instructions_per_op": Metric(
        "Instructions per operation", "", "lower", "instructions\nper op"
    ),
    "fast_path_share": Metric("Fast-path share of reads", "", "higher", "fast-path\nshare"),
    "reads_per_batch": Metric("Reads per batch", "", "higher", "reads\nper batch"),
    "redone_share": Metric("Redone share of reads", "", "lower", "redone\nshare"),
    "premapped_share": Metric("Premapped share of reads", "", "higher", "premapped\nshare"),
    "worker_share": Metric("Share of reads issued by workers", "", "lower", "worker\nshare"),
    "unpolled_share": Metric("Unpolled share of reads", "", "lower", "unpolled\nshare"),
    "achieved_depth": Metric("Achieved depth", "reads in flight", None, "achieved\ndepth"),
    "wall_seconds": Metric("Wall time", "s", "lower", "wall\nseconds"),
    "cpu_user_cores": Metric("User CPU", "cores", "lower", "user\ncores"),
    "cpu_system_cores": Metric("System CPU", "cores", "lower", "system\ncores"),
    "cpu_irq_cores": Metric("Interrupt CPU", "cores", "lower", "irq\ncores"),
    "cpu_steal_cores": Metric("Stolen CPU", "cores", "lower", "stolen\ncores"),
    "busiest_cpu": Metric("Busiest CPU", "share of its time", None, "busiest\nCPU"),
    "irqs_per_io": Metric("NVMe interrupts per read", "", "lower", "irqs\nper read"),
    "irqs_per_second": Metric("NVMe interrupts", "per second", None, "irqs/s"),
    "ipis_per_second": Metric("Inter-processor interrupts", "per second", None, "IPIs/s"),
    "disk_read_iops": Metric("Block-layer reads", "IOPS", None, "disk read\nIOPS"),
    "disk_write_iops": Metric("Block-layer writes", "IOPS", None, "disk write\nIOPS"),
    "disk_read_mib_s": Metric("Block-layer reads", "MiB/s", None, "disk read\nMiB/s"),
    "disk_write_mib_s": Metric("Block-layer writes", "MiB/s", None, "disk write\nMiB/s"),
    "disk_merges_per_second": Metric("Block-layer merges", "per second", None, "disk\nmerges/s"),
    "disk_read_await_us": Metric("Block-layer read time", "µs", "lower", "disk read\nawait us"),
    "probe_ns_per_io": Metric("Profiler's own time", "ns per read", "lower", "probe ns\nper read"),
    "syscalls_per_io": Metric("System calls per read", "", "lower", "syscalls\nper read"),
    "context_switches_per_io": Metric("Task switches per read", "", "lower", "switches\nper read"),
    "ipis_per_io": Metric("Inter-processor interrupts per read", "", "lower", "IPIs\nper read"),
    "task_work_per_io": Metric("Task work per read", "", "lower", "task work\nper read"),
    "worker_requests_per_io": Metric("Worker requests per read", "", None, "to workers\nper read"),
    "workers_per_io": Metric("Workers started per read", "", "lower", "workers\nper read"),
    "workers_started": Metric("Workers started", "", "lower", "workers\nstarted"),
    "miss_rate": Metric("Miss rate", "pages per operation", "lower", "miss\nrate"),
}
CLOCKED = {
    "submit_ns_per_io": "Submit cost",
    "irq_ns_per_io": "Interrupt cost",
    "probe_ns_per_io": "Probe cost",
}
"""Metrics in the host's nanoseconds, which in a counted run are instructions."""
_LATENCY = re.compile(r"(?:(read|write)_)?(c?lat)_(\w+)_us")
_COSTS = {"ns": "ns", "us": "µs", "ms": "ms", "seconds": "s", "mib": "MiB"}
_PARAMETERS = {
    "depth": "Depth (reads in flight per thread)",
    "merge": "Merge (reads per request)",
    "bs": "Block size",
    "threads": "Threads",
}
_SIZES = ("bs", "size", "cache", "budget", "chunk")


def metric(name: str, counted: bool = False) -> Metric:
    """Describe a metric. For one that we do not know, go by the end of its name."""
    if counted and name in CLOCKED:
        part = name.partition("_")[0]
        return Metric(CLOCKED[name], "instructions per read", "lower", f"{part} instr.\nper read")
    if name in _METRICS:
        return _METRICS[name]
    if latency := _LATENCY.fullmatch(name):
        direction, kind, statistic = latency.groups()
        statistic = statistic.replace("p999", "p99.9")
        if not direction:
            return Metric(f"Latency, {statistic}", "µs", "lower", f"{statistic} us")
        words = "total latency" if kind == "lat" else "completion latency"
        short = f"{direction}{' total' * (kind == 'lat')}\n{statistic} us"
        return Metric(f"{direction.title()} {words}, {statistic}", "µs", "lower", short)
    if reason := fast_path.reason_of(name):
        return Metric(
            f"Share of reads that fell back: {reason}", "", "lower", f"fallback\n{reason}"
        )
    stem, _, last = name.rpartition("_")
    heading = name.replace("_per_", "\nper_") if len(name) > 12 else name
    if stem and last in _COSTS:
        return Metric(stem, _COSTS[last], "lower", heading)
    if name.endswith(("_per_io", "_per_op", "_per_read")):
        return Metric(name, "", "lower", heading)
    return Metric(name, "", "higher" if name.endswith("_per_second") else None, heading)


def is_checksum(name: str) -> bool:
    """Return whether a metric identifies an answer, so that averaging it means nothing."""
    return "checksum" in name


def number(figure: float | None, name: str = "") -> str:
    """Write a metric's value with three significant digits, or all those before the point."""
    if figure is None:
        return "-"
    if name == "fast_path_share" or (name.endswith("_share") and fast_path.is_column(name)):
        return f"{figure:.3f}"
    if is_checksum(name) and figure == int(figure):
        return str(int(figure))
    if not abs(figure) < 1e21:
        return f"{figure:.3g}"
    if abs(figure) >= 99.95 or figure == int(figure):
        return f"{figure:,.0f}"
    return f"{figure:#.3g}"


def margin(estimate: Estimate | None) -> str:
    """Write half of a mean's interval, as a share of the mean."""
    if estimate is None or estimate.high is None:
        return "-"
    half = estimate.high - estimate.value
    if not estimate.value:
        return f"±{number(half)}"
    share = half / abs(estimate.value)
    if share > 1e6:
        return f"±{number(half)}"
    return f"±{share:.1%}" if share < 0.0995 else f"±{share:.0%}"


def times(estimate: Estimate | None) -> str:
    """Write a ratio, like 2.31x (2.20-2.43)."""
    if estimate is None:
        return "-"
    digits = ".2f" if 0.1 <= estimate.value < 1e21 or not estimate.value else ".2g"
    text = f"{estimate.value:{digits}}x"
    if estimate.low is None or estimate.high is None:
        return text
    return f"{text} ({estimate.low:{digits}}-{estimate.high:{digits}})"


def parameter(name: str) -> str:
    return _PARAMETERS.get(name, name)


def value(name: str, given: object) -> str:
    """Write a parameter's value as an experiment file would."""
    if given is None:
        return "-"
    if isinstance(given, bool):
        return str(given).lower()
    if name in _SIZES and isinstance(given, int):
        return format_size(given)
    if name in ("runtime", "ramp", "timeout") and isinstance(given, int | float):
        return f"{given:g}s"
    return shown(str(given), width=WIDTH, height=9)


def settings(cell: Cell, names: Iterable[str] | None = None) -> str:
    """Write the parameters that apply to a cell, like `engine=libaio depth=64`."""
    chosen = cell if names is None else names
    return " ".join(f"{n}={value(n, cell[n])}" for n in chosen if cell.get(n) is not None)
