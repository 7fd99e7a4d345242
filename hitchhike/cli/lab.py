"""The commands for a lab VM that stays up between runs."""

import os
import sys
from typing import Any

import click

from hitchhike.model.errors import RefusedError

_FLAVOR = click.option(
    "--flavor", default="lab", metavar="NAME", help="Which kernel: lab, stock, off, debug or trace."
)


@click.group()
def lab() -> None:
    """Manage the lab VM."""


@lab.command()
@_FLAVOR
@click.option("--cpus", type=click.IntRange(1, 16), default=1, show_default=True)
def up(flavor: str, cpus: int) -> None:
    """Start the VM, building it if need be."""
    from hitchhike.lab import hardware, vm

    if vm.current():
        click.echo("The lab VM is already up. To change it, first: hitchhike lab down", err=True)
        return
    vm.up(hardware.build(flavor, cpus=cpus))
    click.echo("The lab VM is up. Log in with: hitchhike lab ssh", err=True)


@lab.command()
def down() -> None:
    """Stop the VM, and forget all that was written in it."""
    from hitchhike.lab import vm

    click.echo("The lab VM is stopped." if vm.down() else "The lab VM was not up.", err=True)


@lab.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def ssh(command: tuple[str, ...]) -> None:
    """Log in to the VM as root, or run COMMAND there."""
    from hitchhike.hosts import ssh
    from hitchhike.hosts.inventory import from_variables
    from hitchhike.lab import hardware

    os.execvp("ssh", [*ssh.command(from_variables(hardware.NAME, _variables())), *command])


@lab.command()
def inventory() -> None:
    """Print the running VM as an Ansible inventory."""
    from ruamel.yaml import YAML

    from hitchhike.lab import hardware

    yaml = YAML()
    yaml.width = sys.maxsize
    yaml.dump({"all": {"hosts": {hardware.NAME: _variables()}}}, sys.stdout)


@lab.command()
@_FLAVOR
def kernel(flavor: str) -> None:
    """Print the path of the bzImage, building it if need be."""
    from hitchhike.builds import kernel

    click.echo(kernel.build(flavor))


def _variables() -> dict[str, Any]:
    from hitchhike.lab import vm

    if not (variables := vm.current()):
        raise RefusedError("the lab VM is not up", "Start it with: hitchhike lab up")
    return variables


COMMANDS = (lab,)
