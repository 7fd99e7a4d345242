"""Drawing a layout with matplotlib. No window is opened and no global state is left changed."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from hitchhike.model.plan import Plot
from hitchhike.model.text import shown
from hitchhike.results import labels, palette
from hitchhike.results.cells import Result, setting
from hitchhike.results.panels import Layout, Line, Panel
from hitchhike.results.stats import Mean

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "lines.markersize": 5,
    "lines.linewidth": 1.4,
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "hitchhike",  # The same run then gives the same bytes.
}
_COLUMNS = 3
_WARNING = "#a33000"


def style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


def draw(layout: Layout, plot: Plot, title: str, warning: str) -> Figure:
    count = len(layout.panels)
    columns = 2 if count == 4 else min(count, _COLUMNS)
    rows = -(-count // columns)
    width = {1: 5.6, 2: 7.6, 3: 9.6}[columns]
    looks = _looks(layout, plot)
    figure = Figure(figsize=(width, 1 + 2.6 * rows + 0.07 * len(looks)), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).flatten()
    for axes, panel in zip(grid, layout.panels, strict=False):
        if layout.bars:
            _bars(axes, panel, plot, looks)
        else:
            _lines(axes, panel, layout, plot, looks)
        words = [f"{name}={labels.value(name, value)}" for name, value in panel.settings.items()]
        axes.set_title(textwrap.fill(" ".join(words), 42, break_on_hyphens=False))
        axes.grid(axis="y")
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[::columns]:
        axes.set_ylabel(textwrap.fill(layout.metric(plot.y).label, 38))
    _metric_axis(grid[0], "y", plot.y, layout)
    if plot.series:
        _legend(figure, looks, width)
    heading = textwrap.fill(shown(title), int(width * 12))
    figure.suptitle(f"{heading}\n" if warning else heading, fontsize=10)
    if warning:
        # In the line that the title leaves empty, so that the layout has room for it.
        drop = (0.23 + 0.167 * heading.count("\n")) / figure.get_figheight()
        figure.text(0.5, 1 - drop, warning, ha="center", va="top", color=_WARNING, fontsize=8)
    for text in figure.findobj(Text):
        text.set_text(shown(text.get_text(), width=labels.WIDTH, height=9))
    return figure


def _name(line: Line, plot: Plot) -> str:
    """Return a line's entry in the legend."""
    if not plot.series:
        return ""
    own = line.settings[plot.series]
    head = labels.value(plot.series, own)
    if own is None:
        head = f"no {plot.series}"
    elif plot.series not in ("engine", "run"):
        head = f"{plot.series}={head}"
    rest = labels.settings(line.settings, [name for name in line.settings if name != plot.series])
    return f"{head} ({rest})" if rest else head


def _looks(layout: Layout, plot: Plot) -> dict[str, palette.Look]:
    looks: dict[str, palette.Look] = {}
    places: dict[object, int] = {}
    for line in (line for panel in layout.panels for line in panel.lines):
        if plot.series == "engine":
            look = palette.engine(str(line.settings["engine"]))
        else:
            look = palette.nth(places.setdefault(line.settings.get(plot.series or ""), len(places)))
        looks[_name(line, plot)] = look
    return looks


def _look(points: Sequence[Result], plot: Plot, default: palette.Look) -> palette.Look:
    """With no series to tell apart, what shows one engine has that engine's look."""
    engines = {point.cell.get("engine") for point in points}
    if plot.series or len(engines) > 1 or None in engines:
        return default
    return palette.engine(str(engines.pop()))


def _means(points: Sequence[Result], metric: str) -> list[Mean]:
    return [mean for point in points if (mean := point.mean(metric))]


def _errors(means: Sequence[Mean]) -> list[float] | None:
    halves = [math.nan if mean.high is None else mean.high - mean.value for mean in means]
    return None if all(map(math.isnan, halves)) else halves


def _bars(axes: Axes, panel: Panel, plot: Plot, looks: dict[str, palette.Look]) -> None:
    slots: dict[object, list[tuple[Line, Result]]] = {}
    for line in panel.lines:
        for point in line.points:
            slots.setdefault(setting(point, plot.x), []).append((line, point))
    width = 0.8 / max(map(len, slots.values()))
    for place, members in enumerate(slots.values()):
        for order, (line, point) in enumerate(members):
            look = _look([point], plot, looks[_name(line, plot)])
            x = place + (order - (len(members) - 1) / 2) * width
            means = _means([point], plot.y)
            axes.bar(x, means[0].value, width * 0.9, color=look.colour)
            axes.errorbar(
                [x],
                [means[0].value],
                _errors(means),
                marker=look.marker if plot.series else "",
                markerfacecolor="white",
                color="#222222",
                linewidth=0.9,
                capsize=2.5,
            )
    names = [labels.value(plot.x, value) for value in slots]
    room = 66 if len(axes.figure.axes) == 1 else 34
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(names) * max(map(len, names)) > room
    axes.set_xticks(range(len(names)), names, **slanted if crowded else {})
    axes.set_xlim(-0.7, len(names) - 0.3)
    axes.set_xlabel("" if plot.x == "engine" else labels.parameter(plot.x))


