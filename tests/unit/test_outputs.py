"""Reports and figures replace only their like, and are never written through a link."""

import os

import made_up
import pytest
from matplotlib.figure import Figure

from hitchhike.model.errors import RefusedError
from hitchhike.operations import init, report
from hitchhike.results import cells, plots


@pytest.fixture
def run(tmp_path):
    return made_up.make(tmp_path / "run", [{"n": 1}, {"n": 2}], lambda *_: {"iops": 5})


@pytest.fixture
def mine(tmp_path):
    """A folder of the user's, which the test must leave as it is."""
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").write_text("mine")
    yield tmp_path / "mine"
    assert {p.name: p.read_text() for p in (tmp_path / "mine").iterdir()} == {"notes": "mine"}


@pytest.mark.parametrize("target", ["notes", "absent", "."])
def test_a_linked_report_is_replaced(run, mine, target):
    (run.path / "report.html").symlink_to(mine / target)
    os.mkfifo(run.path / ".report.html.partial")
    [page] = report.write(run.path)
    assert not page.is_symlink() and "made-up" in page.read_text()


def test_a_linked_folder_in_a_run_is_replaced(run, mine, monkeypatch):
    for name in ("figures", "pages", "notebooks", "hitchhike-notebooks"):
        (run.path / name).symlink_to(mine)
    monkeypatch.chdir(run.path)
    here = run.path.relative_to(run.path)
    written = report.write(here, out=here / "pages/a.html", pdf=here / "figures/pdf")
    assert len(written) == 2 and all(path.is_file() for path in written)
    init.init(here)
    init.copy_absent(init.notebooks(), here / "hitchhike-notebooks")


def test_the_users_own_link_to_a_folder_is_followed(run, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "figures").symlink_to("paper")
    report.write(run.path, pdf=tmp_path / "figures")
    assert [path.name for path in (tmp_path / "paper").iterdir()] == ["1-iops-by-n.pdf"]


def test_a_report_replaces_a_report_and_no_other_page(run, tmp_path, cli):
    other = made_up.make(tmp_path / "other", [{"n": 1}], lambda *_: None, name="other")
    report.write(other.path, out=tmp_path / "page.html")
    report.write(run.path, out=tmp_path / "page.html")
    assert "made-up" in (tmp_path / "page.html").read_text()
    (tmp_path / "page.html").write_text("<html>mine")
    assert "did not make" in cli("report", "run", "--out", "page.html", code=2).stderr
    assert (tmp_path / "page.html").read_text() == "<html>mine"


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.png"])
def test_a_figure_replaces_one_of_ours_and_no_other(run, tmp_path, name):
    path, results = tmp_path / name, cells.gather(run)
    plots.chart(results, x="n", y="iops", title="first").save(path)
    first = path.read_bytes()
    plots.chart(results, x="n", y="iops").save(path)
    assert path.read_bytes() != first
    Figure().savefig(path)
    theirs = path.read_bytes()
    with pytest.raises(RefusedError, match="did not make"):
        plots.chart(results, x="n", y="iops").save(path)
    assert path.read_bytes() == theirs


def test_a_figure_of_the_first_release_is_replaced(run, tmp_path):
    Figure().savefig(tmp_path / "a.pdf", metadata={"CreationDate": None})
    plots.chart(cells.gather(run), x="n", y="iops").save(tmp_path / "a.pdf")
    assert b"Hitchhike" in (tmp_path / "a.pdf").read_bytes()
