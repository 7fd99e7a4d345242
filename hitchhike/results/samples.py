"""The runs that a notebook opens: the user's, or else samples from the lab VM."""

import os
from collections.abc import Sequence
from pathlib import Path

from hitchhike.model import files, paths
from hitchhike.model.text import decode
from hitchhike.results import rundir

VARIABLE = "HITCHHIKE_RUNS"
"""Where `hitchhike notebook` leaves its directories, joined as in PATH."""
REMEMBERED = "hitchhike-runs.txt"
"""Beside the notebooks, it has the last of them too, one a line, for any other Jupyter."""


def chosen() -> list[Path]:
    """Return the directories that the user named, if any. One may be a folder of runs."""
    names = os.environ.get(VARIABLE, "").split(os.pathsep)
    if not any(names) and Path(REMEMBERED).is_file():
        names = decode(Path(REMEMBERED).read_bytes(), REMEMBERED).splitlines()
    return [Path(name.strip()) for name in names if name.strip()]


def remember(directories: Sequence[Path], folder: Path) -> None:
    """The paths are relative to the notebooks, so that a project can be moved."""
    names = (os.path.relpath(directory.resolve(), folder.resolve()) for directory in directories)
    files.write(folder / REMEMBERED, "".join(f"{name}\n" for name in names))


def path(name: str) -> Path:
    """Return a sample that comes with Hitchhike."""
    return paths.data("notebooks") / "samples" / name


def all_chosen_or(name: str) -> list[rundir.Run]:
    """Return all of the user's runs, or else the sample of this name."""
    found = [run for directory in chosen() for run in rundir.find(directory)]
    return rundir.read_all(found) if found else chosen_or(name)


def chosen_or(*names: str) -> list[rundir.Run]:
    """Return as many of the user's runs as there are names, or else the samples of those names."""
    found = [run for directory in chosen() for run in rundir.find(directory)]
    if len(found) < len(names):
        print(f"This is sample data. For your own: hitchhike notebook{' DIR' * len(names)}")
        found = [path(name) for name in names]
    return [rundir.read(directory) for directory in found[: len(names)]]
