"""The command line. Commands parse, call an operation and print; they import it when called.

Each public module here is a group of commands, which it lists in COMMANDS.
"""

import importlib
import pkgutil

import click

from hitchhike.cli import _options
from hitchhike.cli._program import Program

__all__ = ["Program", "main"]


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hitchhike")
@_options.verbose
def main() -> None:
    """Run storage experiments with Hitchhike, a Linux fast path for batched NVMe reads."""


for module in pkgutil.iter_modules(__path__):
    if not module.name.startswith("_"):
        for command in importlib.import_module(f"{__name__}.{module.name}").COMMANDS:
            main.add_command(_options.verbose(command))
