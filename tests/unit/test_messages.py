"""What goes wrong ends in a message, and odd figures stay readable."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import click
import made_up
import pytest
from click.testing import CliRunner

import hitchhike
from hitchhike.cli import Program, _tables
from hitchhike.hosts import inventory
from hitchhike.model.errors import InputError
from hitchhike.operations import importing, plan, report
from hitchhike.results import rundir

MOST = sys.float_info.max


@pytest.mark.parametrize(
    "text",
    ["repeat: " + "9" * 5000, "seed: " + "9" * 5000, "params: {runtime: " + "9" * 400 + "s}"],
    ids=["repeat", "seed", "runtime"],
)
def test_a_huge_number_is_refused(experiment, text):
    with pytest.raises(InputError, match=r"yaml:3: \w+ is too large"):
        plan.preview(experiment(text))


@pytest.mark.parametrize("escape", [r"\0", r"\ud800", r"\U00110000", r"\U99999999"])
def test_an_escape_that_is_no_character_is_refused(experiment, escape):
    with pytest.raises(InputError, match=r"experiment\.yaml"):
        plan.preview(experiment(f'name: "a{escape}"'))


def test_json_may_write_a_character_in_halves(experiment):
    assert plan.preview(experiment(r'name: "\ud83d\ude80"')).plan.name == "\N{ROCKET}"


def test_deep_json_is_not_imported(tmp_path):
    (tmp_path / "deep.json").write_text('{"a":' * 5000 + "1" + "}" * 5000)
    with pytest.raises(InputError, match=r"deep\.json"):
        importing.import_fio([tmp_path / "deep.json"], tmp_path / "out")


@pytest.mark.parametrize(
    ("values", "mean"),
    [
        ((3, MOST, MOST, 3), MOST / 2),
        ((MOST,) * 4, MOST),
        ((-MOST, MOST, MOST, MOST), MOST / 2),
        ((10**400, 1, 2, 3), 2),
        ((5e-324,) * 4, 5e-324),
    ],
)
def test_extreme_metrics_are_readable(tmp_path, capsys, values, mean):
    def measure(cell, repeat):
        return {"iops": values[repeat - 1] if cell["n"] else repeat}

    some = [{"n": 0}, {"n": 1}, {"n": 2}]
    run = made_up.make(tmp_path / "run", some, measure, repeat=4, baselines=[1, 0, 1])
    _tables.print_run(run, form="json")
    rows = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert rows[1]["iops"] == pytest.approx(mean)
    _tables.print_run(run)
    assert max(map(len, capsys.readouterr().out.splitlines())) < 120
    report.write(run.path)
    assert len(hitchhike.load(run.path)) == 12


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ('"$@" schema >/dev/full', 1, "Error: No space left on device\n"),
        ('"$@" --help >/dev/full', 1, "Error: No space left on device\n"),
        ('"$@" schema >&-', 0, ""),
        ('touch file; "$@" init file/inner', 2, "Error: file: "),
        ('ln -s loop loop; HITCHHIKE_CACHE=loop "$@" lab kernel', 2, "Error: "),
    ],
)
def test_an_unusable_place_gets_a_message(tmp_path, line, code, message):
    command = ["sh", "-c", line, "sh", sys.executable, "-m", "hitchhike"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == code and done.stderr.startswith(message)
    assert len(done.stderr.splitlines()) <= 2


def test_a_closed_pipe_ends_a_command_quietly(tmp_path):
    made_up.make(tmp_path / "run", [{"n": 1}], lambda *_: {"iops": 1})
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "hitchhike", "show", tmp_path / "run", "--format", "json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_an_ascii_terminal_gets_its_table(cli, tmp_path):
    made_up.make(tmp_path / "run", [{"n": "Größe"}], lambda _, repeat: {"iops": repeat})
    assert r"Gr\xf6\xdfe" in cli("show", "run", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_a_fault_of_ours_has_a_traceback_only_on_request():
    program = Program(commands=[click.Command("divide", callback=lambda: 1 / 0)])
    done = CliRunner().invoke(program, ["divide"], env={"HITCHHIKE_TRACEBACK": None})
    assert done.exit_code == 1 and "Error: unexpected ZeroDivisionError" in done.stderr
    done = CliRunner().invoke(program, ["divide"], env={"HITCHHIKE_TRACEBACK": "1"})
    assert isinstance(done.exception, ZeroDivisionError)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("run.json", {"hosts": None}),
        ("run.json", {"shards": {}}),
        ("plan.json", {"repeat": "2"}),
        ("plan.json", {"baselines": []}),
        ("plan.json", {"axes": ["absent"]}),
        ("plan.json", {"kernels": []}),
        ("journal.jsonl", {"host": []}),
        ("journal.jsonl", {"reason": 5}),
    ],
)
def test_a_run_of_the_wrong_shape_is_called_damaged(tmp_path, file, change):
    run = shutil.copytree(Path(__file__).parents[1] / "data/format-2", tmp_path / "run")
    stored, _ = json.JSONDecoder().raw_decode((run / file).read_text())
    (run / file).write_text(json.dumps(stored | change) + "\n")
    with pytest.raises(InputError, match=f"{file}(:1)?: damaged"):
        rundir.read(run)


def test_an_inventory_is_read_where_the_home_folder_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    (tmp_path / "hosts.ini").write_text("me ansible_connection=local\n")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert [spec.name for spec in inventory.load(tmp_path / "hosts.ini")] == ["me"]
