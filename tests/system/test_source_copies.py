"""The copy of `source` that a run works from: without secrets, and the same when resumed."""

import json
import shutil
import subprocess
import sys

import pytest

from hitchhike.model.errors import RefusedError
from hitchhike.operations.export import export
from hitchhike.operations.run import Request, prepared, succeeded
from hitchhike.operations.where import Where

PASSWORD = "made-up-pa55word"
PROJECT = {
    "x.yaml": r"""
        version: 1
        workload: command
        repeat: 2
        command:
          source: .
          build: cat *.c > built
          run: 'sh b.sh; : {directory}'
          metrics: {got: 'n=(\d+)'}
        params: {directory: ./scratch}
    """,
    "b.sh": "cat data.txt; ls -A\n",
    "data.txt": "n=7\n",
    "main.c": "int main;\n",
    "go.sh": "hitchhike run x.yaml | tee run.log\n",
    "plot.py": "import pandas\n",
    "notes.md": "To do.\n",
    "run.log": "",
}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / "scratch").mkdir(parents=True)
    for name, text in PROJECT.items():
        (folder / name).write_text(text)
    return folder


def go(folder, resume=False, through_repeat=None):
    request = Request(folder / "x.yaml", folder / "runs/a", resume=resume)
    with prepared(request, Where(local=True)) as fleet:
        return fleet.run(through_repeat)


def test_no_secret_reaches_the_run_or_the_host(cli, project, tmp_path):
    (project / "rack").write_text(f"me ansible_connection=local ansible_become_pass={PASSWORD}\n")
    (project / "b.sh").write_text(
        f"ls -A; cat {project}/rack >&2; cut -d= -f3 {project}/rack >&2; false"
    )
    done = cli("run", "project/x.yaml", "-i", "project/rack", "--out=out", code=1)
    assert "(an inventory or its variables): rack" in done.stderr
    on_host = (tmp_path / "out/hosts/me/cell0-repeat1/stdout").read_text().split()
    assert set(on_host) == {*PROJECT, "built"}
    stored = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert [path for path in stored if PASSWORD in path.read_text()] == []
    assert "********" in (tmp_path / "out/journal.jsonl").read_text()


def test_the_arguments_of_a_script_that_calls_us_are_not_recorded(project, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["night.py", "--sudo", PASSWORD])
    assert go(project, through_repeat=0).provenance("localhost")["command"] == "night.py"


def test_a_moved_and_cluttered_project_resumes_with_the_files_that_it_began_with(project):
    go(project, through_repeat=1)
    moved = project.rename(project.with_name("renamed"))
    export(moved / "runs/a", moved / "so-far.tar.gz")
    for name in ("run.log", "notes.md", "plot.py", "x.yaml", "new.py", "new.csv"):
        with (moved / name).open("a") as file:
            file.write("\n# More.\n")
    (moved / "go.sh").unlink()
    result = go(moved, resume=True)
    assert succeeded(result) and [record.metrics["got"] for record in result.records] == [7, 7]
    first, second = ((result.raw(record) / "stdout").read_text() for record in result.records)
    assert first == second
    assert result.plan.cells[0]["directory"] == str(moved / "scratch")
    (moved / "loop").symlink_to(".")
    assert succeeded(go(moved, resume=True))


def test_a_changed_program_is_refused_in_a_moved_project_too(project):
    go(project, through_repeat=0)
    changes = {"b.sh": "true\n", "data.txt": "n=8\n", "main.c": None, "more.c": "int more;\n"}
    for name, text in changes.items():
        copy = shutil.copytree(project, project.with_name(f"copy-{name}"))
        if text is None:
            (copy / name).unlink()
        else:
            (copy / name).write_text(text)
        with pytest.raises(RefusedError, match=f"the file .*/{name} is"):
            go(copy, resume=True)
    (project / "x.yaml").write_text(PROJECT["x.yaml"].replace("./scratch", "."))
    with pytest.raises(RefusedError, match="directory was"):
        go(project, resume=True)


def test_the_runs_own_log_and_archives_are_not_source(project):
    command = [sys.executable, "-m", "hitchhike", "run", "x.yaml", "--local", "--out=b"]
    export(go(project, through_repeat=0).path, project / "a.tar.gz")
    with (project / "said").open("w") as log:
        subprocess.run(command, cwd=project, stdout=log, stderr=log, check=True)
    assert {path.name for path in (project / "b/inputs/source").iterdir()} == set(PROJECT)
    provenance = json.loads((project / "b/hosts/localhost/provenance.json").read_text())
    assert provenance["command"] == "hitchhike run x.yaml --local --out=b"


def test_an_inventory_that_an_earlier_release_stored_does_not_go_to_the_host(project):
    kept = go(project, through_repeat=0).path / "inputs/source"
    (kept / "rack.ini").write_text("[rack]\nnode0\n")
    result = go(project, resume=True, through_repeat=1)
    assert "rack.ini" not in (result.raw(result.records[0]) / "stdout").read_text()
