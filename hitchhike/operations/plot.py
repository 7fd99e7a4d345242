"""One figure of some runs, as `hitchhike plot` draws it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hitchhike.experiment import changes
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.plan import Plot
from hitchhike.model.units import parse_duration, parse_figure_size, parse_size, parse_switch
from hitchhike.results import cells, labels, plots, quantities, rundir
from hitchhike.results.cells import Result

_FORMATS = (".pdf", ".svg", ".png", ".eps")
_SPELLINGS: tuple[Callable[[str], object], ...] = (float, parse_size, parse_duration)


def write(directories: Sequence[Path], out: Path, plot: Plot, where: Sequence[str]) -> plots.Chart:
    """`where` has texts like `NAME=VALUE,VALUE`. Without a size, it takes a column or a page."""
    if out.suffix.lower() not in _FORMATS:
        raise InputError("unknown format", "Name a .pdf, .svg or .png file.", place=str(out))
    try:
        parse_figure_size(plot.size or "column")
    except ValueError as error:
        raise InputError(f"--size: {error}") from None
    results = cells.gather_all(rundir.read_all(directories))
    parameters = list(dict.fromkeys(["run", "host", *(name for r in results for name in r.cell)]))
    _check_names(results, plot, parameters)
    chart = plots.chart(results, replace(plot, where=_where(results, where, parameters)))
    if chart.empty:
        raise InputError(chart.caption)
    size = plot.size or ("column" if len(chart.layout.panels) == 1 else "page")
    chart = replace(chart, plot=replace(chart.plot, size=size))
    chart.save(out)
    return chart


def _check_names(results: Sequence[Result], plot: Plot, parameters: list[str]) -> None:
    for flag, name in (("--series", plot.series), ("--along", plot.along)):
        if name and name not in parameters:
            raise InputError(f"{flag}: unknown parameter '{name}'", suggest(name, parameters))
    if plot.of_times:
        if plot.x:
            raise InputError(f"a {plot.kind} plot has its own x", "Leave out --x, or use --series.")
        return
    if plot.x and plot.x == plot.series:
        raise InputError(f"{plot.x} cannot be both --x and --series", "Keep one.")
    for flag, name, others in (("--x", plot.x, parameters), ("--y", plot.y, [])):
        if name and name not in others:
            metric = quantities.metric(results, name)
            if metric not in (have := cells.available(results, [metric])):
                remedy = suggest(name, [*others, *have]) if others or have else ""
                raise InputError(f"{flag}: no trial has measured '{metric}'", remedy)
    if plot.kind == "bar" and plot.x and plot.x not in parameters:
        raise InputError(f"bars stand on a parameter, and {plot.x} is a metric", "Use --kind line.")


def _where(
    results: Sequence[Result], texts: Sequence[str], parameters: list[str]
) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for name, nodes in changes.assignments(texts, "--where"):
        if name not in parameters:
            raise nodes[0].error(f"unknown parameter '{name}'", suggest(name, parameters))
        values = list(dict.fromkeys(cells.setting(result, name) for result in results))
        for node in nodes:
            text = node.text(name)
            if not (meant := [value for value in values if _means(text, name, value)]):
                have = [labels.value(name, value) for value in values if value is not None]
                raise node.error(f"no cell has {name}={text}", f"They have {', '.join(have)}.")
            found.setdefault(name, []).extend(meant)
    return found


def _means(text: str, name: str, value: object) -> bool:
    """A stored run has values and no types, so any spelling that gives the value will do."""
    if value is None:
        return name == "rate" and text.lower() == "max"
    if isinstance(value, str):
        own = {value.lower(), labels.value(name, value).lower()}
        return text.lower() in own or (value.startswith("/") and value.endswith(f"/{text}"))
    for parse in (parse_switch,) if isinstance(value, bool) else _SPELLINGS:
        with suppress(ValueError):
            if parse(text) == value:
                return True
    return False
