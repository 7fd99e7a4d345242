import hashlib
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hitchhike.builds import cache, debian, kernel_tree, patches, sources, system, trees
from hitchhike.model import kconfig, paths
from hitchhike.model.errors import BuildError, InputError, RefusedError


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def test_an_interrupted_build_leaves_no_entry():
    def interrupted(directory, log):
        (directory / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("thing", "key", "Building", interrupted)
    entry = cache.entry("thing", "key", "Building", lambda d, log: (d / "whole").touch())
    assert [path.name for path in entry.iterdir()] == ["whole"]


def test_builds_of_one_entry_at_once_make_it_once():
    calls, together = [], threading.Barrier(4)

    def slow(directory, log):
        calls.append(directory)
        system.run(["sleep", "0.2"], log)

    def build(_):
        together.wait()
        return cache.entry("thing", "key", "Building", slow)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(build, range(4)))) == 1
    assert len(calls) == 1


def test_a_key_follows_contents_and_names_but_not_the_place(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").write_text("one")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b")
    keys = [cache.digest(copy)]
    assert keys == [cache.digest(tmp_path / "a")]
    (copy / "file").write_text("two")
    keys.append(cache.digest(copy))
    (copy / "file").rename(copy / "other")
    assert len({*keys, cache.digest(copy)}) == 3


def test_a_failed_step_shows_its_error_and_its_log(tmp_path):
    with pytest.raises(BuildError, match=r"(?s)x\.c:1: error: no.*build\.log"):
        system.run(["sh", "-c", "echo x.c:1: error\\: no; seq 99; false"], tmp_path / "build.log")


def test_a_missing_package_is_named_with_its_command(monkeypatch, tmp_path):
    monkeypatch.setattr(system, "search_path", lambda: str(tmp_path))
    with pytest.raises(RefusedError, match=r"sudo apt-get install .*qemu-system-x86"):
        system.require("lab")


def test_a_named_source_is_verified(tmp_path, monkeypatch):
    (tmp_path / "fio.tar.gz").write_bytes(b"mine")
    monkeypatch.setenv("HITCHHIKE_FIO_SOURCE", str(tmp_path / "fio.tar.gz"))
    with pytest.raises(BuildError, match="SHA-256"):
        sources.tarball("fio")
    checksum = hashlib.sha256(b"mine").hexdigest()
    monkeypatch.setenv("HITCHHIKE_FIO_SOURCE", f"file://{tmp_path}/fio.tar.gz#sha256={checksum}")
    assert sources.tarball("fio").read_bytes() == b"mine"


