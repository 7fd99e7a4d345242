"""Which Hitchhike made a run."""

import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from hitchhike.model import method, release
from hitchhike.operations.run import Request, prepared
from hitchhike.operations.where import Where

ROOT = Path(__file__).parents[2]
COPIED = ("pyproject.toml", "hatch_build.py", "README.md", "hitchhike/model/release.py")


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "a", "--no-gpg-sign"]):
        subprocess.run([*git, *step], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture
def tree(tmp_path):
    """As much of the project as it takes to build a wheel."""
    (tmp_path / "ours/hitchhike/model").mkdir(parents=True)
    for name in COPIED:
        shutil.copy(ROOT / name, tmp_path / "ours" / name)
    return tmp_path / "ours"


def test_a_checkout_has_its_commit_and_says_whether_it_was_changed(tree):
    expected = {"version": "1", "commit": commit(tree)}
    (tree / "my-experiment.yaml").touch()
    assert release.of_tree(tree, "1") == expected | {"modified": False}
    (tree / "hitchhike/new.py").touch()
    assert release.of_tree(tree, "1") == expected | {"modified": True}
    (tree / "hitchhike/new.py").unlink()
    (tree / "hatch_build.py").write_text("")
    assert release.of_tree(tree, "1") == expected | {"modified": True}


def test_a_repository_around_the_sources_is_not_ours(tree, monkeypatch):
    commit(tree.parent)
    monkeypatch.setenv("GIT_DIR", str(tree.parent / ".git"))
    assert release.of_tree(tree, "1") == {"version": "1", "commit": None, "modified": None}


def test_a_wheel_keeps_its_commit_inside_another_repository(tree, tmp_path):
    def build(folder, target):
        command = [sys.executable, "-Bm", "hatchling", "build", "-t", target, "-d", tmp_path]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    ours = commit(tree)
    build(tree, "sdist")
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "unpacked")
    build(next((tmp_path / "unpacked").iterdir()), "wheel")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "theirs")
    assert commit(tmp_path / "theirs") != ours
    ask = "from hitchhike.model.release import *; print(json.dumps(current()))"
    found = json.loads(
        subprocess.check_output([sys.executable, "-Sc", ask], cwd=tmp_path / "theirs")
    )
    assert (found["commit"], found["modified"]) == (ours, False)


def test_a_run_records_each_release_that_ran_its_trials(experiment, tmp_path, monkeypatch):
    file = experiment("command: {run: 'true'}\nrepeat: 2", "command")
    first = {"version": "1.0", "commit": "a" * 40, "modified": False}
    second = {"version": "1.1", "commit": "b" * 40, "modified": True}
    for repeat, each in enumerate((first, second), 1):
        monkeypatch.setattr(release, "current", each.copy)
        with prepared(Request(file, tmp_path / "out", resume=True), Where(local=True)) as fleet:
            found = fleet.run(repeat)
    header = json.loads((tmp_path / "out/run.json").read_text())
    assert [header[key] for key in ("hitchhike", "commit", "modified")] == [*first.values()]
    assert found.provenance("localhost")["hitchhike"] == {
        "version": "1.0, 1.1",
        "commit": f"{'a' * 40}, {'b' * 40}",
        "modified": True,
        "method": method.CURRENT,
    }
