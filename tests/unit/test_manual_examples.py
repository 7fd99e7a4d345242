"""The manual's Python examples, run as a reader would run them. They are the Python API."""

from dataclasses import replace
from pathlib import Path

import made_up
import manual
import pytest

from hitchhike.collectors import Sample
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST

each_edition = pytest.mark.parametrize("pages", manual.EDITIONS.values(), ids=manual.EDITIONS)


def follow(page):
    """Run a page's examples in order, and return the names that they define."""
    names = {}
    for example in manual.blocks(page, "python"):
        exec(compile(example, page.name, "exec"), names)
    return names


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """The run directories that the examples name, in the current folder."""
    monkeypatch.chdir(tmp_path)
    cells = made_up.block_cells(engine=["io_uring-fixed", "hitchhike-uring"], depth=[64, 256])
    plan = {"axes": ["engine", "depth"], "baselines": [0, 1, 0, 1], "collect": ["profile"]}
    drive = made_up.drive()

    def measure(cell, repeat):
        return drive(cell, repeat) | {"profile_instructions_per_io": 300.0}

    for name in ("mine", "quickstart-20270104-120000"):
        run = made_up.make(tmp_path / "runs" / name, cells, measure, metrics=["iops"], **plan)
        for record in run.records:
            folder = run.path / f"hosts/node0/cell{record.cell}-repeat{record.repeat}"
            folder.mkdir(parents=True)
            (folder / "profile-instructions.folded").write_text("main 1\nmain;read 2\n")


@each_edition
def test_no_page_has_an_example_that_is_not_run(pages):
    tested = {"analysis.md", "collectors.md", "results.md"}
    tested |= {"rows.md"} & pages.keys()  # In tests/apps/test_open_array.py.
    assert {name for name, page in pages.items() if manual.blocks(page, "python")} == tested


@each_edition
def test_loading(runs, pages):
    assert len(follow(pages["results.md"])["trials"]) == 12


def test_profiles(runs):
    functions = follow(manual.TODAY["results.md"])["functions"]
    assert set(functions.query("function == 'read'").self_per_io) == {200}


@each_edition
def test_analysis(runs, pages):
    ours = follow(pages["analysis.md"])["ours"]
    assert ours.cell["depth"] == 256 and ours.ratio("iops").low > 1
    assert Path("depth.pdf").read_bytes().startswith(b"%PDF")
    assert "hitchhike-uring" in Path("mine.html").read_text()


@each_edition
def test_a_collector(pages):
    module = follow(pages["collectors.md"])
    probe = module["probe"](())
    with connect(LOCALHOST) as host:
        before, after = (host.run(line).stdout for line in (probe.start, probe.stop))
    sample = Sample(before, after, seconds=1, ios=10, drives=(), counted=False)
    assert module["metrics"](sample)["faults_per_io"] > 0
    assert module["metrics"](replace(sample, ios=None)) == dict.fromkeys(module["METRICS"])
