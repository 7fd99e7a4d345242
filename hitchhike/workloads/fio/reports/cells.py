"""From the options of jobs back to a cell, for output that we did not ask for."""

import re

from hitchhike.model.trial import Cell
from hitchhike.workloads.fio.reports import evidence, values
from hitchhike.workloads.fio.reports.report import Job, Options

# These change from repeat to repeat, only shape the report, or only order the jobs.
_INCIDENTAL = re.compile(
    r"name|description|randseed|write_\w+_log|log_\w+|\w*percentile\w*"
    r"|numjobs|group_reporting|new_group|stonewall|wait_for\w*"
)
_SYNCHRONOUS = ("sync", "psync", "vsync", "pvsync", "pvsync2", "mmap", "splice", "libpmem")
_URING_VARIANTS = (
    ("io_uring", ("sqthread_poll",), "io_uring-sqpoll"),
    ("io_uring", ("hipri",), "io_uring-iopoll"),
    ("io_uring_cmd", ("hipri",), "io_uring_cmd-iopoll"),
    ("io_uring", ("fixedbufs", "registerfiles"), "io_uring-fixed"),
)


def cell(jobs: list[Job]) -> Cell:
    """Return our parameters where all jobs agree on them, and other options as `fio.OPTION`."""
    each = [_of_one(job) for job in jobs]
    found: Cell = {}
    for name in dict.fromkeys(name for one in each for name in one):
        given = list(dict.fromkeys(one.get(name, "default") for one in each))
        if name.startswith("fio.") and None not in given:
            found[name] = " + ".join(given)
        elif len(given) == 1:
            found[name] = given[0]
        else:
            found[name] = None
            found[f"{name}_by_job"] = " + ".join("?" if x is None else str(x) for x in given)
    threads = [job.threads for job in jobs if job.threads]
    found["threads"] = sum(threads) if len(threads) == len(jobs) else None
    return found


def is_synchronous(job: Job) -> bool:
    offloaded = job.options.get("io_submit_mode") == "offload"
    return job.option("ioengine", "psync") in _SYNCHRONOUS and not offloaded


def notes(jobs: list[Job]) -> list[str]:
    """Return where the cell is not what the options asked for."""
    asked = dict.fromkeys(job.options.get("iodepth") for job in jobs if is_synchronous(job))
    return [
        f"its engine is synchronous: it ran at depth 1, not {depth}"
        for depth in asked
        if depth not in (None, "1")
    ]


def _of_one(job: Job) -> Cell:
    rest = {name: text for name, text in job.options.items() if not _INCIDENTAL.fullmatch(name)}
    kb_base = job.options.get("kb_base", "1024")
    engine = _engine(job, rest)
    found: Cell = {
        "engine": engine,
        "rw": None if "read_iolog" in rest else job.option("rw", "read"),
        "bs": evidence.block_size(job),
        "size": values.size(rest.get("size"), kb_base),
        "depth": 1 if is_synchronous(job) else values.size(job.option("iodepth", "1"), kb_base),
        "threads": None,
        "runtime": values.seconds(rest.get("runtime")),
        "ramp": values.seconds(rest.get("ramp_time")),
    }
    taken = {"rw": "rw", "bs": "bs", "size": "size", "iodepth": "depth"}
    for option, name in (taken | {"runtime": "runtime", "ramp_time": "ramp"}).items():
        if found[name] is not None:
            rest.pop(option, None)
    if not job.all_options:
        rest.pop("bs", None)  # Not as the user wrote it.
    if "hitchhike_bs" in rest:
        found["accounting"] = "grouped"
        found["bs"] = values.size(rest.pop("hitchhike_bs"), kb_base)
        found["depth"] = values.size(rest.pop("hitchhike_depth", None), kb_base)
    if (engine or "").startswith("hitchhike"):
        found["merge"] = values.size(rest.pop("hitchhike_merge", None), kb_base)
    return found | {f"fio.{name}": text for name, text in rest.items() if text is not None}


def _engine(job: Job, rest: Options) -> str | None:
    """Return our name for the engine, and remove the options that the name stands for."""
    name = job.option("ioengine", "psync")
    rest.pop("ioengine", None)
    if name == "hitchhike":
        return rest.pop("hitchhike_backend", name)
    for engine, switches, ours in _URING_VARIANTS:
        if name == engine and all(map(job.has, switches)):
            for switch in switches:
                del rest[switch]
            return ours
    return name
