"""The experiment language: checks a file's keys and converts its values."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from hitchhike import collectors, workloads
from hitchhike.experiment import definitions, document
from hitchhike.experiment.document import Node
from hitchhike.experiment.values import Values, check_size
from hitchhike.model.errors import suggest
from hitchhike.model.metrics import Better
from hitchhike.model.plan import Expectation, Kernel, Plot
from hitchhike.model.trial import OUTCOME, Cell
from hitchhike.model.units import parse_count
from hitchhike.results import rows
from hitchhike.workloads import Workload

KEYS = (
    *("version", "name", "description", "workload", "command", "kernels", "repeat", "seed"),
    *("params", "host", "matrix", "exclude", "include", "baseline", "collect", "expect", "plots"),
    "rank",
)
EXPECT_KEYS = ("metric", "of", "against", "at_least", "at_most")
PLOT_KEYS = ("x", "y", "series", "where", "along", "title")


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
    reader = _Claims(values, workload, collect)
    better = definitions.declared(top["command"], "better", workload.metrics, get_args(Better))
    units = definitions.declared(top["command"], "units", workload.metrics)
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
    try:
        count = parse_count(node.text(what)) if node.value is not None else default
    except ValueError as error:
        raise node.error(f"{what}: {error}") from None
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


def known_metrics(workload: Workload, collect: list[str]) -> list[str]:
    """Return the metrics that an experiment may name."""
    collected = [metric for name in collect for metric in collectors.get(name).METRICS]
    return [*rows.METRICS, "instructions_per_op", *workload.metrics, *collected]


class _Claims:
    """Reads `expect`, `plots` and `rank`, which name metrics."""

    def __init__(self, values: Values, workload: Workload, collect: list[str]) -> None:
        self._values = values
        self._any_metric = not workload.metrics
        self._metrics = known_metrics(workload, collect)

    def metric(self, node: Node, what: str) -> str:
        name = node.text(what)
        if name in self._metrics or self._any_metric:
            return name
        if name.lower() in self._metrics:
            return name.lower()
        remedy = suggest(name, self._metrics)
        for collector in collectors.names():
            if name in collectors.get(collector).METRICS:
                remedy = f"Add {collector} to collect."
        raise node.error(f"unknown metric '{name}'", remedy)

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
        kept: dict[str, list[Any]] = {}
        if traced := where.pop("traced", None):
            kept["traced"] = [traced.switch("traced")]
        for _, axis in self._values.axes(Node(where, node.place), "where"):
            for name, value in (item for part in axis for item in part.items()):
                kept.setdefault(name, []).append(value)
        return Plot(
            x=column("x"),
            y=self.metric(given["y"], "y"),
            series=column("series") if given["series"].value else None,
            where=kept,
            along=column("along") if given["along"].value else None,
            title=given["title"].text("title") if given["title"].value else None,
        )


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
