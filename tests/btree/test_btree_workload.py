"""The `btree` workload, from an experiment file to its results."""

import json
from pathlib import Path

import pytest

from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Output, Site
from hitchhike.workloads import btree as workload


def trials(cli, file, *flags):
    cli("run", file, "--out", "run", *flags)
    found = json.loads(cli("show", "run", "--trials", "--format", "json").stdout)
    assert {row["status"] for row in found} == {"ok"}
    return found


def test_cells_differ_only_in_what_applies(cli, experiment):
    file = experiment(
        """
        params: {operations: 1e4, tasks: 32}
        matrix:
          ycsb: [c, D]
          distribution: [uniform, zipfian]
          engine: [io_uring, hitchhike-uring]
          merge: [16, 64]
        """,
        workload="btree",
    )
    cells = json.loads(cli("plan", file, "--format", "json").stdout)["cells"]
    assert [(cell["ycsb"], cell["distribution"], cell["merge"]) for cell in cells] == [
        (*mix, merge)
        for mix in (("C", "uniform"), ("C", "zipfian"), ("D", "latest"))
        for merge in (None, 16, 32)
    ]
    assert {cell["runtime"] for cell in cells} == {None}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ycsb": "G"}, "A, B, C, D, E, F"),
        ({"engine": "nil"}, "unknown engine for the btree workload"),
        ({"distribution": "zipf"}, "Did you mean 'zipfian'"),
        ({"cache": "1MiB", "threads": "8"}, "Raise it to 2MiB"),
        ({"device": "ssd0,ssd1"}, "one device"),
        ({"device": "ssd0", "directory": "/tmp"}, "Keep one"),
    ],
)
def test_bad_parameters_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        workload.resolve(workload.Params(**given).model_dump(exclude_unset=True))


@pytest.mark.parametrize(("records", "page_fill"), [(1, 100), (7906, 100), (9000, 50), (99, 1)])
def test_the_room_that_it_asks_for_is_what_it_takes(btree, records, page_fill):
    btree("load", records=records, page_fill=page_fill)
    cell = workload.resolve({"records": records, "page_fill": page_fill})
    assert workload.needs(cell).storage.size == btree.path.stat().st_size


@pytest.mark.parametrize(
    ("given", "batch"),
    [({}, 64), ({"cache": 1 << 20, "threads": 2}, 31), ({"engine": "psync"}, 1)],
)
def test_the_columns_say_what_ran(btree, given, batch):
    cell = workload.resolve({"directory": str(btree.path.parent), "operations": 9} | given)
    site = Site(btree.program, (cell["directory"],), 0, False, 1)
    btree.host.run(workload.prepare(cell | {"records": 100}, site)[0])
    report = json.loads(btree.host.run(workload.command(cell, site)).stdout)
    for name in ("tasks", "batch", "merge", "distribution", "insert_order"):
        assert cell[name] == report[name]
    assert cell["batch"] == batch


def test_a_failure_keeps_the_programs_message(btree):
    cell = workload.resolve({"directory": str(btree.path.parent), "operations": 1})
    site = Site(btree.program, (cell["directory"],), 0, False, 1)
    Path(site.path, "store.btree").write_text("something else")
    with pytest.raises(TrialError, match=r"store\.btree is not a B-tree store"):
        workload.parse(cell, btree.host.run(workload.command(cell, site), check=False))
    with pytest.raises(TrialError, match="no report"):
        workload.parse(cell, Output(0, "", ""))


@pytest.mark.usefixtures("btree_host")
def test_every_trial_starts_from_the_loaded_store(cli, experiment, tmp_path):
    file = experiment(
        f"""
        repeat: 2
        params: {{directory: {tmp_path}, records: 20000, cache: 1MiB, operations: 3000}}
        matrix: {{ycsb: [A, C, D]}}
        """,
        workload="btree",
    )
    found = trials(cli, file, "--local")
    assert len(found) == 6
    for row in found:
        assert row["ops_per_second"] > 0
        assert 0 < row["lat_p50_us"] <= row["lat_p99_us"] <= row["lat_max_us"]
        assert row["distribution"] == ("latest" if row["ycsb"] == "D" else "zipfian")
        assert 0.3 < row["miss_rate"] < 0.7
    outputs = [path.read_text() for path in (tmp_path / "run").rglob("stdout*")]
    records = sorted(json.loads(text)["records"] for text in outputs)
    # D inserts about 175, and no trial sees another's.
    assert records[:4] == [20_000] * 4
    assert 20_100 < records[4] <= records[5] < 20_250


@pytest.mark.parametrize("filesystem", ["none", pytest.param("ext4", marks=pytest.mark.slow)])
def test_a_counted_run_on_the_lab(cli, experiment, filesystem):
    file = experiment(
        f"""
        params:
          {{filesystem: {filesystem}, records: 70000, cache: 2MiB, operations: 3000, ycsb: B,
            distribution: uniform}}
        matrix: {{engine: [libaio, io_uring, hitchhike-aio, hitchhike-uring]}}
        """,
        workload="btree",
    )
    found = trials(cli, file, "--count-instructions")
    assert len(found) == 4
    for row in found:
        assert (row["fast_path_share"] > 0.9) == row["engine"].startswith("hitchhike")
        assert row["instructions_per_op"] > 500
        assert row["miss_rate"] > 0.75
        assert row["ops_per_second"] is row["lat_p99_us"] is None