@pytest.fixture
def apt_sources(tmp_path, monkeypatch):
    """Has apt read these lines in place of the machine's sources."""
    settings = f'Dir::Etc::SourceList "{tmp_path}/sources.list"; Dir::Etc::SourceParts "-";'
    (tmp_path / "apt.conf").write_text(
        f'{settings} Dir::State::Lists "{tmp_path}"; Dir::Cache "{tmp_path}";'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.delenv("HITCHHIKE_DEBIAN_MIRROR", raising=False)
    monkeypatch.delenv("HITCHHIKE_DEBIAN_SECURITY_MIRROR", raising=False)
    return lambda *lines: (tmp_path / "sources.list").write_text("\n".join(lines) + "\n")


def test_a_machine_with_no_debian_entry_gets_the_mirrors_that_apt_suggests(apt_sources):
    apt_sources(*(f"deb http://ubuntu.invalid/ubuntu noble{end} main" for end in ("", "-security")))
    release, security = debian.mirror(), debian.mirror(security=True)
    assert release.endswith("/debian") and security == f"{release}-security"
    assert "invalid" not in release


@pytest.mark.parametrize("start", ["http://mirror.invalid/", "mirror+file:/etc/apt/mirrors/"])
def test_the_machines_own_mirrors_come_first(apt_sources, start):
    apt_sources(
        "deb http://vendor.invalid/apt trixie main",
        f"deb {start}debian trixie main",
        f"deb {start}debian trixie-updates main",
        f"deb {start}security trixie-security main",
    )
    assert debian.sources_list() == [
        f"deb {start}debian bookworm main",
        f"deb {start}security bookworm-security main",
    ]


def test_a_mirror_with_no_updates_suite_is_known_by_its_index(apt_sources, tmp_path):
    apt_sources(*(f"deb http://{site}.invalid/apt trixie main" for site in ("vendor", "mirror")))
    for site, origin in ("vendor", "Vendor"), ("mirror", "Debian"):
        index = f"{site}.invalid_apt_dists_trixie"
        (tmp_path / f"{index}_Release").write_text(f"Origin: {origin}\nCodename: trixie\n")
        (tmp_path / f"{index}_main_binary-amd64_Packages").touch()
    assert debian.mirror() == "http://mirror.invalid/apt"


def test_a_machine_without_apt_needs_only_a_mirrors_address(tmp_path, monkeypatch):
    monkeypatch.delenv("HITCHHIKE_DEBIAN_MIRROR", raising=False)
    for name in ("_APT_HELPER", "_TEMPLATE"):
        monkeypatch.setattr(debian, name, tmp_path / "absent")
    monkeypatch.setitem(sources.PINNED, "fio", ("fio.tar", hashlib.sha256(b"fio").hexdigest()))
    with pytest.raises(BuildError, match="Set HITCHHIKE_DEBIAN_MIRROR"):
        sources.tarball("fio")
    monkeypatch.setenv("HITCHHIKE_DEBIAN_MIRROR", tmp_path.as_uri())
    with pytest.raises(BuildError, match="cannot fetch"):
        sources.tarball("fio")
    (tmp_path / "pool/main").mkdir(parents=True)
    (tmp_path / "pool/main/fio.tar").write_bytes(b"fio")
    assert sources.tarball("fio").read_bytes() == b"fio"


def test_an_old_python_is_named_with_a_remedy(tmp_path):
    python = tmp_path / "python3"
    code = "import sys; sys.version_info = (3, 10, 12); exec(sys.argv[1])"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{code}" "$2"\n')
    python.chmod(0o755)
    command = ["make", "-o", "packages", f"SYSTEM_PYTHON={python}", f"VENV={tmp_path}/venv", "venv"]
    done = subprocess.run(command, cwd=paths.data("apps").parent, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11" in done.stderr
    assert "SYSTEM_PYTHON=python3.11 venv" in done.stderr


def test_a_url_for_linux_needs_a_checksum(tmp_path, monkeypatch):
    monkeypatch.setenv("HITCHHIKE_LINUX_SOURCE", f"file://{tmp_path}/linux.tar")
    with pytest.raises(InputError, match="sha256"):
        sources.linux()


def test_a_fix_that_the_source_already_has_does_not_apply(tmp_path):
    fix = tmp_path / "fix.patch"
    fix.write_text("--- a/file\n+++ b/file\n@@ -1 +1 @@\n-broken\n+mended\n")
    for text, applies in ("broken\n", True), ("mended\n", False):
        (tmp_path / "file").write_text(text)
        assert patches.applies(fix, tmp_path) == applies
        assert (tmp_path / "file").read_text() == text


def test_options_that_kconfig_dropped_are_found():
    wanted = kconfig.parse("CONFIG_A=y\n# CONFIG_B is not set\n# CONFIG_C is not set\nCONFIG_D=4\n")
    with pytest.raises(BuildError) as caught:
        kconfig.verify(wanted, kconfig.parse("CONFIG_B=y\nCONFIG_D=4\n"))
    assert caught.value.cause.splitlines()[1:] == ["CONFIG_A is n, not y", "CONFIG_B is y, not n"]


@pytest.fixture
def pristine(tmp_path, monkeypatch):
    """A Linux of three files, and an empty kernel/patches for it."""
    source = tmp_path / "linux"
    source.mkdir()
    for name, text in {"a.c": "a\n", "b.c": "b\n", ".gitignore": "*.o\n/*\n"}.items():
        (source / name).write_text(text)
    subprocess.run(["tar", "-cf", "linux.tar", "linux"], cwd=tmp_path, check=True)
    monkeypatch.setenv("HITCHHIKE_LINUX_SOURCE", str(tmp_path / "linux.tar"))
    (tmp_path / "kernel/patches").mkdir(parents=True)
    monkeypatch.setattr(paths, "data", lambda folder: tmp_path / folder)
    return sources.linux()


def change(tmp_path, name, old, new):
    path = tmp_path / f"{name}-{new}.patch"
    before = f"--- a/{name}\n" if old else "--- /dev/null\n"
    hunk = f"@@ -1 +1 @@\n-{old}\n" if old else "@@ -0,0 +1 @@\n"
    path.write_text(f"{before}+++ b/{name}\n{hunk}+{new}\n")
    return path


def test_a_changed_series_touches_only_the_files_that_differ(pristine, tmp_path):
    tree, log = tmp_path / "tree", tmp_path / "log"
    shutil.copytree(pristine, tree, copy_function=os.link)
    kept = change(tmp_path, "a.c", "a", "A")
    dropped = [change(tmp_path, "b.c", "b", "B"), change(tmp_path, "new.c", "", "N")]
    patches.sync(tree, pristine, [kept, *dropped], log)
    assert [(tree / name).read_text() for name in ("a.c", "b.c", "new.c")] == ["A\n", "B\n", "N\n"]
    assert (pristine / "a.c").read_text() == "a\n"
    for name in ("a.c", "b.c"):
        os.utime(tree / name, (1, 1))

    patches.sync(tree, pristine, [kept], log)
    assert (tree / "a.c").stat().st_mtime == 1
    assert (tree / "b.c").read_text() == "b\n"
    # Newer than any object, or make would keep the one built from the patched file.
    assert (tree / "b.c").stat().st_mtime >= dropped[0].stat().st_mtime
    assert not (tree / "new.c").exists()

    with pytest.raises(BuildError, match=r"a\.c-x\.patch: does not apply"):
        patches.sync(tree, pristine, [change(tmp_path, "a.c", "other", "x")], log)
    assert (tree / "a.c").read_text() == "A\n"


def commit(tree, name, text):
    (tree / name).write_text(text)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "add", name], cwd=tree, check=True)
    subprocess.run([*git, "commit", "-qm", f"Change {name}"], cwd=tree, check=True)


