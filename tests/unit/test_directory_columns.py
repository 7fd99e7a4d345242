"""No column says `none` of the file system under a `directory`."""

import shutil
from pathlib import Path

import pytest

import hitchhike
from hitchhike.experiment import plan, schema
from hitchhike.model.errors import RefusedError
from hitchhike.operations.reproduce import Choice
from hitchhike.operations.reproduce.preparation import prepare
from hitchhike.operations.where import Where
from hitchhike.results import rows, rundir
from hitchhike.results.paper.manifest import Manifest
from hitchhike.runner.job import Job

DATA = Path(__file__).parents[1] / "data"


def test_rows_and_frames_have_the_file_system_and_the_drive():
    run = rundir.read(DATA / "format-3")
    for row in (*rows.trials(run), *rows.cells(run), hitchhike.load(run.path).iloc[0]):
        assert (row["filesystem"], row["drive"]) == ("tmpfs", "memory")


@pytest.mark.parametrize("workload", ["fio", "reads", "btree", "rocksdb"])
def test_a_plan_does_not_know_them(experiment, workload):
    job = Job(plan.make(schema.load(experiment("params: {directory: .}", workload))))
    assert job.plan.cells[0]["filesystem"] is None
    assert job.needs[0].storage.filesystem == "none"


def test_a_reproduction_of_an_earlier_method_does_not_go_on(tmp_path):
    shutil.copytree(DATA / "format-2", tmp_path / "fig02")
    Manifest(scale="quick").save(tmp_path)
    with pytest.raises(RefusedError, match="an earlier release began"):
        prepare(Where(), Choice(), tmp_path, resume=True)
