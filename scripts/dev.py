"""The developer's commands behind the Makefile: sources, builds and the kernel tree."""

import subprocess
import sys

import click

from hitchhike.builds import apps, kernel_tree, sources
from hitchhike.cli import Program
from hitchhike.hosts import ssh
from hitchhike.lab import hardware, vm
from hitchhike.model import progress

_FLAVOR = click.option("--flavor", default="lab")


@click.group(cls=Program)
def main() -> None:
    """Commands for working on Hitchhike itself. Those that build print the result's path."""


@main.command()
@click.argument("name", type=click.Choice(list(sources.PINNED)))
def tarball(name: str) -> None:
    """Fetch and verify an upstream tarball."""
    click.echo(sources.tarball(name))


@main.command()
def linux() -> None:
    """Fetch and unpack the unpatched Linux source."""
    click.echo(sources.linux())


@main.command("apps")
def build_apps() -> None:
    """Build the tools and libraries."""
    click.echo(apps.build())


@main.command()
def tree() -> None:
    """Apply the series to the git tree."""
    click.echo(kernel_tree.apply())


@main.command()
def export() -> None:
    """Write the git tree's commits to kernel/patches."""
    progress.say(f"Patches exported: {len(kernel_tree.export())}")


@main.command()
@_FLAVOR
def build(flavor: str) -> None:
    """Build the git tree as it stands."""
    click.echo(kernel_tree.build(flavor))


@main.command()
@_FLAVOR
@click.option("--command", envvar="CMD", help="Run this there, instead of a shell.")
def boot(flavor: str, command: str | None) -> None:
    """Build the git tree, boot it in a lab VM and log in."""
    with vm.running(hardware.build(kernel_tree.build(flavor))) as spec:
        sys.exit(subprocess.run([*ssh.command(spec), *([command] if command else [])]).returncode)


@main.command()
def checkpatch() -> None:
    """Check the style of the series."""
    sys.exit(0 if kernel_tree.checkpatch() else 1)


if __name__ == "__main__":
    main()
