"""The README's and the tutorial's commands, typed into a shell as they stand on the page."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import manual
import pytest
from ruamel.yaml import YAML

import hitchhike

pytestmark = pytest.mark.slow

# What other suites run: CI, tests/system/test_lab_runs.py and tests/system/test_reproduce.py.
RUN_ELSEWHERE = ("make test", "make demo", "hitchhike reproduce --quick")


class Reader:
    """Goes down a page, in a shell whose current folder lasts from line to line."""

    def __init__(self, page, folder):
        self.folder = folder
        self.experiment = manual.blocks(manual.TODAY[page], "yaml")[0]
        blocks = manual.blocks(manual.TODAY[page], "sh")
        lines = (line.partition("#")[0].strip() for line in "".join(blocks).splitlines())
        self.left = [line for line in lines if line and line not in RUN_ELSEWHERE]
        self._pwd = folder / ".pwd"
        self._environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "BROWSER": "true",
        }
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            self._environment[name] = str(folder / ".jupyter")

    def type(self, start):
        """Run the next line, which must begin so, and return what it printed."""
        with self._shell(f'{self._next(start)} && pwd >"{self._pwd}"') as shell:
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


def test_the_readme(provisioned, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    reader = Reader("README.md", tmp_path)
    (tmp_path / "mine.yaml").write_text(reader.experiment)
    reader.type(". .venv/bin/activate")
    reader.type("hitchhike run")
    checked_trials(tmp_path / "runs/mine", 4)
    reader.type("hitchhike report")
    assert "hitchhike-uring" in (tmp_path / "runs/mine/report.html").read_text()

    (tmp_path / "inventory.yaml").write_text(provisioned.inventory.read_text())
    reader.type("hitchhike provision")
    reader.type("hitchhike run")
    (on_server,) = (tmp_path / "runs").glob("mine-*")
    assert set(checked_trials(on_server, 4).host) == {"server"}
    assert not reader.left


def follow_on_the_lab(reader):
    reader.type("hitchhike init")
    study = reader.folder
    (study / "depth.yaml").write_text(reader.experiment)
    assert "Cells: 6. Repeats: 3. Trials: 18." in reader.type("hitchhike plan")
    reader.type("hitchhike run")
    checked_trials(study / "timed", 18)

    reader.type("hitchhike run")
    deep = checked_trials(study / "counted", 18).query("depth >= 64")
    costs = deep.groupby(["engine", "depth"]).instructions_per_io.mean()
    assert (costs["hitchhike-uring"] < costs["io_uring-fixed"] / 2).all()
    assert "instructions" in reader.type("hitchhike show")

    reader.type("hitchhike report")
    assert len(list(study.glob("figures/*.pdf"))) == 1
    assert len(reader.type("hitchhike show").splitlines()) == 1 + 18
    assert reader.serve("hitchhike notebook").startswith("http://127.0.0.1:")


def follow_on_a_server(reader, box):
    """The trials keep their two seconds, where the page has the reader take the paper's forty."""
    study, yaml = reader.folder, YAML()
    address = box.vm.variables | box.defaults
    del address["hitchhike_devices"]
    inventory = study / "inventory.yaml"
    yaml.dump({"all": {"hosts": {"node0": address}}}, inventory)
    reader.type("hitchhike doctor")
    reader.type("hitchhike provision")
    reader.type("hitchhike devices")
    inventory.write_text(inventory.read_text().replace("erase: false", "erase: true", 1))

    reader.type("hitchhike run")
    assert checked_trials(study / "real", 18).filled.all()
    reader.type("hitchhike export")
    with tarfile.open(study / "real.tar.gz") as archive:
        names = archive.getnames()
    assert any("host-01" in name for name in names) and not any("node0" in name for name in names)


def test_the_tutorial(provisioned, tmp_path):
    reader = Reader("tutorial.md", tmp_path)
    follow_on_the_lab(reader)
    follow_on_a_server(reader, provisioned)
    assert not reader.left
