"""Typing a page of the manual into a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import manual

import hitchhike

# What other suites run: CI, tests/system/test_lab_runs.py and tests/system/test_reproduce.py.
RUN_ELSEWHERE = ("make test", "make demo", "hitchhike reproduce --quick")


class Reader:
    """Goes down a page, in a shell whose current folder lasts from line to line."""

    def __init__(self, page, folder, **environment):
        self.folder = folder
        self.left = [line for line in manual.commands(page) if line not in RUN_ELSEWHERE]
        self._pwd = folder / ".pwd"
        self._environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "BROWSER": "true",
            **environment,
        }
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            self._environment[name] = str(folder / ".jupyter")

    def type(self, start, adding=""):
        """Run the next line, which must begin so, and return what it printed."""
        with self._shell(f'{self._next(start)} {adding} && pwd >"{self._pwd}"') as shell:
            printed, _ = shell.communicate()
        assert shell.returncode == 0, printed
        self.folder = Path(self._pwd.read_text().strip())
        return printed

    def serve(self, start):
        """Run the next line until it prints an address, and return that."""
        with self._shell(f"exec {self._next(start)}") as server:
            addresses = (re.search(r"http://\S+", line) for line in server.stdout)
            address = next(filter(None, addresses))[0]
            server.terminate()
            server.communicate()
        return address

    def _next(self, start):
        line = self.left.pop(0)
        assert line.startswith(start), line
        return line

    def _shell(self, line):
        return subprocess.Popen(
            ["bash", "-c", line],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def checked_trials(directory, count):
    trials = hitchhike.load(directory)
    assert list(trials.status) == ["ok"] * count
    assert (trials.query("engine == 'hitchhike-uring'").fast_path_share >= 0.99).all()
    return trials
