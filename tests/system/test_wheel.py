"""The wheel must work with no checkout in reach."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_an_installed_wheel_runs_the_quickstart(tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    build = [sys.executable, "-P", "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "hitchhike/_data/kernel/patches/series" in names
    for tests_alone in ("/stdout", "kernel/tests/", "lab/server"):
        assert not [name for name in names if tests_alone in name]
    assert all(name.startswith(("hitchhike/", "hitchhike-")) for name in names)

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", "--no-compile", "-c", ROOT / "constraints.txt", wheel)
    run("venv/bin/hitchhike", "run", "quickstart", "--out", "out")
    rows = json.loads(run("venv/bin/hitchhike", "show", "out", "--format", "json"))
    shares = {row["engine"]: row["fast_path_share"] for row in rows}
    assert shares["hitchhike-uring"] >= 0.99
    count = "import hitchhike; print(len(hitchhike.load('out')))"
    assert int(run("venv/bin/python", "-c", count)) == len(rows)
