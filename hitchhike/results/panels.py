"""Arranging cells for a plot: panels, the lines in each, and one cell to a point."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hitchhike.model.engines import submits_all
from hitchhike.model.metrics import Metric
from hitchhike.model.plan import Plot
from hitchhike.model.trial import FIO_JOBS, Cell, applies
from hitchhike.results import cells, quantities
from hitchhike.results.cells import Result, grouped, numeric, setting
from hitchhike.results.stats import Estimate


@dataclass(frozen=True)
class Line:
    settings: Cell
    """The value of `series`, and whatever else sets this line apart."""
    points: list[Result]


@dataclass(frozen=True)
class Panel:
    settings: Cell
    lines: list[Line]


@dataclass(frozen=True)
class Layout:
    panels: list[Panel]
    along: str | None
    """The parameter that changes from point to point."""
    curve: bool
    """Whether x is a metric."""
    bars: bool
    following: list[str]
    """Other parameters that change from point to point, because `along` does."""
    absent: list[Result]
    """The cells that were asked for, and have no value."""
    sources: dict[str, str]
    """The metric that each of the axes' quantities rests on."""

    def metric(self, name: str) -> Metric:
        return quantities.meaning(self.points, name)

    def estimates(self, points: Iterable[Result], name: str) -> list[Estimate]:
        found = (quantities.estimate(point, name, self.sources[name]) for point in points)
        return [estimate for estimate in found if estimate]

    @property
    def points(self) -> list[Result]:
        return [p for panel in self.panels for line in panel.lines for p in line.points]


def arrange(results: Sequence[Result], plot: Plot) -> Layout:
    """Lay out a plot of means."""
    curve = plot.x not in ("host", "run") and not any(plot.x in r.cell for r in results)
    sources = {n: quantities.metric(results, n) for n in ([plot.y, plot.x] if curve else [plot.y])}

    def drawable(result: Result) -> bool:
        return all(_drawable(result, name, metric) for name, metric in sources.items())

    return _arranged(results, plot, drawable, sources, curve)


def arrange_lines(results: Sequence[Result], plot: Plot, has: Callable[[Result], bool]) -> Layout:
    """Lay out a plot in which each cell that `has` data is a line by itself."""
    return _arranged(results, plot, has, {}, curve=False)


def _arranged(
    results: Sequence[Result],
    plot: Plot,
    drawable: Callable[[Result], bool],
    sources: dict[str, str],
    curve: bool,
) -> Layout:
    wanted = {result: drawable(result) for result in selected(results, plot)}
    chosen = [result for result in wanted if wanted[result]]
    # A traced cell and its twin each have metrics that the other lacks.
    sides = {result.cell.get("traced") for result in chosen}
    absent = [r for r in wanted if r.cell.get("traced") in sides and not wanted[r]]
    others = [name for name in varying(chosen) if name != plot.series]
    along = plot.x if not curve else plot.along or next(iter(numeric(chosen, others)), None)
    bars = not curve and (not numeric(chosen, [plot.x]) or len(_values(chosen, plot.x)) < 2)
    bars = plot.kind != "line" and (bars or plot.kind == "bar")
    slot = [name for name in (plot.series, along) if name]
    others = [name for name in others if name != along]
    split = _splitting(chosen, others, plot.series, slot, bars)
    implied = _telling(chosen, [name for name in others if name not in split])
    panels = [
        Panel(settings, _lines(members, plot.series, implied))
        for settings, members in _divide(chosen, split, slot, {})
    ]
    lines = [line for panel in panels for line in panel.lines]
    following = [n for n in implied if any(len(_values(ln.points, n)) > 1 for ln in lines)]
    return Layout(panels, along, curve, bars, following, absent, sources)


def selected(results: Sequence[Result], plot: Plot) -> list[Result]:
    return [r for r in results if all(_kept(r, *entry) for entry in plot.where.items())]


def varying(results: Sequence[Result]) -> list[str]:
    """Return what differs between some cells, the experiment's own axes first."""
    plans = cells.plans(results)
    names = ["run", "host", *cells.identifying(*plans), *(n for p in plans for n in p.cells[0])]
    return cells.varied(results, (name for name in names if name != FIO_JOBS))


