"""The `graph` workload, from an experiment file to its results."""

import json

import pytest
from graphs import DATA, EXPECTED, SMALL

import hitchhike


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
