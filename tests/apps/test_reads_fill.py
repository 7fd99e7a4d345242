"""`reads --fill` on files: whole or not at all, and by one writer."""

import fcntl
import resource
import signal
import subprocess

import numpy as np
import pytest

from hitchhike.model import files


@pytest.fixture
def fill(apps_prefix, tmp_path):
    def run(*options, code=0, **more):
        words = [apps_prefix / "bin" / "reads", "--fill", *options, "data"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, **more)
        assert done.returncode == code, done.stderr
        return done.stderr

    return run


def stamps(size):
    return np.arange(0, size, 8, dtype="<u8").tobytes()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fail_past_a_mebibyte():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


@pytest.mark.parametrize("before", [{}, {"data": b"precious"}], ids=["new", "old"])
def test_a_fill_that_fails_changes_nothing(fill, tmp_path, before):
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    assert "failed" in fill("--overwrite", "--size=2M", code=1, preexec_fn=fail_past_a_mebibyte)
    assert contents(tmp_path) == before


def test_what_lies_beyond_the_size_is_kept(fill, tmp_path):
    (tmp_path / "data").write_bytes(b"x" * 10_000)
    fill("--overwrite", "--size=4k")
    assert contents(tmp_path) == {"data": stamps(4096) + b"x" * 5904}


def test_a_name_that_is_being_written_is_refused(fill, tmp_path):
    with files.writing(tmp_path / "data") as file:
        assert "another process is writing" in fill("--size=4k", code=2)
        file.write(b"first")
    assert contents(tmp_path) == {"data": b"first"}


def test_a_file_in_use_is_refused(fill, tmp_path):
    with (tmp_path / "data").open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        assert "in use" in fill("--overwrite", "--size=4k", code=2)
    assert contents(tmp_path) == {"data": b""}


def test_a_link_in_the_partial_files_place_is_not_followed(fill, tmp_path):
    (tmp_path / "other").write_bytes(b"precious")
    (tmp_path / ".data.partial").symlink_to("other")
    fill("--size=4k")
    assert contents(tmp_path) == {"data": stamps(4096), "other": b"precious"}
