"""The command that installs the libraries and programs on this machine."""

from pathlib import Path

import click

from hitchhike.cli import _options


@click.command()
@click.option("--prefix", required=True, type=_options.PATH, metavar="DIR", help="Where they go.")
@click.option(
    "--applications",
    metavar="NAMES",
    help="Such as graph,btree, or none.  [default: all that can be built here]",
)
def tools(prefix: Path, applications: str | None) -> None:
    """Install the libraries, their headers and the programs on this machine."""
    from hitchhike.model import progress
    from hitchhike.operations.tools import install

    names = None
    if applications is not None:
        names = [name for name in applications.replace(",", " ").split() if name != "none"]
    for note in install(prefix.expanduser(), names):
        progress.say(f"Warning: {note}")
    progress.say(f"The tools are in {prefix}")


COMMANDS = (tools,)
