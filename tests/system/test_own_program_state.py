"""What a `command` leaves on its host: builds, work folders, and nothing that `cleanup` ends."""

import os
import signal
from pathlib import Path

import pytest
from test_own_programs import start, wait_for

from hitchhike.operations.run import Request, prepared, run
from hitchhike.operations.where import Where


@pytest.fixture
def local(experiment, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    def go(text, out="out", resume=False, through_repeat=None):
        request = Request(experiment(text, "command"), tmp_path / out, resume=resume)
        with prepared(request, Where(local=True)) as fleet:
            result = fleet.run(through_repeat)
        assert {record.status for record in result.records} == {"ok"}
        return [(result.raw(record) / "stdout").read_text().strip() for record in result.records]

    return go


def test_a_program_is_built_for_each_value_that_its_build_has(local, tmp_path):
    said = local(f"""
        command: {{build: 'echo {{n}} | tee cfg >> {tmp_path}/log', run: 'echo $(cat cfg) {{m}}'}}
        matrix: {{n: [4, a b], m: [1, 2]}}
    """)
    assert said == ["4 1", "4 2", "a b 1", "a b 2"]
    assert sorted((tmp_path / "log").read_text().splitlines()) == ["4", "a b"]


def test_each_run_has_a_folder_of_its_own_and_keeps_it_when_resumed(local, tmp_path):
    text = "repeat: 2\ncommand: {run: 'echo x >> seen; wc -l < seen'}"
    assert local(text, "first") == ["1", "2"]
    assert local(text, "second", through_repeat=1) == ["1"]
    assert local(text, "second", resume=True) == ["1", "2"]
    assert [path.read_text() for path in tmp_path.glob("state/hitchhike/*/seen")] == ["x\nx\n"] * 2


def test_a_folder_in_which_nothing_was_written_is_removed(local, tmp_path):
    (folder,) = local("command: {build: 'mkdir a; touch a/b', run: pwd}")
    assert Path(folder).parent == tmp_path / "state/hitchhike"
    assert not list(Path(folder).parent.iterdir())


def test_a_damaged_build_is_made_again(local, tmp_path):
    text = f"command: {{build: 'echo whole > cfg; pwd > {tmp_path}/built', run: cat cfg}}"
    local(text, "first")
    Path((tmp_path / "built").read_text().strip(), "cfg").write_text("")
    assert local(text, "second") == ["whole"]


def gated(tmp_path, stage):
    """A script that says when it has got there, and waits to be let through."""
    return f"touch {tmp_path}/{stage}; until [ -e {tmp_path}/go ]; do sleep 0.05; done"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("stage", ["setup", "run", "cleanup"])
def test_cleanup_runs_once_and_whole_however_the_trial_ends(experiment, tmp_path, stage, ending):
    lines = dict.fromkeys(("setup", "run", "cleanup"), ":") | {stage: gated(tmp_path, stage)}
    (tmp_path / "scratch").mkdir()
    text = f"""
        command:
          setup: ["echo {{n}} > {{directory}}/note", "{lines["setup"]}"]
          run: "{lines["run"]}"
          cleanup: ["{lines["cleanup"]}", "cat {{directory}}/note >> {tmp_path}/cleaned"]
        params: {{directory: scratch, n: "it's"}}
    """
    experiment(text, "command")
    with start(tmp_path, "--out=out") as process:
        wait_for((tmp_path / stage).exists)
        process.send_signal(ending)
        if stage == "cleanup":
            if ending == signal.SIGKILL:
                process.wait()
            (tmp_path / "go").touch()
    # The scratch folder goes last: cleanup has found its note there.
    wait_for(lambda: not os.listdir(tmp_path / "scratch"))  # noqa: PTH208
    assert (tmp_path / "cleaned").read_text() == "it's\n"


def test_a_cleanup_that_hangs_does_not_hold_a_deserted_host(experiment, tmp_path):
    (tmp_path / "scratch").mkdir()
    text = f"""
        command:
          setup: "{gated(tmp_path, "setup")}"
          run: ls {{directory}}
          cleanup: sleep 999
          timeout: 3s
        params: {{directory: scratch}}
    """
    experiment(text, "command")
    with start(tmp_path, "--out=out") as process:
        wait_for((tmp_path / "setup").exists)
        process.kill()
    wait_for(lambda: not os.listdir(tmp_path / "scratch"))  # noqa: PTH208


AFTER = """
from pydantic import BaseModel
from hitchhike.workloads import Measurement, Needs, Storage

class Params(BaseModel):
    pass

def needs(cell):
    return Needs(Storage())

def command(cell, site):
    return ["true"]

def after(cell, site):
    look = "cat /proc/[0-9]*/cmdline > FOLDER/seen || true"
    return [["sh", "-c", look], ["touch", "FOLDER/it's over"]]

def parse(cell, output):
    return Measurement({"code": output.exit_code})
"""


def test_no_process_is_named_like_a_later_step_of_after(experiment, tmp_path):
    """A step that ends a server by its name would end that process, and the steps after it."""
    (tmp_path / "mine.py").write_text(AFTER.replace("FOLDER", str(tmp_path)))
    result = run(Request(experiment("repeat: 1", "./mine.py"), tmp_path / "out"), Where(local=True))
    assert [record.status for record in result.records] == ["ok"]
    assert (tmp_path / "it's over").exists()
    assert f"{tmp_path}/it".encode() not in (tmp_path / "seen").read_bytes()