def _lines(
    axes: Axes, panel: Panel, layout: Layout, plot: Plot, looks: dict[str, palette.Look]
) -> None:
    for line in panel.lines:
        colour, marker = _look(line.points, plot, looks[_name(line, plot)])
        points = _ordered(line.points, layout.along)
        if layout.curve:
            across = _means(points, plot.x)
            xs, x_errors = [mean.value for mean in across], _errors(across)
        else:
            for level in _means([p for p in points if setting(p, plot.x) is None], plot.y):
                _level(axes, level, colour, marker)
            points = [point for point in points if setting(point, plot.x) is not None]
            xs, x_errors = [setting(point, plot.x) for point in points], None
        means = _means(points, plot.y)
        ys = [mean.value for mean in means]
        drawn = axes.errorbar(
            xs, ys, _errors(means), x_errors, color=colour, marker=marker, capsize=2, elinewidth=0.8
        )
        for whisker in (*drawn.lines[1], *drawn.lines[2]):
            whisker.set_alpha(0.5)  # Wide intervals would hide the lines.
    if layout.curve:
        _metric_axis(axes, "x", plot.x, layout)
        axes.set_xlabel(layout.metric(plot.x).label)
    else:
        _parameter_axis(axes, plot.x, sorted({setting(p, plot.x) for p in layout.points} - {None}))


def _ordered(points: list[Result], along: str | None) -> list[Result]:
    if along and all(isinstance(setting(point, along), int | float) for point in points):
        return sorted(points, key=lambda point: setting(point, along))
    return points


def _level(axes: Axes, mean: Mean, colour: str, marker: str) -> None:
    """Draw a cell to which x does not apply, across the whole panel."""
    axes.axhline(mean.value, color=colour, linestyle="--", marker=marker, clip_on=False)
    axes.update_datalim([(1, mean.value)], updatex=False)
    if mean.low is not None and mean.high is not None:
        axes.axhspan(mean.low, mean.high, color=colour, alpha=0.12, linewidth=0)


def _parameter_axis(axes: Axes, name: str, values: list[float]) -> None:
    log = len(values) > 2 and values[0] > 0 and values[-1] >= 8 * values[0]
    even = len({round(b - a, 9) for a, b in pairwise(values)}) == 1
    places = values
    if log and not even:
        axes.set_xscale("log", base=2)
        places = [math.log(value) for value in values]
    names = [labels.value(name, value) for value in values]
    # Leave out the labels that would run into the one before.
    letter = (places[-1] - places[0]) / (62 if len(axes.figure.axes) == 1 else 40)
    last = 0
    for index in range(1, len(values)):
        if places[index] - places[last] < letter * (len(names[last] + names[index]) / 2 + 0.5):
            names[index] = ""
        else:
            last = index
    axes.set_xticks(values, names)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_xlabel(labels.parameter(name))


def _metric_axis(axes: Axes, which: str, metric: str, layout: Layout) -> None:
    means = _means(layout.points, metric)
    # Throughput is read against a drive's limit, and a bar by its length: both need a zero.
    may_be_log = not layout.bars and layout.metric(metric).better != "higher"
    axis: Axis = getattr(axes, f"{which}axis")
    least, most = min(mean.value for mean in means), max(mean.value for mean in means)
    highest = max(mean.value if mean.high is None else mean.high for mean in means)
    if may_be_log and least > 0 and most > 30 * least:
        axes.set(**{f"{which}scale": "log", f"{which}lim": (least / 1.6, highest * 1.4)})
        axis.set_minor_formatter(ticker.NullFormatter())
    else:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        if least >= 0:
            # The wide interval of two repeats must not flatten everything else.
            axes.set(**{f"{which}lim": (0, min(highest, 2 * most) * 1.06 or 1)})
    axis.set_major_formatter(ticker.FuncFormatter(_tick))


def _tick(value: float, _: int | None) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{prefix}"
    return f"{value:g}"


def _legend(figure: Figure, looks: dict[str, palette.Look], width: float) -> None:
    handles = [Line2D([], [], color=colour, marker=marker) for colour, marker in looks.values()]
    fitting = max(1, int(width / (0.55 + 0.068 * max(map(len, looks)))))
    rows = -(-len(looks) // fitting)
    columns = -(-len(looks) // rows)
    figure.legend(handles, list(looks), loc="outside lower center", ncols=columns, frameon=False)
