"""The `serve` workload: a web server sends uncached files, with or without the bridge."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from hitchhike.model.engines import MAX_MERGE
from hitchhike.model.errors import TrialError
from hitchhike.model.metrics import Metric, latency
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site, Storage
from hitchhike.model.units import (
    GIB,
    format_nanoseconds,
    parse_count,
    parse_nanoseconds,
    parse_size,
)
from hitchhike.workloads import _programs, _types

METRICS = {
    "ops_per_second": None,
    "lat_p99_us": _programs.LATENCIES["lat_p99_us"],
    "errors": Metric("Answers with a wrong byte", "", "lower", "errors"),
    **_programs.LATENCIES,
    **{
        f"urgent_{name}": latency("Latency of urgent requests", "urgent\n", name.split("_")[1])
        for name in _programs.LATENCIES
    },
    "bridged_share": Metric("Share of sendfile calls that were queued", "", "higher", "bridged"),
    "windows_met": Metric("Share of windows that met the p99", "", "higher", "windows\nmet"),
    "last_batch": Metric("The bridge's batch size at the end", "", None, "last\nbatch"),
}
HEADLINE = 3
COUNTED = {"operations": 4000}

ALL = "all"
_BRIDGE, _LIBRARY = "hitchhike-bridge", "lib/libhitchhike-bridge.so"
_SENDING = ("nopush", "sendfile")
_SETTINGS = (*_SENDING, "directio", "threads")
_OF_THE_BRIDGE = ("p99", "batch", "classes", "zero_copy")
_PAGE = 4096
# For estimates and deadlines only: the pace of an emulated host on a busy machine.
_SLOW_REQUESTS_A_SECOND, _SLOW_BYTES_A_SECOND = 500, 10_000_000


def _p99(value: object) -> str:
    if not 1000 <= (time := parse_nanoseconds(value)) <= 60 * 10**9:
        raise ValueError(f"'{value}' is not between 1us and 60s\nWrite it like 300us.")
    return format_nanoseconds(time)


class Params(_programs.FolderParams):
    bridge: Annotated[bool | str, _types.switch_or(ALL, "use of the bridge")] = False
    server: Annotated[str, _types.one_of("server", ("nginx", "lighttpd"))] = "nginx"
    setting: Annotated[str, _types.one_of("setting", _SETTINGS)] | None = "nopush"
    keep_open: _types.Switch | None = False
    files: Annotated[int, _types.bounded(parse_count, 100_000_000)] = 10_000
    file_size: Annotated[int, _types.bounded(parse_size, GIB)] = _PAGE
    operations: _types.Count = 10_000
    connections: Annotated[int, _types.bounded(parse_count, 16384)] = 64
    workers: Annotated[int, _types.bounded(parse_count, 1024)] = 1
    bursts: _types.Switch = False
    reconnect: _types.Switch = False
    urgent: Annotated[int, _types.bounded(_types.parse_index, 1024)] = 0
    p99: Annotated[str, BeforeValidator(_p99)] | None = None
    batch: Annotated[int, _types.bounded(parse_count, MAX_MERGE)] | None = None
    classes: _types.Switch | None = True
    zero_copy: _types.Switch | None = False


_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _programs.in_folders(_DEFAULTS | given)
    if len(_types.devices(cell)) > 1:
        raise ValueError("the files lie on one device\nName one, or join them with volume.")
    if cell["server"] != "nginx":
        cell["setting"] = cell["keep_open"] = None
    if not cell["bridge"]:
        cell |= dict.fromkeys(_OF_THE_BRIDGE)
    if not cell["urgent"]:
        cell["classes"] = None
    return cell


def _seconds(requests: int, cell: Cell) -> float:
    size: int = cell["file_size"]
    return requests * (1 / _SLOW_REQUESTS_A_SECOND + size / _SLOW_BYTES_A_SECOND)


def _refusal(cell: Cell) -> str | None:
    if cell["bridge"] and cell["setting"] not in (None, *_SENDING):
        return "the bridge needs a server that calls sendfile\nUse setting nopush or sendfile."
    return None


def needs(cell: Cell) -> Needs:
    seconds = _seconds(cell["operations"], cell)
    return Needs(
        storage=Storage(
            **_types.place_of(cell),
            size=cell["files"] * (cell["file_size"] + _PAGE),
            dataset=f"serve-{cell['files']}-{cell['file_size']}",
        ),
        tool="serve",
        also=(_BRIDGE, _LIBRARY) if cell["bridge"] else (),
        lab_packages=(cell["server"],),
        seconds=seconds,
        deadline=600 + 20 * (seconds + _seconds(cell["files"], cell)),
        skip=_refusal(cell),
    )


def _folder(site: Site) -> str:
    return f"{site.path}/served"


def prepare(cell: Cell, site: Site) -> list[list[str]]:
    options = [*_programs.flags(cell, "files", "file_size"), "--overwrite"]
    return [[site.tool, "load", *options, _folder(site)]]


def _switches(**wanted: object) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name, is_on in wanted.items() if is_on]


def _bridging(cell: Cell, site: Site) -> list[str]:
    if not cell["bridge"]:
        return []
    own = _programs.flags(cell, "batch", p99=cell["p99"])
    own += _switches(all=cell["bridge"] == ALL, zero_copy=cell["zero_copy"])
    return [
        f"--bridge={site.also[_BRIDGE]}",
        *(f"--bridge-option={option}" for option in own),
        *_switches(classes=cell["classes"]),
    ]


def command(cell: Cell, site: Site) -> list[str]:
    names = ("server", "setting", "operations", "connections", "workers", "urgent")
    options = _programs.flags(cell, *names, seed=site.seed)
    switches = {name: cell[name] for name in ("keep_open", "bursts", "reconnect")}
    options += _switches(**switches, unchecked=site.counted)
    return [site.tool, "run", *options, *_bridging(cell, site), _folder(site)]


def _of_the_bridge(counts: dict[str, int]) -> dict[str, float | None]:
    calls = counts["sendfiles_queued"] + counts["sendfiles_passed"]
    windows = counts["windows"]
    return {
        "bridged_share": counts["sendfiles_queued"] / calls if calls else 0,
        "windows_met": 1 - counts["windows_missed"] / windows if windows else None,
        "last_batch": counts["batch"] or None,
    }


def _notes(report: dict[str, Any], said: str) -> list[str]:
    notes = [line for line in said.splitlines() if line.startswith(f"{_BRIDGE}: ")]
    if report["evictions"]:
        notes.append("it dropped the files from the page cache as it ran: use more files")
    return notes


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("serve", output)
    counts: dict[str, float | None] = {"errors": report["errors"]}
    if cell["bridge"]:
        if not report.get("bridge"):
            raise TrialError(output.stderr.strip() or "the bridge left no counts")
        counts |= _of_the_bridge(report["bridge"])
    found = Measurement(
        {"ops_per_second": report["ops_per_second"]},
        report["window"],
        _notes(report, output.stderr),
        counts,
        report["operations"],
    )
    return _programs.with_times(found, report, kinds=("", "urgent_"))
