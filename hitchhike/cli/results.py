"""The commands that read run directories, and those that bring results in and out."""

import sys
from pathlib import Path

import click

from hitchhike.cli._options import PATH

_DIRECTORY = click.argument("directory", metavar="DIR", type=PATH)
_FORMAT = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table"
)
_COUNTED = click.option(
    "--counted", type=PATH, metavar="DIR", help="Add the instructions from this counted run."
)
_METRICS = click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Show this metric. May be repeated."
)


@click.command()
@_DIRECTORY
@click.option("--trials", is_flag=True, help="One row a trial, instead of one a cell.")
@click.option("--profile", is_flag=True, help="The cost of each function, from collect: [profile].")
@_FORMAT
@_METRICS
@_COUNTED
def show(
    directory: Path,
    trials: bool,
    profile: bool,
    form: str,
    metrics: tuple[str, ...],
    counted: Path | None,
) -> None:
    """Show the results of a run, finished or not."""
    from hitchhike.cli import _tables
    from hitchhike.results import rundir

    if trials and counted:
        raise click.UsageError("--counted joins cells, so it cannot go with --trials.")
    if metrics and form != "table":
        raise click.UsageError("--metric is for tables. CSV and JSON have every metric.")
    if profile and metrics:
        raise click.UsageError("--profile shows functions, so it cannot go with --metric.")
    if profile and trials and form == "table":
        raise click.UsageError("--profile with --trials needs --format csv or json.")
    run, twin = rundir.read(directory), rundir.read(counted) if counted else None
    if profile:
        _tables.print_profiles(run, counted=twin, trials=trials, form=form)
    else:
        _tables.print_run(run, counted=twin, trials=trials, form=form, metrics=metrics)


@click.command()
@_DIRECTORY
@click.option("--out", type=PATH, metavar="FILE", help="[default: DIR/report.html]")
@click.option("--pdf", type=PATH, metavar="DIR", help="Also save each figure here, as PDF.")
@_COUNTED
def report(directory: Path, out: Path | None, pdf: Path | None, counted: Path | None) -> None:
    """Write a run's report as one HTML file, and print its path."""
    from hitchhike.operations import report as operation

    for path in operation.write(directory, out=out, pdf=pdf, counted=counted):
        click.echo(path)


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


COMMANDS = (show, report, compare, import_, export, notebook)
