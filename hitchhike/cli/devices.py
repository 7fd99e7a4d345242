"""The command that lists drives."""

import json
import sys
from pathlib import Path

import click

from hitchhike.cli import _options


@click.command()
@click.option("-i", "--inventory", type=_options.PATH, required=True, help="An Ansible inventory.")
@_options.limit
@click.option("--write", is_flag=True, help="Add the unused drives to it, with `erase: false`.")
@_options.table_or_json
@_options.become
def devices(
    inventory: Path, limit: str | None, write: bool, form: str, become_password: str | None
) -> None:
    """List the hosts' drives, their ids, and whether they are in use. No drive is written."""
    from hitchhike.model.units import format_capacity
    from hitchhike.operations.devices import survey
    from hitchhike.operations.where import Where
    from hitchhike.results import terminal

    found, errors = survey(Where(inventory, limit, become_password=become_password), write)
    if form == "json":
        rows = [
            {"host": f.host, "name": f.name, "erase": f.erase}
            | {key: getattr(f.drive, key) for key in ("id", "path", "model", "serial", "size")}
            | {"in_use": bool(f.usage.uses), "uses": f.usage.uses, "holds": f.usage.foreign}
            for f in found
        ]
        click.echo(json.dumps(rows, indent=2))
    else:
        headings = ["host", "name", "erase", "id", "now", "size", "state"]
        lines = []
        for f in found:
            state = f"unused, holds {', '.join(f.usage.foreign)}" if f.usage.foreign else "unused"
            state = f"in use: {'; '.join(f.usage.uses[:2])}" if f.usage.uses else state
            listed = [f.name, str(f.erase).lower()] if f.name else ["-", "-"]
            size = format_capacity(f.drive.size)
            lines.append([f.host, *listed, f.drive.id, f.drive.path, size, state])
        terminal.print_table(headings, lines, set(headings) - {"size"})
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    sys.exit(1 if errors else 0)


COMMANDS = (devices,)
