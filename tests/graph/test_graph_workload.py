"""The `graph` workload, from an experiment file to its results."""

import json

import pytest
from graphs import DATA, EXPECTED, SMALL

import hitchhike
from hitchhike.model.trial import Output, Site
from hitchhike.model.units import MIB
from hitchhike.workloads import graph as workload


def test_parameters_that_do_not_apply_make_no_cells(cli, experiment):
    text = """
        matrix:
          algorithm: [bfs, wcc]
          start: [0, 1]
          engine: [libaio, hitchhike-aio]
          merge: [8, 16]
    """
    cells = json.loads(cli("plan", experiment(text, "graph"), "--format", "json").stdout)["cells"]
    assert len(cells) == 3 * 3
    assert {(cell["device"], cell["filesystem"]) for cell in cells} == {("ssd0", "ext4")}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("graph: rmat2o", "neither a generator nor"),
        ("graph: rmat4, start: 16", "has no vertex 16"),
        ("filesystem: none", "ext4 or xfs"),
        ("device: [ssd0, ssd1], stripes: 1", "at least 2 stripes"),
    ],
)
def test_bad_parameters(cli, experiment, params, message):
    assert message in cli("plan", experiment(f"params: {{{params}}}", "graph"), code=2).stderr


def check_results(frame):
    assert (frame.status == "ok").all()
    assert (frame.groupby(["graph", "algorithm"]).checksum.nunique() == 1).all()
    assert ((frame.io_seconds > 0) & (frame.io_seconds <= frame.seconds)).all()
    sample = frame[frame.graph.str.endswith(SMALL.name)]
    assert set(sample.reached.dropna()) == {sum(EXPECTED["bfs_from_0_level_sizes"])}
    assert set(sample.components.dropna()) == {EXPECTED["weak_components"]}


def test_a_local_run(cli, experiment, small, tmp_path):
    small.parent.rename(tmp_path / "my graphs")
    (tmp_path / "scratch").mkdir()
    text = f"""
        params: {{directory: scratch}}
        matrix:
          graph: [rmat10, "my graphs/{SMALL.name}"]
          algorithm: [bfs, wcc]
          stripes: [1, 3]
    """
    cli("run", experiment(text, "graph"), "--local", "--out", "out")
    check_results(hitchhike.load(tmp_path / "out"))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_renumbered_graph_starts_from_a_users_id(cli, experiment, tmp_path):
    text = f"""
        params: {{directory: ., graph: "{DATA}/sealed-1/ids.gr.index"}}
        matrix: {{start: [0, {10**12}]}}
    """
    cli("run", experiment(text, "graph"), "--local", "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    assert dict(zip(frame.start, frame.reached, strict=True)) == {0: 2, 10**12: 1}


def trial(graph, index, **given):
    """Return a cell, the program's report on it, and what the workload makes of that."""
    cell = workload.resolve({"directory": str(index.parent), "graph": str(index)} | given)
    site = Site(str(graph.path), (cell["directory"],), 0, False, 1)
    done = graph.call(*workload.command(cell, site)[1:])
    return cell, json.loads(done.stdout), workload.parse(cell, Output(0, done.stdout, ""))


def test_the_default_start_is_the_programs(graph):
    index = graph.make([(2, 3), (3, 1)])
    _, _, found = trial(graph, index)
    assert (found.counts["start_vertex"], found.counts["reached"]) == (2, 3)
    assert "no edge leaves vertex 0, so nothing was read" in trial(graph, index, start=0)[2].notes


@pytest.mark.parametrize(
    "given",
    [
        {"depth": 128},
        {"depth": 128, "reap": 500},
        {"depth": 10, "batch": 4, "reap": 3},
        {"engine": "psync", "depth": 128},
        {"budget": 5 * MIB},
        {"budget": 6 * MIB, "workers": 3, "reap": 64},
        {"budget": 9 * MIB, "workers": 16, "stripes": 2},
    ],
    ids=str,
)
def test_the_columns_say_what_ran(graph, small, given):
    cell, report, found = trial(graph, small, **given)
    for name in ("depth", "batch", "merge"):
        assert cell[name] == report[name]
    assert (cell["reap"] or 1, found.notes) == (report["reap"], [])
    assert found.counts["reached"] == sum(EXPECTED["bfs_from_0_level_sizes"])


def test_a_baseline_has_hitchhikes_batch_and_waits_for_one_read_unless_counted():
    for implied, reap in (({}, 1), (workload.COUNTED, 64)):
        ours = workload.resolve(implied | {"engine": "hitchhike-aio"})
        theirs = workload.resolve(implied | {"engine": "libaio"})
        assert (ours["merge"], ours["reap"]) == (theirs["batch"], theirs["reap"]) == (64, reap)


@pytest.mark.slow
def test_stripes_on_two_drives_of_the_lab(cli, experiment, tmp_path):
    text = f"""
        params: {{device: [ssd0, ssd1], workers: 2}}
        matrix:
          graph: [uran14, "{SMALL}"]
          algorithm: [bfs, pagerank, wcc, bc]
          engine: [libaio, io_uring, hitchhike-aio, hitchhike-uring]
    """
    cli("run", experiment(text, "graph"), "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    check_results(frame)
    assert list(frame.fast_path_share > 0.9) == list(frame.engine.str.startswith("hitchhike"))
