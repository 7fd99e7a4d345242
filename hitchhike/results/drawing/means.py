"""Panels of lines or bars, with a point and its interval for each cell."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes

from hitchhike.model.plan import Plot
from hitchhike.results import cells, labels
from hitchhike.results.cells import Result, setting
from hitchhike.results.drawing import scales
from hitchhike.results.drawing.series import Series, as_bar, as_line
from hitchhike.results.palette import Look
from hitchhike.results.panels import Layout, Line, Panel
from hitchhike.results.stats import Estimate

_APART = 0.02
"""How far the intervals of two lines are moved from each other, as a share of the axis."""


def fill(grid: Sequence[Axes], layout: Layout, plot: Plot, series: Series, letters: int) -> str:
    """Draw every panel, and return the label of y."""
    for axes, panel in zip(grid, layout.panels, strict=True):
        label = "" if plot.x == "engine" else labels.parameter(plot.x)
        if layout.bars:
            _bars(axes, panel, layout, plot, series, letters)
        elif layout.curve:
            _curves(axes, panel, layout, plot, series)
            label = _metric_axis(axes, "x", plot.x, layout)
        else:
            _lines(axes, panel, layout, plot, series, letters)
        axes.set_xlabel(textwrap.fill(label, letters, break_long_words=False))
        if layout.sources[plot.y] != plot.y:
            axes.axhline(1, color="#666666", linewidth=0.6, zorder=0.8)
    return _metric_axis(grid[0], "y", plot.y, layout)


def _errors(found: Sequence[Estimate]) -> list[list[float]] | None:
    """Return how far each interval reaches below and above. A ratio's is not even."""
    below = [math.nan if one.low is None else one.value - one.low for one in found]
    above = [math.nan if one.high is None else one.high - one.value for one in found]
    return None if all(map(math.isnan, above)) else [below, above]


def _bars(
    axes: Axes, panel: Panel, layout: Layout, plot: Plot, series: Series, letters: int
) -> None:
    slots: dict[object, list[tuple[Line, Result]]] = defaultdict(list)
    for line in panel.lines:
        for point in line.points:
            slots[setting(point, plot.x)].append((line, point))
    values = list(slots)
    if cells.numeric(layout.points, [plot.x]):
        values.sort(key=lambda value: math.inf if value is None else float(str(value)))
    width = 0.84 / max(map(len, slots.values()))
    cap = min(2.5, 1.1 * letters * width / len(slots))
    for place, members in enumerate(map(slots.__getitem__, values)):
        for order, (line, point) in enumerate(members):
            x = place + (order - (len(members) - 1) / 2) * width
            found = layout.estimates([point], plot.y)
            axes.bar(x, found[0].value, width * 0.88, **as_bar(series.look(line, [point])))
            errors = _errors(found)
            axes.errorbar([x], [found[0].value], errors, color="black", linewidth=0.8, capsize=cap)
    scales.of_words(axes, [labels.value(plot.x, value) for value in values], letters)


def _curves(axes: Axes, panel: Panel, layout: Layout, plot: Plot, series: Series) -> None:
    for line in panel.lines:
        points = _ordered(line.points, layout.along)
        across, look = layout.estimates(points, plot.x), series.look(line, points)
        xs = [found.value for found in across]
        _line(axes, xs, layout.estimates(points, plot.y), look, _errors(across))


def _lines(
    axes: Axes, panel: Panel, layout: Layout, plot: Plot, series: Series, letters: int
) -> None:
    values = [v for v in dict.fromkeys(setting(p, plot.x) for p in layout.points) if v is not None]
    if in_numbers := bool(values and cells.numeric(layout.points, [plot.x])):
        values.sort()
    places = {value: value if in_numbers else place for place, value in enumerate(values)}
    ticks, log = list(places.values()), in_numbers and scales.is_log(values)
    shifts = _shifts(panel, layout, plot, [math.log(tick) if log else tick for tick in ticks])
    for line, shift in zip(panel.lines, shifts, strict=True):
        look = series.look(line, line.points)
        for level in layout.estimates(
            (p for p in line.points if setting(p, plot.x) is None), plot.y
        ):
            _level(axes, level, look)
        points = [point for point in line.points if setting(point, plot.x) is not None]
        points.sort(key=lambda point: places[setting(point, plot.x)])
        xs = [places[setting(point, plot.x)] for point in points]
        xs = [x * math.exp(shift) if log else x + shift for x in xs]
        _line(axes, xs, layout.estimates(points, plot.y), look)
    if in_numbers:
        scales.of_parameter(axes, plot.x, values, letters)
    else:
        scales.of_words(axes, [labels.value(plot.x, value) for value in values] or [""], letters)


def _shifts(panel: Panel, layout: Layout, plot: Plot, ticks: Sequence[float]) -> list[float]:
    """Return how far to move each line sideways, so that no two intervals lie on each other."""
    intervals = defaultdict(list)
    for point in (point for line in panel.lines for point in line.points):
        (found,) = layout.estimates([point], plot.y)
        if found.low is not None and found.high is not None and setting(point, plot.x) is not None:
            intervals[setting(point, plot.x)].append((found.low, found.high))
    count = len(panel.lines)
    if not any(b[0] < a[1] for some in intervals.values() for a, b in pairwise(sorted(some))):
        return [0] * count
    nearest = min((b - a for a, b in pairwise(ticks)), default=1)
    step = min(_APART * (ticks[-1] - ticks[0] or 1), 0.6 * nearest / count)
    return [(index - (count - 1) / 2) * step for index in range(count)]


def _line(
    axes: Axes,
    xs: Sequence[float],
    found: Sequence[Estimate],
    look: Look,
    x_errors: list[list[float]] | None = None,
) -> None:
    ys = [one.value for one in found]
    axes.errorbar(xs, ys, _errors(found), x_errors, **as_line(look), capsize=1.2, elinewidth=0.6)


def _ordered(points: list[Result], along: str | None) -> list[Result]:
    """One with no value, as the rate that has no limit, comes last."""
    if along and cells.numeric(points, [along]):
        return sorted(points, key=lambda p: math.inf if (v := setting(p, along)) is None else v)
    return points


def _level(axes: Axes, found: Estimate, look: Look) -> None:
    """Draw a cell to which x does not apply, across the whole panel."""
    axes.axhline(found.value, **as_line(look), clip_on=False)
    axes.update_datalim([(1, found.value)], updatex=False)
    if found.low is not None and found.high is not None:
        axes.axhspan(found.low, found.high, color=look.colour, alpha=0.12, linewidth=0)


def _metric_axis(axes: Axes, which: str, name: str, layout: Layout) -> str:
    found, metric = layout.estimates(layout.points, name), layout.metric(name)
    least, most = min(one.value for one in found), max(one.value for one in found)
    highest = max(one.value if one.high is None else one.high for one in found)
    # Throughput is read against a drive's limit, and a bar by its length: both need a zero.
    if not layout.bars and metric.better != "higher" and least > 0 and most > 30 * least:
        return scales.of_metric(axes, which, metric, (least / 1.6, highest * 1.4), log=True)
    # The wide interval of two repeats must not flatten everything else.
    span = (min(0, least), min(highest, 2 * most) * 1.06 or 1)
    return scales.of_metric(axes, which, metric, span, log=False)
