"""The commands that read run directories, and those that bring results in and out."""

import sys
from pathlib import Path
from typing import Any

import click

from hitchhike.cli._options import PATH
from hitchhike.model.plan import KINDS, Plot

_DIRECTORY = click.argument("directory", metavar="DIR", type=PATH)
_DIRECTORIES = click.argument("directories", metavar="DIR...", nargs=-1, required=True, type=PATH)
_FORMAT = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "markdown", "latex"]),
    default="table",
)
_COUNTED = click.option(
    "--counted", type=PATH, metavar="DIR", help="Add the instructions from this counted run."
)
_METRICS = click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Show this metric. May be repeated."
)


@click.command()
@_DIRECTORIES
@click.option("--trials", is_flag=True, help="One row a trial, instead of one a cell.")
@click.option("--profile", is_flag=True, help="The cost of each function, from collect: [profile].")
@_FORMAT
@_METRICS
@_COUNTED
def show(
    directories: tuple[Path, ...],
    trials: bool,
    profile: bool,
    form: str,
    metrics: tuple[str, ...],
    counted: Path | None,
) -> None:
    """Show the results of runs, finished or not. With several, `run` is an axis."""
    from hitchhike.cli import _tables
    from hitchhike.results import rundir

    if trials and counted:
        raise click.UsageError("--counted joins cells, so it cannot go with --trials.")
    if metrics and form in ("csv", "json"):
        raise click.UsageError("--metric is for tables. CSV and JSON have every metric.")
    if profile and metrics:
        raise click.UsageError("--profile shows functions, so it cannot go with --metric.")
    if profile and trials and form not in ("csv", "json"):
        raise click.UsageError("--profile with --trials needs --format csv or json.")
    if directories[1:] and (counted or profile):
        raise click.UsageError("--counted and --profile go with one run.")
    runs, twin = rundir.read_all(directories), rundir.read(counted) if counted else None
    if profile:
        _tables.print_profiles(runs[0], counted=twin, trials=trials, form=form)
    else:
        _tables.print_run(*runs, counted=twin, trials=trials, form=form, metrics=metrics)


@click.command()
@_DIRECTORIES
@click.option(
    "--out", type=PATH, metavar="FILE", help="[default: report.html, in DIR if it is one]"
)
@click.option("--pdf", type=PATH, metavar="DIR", help="Also save each figure here, as PDF.")
@_COUNTED
def report(
    directories: tuple[Path, ...], out: Path | None, pdf: Path | None, counted: Path | None
) -> None:
    """Write the report of one run or several as one HTML file, and print its path."""
    from hitchhike.operations import report as operation

    if directories[1:] and counted:
        raise click.UsageError("--counted goes with one run.")
    for path in operation.write(*directories, out=out, pdf=pdf, counted=counted):
        click.echo(path)


@click.command()
@_DIRECTORIES
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A .pdf, .svg or .png file.")
@click.option("--kind", type=click.Choice(KINDS), help="[default: line for numbers, bar for words]")
@click.option("--x", default="", metavar="NAME", help="A parameter, or a metric for a curve.")
@click.option("--y", default="", metavar="NAME", help="A metric, or a ratio such as iops_ratio.")
@click.option("--series", metavar="NAME", help="The parameter that has a line for each value.")
@click.option("--along", metavar="NAME", help="The parameter that changes along a curve.")
@click.option("--where", multiple=True, metavar="NAME=VALUE[,VALUE]", help="Only these cells.")
@click.option("--size", metavar="column|page|WxH", help="In inches, or like 84x50mm.")
def plot(directories: tuple[Path, ...], out: Path, where: tuple[str, ...], **keys: Any) -> None:
    """Draw one figure for a paper, and print its path. Its caption goes to stderr.

    What is left out follows the run's own axes. Axes that are left over become panels.
    """
    from hitchhike.model import progress
    from hitchhike.operations import plot as operation

    chart = operation.write(directories, out, Plot(**keys), where)
    progress.say(f"{chart.title}. {chart.caption}")
    click.echo(out)


@click.command()
@click.argument("first", metavar="DIR", type=PATH)
@click.argument("second", metavar="DIR", type=PATH)
@_FORMAT
@_METRICS
def compare(first: Path, second: Path, form: str, metrics: tuple[str, ...]) -> None:
    """Hold a second run against a first, cell by cell.

    Also lists how their parameters, hosts, kernels and tools differ.
    """
    from hitchhike.cli import _tables
    from hitchhike.results import comparison, rundir

    found = comparison.compare(rundir.read(first), rundir.read(second))
    _tables.print_comparison(found, form, metrics)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=PATH, metavar="DIR", help="A new directory.")
@click.option("--exit-code", default=0, metavar="N", help="What fio exited with.  [default: 0]")
@click.option("--stderr", type=PATH, metavar="FILE", help="What fio wrote to stderr.")
@click.option(
    "--separate/--repeats",
    default=True,
    help="Keep files apart, or average those with the same job options.  [default: separate]",
)
@click.option("--emulated", is_flag=True, help="Mark the figures as those of an emulated drive.")
def import_(
    files: tuple[Path, ...],
    out: Path,
    exit_code: int,
    stderr: Path | None,
    separate: bool,
    emulated: bool,
) -> None:
    """Make a run directory from fio's JSON, normal or terse output.

    Jobs that ran together are a trial. fio records neither the kernel nor the drive, so files are
    averaged only with --repeats.
    """
    from hitchhike.cli import _tables
    from hitchhike.operations.importing import import_fio

    run = import_fio(
        files, out, exit_code=exit_code, stderr=stderr, separate=separate, emulated=emulated
    )
    _tables.print_run(run)
    sys.exit(1 if any(record.status == "failed" for record in run.records) else 0)


@click.command()
@_DIRECTORY
@click.option("--out", required=True, type=PATH, metavar="FILE.tar.gz", help="A new file.")
@click.option(
    "--anonymize", is_flag=True, help="Remove host names, user names, addresses and serial numbers."
)
@click.option(
    "--remove", multiple=True, metavar="TEXT", help="With --anonymize, this too. May be repeated."
)
def export(directory: Path, out: Path, anonymize: bool, remove: tuple[str, ...]) -> None:
    """Archive a run with CSV files and checksums.

    Prints the archive's own SHA-256, as `sha256sum` would.
    """
    from hitchhike.operations import export as operation

    if remove and not anonymize:
        raise click.UsageError("--remove goes with --anonymize.")
    if not all(map(str.strip, remove)):
        raise click.UsageError("--remove needs some text.")
    click.echo(f"{operation.export(directory, out, anonymize=anonymize, remove=remove)}  {out}")


@click.command()
@click.argument("directories", metavar="[DIR]...", nargs=-1, type=PATH)
@click.option(
    "--folder",
    type=PATH,
    default="hitchhike-notebooks",
    show_default=True,
    help="Where your copies of the notebooks are kept.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free from 8888]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def notebook(
    directories: tuple[Path, ...], folder: Path, port: int | None, no_browser: bool
) -> None:
    """Open runs, or a sample, in JupyterLab on loopback."""
    from hitchhike.operations import notebook as operation

    operation.serve(directories, folder, port=port, browser=not no_browser)


COMMANDS = (show, report, plot, compare, import_, export, notebook)
