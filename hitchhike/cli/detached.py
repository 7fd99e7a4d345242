"""The commands that follow a detached run."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from hitchhike.cli import _options

_COLUMNS = ("host", "phase", "planned", "ok", "failed", "skipped", "detail")
_MOVED = "The inventory, if it has moved since the run began."


def _following(name: str, purpose: str) -> click.Command:
    @click.command(name, help=purpose)
    @click.argument("directory", metavar="DIR", type=_options.PATH)
    @click.option("-i", "--inventory", type=_options.PATH, help=_MOVED)
    @_options.table_or_json
    @_options.become
    def command(
        directory: Path, inventory: Path | None, form: str, become_password: str | None
    ) -> None:
        from hitchhike.operations.detached import follow
        from hitchhike.operations.where import Where
        from hitchhike.results import terminal

        action = {"status": follow.status, "fetch": follow.fetch, "cancel": follow.cancel}[name]
        hosts = action(directory, Where(inventory, become_password=become_password))
        if form == "json":
            click.echo(json.dumps(list(map(asdict, hosts)), indent=2))
        else:
            lines = [[str(getattr(host, column)) for column in _COLUMNS] for host in hosts]
            terminal.print_table(_COLUMNS, lines, ("host", "phase", "detail"))
        sys.exit(0 if all(host.well for host in hosts) and follow.as_expected(directory) else 1)

    return command


COMMANDS = (
    _following("status", "Show how far a detached run has come."),
    _following("fetch", "Bring a detached run's results so far into its directory."),
    _following("cancel", "End a detached run, and fetch what it has."),
)
