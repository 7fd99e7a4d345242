"""Batches whose reads go to several files, as requests and merged (faults 40 to 42)."""

import errno

import pytest
from checks import all_read, counts, start_load, stress_fast
from drives import DISK, FILE_BASE, MERGED, MIB, PAGE, REQUESTS, WAYS, pages
from filesystems import FILE, fill
from rigs import SLICED

STRIDE = 1 << 40
STAMPS = {"base": FILE_BASE, "stride": STRIDE}


def files(vm, count):
    """Make files that each have stamps of their own, and return them as a target."""
    for n in range(count):
        fill(vm, (0, MIB), path=f"{FILE}{n}", base=FILE_BASE + n * STRIDE)
    return ",".join(f"{FILE}{n}" for n in range(count))


def test_40_the_files_of_a_drive_share_a_batch(vm, mounted):
    target = files(vm, 5)
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", target, *pages(128), via=via, **STAMPS) == all_read(128)
        assert moved == counts(fast=128), via
        assert not moved.details["worker_segments"]
        with vm.counting() as moved:
            vm.hht("stress", target, via=via, oracle="pread", wild=True, batches=2)
        assert moved["fast_segments"] > moved["fallback_segments"] > 0


def test_40_a_drive_and_its_files_and_one_with_no_fast_path(vm, mounted):
    fill(vm, (0, MIB), path="/tmp/file")
    target = f"{files(vm, 1)},{DISK},/tmp/file"
    vm.run("sync")
    for via in ("uring", "uring-fixed", "aio", *MERGED):
        with vm.counting() as moved:
            segments = pages(12, first=MIB // 2)
            assert vm.hht("read", target, *segments, via=via, oracle="pread") == all_read(12)
        assert moved == counts(fast=8, file=4, batches=2), via


@pytest.mark.parametrize("via", WAYS)
def test_40_each_drive_gets_a_batch(vm, via):
    with vm.counting() as moved:
        segments = pages(64, first=30 * MIB)
        assert vm.hht("read", f"{DISK},{SLICED},{DISK}", *segments, via=via) == all_read(64)
    assert moved == counts(fast=64, batches=2)
    stress_fast(vm, f"{DISK},{DISK}", via=via, batches=2, count=32)


@pytest.mark.parametrize("via", WAYS)
def test_41_a_bad_descriptor_in_the_middle_fails_alone(vm, via):
    with vm.counting() as moved:
        results = vm.hht("read", f"{DISK},{DISK},-,{DISK},{DISK}", *pages(5), via=via)
    assert results == [PAGE, PAGE, -errno.EBADF, PAGE, PAGE]
    assert moved == (counts(fast=4, file=1) if via in REQUESTS else counts(fast=4, batches=2))


@pytest.mark.parametrize("via", ["uring", "aio"])
def test_41_what_is_no_file_fails_alone(vm, via):
    target = f"{DISK},/tmp,/dev/zero,/bin/busybox"
    results = vm.hht("read", target, *pages(4), via=via, buffered=True, oracle="none")
    assert results == [PAGE, -errno.EISDIR, -errno.EINVAL, PAGE]


@pytest.mark.parametrize("via", ["uring", "aio", "aio-auto"])
def test_42_reads_of_one_file_do_not_wait_unsent_for_the_lock_of_another(vm, mounted, via):
    """A reflink of the two would wait for them in turn."""
    target = files(vm, 2)
    with vm.client(target, via=via, **STAMPS) as client:
        with vm.holding() as wait:
            slow = vm.start("read", f"{FILE}1", *pages(1), base=FILE_BASE + STRIDE)
            wait()
            truncate = vm.start_shell(f"exec truncate -s {MIB - PAGE} {FILE}1")
            vm.wait_until(lambda: truncate.waits_in("inode_dio_wait"))
            before = vm.counters()
            client.begin("submit", *pages(16))
            vm.wait_for_counter(more=8, since=before)
            assert truncate.running()
        client.answer()
        assert client.do("finish") == all_read(16)
    truncate.wait()
    assert slow.finish() == all_read(1)
    assert (vm.counters() - before)["fallback_busy"] == 8


@pytest.mark.parametrize("via", ["uring-auto-iopoll", "aio-auto"])
def test_42_a_file_is_free_once_its_own_merged_reads_have_ended(vm, mounted, via):
    """On a polled ring, nobody but the program that truncates would end the others."""
    target = files(vm, 2)
    with vm.counting() as moved, vm.client(target, via=via, **STAMPS) as client:
        with vm.holding():
            client.do("submit", *pages(2))
            client.do("reap", 1)
            vm.run(f"truncate -s 0 {FILE}1")
        assert client.do("finish") == all_read(2)
    assert moved == counts(fast=2)


@pytest.mark.parametrize("action", ["truncate", "reflink"])
def test_42_freeing_the_blocks_of_any_file_waits_for_the_batch(vm, mounted, filesystem, action):
    if (filesystem, action) == ("ext4", "reflink"):
        pytest.skip("ext4 has no reflink")
    vm.throttle(40)
    for via in ("uring-fixed", "aio", "uring-auto"):
        target = files(vm, 2)
        with vm.counting() as moved:
            vm.hht("abandon", target, action, f"{FILE}0", via=via, count=16, **STAMPS)
        assert moved == counts(fast=16)


@pytest.mark.slow
def test_42_reflink_and_truncate_across_the_files_of_a_load(vm, mounted, filesystem):
    for path in FILE, f"{FILE}2":
        fill(vm, (0, MIB), path=path)
    vm.throttle(300)
    options = {"base": FILE_BASE, "size": MIB}
    reading = {"oracle": "sparse", "count": 8, **options}
    jobs = start_load(vm, ["uring", "aio-auto"], f"{FILE},{FILE}2", **reading)
    jobs += start_load(vm, ["aio", "uring-auto"], f"{FILE}2,{FILE}", **reading)
    with vm.counting() as moved:
        clones = vm.hht("churn", FILE, f"{FILE}2", f"{FILE}3", batches=6, **options)
    assert clones == (2 if filesystem == "xfs" else 0)
    assert moved["fast_segments"] > 0
    assert all(job.finish()["bytes"] > 0 for job in jobs)
