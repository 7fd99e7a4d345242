"""The commands that take or make an experiment."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hitchhike.cli import _options
from hitchhike.cli._options import PATH
from hitchhike.model.text import shown

if TYPE_CHECKING:
    from hitchhike.experiment.changes import Changes
    from hitchhike.operations.where import Where


@click.command()
@_options.experiment
@click.option(
    "--count-instructions", is_flag=True, help="Count instructions on the lab VM, instead of time."
)
@click.option("--extend", is_flag=True, help="Add the trials that an earlier run lacks.")
@_options.changing
@_options.detach
@_options.running
def run(
    file: Path,
    count_instructions: bool,
    extend: bool,
    changes: "Changes",
    detach: bool,
    out: Path | None,
    resume: bool,
    where: "Where",
) -> None:
    """Run an experiment, by default on the lab VM.

    FILE is an experiment file, or the name of one that comes with Hitchhike, such as `quickstart`.
    """
    from hitchhike.cli import _tables
    from hitchhike.operations import run as operation
    from hitchhike.operations.detached.start import start

    request = operation.Request(file, out, count_instructions, resume, extend, changes)
    if detach:
        path, lost = start([request], where)
        click.echo(path)
        click.echo(f"Follow it with: hitchhike status {path}, and then fetch or cancel.", err=True)
        sys.exit(1 if lost else 0)
    result = operation.run(request, where)
    _tables.print_run(result)
    sys.exit(0 if operation.succeeded(result) else 1)


@click.command()
@_options.out
def demo(out: Path | None) -> None:
    """Time and count the quickstart on the lab VM."""
    from hitchhike.cli import _tables
    from hitchhike.operations import demo as operation
    from hitchhike.operations.run import succeeded

    timed, counted = operation.demo(out)
    _tables.print_run(timed, counted=counted)
    sys.exit(0 if succeeded(timed) and succeeded(counted) else 1)


@click.command()
@_options.experiment
@_options.table_or_json
@_options.changing
def plan(file: Path, form: str, changes: "Changes") -> None:
    """Check an experiment, and show what it would do."""
    from hitchhike.operations.plan import preview

    found = preview(file, changes)
    if form == "table":
        from hitchhike.cli import _tables

        _tables.print_plan(found)
        if found.fills:
            fills = shown(", ".join(found.fills))
            print(f"Fills, if it has `erase: true` and is not yet filled: {fills}.")
        return
    summary = {"trials": found.plan.trials, "seconds": found.seconds and round(found.seconds)}
    drives = {"overwrites": found.overwrites, "fills": found.fills}
    # A cell a line. With `indent`, json takes ten times as long.
    cells = ",\n  ".join(map(json.dumps, found.plan.cells))
    click.echo(f'{{"cells": [\n  {cells}\n], {json.dumps(summary | drives)[1:]}')


@click.command()
@click.argument("directory", metavar="[DIR]", type=PATH, default=".")
def init(directory: Path) -> None:
    """Copy starter experiments, an inventory and the notebooks. Nothing is overwritten."""
    from hitchhike.operations import init as operation

    written, kept = operation.init(directory)
    for path in written:
        click.echo(path)
    for path in kept:
        click.echo(f"Kept as it was: {path}", err=True)


@click.command()
def schema() -> None:
    """Print the JSON Schema of experiment files, for editors."""
    from hitchhike.experiment import json_schema

    click.echo(json.dumps(json_schema.build(), indent=2))


COMMANDS = (run, plan, demo, init, schema)
