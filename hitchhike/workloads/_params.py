"""The parameters that every block I/O workload has, and how they bear on each other."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from hitchhike.model.engines import ENGINES, MAX_MERGE, most_depth, submitted
from hitchhike.model.trial import Cell, Needs, Storage
from hitchhike.model.units import MIB, format_size, parse_count, parse_duration, parse_size
from hitchhike.workloads import _programs, _traffic
from hitchhike.workloads._types import (
    Devices,
    Filesystem,
    Location,
    Runtime,
    bounded,
    in_files,
    one_of,
    place,
    place_of,
)

FILE_SIZE = 256 * MIB
# For estimates and deadlines only: the pace of an emulated drive on a busy machine.
_SLOW_IOPS = 20_000
COUNTED = {"ios": 100_000}
"""A counting guest's seconds mean nothing, so a count ends its trials."""


def _block_size(value: object) -> int:
    if (size := parse_size(value)) % 512:
        raise ValueError(f"direct I/O cannot use blocks of {size} bytes\nUse a multiple of 512.")
    return size


Depth = Annotated[int, bounded(parse_count, 32768)]


class _Basics(BaseModel):
    engine: Annotated[str, one_of("engine", ENGINES)] = "io_uring"
    device: Devices | None = None
    directory: Location | None = None
    filesystem: Filesystem = "none"
    size: Annotated[int, bounded(parse_size, 1 << 62)] | None = None
    rw: str = "randread"
    bs: Annotated[int, bounded(_block_size, 1 << 30)] = 4096
    threads: Annotated[int, bounded(parse_count, 1024)] = 1
    runtime: Runtime = 30.0
    ramp: Annotated[float, BeforeValidator(parse_duration)] = 10.0
    ios: Annotated[int, bounded(parse_count, 1 << 48)] | None = None
    depth: Depth = 256
    merge: Annotated[int, bounded(parse_count, MAX_MERGE)] = 64
    groups: Depth | None = None
    batch: Depth = 64


class IoParams(_traffic.TrafficParams, _Basics):
    pass


def resolve(defaults: Cell, given: Cell) -> Cell:
    """Fill in defaults, apply the caps, and blank what does not apply."""
    cell = defaults | given
    _resolve_storage(cell)
    _traffic.resolve(cell, given)
    if cell["ios"]:
        cell["runtime"] = cell["ramp"] = None
    if cell["groups"]:
        if "depth" in given:
            raise ValueError("both depth and groups are set\nKeep one: depth = groups x merge.")
        cell["depth"] = cell["groups"] * cell["merge"]
    cell["depth"] = min(cell["depth"], most_depth(cell) or cell["depth"])
    cell |= submitted(cell)
    cell["groups"] = cell["merge"] and -(-cell["depth"] // cell["merge"])
    return cell


def _resolve_storage(cell: Cell) -> None:
    place(cell)
    if in_files(cell):
        cell["size"] = cell["size"] or FILE_SIZE
    if cell["size"] and cell["size"] < cell["bs"]:
        raise ValueError(f"size is less than one block of {format_size(cell['bs'])}\nRaise it.")


def writes(cell: Cell) -> bool:
    # A list of what only reads, so that a mode which nobody thought of counts as a write.
    return cell["rw"].partition(":")[0] not in ("read", "randread")


def needs(cell: Cell, tool: str, *, any_build: bool = False) -> Needs:
    engine = ENGINES[cell["engine"]]
    raw = cell["device"] and cell["filesystem"] == "none"
    whole_drive = engine.generic or engine.driver != "kernel"
    counted_seconds = (cell["ios"] or 0) * max(1, cell["bs"] / 4096) / _SLOW_IOPS
    if cell["rate"] and cell["ios"]:
        counted_seconds = max(counted_seconds, cell["ios"] / cell["rate"])
    return Needs(
        storage=Storage(
            **place_of(cell),
            size=cell["size"],
            writes=writes(cell),
            random=cell["rw"].startswith("rand"),
            driver=engine.driver if raw else "kernel",
        ),
        tool=tool,
        block_size=cell["bs"],
        seconds=counted_seconds or (cell["runtime"] or 0) + (cell["ramp"] or 0),
        timed=bool(cell["runtime"]),
        paced=bool(cell["rate"]),
        ramp=cell["ramp"] or 0,
        any_build=any_build,
        registered=bool(cell.get("registered_buffers")),
        **_programs.needs_of(engine),
        skip="needs a raw drive, not a file\nLeave out filesystem and directory."
        if whole_drive and not raw
        else None,
    )


def engine_notes(cell: Cell) -> list[str]:
    engine, limit = cell["engine"], ENGINES[cell["engine"]].limit
    if limit and limit.because and cell["depth"] == most_depth(cell):
        return [f"{engine} goes no deeper than {cell['depth']}: {limit.because}"]
    return ["nil does no I/O"] if engine == "nil" else []
