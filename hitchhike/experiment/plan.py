"""From a validated experiment to its cells, each paired with its baseline."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hitchhike import collectors, workloads
from hitchhike.experiment import pairing
from hitchhike.experiment.pairing import Entry
from hitchhike.experiment.schema import Experiment, known_metrics
from hitchhike.model.engines import CAPPED, has_limit, stands_for
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.plan import Expectation, Kernel, Plan, Plot
from hitchhike.model.trial import Cell
from hitchhike.results import labels
from hitchhike.workloads import Workload

MAX_TRIALS = 1_000_000
# For an `include` entry that leaves out what other cells name.
_UNLESS_GIVEN = {"kernel": "hitchhike", "auto_merge": False, "volume": "none"}


def make(experiment: Experiment, *, counted: bool = False) -> Plan:
    workload = workloads.load(experiment.workload, experiment.definition)
    tracers = [name for name in experiment.collect if collectors.apart(name)]
    combinations = math.prod(map(len, experiment.matrix)) + len(experiment.include)
    if (trials := combinations * experiment.repeat * (2 if tracers else 1)) > MAX_TRIALS:
        raise InputError(
            f"this makes {trials:,} trials, and the most is {MAX_TRIALS:,}",
            "Shorten the axes, or lower repeat.",
            place=experiment.places["matrix"],
        )
    named = [*itertools.chain(*itertools.chain(*experiment.matrix), *experiment.include)]
    # Engines that do not merge have no groups, only the depth that the groups stand for.
    follows = ["depth"] if "groups" in named and "depth" in workload.defaults else []
    axes = list(dict.fromkeys(named + follows))
    entries = _entries(experiment, workload, [*experiment.params, *named], counted)
    if tracers:
        entries = _with_twins(entries)
        axes.append("traced")
    cells = [entry.cell for entry in entries]
    traced = {metric for name in tracers for metric in collectors.get(name).METRICS}
    metrics = set(known_metrics(workload, experiment.collect))
    return Plan(
        name=experiment.name,
        workload=experiment.workload,
        repeat=experiment.repeat,
        cells=cells,
        axes=axes,
        baselines=_baselines(experiment, entries, axes),
        counted=counted,
        seed=experiment.seed,
        metrics=workload.headline,
        collect=experiment.collect,
        expect=[
            _paired(entry, place, experiment.baseline, entries, axes, entry.metric in traced)
            for entry, place in experiment.expect
        ],
        plots=[
            _checked(plot, place, cells, metrics if workload.metrics else {plot.x})
            for plot, place in experiment.plots
        ],
        rank=experiment.rank,
        kernels=_kernels(experiment, cells) if "kernel" in workload.common else {},
        definition=experiment.definition,
        meanings=workload.meanings | collectors.meanings(experiment.collect),
        better=experiment.better,
        units=experiment.units,
    )


def _entries(
    experiment: Experiment, workload: Workload, named: list[str], counted: bool
) -> list[Entry]:
    # Every cell has every column, if only as None.
    blank = dict.fromkeys(name for name in named if name not in workload.defaults)
    implied = {name: value for name, value in _UNLESS_GIVEN.items() if name in blank}
    implied |= workload.counted if counted else {}
    unique: dict[tuple[object, ...], Entry] = {}
    for given in _combinations(experiment, workload.defaults):
        whole = implied | given if implied else given
        try:
            cell = workload.resolve(whole)
        except ValueError as error:
            varied = any(name not in experiment.params for name in given)
            place = experiment.places["matrix" if varied else "params"]
            raise InputError(str(error), place=place) from None
        if blank:
            own = {name: value for name, value in cell.items() if name not in blank}
            cell = own | {name: cell.get(name) for name in blank}
        entry = unique.setdefault(tuple(cell.values()), Entry(len(unique), cell, []))
        asked = cell if experiment.definition else _as_asked(workload, whole, cell)
        if asked not in entry.asked:
            entry.asked.append(asked)
    if not unique:
        raise InputError(
            "every cell is excluded", "Remove an entry.", place=experiment.places["exclude"]
        )
    return list(unique.values())


def _as_asked(workload: Workload, given: Cell, cell: Cell) -> Cell:
    """Return a cell of our own workloads with the sizes that an engine without a limit has."""
    if has_limit(cell):
        with suppress(ValueError):
            free = workload.resolve(given | {"engine": "libaio"})
            return cell | {name: free[name] for name in CAPPED if cell.get(name) is not None}
    return cell


def _with_twins(entries: list[Entry]) -> list[Entry]:
    twins = itertools.product(({"traced": False}, {"traced": True}), entries)
    return [
        Entry(number, entry.cell | side, [form | side for form in entry.asked])
        for number, (side, entry) in enumerate(twins)
    ]


def _combinations(experiment: Experiment, defaults: Cell) -> Iterator[Cell]:
    if experiment.matrix or not experiment.include:
        for parts in itertools.product(*experiment.matrix):
            given = dict(experiment.params)
            for part in parts:
                given.update(part)
            whole = (defaults | given).items()
            if not any(entry.items() <= whole for entry in experiment.exclude):
                yield given
    for entry in experiment.include:
        yield experiment.params | entry


def _kernels(experiment: Experiment, cells: list[Cell]) -> dict[str, Kernel]:
    names = dict.fromkeys(cell["kernel"] for cell in cells if "kernel" in cell)
    for name in names:
        if name not in experiment.kernels:
            raise InputError(
                f"unknown kernel '{name}'",
                f"{suggest(name, experiment.kernels)} Define your own under `kernels`.",
                place=experiment.places["params" if "kernel" in experiment.params else "matrix"],
            )
    return {name: experiment.kernels[name] for name in names}


def _no_match(what: str, place: str) -> InputError:
    remedy = "Name values that the matrix has, of parameters that apply to that cell."
    return InputError(f"{what} matches no cell", remedy, place=place)


def _baselines(experiment: Experiment, entries: list[Entry], axes: list[str]) -> list[int | None]:
    if not experiment.baseline:
        return [None] * len(entries)
    partners = pairing.Partners(entries, experiment.baseline, axes)
    if not partners.picked:
        raise _no_match("the baseline", experiment.places["baseline"])
    return pairing.baselines(entries, partners)


def _paired(
    entry: Expectation,
    place: str,
    baseline: Cell,
    entries: list[Entry],
    axes: list[str],
    traced: bool,
) -> Expectation:
    against = entry.against or baseline
    if not against:
        raise InputError(
            "there is nothing to hold it against", "Add against, or a baseline.", place=place
        )
    for what, selector in (("`of`", entry.of), ("`against`", against)):
        if not pairing.select(entries, selector):
            raise _no_match(what, place)
    # Of a cell and its traced twin, only one has the metric.
    twin = {"traced": traced} if "traced" in axes else {}
    pairs = pairing.pairs(entries, entry.of | twin, against | twin, axes)
    if alone := pairing.unpaired(entries, entry.of | twin, against | twin, pairs):
        named = labels.settings(entries[alone[0]].cell, [name for name in axes if name != "traced"])
        raise InputError(
            f"the cell {named} has no partner that agrees with it on the other axes",
            "Add its partner, narrow `of`, or name more values under `against`.",
            place=place,
        )
    if not pairs:
        raise InputError(
            "`of` picks only the cells that it is held against", "Name others.", place=place
        )
    return replace(entry, against=against, pairs=pairs)


def _checked(plot: Plot, place: str, cells: list[Cell], metrics: set[str]) -> Plot:
    parameters = [*cells[0], "host"]
    columns = {"x": plot.x, "series": plot.series, "along": plot.along}
    for key, name in (*columns.items(), *(("where", name) for name in plot.where)):
        known = [*parameters, *sorted(metrics)] if key == "x" else parameters
        if name is not None and name not in known:
            raise InputError(
                f"{key}: unknown parameter '{name}'", suggest(name, known), place=place
            )

    def kept(cell: Cell, name: str) -> bool:
        return cell.get(name) is None or any(stands_for(cell, name, v) for v in plot.where[name])

    if not any(all(kept(cell, name) for name in plot.where) for cell in cells):
        raise _no_match("`where`", place)
    return plot
