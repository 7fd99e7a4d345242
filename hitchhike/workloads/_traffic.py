"""The shape of a block workload's I/O: where it goes, how much of it reads, and when it is due."""

import math
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from hitchhike.model.trial import Cell
from hitchhike.model.units import parse_count
from hitchhike.workloads._types import bounded, parse_index

MIXES = ("randrw", "rw", "readwrite")
MUST_APPLY = {
    "read_share": "It is the share of a mix. Leave out rw, or make it randrw.",
    "distribution": "It is that of random offsets. Use a random rw, such as randread.",
    "rate": "Remove it.",
}
"""With each, what to do if a value is given and no cell has it."""

_MOST_THETA = 10
_MOST_RATE = 10**9
_KEPT_UP = 0.98
_FIXED_SHARES = {"read": 100, "randread": 100, "write": 0, "randwrite": 0}


def _distribution(value: object) -> str:
    name, _, exponent = "".join(str(value).lower().split()).partition(":")
    if name == "uniform" and not exponent:
        return name
    try:
        number = float(exponent) if name == "zipf" else math.nan
    except ValueError:
        number = math.nan
    if not 0.001 <= number <= _MOST_THETA:
        raise ValueError(
            f"unknown distribution '{value}'\n"
            f"Write uniform, or like zipf:0.99 with a number from 0.001 to {_MOST_THETA}."
        )
    return f"zipf:{number:.9g}"


def _share(value: object) -> int:
    try:
        if (share := parse_index(str(value).strip().removesuffix("%"))) <= 100:
            return share
    except ValueError:
        pass
    raise ValueError(f"'{value}' is not a whole percentage\nWrite it like 70, from 0 to 100.")


def _rate(value: object) -> object:
    return None if str(value).strip().lower() == "max" else value


class TrafficParams(BaseModel):
    distribution: Annotated[str, BeforeValidator(_distribution)] = "uniform"
    read_share: Annotated[int, BeforeValidator(_share)] | None = None
    rate: Annotated[
        Annotated[int, bounded(parse_count, _MOST_RATE)] | None, BeforeValidator(_rate)
    ] = None


def mode(cell: Cell) -> str:
    """Return a cell's `rw` without fio's modifier."""
    return str(cell["rw"].partition(":")[0])


def resolve(cell: Cell, given: Cell) -> None:
    """Give a cell its true share of reads. An `rw` that is given and only reads never writes."""
    if "rw" not in given and cell["read_share"] not in (None, 100):
        cell["rw"] = "randrw"
    if (own := mode(cell)) not in MIXES:
        cell["read_share"] = _FIXED_SHARES.get(own)
    elif cell["read_share"] is None:
        cell["read_share"] = 50
    if not own.startswith("rand"):
        cell["distribution"] = None


def theta(cell: Cell) -> str | None:
    """Return the exponent of Zipf's law, if the cell's offsets follow it."""
    return (cell["distribution"] or "").partition(":")[2] or None


def notes(cell: Cell, iops: float | None) -> list[str]:
    if cell["rate"] and iops and iops < _KEPT_UP * cell["rate"]:
        return [
            f"less than a rate of {cell['rate']:,} was reached, so latencies grow with the runtime"
        ]
    return []
