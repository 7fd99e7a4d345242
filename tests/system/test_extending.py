"""`run --extend`, and the flags that change a file for one run, with real trials."""

import json
import subprocess
import sys
from contextlib import nullcontext

import pytest

import hitchhike
from hitchhike.experiment import changes, plan, schema
from hitchhike.experiment.changes import Changes
from hitchhike.model.errors import RefusedError
from hitchhike.operations import extend
from hitchhike.results import rundir
from hitchhike.results.writer import Writer

TEXT = """
    params: {directory: ., size: 1MiB, ios: 64, engine: libaio}
    matrix: {depth: [1, 2]}
    baseline: {depth: 1}
"""


def trial_files(run):
    files = (path for path in run.glob("hosts/*/cell*/*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_only_the_missing_trials_run_and_the_old_ones_stay(cli, experiment, tmp_path):
    run = tmp_path / "run"
    first = experiment(TEXT, "reads").read_bytes()
    cli("run", "experiment.yaml", "--local", "--out", run)
    grown = TEXT.replace("[1, 2]", "[4, 1, 2]") + "    plots: [{x: depth, y: iops_ratio}]\n"
    steps = [
        (TEXT, ["--repeat", 2], 2),
        (grown, [], 2),
        (grown, [], 0),
        (grown, ["--set=depth=8"], 2),
    ]
    for text, flags, added in steps:
        journal, files = (run / "journal.jsonl").read_bytes(), trial_files(run)
        cli("run", experiment(text, "reads"), "--local", "--out", run, "--extend", *flags)
        after = (run / "journal.jsonl").read_bytes()
        assert after.startswith(journal) and after[len(journal) :].count(b"\n") == added
        assert files.items() <= trial_files(run).items()
    stored = rundir.read(run)
    assert [cell["depth"] for cell in stored.plan.cells] == [1, 2, 4, 8] and not stored.missing
    assert stored.plan.baselines == [0] * 4 and stored.plan.plots[0].y == "iops_ratio"
    assert stored.plan.earlier == [[], ["--repeat 2"], []] and stored.plan.changes == [
        "--set depth=8"
    ]
    assert (run / "experiment-1.yaml").read_bytes() == first
    assert hitchhike.load(run).groupby("depth").repeat.max().tolist() == [2] * 4

    said = cli(
        "run", "experiment.yaml", "--local", "--out", run, "--resume", "--set=depth=8"
    ).stderr
    assert "[1/" not in said
    whole = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    for flag, name in (
        ("--set=size=2MiB", "size was 1MiB, and is 2MiB"),
        ("--set=ios=9", "ios was"),
    ):
        assert (
            name
            in cli(
                "run", "experiment.yaml", "--local", "--out", run, "--extend", flag, code=2
            ).stderr
        )
    assert whole == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_a_failed_trial_is_tried_again_only_with_resume(cli, experiment, tmp_path):
    path = experiment("command: {run: 'test {n} = 1'}\nmatrix: {n: [1, 2]}", "command")
    cli("run", path, "--local", code=1)
    cli("run", path, "--local", "--extend", "--set=n=1,2,3", code=1)
    (journal,) = tmp_path.glob("runs/*/journal.jsonl")
    assert [json.loads(line)["cell"] for line in journal.open()] == [0, 1, 2]
    (listed,) = json.loads(cli("runs", "--format=json").stdout)
    assert [listed[name] for name in ("state", "planned", "ok", "failed")] == ["failures", 3, 1, 2]
    changed = experiment("command: {run: 'test {n} = 2'}\nmatrix: {n: [1, 2]}", "command")
    assert (
        "definition is different: run" in cli("run", changed, "--local", "--extend", code=2).stderr
    )


def test_a_moved_project_is_extended_and_a_changed_job_file_is_not(cli, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    (old / "a.fio").write_text("[a]\nioengine=libaio\nrw=randread\nsize=256k\n")
    text = "version: 1\nworkload: fio\nparams: {directory: ., job: a.fio}\nmatrix: {depth: [1]}\n"
    (old / "e.yaml").write_text(text)
    cli("run", "old/e.yaml", "--local", "--out", "old/run")
    old.rename(new)
    again = ["run", "new/e.yaml", "--local", "--out", "new/run", "--extend"]
    cli(*again, "--set=depth=1,2")
    assert hitchhike.load(new / "run").ios_done.tolist() == [64, 64]
    (new / "a.fio").write_text("[a]\nioengine=libaio\nrw=randread\nsize=256k\nnice=1\n")
    assert "job file" in cli(*again, "--repeat=2", code=2).stderr


def test_a_path_from_a_flag_is_never_taken_for_one_that_has_moved(cli, experiment, tmp_path):
    for folder in ("data", "other/data"):
        (tmp_path / folder).mkdir(parents=True)
    run = ["run", experiment(TEXT.replace("directory: .", "directory: data"), "reads"), "--local"]
    cli(*run, "--set=directory=other/data")
    assert "directory was" in cli(*run, "--extend", "--repeat=2", code=2).stderr
    cli(*run, "--extend", "--set=directory=data,other/data")
    (stored,) = map(rundir.read, tmp_path.glob("runs/*"))
    folders = [cell["directory"].removeprefix(f"{tmp_path}/") for cell in stored.plan.cells]
    assert folders == ["other/data"] * 2 + ["data"] * 2


def test_a_cell_that_writes_is_not_run_again_unseen(experiment, tmp_path):
    loaded = schema.load(experiment("matrix: {rw: [randread, randwrite]}"))
    whole = plan.make(loaded)
    run = made_up_run(tmp_path / "run", whole)
    for only, refused in (("rw=randread", True), ("rw=randwrite", False)):
        narrowed = changes.applied(loaded, Changes(only=[only], repeat=5))
        with pytest.raises(RefusedError, match="rw=randwrite writes") if refused else nullcontext():
            assert extend.planned(run, narrowed, plan.make(narrowed)).trials == 10


def made_up_run(path, planned):
    Writer.create(path, b"", planned, ["node0"]).close()
    return rundir.read(path)


def test_a_run_that_is_going_on_is_listed_so_and_not_extended(cli, experiment, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    path = experiment(f"command: {{run: 'while [ -e {hold} ]; do sleep 0.1; done'}}", "command")
    words = [sys.executable, "-m", "hitchhike", "run", "-v", path, "--local"]
    with subprocess.Popen(
        words, cwd=tmp_path, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any(
                "$ " in line and "sleep 0.1" in line and "[1/" not in line for line in run.stderr
            )
            while not list(tmp_path.glob("runs/*/run.json")):
                assert run.stderr.readline()
            assert "running" in cli("runs").stdout
            assert "another run" in cli("run", path, "--local", "--extend", code=2).stderr
        finally:
            hold.unlink()
            run.communicate()
    assert "finished" in cli("runs", tmp_path).stdout


@pytest.mark.parametrize(("flags", "said"), [([], "no run of"), (["--out=none"], "not a run")])
def test_there_must_be_a_run_to_extend(cli, experiment, flags, said):
    path = experiment(TEXT, "reads")
    assert said in cli("run", path, "--local", "--extend", *flags, code=2).stderr
