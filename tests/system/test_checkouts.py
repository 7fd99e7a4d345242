"""A git checkout as a command's source: what is copied and recorded, and what is built again."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from test_own_programs import wait_for

from hitchhike.model import paths
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.operations.plan import preview
from hitchhike.operations.where import LAB, Where
from hitchhike.results import rundir

LOCAL = Where(local=True)
SAYS = "command: {source: src, run: cat word}"


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", "-C", folder, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, **files):
    write(folder, **files)
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Change it")
    return git(folder, "rev-parse", "HEAD")


def said(result):
    assert {record.status for record in result.records} == {"ok"}, result.records
    return [(result.raw(record) / "stdout").read_text().strip() for record in result.records]


def kept(result):
    top = result.path / "inputs"
    return {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}


def build_log(result):
    (log,) = result.path.glob("hosts/*/build.log")
    return log.read_text()


@pytest.mark.parametrize("where", [LOCAL, LAB], ids=["local", "lab"])
def test_a_checkout_with_a_stale_build_and_data(go, tmp_path, where):
    first = tmp_path / "elsewhere"
    shutil.copytree(paths.data("experiments") / "examples/lookup", first)
    head = commit(first, **{".gitignore": "build/\n*.bin\n"})
    subprocess.run(["cmake", "-S", first, "-B", first / "build"], check=True, capture_output=True)
    source = first.rename(tmp_path / "src")
    with (source / "table.bin").open("wb") as table:
        table.truncate(300 << 20)
    text = """
        command:
          source: src
          build: mkdir build && cd build && cmake .. && make
          run: build/lookup 2>&1 || true
    """
    result = go(text, where)
    assert said(result)[0].startswith("usage: lookup")
    assert sum(path.stat().st_size for path in result.path.rglob("*")) < 5e6
    assert (result.path / "inputs/source.commit").read_text() == f"{head}\n"
    assert "source.diff" not in kept(result) and build_log(result).count("Building C") == 2

    main = source / "main.c"
    main.write_text(main.read_text().replace("usage:", "Usage:"))
    result = go(text, where)
    assert said(result)[0].startswith("Usage: lookup")
    assert build_log(result).count("Building C") == 1
    diff = (result.path / "inputs/source.diff").read_text()
    assert '+\t\tfprintf(stderr, "Usage: lookup' in diff

    (source / "rows.h").write_text((source / "rows.h").read_text() + "\n")
    log = build_log(go(text, where))
    assert log.count("Building C") == 2 and "compiler identification" not in log


@pytest.mark.parametrize(
    ("build", "edit"),
    [
        ("make -s", {"n.h": "#define N 2\n", "other.c": "int other = 1;\n"}),
        ("make -s", {"Makefile": "CFLAGS = -DMORE=1\nmain: main.o other.o\n"}),
        ("[ -e main ] || make -s", {"other.c": "int other = 1;\n", "main.c": None}),
        ("ln -s main link; make -s", {"main.c": None}),
        ("ln -s main link && make -s\ndate >stamp", {"main.c": None}),
        ("make -s CFLAGS=-DMORE=$(cat more)", {"more": "1"}),
        (
            "make -s; echo 'x: /usr/include/n.h fn.h' >x.d",
            {"n.h": "#define N 2\n", "other.c": "int a;"},
        ),
        (
            "echo >>n.h '#undef N'; echo >>n.h \"#define N $(($(wc -l <n.h) - 1))\"; make -sB",
            {"main.c": None},
        ),
    ],
    ids=[
        "unknown-header",
        "flags",
        "passed-over",
        "fails-again",
        "fails-quietly",
        "a-script",
        "a-namesake",
        "edits-its-source",
    ],
)
def test_a_second_build_gives_what_a_first_would(go, tmp_path, build, edit):
    main = '#include <stdio.h>\n#include "n.h"\nint main(void) { printf("%d", N + MORE); }\n'
    files = {"main.c": main, "n.h": "#define N 1\n", "other.c": "int other;\n", "more": "0"}
    write(tmp_path / "src", Makefile="CFLAGS = -DMORE=0\nmain: main.o other.o\n", **files)
    text = f"command: {{source: src, build: {json.dumps(build)}, run: ./main}}"
    assert said(go(text)) == ["1"]
    edited = {name: new or main.replace("N +", "1 + N +") for name, new in edit.items()}
    write(tmp_path / "src", **edited)
    assert said(go(text)) == ["2"]


def test_a_removed_file_is_gone_from_the_build(go, tmp_path):
    write(tmp_path / "src", a="", b="")
    assert said(go("command: {source: src, run: echo *}")) == ["a b"]
    (tmp_path / "src/a").unlink()
    assert said(go("command: {source: src, run: echo *}")) == ["b"]


def test_what_counts_as_ignored(go, tmp_path):
    commit(tmp_path / "library", **{".gitignore": "*.o\n", "lib.c": ""})
    commit(
        tmp_path / "top", **{".gitignore": "*.log\nvendored/\n", "src/word": "", "src/old.log": ""}
    )
    git(tmp_path / "top", "add", "-f", "src/old.log")
    git(tmp_path / "top", "submodule", "add", tmp_path / "library", "src/library")
    write(tmp_path / "top/src", **{"new": "", "ä b.log": "", "library/lib.o": ""})
    names = {"word", "old.log", "new", "library/.gitignore", "library/lib.c"}
    expected = {f"source/{name}" for name in names} | {"source.commit", "source.diff"}
    result = go(SAYS.replace("src", "top/src"))
    assert kept(result) == expected
    assert "Not yet added to git: new\n" in (result.path / "inputs/source.diff").read_text()

    # A folder that is itself ignored is no part of the checkout.
    write(tmp_path / "top/vendored", **{"word": "", "a.log": ""})
    assert kept(go(SAYS.replace("src", "top/vendored"))) == {"source/word", "source/a.log"}


def test_the_diff_gives_no_secret_away(go, tmp_path):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----\n".format
    commit(tmp_path / "src", word="", a=key("A" * 70), b=key("B" * 70), c=key("C" * 70))
    (tmp_path / "src/a").unlink()
    write(tmp_path / "src", b=key("D" * 70), word="new")
    diff = (go(SAYS).path / "inputs/source.diff").read_text()
    assert "+new" in diff and "it is secret: a" in diff and "PRIVATE" not in diff
    write(tmp_path / "src", c="gone")
    assert "CCC" not in (go(SAYS).path / "inputs/source.diff").read_text()


def test_an_ignored_inventory_still_tells_of_a_password(go, tmp_path):
    files = {".gitignore": "private/\n", "word": "", "prep.sh": "echo Xyzzy-plugh-9 | sudo -S true"}
    commit(
        tmp_path / "src",
        **files,
        **{"private/hosts.ini": "[all]\na ansible_become_password=Xyzzy-plugh-9\n"},
    )
    assert kept(go(SAYS)) == {"source/.gitignore", "source/word", "source.commit"}


def test_a_folder_that_git_cannot_read_is_copied_as_it_is(go, tmp_path):
    write(tmp_path / "src", **{".git": "gitdir: ../gone\n", "word": "here"})
    assert said(go(SAYS)) == ["here"]


VERSIONS = """
    command:
      source: top/src
      sources:
        old: {commit: v1}
        now: {}
        mended: {commit: v1, patches: [mend.patch]}
        # More
      run: echo {source} $(cat word library/part)
    matrix: {source: [old, now, mended]}
