"""Telling the interim reports of one run from the reports of several runs in one file."""

from collections import defaultdict
from dataclasses import dataclass

from hitchhike.workloads.fio.reports import phases
from hitchhike.workloads.fio.reports.report import Flow, Job, Report

# Without a clock, a job must have run this much longer to pass for a later view of another.
_LEAST_INTERVAL = 0.1
_MOST_SIDE_BY_SIDE = 256


@dataclass
class _Run:
    last: Report
    has_interim: bool = False


def final(reports: list[Report]) -> list[Report]:
    """Return the last report of each run."""
    runs: list[_Run] = []
    alike: dict[object, list[_Run]] = defaultdict(list)
    for report in reports:
        candidates = alike[tuple((job.server, job.group, job.name) for job in report.jobs)]
        earlier = (r for r in reversed(candidates[-_MOST_SIDE_BY_SIDE:]) if _goes_on(r, report))
        if not report.jobs and runs and runs[-1].has_interim:
            runs[-1].last = report  # Cut short. An interim report must not pass for the final one.
        elif run := next(earlier, None):
            run.last, run.has_interim = report, True
        else:
            runs.append(_Run(report))
            candidates.append(runs[-1])
    return [run.last for run in runs]


def final_jobs(jobs: list[Job]) -> list[Job]:
    """The same for a client's list of jobs, which has no bounds between its reports."""
    return [report.jobs[0] for report in final([Report(jobs=[job]) for job in jobs])]


def _goes_on(run: _Run, later: Report) -> bool:
    earlier = run.last
    if not earlier.jobs or not later.jobs:
        return False
    pairs = list(zip(earlier.jobs, later.jobs, strict=True))
    if any(old.error > new.error or _differ_in_options(old, new) for old, new in pairs):
        return False
    if all(old.flows == new.flows or not old.flows for old, new in pairs):
        return True
    # A job's counters start again when its ramp ends.
    if not all(_grew(old, new) or old.has("ramp_time") for old, new in pairs):
        return False
    if earlier.printed and later.printed:
        # Another run would have had to fit between the two.
        lasted = max(later.elapsed, phases.duration(later.jobs))
        return 0 <= later.printed - earlier.printed < lasted
    longer = max(new.seconds - old.seconds for old, new in pairs)
    return longer >= _LEAST_INTERVAL or run.has_interim


def _differ_in_options(old: Job, new: Job) -> bool:
    known = (name for name, text in old.options.items() if text and new.options.get(name))
    return any(old.options[name] != new.options[name] for name in known)


def _grew(old: Job, new: Job) -> bool:
    return all(
        name in new.flows and _includes(new.flows[name], old.flows[name]) for name in old.flows
    )


def _includes(new: Flow, old: Flow) -> bool:
    if new == old:
        return True
    extremes = new.lat.least <= old.lat.least and new.lat.most >= old.lat.most
    more = round(new.bytes) > round(old.bytes) or new.lat == old.lat
    return new.seconds >= old.seconds and more and (extremes or not old.lat.samples)
