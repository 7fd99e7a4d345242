"""The table of engines: the ways in which a workload can issue its reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any


@dataclass(frozen=True)
class Engine:
    name: str
    backend: str
    """The libhitchhike backend that issues the reads."""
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

    @property
    def needs_series(self) -> bool:
        return self.merges or self.auto


_registering = partial(Engine, ring=True, registers=True)

ENGINES = {
    engine.name: engine
    for engine in (
        Engine("psync", "psync"),
        Engine("threads", "threads"),
        Engine("posix-aio", "posix-aio"),
        Engine("libaio", "libaio"),
        Engine("io_uring", "io_uring", ring=True),
        _registering("io_uring-fixed", "io_uring-fixed"),
        _registering("io_uring-iopoll", "io_uring-iopoll", polled=True),
        _registering("io_uring-sqpoll", "io_uring-sqpoll", sqpoll=True),
        _registering("io_uring_cmd", "io_uring_cmd", generic=True),
        _registering("io_uring_cmd-iopoll", "io_uring_cmd-iopoll", polled=True, generic=True),
        Engine("spdk", "spdk"),
        Engine("hitchhike-aio", "hitchhike-aio", merges=True),
        _registering("hitchhike-uring", "hitchhike-uring", merges=True),
        _registering("hitchhike-uring-iopoll", "hitchhike-uring-iopoll", merges=True, polled=True),
        Engine("auto-aio", "libaio", auto=True),
        _registering("auto-uring", "io_uring-fixed", auto=True),
        # These two measure libhitchhike: its loop without the library, and without the kernel.
        Engine("liburing", "liburing"),
        Engine("nil", "nil"),
    )
}

MAX_MERGE = 128
"""The most segments that the kernel takes in one request."""

POOL = 64
"""The workers of the `threads` engine, as in libhitchhike."""

CAPPED = ("depth", "batch", "reap")
"""The parameters that an engine's limit bears on."""
_SIZES = (*CAPPED, "max_workers")

# glibc serves a descriptor from one thread. SPDK's fio plugin has no option for the size of its
# queues, which have 256 entries, and SPDK keeps a quarter of those free.
_MOST_PER_DRIVE = {"posix-aio": 1, "spdk": 192}
_LIMITED = ("psync", "threads", *_MOST_PER_DRIVE)


def most_depth(cell: Mapping[str, Any]) -> int | None:
    """Return the most reads that the cell's engine keeps in flight a thread, if it has a limit."""
    engine = cell.get("engine")
    if engine == "psync":
        return 1
    if engine == "threads" and "max_workers" in cell:
        return int(cell["max_workers"] or POOL)
    if engine not in _MOST_PER_DRIVE:
        return None
    joined = cell.get("volume") not in (None, "none")
    return _MOST_PER_DRIVE[engine] * (1 if joined else len(str(cell.get("device")).split(",")))


def at_most_depth(cell: Mapping[str, Any]) -> bool:
    """Return whether the cell is also what its engine gives at any greater depth."""
    return (most := most_depth(cell)) is not None and cell.get("depth") == most


def has_limit(cell: Mapping[str, Any]) -> bool:
    """Return whether the cell's engine may have lowered its depth, and with it `CAPPED`."""
    if cell.get("engine") not in _LIMITED:
        return False
    # A user's program may have an `engine` and a `depth` too, which mean what the user likes.
    ours = "merge" in cell and all(type(cell.get(n)) in (int, NoneType) for n in _SIZES)
    return ours and most_depth(cell) is not None


def is_capped(cell: Mapping[str, Any], name: str) -> bool:
    """Return whether the cell's engine would give this very cell for more of a parameter."""
    if name not in CAPPED or cell.get(name) is None or not has_limit(cell):
        return False
    alone = name == "batch" and cell["engine"] in ("psync", "posix-aio")
    return bool(cell[name] == (1 if alone else most_depth(cell)))


def stands_for(cell: Mapping[str, Any], name: str, value: Any) -> bool:
    """Return whether the cell has this value, or is what asking for it gives."""
    if cell.get(name) == value:
        return True
    return isinstance(value, int) and is_capped(cell, name) and value > cell[name]
