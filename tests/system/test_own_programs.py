"""The `command` workload, resuming and detaching, on this machine and with no drive."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hitchhike.model.errors import HitchhikeError, RefusedError
from hitchhike.operations.run import Request, prepared, run, succeeded
from hitchhike.operations.where import Where
from hitchhike.results import rundir

COUNTING = r"""
    repeat: 4
    command: {run: 'sleep 0.05; echo n={n}', metrics: {got: 'n=(\d+)'}}
    matrix: {n: [1, 2, 3, 4, 5]}
"""


@pytest.fixture
def local(experiment, tmp_path):
    def go(text=None, resume=False, through_repeat=None):
        path = experiment(text, "command") if text else tmp_path / "experiment.yaml"
        with prepared(Request(path, tmp_path / "out", resume=resume), Where(local=True)) as fleet:
            return fleet.run(through_repeat)

    return go


def journal(tmp_path):
    path = tmp_path / "out/journal.jsonl"
    return path.read_text().splitlines() if path.exists() else []


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(tmp_path, *flags):
    # Under a shell's `&`, SIGINT would be ignored.
    command = ["env", "--default-signal=INT", sys.executable, "-m", "hitchhike", "run"]
    command += ["experiment.yaml", "--local", *flags]
    return subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )


def assert_exactly_the_plan(tmp_path):
    records = [json.loads(line) for line in journal(tmp_path)]
    found = sorted((r["metrics"]["got"], r["repeat"], r["status"]) for r in records)
    assert found == [(n, repeat, "ok") for n in range(1, 6) for repeat in range(1, 5)]
    assert all((tmp_path / "out" / r["raw"] / "stdout").read_text() for r in records)


def test_values_reach_the_program_as_one_word(local):
    values = ["a b", "it's", 'say "hi"', "$(touch x)", "{n}", "`id`; *", " padded ", "\\"]
    result = local(f"""
        command: {{run: "printf '%s|' {{n}}"}}
        matrix: {{n: {json.dumps(values)}}}
    """)
    said = [(result.raw(record) / "stdout").read_text() for record in result.records]
    assert said == [f"{value}|" for value in values]


def test_a_program_is_built_once_and_set_up_for_each_trial(local, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/seven").write_text("7")
    text = f"""
        repeat: 2
        command:
          source: src
          build: [echo build >> {tmp_path}/log, cp seven built]
          setup: echo setup >> {tmp_path}/log
          run: |
            echo '{{"x": '$(cat built)'}}'
          cleanup: echo cleanup >> {tmp_path}/log
          metrics: json
    """
    result = local(text)
    assert [record.metrics["x"] for record in result.records] == [7, 7]
    assert (tmp_path / "log").read_text().split() == ["build", *["setup", "cleanup"] * 2]
    assert (result.path / "inputs/source/seven").read_text() == "7"
    assert os.listdir(tmp_path / "src") == ["seven"]  # noqa: PTH208


def test_each_failure_names_its_cause_and_its_log_and_costs_no_other_trial(local):
    result = local(r"""
        command: {run: 'eval {line}', metrics: {ops: 'ops=(\d+)'}, timeout: 3s}
        matrix: {line: ['echo oh >&2; exit 3', 'echo nothing', 'echo began; sleep 9', 'echo ops=1']}
    """)
    assert [record.status for record in result.records] == ["failed"] * 3 + ["ok"]
    causes = ("exited with 3\n  oh", "'ops' matched nothing", "missed its deadline")
    for record, cause in zip(result.records, causes, strict=False):
        assert cause in record.reason and str(result.raw(record)) in record.reason
    assert (result.raw(result.records[2]) / "stdout").read_text() == "began\n"
    assert not succeeded(result)


def test_a_failed_build_names_its_cause_and_its_log(local):
    (record,) = local("command: {build: 'echo error no luck; false', run: 'true'}").records
    assert "error no luck" in record.reason
    assert "no luck" in Path(record.reason.rpartition(" is ")[2]).read_text()


def test_an_unmet_expectation_fails_the_run(cli, experiment):
    expect = "    expect: {metric: got, of: {n: 3}, against: {n: 2}, at_least: %s}"
    text = COUNTING.replace("repeat: 4", "repeat: 1") + expect
    cli("run", experiment(text % 1.5, "command"), "--local")
    cli("run", experiment(text % 1.6, "command"), "--local", code=1)


def test_a_run_killed_at_random_moments_resumes_to_exactly_the_plan(experiment, local, tmp_path):
    experiment(COUNTING, "command")
    chance = random.Random(1)
    # The first is killed as it makes the directory.
    moments = [lambda: (tmp_path / "out").exists()]
    moments += [
        lambda n=n: len(journal(tmp_path)) >= n for n in sorted(chance.sample(range(15), 4))
    ]
    for number, moment in enumerate(moments):
        with start(tmp_path, "--out=out", "--resume") as process:
            wait_for(lambda: moment() or process.poll() is not None)  # noqa: B023
            time.sleep(chance.random() * 0.1 * bool(number))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert succeeded(local(resume=True))
    assert_exactly_the_plan(tmp_path)


def test_a_journal_that_ends_in_half_a_line_resumes(local, tmp_path):
    local(COUNTING, through_repeat=3)
    path = tmp_path / "out/journal.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    assert succeeded(local(resume=True))
    assert_exactly_the_plan(tmp_path)


def test_a_full_disk_stops_the_run_and_it_resumes(cli, experiment, local, tmp_path):
    experiment(COUNTING, "command")
    local(through_repeat=3)
    # A limit on the size of files fails a write just as a full disk does: part-way.
    limit = (tmp_path / "out/journal.jsonl").stat().st_size + 500
    command = ["prlimit", f"--fsize={limit}", sys.executable, "-m", "hitchhike", "run"]
    command += ["experiment.yaml", "--local", "--out=out", "--resume"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot write" in done.stderr and "--resume" in done.stderr
    assert succeeded(local(resume=True))
    assert_exactly_the_plan(tmp_path)


def test_resuming_retries_what_failed_and_keeps_its_output(local, tmp_path):
    text = f"command: {{run: 'cat {tmp_path}/{{name}}'}}\nmatrix: {{name: [early, late]}}"
    (tmp_path / "early").touch()
    assert not succeeded(local(text))
    (tmp_path / "late").touch()
    assert succeeded(local(resume=True)) and len(journal(tmp_path)) == 3
    assert "No such" in (tmp_path / "out/hosts/localhost/cell1-repeat1/stderr").read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("4, 5]", "4, 6]", "n was 1, 2, 3, 4, 5, and is 1, 2, 3, 4, 6"),
        ("t: 4", "t: 5", "repeat was 4"),
    ],
)
def test_resuming_refuses_a_changed_experiment(local, old, new, words):
    local(COUNTING, through_repeat=0)
    local(f"{COUNTING}    # A comment is no change.", through_repeat=0, resume=True)
    with pytest.raises(RefusedError, match=words):
        local(COUNTING.replace(old, new), resume=True)


def test_a_second_run_is_kept_off_the_host_and_ctrl_c_ends_the_job(experiment, local, tmp_path):
    experiment(f"command: {{run: 'echo $$ > {tmp_path}/pid; exec sleep 99'}}", "command")
    with start(tmp_path, "--out=first") as first:
        wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        with pytest.raises(RefusedError, match=r"another run is using this host: .*first"):
            local()
        first.send_signal(signal.SIGINT)
    assert first.returncode == 130 and not (tmp_path / "out").exists()
    wait_for(lambda: not Path("/proc", (tmp_path / "pid").read_text().strip()).exists(), seconds=60)


@pytest.fixture
def detached(cli, tmp_path):
    def command(*words, **options):
        return cli(*words, env={"HOME": str(tmp_path)}, **options)

    return command


def test_a_detached_run_is_followed_and_fetched(detached, experiment, tmp_path):
    if Path("/run/systemd/system").exists():
        pytest.skip("this would install a service on this machine")
    detached("run", experiment(COUNTING, "command"), "--local", "--detach", "--out=out")
    assert (
        "detached"
        in detached("run", "experiment.yaml", "--local", "--out=out", "--resume", code=2).stderr
    )

    def phase(action):
        return json.loads(detached(action, "out", "--format=json").stdout)[0]["phase"]

    wait_for(lambda: phase("fetch") == "finished")
    assert phase("status") == "fetched"
    assert_exactly_the_plan(tmp_path)
    assert not list((tmp_path / ".local/state/hitchhike").iterdir())
    ran = rundir.read(tmp_path / "out").provenance("localhost")["hitchhike"]
    assert ran["commit"] == json.loads((tmp_path / "out/run.json").read_text())["commit"]


def test_a_detached_run_takes_a_build_for_each_value(detached, experiment, tmp_path):
    if Path("/run/systemd/system").exists():
        pytest.skip("this would install a service on this machine")
    text = r"command: {build: 'echo {n} > cfg', run: cat cfg, metrics: {got: '(\d+)'}}"
    path = experiment(f"{text}\nmatrix: {{n: [4, 5]}}", "command")
    detached("run", path, "--local", "--detach", "--out=out")
    wait_for(lambda: "finished" in detached("fetch", "out", "--format=json").stdout)
    assert [record.metrics["got"] for record in rundir.read(tmp_path / "out").records] == [4, 5]


def test_a_detached_extension_runs_only_what_is_missing(detached, experiment, tmp_path):
    if Path("/run/systemd/system").exists():
        pytest.skip("this would install a service on this machine")
    line = f"echo {{n}} >> {tmp_path}/ran; [ {{n}} != 2 ]"
    path = experiment(f"command: {{run: '{line}'}}\nmatrix: {{n: [1, 2]}}", "command")
    detached("run", path, "--local", "--out=out", code=1)
    detached("run", path, "--local", "--out=out", "--detach", "--extend", "--set=n=1,2,3")
    wait_for(lambda: "finished" in detached("fetch", "out", "--format=json", code=1).stdout)
    assert sorted((tmp_path / "ran").read_text().split()) == ["1", "2", "3"]
    statuses = {record.cell: record.status for record in rundir.read(tmp_path / "out").records}
    assert statuses == {0: "ok", 1: "failed", 2: "ok"}


def test_a_cancelled_run_keeps_its_trials_and_can_be_resumed(detached, experiment, local, tmp_path):
    if Path("/run/systemd/system").exists():
        pytest.skip("this would install a service on this machine")
    line = f"touch {tmp_path}/{{n}}; [ {{n}} = 1 ] || [ -e {tmp_path}/go ] || sleep 99"
    path = experiment(f"command: {{run: '{line}'}}\nmatrix: {{n: [1, 2]}}", "command")
    detached("run", path, "--local", "--detach", "--out=out")
    wait_for((tmp_path / "2").exists)
    with pytest.raises(HitchhikeError, match="another run"):
        run(Request(path, tmp_path / "other"), Where(local=True))
    assert "cancelled" in detached("cancel", "out").stdout
    assert [record.cell for record in rundir.read(tmp_path / "out").records] == [0]
    (tmp_path / "go").touch()
    assert succeeded(local(resume=True))
