"""The `rocksdb` workload: MultiGet of random keys, with our plugin or without."""

from typing import Annotated

from hitchhike.model.engines import ENGINES, Engine
from hitchhike.model.metrics import MISS_RATE
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site, Storage
from hitchhike.model.units import MIB, parse_count, parse_size
from hitchhike.workloads import _programs, _types

METRICS = {
    **dict.fromkeys(("ops_per_second", "requests_per_multiread")),
    **_programs.LATENCIES,
    "found": None,
    "miss_rate": MISS_RATE,
}
HEADLINE = 3

_ENGINES = {"posix": Engine("posix", "", "")} | {
    name: ENGINES[name] for name in _programs.APPLICATION_ENGINES
}
# What a table adds to a value: the key, its header and a share of the block's padding.
_RECORD_OVERHEAD = 24
# For estimates and deadlines only: the pace of an emulated host on a busy machine.
_SLOW_KEYS_A_SECOND = 5000


class Params(_programs.FolderParams):
    engine: Annotated[str, _types.one_of("engine", _ENGINES)] = "posix"
    records: Annotated[int, _types.bounded(parse_count, 1 << 40)] = 1_000_000
    value_size: Annotated[int, _types.bounded(parse_size, MIB)] = 120
    files: Annotated[int, _types.bounded(parse_count, 1 << 16)] | None = None
    operations: _types.Count = 100_000
    batch: Annotated[int, _types.bounded(parse_count, 1 << 16)] = 64
    cache: Annotated[int, _types.bounded(parse_size, 1 << 48)] = MIB
    threads: Annotated[int, _types.bounded(parse_count, 1024)] = 1


_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _programs.in_folders(_DEFAULTS | given)
    if len(_types.devices(cell)) > 1:
        raise ValueError("a database lies on one device\nName one.")
    cell["files"] = cell["files"] or (_size(cell) >> 30) + 1
    if cell["files"] > cell["records"]:
        raise ValueError("there are more files than records\nLower files.")
    cell["threads"] = min(cell["threads"], cell["operations"])
    return cell | {"batch": min(cell["batch"], -(-cell["operations"] // cell["threads"]))}


def needs(cell: Cell) -> Needs:
    engine = _ENGINES[cell["engine"]]
    cached = min(cell["cache"], _size(cell))
    warm_up = 7 * cached / 4096
    skip = None
    if engine.always_registers:
        skip = "reads into registered buffers, and RocksDB brings its own"
    return Needs(
        storage=Storage(
            **_types.place_of(cell),
            size=_size(cell),
            writes=False,
            dataset=_name(cell),
        ),
        tool="rocksdb",
        seconds=cell["operations"] / _SLOW_KEYS_A_SECOND,
        deadline=300 + 10 * (cell["operations"] + warm_up) / _SLOW_KEYS_A_SECOND,
        registered=False,
        **_programs.needs_of(engine),
        memory=cached,
        skip=skip,
    )


def prepare(cell: Cell, site: Site) -> list[list[str]]:
    options = _programs.flags(cell, "records", "files", "value_size", engine="posix")
    return [[site.tool, "load", *options, f"{site.path}/{_name(cell)}"]]


def command(cell: Cell, site: Site) -> list[str]:
    names, backend = ("operations", "batch", "cache", "threads"), _ENGINES[cell["engine"]].backend
    options = _programs.flags(cell, *names, engine=backend, seed=site.seed)
    return [site.tool, "get", *options, f"{site.path}/{_name(cell)}"]


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("rocksdb", output)
    calls = report["multi_reads"]
    metrics = {"ops_per_second": report["ops_per_second"]}
    counts = {
        "found": report["found"],
        "requests_per_multiread": report["requests"] / calls if calls else None,
        "miss_rate": report["window"]["reads"] / report["operations"],
    }
    found = Measurement(metrics, report["window"], counts=counts, operations=report["operations"])
    return _programs.with_times(found, report)


def _size(cell: Cell) -> int:
    return int(cell["records"] * (cell["value_size"] + _RECORD_OVERHEAD))


def _name(cell: Cell) -> str:
    return f"rocksdb-{cell['records']}-{cell['value_size']}-{cell['files']}"