"""


@pytest.fixture
def versions(tmp_path):
    top = tmp_path / "top"
    commit(tmp_path / "library", part="first")
    commit(top, **{"src/word": "one\n", ".gitattributes": "word export-ignore\n"})
    git(top, "submodule", "add", tmp_path / "library", "src/library")
    first = commit(top)
    git(top, "tag", "v1")
    write(top / "src", word="one mended\n")
    (tmp_path / "mend.patch").write_text(git(top / "src", "diff", "--relative") + "\n")
    commit(top / "src/library", part="second")
    commit(top, **{"src/word": "two\n"})
    write(top / "src", word="three\n")
    return first


def test_sources_are_an_axis(go, cli, tmp_path, versions):
    result = go(VERSIONS)
    assert said(result) == ["old one first", "now three second", "mended one mended first"]
    assert (result.path / "inputs/sources/old/files.commit").read_text() == f"{versions}\n"
    assert {"sources/mended/0001-mend.patch", "sources/now/files.diff"} <= kept(result)
    assert git(tmp_path / "top", "status", "--short") == "M src/word"

    commit(tmp_path / "top")
    compared = cli("compare", result.path, go(VERSIONS).path).stdout
    assert "source now" in compared and "modified" in compared and "source old" not in compared


def test_a_run_is_extended_by_a_source_and_refuses_a_changed_one(go, tmp_path, versions):
    out = go(VERSIONS).path
    more = VERSIONS.replace("# More", "head: {commit: HEAD}").replace("mended]", "mended, head]")
    assert said(go(more, out=out, extend=True))[3:] == ["head two second"]
    assert (out / "inputs/sources/head/files/word").read_text() == "two\n"
    assert len(go(more, out=out, resume=True).records) == 4

    commit(tmp_path / "top")
    with pytest.raises(RefusedError, match="top/src/word is not the one"):
        go(more, out=out, resume=True)
    assert len(rundir.read(out).records) == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("old: {commit: v1}", "old: {commit: v9}", "no commit 'v9'"),
        ("old: {commit: v1}", "old: {commit: --all}", "no commit '--all'"),
        ("{commit: v1, patches", "{patches", "does not apply to the source 'mended'"),
        ("mend.patch", "none.patch", "no such file"),
        ("[old, now, mended]", "[odl]", "Did you mean 'old'"),
        ("source: top/src", "", "has no path"),
        ("now: {}", "../now: {}", "cannot name a source"),
    ],
)
def test_plan_refuses_a_source_that_cannot_be_made(experiment, versions, old, new, words):
    with pytest.raises(InputError, match=words):
        preview(experiment(VERSIONS.replace(old, new), "command"))


def test_a_commit_with_a_link_out_of_its_folder_is_refused(experiment, tmp_path, versions):
    (tmp_path / "top/src/link").symlink_to("../.gitattributes")
    commit(tmp_path / "top")
    with pytest.raises(InputError, match="link leads out"):
        preview(experiment(VERSIONS.replace("now: {}", "now: {commit: HEAD}"), "command"))


def test_a_patch_that_adds_a_secret_is_refused(experiment, tmp_path, versions):
    (tmp_path / "mend.patch").write_text("--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+API_KEY=1\n")
    with pytest.raises(InputError, match="no run may keep"):
        preview(experiment(VERSIONS, "command"))


def test_a_parameter_named_source_keeps_its_meaning(go):
    assert said(go("command: {run: 'echo {source}'}\nmatrix: {source: [A/b]}")) == ["A/b"]


def test_a_detached_run_has_each_version(cli, experiment, tmp_path, versions):
    if Path("/run/systemd/system").exists():
        pytest.skip("this would install a service on this machine")
    home = {"HOME": str(tmp_path)}
    text = VERSIONS.replace("run: echo", "keep: out/*\n      run: mkdir -p out; cp word out; echo")
    cli("run", experiment(text, "command"), "--local", "--detach", "--out=out", env=home)
    wait_for(lambda: "finished" in cli("fetch", "out", "--format=json", env=home).stdout)
    result = rundir.read(tmp_path / "out")
    assert said(result) == ["old one first", "now three second", "mended one mended first"]
    assert (result.raw(result.records[1]) / "kept/out/word").read_text() == "three\n"
