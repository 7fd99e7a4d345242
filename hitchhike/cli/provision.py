"""The commands that make servers ready, and say whether they are."""

import sys
from pathlib import Path

import click

from hitchhike.cli import _options
from hitchhike.model.text import shown

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@click.option("-i", "--inventory", required=True, type=_options.PATH, help="An Ansible inventory.")
@_options.limit
@click.option("--check", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--rollback", is_flag=True, help="Undo the kernel and the tuning.")
@_options.become
def provision(
    inventory: Path, limit: str | None, check: bool, rollback: bool, become_password: str | None
) -> None:
    """Install the kernel and tools on servers, tune and reboot them."""
    from hitchhike.operations.provision import provision
    from hitchhike.operations.where import Where

    outcomes = provision(
        Where(inventory, limit, become_password=become_password), check=check, rollback=rollback
    )
    done = "would change" if check else "rolled back" if rollback else "provisioned"
    for name, outcome in outcomes.items():
        if not outcome.error:
            kernel = f", on {outcome.release}" if outcome.release and not check else ""
            click.echo(shown(f"{name}: {done if outcome.changed else 'nothing to change'}{kernel}"))
    errors = [outcome.error for outcome in outcomes.values() if outcome.error]
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    sys.exit(min((error.exit_code for error in errors), default=0))


@click.command()
@click.option("-i", "--inventory", type=_options.PATH, help="Look at this inventory's hosts too.")
@_options.limit
@_options.become
def doctor(inventory: Path | None, limit: str | None, become_password: str | None) -> None:
    """Say whether this machine and the hosts are ready, with remedies."""
    from hitchhike.operations.doctor import doctor
    from hitchhike.operations.where import Where

    report = doctor(Where(inventory, limit, become_password=become_password))
    for name, findings in report:
        click.secho(shown(name), bold=True)
        for finding in findings:
            level = click.style(f"{finding.level:9}", fg=_COLOURS[finding.level])
            lines = [*shown(finding.text).splitlines(), *shown(finding.remedy).splitlines()]
            click.echo(f"  {level}" + f"\n{'':11}".join(lines))
    if any(finding.level == "problem" for _, findings in report for finding in findings):
        sys.exit(1)


COMMANDS = (provision, doctor)
