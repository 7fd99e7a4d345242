"""ext4 and XFS (faults 14 and 15)."""

import drives
import pytest
from checks import PROBE_FAST, PROBE_SLOW, start_load, stress_fallback, stress_fast
from drives import DISK, FILE_BASE, MIB, PAGE, REQUESTS, WAYS

FILE = "/mnt/file"


@pytest.fixture(scope="module", params=["ext4", "xfs"])
def filesystem(request):
    return request.param


@pytest.fixture(scope="module")
def mounted(booted, filesystem, tmp_path_factory):
    image = drives.formatted(tmp_path_factory.mktemp(filesystem) / "drive.img", filesystem)
    with booted(drives.nvme(image)) as vm:
        vm.run(f"mount -t {filesystem} {DISK} /mnt")
        yield vm
        # This fails for good if a batch has kept a file.
        vm.wait_until("umount /mnt")
    image.unlink()


@pytest.fixture
def vm(mounted):
    yield mounted
    mounted.throttle(0)
    mounted.status("killall -q hht; rm -f /tmp/job*")  # Left by a test that failed.
    mounted.run("rm -f /mnt/file* && sync")
    mounted.check_health()


def fill(vm, *ranges, path=FILE, **options):
    vm.hht("fill", path, *(f"{at}:{n}" for at, n in ranges), **{"base": FILE_BASE, **options})


def test_a_written_file_takes_the_fast_path(vm):
    vm.run(f"fallocate -l {4 * MIB} {FILE}")
    fill(vm, (0, 4 * MIB))
    assert vm.hht("probe", FILE) == PROBE_FAST
    for via in WAYS:
        stress_fast(vm, FILE, via=via, base=FILE_BASE, batches=4)


def test_a_fragmented_file_is_mapped_extent_by_extent(vm):
    fill(vm, (0, 2 * MIB))
    vm.hht("fragment", FILE, length=16 * PAGE)  # Far more extents than a batch remembers.
    stress_fast(vm, FILE, via="uring", oracle="pread", block=PAGE, length=PAGE, batches=4)
    with vm.counting() as moved:
        assert vm.hht("stress", FILE, oracle="pread", batches=6)["failed"] == 0
    assert moved["fast_segments"] > moved["fallback_segments"] == moved["fallback_extent"] > 0


@pytest.mark.parametrize("via", WAYS)
def test_14_holes_unwritten_extents_and_a_ragged_end(vm, via):
    # A MiB each of data, hole, unwritten extent and data, which ends in the middle of a block.
    size = 4 * MIB - 1000
    vm.run(f"fallocate -o {2 * MIB} -l {MIB} {FILE}")
    fill(vm, (0, MIB), (3 * MIB, MIB))
    vm.run(f"truncate -s {size} {FILE} && sync")

    reads = {0: PAGE, MIB - 512: PAGE, MIB: PAGE, 2 * MIB: PAGE, 4 * MIB - PAGE: 3096, 4 * MIB: 0}
    with vm.counting() as moved:
        segments = (f"{at}:{PAGE}" for at in reads)
        assert vm.hht("read", FILE, *segments, via=via, oracle="pread") == list(reads.values())
    assert (moved["fast_segments"], moved["fallback_extent"], moved["fallback_range"]) == (1, 3, 2)
    vm.hht("stress", FILE, via=via, oracle="pread", wild=True, batches=4)
    vm.hht("stress", FILE, via=via, oracle="sparse", base=FILE_BASE, batches=2, seed=14)


@pytest.mark.parametrize("via", WAYS)
def test_14_dirty_pages_are_newer_than_the_drive(vm, via):
    fill(vm, (0, MIB))
    fill(vm, (0, 4 * PAGE), buffered=True, base=2 * FILE_BASE)
    with vm.counting() as moved:
        assert vm.hht("read", FILE, "0:4096", "8192:512", via=via, base=2 * FILE_BASE)
    assert (moved["fallback_dirty"], moved["fallback_segments"]) == (2, 2)


def test_14_inline_data_falls_back(vm, filesystem):
    if filesystem != "ext4":
        pytest.skip("XFS keeps no file data in the inode")
    vm.run(f"echo tiny >{FILE} && sync")
    assert vm.hht("probe", FILE) == PROBE_SLOW
    with vm.counting() as moved:
        assert vm.hht("read", FILE, "0:512", oracle="pread") == [5]
    assert moved["fallback_file"] == 1


def test_other_file_systems_fall_back(vm):
    fill(vm, (0, MIB), path="/tmp/file")
    for via in REQUESTS:
        stress_fallback(vm, "file", "/tmp/file", via=via, base=FILE_BASE)


@pytest.mark.parametrize("action", ["truncate", "punch", "reflink"])
@pytest.mark.parametrize("via", ["uring-fixed", "aio", "uring-fixed-auto"])
def test_15_a_submitter_may_free_its_own_blocks(vm, filesystem, via, action):
    if (filesystem, action) == ("ext4", "reflink"):
        pytest.skip("ext4 has no reflink")
    fill(vm, (0, MIB))
    fill(vm, (0, MIB), path=f"{FILE}2", base=2 * FILE_BASE)
    vm.throttle(40)
    with vm.counting() as moved:
        vm.hht("abandon", FILE, action, f"{FILE}2", via=via, count=16, base=FILE_BASE)
    assert moved == {"batches": 1, "fast_segments": 16}


@pytest.mark.slow
def test_15_readers_never_see_a_neighbours_data(vm, filesystem):
    fill(vm, (0, MIB))
    fill(vm, (0, MIB), path=f"{FILE}2")
    vm.throttle(300)
    options = {"base": FILE_BASE, "size": MIB}
    ways = ["uring", "aio", "uring-auto"]
    jobs = start_load(vm, ways, FILE, oracle="sparse", count=8, **options)
    with vm.counting() as moved:
        clones = vm.hht("churn", FILE, f"{FILE}2", f"{FILE}3", batches=9, **options)
    assert clones == (3 if filesystem == "xfs" else 0)
    assert moved["fast_segments"] > 0
    assert all(job.finish()["bytes"] > 0 for job in jobs)


@pytest.mark.parametrize("via", ["uring", "aio", "aio-auto"])
def test_reads_into_a_mapped_file_reach_its_drive(vm, via):
    fill(vm, (0, MIB))
    vm.throttle(20)
    with vm.counting() as moved:
        vm.hht("redirty", FILE, f"{FILE}2", via=via, count=16, base=FILE_BASE)
    assert moved == {"batches": 1, "fast_segments": 16}
