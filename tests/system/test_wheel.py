"""The wheel must work with no checkout in reach."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import manual
import pytest

from hitchhike.model import paths

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has the wheel, and `venv` with that installed."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-P", "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    install = [folder / "venv/bin/pip", "install", "-q", "--no-compile"]
    subprocess.run([*install, "-c", ROOT / "constraints.txt", *folder.glob("*.whl")], check=True)
    return folder


@pytest.fixture
def run(folder):
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    environment["PATH"] = f"{folder}/venv/bin:{environment['PATH']}"
    environment["HOME"], environment["HITCHHIKE_CACHE"] = str(folder), str(paths.cache())
    return lambda *words: subprocess.check_output(words, cwd=folder, env=environment, text=True)


def test_the_wheel_has_what_users_need_and_no_more(folder):
    (wheel,) = folder.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "hitchhike/_data/kernel/patches/series" in names
    for tests_alone in ("/stdout", "kernel/tests/", "lab/server"):
        assert not [name for name in names if tests_alone in name]
    assert all(name.startswith(("hitchhike/", "hitchhike-")) for name in names)


def test_programs_are_built_against_its_tools_as_the_manual_says(folder, run):
    (folder / "data").write_bytes(bytes(1 << 20))
    typed = "".join(manual.blocks(manual.TODAY["linking.md"], "sh"))
    assert run("bash", "-ec", typed).count("64 of 64 blocks are empty") == 2


def test_it_runs_the_quickstart(run):
    run("venv/bin/hitchhike", "run", "quickstart", "--out", "out")
    rows = json.loads(run("venv/bin/hitchhike", "show", "out", "--format", "json"))
    shares = {row["engine"]: row["fast_path_share"] for row in rows}
    assert shares["hitchhike-uring"] >= 0.99
    count = "import hitchhike; print(len(hitchhike.load('out')))"
    assert int(run("venv/bin/python", "-c", count)) == len(rows)
