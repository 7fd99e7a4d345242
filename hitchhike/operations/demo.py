"""The quickstart experiment on the lab VM, timed and then counted."""

from pathlib import Path

from hitchhike.model import paths
from hitchhike.operations import resume
from hitchhike.operations.run import Request, run
from hitchhike.results import rundir
from hitchhike.results.writer import check_unused


def demo(out: Path | None = None) -> tuple[rundir.Run, rundir.Run]:
    """Return the timed run and the counted one, which are `timed` and `counted` under `out`."""
    file = paths.data("experiments") / "quickstart.yaml"
    out = out or resume.directory("demo")
    check_unused(out)
    return run(Request(file, out / "timed")), run(Request(file, out / "counted", counted=True))
