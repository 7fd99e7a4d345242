"""Making a run directory from output that fio gave elsewhere."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hitchhike.model import progress
from hitchhike.model.errors import InputError, TrialError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Cell, Output, Record, Trial
from hitchhike.results import rundir
from hitchhike.results.writer import Writer, check_unused
from hitchhike.workloads import _fio_options, _fio_output

HOST = "imported"

_SYNCHRONOUS = ("sync", "psync", "vsync", "pvsync", "pvsync2", "mmap")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError)
_SOURCE = b"# Imported from fio's output. There was no experiment file.\n"


@dataclass(frozen=True)
class _File:
    """A file of output, or one of its groups of jobs."""

    path: Path
    output: Output
    cell: Cell
    record: Record
    """Without its place in the plan."""
    version: str | None


def import_fio(
    paths: Sequence[Path],
    out: Path,
    *,
    exit_code: int = 0,
    stderr: Path | None = None,
    separate: bool = False,
    emulated: bool = False,
) -> rundir.Run:
    """Store each file as a trial. `exit_code` and `stderr` hold for all of them."""
    check_unused(out)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("a file is named twice, and would count as two repeats", "Name it once.")
    said = _text(stderr) if stderr else ""
    files = [file for path in paths for file in _read(path, Output(exit_code, _text(path), said))]
    given = [file.cell | ({"file": str(file.path)} if separate else {}) for file in files]
    plan, trials = _plan(given, [file.path.name for file in files])
    with Writer.create(out, _SOURCE, plan, [HOST]) as writer:
        versions = ", ".join(dict.fromkeys(file.version for file in files if file.version))
        writer.add_host(HOST, {"tools": {"fio": {"version": versions or None}}})
        for file, trial in zip(files, trials, strict=True):
            raw = writer.add_output(HOST, trial, [], file.output, {"source": f"{file.path.name}\n"})
            placed = replace(file.record, cell=trial.cell, repeat=trial.repeat)
            writer.add_record(replace(placed, raw=raw, emulated=emulated))
    if plan.repeat > 1:
        progress.say("Files with the same job options count as repeats. --separate parts them.")
    return rundir.read(out)


def _text(path: Path) -> str:
    try:
        return rundir.decode(path.read_bytes())
    except OSError as error:
        remedy = "Name files that fio wrote."
        raise InputError(f"cannot read: {error.strerror}", remedy, place=str(path)) from None


def _read(path: Path, output: Output) -> list[_File]:
    remedy = "Run fio 3 with --output-format=json+, and import what it prints."
    try:
        report = _fio_output.last_report(output.stdout)
        if not (report or output.exit_code or '"fio version"' in output.stdout):
            raise InputError("it holds no JSON report of fio's", remedy, place=str(path))
        if not report or not report["jobs"]:
            return [_File(path, output, {}, _measure({}, output), None)]
        found = []
        for group in _groups(report):
            cell = _fio_options.cell(group)
            # The parser takes the last report, and still sees what fio printed around the others.
            record = _measure(cell, replace(output, stdout=output.stdout + json.dumps(group)))
            found.append(_File(path, output, cell, record, report.get("fio version")))
        return found
    except _MALFORMED as error:
        cause = f"its report lacks {error}" if isinstance(error, KeyError) else "it is damaged"
        raise InputError(cause, remedy, place=str(path)) from None


def _groups(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Split a report by group. Jobs parted by `stonewall` ran in turn, and must not be summed."""
    groups = defaultdict(list)
    for job in report["jobs"]:
        groups[job.get("groupid")].append(job)
    return [report | {"jobs": jobs} for jobs in groups.values()]


def _measure(cell: Cell, output: Output) -> Record:
    try:
        found = _fio_output.parse(output, cell["bs"] if cell.get("accounting") else None)
    except TrialError as error:
        return Record(HOST, 0, 0, "failed", False, reason=str(error))
    metrics, notes = dict(found.metrics), list(found.notes)
    if cell["engine"] in _SYNCHRONOUS:
        metrics["achieved_depth"] = 1
        if cell["depth"] != 1:
            notes.append(f"{cell['engine']} is synchronous: it ran at depth 1, not {cell['depth']}")
    else:
        in_flight, threads = metrics["achieved_depth"], cell["threads"]
        metrics["achieved_depth"] = in_flight / threads if in_flight and threads else None
    return Record(HOST, 0, 0, "ok", False, metrics=metrics, notes=notes)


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
