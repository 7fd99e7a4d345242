"""The experiment language: checks a file's keys and converts its values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from hitchhike import collectors, workloads
from hitchhike.experiment import command, definitions, document
from hitchhike.experiment.document import Node
from hitchhike.experiment.values import Values, check_size
from hitchhike.model import histogram
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.metrics import Better
from hitchhike.model.plan import KINDS, Expectation, Kernel, Plot
from hitchhike.model.trial import OUTCOME, Cell
from hitchhike.model.units import parse_count, parse_figure_size
from hitchhike.results import kept, quantities, rows
from hitchhike.workloads import Workload

KEYS = (
    *("version", "name", "description", "workload", "command", "kernels", "repeat", "seed"),
    *("params", "host", "matrix", "exclude", "include", "baseline", "collect", "expect", "plots"),
    "rank",
)
EXPECT_KEYS = ("metric", "of", "against", "at_least", "at_most")
PLOT_KEYS = ("x", "y", "series", "where", "along", "title", "kind", "size")


@dataclass(frozen=True)
class Experiment:
    source: bytes
    name: str
    workload: str
    definition: dict[str, Any]
    kernels: dict[str, Kernel]
    repeat: int
    seed: int
    params: Cell
    matrix: list[list[Cell]]
    """For each axis, what each of its values sets."""
    exclude: list[Cell]
    include: list[Cell]
    baseline: Cell
    collect: list[str]
    expect: list[tuple[Expectation, str]]
    """Each with its place. Their pairs are not made yet."""
    plots: list[tuple[Plot, str]]
    rank: list[str]
    better: dict[str, Better]
    units: dict[str, str]
    places: dict[str, str]
    """The file and line of each top-level key, for errors that only planning finds."""
    only: dict[str, list[Any]] = field(default_factory=dict)
    """Keeps the cells that have one of these values."""
    changes: list[str] = field(default_factory=list)
    """The flags that have changed it."""


def load(path: Path) -> Experiment:
    source = document.read(path)
    root = replace(document.parse(source, str(path)), place=str(path))
    top = root.fields("an experiment", KEYS)
    _check_version(top["version"])
    name, definition = definitions.workload(top["workload"], top["command"], path.parent)
    workload = workloads.load(name, definition)
    _check_columns(workload, top["command" if name == "command" else "workload"])
    values = Values(name, workload, path.parent)
    params = values.cell(top["params"], "params")
    for setting, value in values.cell(Node({"host": top["host"]}, str(path)), "host").items():
        if params.setdefault(setting, value) != value:
            raise top["host"].error(f"'{setting}' is in both params and host", "Keep one.")
    collect = _collectors(top["collect"])
    reader = _Claims(values, workload, collect, has_baseline=bool(top["baseline"].value))
    better = command.declared(top["command"], "better", workload.metrics, get_args(Better))
    units = command.declared(top["command"], "units", workload.metrics)
    return Experiment(
        source=source,
        name=top["name"].text("name") if top["name"].value else path.stem,
        workload=name,
        definition=definition,
        kernels=definitions.kernels(top["kernels"], path.parent),
        repeat=_count(top["repeat"], "repeat", 1),
        seed=0 if top["seed"].value == "0" else _count(top["seed"], "seed", 0),
        params=params,
        matrix=_matrix(top["matrix"], values, params),
        exclude=[values.cell(node, "an exclude entry") for node in top["exclude"].items()],
        include=[values.cell(node, "an include entry") for node in top["include"].items()],
        baseline=values.cell(top["baseline"], "baseline"),
        collect=collect,
        expect=[(reader.expectation(node), node.place) for node in top["expect"].items()],
        plots=[(reader.plot(node), node.place) for node in top["plots"].items()],
        rank=list(dict.fromkeys(reader.metric(node, "rank") for node in top["rank"].items())),
        better=workload.better | better,
        units=workload.units | units,
        places={key: node.place for key, node in top.items()},
    )


def _check_version(node: Node) -> None:
    if node.value is None:
        raise node.error("the version is missing", "Add the line `version: 1`.")
    if node.text("version") not in ("1", "1.0"):
        raise node.error(
            f"unknown version '{node.value}'", "This release reads version 1. Is there a newer one?"
        )


def _check_columns(workload: Workload, node: Node) -> None:
    names = [*OUTCOME, *workload.defaults, *workload.metrics]
    if twice := [name for index, name in enumerate(names) if name in names[:index]]:
        raise node.error(f"the results already have a column '{twice[0]}'", "Use another name.")


def _count(node: Node, what: str, default: int) -> int:
    count = default if node.value is None else node.parsed(what, parse_count)
    check_size(count, node, what)
    return count


def _matrix(node: Node, values: Values, params: Cell) -> list[list[Cell]]:
    matrix, taken = [], dict.fromkeys(params, "both params and matrix")
    for child, axis in values.axes(node, "matrix"):
        for name in {name for part in axis for name in part}:
            if name in taken:
                raise child.error(f"'{name}' is in {taken[name]}", "Remove it from one.")
            taken[name] = "two axes"
        matrix.append(axis)
    return matrix


def _collectors(node: Node) -> list[str]:
    names = []
    for item in node.items():
        names.append(item.text("a collector").lower())
        if names[-1] not in (known := [*collectors.names(), *collectors.ALWAYS]):
            raise item.error(f"unknown collector '{names[-1]}'", suggest(names[-1], known))
    return [name for name in dict.fromkeys(names) if name not in collectors.ALWAYS]


def _known_metrics(workload: Workload, collect: list[str]) -> list[str]:
    """Return the metrics that an experiment may name."""
    collected = [metric for name in collect for metric in collectors.get(name).METRICS]
    return [*rows.METRICS, "instructions_per_op", *workload.metrics, *collected]


class _Claims:
    """Reads `expect`, `plots` and `rank`, which name metrics."""

    def __init__(
        self, values: Values, workload: Workload, collect: list[str], *, has_baseline: bool
    ) -> None:
        self._workload, self._has_baseline = workload, has_baseline
        self._values = values
        self._any_metric = not workload.metrics
        self._metrics = _known_metrics(workload, collect)

    def metric(self, node: Node, what: str) -> str:
        name = node.text(what)
        if name in self._metrics or self._any_metric:
            return name
        if name.lower() in self._metrics or histogram.percentile_of(name.lower()):
            return name.lower()
        remedy = suggest(name, self._metrics)
        for collector in collectors.names():
            if name in collectors.get(collector).METRICS:
                remedy = f"Add {collector} to collect."
        raise node.error(f"unknown metric '{name}'", remedy)

    def _quantity(self, node: Node, what: str) -> str:
        """Return a metric, or the column of its ratio to the baseline."""
        name = node.text(what)
        metric = quantities.behind(name.lower())
        if (
            self._any_metric
            or metric == name.lower()
            or name.lower() in map(str.lower, self._metrics)
        ):
            return self.metric(node, what)
        self.metric(replace(node, value=metric), what)
        if not self._has_baseline:
            raise node.error(f"{name} is a ratio to the baseline, and there is none", "Add one.")
        return name.lower()

    def _across(self, node: Node) -> str:
        """Return a plot's x: a parameter, or else a metric."""
        name = node.text("x").lower().removeprefix("host.")
        known = [*self._workload.defaults, *self._workload.common, "host", "run"]
        if name in known or "." in name:
            return name
        try:
            return self._quantity(node, "x")
        except InputError:
            remedy = suggest(name, [*known, *self._metrics])
            raise node.error(f"x: unknown parameter '{name}'", remedy) from None

    def expectation(self, node: Node) -> Expectation:
        given = node.fields("an expectation", EXPECT_KEYS)
        least, most = _ratio(given["at_least"], "at_least"), _ratio(given["at_most"], "at_most")
        if least is None and most is None:
            raise node.error("this expects nothing", "Add at_least or at_most.")
        if least is not None and most is not None and least > most:
            raise node.error("at_least is above at_most", "Swap them.")
        return Expectation(
            metric=self.metric(given["metric"], "metric"),
            of=self._values.cell(given["of"], "of"),
            against=self._values.cell(given["against"], "against"),
            pairs=[],
            at_least=least,
            at_most=most,
        )

    def plot(self, node: Node) -> Plot:
        given = node.fields("a plot", PLOT_KEYS)

        def column(key: str) -> str:
            return given[key].text(key).lower().removeprefix("host.")

        where = dict(given["where"].mapping("where"))
        allowed: dict[str, list[Any]] = {}
        if traced := where.pop("traced", None):
            allowed["traced"] = [traced.switch("traced")]
        for _, axis in self._values.axes(Node(where, node.place), "where"):
            for name, value in (item for part in axis for item in part.items()):
                allowed.setdefault(name, []).append(value)
        kind = column("kind") if given["kind"].value else None
        if kind not in (None, *KINDS):
            raise given["kind"].error(f"unknown kind of plot '{kind}'", suggest(kind, KINDS))
        if kind in ("cdf", "time"):
            if given["x"].value:
                raise given["x"].error(f"a {kind} plot has its own x", "Remove it.")
            x, y = "", _checked(given["y"], "y", kept.kind_of if kind == "cdf" else str)
        else:
            x, y = self._across(given["x"]), self._quantity(given["y"], "y")
        return Plot(
            x=x,
            y=y or "",
            kind=kind,
            size=_checked(given["size"], "size", parse_figure_size),
            series=column("series") if given["series"].value else None,
            where=allowed,
            along=column("along") if given["along"].value else None,
            title=given["title"].text("title") if given["title"].value else None,
        )


def _checked(node: Node, what: str, check: Callable[[str], object]) -> str | None:
    """Return a value that may be left out, as text."""
    if node.value is None:
        return None
    node.parsed(what, check)
    return node.text(what).lower()


def _ratio(node: Node, what: str) -> float | None:
    if node.value is None:
        return None
    try:
        number = float(node.text(what).lower().removesuffix("x"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise node.error(f"{what}: '{node.value}' is not a ratio", "Write it like 2 or 1.5x.")
    return number
