"""What each metric is: its title, its unit, and which way is better.

Ours are listed here, as a stored run is read without its workload. A user's are what the plan
declares. Nothing is concluded from a part of a name.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hitchhike.model.plan import Better, Plan
from hitchhike.results import fast_path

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


def _timed(title: str, unit: str, better: Better | None, heading: str) -> Metric:
    return Metric(title, unit, better, heading, timed=True)


def _per_read(title: str, heading: str) -> Metric:
    return Metric(f"{title} per read", "", "lower", f"{heading}\nper read")


_OF_ANY_WORKLOAD = {
    "iops": _timed("Throughput", "IOPS", "higher", "IOPS"),
    "read_iops": Metric("Read throughput", "IOPS", "higher", "read\nIOPS"),
    "write_iops": Metric("Write throughput", "IOPS", "higher", "write\nIOPS"),
    "trim_iops": Metric("Trim throughput", "IOPS", "higher", "trim\nIOPS"),
    "bandwidth_mib_s": _timed("Bandwidth", "MiB/s", "higher", "MiB/s"),
    "ops_per_second": _timed("Throughput", "operations/s", "higher", "ops/s"),
    "wall_seconds": _timed("Wall time", "s", "lower", "wall\nseconds"),
    "checksum": Metric("checksum", "", "equal", "checksum"),
    "cpu_cores": Metric("Host CPU", "cores", "lower", "CPU\ncores"),
    "iops_per_core": _timed("Efficiency", "IOPS per core", "higher", "IOPS\nper core"),
    "submit_ns_per_io": Metric("Submit time", "ns per read", "lower", "submit ns\nper read"),
    "irq_ns_per_io": Metric("Interrupt time", "ns per read", "lower", "irq ns\nper read"),
    "instructions_per_io": _per_read("Instructions", "instructions"),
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
}
_OF_APPLICATIONS = {
    "seconds": _timed("Time", "s", "lower", "seconds"),
    "io_seconds": _timed("I/O time", "s", "lower", "I/O\nseconds"),
    "miss_rate": Metric("Miss rate", "pages per operation", "lower", "miss\nrate"),
    "peak_memory_mib": Metric("Peak memory", "MiB", "lower", "peak_memory_mib"),
    "pages_per_read": Metric("Pages per read", "", None, "pages\nper read"),
}
_OF_COLLECTORS = {
    "cpu_user_cores": Metric("User CPU", "cores", "lower", "user\ncores"),
    "cpu_system_cores": Metric("System CPU", "cores", "lower", "system\ncores"),
    "cpu_irq_cores": Metric("Interrupt CPU", "cores", "lower", "irq\ncores"),
    "cpu_steal_cores": Metric("Stolen CPU", "cores", "lower", "stolen\ncores"),
    "busiest_cpu": Metric("Busiest CPU", "share of its time", None, "busiest\nCPU"),
    "irqs_per_io": _per_read("NVMe interrupts", "irqs"),
    "irqs_per_second": _timed("NVMe interrupts", "per second", None, "irqs/s"),
    "ipis_per_second": _timed("Inter-processor interrupts", "per second", None, "IPIs/s"),
    "disk_read_iops": Metric("Block-layer reads", "IOPS", None, "disk read\nIOPS"),
    "disk_write_iops": Metric("Block-layer writes", "IOPS", None, "disk write\nIOPS"),
    "disk_read_mib_s": Metric("Block-layer reads", "MiB/s", None, "disk read\nMiB/s"),
    "disk_write_mib_s": Metric("Block-layer writes", "MiB/s", None, "disk write\nMiB/s"),
    "disk_merges_per_second": _timed("Block-layer merges", "per second", None, "disk\nmerges/s"),
    "disk_read_await_us": _timed("Block-layer read time", "µs", "lower", "disk read\nawait us"),
    "probe_ns_per_io": Metric("Profiler's own time", "ns per read", "lower", "probe ns\nper read"),
    "syscalls_per_io": _per_read("System calls", "syscalls"),
    "context_switches_per_io": _per_read("Task switches", "switches"),
    "ipis_per_io": _per_read("Inter-processor interrupts", "IPIs"),
    "task_work_per_io": _per_read("Task work", "task work"),
    "worker_requests_per_io": Metric("Worker requests per read", "", None, "to workers\nper read"),
    "workers_per_io": _per_read("Workers started", "workers"),
    "workers_started": Metric("Workers started", "", "lower", "workers\nstarted"),
    "perf_cycles_per_io": _per_read("Cycles", "cycles"),
    "perf_kernel_cycles_per_io": _per_read("Kernel cycles", "kernel cycles"),
    "perf_instructions_per_io": _per_read("Instructions retired", "retired"),
    "perf_cache_misses_per_io": _per_read("Cache misses", "cache misses"),
    "perf_branch_misses_per_io": _per_read("Branch misses", "branch misses"),
    "profile_instructions_per_io": _per_read("Profiled instructions", "profiled instr."),
    "profile_cycles_per_io": _per_read("Profiled cycles", "profiled cycles"),
    "profile_ns_per_io": Metric("Profiled time", "ns per read", "lower", "profiled ns\nper read"),
}
CLOCKED = {
    "submit_ns_per_io": "Submit cost",
    "irq_ns_per_io": "Interrupt cost",
    "probe_ns_per_io": "Probe cost",
}
"""Metrics in the host's nanoseconds, which in a counted run are instructions."""

