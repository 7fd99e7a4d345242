"""Starting JupyterLab on the user's own copies of the notebooks."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from hitchhike.model import files, paths, progress
from hitchhike.model.errors import InputError
from hitchhike.results import outputs, rundir, samples


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy the notebooks that a folder lacks, and return them. Edited ones stay as they are."""
    outputs.make_folder(folder)
    shipped = sorted(paths.data("notebooks").glob("*.ipynb"))
    new = [source for source in shipped if not os.path.lexists(folder / source.name)]
    for source in new:
        files.write(folder / source.name, source.read_bytes(), replace=False)
    return [folder / source.name for source in new]


def serve(
    directories: Sequence[Path], folder: Path, *, port: int | None = None, browser: bool = True
) -> NoReturn:
    """Become JupyterLab, which listens on loopback and asks for its usual token."""
    for directory in directories:
        for path in rundir.find(directory):
            rundir.read_plan(path)
    try:
        copy_notebooks(folder)
    except OSError as error:
        cause = f"cannot copy the notebooks here: {error.strerror}"
        raise InputError(cause, "Give --folder another place.", place=str(folder)) from None
    progress.say(f"Your notebooks are in {folder}. Ctrl-C stops JupyterLab.")
    command = [
        *(sys.executable, "-P", "-m", "jupyterlab"),
        "--ip=127.0.0.1",
        "--allow-root",  # On a test server there is often no other user.
        f"--ServerApp.root_dir={folder.resolve()}",
        "--LabApp.default_url=/lab/tree/tour.ipynb",
        *([f"--port={port}", "--ServerApp.port_retries=0"] if port else []),
        *["--no-browser"] * (not browser),
    ]
    runs = os.pathsep.join(str(directory.resolve()) for directory in directories)
    os.execve(sys.executable, command, os.environ | {samples.VARIABLE: runs})
