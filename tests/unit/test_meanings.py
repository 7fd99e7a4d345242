"""A metric's direction and unit are declared, and never read from its name."""

import json

import pytest
from made_up import make, matrix

from hitchhike.collectors import perf
from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError
from hitchhike.results import cells, comparison, plots, ranking, rundir
from hitchhike.results.writer import Writer

COMMAND = "command: {run: 'true', metrics: %s, %s}"
MODULE = """
from pydantic import BaseModel
from hitchhike.workloads import Needs
METRICS = ("wait",)
Params = type("Params", (BaseModel,), {})
needs, command, parse = lambda cell: Needs(), print, print
"""


def doubled(tmp_path, name, **given):
    """Return the verdict on twice the figure, the cell that ranks first, and a chart."""

    def run(factor):
        def measure(cell, repeat):
            return {name: factor * cell["k"] * (100 + repeat)}

        return make(tmp_path / str(factor), matrix(k=[1, 2]), measure, metrics=[name], **given)

    first, second = run(1), run(2)
    results = cells.gather(first)
    verdict = comparison.compare(first, second).rows()[0][f"{name}_verdict"]
    return verdict, ranking.table(results, name).lines[0][1], plots.chart(results, x="k", y=name)


@pytest.mark.parametrize(
    "name",
    [
        *("ops_per_ms", "free_mib", "errors_per_second", "hits_per_op", "uptime_seconds"),
        *("checksums_done", "miss_rate", "seconds", "read_lat_budget_us", "syscalls_per_io"),
    ],
)
def test_nothing_follows_from_a_users_name(tmp_path, name):
    verdict, best, chart = doubled(tmp_path, name, workload="command")
    assert (verdict, best, chart.layout.metric(name).label) == ("higher", "2", name)
    assert "better" not in chart.caption


@pytest.mark.parametrize(
    ("name", "given", "label"),
    [
        ("wait", {"better": {"wait": "lower"}, "units": {"wait": "ms"}}, "wait (ms)"),
        ("wall_seconds", {}, "Wall time (s)"),
        ("syscalls_per_io", {"collect": ["bpftrace"]}, "System calls per read"),
        ("lat_p99_us", {"workload": "btree"}, "Latency, p99 (µs)"),
    ],
)
def test_what_is_declared_is_used_everywhere(tmp_path, name, given, label):
    verdict, best, chart = doubled(tmp_path, name, **{"workload": "command"} | given)
    assert (verdict, best, chart.layout.metric(name).label) == ("worse", "1", label)
    assert "Lower is better" in chart.caption


@pytest.mark.parametrize(("metrics", "name"), [("{Wait: x}", "wait"), ("json", "Wait")])
def test_a_command_declares_them(experiment, metrics, name):
    text = COMMAND % (metrics, "better: {Wait: Lower}, units: {Wait: MiB}")
    found = plan.make(schema.load(experiment(text, "command")))
    assert (found.better, found.units) == ({name: "lower"}, {name: "MiB"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("better: {wiat: lower}", "unknown metric 'wiat'"),
        ("units: {wiat: ms}", "unknown metric 'wiat'"),
        ("better: {wait: less}", "wait cannot be 'less'"),
        ("better: lower", "better must be a mapping"),
    ],
)
def test_a_wrong_declaration_is_refused(experiment, text, message):
    with pytest.raises(InputError, match=f"yaml:3: .*{message}"):
        schema.load(experiment(COMMAND % ("{wait: x}", text), "command"))


def test_a_module_declares_them(experiment, tmp_path):
    def planned(line):
        (tmp_path / "mine.py").write_text(MODULE + line)
        return plan.make(schema.load(experiment("", "./mine.py")))

    found = planned("BETTER, UNITS = {'wait': 'lower'}, {'wait': 'ms'}")
    assert (found.better, found.units) == ({"wait": "lower"}, {"wait": "ms"})
    for wrong in ("BETTER = {'wait': 'less'}", "BETTER = {'wiat': 'lower'}", "BETTER = 'lower'"):
        with pytest.raises(InputError, match="BETTER"):
            planned(wrong)


def test_a_run_stores_what_its_workload_and_collectors_say_of_their_metrics(experiment, tmp_path):
    made = plan.make(schema.load(experiment("collect: [perf]", "btree")))
    Writer.create(tmp_path / "run", b"", made, ["a"]).close()
    stored = rundir.read(tmp_path / "run").plan.meanings
    assert stored["miss_rate"].label == "Miss rate (pages per operation)"
    assert stored.keys() >= {*perf.METRICS} and "io_seconds" not in stored


@pytest.mark.parametrize(
    ("workload", "collect", "name", "label"),
    [
        ("graph", [], "seconds", "Time (s)"),
        ("btree", [], "lat_p99_us", "Latency, p99 (µs)"),
        ("command", ["irq"], "irqs_per_io", "NVMe interrupts per read"),
        ("command", [], "seconds", "seconds"),
    ],
)
def test_a_plan_that_stored_none_gets_those_of_its_time(tmp_path, workload, collect, name, label):
    run = make(tmp_path / "run", matrix(k=[1]), lambda *_: {}, workload=workload, collect=collect)
    stored = json.loads((run.path / "plan.json").read_text())
    del stored["meanings"]
    (run.path / "plan.json").write_text(json.dumps(stored))
    assert cells.meaning(cells.gather(rundir.read(run.path)), name).label == label
