"""The experiments in experiments/studies."""

import pytest

import hitchhike
from hitchhike import workloads
from hitchhike.model import paths
from hitchhike.operations.plan import preview

PROGRAMS = ["fio-defaults", "postgresql", "qemu-img"]
"""The studies of unchanged programs."""
CHAINS = ["chain-depth", "chain-offload"]
FOLDER = paths.data("experiments") / "studies"
STUDIES = sorted(
    path for path in FOLDER.glob("*.yaml") if path.stem not in {*PROGRAMS, *CHAINS, "bridge"}
)
each_study = pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)


@each_study
def test_a_study_is_short_and_has_a_hitchhike_series(path):
    found = preview(path)
    workload = workloads.load(found.plan.workload, {})
    needs = [workload.needs(cell) for cell in found.plan.cells]
    assert found.plan.name == path.stem and found.seconds < 300
    assert any(cell.series for cell in needs) and not any(cell.skip for cell in needs)
    assert bool(found.overwrites) == ("This formats the drive" in path.read_text())


@pytest.mark.slow
@each_study
def test_a_study_runs_as_shipped(cli, tmp_path, path):
    shown = cli("run", f"studies/{path.stem}", "--out", "run").stdout
    frame = hitchhike.load(tmp_path / "run")
    assert (frame.status == "ok").all()
    assert (frame[frame.engine == "hitchhike-uring"].fast_path_share > 0.9).all()
    assert frame.fast_path_share.max() > 0.5
    assert ("Ranked by" in shown) == (path.stem == "which-engine")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_is_studied_in_every_mode(name):
    found = preview(FOLDER / f"{name}.yaml")
    assert {cell["auto_merge"] for cell in found.plan.cells} == {False, True, "hold"}
    assert found.overwrites and "This formats the drive" in (FOLDER / f"{name}.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_runs_as_shipped_and_every_read_is_accounted_for(cli, tmp_path, name):
    cli("run", f"studies/{name}", "--out", "run")
    frame = hitchhike.load(tmp_path / "run")
    assert (frame.status == "ok").all()
    seen = frame.filter(regex="^(fast_path|unmerged_.*|fallback_.*)_share$").sum(axis=1)
    assert list(seen > 0.9) == list(frame.auto_merge.astype(bool))
    # qemu-img reaps all that it can after each read, so its share rests on the drive's pace.
    assert frame.held_share.max() > 0.5 or name == "qemu-img"


@pytest.mark.slow
@pytest.mark.parametrize("name", CHAINS)
def test_a_study_of_chains_runs_each_step_in_its_place(cli, tmp_path, name):
    cli("run", f"studies/{name}", "--out", "run")
    frame = hitchhike.load(tmp_path / "run")
    assert (frame.status == "ok").all() and frame.modelled.all()
    assert (frame.found == frame.operations).all() and not frame.handed_back.any()
    assert (frame.groupby("levels").checksum.nunique() == 1).all()
    assert (frame[frame.engine == "hitchhike-uring"].fast_path_share == 1).all()
    assert list(frame.device_step_share > 0) == list(frame.place.isin(["device", "select"]))


@pytest.mark.slow
def test_the_study_of_the_bridge_reads_on_the_fast_path_only_under_it(cli, tmp_path):
    cli("run", "studies/bridge", "--out", "run")
    frame = hitchhike.load(tmp_path / "run")
    assert (frame.status == "ok").all() and (frame.errors == 0).all()
    assert list(frame.fast_path_share > 0.9) == list(frame.bridged_share > 0.9)
    assert (frame.fast_path_share > 0.9).sum() == 8 * frame.repeat.max()
    assert list(frame.context_switches_per_io > 0) == list(frame.traced)
