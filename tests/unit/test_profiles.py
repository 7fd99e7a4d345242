"""Stored profiles as tables, DataFrames and flame graphs, and perf's way to them."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up import make

import hitchhike
from hitchhike.collectors import Sample, _script, profile
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.model.errors import InputError, TrialError

RECORDED = Path(__file__).parents[1] / "data/collectors/perf-script.txt"
ODD = "operator<(a const&, </svg><script>)"
STACKS = {"main": 10, f"main;{ODD}": 20, "main;read_[k]": 30, "main;read_[k];copy_[k];read_[k]": 40}


@pytest.fixture
def run(tmp_path):
    """One cell whose two trials cost 100 and 300 instructions a read."""

    def measure(_, repeat):
        return {"profile_instructions_per_io": 200.0 * repeat - 100}

    path = tmp_path / "run"
    made = make(path, [{"unit": "mine"}], measure, repeat=2, collect=["profile"], emulated=True)
    for record in made.records:
        folder = path / f"hosts/node0/cell0-repeat{record.repeat}"
        folder.mkdir(parents=True)
        text = "".join(f"{stack} {7 * cost}\n" for stack, cost in STACKS.items())
        (folder / "profile-instructions.folded").write_text(text)
    return path


@pytest.fixture
def here():
    with connect(LOCALHOST) as host:
        yield host


def test_a_function_has_its_own_cost_and_that_with_its_calls(run):
    first = hitchhike.profiles(run).query("repeat == 1").set_index("function")
    assert dict(first.self_per_io) == pytest.approx({"read": 70, ODD: 20, "main": 10, "copy": 0})
    assert dict(first.total_per_io) == pytest.approx({"read": 70, ODD: 20, "main": 100, "copy": 40})
    assert first.space["read"] == "kernel" and first.space["main"] == "user"
    assert set(first.unit) == {"instructions"} and set(first.param_unit) == {"mine"}
    stacks = hitchhike.profiles(run, stacks=True).query("repeat == 2").set_index("stack")
    assert stacks.self_per_io["main;read;copy;read"] == pytest.approx(120)


def test_show_has_the_mean_of_the_trials(cli, run):
    for options in ((), ("--profile",)):
        text = cli("show", run, *options).stdout
        assert "200 instructions per read (emulated), 70% in the kernel" in text
        assert re.search(r"^read +kernel +140 +70.0%", text, re.MULTILINE)
    lines = cli("show", run, "--profile", "--trials", "--format", "csv").stdout.splitlines()
    assert len(lines) == 1 + 2 * 4


def test_the_flame_graph_is_inline_escaped_and_to_scale(cli, run):
    page = Path(cli("report", run).stdout.strip()).read_text()
    assert "<script" not in page
    picture = ElementTree.fromstring(re.search(r"<svg.*?</svg>", page, re.DOTALL)[0])
    boxes = {box.findtext("title").rpartition(": ")[0]: box.find("rect").attrib for box in picture}
    assert float(boxes[ODD]["width"]) == pytest.approx(0.2 * float(boxes["main"]["width"]))
    assert int(boxes["copy"]["y"]) < int(boxes[ODD]["y"]) < int(boxes["main"]["y"])


def test_a_missing_or_damaged_profile_is_an_error_with_a_place(cli, run, tmp_path):
    make(tmp_path / "plain", [{"n": 1}], lambda *_: {"iops": 1.0})
    assert "collect: [profile]" in cli("show", "plain", "--profile", code=2).stderr
    (run / "hosts/node0/cell0-repeat2/profile-instructions.folded").write_text("main 1\nmain\n")
    with pytest.raises(InputError, match="folded:2"):
        hitchhike.profiles(run)


def test_recorded_samples_are_folded_without_the_idle_task(here):
    awk = ["awk", "-f", _script.FOLDER / "stacks.awk", RECORDED]
    after = subprocess.check_output(awk, text=True) + "whole=1\n"
    sample = profile.complete(Sample("event cpu-clock", after, 1, 1, (), False), here, None)
    folded = sample.files["profile-ns.folded"]
    periods = re.findall(r"^(\S.*?) +(\d+) *$", RECORDED.read_text(), re.MULTILINE)
    busy = sum(int(period) for task, period in periods if task != "swapper")
    assert 0 < busy < sum(int(period) for _, period in periods)
    assert profile.metrics(sample)["profile_ns_per_io"] == busy
    assert re.search(r"^dd;.*;vfs_read_\[k\];read_zero_\[k\]", folded, re.MULTILINE)
    assert re.search(r"^dd;(.*;)?\[dd\] ", folded, re.MULTILINE)


def test_a_failure_of_perf_fails_the_trial_with_its_words(here):
    with pytest.raises(TrialError, match="No space left"):
        profile.complete(Sample("", "write: No space left on device", 1, 1, (), False), here, None)
