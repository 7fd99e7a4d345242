"""The measured window of a user's own program: by lines of output, and by libhitchhike's calls."""

import json
import os
import subprocess

import pytest
from places import HERE, compile_reads, compile_static

from hitchhike.operations.run import Request, run
from hitchhike.operations.where import LAB, Where

STEPS = "echo n=1; echo GO n=2; echo n=4; echo n=9; echo STOP n=5; echo n=100"
COST = "instructions_per_io"
TAKES = {"first": 2, "last": 5, "mean": 5, "median": 4.5, "min": 2, "max": 9, "sum": 20}


@pytest.fixture
def trials(experiment, tmp_path):
    def go(command, where=None, counted=False, out="out", **more):
        text = "\n".join(f"{k}: {json.dumps(v)}" for k, v in ({"command": command} | more).items())
        request = Request(experiment(text, "command"), tmp_path / out, counted=counted)
        result = run(request, where or Where(local=True))
        return [(record, result.raw(record)) for record in result.records]

    return go


def taking(*takes):
    return {take: {"pattern": r"n=(\d+)", "take": take} for take in takes}


def test_each_take_is_of_the_lines_inside(trials):
    metrics = taking(*TAKES) | {"whole": r"n=(\d+)"}
    line = STEPS.replace("echo n=9", "sleep 1; echo n=9")  # Edges that come at once are refused.
    ((record, raw),) = trials(
        {"run": line, "window": {"from": "^GO", "to": r"STOP n=\d$"}, "metrics": metrics}
    )
    assert {name: record.metrics[name] for name in metrics} == TAKES | {"whole": 100}
    assert (raw / "stdout").read_text() == subprocess.getoutput(STEPS) + "\n"
    assert not (raw / "stderr").read_text()


@pytest.mark.parametrize(
    ("line", "window", "expected"),
    [
        (STEPS, {}, 121),
        (STEPS, {"from": "GO"}, 120),
        (STEPS, {"to": "STOP"}, 21),
        (f"exec >&2; {STEPS}", {"from": "GO"}, 120),
        (r"printf 'n=1\r\033[1mGO\033[0m\r\nn=2\377\n'", {"from": "^GO$"}, 2),
        ("echo n=1; printf GO; sleep 1; echo n=2 STOP", {"from": "GO", "to": "STOP"}, 2),
        ("printf 'n=3\\nSTOP'", {"to": "STOP"}, 3),
        ("echo STOP n=1; echo GO; echo n=2; sleep 1; echo STOP", {"from": "GO", "to": "STOP"}, 2),
        ("sleep 99 & echo GO; yes n=1 | head -n 99999", {"from": "GO"}, 99999),
    ],
)
def test_the_edges(trials, line, window, expected):
    ((record, _),) = trials({"run": line, "window": window, "metrics": taking("sum")})
    assert record.metrics["sum"] == expected, record.reason


def test_lines_are_not_held_back_before_a_pipe(trials):
    """Each program prints its second line only after the first has been seen."""
    wait = "until [ -e seen ]; do sleep 0.05; done"
    note = "while read -r line; do echo $line; touch seen; done"
    python = f"print('GO'); __import__('os').system('{wait}'); print('n=1')"
    for name, program in {
        "sed": f"{{ echo GO; {wait}; echo n=1; }} | sed s/x/y/",
        "python": f'python3 -c "{python}"',
    }.items():
        command = {"run": f"{program} | {note}", "window": {"from": "GO"}, "timeout": "60s"}
        ((record, _),) = trials(command | {"metrics": taking("sum")}, out=name)
        assert record.metrics["sum"] == 1, record.reason


def test_a_window_that_was_not_set_fails_its_trial(trials):
    lines = {
        "echo STOP": "window.from matched nothing",
        "echo STOP; echo GO": "no later line has STOP",
        "printf 'GO\\nSTOP\\n'": "came at once",
        "echo n=1; echo GO; sleep 1; echo STOP": "no output inside the window",
        "echo oh >&2; exit 3": "exited with 3\n  oh",
    }
    command = {"run": "eval {line}", "window": {"from": "GO", "to": "STOP"}}
    found = trials(command | {"metrics": taking("sum")}, matrix={"line": list(lines)})
    for (record, _), said in zip(found, lines.values(), strict=True):
        assert record.status == "failed" and said in record.reason


def test_the_relay_adds_no_locale_of_its_own(trials, monkeypatch):
    for name in ("LANG", "LC_ALL", "LC_CTYPE"):
        monkeypatch.delenv(name, raising=False)
    ((_, raw),) = trials({"run": 'echo "GO $LC_CTYPE"', "window": {"from": "GO"}})
    assert (raw / "stdout").read_text() == "GO \n"


