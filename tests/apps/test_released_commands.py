"""The shell examples of the four programs, typed as the manual has them but on less data."""

import gzip
import json
import shlex
import shutil
import subprocess
import sys

import manual
import pytest
from places import APPS, on_drive

from hitchhike.builds import apps

SMALLER = {
    "--size 1G": "--size 8M",
    "--runtime 5": "--runtime 0.2",
    "--records 1000000": "--records 20000",
    "generate rmat20": "generate rmat10",
    "db_bench ": "db_bench --num=2000 --db=db ",
}
STRICT_SHELL = "set -eu\n"


def scaled(example):
    for large, small in SMALLER.items():
        example = example.replace(large, small)
    return STRICT_SHELL + example


def reports(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


@pytest.fixture
def typed(tmp_path):
    """Runs shell lines in a scratch folder that has what they use of a checkout."""
    (tmp_path / "apps").symlink_to(APPS)
    (tmp_path / ".venv").symlink_to(sys.prefix)

    def run(lines):
        done = subprocess.run(["bash", "-c", lines], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def in_lab(lab):
    """A new ext4 on our kernel, for the examples that name a Hitchhike engine."""
    with on_drive(lab, "ext4") as place:
        yield place


@pytest.mark.parametrize("example", manual.examples("sh", "apps.md", r"^reads "))
def test_reads(here, typed, example):
    (report,) = reports(typed(f"PATH={shlex.quote(here.prefix)}/bin:$PATH\n{scaled(example)}"))
    assert report["verified"] == report["reads"] > 0


@pytest.mark.parametrize("building", manual.examples("sh", "libhitchhike.md", "pkg-config"))
@pytest.mark.parametrize("running", manual.examples("sh", "libhitchhike.md", "a.out"))
def test_the_library(in_lab, typed, tmp_path, apps_prefix, building, running):
    (source,) = manual.blocks(manual.RELEASED["libhitchhike.md"], "c")
    (tmp_path / "example.c").write_text(source)
    (tmp_path / "data").write_bytes(bytes(1 << 20))
    prefix = f"prefix={shlex.quote(str(apps_prefix))}\n"
    assert typed(f"{prefix}{scaled(building)}./a.out data").startswith("64 blocks")

    *static, _shared = building.splitlines(keepends=True)
    typed(prefix + scaled("".join(static)))
    in_lab.install(tmp_path / "a.out")
    lines = f"PATH={in_lab.prefix}/bin:$PATH\nln -s target data\n{scaled(running)}"
    output = in_lab.host.run(lines, folder=in_lab.folder).stdout
    assert "hitchhike-uring" in output and output.endswith("64 blocks through libaio\n")


@pytest.mark.parametrize("example", manual.examples("sh", "btree.md", "btree load"))
def test_btree(here, typed, example):
    load, *lookups, check, stress = reports(
        typed(f"prefix={shlex.quote(here.prefix)}\n{scaled(example)}")
    )
    assert load["records"] == check["records"] == 20_000
    assert lookups and all(report["operations"] for report in (*lookups, stress))


@pytest.mark.parametrize("example", manual.examples("sh", "graph.md", r"\$graph "))
def test_graph(in_lab, typed, tmp_path, example):
    finding, rest = example.split("\n", 1)
    (tmp_path / "graph").symlink_to(typed(f'{finding}\nprintf %s "$graph"'))
    download = tmp_path / "soc-LiveJournal1.txt.gz"
    download.write_bytes(gzip.compress(b"# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n3\t4\n"))
    in_lab.install(download)
    lines = f"graph={in_lab.install(tmp_path / 'graph')}\nmkdir a b\n"
    lines += scaled(rest).replace("/mnt/", f"{in_lab.folder}/")
    output = in_lab.host.run(lines, folder=in_lab.folder, timeout=600).stdout
    _, _, pagerank, wcc = reports(output)
    assert pagerank["engine"] == "hitchhike-uring"
    assert len(in_lab.host.read(f"{in_lab.folder}/ranks.txt").splitlines()) == 5
    assert (wcc["stripes"], wcc["components"]) == (2, 2)


@pytest.mark.parametrize("example", manual.examples("sh", "rocksdb.md", "example.cpp"))
def test_the_rocksdb_plugin(typed, example):
    assert typed(scaled(example)).startswith("value1 ")


@pytest.mark.skipif(not shutil.which("db_bench"), reason="needs db_bench, from rocksdb-tools")
@pytest.mark.parametrize("example", manual.examples("sh", "rocksdb.md", "db_bench"))
def test_the_rocksdb_plugin_preloaded(typed, example):
    output = typed(f"prefix={shlex.quote(str(apps.build('rocksdb')))}\n{scaled(example)}")
    assert "multireadrandom" in output


@pytest.mark.parametrize("example", manual.examples("sh", "rocksdb.md", "bin/rocksdb"))
def test_the_rocksdb_driver(in_lab, example):
    in_lab.host.run(["mkdir", f"{in_lab.folder}/bin"])
    in_lab.host.put(apps.build("rocksdb") / "bin/rocksdb", f"{in_lab.folder}/bin/rocksdb")
    lines = f"prefix={in_lab.folder}\n{scaled(example)}"
    load, get = reports(in_lab.host.run(lines, folder=in_lab.folder, timeout=600).stdout)
    assert load["records"] == 20_000
    assert (get["engine"], get["found"]) == ("hitchhike-uring", get["operations"])
