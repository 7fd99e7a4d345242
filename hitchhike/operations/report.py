"""Writing the report of a run or of a reproduction, and its figures as PDF."""

from pathlib import Path

from hitchhike.model.errors import InputError
from hitchhike.results import html, paper, plots, report, rundir
from hitchhike.results.paper import checks, manifest


def write(
    directory: Path,
    *more: Path,
    out: Path | None = None,
    pdf: Path | None = None,
    counted: Path | None = None,
) -> list[Path]:
    """Return the files written: the report, by default in its one run, and the figures in `pdf`."""
    out = out or (Path() if more else directory) / "report.html"
    if (out.is_dir() and not out.is_symlink()) or out.suffix.lower() not in (".html", ".htm"):
        raise InputError("a report is one HTML file", "Give --out a NAME.html.", place=str(out))
    if more:
        runs = rundir.read_all([directory, *more])
        title = ", ".join(dict.fromkeys(run.plan.name for run in runs))
        blocks = report.blocks_of_several(runs, beside=out.parent)
    elif manifest.read(directory) and not counted:
        whole = paper.read(directory)
        verdicts = paper.judge(whole)
        title = paper.title(whole, verdicts)
        blocks = paper.blocks(whole, verdicts, checks.judge(whole), beside=out.parent)
    else:
        run, twin = rundir.read(directory), rundir.read(counted) if counted else None
        title, blocks = run.plan.name, report.blocks(run, twin, beside=out.parent)
    try:
        html.write(out, title, blocks)
    except OSError as error:
        cause = f"cannot write: {error.strerror}"
        raise InputError(cause, "Give --out another place.", place=str(out)) from None
    charts = [block for block in html.walk(blocks) if isinstance(block, plots.Chart)]
    try:
        return [out, *(plots.save_all(charts, pdf) if pdf else [])]
    except OSError as error:
        cause = f"cannot write: {error.strerror}"
        raise InputError(cause, "Give --pdf another folder.", place=str(pdf)) from None
