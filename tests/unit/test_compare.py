import json
import random
from pathlib import Path

import pytest
from made_up import make, matrix

from hitchhike.model.errors import InputError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Record
from hitchhike.results import cells, comparison, differences, plots, rundir
from hitchhike.results.rundir import Run
from hitchhike.results.writer import Writer


def run_of(path, cells, speed=lambda _: 1, kernel="6.12", host="node0", hz=250):
    def measure(cell, repeat):
        return {"iops": speed(cell) * (100 + repeat), "read_clat_p99_us": speed(cell) * 9 + repeat}

    run = make(path, cells, measure, hosts=[host])
    with Writer(path) as writer:
        writer.add_host(host, {"kernel": kernel, "drives": {host: {"model": "the same one"}}})
        writer.add_file(f"hosts/{host}/kernel.config", f"CONFIG_SMP=y\nCONFIG_HZ={hz}\n")
    return run


@pytest.fixture
def two(tmp_path):
    first = run_of(tmp_path / "a", matrix(depth=[1, 2, 4], size=[4096]))
    cells = matrix(depth=[2, 1], size=[8192])
    return first, run_of(tmp_path / "b", cells, lambda c: c["depth"], "6.13", "node1", 1000)


def test_figures_come_with_intervals_and_what_else_differs(cli, two):
    lines = [" ".join(line.split()) for line in cli("compare", "a", "b").stdout.splitlines()]
    assert "1 3, 3 102 ±2.4% 102 ±2.4% 1.00x (0.97-1.04) not clearly different" in lines
    assert "2 3, 3 102 ±2.4% 204 ±2.4% 2.00x (1.93-2.07) better" in lines
    assert sum(line.endswith("worse") for line in lines) == 1
    expected = {"kernel 6.12 6.13", "size 4KiB 8KiB", "host node0 node1", "CONFIG_HZ 250 1000"}
    assert {*expected, "Cells of A with no partner: 1."} <= set(lines)
    assert not any("the same one" in line or "SMP" in line for line in lines)


def test_json_has_one_row_a_pair(cli, two):
    done = cli("compare", "a", "b", "--format", "json")
    _, row = json.loads(done.stdout)
    assert (row["depth"], row["iops_a"], row["iops_b"], row["iops_ratio"]) == (2, 102, 204, 2)
    assert row["iops_ratio_ci_low"] < 2 < row["iops_ratio_ci_high"]
    assert (row["iops_verdict"], row["read_clat_p99_us_verdict"]) == ("better", "worse")
    assert "kernel: 6.12 | 6.13" in done.stderr and "all 4 tests together" in done.stderr


def test_the_runs_are_two_series_of_a_plot(two):
    chart = plots.chart(comparison.compare(*two).results, x="depth", y="iops", series="run")
    (panel,) = chart.layout.panels
    assert [line.settings["run"] for line in panel.lines] == ["A", "B"]


def test_runs_with_no_cell_in_common_are_refused(tmp_path):
    first, second = (run_of(tmp_path / str(n), matrix(depth=[n, n + 1])) for n in (1, 3))
    with pytest.raises(InputError, match="no cell in common"):
        comparison.compare(first, second)


def in_memory(measure, cells=1, repeat=5, metrics=("iops",), workload="fio", **given):
    """`measure(cell, repeat)` gives a trial's value of each metric in turn."""
    planned = matrix(depth=range(cells))
    plan = Plan("p", workload, repeat, planned, ["depth"], [None] * cells, metrics=metrics, **given)
    records = [
        Record("node", cell, n, "ok", False, metrics={name: measure(cell, n) for name in metrics})
        for cell in range(cells)
        for n in range(1, repeat + 1)
    ]
    return Run(Path("/nonexistent"), ["node"], plan, records)


def verdicts(first, second):
    found = comparison.compare(first, second).rows()
    return [value for row in found for name, value in row.items() if name.endswith("_verdict")]


@pytest.mark.parametrize(
    ("rounds", "repeat", "metrics"),
    [(400, 5, ["iops"]), (150, 3, ["iops", "cpu_cores", "iops_per_core"])],
)
def test_two_equal_runs_of_20_cells_seldom_differ_anywhere(rounds, repeat, metrics):
    dice = random.Random(14)

    def run():
        return in_memory(lambda c, _: dice.lognormvariate(c, 0.01 + c / 200), 20, repeat, metrics)

    alarms = sum(set(verdicts(run(), run())) != {"not clearly different"} for _ in range(rounds))
    assert 0 < alarms <= 0.06 * rounds


