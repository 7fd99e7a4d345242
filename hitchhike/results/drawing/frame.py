"""A figure's size, its grid of panels, and the text around them."""

import textwrap
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from hitchhike.model.plan import Plot
from hitchhike.model.text import shown
from hitchhike.model.units import parse_figure_size
from hitchhike.results import labels
from hitchhike.results.drawing import means, times
from hitchhike.results.drawing.series import Series, as_bar, as_line
from hitchhike.results.panels import Layout

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "hatch.linewidth": 0.5,
    "lines.markersize": 5,
    "lines.linewidth": 1.4,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "text.usetex": False,
    "savefig.bbox": None,  # The file has the size that was asked for.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "ps.fonttype": 42,
    "pdf.use14corefonts": False,
    "svg.hashsalt": "hitchhike",  # The same run then gives the same bytes.
}
_IN_PRINT: dict[Any, Any] = {"font.size": 7.5, "lines.markersize": 3.5, "lines.linewidth": 1.1}
_WARNING = "#a33000"
_NARROWEST_PANEL = 1.6
_LETTER = 0.58 / 72
"""The width of a letter in inches, for each point of its size."""


class _Shape(NamedTuple):
    rows: int
    columns: int
    width: float
    height: float | None


def style(plot: Plot) -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE | (_IN_PRINT if plot.size else {}))


def draw(layout: Layout, plot: Plot, warning: str) -> Figure:
    """Draw within `style`. A title is drawn only if the plot has one: papers have captions."""
    count, series = len(layout.panels), Series(layout, plot)
    rows, columns, width, height = _shape(count, plot.size)
    figure = Figure(figsize=(width, height or 4), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, sharex=plot.of_times, squeeze=False)
    panels = list(grid.flat)[:count]
    for axes in list(grid.flat)[count:]:
        axes.remove()
    letters = _letters((width - 0.5) / columns)
    for axes, panel in zip(panels, layout.panels, strict=True):
        words = [f"{name}={labels.value(name, value)}" for name, value in panel.settings.items()]
        axes.set_title(textwrap.fill(" ".join(words), letters, break_on_hyphens=False))
        axes.grid(axis="y")
    label = (times if plot.of_times else means).fill(panels, layout, plot, series, letters)

    above = _heading(figure, plot.title, warning)
    below = _legend(figure, series, bars=layout.bars and not plot.of_times) if plot.series else 0
    each = (1.75 if plot.size else 2.9) + 0.2 * (count > 1)
    figure.set_figheight(height or above + below + each * rows)
    room = _letters((figure.get_figheight() - above - below) / rows - 0.2)
    for axes in panels[::columns]:
        axes.set_ylabel(textwrap.fill(label, room, break_long_words=False))
    for text in figure.findobj(Text):
        text.set_text(shown(text.get_text(), width=labels.WIDTH, height=9))
    return figure


def _shape(count: int, size: str | None) -> _Shape:
    if size:
        width, height = parse_figure_size(size)
        most = max(1, min(4, int(width / _NARROWEST_PANEL)))
        rows = -(-count // most)
        return _Shape(rows, -(-count // rows), width, height)
    columns = 2 if count == 4 else min(count, 3)
    return _Shape(-(-count // columns), columns, {1: 5.6, 2: 7.6, 3: 9.6}[columns], None)


def _letters(inches: float) -> int:
    return max(8, int(inches / (_LETTER * matplotlib.rcParams["font.size"])))


def _heading(figure: Figure, title: str | None, warning: str) -> float:
    """Write a title with a warning under it, as far as there are any. Return their height."""
    size, letters = matplotlib.rcParams["font.size"], _letters(figure.get_figwidth())
    title = textwrap.fill(shown(title or ""), int(letters * 0.9))
    warning = textwrap.fill(warning, int(letters * 1.1))
    if title:
        # The lines that the title leaves empty make room for the warning.
        room = "\n" * len(warning.splitlines())
        heading = figure.suptitle(title + room, fontsize=size + 1)
        place: dict[str, Any] = {"xycoords": heading, "ha": "center", "va": "bottom"}
        figure.axes[0].annotate(
            warning, (0.5, 0), **place, color=_WARNING, fontsize=size - 1, in_layout=False
        )
    elif warning:
        figure.suptitle(warning, color=_WARNING, fontsize=size - 1)
    return float(len((title + "\n" + warning).strip().splitlines()) * 1.3 * size / 72)


def _legend(figure: Figure, series: Series, *, bars: bool) -> float:
    """Add it in as few rows as the width allows, and return its height."""
    handles: list[Artist] = [
        Patch(**as_bar(look)) if bars else Line2D([], [], **as_line(look))
        for look in series.looks.values()
    ]
    letters = _letters(figure.get_figwidth() - 0.5)
    names = [textwrap.fill(shown(name), letters, max_lines=3) for name in series.looks]
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    for columns in sorted({-(-len(names) // rows) for rows in range(1, len(names) + 1)})[:8][::-1]:
        legend = figure.legend(
            handles, names, loc="outside lower center", ncols=columns, frameon=False
        )
        box = legend.get_window_extent(renderer)
        if columns == 1 or box.width <= figure.bbox.width * 0.98:
            break
        legend.remove()
    return float(box.height / figure.dpi) + 0.1
