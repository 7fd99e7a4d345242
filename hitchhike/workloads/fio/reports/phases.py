"""Which jobs ran together, and when. Only their rates add up."""

from collections import defaultdict

from hitchhike.workloads.fio.reports import values
from hitchhike.workloads.fio.reports.report import Job

_WITHOUT_IO = ("cpuio", "exec")
# A job of one second runs a millisecond or so over, into the turn of the next.
_OVERRUN = 0.05


def split(jobs: list[Job]) -> list[list[Job]]:
    """Part jobs by group, and where `wait_for` or `startdelay` kept them apart in time.

    Those that were not meant to do I/O are left out.
    """
    found: list[list[Job]] = []
    for group in _groups(jobs):
        timed = sorted(zip(starts(group), group, strict=True), key=lambda pair: pair[0])
        first, end = None, 0.0
        for start, job in timed:
            if _only_assists(job):
                continue
            if first is None or (start > first and start >= end):
                first = start
                found.append([])
            found[-1].append(job)
            end = max(end, start + job.seconds * (1 - _OVERRUN))
    return found


def starts(jobs: list[Job]) -> list[float]:
    """Return when each job of a group began to measure, as far as its options tell."""
    ends: dict[str | None, float] = defaultdict(float)
    found = []
    for job in jobs:
        least_delay = (job.options.get("startdelay") or "").partition("-")[0]
        start = max(values.seconds(least_delay) or 0, ends[job.options.get("wait_for")])
        start += values.seconds(job.options.get("ramp_time")) or 0
        ends[job.name] = max(ends[job.name], start + job.seconds)
        found.append(start)
    return found


def duration(jobs: list[Job]) -> float:
    """Return the seconds that the longest group took."""
    return max(
        start + job.seconds
        for group in _groups(jobs)
        for start, job in zip(starts(group), group, strict=True)
    )


def _groups(jobs: list[Job]) -> list[list[Job]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.group].append(job)
    return list(groups.values())


def _only_assists(job: Job) -> bool:
    if job.flows or job.error:
        return False
    return (
        job.options.get("ioengine") in _WITHOUT_IO or job.has("create_only") or not job.all_options
    )
