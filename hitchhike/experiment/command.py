"""The `command` section of an experiment, as a plan's `definition` has it."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from hitchhike.experiment.document import Node
from hitchhike.model.errors import suggest
from hitchhike.model.plan import SCRIPTS, TAKES
from hitchhike.model.units import MIB, parse_duration, parse_size

KEYS = (
    *("source", "sources", *SCRIPTS, "timeout", "window", "metrics", "better", "units"),
    *("keep", "readonly", "packages", "memory"),
)
SOURCE_KEYS = ("path", "commit", "patches")
WINDOW_KEYS = ("from", "to")
METRIC_KEYS = ("pattern", "take")
_LEAST_MEMORY = 128 * MIB


def definition(node: Node, folder: Path) -> dict[str, Any]:
    """A key that the file leaves out is left out here too, so that earlier plans compare equal."""
    given = node.fields("command", KEYS)
    if given["run"].value is None:
        raise node.error("there is no command to run", "Add `command: {run: ./program {device}}`.")
    found: dict[str, Any] = {}
    for name in SCRIPTS:
        if lines := _lines(given[name], name):
            found[name] = "\n".join(lines)
    readers: dict[str, Callable[[Node], object]] = {
        "source": lambda node: node.path("source", folder, directory=True),
        "sources": lambda node: _sources(node, folder, found.get("source")),
        "timeout": lambda node: node.parsed("timeout", parse_duration),
        "window": _window,
        "keep": lambda node: _lines(node, "keep"),
        "readonly": lambda node: node.switch("readonly"),
        "packages": lambda node: sorted(set(map(_package, node.items()))),
        "memory": _memory,
    }
    for key, read in readers.items():
        if given[key].value is not None:
            found[key] = read(given[key])
    return found | {"metrics": _metrics(given["metrics"])}


def _lines(node: Node, what: str) -> list[str]:
    if any(isinstance(line.value, dict) for line in node.items()):
        raise node.error(f"YAML reads {what} as a mapping", "Put the line in quotes.")
    return [line.text(what) for line in node.items()]


def _memory(node: Node) -> float:
    if (size := node.parsed("memory", parse_size)) < _LEAST_MEMORY:
        raise node.error("the lab needs 128MiB of memory at least", "Write it like 4GiB.")
    return size


def _package(node: Node) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name := node.text("a package")):
        raise node.error(f"'{name}' is no package's name", "Write them like [libtbb12, sqlite3].")
    return name


def _sources(node: Node, folder: Path, usual: str | None) -> dict[str, dict[str, Any]]:
    found = {}
    for name, child in node.mapping("sources").items():
        if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", name):
            raise child.error(
                f"'{name}' cannot name a source",
                "Use up to 64 letters, digits, dots, hyphens and underscores.",
            )
        given = child.fields(f"the source '{name}'", SOURCE_KEYS)
        path = given["path"].path("path", folder, directory=True) if given["path"].value else usual
        if not path:
            raise child.error(f"the source '{name}' has no path", "Add one, or set `source`.")
        found[name] = {
            "path": path,
            "commit": given["commit"].text("commit") if given["commit"].value else None,
            "patches": [item.path("a patch", folder) for item in given["patches"].items()],
        }
    return found


def _pattern(node: Node, what: str) -> str:
    pattern = node.exact or node.text(what)
    try:
        re.compile(pattern)
    except re.error as error:
        raise node.error(f"{what}: bad regular expression: {error}", "Correct it.") from None
    return pattern


def _window(node: Node) -> dict[str, str]:
    given = node.fields("window", WINDOW_KEYS)
    return {key: _pattern(edge, key) for key, edge in given.items() if edge.value is not None}


def _metrics(node: Node) -> dict[str, str | dict[str, str]] | str:
    if isinstance(node.value, str):
        if node.value.lower() != "json":
            raise node.error("metrics is `json` or a mapping", r"Write it like {ops: 'ops=(\d+)'}.")
        return "json"
    return {name: _metric(child, name) for name, child in node.mapping("metrics").items()}


def _metric(node: Node, name: str) -> str | dict[str, str]:
    if not isinstance(node.value, dict):
        return _pattern(node, name)
    given = node.fields(f"the metric '{name}'", METRIC_KEYS)
    if given["pattern"].value is None:
        raise node.error(f"the metric '{name}' has no pattern", r"Add `pattern: 'ops=(\d+)'`.")
    take = given["take"].text("take").lower() if given["take"].value else "last"
    if take not in TAKES:
        raise given["take"].error(f"{name}: cannot take '{take}'", suggest(take, TAKES))
    return {"pattern": _pattern(given["pattern"], name), "take": take}


def declared(
    command: Node, key: str, metrics: Collection[str], choices: Collection[str] = ()
) -> dict[str, Any]:
    """Return what the `command` section says of some of its metrics, under `better` or `units`."""
    found = {}
    for lowered, child in command.fields("command", KEYS)[key].mapping(key).items():
        # With `metrics: json` the program chooses the names, and their letter case.
        name, word = lowered if metrics else child.key, child.text(f"{key}: {lowered}")
        if metrics and name not in metrics:
            raise child.error(f"{key}: unknown metric '{name}'", suggest(name, metrics))
        if choices and word.lower() not in choices:
            raise child.error(f"{key}: {name} cannot be '{word}'", suggest(word, choices))
        found[name] = word.lower() if choices else word
    return found
