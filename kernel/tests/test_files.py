"""ext4 and XFS (faults 14, 15, 27 and 38)."""

import pytest
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    all_read,
    cache_misses_overlap,
    counts,
    finish_load,
    keep_pages_dirty,
    start_load,
    stress_fallback,
    stress_fast,
)
from drives import DISK, FILE_BASE, KIB, MIB, PAGE, REQUESTS, WAYS, pages
from filesystems import FILE, fill, mount, unmount

pytestmark = pytest.mark.usefixtures("mounted")


def test_a_written_file_takes_the_fast_path(vm):
    vm.run(f"fallocate -l {4 * MIB} {FILE}")
    fill(vm, (0, 4 * MIB))
    assert vm.hht("probe", FILE) == PROBE_FAST
    for via in WAYS:
        stress_fast(vm, FILE, via=via, base=FILE_BASE, batches=4)


def test_a_fragmented_file_is_mapped_extent_by_extent(vm):
    fill(vm, (0, 2 * MIB))
    vm.hht("fragment", FILE, length=16 * PAGE)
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

    reads = {4 * MIB: 0, 0: PAGE, MIB - 512: PAGE, MIB: PAGE, 2 * MIB: PAGE, 4 * MIB - PAGE: 3096}
    with vm.counting() as moved:
        segments = (f"{at}:{PAGE}" for at in reads)
        assert vm.hht("read", FILE, *segments, via=via, oracle="pread") == list(reads.values())
    assert (moved["fast_segments"], moved["fallback_extent"], moved["fallback_range"]) == (2, 3, 1)
    vm.hht("stress", FILE, via=via, oracle="pread", wild=True, batches=4)
    vm.hht("stress", FILE, via=via, oracle="sparse", base=FILE_BASE, batches=2, seed=14)


@pytest.mark.parametrize("via", WAYS)
def test_14_a_read_stays_fast_if_it_ends_in_the_last_block(vm, via):
    fill(vm, (0, 4 * PAGE))
    vm.run(f"truncate -s {2 * PAGE + 700} {FILE} && sync")
    fast = {(0, 3 * PAGE): 2 * PAGE + 700, (2 * PAGE, 1024): 700, (2 * PAGE + 512, 512): 188}
    slow = {(2 * PAGE, PAGE + 512): 700, (2 * PAGE + 1024, 512): 0}
    # ext4 forgets its extents, and so looks the first batch up in another way.
    vm.run("echo 3 >/proc/sys/vm/drop_caches")
    # A request counts its full reads in another way if one of them is slow.
    for reads in fast, fast, fast | slow:
        with vm.counting() as moved:
            segments = (f"{at}:{length}" for at, length in reads)
            assert vm.hht("read", FILE, *segments, via=via, oracle="pread") == list(reads.values())
        assert moved["fast_segments"] == len(fast)
        assert moved.get("fallback_range", 0) == len(reads) - len(fast)


@pytest.mark.parametrize("via", WAYS)
def test_14_dirty_pages_are_newer_than_the_drive(vm, via):
    keep_pages_dirty(vm, DISK)
    fill(vm, (0, MIB))
    # ext4 writes out a range's dirty pages when it commits the allocation of its blocks.
    vm.run("sync")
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


@pytest.mark.parametrize("via", ["uring", "aio"])
def test_27_buffered_segments_of_a_file_are_read_side_by_side(vm, via):
    fill(vm, (0, 9 * MIB))
    cache_misses_overlap(vm, FILE, via, base=FILE_BASE)


EXTENT, EXTENTS = 8 * KIB, 2048
SCATTERED = {"base": FILE_BASE, "size": EXTENTS * EXTENT}
IN_EXTENTS = {"boundary": EXTENT, **SCATTERED}


def stay_fast_cold_and_warm(vm, filesystem):
    def remount():
        unmount(vm)
        mount(vm, filesystem)

    def drop_caches():
        vm.run("echo 3 >/proc/sys/vm/drop_caches")

    for seed, via in enumerate(WAYS, 1):
        for cool in remount, drop_caches:
            cool()
            options = {"via": via, "seed": seed, "count": 64, "batches": 2, **IN_EXTENTS}
            if filesystem == "xfs" and via in ("uring-auto", "uring-fixed-auto"):
                # These may not wait, and XFS has first to read the file's tree of extents.
                with vm.counting() as moved:
                    assert vm.hht("stress", FILE, **options)["failed"] == 0
                assert moved.get("fallback_busy", 0) + moved.get("fast_segments", 0) == 128
            else:
                stress_fast(vm, FILE, **options)
        stress_fast(vm, FILE, via=via, seed=seed, batches=4, **IN_EXTENTS)


def only_the_gaps_fall_back(vm):
    # Of every 64 extents, a hole and an unwritten one, from end to end of the file.
    step = SCATTERED["size"] // 32
    for command, first in ("punch", EXTENT), ("unwrite", 3 * EXTENT):
        vm.hht(command, FILE, *(f"{first + i * step}:{EXTENT}" for i in range(32)))
    segments = [s for n in (3, 0, 1, 2) for s in pages(32, n * EXTENT, step)]
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", FILE, *segments, via=via, oracle="pread") == all_read(128)
        assert moved == counts(fast=64, extent=64)


def punching_shows_no_stale_data(vm):
    vm.throttle(2000)
    # Readers and holes keep to 128 extents, so that they meet.
    options = {"base": FILE_BASE, "size": 128 * EXTENT}
    reading = {"oracle": "sparse", "count": 16, "boundary": EXTENT, **options}
    jobs = start_load(vm, ["uring-fixed", "aio"], FILE, **reading)
    # Single pages: an ordinary io_uring read of two extents fails with EAGAIN, even with merging
    # off, if a punch has XFS's lock when it comes to the second.
    jobs += start_load(vm, ["uring-auto"], FILE, block=PAGE, length=PAGE, **reading)
    for seed in range(1, 5):
        vm.hht("perforate", FILE, f"{FILE}2", length=4 * EXTENT, batches=6, seed=seed, **options)
        vm.wait_for_counter()
    finish_load(jobs)


def test_38_a_file_of_thousands_of_extents(vm, filesystem):
    # One test, because the file is slow to make.
    assert vm.hht("scatter", FILE, length=EXTENT, **SCATTERED) > 0.99 * EXTENTS
    stay_fast_cold_and_warm(vm, filesystem)
    only_the_gaps_fall_back(vm)
    punching_shows_no_stale_data(vm)
