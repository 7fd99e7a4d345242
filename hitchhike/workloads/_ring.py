"""Ring options: the parameters that tune an io_uring, and how they bear on each other."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel

from hitchhike.model.engines import ENGINES, POOL
from hitchhike.model.trial import Cell, Needs
from hitchhike.workloads import _params
from hitchhike.workloads._params import Depth
from hitchhike.workloads._types import Index, Switch, one_of

_SUBMISSION = "a submission"
COUNTED: Cell = _params.COUNTED | {"reap": _SUBMISSION}
"""Waiting for a whole submission takes the fewest instructions, and a count ignores the wait."""


class RingParams(BaseModel):
    """One that is left out takes its engine's value."""

    registered_files: Switch | None = None
    registered_buffers: Switch | None = None
    taskrun: Annotated[str, one_of("taskrun", ("interrupt", "coop", "defer"))] | None = None
    force_async: Switch | None = None
    iopoll: Switch | None = None
    sqpoll: Switch | None = None
    sqpoll_cpu: Index | None = None
    max_workers: Depth | None = None
    reap: Depth | None = None


_OPTIONS = tuple(RingParams.model_fields)


def _standard(cell: Cell) -> Cell:
    """Return the ring that the cell's engine sets up by itself: empty if it has none to change."""
    engine = ENGINES[cell["engine"]]
    if not engine.ring:
        return {}
    return {
        "registered_files": engine.registers,
        "registered_buffers": engine.registers,
        "taskrun": "defer",
        "force_async": False,
        "iopoll": engine.polled,
        "sqpoll": engine.sqpoll,
        "sqpoll_cpu": None,
        "max_workers": None,
    }


def group(cell: Cell) -> int:
    """Return the most reads that are submitted together."""
    return int(cell["merge"] or cell["batch"])


def resolve(cell: Cell) -> Cell:
    """Add the engine's values to a cell from `_params.resolve`, and blank what does not apply."""
    ring: Cell = dict.fromkeys(_OPTIONS)
    for name, standard in _standard(cell).items():
        ring[name] = standard if cell[name] is None else cell[name]
    if not ring["sqpoll"]:
        ring["sqpoll_cpu"] = None
    elif cell["taskrun"] in (None, "interrupt"):
        ring["taskrun"] = None  # The polling thread runs the task work, and nothing interrupts it.
    engine = ENGINES[cell["engine"]]
    if engine.limit and engine.limit.per == "worker":
        ring["max_workers"] = cell["max_workers"] or POOL
    if not engine.synchronous:
        # With more than 1, the drive's queue drains while the slowest of them finishes.
        reap = group(cell) if cell["reap"] == _SUBMISSION else cell["reap"] or 1
        ring["reap"] = min(reap, cell["depth"])
    return cell | ring


def changes(cell: Cell) -> Cell:
    """Return the options in which the cell's ring differs from its engine's own."""
    standard = _standard(cell)
    return {name: cell[name] for name in standard if cell[name] not in (None, standard[name])}


def text(cell: Cell) -> str:
    """Return the changes as libhitchhike takes them. The worker limit goes apart."""
    return ",".join(
        f"{name}={int(value) if isinstance(value, bool) else value}"
        for name, value in changes(cell).items()
        if name != "max_workers"
    )


def _refusal(cell: Cell) -> str | None:
    engine = ENGINES[cell["engine"]]
    if cell["sqpoll"] and cell["taskrun"]:
        flag = f"{cell['taskrun'].upper()}_TASKRUN"
        return f"asks for SQPOLL with {flag}, which the kernel forbids\nLeave out taskrun."
    fixed = engine.always_registers
    promised = {"registered_files": fixed, "registered_buffers": fixed}
    promised |= {"iopoll": engine.polled, "sqpoll": engine.sqpoll}
    for name in promised:
        if promised[name] and not cell[name]:
            plain = engine.backend.rpartition("-")[0]
            return f"always has {name}\nVary it on the engine {plain}."
    return None


def needs(cell: Cell, found: Needs) -> Needs:
    """Add what the cell's ring needs."""
    # Sharing a CPU, the polling thread and the program would only take turns to wait.
    cpus = max(2, (cell["sqpoll_cpu"] or 0) + 1) if cell["sqpoll"] else 1
    skip = found.skip or _refusal(cell)
    if not (cell["iopoll"] or cell["sqpoll"] or skip):
        return found  # replace() is slow, and a plan can have a million cells.
    polls = found.poll_queues or bool(cell["iopoll"])
    return replace(found, poll_queues=polls, cpus=max(found.cpus, cpus), skip=skip)
