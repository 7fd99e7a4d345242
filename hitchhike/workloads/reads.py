"""The `reads` workload: reads by our minimal client, at almost no cost of its own."""

from dataclasses import replace
from typing import Annotated

from hitchhike.model.engines import ENGINES
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site
from hitchhike.model.units import MIB
from hitchhike.workloads import _params, _programs, _ring, _traffic, _types

_MODES = ("randread", "read", "randrw", "rw")


class Params(_ring.RingParams, _params.IoParams):
    rw: Annotated[str, _types.one_of("rw for the reads workload", _MODES)] = "randread"
    verify: _types.Switch = False


METRICS = ("iops", "read_lat_p99_us", "verified")
COUNTED = _ring.COUNTED
MUST_APPLY = _traffic.MUST_APPLY
_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _ring.resolve(_params.resolve(_DEFAULTS, given))
    if cell["verify"] and cell["read_share"] < 100:
        raise ValueError("verify cannot tell what a block holds once there are writes\nKeep one.")
    return cell | {"verify": None} if cell["engine"] == "nil" else cell


def _refusal(cell: Cell) -> str | None:
    if cell["engine"] == "spdk":
        return "is driven by fio alone\nUse `workload: fio`."
    if cell["engine"] == "liburing":
        plain = cell["rw"] == "randread" and cell["distribution"] == "uniform" and not cell["rate"]
        if not plain or len(_types.devices(cell)) > 1:
            return "only reads one drive, uniformly and at full speed\nUse io_uring-fixed."
    return None


def needs(cell: Cell) -> Needs:
    found = _ring.needs(cell, _params.needs(cell, "reads"))
    # Verifying may take ordinary reads. Given the block device, the library opens its twin.
    generic = found.generic and not cell["verify"]
    return replace(found, generic=generic, skip=_refusal(cell) or found.skip)


def command(cell: Cell, site: Site) -> list[str]:
    names = ("depth", "merge", "batch", "reap", "bs", "threads", "runtime", "ramp", "ios", "rate")
    mixes = cell["read_share"] < 100
    reference = "stamp" if site.stamped else "pread"
    options = _programs.flags(
        cell,
        *names,
        max_workers=cell["max_workers"],
        engine=ENGINES[cell["engine"]].backend,
        size=site.size,
        seed=site.seed,
        rw=None if cell["distribution"] else "read",
        distribution=cell["distribution"] if _traffic.theta(cell) else None,
        read_share=cell["read_share"] if mixes else None,
        ring=_ring.text(cell) or None,
        verify=reference if cell["verify"] else None,
    )
    return [site.tool, *options, *(["--overwrite"] if mixes else []), *site.paths]


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("reads", output, "reads")
    if not report["iops"]:
        raise TrialError("reads did no I/O")
    iops = report["iops"]
    metrics = {
        "iops": iops,
        "read_iops": report["reads"] / report["seconds"],
        "write_iops": report["writes"] / report["seconds"] if report["writes"] else None,
        "bandwidth_mib_s": iops * cell["bs"] / MIB,
        "achieved_depth": 1 if ENGINES[cell["engine"]].synchronous else None,
    }
    counts = {"verified": report["verified"] if cell["verify"] else None}
    notes = _params.engine_notes(cell) + _traffic.notes(cell, iops)
    if cell["taskrun"] and f"taskrun={cell['taskrun']}" not in (ring := report["ring"]):
        notes.append(f"this kernel lacks taskrun: {cell['taskrun']}, so the ring was {ring}")
    found = Measurement(metrics, report.get("window"), notes, counts)
    return _programs.with_times(found, report, "iops", ("read_", "write_"))
