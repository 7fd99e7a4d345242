"""Parameters and metrics that the paper speaks of, and that follow from those of a run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from hitchhike.model.metrics import SECONDS, Metric, standard, undescribed
from hitchhike.model.trial import Cell, Record
from hitchhike.model.units import MIB, format_size
from hitchhike.results.rundir import Run

TRACED = ("submit_ns_per_io", "irq_ns_per_io", "submit_ns_per_chunk")
"""The metrics that a cell's traced twin has in its place."""

_METRICS = {
    "seconds": SECONDS,
    "instructions_per_mib": Metric("Instructions per MiB", "", "lower"),
    "submit_ns_per_chunk": Metric("Submit time", "ns per chunk", "lower"),
    "thread_count": Metric("Threads", "", "lower"),
}
PARAMETERS = {
    "batch": "Batch (reads per submission)",
    "cache": "Cache",
    "chunk": "Chunk",
    "together": "Batch or merge size",
    "drive": "",
    "graph": "",
    "pattern": "",
}
"""How an axis is labelled."""


def metric(name: str, counted: bool = False) -> Metric:
    return _METRICS.get(name) or standard(name, counted=counted) or undescribed(name)


def added(run: Run) -> Run:
    """Return a run with the further columns."""
    cells = [cell | _parameters(cell) for cell in run.plan.cells]
    records = [_with_metrics(record, cells[record.cell]) for record in run.records]
    return replace(run, plan=replace(run.plan, cells=cells), records=records)


def _parameters(cell: Cell) -> Cell:
    if "graph" in cell:
        return {"graph": PurePath(cell["graph"]).name.removesuffix(".gr.index")}
    if "bs" not in cell:
        return {}
    together = cell["merge"] or cell["batch"] or 1
    order = "random" if cell["rw"].startswith("rand") else "sequential"
    return {
        "together": together,
        "chunk": cell["bs"] * together,
        "submission": "chunked" if together == 1 else "scatter",
        "pattern": f"{format_size(cell['bs'])} {order}",
        "target": "raw" if cell["filesystem"] == "none" else cell["filesystem"],
    }


def _with_metrics(record: Record, cell: Cell) -> Record:
    if "bs" not in cell or record.status != "ok":
        return record
    found = {
        "instructions_per_mib": _times(record.metrics, "instructions_per_io", MIB / cell["bs"]),
        "submit_ns_per_chunk": _times(record.metrics, "submit_ns_per_io", cell["together"]),
        "thread_count": cell["threads"],
    }
    return replace(record, metrics=record.metrics | found)


def _times(metrics: Mapping[str, float | None], name: str, factor: float) -> float | None:
    return None if (value := metrics.get(name)) is None else value * factor
