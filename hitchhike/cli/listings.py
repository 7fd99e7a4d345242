"""The commands that list what there is: past runs, the cache, and the experiments that ship."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hitchhike.cli._options import PATH, table_or_json


def _print_json(found: Sequence[Any]) -> None:
    click.echo(json.dumps([entry._asdict() for entry in found], indent=2))


@click.command()
@click.argument("folder", type=PATH, required=False)
@table_or_json
def runs(folder: Path | None, form: str) -> None:
    """List the runs in a folder, by default runs/, with their states."""
    from hitchhike.model import progress
    from hitchhike.operations import listings, resume
    from hitchhike.results import terminal

    found = listings.runs(folder or resume.RUNS) if folder or resume.RUNS.is_dir() else []
    if form == "json":
        _print_json(found)
    elif found:
        lines = [["-" if value is None else str(value) for value in run] for run in found]
        headings = listings.PastRun._fields
        terminal.print_table(headings, lines, headings[:5])
    else:
        progress.say(f"There are no runs in {folder or resume.RUNS}.")


@click.command()
@table_or_json
def examples(form: str) -> None:
    """List the experiments that come with Hitchhike. `run` and `plan` take their names."""
    from hitchhike.operations import listings
    from hitchhike.results import terminal

    if form == "json":
        _print_json(listings.examples())
    else:
        headings = listings.Example._fields
        terminal.print_table(headings, listings.examples(), headings)


@click.command()
@click.option("--prune", is_flag=True, help="Remove the builds that later ones have replaced.")
@table_or_json
def cache(prune: bool, form: str) -> None:
    """Show what the cache of downloads and builds holds."""
    from hitchhike.builds import upkeep
    from hitchhike.model import paths, progress
    from hitchhike.model.units import format_capacity
    from hitchhike.results import terminal

    found = upkeep.survey()
    if prune:
        upkeep.prune()
        before, found = sum(kind.size for kind in found), upkeep.survey()
        progress.say(f"Freed {format_capacity(max(0, before - sum(kind.size for kind in found)))}.")
    if form == "json":
        _print_json(found)
        return
    lines = [
        [
            name,
            str(count),
            format_capacity(size),
            f"{stale}, {format_capacity(freed)}" if stale else "",
        ]
        for name, count, size, stale, freed in found
    ]
    if lines:
        terminal.print_table(["holds", "entries", "size", "not current"], lines, ["holds"])
    total, stale = sum(kind.size for kind in found), sum(kind.stale_size for kind in found)
    advice = f" --prune would free {format_capacity(stale)}." if stale else ""
    progress.say(f"{paths.cache()} takes {format_capacity(total)}.{advice}")


COMMANDS = (runs, examples, cache)
