"""The `graph` workload: one algorithm on a graph whose edges stay on the drives."""

import glob
import re
import struct
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from hitchhike.model.engines import ENGINES, MAX_MERGE, submitted
from hitchhike.model.metrics import PEAK_MEMORY, SECONDS, Metric
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site, Storage
from hitchhike.model.units import GIB, KIB, MIB, parse_count
from hitchhike.workloads import _programs, _types

METRICS = {
    "seconds": SECONDS,
    "io_seconds": Metric("I/O time", "s", "lower", "I/O\nseconds", timed=True),
    **dict.fromkeys(("checksum", "reached", "components", "largest_component")),
    **dict.fromkeys(("rounds", "edges_visited")),
    "pages_per_read": Metric("Pages per read", "", None, "pages\nper read"),
    "io_cpu_share": None,
    "peak_memory_mib": PEAK_MEMORY,
    "start_vertex": None,
}
_MOST_READS = 4096
COUNTED = {"reap": _MOST_READS}
"""Waiting for a whole submission takes the fewest instructions, and a count ignores the wait."""

VERTEX_BYTES = {"bfs": 9, "pagerank": 29, "wcc": 17.5, "bc": 33.5}
"""The memory that each algorithm takes for a vertex, the index included."""

_INDEX = ".gr.index"
_GENERATOR = re.compile(r"(?:rmat|uran)([1-9]|[12][0-9]|3[01])")
_GENERATED_DEGREE = 16
# What a renumbered graph adds for a vertex, in its index and again in its transpose's.
_ID_BYTES = 8
_RENUMBERED = b"HHGRIDS1"
# For estimates and deadlines only: how often an algorithm visits an edge, and how many visits a
# second a server makes, and an emulator on a busy machine.
_VISITS = {"bfs": 1, "pagerank": 40, "wcc": 6, "bc": 2}
_FAST, _SLOW = 2e8, 5e5


def _graph(value: str, info: ValidationInfo) -> str:
    if _GENERATOR.fullmatch(name := value.strip().lower()):
        return name
    if not value.endswith(_INDEX):
        raise ValueError(
            f"'{value}' is neither a generator nor a graph's index\n"
            f"Give rmatN or uranN with N from 1 to 31, or a path that ends in {_INDEX}.\n"
            "'graph convert' makes one from other formats (docs/graph.md)."
        )
    return _types.locate(value, info)


def _vertex(value: object) -> int:
    vertex = _types.parse_index(value)
    # The program takes ids up to 2^64, but a column of results holds a signed integer.
    if vertex >> 63:
        raise ValueError(f"'{value}' is too large\nGive a vertex below 2^63.")
    return vertex


def _tolerance(value: object) -> float:
    try:
        if 0 < (number := float(str(value))) < 1:
            return number
    except ValueError:
        pass
    raise ValueError(f"'{value}' is not a number between 0 and 1\nWrite it like 0.001.")


class Params(_programs.FolderParams):
    algorithm: Annotated[str, _types.one_of("algorithm", VERTEX_BYTES)] = "bfs"
    graph: Annotated[str, AfterValidator(_graph)] = "rmat18"
    start: Annotated[int, BeforeValidator(_vertex)] | None = None
    tolerance: Annotated[float, BeforeValidator(_tolerance)] = 0.001
    stripes: Annotated[int, _types.bounded(parse_count, 64)] | None = None
    workers: Annotated[int, _types.bounded(parse_count, 256)] = 1
    budget: _types.Size = 64 * MIB
    engine: Annotated[str, _types.one_of("engine", _programs.APPLICATION_ENGINES)] = "io_uring"
    depth: Annotated[int, _types.bounded(parse_count, _MOST_READS)] = 256
    merge: Annotated[int, _types.bounded(parse_count, MAX_MERGE)] = 64
    batch: Annotated[int, _types.bounded(parse_count, _MOST_READS)] = 64
    reap: Annotated[int, _types.bounded(parse_count, _MOST_READS)] = 1


_DEFAULTS = Params().model_dump()


def resolve(given: Cell) -> Cell:
    cell = _programs.in_folders(_DEFAULTS | given)
    drives = len(_types.devices(cell))
    if cell["stripes"] and cell["stripes"] < drives:
        raise ValueError(f"{drives} devices need at least {drives} stripes\nLeave out stripes.")
    # On one drive, a graph from files keeps the stripes that it came with.
    if drives > 1 or _scale(cell):
        cell["stripes"] = cell["stripes"] or max(drives, 1)
    if cell["algorithm"] not in ("bfs", "bc"):
        cell["start"] = None
    elif _scale(cell) and cell["start"] is None:
        cell["start"] = 0
    elif _scale(cell) and cell["start"] >> _scale(cell):
        raise ValueError(
            f"{cell['graph']} has no vertex {cell['start']}\n"
            f"Give start a value below {1 << _scale(cell)}."
        )
    if cell["algorithm"] != "pagerank":
        cell["tolerance"] = None
    synchronous = ENGINES[cell["engine"]].synchronous
    cell["depth"] = 1 if synchronous else min(cell["depth"], _buffers(cell))
    cell |= submitted(cell)
    cell["reap"] = None if synchronous else min(cell["reap"], cell["merge"] or cell["batch"])
    return cell


