"""The `btree` workload: YCSB on our larger-than-memory B+-tree."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, GetPydanticSchema

from hitchhike.model.engines import ENGINES, MAX_MERGE, submitted
from hitchhike.model.errors import TrialError
from hitchhike.model.metrics import MISS_RATE, PEAK_MEMORY, Metric
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site, Storage
from hitchhike.model.units import GIB, KIB, MIB, format_size, parse_count
from hitchhike.workloads import _programs, _types

METRICS = {
    "ops_per_second": None,
    "miss_rate": MISS_RATE,
    **_programs.LATENCIES,
    "write_rate": Metric("Write rate", "pages per operation", "lower", "write\nrate"),
    "read_iops": None,
    "write_iops": None,
    "peak_memory_mib": PEAK_MEMORY,
}
HEADLINE = 3
COUNTED = {"operations": 100_000}

_MIXES = tuple("ABCDEF")
_CONTENTS = ("records", "page_fill", "insert_order")
_PAGE, _LEAF_RECORDS, _FANOUT = 4096, 31, 255
_FRAME = _PAGE + 64  # what a page takes of the cache
_LEAST_CACHE = 256 * KIB
_OTHER_MEMORY = 64 * MIB  # for the program, the page tables and whatever else the host runs
# For estimates and deadlines only: the pace of an emulated host on a busy machine.
_SLOW_PAGES_A_SECOND = 8000


def _mix(value: object) -> str:
    letter = str(value).strip().upper()
    if letter not in _MIXES:
        raise ValueError(f"unknown YCSB workload '{value}'\nChoose from: {', '.join(_MIXES)}.")
    return letter


_Mix = Annotated[
    str,
    GetPydanticSchema(
        BeforeValidator(_mix).__get_pydantic_core_schema__,
        lambda _schema, _handler: {"enum": [*_MIXES, *map(str.lower, _MIXES)]},
    ),
]


class Params(BaseModel):
    engine: Annotated[
        str, _types.one_of("engine for the btree workload", _programs.APPLICATION_ENGINES)
    ] = "io_uring"
    device: _types.Devices | None = None
    directory: _types.Location | None = None
    filesystem: _types.Filesystem = "none"
    ycsb: _Mix = "C"
    distribution: Annotated[
        str, _types.one_of("distribution", ("uniform", "zipfian", "latest"))
    ] = "zipfian"
    insert_order: Annotated[str, _types.one_of("insert_order", ("hashed", "ordered"))] = "hashed"
    records: _types.Count = 524_288
    page_fill: Annotated[int, _types.bounded(parse_count, 100)] = 100
    cache: _types.Size = 16 * MIB
    threads: Annotated[int, _types.bounded(parse_count, 1024)] = 1
    tasks: Annotated[int, _types.bounded(parse_count, 4096)] = 126
    operations: _types.Count | None = None
    runtime: _types.Runtime = 30.0
    ramp: _types.Duration = 2.0
    merge: Annotated[int, _types.bounded(parse_count, MAX_MERGE)] = 64
    batch: Annotated[int, _types.bounded(parse_count, 32768)] = 64


_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _DEFAULTS | given
    _types.place(cell)
    if len(_types.devices(cell)) > 1:
        raise ValueError("a B-tree store lies on one device\nName one.")
    if cell["cache"] < cell["threads"] * _LEAST_CACHE:
        least = format_size(cell["threads"] * _LEAST_CACHE)
        raise ValueError(f"cache is less than 256KiB a thread\nRaise it to {least} or more.")
    if cell["ycsb"] == "D":
        cell["distribution"] = "latest"
    if cell["operations"]:
        cell["runtime"] = cell["ramp"] = None
    cell["tasks"] = min(cell["tasks"], cell["cache"] // _FRAME // cell["threads"] // 4)
    return cell | submitted(cell)


def store_size(cell: Cell) -> int:
    """Return the bytes of the store as it is loaded."""
    width = -(-cell["records"] // max(_LEAF_RECORDS * cell["page_fill"] // 100, 1))
    pages: int = 1 + width
    while width > 1:
        width = -(-width // max(_FANOUT * cell["page_fill"] // 100, 3))
        pages += width
    return pages * _PAGE


def needs(cell: Cell) -> Needs:
    engine = ENGINES[cell["engine"]]
    skip = None
    if engine.always_registers and cell["cache"] > GIB:
        skip = "cannot register a cache of more than 1GiB"
    # Loading the store, filling the cache and writing it back.
    unmeasured = (store_size(cell) + 2 * cell["cache"]) / _PAGE / _SLOW_PAGES_A_SECOND
    return Needs(
        storage=Storage(
            **_types.place_of(cell),
            size=store_size(cell),
            writes=True,
            dataset=f"btree-{cell['records']}-{cell['page_fill']}-{cell['insert_order']}",
        ),
        tool="btree",
        seconds=_seconds(cell),
        timed=not cell["operations"],
        ramp=cell["ramp"] or 0,
        deadline=600 + _seconds(cell) * (20 if cell["operations"] else 1.1) + 10 * unmeasured,
        registered=engine.registers,
        **_programs.needs_of(engine),
        # Loading sorts the hashed keys, a 32nd of them at a time.
        memory=max(cell["cache"], cell["records"] // 4) + _OTHER_MEMORY,
        skip=skip,
    )


def _seconds(cell: Cell) -> float:
    if not cell["operations"]:
        return float(cell["runtime"] + cell["ramp"])
    pages_each = 3 if cell["ycsb"] == "E" else 1
    return float(cell["operations"] * pages_each / _SLOW_PAGES_A_SECOND)


def _store(cell: Cell, site: Site) -> str:
    return f"{site.path}/store.btree" if _types.in_files(cell) else site.path


def _load(cell: Cell, site: Site, *more: str) -> list[list[str]]:
    options = [*_programs.flags(cell, *_CONTENTS), "--overwrite", *more]
    return [[site.tool, "load", *options, _store(cell, site)]]


def prepare(cell: Cell, site: Site) -> list[list[str]]:
    # Without --reuse: another workload may have written behind an intact superblock.
    return _load(cell, site)


def before(cell: Cell, site: Site) -> list[list[str]]:
    """Load the store again if the last trial changed it, or was killed while it could."""
    return _load(cell, site, "--reuse")


def command(cell: Cell, site: Site) -> list[str]:
    names = ("ycsb", "distribution", "cache", "threads", "tasks", "operations", "runtime", "ramp")
    backend = ENGINES[cell["engine"]].backend
    options = _programs.flags(cell, *names, "merge", "batch", engine=backend, seed=site.seed)
    return [site.tool, "run", *options, _store(cell, site)]


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("btree", output)
    window, done, seconds = report["window"], report["operations"], report["seconds"]
    if not done:
        raise TrialError("btree made no operation")
    metrics = {
        "ops_per_second": report["ops_per_second"],
        "read_iops": window["reads"] / seconds,
        "write_iops": window["writes"] / seconds,
    }
    counts = {
        "miss_rate": window["reads"] / done,
        "write_rate": window["writes"] / done,
        "peak_memory_mib": report["peak_memory"] and report["peak_memory"] / MIB,
    }
    found = Measurement(metrics, window, _notes(cell, report), counts, done)
    return _programs.with_times(found, report)


def _notes(cell: Cell, report: Cell) -> list[str]:
    notes, engine = [], ENGINES[cell["engine"]]
    if engine.merges and engine.registers and not report["registered_buffers"]:
        notes.append("the cache was not registered: it exceeds 1GiB or 'ulimit -l'")
    if engine.synchronous and cell["tasks"] > 1:
        notes.append(f"{cell['engine']} is synchronous: it had one read in flight per thread")
    return notes
