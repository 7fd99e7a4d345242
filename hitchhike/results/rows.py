"""A run as flat rows: one a trial, or one a cell."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from hitchhike.model.errors import InputError
from hitchhike.model.trial import Cell, Record
from hitchhike.results.rundir import Run

Row = dict[str, Any]

METRICS = (
    *("iops", "read_iops", "write_iops", "bandwidth_mib_s"),
    *(
        f"{direction}_{kind}_{statistic}_us"
        for direction in ("read", "write")
        for kind in ("clat", "lat")
        for statistic in ("mean", "p50", "p90", "p99", "p999")
    ),
    *("cpu_cores", "iops_per_core", "submit_ns_per_io", "irq_ns_per_io"),
    *("instructions_per_io", "fast_path_share", "achieved_depth", "ios_done"),
)
"""The columns that every run has, measured or not. A workload may add others."""

# How long a trial lasts is all that tells a counted cell from its timed twin.
_BOUNDS = ("runtime", "ramp", "ios")


def metric_names(run: Run) -> list[str]:
    return list(dict.fromkeys([*METRICS, *(name for r in run.records for name in r.metrics)]))


def trials(run: Run) -> list[Row]:
    blank = dict.fromkeys(metric_names(run))
    return [
        {
            **run.plan.cells[record.cell],
            "host": record.host,
            "repeat": record.repeat,
            "status": record.status,
            "reason": record.reason,
            "emulated": record.emulated,
            "filled": record.filled,
            **(blank | record.metrics),
            "notes": "; ".join(record.notes) or None,
        }
        for record in run.records
    ]


def cells(run: Run, counted: Run | None = None) -> list[Row]:
    """Return the means of each planned cell's good trials, with ratios to its baseline.

    Instruction counts come from `counted`, a counted run of the same experiment, if given.
    """
    grouped = defaultdict(list)
    for record in run.records:
        grouped[record.host, record.cell].append(record)
    names = metric_names(run)
    rows = []
    for host in run.hosts:
        own: list[Row] = [
            cell | {"host": host} | _summary(grouped[host, index], names)
            for index, cell in enumerate(run.plan.cells)
        ]
        if counted:
            _join_instructions(own, run, counted)
        for row, index in zip(own, run.plan.baselines, strict=True):
            baseline = {} if index is None else own[index]
            row["iops_ratio"] = ratio(row["iops"], baseline.get("iops"))
            cost = "instructions_per_io"
            row["instructions_saving"] = ratio(baseline.get(cost), row[cost])
        rows += own
    return rows


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


def _summary(records: list[Record], names: list[str]) -> Row:
    good = [record for record in records if record.status == "ok"]
    statuses = Counter(record.status for record in records)
    row: Row = {
        "n": len(good),
        "failed": statuses["failed"],
        "skipped": statuses["skipped"],
        "reason": next((record.reason for record in records if record.reason), None),
        "emulated": any(record.emulated for record in records) if records else None,
    }
    for name in names:
        values = [value for record in good if (value := record.metrics.get(name)) is not None]
        row[name] = fmean(values) if values else None
    row["notes"] = "; ".join(dict.fromkeys(note for r in good for note in r.notes)) or None
    return row


def _join_instructions(rows: list[Row], timed: Run, counted: Run) -> None:
    def key(cell: Cell) -> tuple[object, ...]:
        return tuple(cell.get(name) for name in timed.plan.cells[0] if name not in _BOUNDS)

    costs = {key(row): row["instructions_per_io"] for row in cells(counted)}
    same = counted.plan.workload == timed.plan.workload and any(key(r) in costs for r in rows)
    if not counted.plan.counted or not same:
        raise InputError(
            f"this is not a counted run of the experiment in {timed.path}",
            "Make one with: hitchhike run FILE --count-instructions",
            place=str(counted.path),
        )
    for row in rows:
        row["instructions_per_io"] = costs.get(key(row))
