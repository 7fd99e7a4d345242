"""Making a run directory from output that fio gave elsewhere."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hitchhike.model import progress, release
from hitchhike.model.errors import InputError
from hitchhike.model.plan import Plan
from hitchhike.model.text import decode_loosely
from hitchhike.model.trial import Cell, Measurement, Output, Record, Trial
from hitchhike.results import rundir
from hitchhike.results.writer import Writer, check_unused
from hitchhike.runner.figures import times
from hitchhike.workloads.fio.reports import cells, failures, figures, forms, phases
from hitchhike.workloads.fio.reports.report import Job, Report, UnreadableError

HOST = "imported"

_SOURCE = b"# Imported from fio's output. There was no experiment file.\n"
_REMEDY = (
    "Import what fio printed, unchanged: its normal output, terse versions 3 to 5, "
    "or best --output-format=json+."
)


@dataclass(frozen=True)
class _Phase:
    """Jobs that ran together, which make a trial."""

    path: Path
    report: int
    """Which of the file's runs it is of, from 1."""
    place: int
    """Which of that run's phases it is, from 1."""
    version: str | None
    jobs: list[Job]
    cell: Cell
    record: Record
    """Without its place in the plan."""
    times: dict[str, str]
    """The files of its latencies and its timeline, as far as fio gave them."""


def import_fio(
    paths: Sequence[Path],
    out: Path,
    *,
    exit_code: int = 0,
    stderr: Path | None = None,
    separate: bool = True,
    emulated: bool = False,
) -> rundir.Run:
    """Store the runs in these files. `exit_code` and `stderr` hold for all of them.

    fio records neither the kernel nor the drive, so files are repeats only if not `separate`.
    """
    check_unused(out)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("a file is named twice, and would count as two repeats", "Name it once.")
    said = _text(stderr) if stderr else ""
    outputs = {path: Output(exit_code, _text(path), said) for path in paths}
    found = [phase for path in paths for phase in _read(path, outputs[path])]
    _tell_apart(found, separate=separate)
    plan, trials = _plan([phase.cell for phase in found], [phase.path.name for phase in found])
    with Writer.create(out, _SOURCE, plan, [HOST]) as writer:
        versions = ", ".join(dict.fromkeys(phase.version for phase in found if phase.version))
        tools = {"fio": {"version": versions or None}}
        writer.add_host(HOST, {"tools": tools, "hitchhike": release.current()})
        stored: dict[Path, str] = {}
        for phase, trial in zip(found, trials, strict=True):
            if phase.path not in stored:
                source = {"source": f"{phase.path.name}\n"}
                stored[phase.path] = writer.add_output(HOST, trial, [], outputs[phase.path], source)
            placed = replace(phase.record, cell=trial.cell, repeat=trial.repeat)
            placed = replace(placed, raw=stored[phase.path], emulated=emulated)
            for name, text in phase.times.items():
                writer.add_file(rundir.own_file(plan, placed, name), text)
            writer.add_record(placed)
    if separate and {"file", "report"} & {*plan.axes}:
        progress.say("Runs that may differ are kept apart. If they are repeats, add --repeats.")
    return rundir.read(out)


def _text(path: Path) -> str:
    try:
        return decode_loosely(path.read_bytes())
    except OSError as error:
        remedy = "Name files that fio wrote."
        raise InputError(f"cannot read: {error.strerror}", remedy, place=str(path)) from None


def _read(path: Path, output: Output) -> Iterator[_Phase]:
    try:
        reports = forms.read(output.stdout)
    except UnreadableError as error:
        raise InputError(str(error), _REMEDY, place=str(path)) from None
    if not reports and not output.exit_code:
        raise InputError("it holds no report of fio's", _REMEDY, place=str(path))
    worker_failed, said = failures.worker_failed(output), failures.said(output)
    any_phase = any(phases.split(report.jobs) for report in reports)
    for number, report in enumerate(reports or [Report()], 1):
        # A run that only lays files out is no trial, unless there is nothing else.
        nothing = [] if report.jobs and any_phase else [report.jobs]
        for place, jobs in enumerate(phases.split(report.jobs) or nothing, 1):
            cell, kept = cells.cell(jobs) if jobs else {}, {}
            if problem := failures.problem(jobs, output.exit_code, worker_failed):
                record = Record(HOST, 0, 0, "failed", False, reason="\n".join([problem, *said]))
            else:
                found = figures.measure(jobs, cell["bs"] if cell.get("accounting") else None)
                whole = len(jobs) == len(report.jobs)  # The timeline is of all that the run had.
                kept = times(replace(found, timeline=report.timeline if whole else None))
                record = _record(found, jobs, cell)
            yield _Phase(path, number, place, report.version, jobs, cell, record, kept)


def _record(found: Measurement, jobs: list[Job], cell: Cell) -> Record:
    in_flight, threads = found.metrics["achieved_depth"], cell["threads"]
    depth = in_flight / threads if in_flight and threads else None
    metrics = found.metrics | {
        "achieved_depth": 1 if all(map(cells.is_synchronous, jobs)) else depth
    }
    return Record(HOST, 0, 0, "ok", False, metrics=metrics, notes=found.notes + cells.notes(jobs))


def _tell_apart(found: list[_Phase], *, separate: bool) -> None:
    """Add the columns that keep trials which are no repeats from sharing a cell."""

    def add(
        column: str, label: Callable[[_Phase], object], within: Callable[[_Phase], object]
    ) -> None:
        labels = defaultdict(set)
        for phase in found:
            known = frozenset(item for item in phase.cell.items() if item[1] is not None)
            labels[known, within(phase)].add(label(phase))
        if any(len(different - {None}) > 1 for different in labels.values()):
            for phase in found:
                phase.cell[column] = label(phase)

    add("job", _names, _file if separate else _run)
    add("phase", lambda phase: phase.place, _run)
    add("fio_version", lambda phase: phase.version, _anywhere)
    if separate:
        add("file", _file, _anywhere)
        add("report", _number_if_in_doubt, _file)


def _names(phase: _Phase) -> str | None:
    return " + ".join(dict.fromkeys(job.name for job in phase.jobs)) or None


def _file(phase: _Phase) -> str:
    return str(phase.path)


def _run(phase: _Phase) -> tuple[Path, int]:
    return phase.path, phase.report


def _anywhere(_: _Phase) -> None:
    return None


def _number_if_in_doubt(phase: _Phase) -> int | None:
    """The runs of one file are repeats only if all their options are known to be the same."""
    known = all(job.all_options and None not in job.options.values() for job in phase.jobs)
    return None if known else phase.report


def _plan(given: list[Cell], files: list[str]) -> tuple[Plan, list[Trial]]:
    names = list(dict.fromkeys(["engine", *(name for cell in given for name in cell)]))
    keys = [tuple(map(cell.get, names)) for cell in given]
    indexes = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    repeats: Counter[int] = Counter()
    trials = []
    for key in keys:
        repeats[indexes[key]] += 1
        trials.append(Trial(indexes[key], repeats[indexes[key]]))
    cells = [dict(zip(names, key, strict=True)) for key in indexes]
    plan = Plan(
        name="imported",
        workload="fio",
        repeat=max(repeats.values()),
        cells=cells,
        axes=[name for name in names if len({cell[name] for cell in cells}) > 1],
        baselines=[None] * len(cells),
        metrics=["iops", "read_clat_p99_us", "write_clat_p99_us"],
        definition={"imported": files},
    )
    return plan, trials
