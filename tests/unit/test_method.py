"""`--resume` never adds trials to those that were measured in another way."""

import json
import shutil
from pathlib import Path

import pytest

from hitchhike.model import method
from hitchhike.model.errors import RefusedError
from hitchhike.operations import resume
from hitchhike.operations.detached.start import start
from hitchhike.operations.run import Request, prepared, run
from hitchhike.operations.where import Where
from hitchhike.results import rundir

DATA = Path(__file__).parents[1] / "data"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("operation", [run, lambda request, where: start([request], where)])
def test_a_run_of_the_first_method_is_refused_and_still_opens(operation, tmp_path):
    out = shutil.copytree(DATA / "format-2", tmp_path / "out")
    journal = out / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:2]))
    before = contents(out)
    with pytest.raises(RefusedError, match=r"(?s)an earlier release began this run.*busy time"):
        operation(Request(out / "experiment.yaml", out, resume=True), Where(local=True))
    assert contents(out) == before
    stored = rundir.read(out)
    assert (stored.method, len(stored.records), stored.missing) == (1, 2, 2)


def test_a_folder_of_runs_is_refused_for_any_one(tmp_path):
    shutil.copytree(DATA / "format-2", tmp_path / "fig02")
    with pytest.raises(RefusedError, match="an earlier release"):
        resume.check_method(tmp_path)


def test_the_next_revision_refuses_todays_runs_and_names_only_its_own_changes(
    experiment, tmp_path, monkeypatch
):
    file = experiment("command: {run: 'true'}\nrepeat: 3", "command")
    request, here = Request(file, tmp_path / "out", resume=True), Where(local=True)
    for repeat in (1, 2):
        with prepared(request, here) as fleet:
            assert len(fleet.run(repeat).records) == repeat
    monkeypatch.setitem(method.CHANGES, method.CURRENT + 1, ("seconds are longer",))
    monkeypatch.setattr(method, "CURRENT", method.CURRENT + 1)
    with pytest.raises(RefusedError) as refusal:
        run(request, here)
    assert refusal.value.cause.splitlines()[1:] == ["seconds are longer"]


def test_a_run_of_a_later_method_is_refused(tmp_path):
    out = shutil.copytree(DATA / "format-3", tmp_path / "out")
    header = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(header | {"method": method.CURRENT + 1}))
    with pytest.raises(RefusedError, match="a later release"):
        resume.check_method(out)


def test_a_run_of_format_3_opens():
    stored = rundir.read(DATA / "format-3")
    assert (stored.method, stored.missing) == (2, 0)
    assert [record.metrics["bytes"] for record in stored.records] == [4096]
    assert stored.placement("host-01", 0) == {"filesystem": "tmpfs", "drive": "memory"}


def test_an_old_run_on_a_directory_does_not_claim_a_raw_drive(tmp_path):
    out = shutil.copytree(DATA / "format-2", tmp_path / "out")
    plan = json.loads((out / "plan.json").read_text())
    plan["cells"][0] |= {"device": None, "directory": "/scratch"}
    (out / "plan.json").write_text(json.dumps(plan))
    assert [cell["filesystem"] for cell in rundir.read(out).plan.cells] == [None, "none"]