def _telling(results: Sequence[Result], names: list[str]) -> list[str]:
    """Leave out what merely comes with an axis, as ring options do with an engine."""
    own = ["run", "host", "merge", "batch", *cells.identifying(*cells.plans(results))]
    runs = grouped(results, ["run"]).values()
    return [n for n in names if n in own or len({frozenset(_values(run, n)) for run in runs}) > 1]


def _values(results: Iterable[Result], name: str) -> list[Any]:
    return [v for v in dict.fromkeys(setting(result, name) for result in results) if v is not None]


def _capped(result: Result, name: str) -> bool:
    """Return whether the cell is also what any larger merge or batch gives."""
    plan = result.run.plan
    # With `groups`, the depth follows from merge. A user's own names mean what the user likes.
    return "groups" not in plan.axes and not plan.definition and submits_all(result.cell, name)


def _kept(result: Result, name: str, allowed: list[Any]) -> bool:
    own = setting(result, name)
    if own is None:
        return None in allowed or not applies(result.cell, name)
    if own in allowed or (_capped(result, name) and own < max(allowed)):
        return True
    return any(result.stands_for(name, value) for value in allowed)


def _splitting(
    results: Sequence[Result], names: list[str], series: str | None, slot: list[str], bars: bool
) -> list[str]:
    """Return the parameters that become panels: all but those that follow from the others."""
    kept = list(names)
    for name in reversed(names):
        rest = [other for other in kept if other != name]
        if len(grouped(results, [*slot, *rest])) < len(grouped(results, [*slot, *kept])):
            continue
        lines = grouped(results, [series, *rest]).values()
        # A number may change along a line, as merge does with depth, and so may the host among
        # those that shared out the cells. A drive or a kernel may not.
        free = numeric(results, [name]) or (name == "host" and all(r.run.shards for r in results))
        if bars or free or all(len(_values(ln, name)) < 2 for ln in lines):
            kept = rest
    return kept


def _divide(
    results: list[Result], names: list[str], slot: list[str], settings: Cell
) -> Iterator[tuple[Cell, list[Result]]]:
    if not names:
        if results:
            yield settings, results
        return
    name, rest = names[0], names[1:]
    # A cell stands in for other values too, unless its place on the plot has cells of those.
    rivals = {key: _values(group, name) for key, group in grouped(results, slot).items()}
    everywhere, upward, exact = set(), set(), defaultdict(list)
    for result in results:
        own, others = setting(result, name), rivals[tuple(setting(result, n) for n in slot)]
        if not others:
            everywhere.add(result)
        elif _capped(result, name) and own == max(others):
            upward.add(result)
        else:
            exact[own].append(result)
    largest = max((setting(result, name) for result in upward), default=None)
    if largest is not None and not any(v is not None and v >= largest for v in exact):
        exact[largest] = []
    values = list(exact)
    if None not in values and numeric(results, [name]):
        values.sort()
    for value in values or [None]:
        joined = {r for r in upward if value is not None and setting(r, name) <= value}
        members = everywhere | joined | set(exact[value])
        named = settings | {name: value} if values else settings
        yield from _divide([r for r in results if r in members], rest, slot, named)


def _lines(results: list[Result], series: str | None, implied: list[str]) -> list[Line]:
    groups = grouped(results, [series])
    lines = []
    for points in groups.values():
        settings = {series: setting(points[0], series)} if series else {}
        for name in implied:
            own = _values(points, name)
            if len(own) == 1 and len(_values(results, name)) > 1:
                settings[name] = own[0]
        lines.append(Line(settings, points))
    return lines


def _drawable(result: Result, name: str, metric: str) -> bool:
    """Return whether there is a value that an axis can reach, as it cannot C's DBL_MAX."""
    values = result.values(metric)
    if not values or max(map(abs, values)) >= 1e100:
        return False
    return quantities.estimate(result, name, metric) is not None
