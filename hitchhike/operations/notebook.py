"""Starting JupyterLab on the user's own copies of the notebooks."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from hitchhike.model import progress
from hitchhike.model.errors import InputError
from hitchhike.operations import init
from hitchhike.results import rundir, samples


def serve(
    directories: Sequence[Path], folder: Path, *, port: int | None = None, browser: bool = True
) -> NoReturn:
    """Become JupyterLab, which listens on loopback and asks for its usual token."""
    for directory in directories:
        for path in rundir.find(directory):
            rundir.read_plan(path)
    try:
        init.copy_absent(init.notebooks(), folder)
        if directories:
            samples.remember(directories, folder)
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
        *([] if browser else ["--no-browser"]),
    ]
    runs = os.pathsep.join(str(directory.resolve()) for directory in directories)
    os.execve(sys.executable, command, os.environ | {samples.VARIABLE: runs})
