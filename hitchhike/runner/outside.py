"""The measured window of a program that does not report its own, sampled from beside it."""

import re
from typing import Any

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts import proc

_FILES = "cat /proc/diskstats /sys/kernel/hitchhike/stats 2>/dev/null"
_CPUS = "grep '^cpu[0-9]' /proc/stat"
# Only root may read timer_list, and only a counted run needs its exact times. These are builtins,
# as a program's start would lie in the window. The lone CPU is never idle while it runs them.
_TIMERS = (
    "while read -r outside_line; do case $outside_line in "
    '{shown}) echo "$outside_line";; esac; case $outside_line in {last}) break;; esac; '
    "done </proc/timer_list"
)
_IDLE = _TIMERS.format(shown="*_sleeptime*", last=".iowait_sleeptime*")
_NOW = _TIMERS.format(shown="now*", last="now*")
# Any gap between reading the idle time and the clock counts once for each CPU. So it is short, and
# the same at both ends. /proc/uptime has only hundredths, but shows if someone set the date.
_TIMED = (
    "read -r outside_cpu </proc/stat; date +date=%s%N; read -r outside_up _ </proc/uptime; "
    'echo "$outside_cpu"; echo "uptime $outside_up"'
)
_MOST_DRIFT_NS = 30e6


def probe(*, counted: bool) -> Probe:
    clock, others = (_NOW, [_FILES, _IDLE]) if counted else (_TIMED, [_FILES])
    # Each mark comes just before a reading of the clock, so the two windows are equally long.
    start, stop = [*others, _mark("open"), clock], [_mark("close"), clock, *others[::-1]]
    return Probe("; ".join(start), "; ".join(stop), arm="" if counted else _CPUS)


def _mark(edge: str) -> str:
    """Show the lab's profiler an edge of the window, if scripts/profile.sh has said how."""
    return f"${{window_mark:+$window_mark {edge}}}"


def window(sample: Sample) -> dict[str, Any]:
    """Return what apps/common/window.c would, with the drives' count of reads and writes."""
    disk = sample.disk_change()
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
    before, after = proc.cpu_ticks(sample.before), proc.cpu_ticks(sample.after)
    ticks = after["cpu"] - before["cpu"]
    elapsed, cpus, tick = _elapsed_ns(sample), len(before) - 1, 10**9 // proc.TICKS_A_SECOND
    # Not the sum of the other columns: an interrupt on an idle CPU may be in none of them.
    busy = max(0, elapsed * cpus - (ticks["idle"] + ticks["iowait"]) * tick)
    return found | {"elapsed_ns": elapsed, "busy_ns": busy, "busy_resolution_ns": tick}


def _elapsed_ns(sample: Sample) -> int:
    text = sample.before + sample.after
    then, now = map(int, re.findall(r"^date=(\d+)$", text, re.MULTILINE))
    up_then, up_now = map(float, re.findall(r"^uptime ([\d.]+)$", text, re.MULTILINE))
    coarse = round((up_now - up_then) * 1e9)
    return now - then if abs(now - then - coarse) < _MOST_DRIFT_NS else coarse


def _counters(text: str) -> dict[str, int]:
    return {name: int(n) for name, n in re.findall(r"^([a-z_]+) (\d+)$", text, re.MULTILINE)}


def _clocks(text: str) -> tuple[int, int]:
    now = re.findall(r"now at (\d+)", text)
    return int(now[0]), sum(map(int, re.findall(r"_sleeptime *: *(\d+)", text)))
