"""How metrics, parameters and their values are written for people."""

from collections.abc import Iterable
from itertools import count
from typing import Literal

from hitchhike.model.text import shown
from hitchhike.model.trial import Cell
from hitchhike.model.units import format_size
from hitchhike.results import fast_path, stats
from hitchhike.results.stats import Estimate

Basis = Literal["emulated", "modelled"]
"""What figures rest on, if they were not measured on hardware."""
CAVEATS: dict[Basis, str] = {
    "emulated": "These figures are emulated. They do not tell the speed of real hardware.",
    "modelled": "These figures are modelled. The model leaves out cache misses, MMIO, lock "
    "contention and several CPUs.",
}
UNFILLED = "the drive was not filled, and unwritten blocks read unrealistically fast"
WIDTH = 200
"""The most characters of a value or a label that are shown."""

_PARAMETERS = {
    "depth": "Depth (reads in flight per thread)",
    "merge": "Merge (reads per request)",
    "bs": "Block size",
    "threads": "Threads",
    "distribution": "Distribution",
    "read_share": "Reads (%)",
    "rate": "Offered rate (I/Os per second)",
}
_WIDEST_WHOLE = 2**256
_SIZES = ("bs", "size", "cache", "budget", "chunk", "value_size")


def gist(reason: str | None) -> str:
    """Return the first line of a recorded reason, to stand inside a sentence."""
    return (reason or "no reason was recorded").partition("\n")[0].rstrip(".")


def bases(found: Iterable[Basis | None]) -> tuple[Basis, ...]:
    return tuple(sorted({basis for basis in found if basis}))


def marked(text: str, found: Iterable[Basis | None], gap: str = " ") -> str:
    """Add a mark like `(emulated)`, unless all was measured."""
    return f"{text}{gap}({', '.join(kinds)})" if (kinds := bases(found)) else text


def number(figure: float | None, name: str = "") -> str:
    """Write a metric's value with three significant digits, or all those before the point."""
    if figure is None:
        return "-"
    if name == "fast_path_share" or (name.endswith("_share") and fast_path.is_column(name)):
        return f"{figure:.3f}"
    if stats.is_wide(figure) and abs(figure) < _WIDEST_WHOLE:
        return str(figure)
    if not abs(figure) < 1e21:
        return f"{figure:.3g}"
    if abs(figure) >= 99.95 or figure == int(figure):
        return f"{figure:,.0f}"
    return f"{figure:#.3g}"


def checksum(figure: float | None) -> str:
    """Write a value of which every digit matters."""
    if figure is None:
        return "-"
    return str(int(figure)) if figure == int(figure) else repr(figure)


def margin(estimate: Estimate | None) -> str:
    """Write half of a mean's interval, as a share of the mean."""
    if estimate is None or estimate.high is None:
        return "-"
    half = estimate.high - estimate.value
    if not estimate.value:
        return f"±{number(half)}"
    share = half / abs(estimate.value)
    if share > 1e6:
        return f"±{number(half)}"
    return f"±{share:.1%}" if share < 0.0995 else f"±{share:.0%}"


def times(estimate: Estimate | None) -> str:
    """Write a ratio, like 2.31x (2.20-2.43)."""
    if estimate is None:
        return "-"
    digits = ".2f" if 0.1 <= estimate.value < 1e21 or not estimate.value else ".2g"
    low, high = estimate.low, estimate.high
    if low is None or high is None:
        return f"{estimate.value:{digits}}x"
    # An interval that leaves out 1 must not read as if it ended there.
    if digits == ".2f" and not low <= 1 <= high:
        near = low if low > 1 else high
        digits = f".{next(n for n in count(2) if round(near, n) != 1)}f"
    return f"{estimate.value:{digits}}x ({low:{digits}}-{high:{digits}})"


def parameter(name: str) -> str:
    return _PARAMETERS.get(name, name)


def value(name: str, given: object) -> str:
    """Write a parameter's value as an experiment file would."""
    if given is None:
        return "-"
    if isinstance(given, bool):
        return str(given).lower()
    if name in _SIZES and isinstance(given, int):
        return format_size(given)
    if name in ("runtime", "ramp", "timeout") and isinstance(given, int | float):
        return f"{given:g}s"
    if name in ("job", "trace") and isinstance(given, str) and given.startswith("/"):
        given = "/".join(given.split("/")[-2:])
    return shown(str(given), width=WIDTH, height=9)


def settings(cell: Cell, names: Iterable[str] | None = None) -> str:
    """Write the parameters that apply to a cell, like `engine=libaio depth=64`."""
    chosen = cell if names is None else names
    return " ".join(f"{n}={value(n, cell[n])}" for n in chosen if cell.get(n) is not None)
