"""The runs under data/format-* were measured on the lab VM. Never regenerate them: every later
release must read them as they are."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import make, matrix

import hitchhike
from hitchhike.cli._tables import print_run
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Record
from hitchhike.results import comparison, expectations, rows, rundir

SAMPLES = Path(__file__).parents[1] / "data/format-1"
ENGINES = ["io_uring-fixed", "hitchhike-uring"]


def journal(run):
    return [json.loads(line) for line in (run / "journal.jsonl").read_text().splitlines()]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SAMPLES / "timed", tmp_path / "moved")


def test_format_1_loads_as_one_row_a_trial():
    frame = hitchhike.load(SAMPLES / "timed")
    assert list(frame.engine) == ENGINES * 2
    assert list(frame["repeat"]) == [1, 1, 2, 2]
    assert list(frame.iops) == [record["metrics"]["iops"] for record in journal(SAMPLES / "timed")]
    assert set(frame.bs) == {4096} and set(frame.status) == {"ok"} and frame.emulated.all()
    for unmeasured in ("instructions_per_io", "write_clat_p99_us", "irq_ns_per_io"):
        assert frame[unmeasured].isna().all() and frame[unmeasured].dtype == float


def test_format_2_loads_with_its_expectation_and_plot():
    run = rundir.read(SAMPLES.with_name("format-2"))
    frame = hitchhike.load(run.path)
    assert list(frame.irqs_per_io) == [r["metrics"]["irqs_per_io"] for r in journal(run.path)]
    assert sorted(frame.engine) == sorted(ENGINES * 2)
    assert [outcome.holds for outcome in expectations.check(run)] == [True]
    assert [plot.y for plot in run.plan.plots] == ["irqs_per_io"]
    assert all((run.raw(record) / "stdout").is_file() for record in run.records)


def test_several_runs_load_together():
    frame = hitchhike.load(SAMPLES / "timed", str(SAMPLES / "counted"))
    assert frame.groupby("run").instructions_per_io.count().tolist() == [4, 0]


def test_cells_have_means_and_ratios_and_join_a_counted_run(cli):
    shown = cli("show", SAMPLES / "timed", "--counted", SAMPLES / "counted", "--format", "json")
    _, ours = json.loads(shown.stdout)
    iops = [record["metrics"]["iops"] for record in journal(SAMPLES / "timed")]
    cost = [record["metrics"]["instructions_per_io"] for record in journal(SAMPLES / "counted")]
    assert ours["n"] == 2
    assert ours["iops"] == pytest.approx(sum(iops[1::2]) / 2)
    assert ours["iops_ratio"] == pytest.approx(sum(iops[1::2]) / sum(iops[::2]))
    assert ours["instructions_saving"] == pytest.approx(sum(cost[::2]) / sum(cost[1::2]))


def test_only_a_counted_run_can_be_joined(cli):
    refused = cli("show", SAMPLES / "timed", "--counted", SAMPLES / "timed", code=2)
    assert "not a counted run" in refused.stderr


def test_the_table_says_that_it_is_emulated(cli):
    assert "(emulated)" in cli("show", SAMPLES / "timed").stdout


def test_an_unfinished_run_shows_what_is_missing(cli, copy):
    first, second, *_ = (copy / "journal.jsonl").read_text().splitlines(keepends=True)
    (copy / "journal.jsonl").write_text(first + second[:50])
    shown = cli("show", copy, "--format", "json")
    assert [(row["n"], row["iops"] is None) for row in json.loads(shown.stdout)] == [
        (1, False),
        (0, True),
    ]
    assert "no record: 3" in shown.stderr


def test_a_damaged_journal_is_named_with_its_line(cli, copy):
    with (copy / "journal.jsonl").open("a") as file:
        file.write("nonsense\n")
    assert "journal.jsonl:5" in cli("show", copy, code=2).stderr


def test_a_later_format_is_refused(cli, copy):
    (copy / "run.json").write_text(json.dumps({"format": rundir.FORMAT + 1}))
    assert "Upgrade" in cli("show", copy, code=2).stderr


def test_text_stays_text_in_a_spreadsheet(cli, copy):
    record = journal(copy)[0] | {"status": "failed", "reason": "=1+1", "metrics": {}}
    (copy / "journal.jsonl").write_text(json.dumps(record) + "\n")
    (row,) = csv.DictReader(cli("show", copy, "--trials", "--format", "csv").stdout.splitlines())
    assert (row["reason"], row["iops"]) == ("'=1+1", "")


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("b\r=cmd()", "b\\r=cmd()"),
        ("\x1b[2J\0\x9b\u202e\udcff", "\\x1b[2J\\x00\\x9b\\u202e\\udcff"),
        (" \n@SUM(1)", "' \n@SUM(1)"),
        ("\x1b[1m=1", "'=1"),
        ('two\nlines,\t"é"', 'two\nlines,\t"é"'),
    ],
)
def test_text_is_one_harmless_cell_of_csv_and_so_is_a_heading(text, cell):
    file = io.StringIO(newline="")
    rows.write_csv([{text: text, "n": -1}], file)
    file.seek(0)
    assert list(csv.reader(file)) == [[cell, "n"], [cell, "-1"]]


def test_load_keeps_the_last_attempt_and_agrees_with_show(tmp_path):
    def measure(cell, repeat):
        return {"iops": cell["depth"], **({"late": repeat} if repeat > 2100 else {})}

    run = make(tmp_path / "run", matrix(depth=[1, 2]), measure, repeat=2200)
    again = journal(run.path)[0] | {"metrics": {"iops": 7, "cpu_cores": float("nan")}}
    with (run.path / "journal.jsonl").open("a") as file:
        file.write(json.dumps(again) + "\n")
    frame = hitchhike.load(run.path).drop(columns="run")
    assert (len(frame), frame.iops[0], frame.late.count()) == (4400, 7, 200)
    loaded = frame.astype(object).where(frame.notna(), None).to_dict("records")
    assert loaded == rows.trials(rundir.read(run.path))


def test_a_run_with_no_trial_yet_loads_and_shows(tmp_path, capsys):
    run = make(tmp_path / "run", matrix(depth=[1]), lambda *_: None)
    frame = hitchhike.load(run.path)
    assert frame.empty and {"depth", "status", "iops"} <= set(frame)
    assert len(hitchhike.load(run.path, SAMPLES / "timed")) == 4
    print_run(run)
    assert "no record: 3" in capsys.readouterr().err


def test_a_summary_serves_a_metric_that_is_better_when_lower(tmp_path, capsys):
    def measure(cell, repeat):
        seconds = {"a": [9, 10, 14], "b": [5, 5.1, 5.2]}[cell["engine"]][repeat - 1]
        return {"seconds": seconds, "checksum": 2**53 - 1}

    cells = matrix(engine=["a", "b"], device=["ssd0,ssd1"])
    run = make(
        tmp_path / "run", cells, measure, metrics=["seconds"], baselines=[0, 0], workload="graph"
    )
    base, ours = rows.cells(run)
    assert (base["seconds"], base["seconds_median"], base["noisy"]) == (11, 10, True)
    assert not ours["noisy"]
    assert ours["seconds_ratio_ci_low"] < 5.1 / 11 < ours["seconds_ratio_ci_high"]
    assert (base["seconds_ratio"], base["seconds_ratio_ci_low"]) == (1, None)
    print_run(run)
    shown = capsys.readouterr().out
    for text in ("0.46x (", "±4.9%", "noisy", "lower is better", str(2**53 - 1)):
        assert text in shown


def test_one_repeat_shows_no_interval(tmp_path, capsys):
    cells = matrix(engine=["a", "b"])
    run = make(tmp_path / "run", cells, lambda *_: {"iops": 5}, repeat=1, baselines=[0, 0])
    assert {v for row in rows.cells(run) for k, v in row.items() if "_ci_" in k} == {None}
    print_run(run)
    assert not {"±", "("} & set(capsys.readouterr().out)


def test_a_parameter_called_n_is_not_taken_for_the_count(tmp_path):
    run = make(tmp_path / "run", matrix(n=[1, 8]), lambda *_: {"ops": 1}, metrics=["ops"])
    assert [(row["param_n"], row["n"]) for row in rows.cells(run)] == [(1, 3), (8, 3)]
    assert set(hitchhike.load(run.path).n) == {1, 8}


def test_no_derived_column_replaces_a_users(tmp_path):
    def measure(cell, _):
        return {"write": cell["write_ratio"] * 10, "latency_median": 7, "latency": 500}

    cells = matrix(write_ratio=[10, 50], read_ratio=[3], instructions_saving=[4], latency_n=[9])
    run = make(tmp_path / "run", cells, measure, metrics=["write"], baselines=[0, 0])
    expected = {"param_write_ratio": 50, "write_ratio": 5, "read_ratio": 3}
    expected |= {"metric_latency_median": 7, "latency_median": 500}
    expected |= {"param_instructions_saving": 4, "param_latency_n": 9, "latency_n": 3}
    assert expected.items() <= rows.cells(run)[1].items()


_STEMS = st.sampled_from(["n", "x", "host", "iops", "metric", "param", "not_judged"])
_NAMES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "param_", "metric_"]),
    _STEMS,
    st.sampled_from(["", "_n", "_a", "_ratio", "_median", "_ci_low", "_ratio_ci_high", "_n_b"]),
)


@settings(max_examples=60)
@given(st.lists(_NAMES, min_size=2, max_size=12, unique=True))
def test_every_value_of_a_users_has_a_column_whatever_the_names(names):
    cell = {name: 1000 + place for place, name in enumerate(names[::2])}
    metrics = {name: 2000 + place for place, name in enumerate(names[1::2])}
    plan = Plan("p", "command", 1, [cell], [], [0], metrics=list(metrics))
    run = rundir.Run(Path(), ["h"], plan, [Record("h", 0, 1, "ok", False, metrics=metrics)])
    (summary,), (trial,) = rows.cells(run), rows.trials(run)
    (compared,) = comparison.compare(run, run).rows()
    # As a mean and a median; once; and in A and in B.
    for row, times in ((summary, 2), (trial, 1), (compared, 2)):
        values = list(row.values())
        assert all(values.count(value) == 1 for value in cell.values())
        assert all(values.count(value) == times for value in metrics.values())
    assert (summary["n"], compared["n_a"], compared["host_b"]) == (1, 1, "h")


def test_wide_integers_stay_exact_in_means_tables_and_frames(tmp_path, capsys):
    def measure(cell, repeat):
        return {"digest": 2**64 - cell["k"], "ticks": 2**60 + repeat if cell["k"] == 1 else None}

    run = make(tmp_path / "run", matrix(k=[1, 2]), measure, metrics=["digest"])
    first, second = rows.cells(run)
    assert (first["digest"], second["digest_median"]) == (2**64 - 1, 2**64 - 2)
    assert (first["ticks"], first["ticks_ci_low"]) == (2**60 + 2, 2**60 - 1)
    print_run(run)
    assert str(2**64 - 2) in capsys.readouterr().out
    for frame in (hitchhike.load(run.path), hitchhike.load(run.path, SAMPLES / "timed")):
        assert list(frame.digest[:2]) == [2**64 - 1, 2**64 - 2]
        assert list(frame.ticks.dropna()) == [2**60 + 1, 2**60 + 2, 2**60 + 3]


def test_metrics_that_the_plan_could_not_know_are_shown_and_compared(tmp_path, capsys):
    def measure(cell, _):
        return {"wall_seconds": 1, "read_errors": cell["n"], "cpu_cores": 1}

    run = make(tmp_path / "run", matrix(n=[2, 6]), measure, metrics=[], baselines=[0, 0])
    assert rows.cells(run)[1]["read_errors_ratio"] == 3
    print_run(run)
    assert "3.00x" in capsys.readouterr().out


def test_a_host_has_only_the_cells_of_its_shard(tmp_path):
    shards = {"a": [0], "b": [1]}
    cells = matrix(depth=[1, 2])
    run = make(tmp_path / "run", cells, lambda *_: {"iops": 1}, hosts=shards, shards=shards)
    assert [(row["host"], row["depth"]) for row in rows.cells(run)] == [("a", 1), ("b", 2)]
    assert not run.missing


def test_an_unknown_metric_gets_the_nearest_name(cli):
    assert "'iops'" in cli("show", SAMPLES / "timed", "--metric", "ipos", code=2).stderr
