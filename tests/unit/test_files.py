"""Files appear whole, by one writer, and replace only what they may."""

import os

import pytest

from hitchhike.model import files
from hitchhike.model.errors import RefusedError


def test_a_failed_writer_leaves_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.writing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_second_writer_of_a_name_is_refused(tmp_path):
    path = tmp_path / "table.csv"
    with files.writing(path) as file:
        file.write(b"first")
        with pytest.raises(RefusedError, match="another process"):
            files.write(path, "second")
    assert path.read_text() == "first"


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["report.html", ".report.html.partial"])
def test_a_link_is_not_written_through(tmp_path, link, name):
    precious = tmp_path / "thesis.tex"
    precious.write_text("years")
    link(precious, tmp_path / name)
    files.write(tmp_path / "report.html", "new")
    assert precious.read_text() == "years"
    assert (tmp_path / "report.html").read_text() == "new"


def test_a_successor_keeps_the_mode(tmp_path):
    path = tmp_path / "inventory.yaml"
    path.touch(0o600)
    files.write(path, "new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_taken_name_or_a_special_file_is_refused(tmp_path):
    (tmp_path / "dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RefusedError, match="already exists"):
        files.write(tmp_path / "dangling", "new", replace=False)
    with pytest.raises(RefusedError, match="not a plain file"):
        files.write(tmp_path / "pipe", "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dangling", "pipe"]
