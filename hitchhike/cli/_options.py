"""The options that several commands share, and the questions that they ask."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import click

from hitchhike.model.text import shown

# The operations report on a bad path themselves, with a remedy.
PATH = click.Path(path_type=Path, readable=False)

Command = Callable[..., None]

out = click.option(
    "--out", type=PATH, metavar="DIR", help="A new directory for the results.  [default: in runs/]"
)
detach = click.option("--detach", is_flag=True, help="Have the hosts carry on alone. See `status`.")
limit = click.option("--limit", metavar="HOSTS", help="Only the hosts that match this pattern.")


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
