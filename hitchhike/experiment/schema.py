"""The experiment language: checks a file's keys and converts its values."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hitchhike import workloads
from hitchhike.experiment import document
from hitchhike.experiment.document import Node
from hitchhike.model.errors import suggest
from hitchhike.model.trial import Cell
from hitchhike.model.units import parse_count

_KEYS = (
    *("version", "name", "workload", "repeat"),
    *("params", "matrix", "exclude", "include", "baseline"),
)
# Names that the language sets aside. Ignoring one would run another experiment than was meant.
_RESERVED_KEYS = ("collect", "expect", "plots", "kernels", "command", "host")
_RESERVED_PARAMS = ("fio", "kernel", "auto_merge", "host")
_RESERVED_WORKLOADS = ("graph", "btree", "rocksdb", "command")


@dataclass(frozen=True)
class Experiment:
    source: bytes
    name: str
    workload: str
    repeat: int
    params: Cell
    matrix: dict[str, list[Any]]
    exclude: list[Cell]
    include: list[Cell]
    baseline: Cell
    places: dict[str, str]
    """The file and line of each top-level key, for errors that only planning finds."""


def load(path: Path) -> Experiment:
    source = document.read(path)
    root = document.parse(source, str(path))
    top = {key: Node(None, str(path)) for key in _KEYS} | root.mapping("an experiment")
    for key, node in top.items():
        _check_name("key", key, node, _KEYS, _RESERVED_KEYS)
    _check_version(top["version"])
    workload = _workload(top["workload"])
    values = _Values(workload, path.parent)
    params = values.cell(top["params"], "params")
    matrix = {}
    for name, node in top["matrix"].mapping("matrix").items():
        if not node.items():
            raise node.error(f"the axis '{name}' has no values", "List some, or remove it.")
        if name in params:
            raise node.error(f"'{name}' is in both params and matrix", "Remove it from one.")
        matrix[name] = list(dict.fromkeys(values.one(name, item) for item in node.items()))
    return Experiment(
        source=source,
        name=top["name"].text("name") if top["name"].value else path.stem,
        workload=workload,
        repeat=_repeat(top["repeat"]),
        params=params,
        matrix=matrix,
        exclude=[values.cell(node, "an exclude entry") for node in top["exclude"].items()],
        include=[values.cell(node, "an include entry") for node in top["include"].items()],
        baseline=values.cell(top["baseline"], "baseline"),
        places={key: node.place for key, node in top.items()},
    )


def _check_name(
    kind: str, name: str, node: Node, known: Collection[str], reserved: Collection[str]
) -> None:
    if name in reserved:
        raise node.error(
            f"the {kind} '{name}' is not supported in this release",
            f"This release has: {', '.join(known)}.",
        )
    if name not in known:
        raise node.error(f"unknown {kind} '{name}'", suggest(name, known))


def _check_version(node: Node) -> None:
    if node.value is None:
        raise node.error("the version is missing", "Add the line `version: 1`.")
    if node.text("version") not in ("1", "1.0"):
        raise node.error(
            f"unknown version '{node.value}'", "This release reads version 1. Is there a newer one?"
        )


def _workload(node: Node) -> str:
    if node.value is None:
        raise node.error("the workload is missing", "Add a line such as `workload: fio`.")
    name = node.text("workload").lower()
    reserved = [name] if name.endswith(".py") else _RESERVED_WORKLOADS
    _check_name("workload", name, node, workloads.names(), reserved)
    return name


def _repeat(node: Node) -> int:
    try:
        return parse_count(node.text("repeat")) if node.value is not None else 1
    except ValueError as error:
        raise node.error(f"repeat: {error}") from None


class _Values:
    """Converts parameter values by a workload's schema."""

    def __init__(self, workload: str, folder: Path) -> None:
        self.model = workloads.get(workload).Params
        self.folder = folder

    def cell(self, node: Node, what: str) -> Cell:
        return {name: self.one(name, child) for name, child in node.mapping(what).items()}

    def one(self, name: str, node: Node) -> Any:
        _check_name("parameter", name, node, self.model.model_fields, _RESERVED_PARAMS)
        try:
            value = getattr(self.model.model_validate({name: node.text(name)}), name)
        except ValidationError as error:
            message = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise node.error(message if name in message else f"{name}: {message}") from None
        if name == "directory":
            # Not resolve(): the path may be on another machine, where our links mean nothing.
            return os.path.normpath((self.folder / Path(value).expanduser()).absolute())
        return value
