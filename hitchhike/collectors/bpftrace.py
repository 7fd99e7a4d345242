"""Kernel events that explain an engine's cost, host-wide and per read (scripts/events.bt)."""

import re

from hitchhike.collectors import Probe, Sample, _script
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model.errors import TrialError
from hitchhike.model.metrics import Metric, per_read

_MAPS = ("syscalls", "context_switches", "ipis", "task_work", "worker_requests", "workers")
METRICS = {
    "syscalls_per_io": per_read("System calls", "syscalls"),
    "context_switches_per_io": per_read("Task switches", "switches"),
    "ipis_per_io": per_read("Inter-processor interrupts", "IPIs"),
    "task_work_per_io": per_read("Task work", "task work"),
    "worker_requests_per_io": Metric("Worker requests per read", "", None, "to workers\nper read"),
    "workers_per_io": per_read("Workers started", "workers"),
    "workers_started": Metric("Workers started", "", "lower", "workers\nstarted"),
}
ROOT = APART = WHOLE_HOST = True


def obstacle(host: Host) -> str | None:
    return _script.obstacle("bpftrace", host)


def probe(drives: tuple[Drive, ...]) -> Probe:
    lines = (_script.FOLDER / "events.bt").read_text().splitlines()
    return _script.probe("bpftrace", "\n".join(x for x in lines if x and not x.startswith("//")))


def notes(sample: Sample) -> list[str]:
    if not re.search(r"^@polling_threads: [1-9]", sample.after, re.M):
        return []
    return ["task_work_per_io is empty: a polling thread runs task work past the tracepoint"]


def metrics(sample: Sample) -> dict[str, float | None]:
    printed = {name: int(n) for name, n in re.findall(r"^@(\w+): (\d+)$", sample.after, re.M)}
    if printed.get("edges") != 2:
        said = [line for line in sample.after.splitlines() if line.strip()][-4:]
        raise TrialError("\n".join(["bpftrace did not count the whole window", *said]))
    # A map that nothing was added to may go unprinted. One with no probe here was not measured.
    counts = {name: printed.get(name, 0) for name in _MAPS if f"@{name} =" in sample.before}
    if notes(sample):
        counts.pop("task_work", None)
    found = {
        f"{name}_per_io": counts[name] / sample.ios if name in counts and sample.ios else None
        for name in _MAPS
    }
    return found | {"workers_started": counts.get("workers")}
