"""The name and the look of each line of a figure."""

from collections.abc import Sequence
from typing import Any

from hitchhike.model.plan import Plot
from hitchhike.results import labels, palette
from hitchhike.results.cells import Result
from hitchhike.results.palette import Look
from hitchhike.results.panels import Layout, Line


class Series:
    def __init__(self, layout: Layout, plot: Plot) -> None:
        self._by = plot.series
        self.looks: dict[str, Look] = {}
        """By the entries of the legend."""
        places: dict[object, int] = {}
        for line in (line for panel in layout.panels for line in panel.lines):
            value = line.settings.get(plot.series or "")
            place = places.setdefault(value, len(places))
            look = palette.engine(str(value)) if plot.series == "engine" else palette.nth(place)
            self.looks[self.name(line)] = palette.in_grey(look, place)

    def name(self, line: Line) -> str:
        if not self._by:
            return ""
        own = line.settings[self._by]
        head = labels.value(self._by, own)
        if own is None:
            head = "rate=max" if self._by == "rate" else f"no {self._by}"
        elif self._by not in ("engine", "run", "distribution"):
            head = f"{self._by}={head}"
        rest = labels.settings(line.settings, [name for name in line.settings if name != self._by])
        return f"{head} ({rest})" if rest else head

    def look(self, line: Line, points: Sequence[Result]) -> Look:
        """With no series to tell apart, what shows one engine has that engine's look."""
        engines = {point.cell.get("engine") for point in points}
        if self._by or len(engines) > 1 or None in engines:
            return self.looks[self.name(line)]
        return palette.engine(str(engines.pop()))


def as_line(look: Look) -> dict[str, Any]:
    dashes = (0, look.dashes) if look.dashes else "-"
    return {"color": look.colour, "marker": look.marker, "linestyle": dashes}


def as_bar(look: Look) -> dict[str, Any]:
    """The fill is pale, so that the hatch and the interval show on it."""
    outline = {"edgecolor": "#333333", "hatch": look.hatch, "linewidth": 0.5}
    return {"facecolor": (look.colour, 0.6), **outline}