_STATISTIC = r"(min|mean|max|p50|p90|p99|p999|p9999)"
IO_LATENCY = re.compile(rf"(read|write|trim)_(c?lat)_{_STATISTIC}_us")
_OPERATION_LATENCY = re.compile(rf"lat_{_STATISTIC}_us")


def of(plans: Sequence[Plan], name: str) -> Metric:
    """Describe a metric of some runs. Of two that declare it differently, neither is believed."""
    theirs = any(plan.workload == "command" or "module" in plan.definition for plan in plans)
    found = _of_any_workload(name)
    if not theirs or any(plan.collect for plan in plans):
        found = found or _OF_COLLECTORS.get(name)
    if not theirs:
        found = found or _of_an_application(name)
    if found and name in CLOCKED and any(plan.counted for plan in plans):
        found = _counted(name)
    found = found or _unknown(name)
    if better := {plan.better[name] for plan in plans if name in plan.better}:
        found = found._replace(better=better.pop() if len(better) == 1 else None)
    if units := {plan.units[name] for plan in plans if name in plan.units}:
        unit = units.pop() if len(units) == 1 else ""
        heading = f"{name}\n{unit}" if unit else name
        found = found._replace(title=name, unit=unit, heading=heading)
    return found


def ours(name: str, counted: bool = False) -> Metric:
    """Describe a metric of one of our own workloads."""
    if counted and name in CLOCKED:
        return _counted(name)
    found = _of_any_workload(name) or _OF_COLLECTORS.get(name) or _of_an_application(name)
    return found or _unknown(name)


def _of_any_workload(name: str) -> Metric | None:
    if latency := IO_LATENCY.fullmatch(name):
        direction, kind, statistic = latency.groups()
        if kind == "lat":
            return _latency(f"{direction.title()} total latency", f"{direction} total\n", statistic)
        return _latency(f"{direction.title()} completion latency", f"{direction}\n", statistic)
    if reason := fast_path.reason_of(name):
        title = f"Share of reads that fell back: {reason}"
        return Metric(title, "", "lower", f"fallback\n{reason}")
    return _OF_ANY_WORKLOAD.get(name)


def _of_an_application(name: str) -> Metric | None:
    latency = _OPERATION_LATENCY.fullmatch(name)
    return _latency("Latency", "", latency[1]) if latency else _OF_APPLICATIONS.get(name)


def _latency(title: str, heading: str, statistic: str) -> Metric:
    step = _BIN if statistic.startswith("p") else 0
    statistic = statistic.replace("p999", "p99.9")
    return Metric(f"{title}, {statistic}", "µs", "lower", f"{heading}{statistic} us", True, step)


def _counted(name: str) -> Metric:
    part = name.partition("_")[0]
    return Metric(CLOCKED[name], "instructions per read", "lower", f"{part} instr.\nper read")


def _unknown(name: str) -> Metric:
    return Metric(name, heading=name.replace("_per_", "\nper_") if len(name) > 12 else name)
