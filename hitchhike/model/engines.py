"""The table of engines, the ways in which a workload can issue its reads, and their limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any, Literal, NamedTuple

MAX_MERGE = 128
"""The most segments that the kernel takes in one request."""

HOLD = "hold"
"""The value of `auto_merge` that also merges across system calls."""

POOL = 64
"""The workers of the `threads` engine, as in libhitchhike."""


class Limit(NamedTuple):
    """The most reads that an engine keeps in flight for one thread."""

    reads: int
    per: Literal["thread", "drive", "worker"]
    because: str = ""
    """For a note, where the engine's name does not say it."""


@dataclass(frozen=True)
class Engine:
    name: str
    colour: str
    marker: str
    """In figures, as matplotlib names them."""
    through: str | None = None
    """The libhitchhike backend that issues its reads, if that has another name."""
    fio: str | None = None
    """fio's own engine for it. Without one, fio uses ours."""
    applications: bool = True
    """Whether the graph engine, the B-tree and their like offer it."""
    limit: Limit | None = None
    batches: bool = True
    """False if each read starts by itself."""
    merges: bool = False
    """Sends Hitchhike requests, so `merge` applies to it and `batch` does not."""
    auto: bool = False
    """Sends ordinary reads, with the kernel's transparent merging on."""
    ring: bool = False
    """Has an io_uring that the ring options can change. The next three are its defaults."""
    registers: bool = False
    """Registers its files and buffers with the kernel."""
    polled: bool = False
    sqpoll: bool = False
    """Submits through a kernel thread, which wants a CPU of its own."""
    generic: bool = False
    """Sends NVMe commands to the drive's character device."""
    driver: Literal["kernel", "spdk"] = "kernel"

    @property
    def backend(self) -> str:
        return self.through or self.name

    @property
    def needs_series(self) -> bool:
        return self.merges or self.auto

    @property
    def always_registers(self) -> bool:
        """Whether it cannot do without, as the others that register can."""
        return self.backend == "io_uring-fixed"

    @property
    def synchronous(self) -> bool:
        return self.limit == _ONE


_ONE = Limit(1, "thread")
_POOL = Limit(1, "worker", "each worker has one read in flight")
_GLIBC = Limit(1, "drive", "glibc reads a file one request at a time")
# The plugin has no option for the size of its queues, 256, and SPDK keeps a quarter of that free.
_PLUGIN = Limit(192, "drive", "the queues of SPDK's fio plugin hold no more")

_block_io = partial(Engine, applications=False)
_uring = partial(Engine, fio="io_uring", ring=True, registers=True)
_commands = partial(_uring, fio="io_uring_cmd", generic=True, applications=False)
_hitchhike_uring = partial(_uring, fio=None, merges=True)

# The colours are from the schemes of Okabe and Ito and of Paul Tol for colour-blind readers. No
# scheme has as many safe colours as there are engines, so the markers differ too.
ENGINES = {
    engine.name: engine
    for engine in (
        Engine("psync", "#777777", "x", fio="psync", limit=_ONE, batches=False),
        _block_io("threads", "#117733", "1", limit=_POOL),
        _block_io("posix-aio", "#997700", "2", fio="posixaio", limit=_GLIBC, batches=False),
        Engine("libaio", "#009E73", "s", fio="libaio"),
        _uring("io_uring", "#56B4E9", "v", registers=False),
        _uring("io_uring-fixed", "#0072B2", "^"),
        _uring("io_uring-iopoll", "#332288", "<", polled=True),
        _uring("io_uring-sqpoll", "#44AA99", ">", sqpoll=True, applications=False),
        _commands("io_uring_cmd", "#CC79A7", "p"),
        _commands("io_uring_cmd-iopoll", "#AA4499", "h", polled=True),
        _block_io("spdk", "#000000", "X", fio="spdk", limit=_PLUGIN, driver="spdk"),
        Engine("hitchhike-aio", "#E69F00", "D", merges=True),
        _hitchhike_uring("hitchhike-uring", "#D55E00", "o"),
        _hitchhike_uring("hitchhike-uring-iopoll", "#882255", "*", polled=True),
        Engine("auto-aio", "#999933", "d", through="libaio", fio="libaio", auto=True),
        _uring("auto-uring", "#DDCC77", "P", through="io_uring-fixed", auto=True),
        # These two measure libhitchhike: its loop without the library, and without the kernel.
        _block_io("liburing", "#6699CC", "H"),
        _block_io("nil", "#AAAAAA", "8"),
    )
}

CAPPED = ("depth", "batch", "reap")
"""The parameters that an engine's limit bears on."""
_SIZES = (*CAPPED, "max_workers")


def of(cell: Mapping[str, Any]) -> Engine | None:
    """Return a cell's engine, if it has one of ours."""
    return ENGINES.get(str(cell.get("engine")))


def asks_for_fast_path(cell: Mapping[str, Any]) -> bool:
    return bool(cell.get("auto_merge") or ((engine := of(cell)) and engine.needs_series))


def most_depth(cell: Mapping[str, Any]) -> int | None:
    """Return the most reads that the cell's engine keeps in flight per thread, if it has a most."""
    engine = of(cell)
    if not (limit := engine and engine.limit):
        return None
    if limit.per == "worker":
        return limit.reads * int(cell["max_workers"] or POOL) if "max_workers" in cell else None
    if limit.per == "drive" and cell.get("volume") in (None, "none"):
        return limit.reads * len(str(cell.get("device")).split(","))
    return limit.reads


def submitted(cell: Mapping[str, Any]) -> dict[str, int | None]:
    """Return `merge` and `batch`: the one that applies, and no more than can be in flight."""
    engine, most = ENGINES[cell["engine"]], _in_flight(cell)
    if engine.merges:
        return {"merge": min(cell["merge"], most), "batch": None}
    return {"merge": None, "batch": min(cell["batch"], most) if engine.batches else 1}


def submits_all(cell: Mapping[str, Any], name: str) -> bool:
    """Return whether `submitted` gives this very cell for any larger `merge` or `batch`."""
    applies = name in ("merge", "batch") and "merge" in cell and cell.get(name) is not None
    return applies and bool(cell[name] == _in_flight(cell))


def _in_flight(cell: Mapping[str, Any]) -> Any:
    """Return the reads that a thread keeps in flight. The B-tree has one for each task."""
    return cell["depth"] if "depth" in cell else cell.get("tasks")


def has_limit(cell: Mapping[str, Any]) -> bool:
    """Return whether the cell's engine may have lowered its depth, and with it `CAPPED`."""
    if not ((engine := of(cell)) and engine.limit):
        return False
    # A user's program may have an `engine` and a `depth` too, which mean what the user likes.
    ours = "merge" in cell and all(type(cell.get(n)) in (int, NoneType) for n in _SIZES)
    return ours and most_depth(cell) is not None


def is_capped(cell: Mapping[str, Any], name: str) -> bool:
    """Return whether the cell's engine would give this very cell for more of a parameter."""
    if name not in CAPPED or cell.get(name) is None or not has_limit(cell):
        return False
    alone = name == "batch" and not ENGINES[cell["engine"]].batches
    return bool(cell[name] == (1 if alone else most_depth(cell)))


def stands_for(cell: Mapping[str, Any], name: str, value: Any) -> bool:
    """Return whether the cell has this value, or is what asking for it gives."""
    if cell.get(name) == value:
        return True
    return isinstance(value, int) and is_capped(cell, name) and value > cell[name]
