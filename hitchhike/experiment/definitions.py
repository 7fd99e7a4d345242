"""What an experiment brings of its own: a command or a workload module, and kernels."""

import re
from pathlib import Path
from typing import Any

from hitchhike import workloads
from hitchhike.experiment import command as command_section
from hitchhike.experiment.document import Node
from hitchhike.model import kconfig
from hitchhike.model.errors import suggest
from hitchhike.model.plan import KERNELS, Kernel

KERNEL_KEYS = ("patches", "config", "source", "series")


def workload(node: Node, command: Node, folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the workload's name, and the plan's `definition`."""
    if node.value is None:
        raise node.error("the workload is missing", "Add a line such as `workload: fio`.")
    name = node.text("workload")
    if command.value is not None and name.lower() != "command":
        raise command.error(f"the workload is {name}, not command", "Write `workload: command`.")
    if name.lower().endswith(".py"):
        return Path(name).name, {"module": node.path("workload", folder)}
    if name.lower() not in workloads.names():
        raise node.error(f"unknown workload '{name}'", suggest(name, workloads.names()))
    if name.lower() == "command":
        return "command", command_section.definition(command, folder)
    return name.lower(), {}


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
        source = given["source"].path("source", folder, directory=True)
        if not Path(source, "Kbuild").is_file():
            raise given["source"].error(f"{source} is not a Linux tree", "Name its top folder.")
    # A tree is built as it stands: it has the series or not, as its owner likes.
    series = given["series"].switch("series") if given["series"].value else source is None
    return Kernel(
        series=series,
        patches=[item.path("a patch", folder) for item in given["patches"].items()],
        config=dict(map(_option, given["config"].mapping("config").values())),
        source=source,
    )


def _option(node: Node) -> tuple[str, str]:
    try:
        return kconfig.option(node.key, node.text(node.key) if node.exact is None else node.exact)
    except ValueError as error:
        raise node.error(str(error)) from None
