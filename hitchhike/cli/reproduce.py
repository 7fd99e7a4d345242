"""The command that reproduces the paper."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hitchhike.cli import _options
from hitchhike.cli._options import PATH
from hitchhike.model.errors import HitchhikeError, InputError
from hitchhike.model.text import shown

if TYPE_CHECKING:
    from hitchhike.operations.reproduce import Prepared
    from hitchhike.operations.where import Where
    from hitchhike.results.tables import Table


def _budget(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    from hitchhike.model.units import parse_duration

    if text is None:
        return None
    try:
        # A bare 14 would be seconds, and nobody means that.
        if text.strip()[-1:].isalpha() and 0 < (seconds := parse_duration(text)) < 1e9:
            return seconds
    except ValueError:
        pass
    raise InputError(f"--budget: '{text}' is not a length of time", "Write it like 14h or 90m.")


@click.command()
@click.option(
    "--figure", "figures", metavar="N", multiple=True, help="Only this one, such as 9, 10a or eq1."
)
@click.option("--quick", is_flag=True, help="A few points of each figure, one short trial each.")
@click.option("--budget", metavar="TIME", callback=_budget, help="Stop within a time such as 14h.")
@click.option("--graphs", type=PATH, metavar="DIR", help="Where Figure 14's real graphs are.")
@click.option(
    "--device",
    "devices",
    metavar="NAME",
    multiple=True,
    help="Use this drive, and any further ones in Figures 10a and 12a.  [default: one a model]",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show the time, the drives to erase and the claims that can be decided, and stop.",
)
@click.option("--report", type=PATH, metavar="DIR", help="Run nothing: report on an earlier one.")
@_options.detach
@_options.running
def reproduce(
    figures: tuple[str, ...],
    quick: bool,
    budget: float | None,
    graphs: Path | None,
    devices: tuple[str, ...],
    dry_run: bool,
    report: Path | None,
    detach: bool,
    out: Path | None,
    resume: bool,
    where: "Where",
) -> None:
    """Run the paper's experiments, and give a verdict on each claim.

    Without -i they run on the lab VM, whose times and verdicts are modelled.
    """
    from hitchhike.operations import reproduce as operation

    if report:
        others = (figures, quick, budget, graphs, devices, dry_run, detach, resume)
        if any(others) or not where.own_lab or where.become_password:
            raise InputError("--report runs nothing", "Give it no other option but --out.")
        _conclude(report, out)
        return
    if detach:
        where.check_outlives_us()
    choice = operation.Choice(figures, quick, graphs, devices)
    prepared = operation.prepare(where, choice, out, resume=resume, dry_run=dry_run)
    _announce(prepared, budget, aside=not dry_run)
    if dry_run:
        return
    directory = prepared.directory
    if detach:
        taken = operation.hand_over(prepared, budget)
        then = f"hitchhike fetch {directory}; hitchhike reproduce --report {directory}"
        click.echo(f"To look in: hitchhike status {directory}\nFor the verdicts: {then}", err=True)
        click.echo(directory)
        sys.exit(0 if taken else 1)
    try:
        stayed_up = operation.go_through(prepared, budget)
    except (HitchhikeError, KeyboardInterrupt):
        click.echo(f"To go on, add: --resume --out {directory}", err=True)
        click.echo(f"For the verdicts so far: hitchhike reproduce --report {directory}", err=True)
        raise
    sys.exit(0 if _conclude(directory) and stayed_up else 1)


def _announce(prepared: "Prepared", budget: float | None, *, aside: bool) -> None:
    """Say what is to come. Where verdicts follow, they alone go to stdout."""
    from contextlib import redirect_stdout

    from hitchhike.model.units import format_duration
    from hitchhike.results import terminal
    from hitchhike.results.paper import report

    steps = prepared.steps
    times = [step.left() for step in steps]
    lines = [
        [step.name, ", ".join(step.figures), f"{step.trials:,}", format_duration(seconds)]
        for step, seconds in zip(steps, times, strict=True)
    ]
    first = sum(step.left() - step.left(1) for step in steps)
    words = [f"Time: about {format_duration(sum(times))} per host, builds aside."]
    if first and any(step.left(1) for step in steps):
        words[0] += f" Every figure has one repeat after {format_duration(first)}."
    if budget and budget < sum(times):
        outcome = (
            "Later figures may get no trial" if budget < first else "Later repeats are dropped"
        )
        words.append(f"Budget: {format_duration(budget)}. {outcome}.")
    none = "nothing but the lab VM's own drives" if prepared.where.own_lab else "nothing"
    words += [f"Erases: {drive}." for drive in prepared.overwritten or [none]]
    decided = sum(not prospect.obstacle for prospect in prepared.prospects)
    how = ", by a model" if prepared.manifest.modelled else ""
    words.append(f"Claims that it can decide{how}: {decided} of {len(prepared.prospects)}.")
    words += prepared.manifest.notes
    words += [f"Skipping: {why}" for why in prepared.skips]
    words += [f"Skipping {name}: {why}" for name, why in prepared.manifest.left_out.items()]
    with redirect_stdout(sys.stderr if aside else sys.stdout):
        if not aside:
            terminal.print_tables(report.outlook(prepared.prospects))
            print()
        terminal.print_table(["run", "figures", "trials", "time"], lines, ["run", "figures"])
        words = [shown(line).replace("\n", "\n  ") for line in words]
        print("", *words, sep="\n", end="\n\n" if aside else "\n")


def _conclude(directory: Path, out: Path | None = None) -> bool:
    from hitchhike.operations.reproduce import conclude
    from hitchhike.results import terminal
    from hitchhike.results.paper import report

    found = conclude(directory, out=out)
    print(*map(shown, report.state(found.reproduction)), sep="\n")
    for checked in report.checked(found.checks):
        print()
        terminal.print_tables(checked)
    for part in report.summary(found.reproduction, found.verdicts):
        print()
        if isinstance(part, str):
            print(shown(part))
        else:
            terminal.print_tables(_narrowed(part) if sys.stdout.isatty() else part)
    click.echo(f"The report is {found.report}, and its figures are beside it as PDF.", err=True)
    return found.succeeded


def _narrowed(table: "Table") -> "Table":
    """Wrap the words of the claims, as far as the terminal's width asks for it."""
    import shutil
    import textwrap
    from dataclasses import replace

    place, columns = table.headings.index("claim"), zip(table.headings, *table.lines, strict=True)
    widths = [2 + max(map(len, "\n".join(column).splitlines())) for column in columns]
    room = max(20, shutil.get_terminal_size().columns - sum(widths) + widths[place])
    lines = [
        [*line[:place], textwrap.fill(line[place], room), *line[place + 1 :]]
        for line in table.lines
    ]
    return replace(table, lines=lines)


COMMANDS = (reproduce,)
