"""A cell whose engine goes no deeper stands for every greater depth."""

from dataclasses import replace

import pytest
from made_up import make
from made_up_paper import Server

from hitchhike.experiment import plan, schema
from hitchhike.model.plan import Plot
from hitchhike.results import cells, panels, ranking
from hitchhike.results.paper import catalog, findings

MATRIX = "matrix: {engine: [psync, threads, libaio], depth: [8, 128, 256], batch: [128]}\n"


def planned(experiment, text, matrix=MATRIX, workload="fio"):
    found = plan.make(schema.load(experiment(matrix + text, workload)))
    return found, [f"{cell['engine']} {cell.get('depth')}" for cell in found.cells]


def test_as_a_baseline(experiment):
    found, names = planned(experiment, "baseline: {engine: psync}")
    assert names[:3] == ["psync 1", "threads 8", "threads 64"]
    assert found.baselines == [0] * 6
    found, names = planned(experiment, "baseline: {engine: threads}")
    assert [names[index] for index in found.baselines[3:]] == ["threads 8", *["threads 64"] * 2]
    found, names = planned(experiment, "baseline: {depth: 256, batch: 64}")
    assert names[found.baselines[1]] == "threads 64"


def test_in_an_expect(experiment):
    def pairs(of):
        text = f"expect: [{{metric: iops, of: {of}, against: {{engine: libaio}}, at_most: 1}}]"
        found, names = planned(experiment, text)
        return [f"{names[one]}: {names[other]}" for one, other in found.expect[0].pairs]

    assert pairs("{engine: threads}") == [
        *("threads 8: libaio 8", "threads 64: libaio 128", "threads 64: libaio 256")
    ]
    assert pairs("{engine: psync, depth: 256}") == ["psync 1: libaio 256"]


def test_spdk_stays_in_the_papers_claims_and_figures(tmp_path):
    results = Server().run(tmp_path, "fig09c").sites[0].timed["fig09c"]
    for figure in ("11a", "11b"):
        claim = next(claim for claim in catalog.load().claim if claim.figure == figure)
        deepest = findings.find(claim, results, claim.metric).pairs[-1]
        assert deepest.of.cell["depth"] >= 512
        assert (deepest.against.cell["engine"], deepest.against.cell["depth"]) == ("spdk", 192)
    points = panels.arrange(results, Plot("engine", "iops", where={"depth": [512]})).points
    assert {(r.cell["engine"] == "spdk", r.cell["depth"]) for r in points} == {
        (True, 192),
        (False, 512),
    }


@pytest.mark.parametrize(
    ("workload", "engine", "axis", "baselines"),
    [
        ("fio", "psync", "batch: [8, 32]", [0, 0, 0]),
        ("fio", "threads", "batch: [8, 128]", [0, 1, 0, 1]),
        ("reads", "posix-aio", "reap: [1, 8]", [0, 0, 0]),
        ("reads", "posix-aio", "batch: [4, 8], device: [[ssd0, ssd1]]", [0, 0, 0]),
        ("btree", "psync", "batch: [8, 32]", [0, 0, 0]),
        ("graph", "psync", "batch: [8, 32]", [0, 0, 0]),
    ],
)
def test_for_the_sizes_that_its_limit_caps(experiment, workload, engine, axis, baselines):
    matrix = f"matrix: {{engine: [{engine}, libaio], {axis}}}\n"
    found, _ = planned(experiment, f"baseline: {{engine: {engine}}}", matrix, workload)
    assert found.baselines == baselines


@pytest.mark.parametrize(
    ("of", "exclude", "expected"),
    [
        ("{engine: threads}", "", ["threads 64: libaio 64", "threads 64: libaio 256"]),
        ("{depth: 256}", "", ["threads 64: libaio 256"]),
        ("{engine: threads}", "{engine: threads, depth: 256}", ["threads 64: libaio 64"]),
    ],
)
def test_an_expect_holds_it_against_all_that_it_was_asked_for(experiment, of, exclude, expected):
    matrix = f"matrix: {{engine: [threads, libaio], depth: [64, 256]}}\nexclude: [{exclude}]\n"
    text = f"expect: [{{metric: iops, of: {of}, against: {{engine: libaio}}, at_most: 1}}]"
    found, names = planned(experiment, text, matrix)
    assert [f"{names[one]}: {names[other]}" for one, other in found.expect[0].pairs] == expected


def test_one_that_was_included_at_its_limit_serves_every_depth(experiment):
    matrix = "matrix: {engine: [libaio], depth: [8, 256]}\ninclude: [{engine: psync, depth: 1}]\n"
    assert planned(experiment, "baseline: {engine: psync}", matrix)[0].baselines == [2, 2, 2]


@pytest.mark.parametrize(
    ("depth", "baseline", "baselines"),
    [("32", "{depth: 32}", [1, 1, 3, 3]), ("auto", "{engine: psync}", [0, 1, 0, 1])],
)
def test_a_users_engine_and_depth_are_not_ours(experiment, depth, baseline, baselines):
    text = f"command: {{run: 'echo {{engine}} {{depth}} {{max_workers}}'}}\nbaseline: {baseline}"
    matrix = f"matrix: {{engine: [psync, threads], depth: [1, {depth}], max_workers: [auto]}}\n"
    assert planned(experiment, text, matrix, "command")[0].baselines == baselines


def measured(experiment, path, text=""):
    found, _ = planned(experiment, text)
    return make(
        path, found.cells, lambda cell, n: {"iops": cell["depth"] * 99 + n}, axes=found.axes
    )


def test_in_a_where_and_a_selection_but_not_in_a_run_that_kept_each_depth(experiment, tmp_path):
    plots = "plots: [{x: batch, y: iops, where: {engine: threads, depth: 256}}]"
    run = measured(experiment, tmp_path / "run", plots)
    (found,) = cells.select(cells.gather(run), engine="threads", depth=256)
    assert found.cell["depth"] == 64
    assert not cells.select(cells.gather(replace(run, method=1)), engine="threads", depth=256)


def test_in_a_ranking(experiment, tmp_path):
    matrix = "matrix: {engine: [psync, threads, libaio], depth: [8, 256]}\n"
    found, _ = planned(experiment, "", matrix)
    speed = {"psync": 900, "threads": 500, "libaio": 100}
    run = make(
        tmp_path / "run",
        found.cells,
        lambda c, n: {"iops": speed[c["engine"]] + n},
        axes=found.axes,
    )
    table = ranking.table(cells.gather(run), "iops")
    assert [" ".join(line[:3]) for line in table.lines] == [
        *("1 1 psync", "8 2 threads", "8 3 libaio"),
        *("1 1 psync", "64 2 threads", "256 3 libaio"),
    ]