@pytest.fixture(scope="module")
def caller(apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("caller")
    compile_static(HERE / "caller.c", folder, apps_prefix, "hitchhike")
    return folder


@pytest.mark.parametrize(
    ("words", "window", "expected"),
    [
        ("n=1 open n=2 close n=4", {}, 2),
        ("n=1 open n=2", {}, 2),
        ("n=1 together n=2 close n=4", {}, 2),
        ("n=1 close n=2 open n=4", {}, 1),
        ("n=1 open n=2 open n=4 close n=8 open n=16 close", {}, 6),
        ("n=1 open n=2 GO n=4", {"from": "GO"}, 4),
        ("n=1 close n=2 STOP n=4", {"to": "STOP"}, 3),
    ],
)
def test_the_first_call_of_each_kind_sets_an_edge(trials, caller, words, window, expected):
    command = {"run": f"{caller}/caller {words}", "window": window, "metrics": taking("sum")}
    ((record, raw),) = trials(command, collect=["cpu"])
    assert record.metrics["sum"] == expected, record.reason
    assert (raw / "cpu.start").read_text().count("cpu ") == 1


def test_the_calls_do_nothing_outside_a_trial(caller, tmp_path):
    command = [caller / "caller", "open", "a", "close"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "a\n", "")
    gone = os.environ | {"HITCHHIKE_WINDOW": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=gone, timeout=60)
    assert done.stdout == "a\n" and "out of reach" in done.stderr


@pytest.fixture(scope="module")
def talking(apps_prefix, caller):
    """Beside the caller, a `reads` that prints a line at its start, and does not flush it."""
    compile_reads(caller, apps_prefix, HERE / "talking_reads.c", "window_enter")
    return caller


def test_reads_costs_what_its_own_workload_says(trials, experiment, talking, tmp_path):
    engines = {"io_uring-fixed": 20_000, "hitchhike-uring": 100_000}
    cells = [{"engine": engine, "ios": count} for engine, count in engines.items()]
    text = f"params: {{depth: 256}}\ninclude: {json.dumps(cells)}"
    own = run(Request(experiment(text, "reads"), tmp_path / "own", counted=True))
    costs = [record.metrics[COST] for record in own.records]

    flags = "--engine={engine} --depth=256 --ios={ios} {device}"
    load = "reads --engine=psync --ios=2000 {device} >/dev/null; python3 -c 'sum(range(99999))'"
    ways = [
        ({"run": f"{load}; reads --window {flags}"}, 0.03),
        ({"run": f"{load}; ./reads {flags}", "window": {"from": "^Go$", "to": "[{]"}}, 0.1),
    ]
    for number, (way, tolerance) in enumerate(ways):
        command = {"source": str(talking), "readonly": True} | way
        command["run"] = f"PATH=/opt/hitchhike/bin:$PATH; {command['run']}"
        more = {"include": cells, "collect": ["profile"] if "window" in way else []}
        found = trials(command, LAB, counted=True, out=f"way{number}", **more)
        for (record, _), cost, count in zip(found, costs, engines.values(), strict=True):
            assert record.status == "ok", record.reason
            assert record.metrics["ios_done"] == pytest.approx(count, rel=tolerance)
            for metric in record.metrics.keys() & {COST, f"profile_{COST}"}:
                assert record.metrics[metric] == pytest.approx(cost, rel=tolerance)
        assert [round(record.metrics["fast_path_share"], 2) for record, _ in found] == [0, 1]


def test_no_cost_is_given_where_start_up_dominates(trials, talking):
    lines = [
        "python3 -c 'sum(range(299999))'; ./reads --ios=20000 $1",
        "./reads --ios=100 $1",
        "sleep 2; dd if=$1 of=/dev/null iflag=direct bs=4k count=20000",
        "dd if=$1 iflag=direct bs=4k count=1500 | sha1sum",
        "cp caller /tmp; setpriv --reuid=65534 /tmp/caller open close; ./reads --ios=2000 $1",
    ]
    command = {"source": str(talking), "run": "set -- {device}; eval {line}"}
    found = trials(command, LAB, counted=True, matrix={"line": lines}, collect=["profile"])
    dominated, brief, slept, working, other_user = (record for record, _ in found)
    assert dominated.metrics[COST] is dominated.metrics[f"profile_{COST}"] is None
    assert dominated.metrics["fast_path_share"] > 0.99
    assert "Set command.window" in " ".join(dominated.notes)
    assert brief.metrics["ios_done"] and brief.metrics[COST] is None
    for record in (slept, working):
        assert record.metrics[COST] > 1000 and not record.notes
    assert other_user.status == "ok" and other_user.metrics["ios_done"] is None
