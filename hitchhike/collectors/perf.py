"""The CPUs' own performance counters, host-wide and per read."""

import re
from collections import Counter

from hitchhike.collectors import Probe, Sample, _script
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model.errors import TrialError
from hitchhike.model.metrics import Metric, per_read

# Few enough for a CPU to count them all at once.
EVENTS = {
    "cycles": "perf_cycles_per_io",
    "cycles:k": "perf_kernel_cycles_per_io",
    "instructions": "perf_instructions_per_io",
    "cache-misses": "perf_cache_misses_per_io",
    "branch-misses": "perf_branch_misses_per_io",
}
METRICS = {
    "perf_cycles_per_io": per_read("Cycles", "cycles"),
    "perf_kernel_cycles_per_io": per_read("Kernel cycles", "kernel cycles"),
    "perf_instructions_per_io": per_read("Instructions retired", "retired"),
    "perf_cache_misses_per_io": per_read("Cache misses", "cache misses"),
    "perf_branch_misses_per_io": per_read("Branch misses", "branch misses"),
    "perf_instructions_per_cycle": Metric("Instructions per cycle", heading="IPC"),
}
ROOT = WHOLE_HOST = True

_LINE = re.compile(r"^([\d.]+|<not \w+>),[^,]*,([^,]+),", re.MULTILINE)


def obstacle(host: Host) -> str | None:
    return _script.obstacle("perf", host, "cycles")


def probe(drives: tuple[Drive, ...]) -> Probe:
    return _script.probe("perf", "-a", "-e", ",".join(EVENTS))


def _event(shown: str) -> str:
    """Undo perf's renaming on a CPU with two kinds of core, as in cpu_atom/cycles/k."""
    return ":".join(filter(None, shown.split("/")[1:])) or shown


def metrics(sample: Sample) -> dict[str, float | None]:
    if not (lines := _LINE.findall(sample.after)):
        raise TrialError("\n".join(["perf counted nothing", *sample.after.splitlines()[:4]]))
    counts: Counter[str] = Counter()
    for count, shown in lines:
        if not count.startswith("<"):
            counts[_event(shown)] += round(float(count))
    found = {
        metric: counts[event] / sample.ios if event in counts and sample.ios else None
        for event, metric in EVENTS.items()
    }
    both = counts["cycles"] and "instructions" in counts
    ratio = counts["instructions"] / counts["cycles"] if both else None
    return found | {"perf_instructions_per_cycle": ratio}
