"""The `fio` workload: from a cell to fio's command line, and from its report to the metrics."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from hitchhike.model.engines import ENGINES
from hitchhike.model.trial import FIO_JOBS, Cell, Measurement, Needs, Output, Site
from hitchhike.workloads import _params, _ring, _traffic, _types
from hitchhike.workloads.fio import logs, one_job, pass_through, reports, sections
from hitchhike.workloads.fio.job import engines


class Params(_ring.RingParams, _params.IoParams):
    rw: Annotated[str, _types.one_of("rw", pass_through.MODES)] = "randread"
    accounting: Annotated[str, _types.one_of("accounting", ("per-read", "grouped"))] = "per-read"
    job: _types.Location | None = None
    section: str | None = None
    trace: _types.Location | None = None


METRICS = ("iops", "read_clat_p99_us")
COUNTED = _ring.COUNTED
MUST_APPLY = _traffic.MUST_APPLY | {"section": "It names a job of a job file. Set job."}
ALIASES = {"fio.read_iolog": "trace"}
_DEFAULTS = Params().model_dump() | {FIO_JOBS: None}


def option(name: str, text: str) -> tuple[str, object]:
    """Check an entry of the `fio` parameter, and return the parameter and value that it sets."""
    if name in ("rw", "readwrite"):
        return pass_through.mode(text)
    return pass_through.PREFIX + name, pass_through.check(name, text)


def resolve(given: Cell) -> Cell:
    if "section" in given and not given.get("job"):
        given = given | {"section": None}
    if given.get("job") or given.get("trace"):
        return sections.resolve(_DEFAULTS, given)
    return one_job.resolve(_DEFAULTS, given)


def needs(cell: Cell) -> Needs:
    return sections.needs(cell) if cell[FIO_JOBS] else one_job.needs(cell)


def inputs(cell: Cell) -> Collection[str]:
    """Return the user's files that a run keeps."""
    return [path for path in (cell["job"], cell["trace"]) if path]


def mentions(cell: Cell) -> Collection[object]:
    """Return the values that may name a drive besides the cell's own."""
    return [value for _, job in sections.jobs(cell) for value in pass_through.of(job).values()]


def environment(cell: Cell, site: Site) -> dict[str, str]:
    return {"LD_PRELOAD": site.also[one_job.PLUGIN]} if one_job.PLUGIN in site.also else {}


def command(cell: Cell, site: Site) -> list[str]:
    words = [site.tool, *([] if needs(cell).storage.writes else ["--readonly"])]
    words += ["--output-format=json+", "--eta=never"]
    for number, (name, job) in enumerate(sections.jobs(cell)):
        options = {"name": name, **one_job.options(job, site)}
        options |= {"new_group": 1} if number else {}
        words += [f"--{option}={value}" for option, value in options.items()]
    return words


def parse(cell: Cell, output: Output) -> Measurement:
    jobs = [job for _, job in sections.jobs(cell)]
    ranks = sorted({rank for job in jobs for rank in one_job.percentiles(pass_through.of(job))})
    found = reports.parse(output, cell["bs"] if engines.grouped(cell) else None, ranks)
    iops = found.metrics["iops"]
    notes = [*found.notes, *_traffic.notes(cell, iops)]
    notes += [note for job in jobs for note in _params.engine_notes(job)]
    metrics = found.metrics | {"achieved_depth": _depth(cell, jobs, found)}
    timeline = found.timeline
    if not timeline and iops and found.ios:
        timeline = logs.timeline(output.files, found.ios / iops)
    return replace(found, metrics=metrics, notes=notes, timeline=timeline)


def _depth(cell: Cell, jobs: list[Cell], found: Measurement) -> float | None:
    # Neither the wait for a turn nor the slowest reads of groups tell what the drive held.
    if needs(cell).paced or engines.refills(jobs[0]):
        return None
    if all(ENGINES[job["engine"]].synchronous for job in jobs):
        return 1
    in_flight = found.metrics["achieved_depth"]
    return in_flight and in_flight / sum(job["threads"] for job in jobs)
