"""Writing reports and figures. They replace only their like, and follow no link out of a run."""

import os
from collections.abc import Callable
from pathlib import Path

from hitchhike.model import files, progress
from hitchhike.model.errors import RefusedError
from hitchhike.results import rundir


def write(path: Path, contents: bytes, is_ours: Callable[[bytes], bool]) -> None:
    """Store a file. `is_ours` tells by its contents whether one of that name may be replaced."""
    make_folder(path.parent)
    with files.writing(path) as file:
        if path.is_file() and not path.is_symlink():
            old = path.read_bytes()
            if old != contents and not is_ours(old):
                raise RefusedError(
                    "Hitchhike did not make this file, and will not overwrite it",
                    "Move it away, or write to another place.",
                    place=str(path),
                )
        file.write(contents)


def make_folder(path: Path, *, run: Path | None = None) -> None:
    """Make a folder if need be. On the way to it, a link that leads out of a run is replaced.

    The run may have come from someone else. `run` is a folder that counts as one whatever it holds.
    """
    for step in (*reversed(path.parents), path):
        if step.is_symlink() and _leaves_a_run(step, run):
            progress.say(f"{step} was a link to {step.readlink()}, and is now a folder.")
            step.unlink()
        if not step.is_dir():
            step.mkdir(exist_ok=True)


def _leaves_a_run(link: Path, run: Path | None) -> bool:
    home, target = link.parent.resolve(), Path(os.path.realpath(link))
    around = [folder for folder in (home, *home.parents) if _is_run(folder, run)]
    return bool(around) and not (target.is_relative_to(around[-1]) and link.is_dir())


def _is_run(folder: Path, run: Path | None) -> bool:
    return bool(run and folder == run.resolve()) or rundir.holds_results(folder)
