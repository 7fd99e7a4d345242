"""Host-wide cost and the Hitchhike counters, over a workload's measured window.

Our tools sample the kernel's counters themselves, as only they know when the ramp has ended.
"""

from collections.abc import Mapping
from typing import Any

from hitchhike.collectors import _proc
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Measurement

CPU_METRICS = ("cpu_cores", "iops_per_core")
# Rounding moves the busy time by up to two ticks, and a quotient by the same share.
_FEWEST_BUSY_TICKS = 20


def metrics(
    measurement: Measurement, *, counted: bool, traced: bool = False
) -> dict[str, float | None]:
    """Return the workload's metrics with those that follow from its window.

    Neither a clock that counts instructions nor one that tracing holds up tells the time.
    """
    window = measurement.window or {}
    ios = measurement.ios or window.get("reads", 0) + window.get("writes", 0)
    found = dict.fromkeys(measurement.metrics) if counted or traced else dict(measurement.metrics)
    found |= measurement.counts
    fast_path = _fast_path(window)
    found |= {"fast_path_share": fast_path.pop("fast_path_share"), "ios_done": ios or None}
    # A workload's own metric keeps its name.
    found |= {name: value for name, value in fast_path.items() if name not in found}
    if traced:
        return found
    if counted:
        if window.get("busy_resolution_ns") != 1:
            raise TrialError("the tool could not read the kernel's exact idle time")
        found["instructions_per_io"] = window["busy_ns"] / ios if ios else None
        if measurement.operations:
            found["instructions_per_op"] = window["busy_ns"] / measurement.operations
    elif "busy_ns" in window:
        cores = None if _too_short(window) else busy_cores(measurement)
        iops = None if _too_idle(window) else found.get("iops")
        found |= {"cpu_cores": cores, "iops_per_core": iops / cores if iops and cores else None}
    return found


def busy_cores(measurement: Measurement) -> float:
    window = measurement.window or {}
    return float(window.get("busy_ns", 0) / (window.get("elapsed_ns") or 1))


def notes(measurement: Measurement) -> list[str]:
    """Return why a timed trial's CPU figures are null, if its window is the cause."""
    window = measurement.window or {}
    if "busy_ns" not in window:
        return []
    if _too_short(window):
        return ["the CPU columns are empty: the window is too short, and needs half a second"]
    if _too_idle(window) and measurement.metrics.get("iops"):
        return ["iops_per_core is empty: it needs a fifth of a second of CPU time in the window"]
    return []


def _too_short(window: Mapping[str, int]) -> bool:
    return window["elapsed_ns"] < _proc.FEWEST_TICKS * window["busy_resolution_ns"]


def _too_idle(window: Mapping[str, int]) -> bool:
    return window["busy_ns"] < _FEWEST_BUSY_TICKS * window["busy_resolution_ns"]


def shares(counters: Mapping[str, int], reads: float) -> dict[str, float]:
    """Return the kernel's counts of segments as shares of so many reads, by column."""
    counts = {"fast_path": counters["fast_segments"] - counters["redone_segments"]}
    for name, count in counters.items():
        counts_segments = name.startswith("fallback_") or name.endswith("_segments")
        if counts_segments and name not in ("fast_segments", "fallback_segments"):
            counts[name.removesuffix("_segments")] = count
    # Reads in flight as the window opens can be in one count and not in the other.
    return {f"{name}_share": float(min(1, max(0, n / reads))) for name, n in counts.items()}


def _fast_path(window: dict[str, Any]) -> dict[str, float | None]:
    if not (counters := window.get("hitchhike")) or not window["reads"]:
        return {"fast_path_share": None}
    segments, batches = segments_of(counters), counters["batches"]
    return {
        **shares(counters, window["reads"]),
        "reads_per_batch": segments / batches if batches else None,
    }


def segments_of(counters: Mapping[str, int]) -> int:
    """Return how many reads reached Hitchhike."""
    return counters["fast_segments"] + counters["fallback_segments"]
