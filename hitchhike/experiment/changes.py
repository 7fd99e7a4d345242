"""Changing or narrowing an experiment for one run, with `--set`, `--only` and `--repeat`."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hitchhike import workloads
from hitchhike.experiment import document
from hitchhike.experiment.document import Node
from hitchhike.experiment.schema import Experiment
from hitchhike.experiment.values import Values
from hitchhike.model.errors import InputError
from hitchhike.model.trial import Cell


@dataclass(frozen=True)
class Changes:
    """Each text is like `NAME=VALUE,VALUE`."""

    settings: Sequence[str] = ()
    only: Sequence[str] = ()
    repeat: int | None = None

    def flags(self) -> list[str]:
        found = [f"--set {shlex.quote(text)}" for text in self.settings]
        found += [f"--only {shlex.quote(text)}" for text in self.only]
        return found + ([f"--repeat {self.repeat}"] if self.repeat else [])


NONE = Changes()


def set_by(flags: Iterable[str]) -> list[str]:
    """Return the names that some of `Changes.flags` gave values to."""
    return [
        found[1].lower() for flag in flags if (found := re.match(r"--set '?\s*([^=\s]+)", flag))
    ]


def assignments(texts: Sequence[str], flag: str) -> Iterator[tuple[str, list[Node]]]:
    """Yield each name with its values. Those with commas of their own are written as in YAML."""
    for text in texts:
        name, equals, rest = (part.strip() for part in text.partition("="))
        place = f"{flag} {text}"
        if not (name and equals and rest):
            raise InputError("this sets nothing", "Write it like depth=64,256.", place=place)
        if rest[0] in "['\"":
            parsed = document.parse(f"[{rest}]".encode(errors="replace"), place).items()
            yield name.lower(), [replace(node, place=place) for node in parsed]
        else:
            yield name.lower(), [Node(word.strip() or None, place) for word in rest.split(",")]


def applied(experiment: Experiment, changes: Changes) -> Experiment:
    if not changes.flags():
        return experiment
    workload = workloads.load(experiment.workload, experiment.definition)
    values = Values(experiment.workload, workload, Path())  # Paths are typed where the user is.

    def converted(texts: Sequence[str], flag: str) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for key, nodes in assignments(texts, flag):
            for name, value in (item for node in nodes for item in values.one(key, node).items()):
                found[name] = list(dict.fromkeys([*found.get(name, ()), value]))
        return found

    for name, some in converted(changes.settings, "--set").items():
        experiment = _set(experiment, name, some)
    # A line of the file would mislead where the flags may be the cause.
    flags = " ".join(changes.flags())
    places = {key: f"{place}, with {flags}" for key, place in experiment.places.items()}
    only, repeat = converted(changes.only, "--only"), changes.repeat or experiment.repeat
    return replace(experiment, only=only, repeat=repeat, changes=changes.flags(), places=places)


def _set(experiment: Experiment, name: str, values: list[Any]) -> Experiment:
    """Give every cell these values, wherever the file had the parameter."""

    def without(cell: Cell) -> Cell:
        return {other: value for other, value in cell.items() if other != name}

    def has(cells: list[Cell]) -> bool:
        return any(name in cell for cell in cells)

    params, include = without(experiment.params), list(map(without, experiment.include))
    if len(values) == 1 and not any(map(has, [*experiment.matrix, experiment.include])):
        return replace(experiment, params=experiment.params | {name: values[0]})
    axis = [{name: value} for value in values]
    matrix = []
    for old in experiment.matrix:
        rest = list({tuple(without(part).items()): without(part) for part in old}.values())
        matrix += [axis, *([rest] if any(rest) else [])] if has(old) else [old]
    if axis not in matrix and (matrix or not include):
        matrix.append(axis)
    include = [entry | part for entry in include for part in axis]
    return replace(experiment, params=params, matrix=matrix, include=include)