def _buffers(cell: Cell) -> int:
    """Return the reads that the budget leaves room for in each stripe, as engine.cpp divides it."""
    workers, stripes, read = cell["workers"], cell["stripes"] or 1, 32 * KIB
    room = cell["budget"] - 2 * MIB - (workers + stripes) * 128 * KIB
    if workers > 1:
        bins = workers << min((16 * workers - 1).bit_length(), 10)
        spare = max(room - 256 * bins - stripes * read, 0)
        room -= bins * min(256 + spare // 4 // bins, 8 * KIB)
    return int(max(min(room // stripes, GIB) // read, 1))


def needs(cell: Cell) -> Needs:
    engine = ENGINES[cell["engine"]]
    vertices, edges, renumbered = _counts(cell)
    id_bytes = _ID_BYTES * vertices if renumbered else 0
    visits = edges * _VISITS[cell["algorithm"]]
    drives = len(_types.devices(cell)) or 1
    uploads: tuple[str, ...] = ()
    if not _scale(cell):
        stem = glob.escape(cell["graph"].removesuffix(_INDEX))
        parts = ("index", "seal", "adj.*")
        uploads = tuple(f"{stem}.{kind}.{part}" for kind in ("gr", "tgr") for part in parts)
    return Needs(
        storage=Storage(
            **_types.place_of(cell),
            # What the first drive holds of the graph and its transpose. Copies arrive there whole.
            size=2 * (4 * edges // (1 if uploads else drives) + 5 * vertices + id_bytes) or None,
            writes=False,
            dataset=_name(cell) + (f"-x{cell['stripes']}" if cell["stripes"] else ""),
            uploads=uploads,
        ),
        tool="graph",
        seconds=max(visits / _FAST, 1) if vertices else 60,
        deadline=600 + visits / _SLOW if vertices else 12 * 3600,
        registered=engine.registers,
        **_programs.needs_of(engine),
        threads=cell["workers"] + (cell["stripes"] or 1),
        memory=int(vertices * VERTEX_BYTES[cell["algorithm"]]) + 2 * id_bytes + cell["budget"],
    )


def prepare(cell: Cell, site: Site) -> list[list[str]]:
    if _scale(cell):
        return [[site.tool, "generate", "--overwrite", cell["graph"], *_files(cell, site)]]
    return [[site.tool, "stripe", *_files(cell, site)]] if cell["stripes"] else []


def command(cell: Cell, site: Site) -> list[str]:
    names = ["start", "tolerance", "workers", "budget"]
    # The program holds psync to one read, and without a depth lets it run ahead of the workers.
    engine = ENGINES[cell["engine"]]
    if not engine.synchronous:
        names += ["depth", "merge", "batch", "reap"]
    options = _programs.flags(cell, *names, engine=engine.backend)
    return [site.tool, cell["algorithm"], *options, *_files(cell, site)]


def parse(cell: Cell, output: Output) -> Measurement:
    report = _programs.report("graph", output)
    names = ("checksum", "reached", "components", "largest_component", "rounds", "edges_visited")
    counts = {name: report.get(name) for name in names} | {
        "pages_per_read": report["pages"] / report["reads"] if report["reads"] else None,
        "io_cpu_share": _io_cpu_share(report),
        "peak_memory_mib": report["peak_memory"] and report["peak_memory"] / MIB,
    }
    if (start := report.get("start")) is not None and not start >> 63:
        counts["start_vertex"] = start
    return Measurement(
        {"seconds": report["seconds"], "io_seconds": report["io_seconds"]},
        report["window"],
        _notes(cell, report),
        counts,
        operations=report["edges_visited"] or None,
        of_busy_time=("io_cpu_share",),
    )


def _notes(cell: Cell, report: dict[str, Any]) -> list[str]:
    notes = []
    if report["depth"] < cell["depth"]:
        notes.append(
            f"'ulimit -l' or the graph's own stripes left room for {report['depth']} reads in "
            f"flight, not {cell['depth']}"
        )
    if "start" in report and not report["reads"]:
        notes.append(f"no edge leaves vertex {report['start']}, so nothing was read")
    return notes


def _io_cpu_share(report: dict[str, Any]) -> float | None:
    """Return the part of the host's CPU time that the workers did not take."""
    window = report["window"]
    if window.get("busy_ns", 0) <= 20 * window.get("busy_resolution_ns", 0):
        return None
    return float(max(0, 1 - report["compute_seconds"] * 1e9 / window["busy_ns"]))


def _scale(cell: Cell) -> int:
    """Return the N of a generator's name, or zero for a graph from files."""
    return int(match[1]) if (match := _GENERATOR.fullmatch(cell["graph"])) else 0


def _name(cell: Cell) -> str:
    return Path(cell["graph"]).name.removesuffix(_INDEX)


def _counts(cell: Cell) -> tuple[int, int, bool]:
    """Return the vertices, the edges and whether it is renumbered. Zeros: only the host knows."""
    if scale := _scale(cell):
        return 1 << scale, _GENERATED_DEGREE << scale, False
    try:
        with Path(cell["graph"]).open("rb") as index:
            kind, _, vertices, edges = struct.unpack("<8s3Q", index.read(32))
            # The program says what is wrong with a damaged index; its counts must not be believed.
            size = index.seek(0, 2)
            stored = sum(file.stat().st_size for file in _stripe_files(cell))
    except (OSError, struct.error):
        return 0, 0, False
    if 4 * vertices > size or 4 * edges > stored:
        return 0, 0, False
    return vertices, edges, kind == _RENUMBERED


def _stripe_files(cell: Cell) -> list[Path]:
    return list(Path(cell["graph"]).parent.glob(f"{glob.escape(_name(cell))}.gr.adj.*"))


def _files(cell: Cell, site: Site) -> list[str]:
    return [
        *_programs.flags(cell, "stripes"),
        *(f"--folder={folder}" for folder in site.paths),
        f"{site.path}/{_name(cell)}{_INDEX}",
    ]
