"""The colour and marker of each line, the same for an engine in every figure."""

import zlib
from typing import NamedTuple

from hitchhike.model.engines import ENGINES


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: tuple[float, ...] = ()
    hatch: str = ""


_LOOKS = {name: Look(engine.colour, engine.marker) for name, engine in ENGINES.items()}
_LOOKS |= {"posix": Look("#555555", "+"), "Equation 1": Look("#000000", "")}
_SPARE = ("#CC6677", "#004488", "#994455", "#88CCEE", "#EE99AA")
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<>"
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2, 2), (8, 1.5), (3, 1, 1, 1, 1, 1), (1, 3))
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "----", "oo", "++++")
_LIGHTER = {"per read": 0.55, "merge 32": 0.55, "merge 128": -0.35}


def engine(name: str) -> Look:
    """Return an engine's look. A variant, as in `libaio, per read`, is a shade of it."""
    own, _, variant = name.partition(", ")
    if variant and own in _LOOKS:
        colour, marker, *_ = _LOOKS[own]
        light = _LIGHTER.get(variant, 0)
        parts = (c + light * (255 - c if light > 0 else c) for c in bytes.fromhex(colour[1:]))
        return Look(f"#{bytes(map(round, parts)).hex()}", marker)
    code = zlib.crc32(name.encode())
    return _LOOKS.get(name) or Look(_SPARE[code % len(_SPARE)], "34|_"[code % 4])


def nth(index: int) -> Look:
    """Return the look of a series that is not an engine."""
    return Look(_COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)])


def in_grey(look: Look, index: int) -> Look:
    """Add what tells a figure's nth series from the others when there is no colour."""
    return look._replace(
        dashes=_DASHES[index % len(_DASHES)], hatch=_HATCHES[index % len(_HATCHES)]
    )
