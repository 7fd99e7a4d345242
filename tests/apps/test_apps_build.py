"""apps/Makefile, called as docs/apps.md says."""

import subprocess

from places import APPS, call, make_command, pkg_config


def test_it_builds_without_warnings_and_leaves_the_sources_alone(tmp_path):
    def listing():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "apps").rglob("*")}

    make = [*make_command(tmp_path), "WERROR=1"]
    before = listing()
    call(*make, f"PREFIX={tmp_path}/prefix", "install")
    assert listing() == before
    call(*make, "--question", "all")

    (tmp_path / "objects").rename(tmp_path / "gone")
    moved = (tmp_path / "prefix").rename(tmp_path / "moved")
    assert "hitchhike" in call(moved / "bin/fio", "--enghelp").split()
    for program in ("fio", "reads"):
        assert "INTERP" not in call("readelf", "-l", moved / "bin" / program)
    paths = [flag[2:] for flag in pkg_config(moved, "--static", "hitchhike") if flag[1] in "IL"]
    assert paths
    assert all(path.startswith(str(moved)) for path in paths)


def test_a_missing_variable_is_named():
    done = subprocess.run(["make", "-C", APPS], text=True, capture_output=True, check=False)
    assert done.returncode == 2
    assert "FIO_TARBALL" in done.stderr