def test_a_real_difference_among_20_cells_is_found():
    dice = random.Random(14)

    def run(gain):
        return in_memory(lambda cell, _: dice.gauss(gain if cell == 7 else 1, 0.02), 20)

    assert sum(verdicts(run(1), run(1.1))[7] == "better" for _ in range(50)) >= 45


def test_a_pair_with_no_verdict_says_why(tmp_path):
    def measure(cell, _):
        return {"iops": 1} if cell["k"] else {"record": {"status": "failed", "reason": "a crash"}}

    run = make(tmp_path / "run", matrix(k=[0, 1]), measure, repeat=1)
    assert verdicts(run, run) == ["not judged", None]
    failed, single = comparison.compare(run, run).remarks()
    assert "its trials failed: a crash" in failed and "Add repeats" in single


def test_a_slight_difference_has_the_digits_to_show_it():
    first, second = (in_memory(lambda *_, v=v: v, metrics=["ios_done"]) for v in (5000, 5001))
    (table,) = comparison.compare(first, second).tables()
    assert table.lines[0][-2:] == ["1.0002x (1.0002-1.0002)", "higher"]


def test_neighbouring_bins_of_a_histogram_are_no_difference():
    def run(latency):
        return in_memory(lambda *_: latency, metrics=["read_clat_p99_us"])

    assert verdicts(run(66.048), run(67.072)) == ["not clearly different"]
    assert verdicts(run(66.048), run(69.12)) == ["worse"]


def test_a_change_from_zero_is_found_without_a_ratio():
    none, some = (in_memory(lambda _, n, k=k: k * (9 + n), metrics=["errors"]) for k in (0, 1))
    assert verdicts(none, some) + verdicts(some, none) == ["higher", "lower"]
    assert verdicts(none, none) == ["not clearly different"]


@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize(
    ("name", "value", "better"),
    [("checksum", 5, {}), ("digest", 2**64 - 9, {}), ("crc", 5, {"crc": "equal"})],
)
def test_checksums_are_equal_or_different(repeat, name, value, better):
    def run(answer):
        return in_memory(lambda _, n: answer + n, 1, repeat, [name], "command", better=better)

    assert verdicts(run(value), run(value)) == ["equal"]
    assert verdicts(run(value), run(value + 1)) == ["different"]


def test_a_changed_command_is_named_and_still_compared():
    def run(k, folder):
        command = {"run": f"./bench -{k}", "source": folder, "metrics": {"ops": f"{k}=(.*)"}}
        return in_memory(lambda _, n: 100 * k + n, 1, 3, ["ops"], "command", definition=command)

    first, second = run(1, "/here"), run(2, "/there")
    assert comparison.compare(first, second).differences().lines == [
        ("command.run", "./bench -1", "./bench -2"),
        ("command.metrics.ops", "1=(.*)", "2=(.*)"),
    ]
    assert verdicts(first, second) == ["higher"]


def test_the_release_the_file_system_and_the_drive_are_named():
    data = Path(__file__).parents[1] / "data"
    old, new = rundir.read(data / "format-2"), rundir.read(data / "format-3")
    found = differences.table(old, new, [(cells.gather(old)[0], cells.gather(new)[0])])
    lines = {name: now for name, _, now in found.lines}
    assert (lines["directory.filesystem"], lines["directory.drive"]) == ("tmpfs", "memory")
    assert {"hitchhike.version", "hitchhike.commit"} <= lines.keys()
    assert any(note.startswith("Since A's release, busy time") for note in found.notes)


def test_a_changed_module_is_named(tmp_path):
    def run(name, text):
        given = {"workload": "mine.py", "definition": {"module": f"/{name}/mine.py"}}
        made = make(tmp_path / name, matrix(n=[1]), lambda *_: {"iops": 1}, **given)
        with Writer(made.path) as writer:
            writer.add_file("inputs/mine.py", text)
        return made

    first, same, changed = run("a", "N = 1"), run("b", "N = 1"), run("c", "N = 2")
    assert not comparison.compare(first, same).differences().lines
    ((name, *_),) = comparison.compare(first, changed).differences().lines
    assert name == "workload's file"


@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        ({"workload": "fio"}, {"workload": "btree"}, "A's workload is fio, and B's is btree"),
        ({"units": {"iops": "k"}}, {"units": {"iops": "M"}}, "iops is in k in A, and in M in B"),
    ],
)
def test_unlike_things_get_no_verdict(one, other, why):
    both = comparison.compare(in_memory(lambda _, n: n, **one), in_memory(lambda *_: 99, **other))
    (row,), (table,) = both.rows(), both.tables()
    assert (row["iops_b"], row["iops_ratio"], row["iops_verdict"]) == (99, None, "not judged")
    assert "not judged" in table.lines[0] and f"Not judged: {why}." in table.notes
