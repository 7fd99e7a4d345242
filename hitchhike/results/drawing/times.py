"""Panels in which each cell is a line: the distribution of its latencies, or its rate over time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from hitchhike.model.metrics import Metric
from hitchhike.model.plan import Plot
from hitchhike.results import histograms, kept, timelines
from hitchhike.results.cells import Result
from hitchhike.results.drawing import scales
from hitchhike.results.drawing.series import Series, as_line
from hitchhike.results.panels import Layout

_MOST_NINES = 6
_LOWEST_SHOWN = 1
"""The percentile below which a line cannot be told from the axis."""
_MARKERS_APART = 0.22
"""As a share of the panel's diagonal."""


def fill(grid: Sequence[Axes], layout: Layout, plot: Plot, series: Series, letters: int) -> str:
    """Draw every panel, and return the label of y."""
    lines = list(_lines(grid, layout, series))
    if plot.kind == "cdf":
        return _distributions(grid, lines, plot.y)
    return _rates(grid, lines, layout.metric(plot.y), most_steps=2 * letters)


_Line = tuple[Axes, Result, dict[str, Any]]


def _lines(grid: Sequence[Axes], layout: Layout, series: Series) -> Iterator[_Line]:
    for axes, panel in zip(grid, layout.panels, strict=True):
        for index, line in enumerate(panel.lines):
            # Each line's markers start elsewhere, or those of like lines would hide each other.
            spacing = (_MARKERS_APART * (index + 0.5) / len(panel.lines), _MARKERS_APART)
            for point in line.points:
                yield axes, point, as_line(series.look(line, [point])) | {"markevery": spacing}


def _distributions(grid: Sequence[Axes], lines: Sequence[_Line], name: str) -> str:
    """The height is the number of nines, so that each tenth of the tail takes the same room."""
    least, most, nines = math.inf, 0.0, 1
    for axes, result, look in lines:
        found = histograms.merged(result.run, result.good, name)
        assert found
        used = found.counts > 0
        xs, so_far = found.microseconds[used], found.counts[used].cumsum()
        # The slowest I/O would be infinitely high. It counts as half of one.
        ys = -np.log10(np.maximum(so_far[-1] - so_far, 0.5) / so_far[-1])
        xs, ys = xs[np.isfinite(xs)], ys[np.isfinite(xs)]
        if not len(xs):
            continue
        axes.plot(np.append(xs[0], xs), np.append(0, ys), drawstyle="steps-post", **look)
        least, most = min(least, xs[-1], *found.percentiles([_LOWEST_SHOWN])), max(most, xs[-1])
        nines = max(nines, min(_MOST_NINES, int(math.log10(so_far[-1]))))
    log = least > 0 and most > 8 * least
    span = (least / 1.15, most * 1.15) if log else (0, most * 1.05 or 1)
    for axes in grid:
        axes.set_xlabel(scales.of_metric(axes, "x", kept.latency(name), span, log))
        axes.tick_params(labelbottom=True)
    ranks = [
        0,
        *([50] if nines <= 4 else []),
        *(100 - 10.0 ** (2 - n) for n in range(1, nines + 1)),
    ]
    heights = [-math.log10(1 - rank / 100) for rank in ranks]
    grid[0].set_yticks(heights, [f"{rank:.9g}" for rank in ranks])
    grid[0].set_ylim(0, nines + 0.15)
    return "Percentile"


def _rates(grid: Sequence[Axes], lines: Sequence[_Line], metric: Metric, most_steps: int) -> str:
    """The band reaches from the slowest repeat to the fastest, so that one's stall shows."""
    longest = highest = 0.0
    for axes, result, look in lines:
        some = [t for record in result.good if (t := timelines.of_trial(result.run, record))]
        ends, rates = timelines.side_by_side(some, most_steps)
        middles = ends - np.diff(ends, prepend=0) / 2
        axes.plot(middles, rates.mean(axis=0), **look)
        if len(some) > 1:
            band = rates.min(axis=0), rates.max(axis=0)
            axes.fill_between(middles, *band, color=look["color"], alpha=0.15, linewidth=0)
        longest, highest = max(longest, ends[-1]), max(highest, rates.max())
    for axes in grid:
        axes.set(xlim=(0, longest), xlabel="Time (s)")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.tick_params(labelbottom=True)
    return scales.of_metric(grid[0], "y", metric, (0, highest * 1.06 or 1), log=False)
