"""A cell with a job file or a trace, and the jobs that it stands for.

The cell has what all its jobs share. The column `fio_jobs` has the rest, so a trial never reads the
job file again, and runs what the guards were shown.
"""

import json
import math
from dataclasses import replace
from typing import Any

from hitchhike.model.engines import ENGINES
from hitchhike.model.trial import FIO_JOBS, Cell, Needs
from hitchhike.model.units import MIB, format_size
from hitchhike.workloads import _params, _types
from hitchhike.workloads.fio import job_file, one_job, pass_through, trace, traffic
from hitchhike.workloads.fio.reports import values

_OF_A_TRACE = ("rw", "bs", "distribution", "read_share", "runtime", "ramp", "ios")
"""What a trace says itself."""
_LONGEST_JOB = 24 * 3600


def jobs(cell: Cell) -> list[tuple[str, Cell]]:
    """Return a cell's jobs, with their names."""
    if not cell[FIO_JOBS]:
        return [("trial", cell)]
    return [(name, cell | own) for name, own in json.loads(cell[FIO_JOBS])]


def resolve(defaults: Cell, given: Cell) -> Cell:
    if given.get("job") and given.get("trace"):
        raise ValueError("both job and trace are set\nKeep one.")
    if given.get("accounting") == "grouped":
        raise ValueError("a job file or a trace has no groups\nUse `accounting: per-read`.")
    return _of_trace(defaults, given) if given.get("trace") else _of_job_file(defaults, given)


def _of_job_file(defaults: Cell, given: Cell) -> Cell:
    sections = job_file.chosen(given["job"], given.get("section"))
    each = [one_job.resolve(defaults, job_file.given(section, given)) for section in sections]
    if len({ENGINES[job["engine"]].generic for job in each}) > 1:
        raise ValueError("io_uring_cmd cannot share a target with other engines\nSet engine.")
    columns = [*defaults, *(name for name in given if name not in defaults)]
    cell = {name: _shared([job[name] for job in each], given.get(name)) for name in columns}
    # These two are the whole trial's, and each thread has as much of them.
    shares = [job["threads"] / sum(job["threads"] for job in each) for job in each]
    for job, share in zip(each, shares, strict=True):
        job["rate"] = job["rate"] and job["rate"] * share
        job["ios"] = job["ios"] and math.ceil(job["ios"] * share)
    return _with_jobs(cell, [(s.name, job) for s, job in zip(sections, each, strict=True)])


def _shared(values: list[Any], given: Any) -> Any:
    """Return a column of several jobs. One that the experiment sets must tell its cells apart."""
    if given is not None and given in values:
        return given
    if len(set(values)) == 1:
        return values[0]
    capped = [value for value in values if isinstance(value, int)] if isinstance(given, int) else []
    return max(capped, default=None)


def _with_jobs(cell: Cell, named: list[tuple[str, Cell]]) -> Cell:
    rest = [
        [name, {n: v for n, v in job.items() if n not in cell or v != cell[n]}]
        for name, job in named
    ]
    return cell | {FIO_JOBS: json.dumps(rest)}


def _of_trace(defaults: Cell, given: Cell) -> Cell:
    found, passed = trace.summary(given["trace"]), pass_through.of(given)
    skipped = str(passed.get("replay_skip", "")).split(",")
    actions = [action for action in found.counts if action not in skipped]
    if not actions:
        raise ValueError("the trace has no I/O to replay\nName another.")
    if given.get("threads", 1) > 1 or len(_types.devices(given)) > 1:
        raise ValueError(
            "one thread replays a trace, on one drive\nLeave out threads, or a device."
        )
    sizes = {size for action in actions for size in found.sizes[action]}
    if actions != ["read"] and "rw" in given and not _params.writes(given):
        raise ValueError(
            f"the trace writes, and rw is {given['rw']}\n"
            "Leave out rw, or set `fio: {replay_skip: 'write,trim'}`."
        )
    if "bs" in given and sizes != {given["bs"]}:
        raise ValueError("the trace has other block sizes than bs\nLeave out bs.")
    own = {name: value for name, value in given.items() if name not in _OF_A_TRACE}
    own["rw"] = "randread" if actions == ["read"] else "randrw"
    own["bs"] = _alignment(found, sizes, passed)
    own["size"] = _room(max(found.ends[a] for a in actions), max(sizes), given.get("size"), passed)
    own["ios"] = sum(found.counts[action] for action in actions)
    job = one_job.resolve(defaults, own)
    stalls = not passed.get("replay_no_stall")
    seconds = found.seconds * 100 / int(str(passed.get("replay_time_scale") or 100)) * stalls
    if seconds:
        traffic.check_timed("a trace with times", passed)
    cell = job | dict.fromkeys(_OF_A_TRACE) | {"ios": own["ios"]}
    cell["bs"] = min(sizes) if len(sizes) == 1 else None
    cell["read_share"] = 100 * found.counts["read"] * ("read" in actions) // own["ios"]
    facts = {"on_time": bool(seconds), "seconds": seconds, "trims": "trim" in actions}
    return _with_jobs(cell, [("trace", job | facts)])


