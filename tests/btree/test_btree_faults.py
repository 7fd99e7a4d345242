"""`make test-btree`: the sanitizers, and a drive that fails."""

import os
import subprocess

import pytest
from btree_support import HITCHHIKE, PAGE, SAMPLES, STOCK, TALL, Btree, fast_path_share

from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm
from hitchhike.model import paths

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def sanitized(request, apps_prefix, tmp_path_factory):
    """A build in which any finding fails the command."""
    folder = tmp_path_factory.mktemp("sanitized")
    options = [f"-DCMAKE_PREFIX_PATH={apps_prefix}", f"-DSANITIZE={request.param}", "-DWERROR=ON"]
    # One of the two also covers the checksum that other CPUs use.
    options += ["-DCMAKE_CXX_FLAGS=-O1", f"-DPORTABLE={int(request.param != 'thread')}"]
    subprocess.run(
        ["cmake", "-S", paths.data("apps") / "btree", "-B", folder, *options], check=True
    )
    subprocess.run(["cmake", "--build", folder, "-j2"], check=True)
    return folder / "btree"


class Unrandomized(Btree):
    """GCC 12's sanitizers cannot place their shadow memory under newer kernels' randomization."""

    def words(self, command, **options):
        return ["setarch", "-R", *super().words(command, **options)]


@pytest.mark.parametrize("engine", STOCK)
def test_the_sanitizers_find_nothing(btree, sanitized, engine):
    btree = Unrandomized(btree.host, str(sanitized), btree.path)
    shared = {"engine": engine, "threads": 4, "cache": "1M"}
    assert btree("stress", **shared, operations=40_000)["height"] == 3
    assert btree("stress", **TALL | shared, operations=10_000, overwrite=True)["height"] > 5
    btree("load", records=20_000, overwrite=True)
    for ycsb in "ABCDEF":
        report = btree("run", **shared, ycsb=ycsb, distribution="zipfian", operations=4000)
    assert btree("check")["records"] == report["records"]
    btree.path.write_bytes((SAMPLES / "version-1.btree").read_bytes())
    assert btree("check")["updated"] > 0


def test_the_sanitizers_find_nothing_on_the_fast_path(lab_btree, sanitized):
    lab_btree.host.put(sanitized, "/tmp/sanitized")
    btree = Unrandomized(lab_btree.host, "/tmp/sanitized", lab_btree.path)
    options = TALL | {"records": 500, "operations": 1500, "threads": 2, "cache": "512k"}
    for engine in HITCHHIKE[:2]:
        assert fast_path_share(btree("stress", engine=engine, overwrite=True, **options)) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_map_at_length(btree, seed):
    options = {"threads": 1 + seed, "cache": "2M", "records": 200_000 * (seed % 2), "seed": seed}
    assert btree("stress", **options, operations=500_000)["pages"] > 5000


def test_a_drives_read_error_is_named(btree, btree_program, tmp_path):
    btree("load", records=10_000)
    os.truncate(btree.path, 16 << 20)
    offset, rules = 200 * PAGE, tmp_path / "rules"
    rules.write_text(
        f'[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "{offset // 512}"\n'
    )
    machine = hardware.build(drive=f"blkdebug:{rules}:{btree.path}")
    with vm.running(machine) as spec, connect(spec) as host:
        host.put(btree_program, "/tmp/btree")
        failing = Btree(host, "/tmp/btree", host.resolve("ssd1").path)
        for engine in STOCK + HITCHHIKE:
            # One task, so that the block layer cannot merge the bad read with a good one.
            tasks = 126 if engine in HITCHHIKE else 1
            message = failing.fails(1, "run", engine=engine, tasks=tasks, operations=5000)
            assert f"{failing.path}: the read at offset {offset} failed" in message
        assert host.counters()["fast_segments"] > 0
