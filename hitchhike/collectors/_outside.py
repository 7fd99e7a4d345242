"""The measured window of a program that does not report its own, sampled from beside it."""

import re
from typing import Any

from hitchhike.collectors import Probe, Sample, _proc

# Only root may read timer_list, and only a counted run needs its exact times.
_FILES = "cat /proc/diskstats /sys/kernel/hitchhike/stats 2>/dev/null; grep ^cpu /proc/stat"
_EXACT = "grep -E 'now at|(idle|iowait)_sleeptime' /proc/timer_list"


def probe(*, counted: bool) -> Probe:
    start, stop = [_FILES, _mark("open")], [_mark("close"), _FILES]
    if counted:
        # Each mark comes just before a reading of the clock, so the two windows are equally long.
        start.append(_EXACT)
        stop.insert(1, _EXACT)
    return Probe("; ".join(start), "; ".join(stop))


def _mark(edge: str) -> str:
    """Show the lab's profiler an edge of the window, if scripts/profile.sh has said how."""
    return f"${{window_mark:+$window_mark {edge}}}"


def window(sample: Sample) -> dict[str, Any]:
    """Return what apps/common/window.c would, with the drives' count of reads and writes."""
    disk = _proc.disk_change(sample.before, sample.after, [drive.name for drive in sample.drives])
    found: dict[str, Any] = {
        "reads": disk.reads + disk.read_merges,
        "writes": disk.writes + disk.write_merges,
    }
    old, new = _counters(sample.before), _counters(sample.after)
    if new:
        found["hitchhike"] = {name: new[name] - old[name] for name in new}
    if sample.counted:
        (then, idle_then), (now, idle_now) = _clocks(sample.before), _clocks(sample.after)
        busy = now - then - (idle_now - idle_then)
        return found | {"elapsed_ns": now - then, "busy_ns": busy, "busy_resolution_ns": 1}
    before, after = _proc.cpu_ticks(sample.before), _proc.cpu_ticks(sample.after)
    ticks = after["cpu"] - before["cpu"]
    # The CPUs' own ticks, not the clock: on a large host the two samples' skew would add up.
    busy_share = 1 - (ticks["idle"] + ticks["iowait"]) / ticks.total() if ticks else 0
    elapsed = sample.seconds * 1e9
    return found | {"elapsed_ns": elapsed, "busy_ns": busy_share * (len(after) - 1) * elapsed}


def _counters(text: str) -> dict[str, int]:
    return {name: int(n) for name, n in re.findall(r"^([a-z_]+) (\d+)$", text, re.MULTILINE)}


def _clocks(text: str) -> tuple[int, int]:
    now = re.findall(r"now at (\d+)", text)
    return int(now[0]), sum(map(int, re.findall(r"_sleeptime *: *(\d+)", text)))
