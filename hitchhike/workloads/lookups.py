"""The `lookups` workload: dependent reads of an index, with the steps in a chosen place."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from hitchhike.model.drive_models import Model
from hitchhike.model.engines import ENGINES, MAX_MERGE
from hitchhike.model.metrics import Metric
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site, Storage
from hitchhike.model.units import format_nanoseconds, parse_count, parse_nanoseconds
from hitchhike.workloads import _programs, _types

METRICS = {
    "ops_per_second": None,
    "lat_p99_us": _programs.LATENCIES["lat_p99_us"],
    "device_step_share": Metric("Share of steps that the drive ran", "", None, "drive's\nsteps"),
    **_programs.LATENCIES,
    "found": Metric("Lookups that found their values", "", "equal", "found"),
    "checksum": None,
    "reads_per_op": Metric("Reads per lookup", "", "lower", "reads\nper op"),
    "handed_back": Metric("Hand-backs", "per lookup", "lower", "handed\nback"),
}
HEADLINE = 3
COUNTED = {"operations": 20_000}

_PLACES = ("library", "host", "device", "select")
_CHAINING = ("hitchhike-uring", "hitchhike-uring-iopoll")
_PAGE, _NODE, _VALUE = 4096, 512, 64
_MOST_RECORDS, _MOST_PADDING, _MOST_PATIENCE = 1 << 36, 2048, 10**9
# For estimates and deadlines only: the pace of an emulated host on a busy machine.
_SLOW_READS_A_SECOND = 4000


def _padding(value: object) -> int:
    if str(value).strip() == "0":
        return 0
    if (turns := parse_count(value)) > _MOST_PADDING:
        raise ValueError(f"'{value}' is too many turns\nThe most is {_MOST_PADDING}.")
    return turns


def _patience(value: object) -> str:
    if not 0 < (time := parse_nanoseconds(value)) <= _MOST_PATIENCE:
        raise ValueError(f"'{value}' is not between 1ns and 1s\nWrite it like 2us.")
    return format_nanoseconds(time)


class Params(BaseModel):
    place: Annotated[str, _types.one_of("place", _PLACES)] = "library"
    engine: Annotated[
        str, _types.one_of("engine for the lookups workload", _programs.APPLICATION_ENGINES)
    ] = "hitchhike-uring"
    device: _types.Devices | None = None
    directory: _types.Location | None = None
    filesystem: _types.Filesystem = "none"
    levels: Annotated[int, _types.bounded(parse_count, 32)] = 6
    fanout: Annotated[int, _types.bounded(parse_count, 31)] = 10
    operations: _types.Count = 1_000_000
    in_flight: Annotated[int, _types.bounded(parse_count, 32768)] = 128
    merge: Annotated[int, _types.bounded(parse_count, MAX_MERGE)] | None = None
    range: Annotated[int, _types.bounded(parse_count, 1000)] = 1
    padding: Annotated[int, BeforeValidator(_padding)] = 0
    patience: Annotated[str, BeforeValidator(_patience)] | None = None


_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _DEFAULTS | given
    _types.place(cell)
    if len(_types.devices(cell)) > 1:
        raise ValueError("an index lies on one device\nName one, or join them with volume.")
    if cell["fanout"] < 2:
        raise ValueError("a node has two links at least\nRaise fanout.")
    records = cell["fanout"] ** cell["levels"]
    if records > _MOST_RECORDS:
        raise ValueError(f"an index has {_MOST_RECORDS:,} records at most\nLower levels or fanout.")
    if cell["range"] > records:
        raise ValueError(f"the index has only {records} records\nLower range.")

    if cell["place"] != "library" and cell["engine"] not in _CHAINING:
        cell["engine"] = _CHAINING[0]
    if cell["place"] != "select":
        cell["patience"] = None
    if ENGINES[cell["engine"]].synchronous:
        cell["in_flight"] = 1
    half = -(-cell["in_flight"] // 2)
    cell["merge"] = min(cell["merge"] or half, cell["in_flight"], MAX_MERGE)
    return cell


def index_size(cell: Cell) -> int:
    records: int = cell["fanout"] ** cell["levels"]
    nodes: int = (records - 1) // (cell["fanout"] - 1)
    return -(-(_PAGE + nodes * _NODE + records * _VALUE) // _PAGE) * _PAGE


def _refusal(cell: Cell) -> str | None:
    if cell["place"] != "device":
        return None
    modelled = cell.get("drive_model") or cell.get("cpu_speed")
    if not (modelled and Model(cell.get("drive_model") or "instant").drive.cores):
        return "needs a drive that runs steps\nUse the lab, with a drive_model that has cores."
    if cell.get("volume") not in (None, "none"):
        return "needs a raw drive, not a volume\nLeave out volume, or use `place: select`."
    return None


def needs(cell: Cell) -> Needs:
    engine = ENGINES[cell["engine"]]
    seconds = cell["operations"] * (cell["levels"] + cell["range"]) / _SLOW_READS_A_SECOND
    return Needs(
        storage=Storage(
            **_types.place_of(cell),
            size=index_size(cell),
            writes=True,
            dataset=f"lookups-{cell['levels']}-{cell['fanout']}",
        ),
        tool="lookups",
        seconds=seconds,
        deadline=600 + 20 * seconds + index_size(cell) / _PAGE / _SLOW_READS_A_SECOND,
        registered=engine.registers,
        **_programs.needs_of(engine),
        skip=_refusal(cell),
    )


def _index(cell: Cell, site: Site) -> str:
    return f"{site.path}/lookups.index" if _types.in_files(cell) else site.path


def prepare(cell: Cell, site: Site) -> list[list[str]]:
    options = [*_programs.flags(cell, "levels", "fanout"), "--overwrite"]
    return [[site.tool, "load", *options, _index(cell, site)]]


def command(cell: Cell, site: Site) -> list[str]:
    options = _programs.flags(
        cell,
        *("place", "operations", "in_flight", "merge", "range", "padding"),
        engine=ENGINES[cell["engine"]].backend,
        patience_ns=cell["patience"] and parse_nanoseconds(cell["patience"]),
        seed=site.seed,
    )
    return [site.tool, "run", *options, _index(cell, site)]


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("lookups", output)
    window, done = report["window"], report["operations"]
    counters = window.get("hitchhike") or {}
    counts = {
        "found": report["found"],
        "checksum": report["checksum"],
        "reads_per_op": window["reads"] / done,
        "device_step_share": counters.get("chain_device_steps", 0) / window["reads"],
        "handed_back": counters.get("chain_back", 0) / done,
    }
    metrics = {"ops_per_second": report["ops_per_second"]}
    found = Measurement(metrics, window, _notes(counters), counts, done)
    return _programs.with_times(found, report)


def _notes(counters: dict[str, int]) -> list[str]:
    prefix = "chain_back_"
    reasons = [
        name.removeprefix(prefix) for name in counters if name.startswith(prefix) and counters[name]
    ]
    return [f"the kernel handed chains back: {', '.join(reasons)}"] if reasons else []
