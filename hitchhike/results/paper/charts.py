"""Drawing the paper's figures, each from just the cells and the columns that it shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from hitchhike.model.plan import Plot
from hitchhike.model.trial import Cell
from hitchhike.results import cells, doubts, gate, plots, stats
from hitchhike.results.cells import Result
from hitchhike.results.paper import columns, findings
from hitchhike.results.paper.catalog import Drawing, Figure
from hitchhike.results.paper.reproduction import Site

if TYPE_CHECKING:
    import matplotlib.figure

_Point = tuple[Cell, Result, float]
"""Where a result is drawn, and a factor for its values."""


@dataclass(frozen=True, repr=False)
class Chart(plots.Chart):
    stem: str
    y_label: str
    warnings: list[str]

    @property
    def marks(self) -> list[str]:
        return self.warnings

    @property
    def name(self) -> str:
        return self.stem

    @cached_property
    def figure(self) -> "matplotlib.figure.Figure":
        drawn = super().figure
        for axes in drawn.axes:
            axes.yaxis.label.set_text(axes.get_ylabel() and self.y_label)
            axes.xaxis.label.set_text(columns.PARAMETERS.get(self.plot.x, axes.get_xlabel()))
            axes.set_title(axes.get_title().removeprefix("pattern=").removeprefix("target="))
            if self.plot.y == "cpu_cores" and axes.get_yscale() == "log":
                axes.set(yscale="linear", ylim=(0, axes.get_ylim()[1]))
        return drawn


def of(site: Site, figure: Figure, *, named: bool = False) -> list[Chart]:
    """Return a figure's charts. With `named`, their titles say which site they are of."""
    return [
        _chart(site, figure, drawing, results, f" on {site.name}" * named)
        for drawing in figure.charts
        if (results := shown(site, figure, drawing))
    ]


def shown(site: Site, figure: Figure, drawing: Drawing) -> list[Result]:
    """Return a chart's cells: those in the paper's accounting, and Hitchhike's per read."""
    results = site.results(figure, counted=drawing.counted)
    return [
        result
        for result in findings.select(results, drawing.where, drawing.y)
        if findings.accounted(result, "paper") or findings.accounted(result, "per-read")
    ]


def _chart(site: Site, figure: Figure, drawing: Drawing, results: list[Result], on: str) -> Chart:
    points = [(_place(site, drawing, result), result, 1.0) for result in results]
    sound = [point for point in points if not gate.objection(point[1], drawing.y)]
    refused = [(result, drawing.y) for result in results if result.mean(drawing.y)]
    if drawing.model:
        points += _predicted(site, drawing, sound)
    if drawing.relative:
        points = list(_relative(drawing, sound))
    metric = columns.metric(drawing.y, drawing.counted)
    title = f"{figure.name}{on}: {figure.title}"
    plot = Plot(drawing.x, drawing.y, drawing.series or None, along=drawing.along, title=title)
    drawn = plots.chart(_as_results(points, drawing.y), plot)
    label = metric.label
    if drawing.relative:
        label = f"{metric.title}\nover {'/'.join(*drawing.relative.values())}'s"
    stem = "-".join(f"{figure.name}{on} {drawing.y}".replace("/", " ").lower().split())
    stem += "-counted" * (drawing.counted and drawing.y in columns.TRACED)
    caption = drawn.caption + " Counted, not timed." * drawing.counted
    caption += "".join(f" {why}." for why in doubts.sentences(refused, cells.titles(results)))
    warnings = doubts.marks([result for _, result, _ in points], [drawing.y])
    return Chart(plot, drawn.layout, title, caption, stem, label, warnings)


def _place(site: Site, drawing: Drawing, result: Result) -> Cell:
    engine = result.cell["engine"]
    if not findings.accounted(result, "paper"):
        engine += ", per read"
    if drawing.variant and result.cell[drawing.variant] is not None:
        engine += f", {drawing.variant} {result.cell[drawing.variant]}"
    cell = result.cell | {"engine": engine, "drive": site.drive(result.cell["device"])}
    names = (drawing.series, drawing.along or drawing.x, drawing.panel)
    return {name: cell[name] for name in names if name}


def _predicted(site: Site, drawing: Drawing, points: list[_Point]) -> list[_Point]:
    """Return the baseline once for each merge size, scaled as Equation 1 has it."""
    speed_up = site.paper.speed_up
    sign = 1 if columns.metric(drawing.y).better == "higher" else -1
    sizes = sorted({place["merge"] for place, _, _ in points} - {None})
    return [
        ({"engine": "Equation 1", "merge": size}, result, speed_up(size) ** sign)
        for place, result, _ in points
        if place["merge"] is None
        for size in sizes
    ]


def _relative(drawing: Drawing, points: list[_Point]) -> Iterator[_Point]:
    def slot(place: Cell) -> tuple[object, ...]:
        return tuple(value for name, value in place.items() if name != drawing.series)

    units = {
        slot(place): findings.value(result, drawing.y)
        for place, result, _ in points
        if findings.select([result], drawing.relative, drawing.y)
    }
    for place, result, _ in points:
        if unit := units.get(slot(place)):
            yield place, result, 1 / unit


def _as_results(points: list[_Point], metric: str) -> list[Result]:
    """Return results of a run whose cells are the places, so that nothing else divides a chart."""
    if not points:
        return []
    places, run = [place for place, _, _ in points], points[0][1].run
    run = replace(run, plan=replace(run.plan, cells=places, axes=list(places[0])))
    return [
        _Scaled(run, "", index, result.records, original=result, metric=metric, factor=factor)
        for index, (_, result, factor) in enumerate(points)
    ]


@dataclass(eq=False, repr=False, kw_only=True)
class _Scaled(Result):
    """Another result, with one of its metrics multiplied."""

    original: Result
    metric: str
    factor: float

    def mean(self, metric: str) -> stats.Mean | None:
        found = self.original.mean(metric)
        return stats.scaled(found, self.factor) if found and metric == self.metric else found
