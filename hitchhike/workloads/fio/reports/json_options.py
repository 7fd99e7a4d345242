"""Which of the options in fio's JSON a job really had.

fio lists all `[global]` sections of the last job file as one, and for a group that is reported as
one job only the options of its last member.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from hitchhike.workloads.fio.reports import evidence, values
from hitchhike.workloads.fio.reports.report import Job, Options

# More running time than a job's own threads account for: a share of one thread's, and seconds.
_EXTRA_SHARE, _EXTRA_SECONDS = 0.1, 0.02


@dataclass
class Listed:
    """A job, and what the report lists of it."""

    job: Job
    own: Options
    shared: list[tuple[str, str]]
    """The global options in order, some perhaps twice."""
    depth: int | None
    """The one that fio set the job up with."""
    thread_seconds: float
    """The running time of all its threads together, or 0 before fio 3.2."""


def settle(entries: list[Listed], *, ours: bool) -> None:
    """Give each job its options and its threads. A job of ours is known to be one section."""
    copies = Counter(_section(entry.job) for entry in entries)
    one_section = len({(job.group, job.name) for job in (e.job for e in entries)}) == 1
    shifted: set[str | None] = set()
    for entry in entries:
        job = entry.job
        shared: Options = dict(entry.shared) if one_section else _undisputed(entry.shared)
        # A client files options by entry and looks them up by thread. After an entry of several
        # threads it shows another job's, or none.
        job.all_options = job.server not in shifted
        own = entry.own if job.all_options else {}
        job.options = shared | own
        job.threads = 1 if copies[_section(job)] > 1 else values.size(job.option("numjobs", "1"))
        if job.server and _outlasts(entry, 1):
            shifted.add(job.server)
        if not ours and _has_other_sections(entry):
            _forget_last_member(job, own)
        elif not one_section and _denied(entry) - own.keys():
            _forget_shared(job, own)
        job.options |= dict.fromkeys(_denied(entry))
        if entry.depth and job.threads:
            job.options["iodepth"] = str(entry.depth)


def _section(job: Job) -> tuple[str | None, int, str]:
    return job.server, job.group, job.name


def _undisputed(pairs: Iterable[tuple[str, str]]) -> Options:
    """Leave open what a later `[global]` changes or adds. A changed value shows that one began."""
    options: Options = {}
    later = False
    for name, text in pairs:
        if options.get(name) != text:
            later = later or (name in options and name != "name")
            options[name] = None if later else text
    return options


def _outlasts(entry: Listed, threads: int) -> bool:
    explained = (entry.job.seconds + _EXTRA_SECONDS) * (threads + _EXTRA_SHARE)
    return bool(entry.job.flows) and entry.thread_seconds > explained


def _has_other_sections(entry: Listed) -> bool:
    job = entry.job
    renamed = job.all_options and entry.own.get("name", job.name) != job.name
    return renamed or (job.threads is not None and _outlasts(entry, job.threads))


def _denied(entry: Listed) -> set[str]:
    job = entry.job
    depth = values.size(job.option("iodepth", "1"))
    denied = {
        "rw": evidence.denies_mode(job),
        "bs": evidence.denies_block_size(job),
        "iodepth": depth and entry.depth and depth != entry.depth,
    }
    return {name for name in denied if denied[name]}


def _forget_last_member(job: Job, own: Options) -> None:
    """Leave open what only the last of a group's sections is known to have had."""
    job.staggered = "wait_for" in own or bool(values.seconds(own.get("startdelay")))
    job.threads = None
    # The figures can vouch for a block size.
    job.options |= dict.fromkeys(own.keys() - {"bs", "kb_base"})
    job.notes.append("fio summed several sections, and listed only the last one's options")


def _forget_shared(job: Job, own: Options) -> None:
    """Leave open the global options of another job file, but for the engine: few vary that."""
    job.options = {name: job.options[name] for name in job.options if name in (*own, "ioengine")}
    job.all_options = False
    job.notes.append("its figures do not fit the global options, which may be another job file's")