def test_a_series_survives_the_round_trip_unchanged(pristine, tmp_path):
    tree = kernel_tree.apply()
    commit(tree, "a.c", "A\n")
    commit(tree, "new.c", "N\n")
    first = {patch.name: patch.read_bytes() for patch in kernel_tree.export()}
    assert list(first) == ["0001-Change-a.c.patch", "0002-Change-new.c.patch"]
    shutil.rmtree(tree)
    assert (kernel_tree.apply() / "new.c").read_text() == "N\n"
    assert {patch.name: patch.read_bytes() for patch in kernel_tree.export()} == first


def test_neither_side_overwrites_the_others_work(pristine, tmp_path):
    tree = kernel_tree.apply()
    commit(tree, "a.c", "A\n")
    kernel_tree.export()
    commit(tree, "b.c", "unexported\n")
    assert kernel_tree.apply() == tree
    (tmp_path / "kernel/patches/series").write_text("")
    with pytest.raises(RefusedError, match="not exported"):
        kernel_tree.apply()
    with pytest.raises(RefusedError, match="would undo"):
        kernel_tree.export()
    assert (tree / "b.c").read_text() == "unexported\n"


def test_a_users_own_tree_is_copied_so_that_make_sees_only_their_edits(tmp_path):
    source, tree, log = tmp_path / "linux", tmp_path / "tree", tmp_path / "log"
    source.mkdir()
    for name in ("kept.c", "edited.c", "gone.c", "stale.o", ".config"):
        (source / name).write_text("old")
    trees.mirror(source, tree, log)
    (tree / "build").mkdir()
    key = trees.fingerprint(source)
    for path in tree.glob("*.c"):
        os.utime(path, (1, 1))
    (source / "edited.c").write_text("newer")
    (source / "gone.c").unlink()
    trees.mirror(source, tree, log)
    untouched = {path.name: path.stat().st_mtime == 1 for path in tree.iterdir()}
    assert untouched == {"kept.c": True, "edited.c": False, "build": False}
    assert trees.fingerprint(source) != key


def test_a_users_member_of_a_choice_displaces_ours():
    ours = {"HZ_250": "y", "NO_HZ_IDLE": "y", "AIO": "y"}
    theirs = {"HZ_1000": "y", "AIO": "n"}
    assert kconfig.override(ours, theirs) == {"NO_HZ_IDLE": "y"} | theirs
