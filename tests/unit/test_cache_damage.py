"""A damaged cache mends itself, and holds nothing that a user made."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from test_builds import change, commit, pristine, private_cache  # noqa: F401

from hitchhike.builds import cache, kernel_tree, patches, seals, sources, trees
from hitchhike.model import paths
from hitchhike.model.errors import RefusedError
from hitchhike.operations.doctor import doctor


def make_tools(directory, _log):
    (directory / "bin").mkdir()
    (directory / "bin/tool").write_text("whole")
    (directory / "bin/tool").chmod(0o755)
    (directory / "link").symlink_to("bin/tool")


def tools(make=make_tools):
    return cache.entry("tools", "key", "Building", make)


def change_unseen(path):
    before = path.stat()
    path.write_text("wrong")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_for_folder(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


def lose_all_files(entry):
    for path in (entry / "bin/tool", entry / "link", seals.place(entry)):
        path.unlink()


DAMAGE = {
    "truncated": lambda entry: os.truncate(entry / "bin/tool", 2),
    "emptied": lambda entry: os.truncate(entry / "bin/tool", 0),
    "same size and time": lambda entry: change_unseen(entry / "bin/tool"),
    "missing": lambda entry: (entry / "bin/tool").unlink(),
    "no longer a program": lambda entry: (entry / "bin/tool").chmod(0o644),
    "a folder": lambda entry: swap_for_folder(entry / "bin/tool"),
    "missing folder": lambda entry: shutil.rmtree(entry / "bin"),
    "missing link": lambda entry: (entry / "link").unlink(),
    "torn seal": lambda entry: os.truncate(seals.place(entry), 20),
    "only folders left": lose_all_files,
}


@pytest.mark.parametrize("harm", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_made_again(harm):
    entry = tools()
    harm(entry)
    assert seals.damage(entry)
    assert tools() == entry
    assert (entry / "link").read_text() == "whole"
    assert os.access(entry / "bin/tool", os.X_OK)
    assert cache.damaged() == {}


def test_a_copied_cache_is_sound_and_is_read_only_once(tmp_path, monkeypatch):
    tools()
    shutil.copytree(paths.cache(), tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "copy"))
    seal = seals.place(tools(make=None))
    os.utime(seal, (0, seal.stat().st_mtime + 1))  # As when the clock has ticked on.
    monkeypatch.setattr(seals, "_contents", None)
    tools(make=None)


def test_mending_takes_nothing_from_a_process_that_uses_the_entry(monkeypatch):
    entry = tools()
    monkeypatch.chdir(entry / "bin")
    (entry / "link").unlink()

    def make(directory, log):
        assert Path("tool").read_text() == "whole"
        make_tools(directory, log)

    tools(make)
    assert Path("../link").read_text() == "whole"


def test_doctor_names_a_damaged_entry():
    (tools() / "bin/tool").unlink()
    warnings = [f.text for f in doctor()[0][1] if f.level == "warning"]
    assert any("tools/key in the cache is damaged: bin/tool is missing" in w for w in warnings)


def test_an_archive_is_fetched_again_only_if_it_is_damaged(tmp_path, monkeypatch):
    (tmp_path / "fio.tgz").write_bytes(b"mine")
    checksum = hashlib.sha256(b"mine").hexdigest()
    monkeypatch.setenv("HITCHHIKE_FIO_SOURCE", f"file://{tmp_path}/fio.tgz#sha256={checksum}")
    sources.tarball("fio").write_bytes(b"mi")
    archive = sources.tarball("fio")
    assert archive.read_bytes() == b"mine"
    (tmp_path / "fio.tgz").unlink()
    seals.place(archive.parent).unlink()
    assert sources.tarball("fio").read_bytes() == b"mine"


@pytest.mark.usefixtures("pristine")
def test_a_build_tree_gets_back_its_sources_and_loses_changed_objects(tmp_path):
    tree, log = tmp_path / "tree", tmp_path / "log"
    trees.clone(sources.linux(), tree, log)
    series = [change(tmp_path, "a.c", "a", "A")]
    patches.sync(tree, sources.linux(), series, log)
    (tree / "build").mkdir()
    for name in ("a.o", "b.o"):
        (tree / "build" / name).write_text("object")
        (tree / "build" / f".{name}.cmd").write_text("cc\n")
        for path in (name, f".{name}.cmd"):
            os.utime(tree / "build" / path, (1, 1))
    for name in ("a.c", "b.c", "build/b.o"):  # b.c is a link to the unpacked source's.
        os.truncate(tree / name, 0)
    for name, text in ("config/auto.conf", "CONFIG_A=y\n"), ("generated/autoconf.h", "/*"):
        (tree / "build/include" / name).parent.mkdir(parents=True)
        (tree / "build/include" / name).write_text(text)
    (tree / patches.MANIFEST).write_bytes(b"\0\0\xff")

    patches.sync(tree, sources.linux(), series, log)
    assert [(tree / name).read_text() for name in ("a.c", "b.c")] == ["A\n", "b\n"]
    assert (sources.linux() / "b.c").read_text() == "b\n"
    assert (tree / ".gitignore").samefile(sources.linux() / ".gitignore")
    assert [path.name for path in tree.glob("build/*.o")] == ["a.o"]
    assert not list(tree.glob("build/include/*/*"))


@pytest.mark.usefixtures("pristine")
def test_kernel_edits_outlast_the_cache():
    tree = kernel_tree.apply()
    commit(tree, "a.c", "A\n")
    (tree / "b.c").write_text("not committed\n")
    shutil.rmtree(paths.cache())
    assert (kernel_tree.apply() / "b.c").read_text() == "not committed\n"
    commit(tree, "b.c", "B\n")
    assert len(kernel_tree.export()) == 2


@pytest.mark.usefixtures("pristine")
@pytest.mark.parametrize("taken", [False, True])
def test_a_tree_in_the_cache_is_moved_out(taken):
    tree = kernel_tree.apply()
    cached = shutil.copytree(tree, cache.folder("trees") / tree.name)
    commit(cached, "a.c", "unexported\n")
    if not taken:
        shutil.rmtree(tree)
    assert any("kernel edits" in finding.text for finding in doctor()[0][1])
    assert kernel_tree.apply() == tree
    assert not cached.exists()
    moved = tree.with_name(f"{tree.name}-from-cache-1") if taken else tree
    assert (moved / "a.c").read_text() == "unexported\n"


@pytest.mark.usefixtures("pristine")
def test_an_export_keeps_a_file_that_is_not_in_the_series(tmp_path):
    tree = kernel_tree.apply()
    commit(tree, "a.c", "A\n")
    commit(tree, "b.c", "B\n")
    mine = tmp_path / "kernel/patches/0002-Change-b.c.patch"
    mine.write_text("mine")
    with pytest.raises(RefusedError, match="already exists"):
        kernel_tree.export()
    assert {path: path.read_text() for path in mine.parent.iterdir()} == {mine: "mine"}


@pytest.mark.usefixtures("pristine")
def test_commits_that_were_left_behind_get_a_branch(tmp_path):
    tree = kernel_tree.apply()
    commit(tree, "a.c", "unexported\n")
    subprocess.run(["git", "switch", "-q", "--detach", "base"], cwd=tree, check=True)
    empty = tmp_path / "empty"
    shutil.copytree(tree, empty)
    commit(empty, "b.c", "B\n")
    patch = subprocess.check_output(["git", "format-patch", "-1", "--stdout"], cwd=empty)
    (tmp_path / "kernel/patches/b.patch").write_bytes(patch)
    (tmp_path / "kernel/patches/series").write_text("b.patch\n")
    kernel_tree.apply()
    kept = subprocess.check_output(["git", "log", "--branches=kept-*", "--format=%s"], cwd=tree)
    assert kept.startswith(b"Change a.c")
