"""The options that several commands share, and the questions that they ask."""

import glob
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from hitchhike.model.text import shown

# The operations report on a bad path themselves, with a remedy.
PATH = click.Path(path_type=Path, readable=False)

Command = Callable[..., None]

out = click.option(
    "--out", type=PATH, metavar="DIR", help="A new directory for the results.  [default: in runs/]"
)
detach = click.option("--detach", is_flag=True, help="Have the hosts carry on alone. See `status`.")
limit = click.option("--limit", metavar="HOSTS", help="Only the hosts that match this pattern.")
table_or_json = click.option(
    "--format", "form", type=click.Choice(["table", "json"]), default="table"
)


def _show_commands(_context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from hitchhike.model import progress

        progress.show_commands()


verbose = click.option(
    *("-v", "--verbose"),
    is_flag=True,
    expose_value=False,
    callback=_show_commands,
    help="Print the commands that are run.",
)


def _experiments(
    _context: click.Context, _argument: click.Parameter, start: str
) -> list[CompletionItem]:
    """Offer the shell's files, or if none starts so, the experiments that come with Hitchhike."""
    from hitchhike.model import paths

    folder = paths.data("experiments")
    names = sorted(str(path.relative_to(folder).with_suffix("")) for path in folder.rglob("*.yaml"))
    shipped = [CompletionItem(name) for name in names if name.startswith(start)]
    if not shipped or not start or any(Path().glob(f"{glob.escape(start)}*")):
        return [CompletionItem(start, type="file")]
    return shipped


experiment = click.argument("file", type=PATH, shell_complete=_experiments)


def changing(command: Command) -> Command:
    """Add the flags that change an experiment for one run, and pass the command `changes`."""
    values = "NAME=VALUE[,VALUE]"

    @click.option("--set", "settings", multiple=True, metavar=values, help="Give every cell these.")
    @click.option("--only", multiple=True, metavar=values, help="Keep the cells that have these.")
    @click.option("--repeat", type=click.IntRange(1), metavar="N", help="In place of the file's.")
    @wraps(command)
    def changed(
        settings: tuple[str, ...], only: tuple[str, ...], repeat: int | None, **others: object
    ) -> None:
        from hitchhike.experiment.changes import Changes

        command(changes=Changes(settings, only, repeat), **others)

    return changed


def become(command: Command) -> Command:
    """Add --ask-become-pass, and pass the command `become_password`."""

    @click.option("-K", "--ask-become-pass", is_flag=True, help="Ask for sudo's password.")
    @wraps(command)
    def asking(ask_become_pass: bool, **others: object) -> None:
        password = None
        if ask_become_pass:
            password = click.prompt("Password for sudo", hide_input=True, err=True)
        command(become_password=password, **others)

    return asking


def typed(warning: str, word: str) -> bool:
    """Have the user agree to a loss by typing a word. Without a terminal, nobody has."""
    if not sys.stdin.isatty():
        return False
    click.echo(shown(warning, height=None), err=True)
    question = f"All of it will be lost. To go on, type {shown(word)}"
    return bool(click.prompt(question, default="", show_default=False, err=True).strip() == word)


def running(command: Command) -> Command:
    """Add the flags of `run`, and pass the command `out`, `resume` and `where`."""

    @click.option(
        "-i", "--inventory", type=PATH, help="Run on the hosts of this Ansible inventory."
    )
    @limit
    @click.option("--shard", is_flag=True, help="Divide the cells among like hosts.")
    @click.option("--local", is_flag=True, help="Run on this machine, without SSH.")
    @out
    @click.option(
        "--resume", is_flag=True, help="Go on with an earlier run, and retry what failed."
    )
    @click.option("-y", "--yes", is_flag=True, help="Erase others' file systems without asking.")
    @become
    @wraps(command)
    def placed(
        inventory: Path | None,
        limit: str | None,
        shard: bool,
        local: bool,
        yes: bool,
        become_password: str | None,
        **others: object,
    ) -> None:
        from hitchhike.operations.where import Where

        confirm = (lambda *_: True) if yes else typed
        command(where=Where(inventory, limit, local, shard, confirm, become_password), **others)

    return placed
