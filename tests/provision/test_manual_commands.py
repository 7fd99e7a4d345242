"""The commands of the README, the tutorial and a how-to, typed as they stand on the page."""

import subprocess
import sys
import tarfile

import manual
import pytest
from manual_reader import Reader, checked_trials
from ruamel.yaml import YAML

pytestmark = pytest.mark.slow


def editions(name):
    """Return today's page, and the released one if a reader would type something else there."""
    pages = manual.RELEASED[name], manual.TODAY[name]
    return {(*manual.commands(page), experiment_of(page)): page for page in pages}.values()


def experiment_of(page):
    return manual.blocks(page, "yaml")[0]


@pytest.mark.parametrize("page", editions("README.md"))
def test_the_readme(provisioned, tmp_path, page):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    reader = Reader(page, tmp_path)
    (tmp_path / "mine.yaml").write_text(experiment_of(page))
    reader.type(". .venv/bin/activate")
    reader.type("hitchhike run")
    checked_trials(tmp_path / "runs/mine", 4)
    reader.type("hitchhike report")
    assert "hitchhike-uring" in (tmp_path / "runs/mine/report.html").read_text()

    (tmp_path / "inventory.yaml").write_text(provisioned.inventory.read_text())
    reader.type("hitchhike provision")
    reader.type("hitchhike run")
    (on_server,) = (tmp_path / "runs").glob("mine-*")
    assert set(checked_trials(on_server, 4).host) == {"server"}
    assert not reader.left


def follow_on_the_lab(reader, experiment):
    reader.type("hitchhike init")
    study = reader.folder
    (study / "depth.yaml").write_text(experiment)
    assert "Cells: 6. Repeats: 3. Trials: 18." in reader.type("hitchhike plan")
    reader.type("hitchhike run")
    checked_trials(study / "timed", 18)

    reader.type("hitchhike run")
    deep = checked_trials(study / "counted", 18).query("depth >= 64")
    costs = deep.groupby(["engine", "depth"]).instructions_per_io.mean()
    assert (costs["hitchhike-uring"] < costs["io_uring-fixed"] / 2).all()
    assert "instructions" in reader.type("hitchhike show")

    reader.type("hitchhike report")
    assert len(list(study.glob("figures/*.pdf"))) == 3  # With the CDF and the timeline.
    assert len(reader.type("hitchhike show").splitlines()) == 1 + 18
    assert reader.serve("hitchhike notebook").startswith("http://127.0.0.1:")


def follow_on_a_server(reader, box):
    """The trials keep their two seconds, where the page has the reader take the paper's forty."""
    study, yaml = reader.folder, YAML()
    address = box.vm.variables | box.defaults
    del address["hitchhike_devices"]
    inventory = study / "inventory.yaml"
    yaml.dump({"all": {"hosts": {"node0": address}}}, inventory)
    reader.type("hitchhike doctor")
    reader.type("hitchhike provision")
    reader.type("hitchhike devices")
    inventory.write_text(inventory.read_text().replace("erase: false", "erase: true", 1))

    reader.type("hitchhike run")
    assert checked_trials(study / "real", 18).filled.all()
    reader.type("hitchhike export")
    with tarfile.open(study / "real.tar.gz") as archive:
        names = archive.getnames()
    assert any("host-01" in name for name in names) and not any("node0" in name for name in names)


@pytest.mark.parametrize("page", editions("tutorial.md"))
def test_the_tutorial(provisioned, tmp_path, page):
    reader = Reader(page, tmp_path)
    follow_on_the_lab(reader, experiment_of(page))
    follow_on_a_server(reader, provisioned)
    assert not reader.left


def test_from_a_question_to_a_figure(tmp_path):
    page = manual.TODAY["paper-figures.md"]
    (tmp_path / "tail.yaml").write_text(experiment_of(page))
    reader = Reader(page, tmp_path)
    while reader.left:
        reader.type("hitchhike")
    checked_trials(tmp_path / "runs/tail", 18)
    (tmp_path / "paper.tex").write_text(manual.blocks(page, "latex")[0])
    latex = ["pdflatex", "-halt-on-error", "paper"]
    assert "Overfull" not in subprocess.check_output(latex, cwd=tmp_path, input="", text=True)
