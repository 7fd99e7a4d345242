"""What the workloads share that drive our own programs: engines, flags and reports."""

import json
from dataclasses import replace
from typing import Any, TypedDict

from pydantic import BaseModel

from hitchhike.model.engines import ENGINES, Engine
from hitchhike.model.errors import TrialError
from hitchhike.model.histogram import Histogram
from hitchhike.model.metrics import latency
from hitchhike.model.timeline import Timeline
from hitchhike.model.trial import Cell, Measurement, Output
from hitchhike.workloads import _types

APPLICATION_ENGINES = [name for name, engine in ENGINES.items() if engine.applications]
_STATISTICS = ("p99", "mean", "p50", "p90", "p999", "max")
LATENCIES = {f"lat_{name}_us": latency("Latency", "", name) for name in _STATISTICS}
"""The metrics of the histogram in apps/common."""


class EngineNeeds(TypedDict):
    series: bool
    auto_merge: bool
    poll_queues: bool
    generic: bool


def needs_of(engine: Engine) -> EngineNeeds:
    """Return what an engine asks of a host, as arguments of `Needs`."""
    return {
        "series": engine.needs_series,
        "auto_merge": engine.auto,
        "poll_queues": engine.polled,
        "generic": engine.generic,
    }


class FolderParams(BaseModel):
    device: _types.Devices | None = None
    directory: _types.Location | None = None
    filesystem: _types.Filesystem | None = None


def in_folders(cell: Cell) -> Cell:
    """Put the data in the directory if there is one, and else on ssd0 with ext4."""
    _types.place(cell)
    if not cell["directory"] and cell["filesystem"] == "none":
        raise ValueError("this workload keeps its data in files\nUse filesystem ext4 or xfs.")
    return cell | {"filesystem": "none" if cell["directory"] else cell["filesystem"] or "ext4"}


def flags(cell: Cell, *names: str, **more: object) -> list[str]:
    """Return an option for each of these parameters, and of `more`, that has a value."""
    options = {name: cell[name] for name in names} | more
    return [f"--{n.replace('_', '-')}={value}" for n, value in options.items() if value is not None]


def report(tool: str, output: Output, sign: str = "window") -> dict[str, Any]:
    """Return the JSON object that the tool printed, which has `sign`, or raise its error."""
    if output.exit_code:
        raise TrialError(output.stderr.strip() or f"{tool} exited with {output.exit_code}")
    try:
        found = json.loads(output.stdout)
    except ValueError:
        found = None
    if not isinstance(found, dict) or sign not in found:
        raise TrialError(f"{tool} printed no report")
    return found


def with_times(
    measured: Measurement,
    found: dict[str, Any],
    rate: str = "ops_per_second",
    kinds: tuple[str, ...] = ("",),
) -> Measurement:
    """Add a report's timeline, and the latencies whose names begin with each of `kinds`."""
    metrics, histograms = dict(measured.metrics), {}
    for kind in kinds:
        if (times := found[f"{kind}latency_ns"])["bins"]:
            metrics |= {f"{kind}lat_{name}_us": times[name] / 1000 for name in _STATISTICS}
            histograms[f"{kind}lat"] = Histogram(times["first_bin"], times["bins"])
    timeline = Timeline.reported(found["timeline"], rate)
    return replace(measured, metrics=metrics, latencies=histograms, timeline=timeline)
