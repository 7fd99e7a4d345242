"""What an experiment brings of its own: a command or a workload module, and kernels."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hitchhike import workloads
from hitchhike.experiment.document import Node
from hitchhike.model import kconfig, paths
from hitchhike.model.errors import suggest
from hitchhike.model.plan import KERNELS, SCRIPTS, Kernel
from hitchhike.model.units import parse_duration

COMMAND_KEYS = ("source", *SCRIPTS, "timeout", "metrics", "better", "units")
KERNEL_KEYS = ("patches", "config", "source", "series")


def workload(node: Node, command: Node, folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the workload's name, and the plan's `definition`."""
    if node.value is None:
        raise node.error("the workload is missing", "Add a line such as `workload: fio`.")
    name = node.text("workload")
    if command.value is not None and name.lower() != "command":
        raise command.error(f"the workload is {name}, not command", "Write `workload: command`.")
    if name.lower().endswith(".py"):
        return Path(name).name, {"module": _path(node, "workload", folder)}
    if name.lower() not in workloads.names():
        raise node.error(f"unknown workload '{name}'", suggest(name, workloads.names()))
    return name.lower(), _command(command, folder) if name.lower() == "command" else {}


def _path(node: Node, what: str, folder: Path, *, directory: bool = False) -> str:
    path = Path(paths.located(node.text(what), folder))
    if not (path.is_dir() if directory else path.is_file()):
        kind = "folder" if directory else "file"
        raise node.error(f"no such {kind}: {path}", "Paths are relative to the experiment file.")
    return str(path)


def _command(node: Node, folder: Path) -> dict[str, Any]:
    given = node.fields("command", COMMAND_KEYS)
    if given["run"].value is None:
        raise node.error("there is no command to run", "Add `command: {run: ./program {device}}`.")
    found: dict[str, Any] = {}
    for name in SCRIPTS:
        if any(isinstance(line.value, dict) for line in given[name].items()):
            raise given[name].error(f"YAML reads {name} as a mapping", "Put the line in quotes.")
        if lines := [line.text(name) for line in given[name].items()]:
            found[name] = "\n".join(lines)
    if given["source"].value is not None:
        found["source"] = _path(given["source"], "source", folder, directory=True)
    if given["timeout"].value is not None:
        try:
            found["timeout"] = parse_duration(given["timeout"].text("timeout"))
        except ValueError as error:
            raise given["timeout"].error(str(error)) from None
    return found | {"metrics": _metrics(given["metrics"])}


def _metrics(node: Node) -> dict[str, str] | str:
    if isinstance(node.value, str):
        if node.value.lower() != "json":
            raise node.error("metrics is `json` or a mapping", r"Write it like {ops: 'ops=(\d+)'}.")
        return "json"
    patterns = {}
    for name, child in node.mapping("metrics").items():
        patterns[name] = child.exact or child.text(name)
        try:
            re.compile(patterns[name])
        except re.error as error:
            raise child.error(f"{name}: bad regular expression: {error}", "Correct it.") from None
    return patterns


def declared(
    command: Node, key: str, metrics: Collection[str], choices: Collection[str] = ()
) -> dict[str, Any]:
    """Return what the `command` section says of some of its metrics, under `better` or `units`."""
    found = {}
    for lowered, child in command.fields("command", COMMAND_KEYS)[key].mapping(key).items():
        # With `metrics: json` the program chooses the names, and their letter case.
        name, word = lowered if metrics else child.key, child.text(f"{key}: {lowered}")
        if metrics and name not in metrics:
            raise child.error(f"{key}: unknown metric '{name}'", suggest(name, metrics))
        if choices and word.lower() not in choices:
            raise child.error(f"{key}: {name} cannot be '{word}'", suggest(word, choices))
        found[name] = word.lower() if choices else word
    return found


def kernels(node: Node, folder: Path) -> dict[str, Kernel]:
    """Return all that a cell may name: ours, and the user's variants."""
    found = dict(KERNELS)
    for name, child in node.mapping("kernels").items():
        if name in KERNELS:
            raise child.error(f"the kernel '{name}' is built in", "Give yours another name.")
        if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,23}", name):
            raise child.error(
                f"'{name}' cannot be part of a kernel's release",
                "Use up to 24 letters, digits, dots, hyphens and underscores.",
            )
        found[name] = _kernel(child.fields(f"the kernel '{name}'", KERNEL_KEYS), folder)
    return found


def _kernel(given: dict[str, Node], folder: Path) -> Kernel:
    source = None
    if given["source"].value is not None:
        source = _path(given["source"], "source", folder, directory=True)
        if not Path(source, "Kbuild").is_file():
            raise given["source"].error(f"{source} is not a Linux tree", "Name its top folder.")
    # A tree is built as it stands: it has the series or not, as its owner likes.
    series = given["series"].switch("series") if given["series"].value else source is None
    return Kernel(
        series=series,
        patches=[_path(item, "a patch", folder) for item in given["patches"].items()],
        config=dict(map(_option, given["config"].mapping("config").values())),
        source=source,
    )


def _option(node: Node) -> tuple[str, str]:
    try:
        return kconfig.option(node.key, node.text(node.key) if node.exact is None else node.exact)
    except ValueError as error:
        raise node.error(str(error)) from None