def _alignment(found: trace.Summary, sizes: set[int], passed: dict[str, object]) -> int:
    """Return a block size that the drive must be able to read, for the trace to be replayed."""
    if odd := [size for size in sizes if size % 512]:
        raise ValueError(
            f"the trace has I/O of {min(odd)} bytes, and direct I/O takes multiples of 512\n"
            "Round its lengths."
        )
    scaled = passed.get("replay_scale") not in (None, 0, 1)
    alignment = int(str(passed.get("replay_align") or (1 if scaled else found.alignment)))
    if alignment % 512:
        raise ValueError(
            "the trace has offsets that are no multiples of 512, as those of direct I/O must be\n"
            "Set `fio: {replay_align: 4k}`."
        )
    return math.gcd(alignment, 4096, *sizes)


def _room(end: int, longest: int, size: int | None, passed: dict[str, object]) -> int:
    if (scale := int(str(passed.get("replay_scale") or 1))) > 1:
        end = end // scale + longest
    end += int(str(passed.get("replay_align") or 0))
    if size and size < end:
        raise ValueError(
            f"the trace reaches {format_size(end)}, and size is {format_size(size)}\n"
            "Leave out size, or shrink the offsets with fio's replay_scale and replay_align."
        )
    return size or -(-end // MIB) * MIB


def needs(cell: Cell) -> Needs:
    """Return what a cell's jobs need together."""
    each = [job for _, job in jobs(cell)]
    parts = [_of_one(job) for job in each]
    storages = [part.storage for part in parts]
    sizes = [storage.size for storage in storages if storage.size]
    storage = replace(
        storages[0],
        size=max(sizes) if len(sizes) == len(parts) else None,
        writes=any(storage.writes for storage in storages),
        trims=any(storage.trims for storage in storages),
        random=any(storage.random for storage in storages),
    )
    return replace(
        parts[0],
        storage=storage,
        files=(cell["trace"],) if cell["trace"] else (),
        threads=sum(job["threads"] for job in each),
        block_size=math.gcd(*(part.block_size for part in parts)),
        seconds=max(part.seconds for part in parts),
        ramp=max(part.ramp for part in parts),
        timed=all(part.timed for part in parts),
        deadline=max(part.deadline or 0 for part in parts) or None,
        any_build=all(part.any_build for part in parts),
        leaves_files=any(part.leaves_files for part in parts),
        poll_queues=any(part.poll_queues for part in parts),
        registered=any(part.registered for part in parts),
        cpus=max(part.cpus for part in parts),
        skip=next((part.skip for part in parts if part.skip), None),
    )


def _of_one(job: Cell) -> Needs:
    found = one_job.needs(job)
    if job["trace"]:
        on_time = job["on_time"] and not job["rate"]
        return replace(
            found,
            storage=replace(found.storage, trims=job["trims"]),
            seconds=max(found.seconds, job["seconds"] * on_time),
            paced=found.paced or on_time,
        )
    if job["runtime"] or job["ios"]:
        return found
    # It ends once it has done its bytes, which only the drive's speed can tell, or at its runtime.
    most, ramp = (values.seconds(job.get(f"fio.{name}")) for name in ("runtime", "ramp_time"))
    seconds = (most or 0) + (ramp or 0)
    deadline = None if most else _LONGEST_JOB
    return replace(found, seconds=seconds or 1, ramp=ramp or 0, deadline=deadline)
