"""The `reads` workload: reads by our minimal client, at almost no cost of its own."""

import json
from dataclasses import replace
from typing import Annotated

from hitchhike.model.engines import ENGINES
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site
from hitchhike.model.units import MIB
from hitchhike.workloads import _params, _ring, _types


class Params(_ring.RingParams, _params.IoParams):
    rw: Annotated[str, _types.one_of("rw for the reads workload", ("randread", "read"))] = (
        "randread"
    )
    verify: _types.Switch = False


METRICS = ("iops", "read_clat_p99_us", "verified")
COUNTED = _ring.COUNTED
_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _ring.resolve(_params.resolve(_DEFAULTS, given))
    return cell | {"verify": None} if cell["engine"] == "nil" else cell


def _refusal(cell: Cell) -> str | None:
    if cell["engine"] == "spdk":
        return "is driven by fio alone\nUse `workload: fio`."
    if cell["engine"] == "liburing" and (cell["rw"] == "read" or len(_types.devices(cell)) > 1):
        return "only reads one drive at random\nUse io_uring-fixed."
    return None


def needs(cell: Cell) -> Needs:
    found = _ring.needs(cell, _params.needs(cell, "reads"))
    # Verifying may take ordinary reads. Given the block device, the library opens its twin.
    generic = found.generic and not cell["verify"]
    return replace(found, generic=generic, skip=_refusal(cell) or found.skip)


def command(cell: Cell, site: Site) -> list[str]:
    options = {"engine": ENGINES[cell["engine"]].backend, "size": site.size, "seed": site.seed}
    for name in ("depth", "merge", "batch", "reap", "bs", "threads", "runtime", "ramp", "ios"):
        if cell[name] is not None:
            options[name] = cell[name]
    if cell["rw"] != "randread":
        options["rw"] = cell["rw"]
    if ring := _ring.text(cell):
        options["ring"] = ring
    if cell["max_workers"]:
        options["max-workers"] = cell["max_workers"]
    if cell["verify"]:
        options["verify"] = "stamp" if site.stamped else "pread"
    return [site.tool, *(f"--{name}={value}" for name, value in options.items()), *site.paths]


def parse(cell: Cell, output: Output) -> Measurement:
    if output.exit_code:
        raise TrialError(output.stderr.strip() or f"reads exited with {output.exit_code}")
    try:
        report = json.loads(output.stdout)
        iops, done = report["iops"], report["reads"]
    except (ValueError, KeyError, TypeError):
        raise TrialError("reads printed no report") from None
    if not done:
        raise TrialError("reads did no I/O")
    metrics = {
        "iops": iops,
        "read_iops": iops,
        "bandwidth_mib_s": iops * cell["bs"] / MIB,
        "achieved_depth": 1 if cell["engine"] == "psync" else None,
    }
    counts = {"verified": report["verified"] if cell["verify"] else None}
    notes = _params.engine_notes(cell)
    if cell["taskrun"] and f"taskrun={cell['taskrun']}" not in (ring := report["ring"]):
        notes.append(f"this kernel lacks taskrun: {cell['taskrun']}, so the ring was {ring}")
    return Measurement(metrics, report.get("window"), notes, counts)
