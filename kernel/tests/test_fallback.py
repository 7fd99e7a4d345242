"""What leaves the fast path or its cheapest form (faults 21, 27 and 28)."""

import errno

import pytest
from checks import (
    PROBE_SLOW,
    all_read,
    cache_misses_overlap,
    counts,
    keep_pages_dirty,
    stress_fallback,
)
from drives import DISK, FILE_BASE, KIB, MIB, PAGE, SIZE, WAYS, pages
from machine import MERGING
from rigs import SLICED, SLICES

# The buffers start 8 bytes into a page, so their blocks are split between pages. An ordinary
# fixed read refuses that. The last is cut short by the end of the drive.
SPLIT_BLOCKS = {f"0:{PAGE}:8": PAGE, f"{MIB}:{32 * KIB}": 32 * KIB, f"{SIZE - 512}:{PAGE}": 512}


@pytest.mark.parametrize("via", WAYS)
def test_a_scheduler_falls_back(vm, via):
    vm.set(f"{DISK.queue}/scheduler", "mq-deadline")
    assert vm.hht("probe", DISK) == PROBE_SLOW
    stress_fallback(vm, "scheduler", via=via)


def test_dirty_pages_of_a_device_are_read_back(vm):
    keep_pages_dirty(vm, SLICED)
    disk = SLICES[2]
    vm.hht("fill", disk, f"{MIB}:{PAGE}")
    # Held open, since the last close would write them back.
    with vm.client(disk):
        vm.hht("fill", disk, f"{PAGE}:{PAGE}", buffered=True, base=FILE_BASE)
        with vm.counting() as moved:
            assert vm.hht("read", disk, f"{PAGE}:{PAGE}", base=FILE_BASE) == [PAGE]
            assert vm.hht("read", disk, f"{MIB}:{PAGE}") == [PAGE]
    assert moved == counts(batches=2, fast=1, dirty=1)


@pytest.mark.parametrize("via", ["uring-fixed", "uring-fixed-iopoll"])
def test_21_a_fallback_fills_the_registered_pages_wherever_they_are(vm, via):
    with vm.client(via=via, count=4, length=48 * KIB) as client:
        client.do("move")
        with vm.counting() as moved:
            assert client.read(f"0:{48 * KIB}:8", f"{MIB}:{PAGE}") == [48 * KIB, PAGE]
        assert moved == counts(fast=1, length=1)

        vm.set(f"{DISK.queue}/scheduler", "mq-deadline")
        with vm.counting() as moved:
            assert client.read(*SPLIT_BLOCKS) == list(SPLIT_BLOCKS.values())
        assert moved == counts(scheduler=3)
        # Bouncing must not make good what pread() refuses.
        assert client.read(f"0:{PAGE}:1", f"8:{PAGE}:7") == [-errno.EINVAL] * 2


@pytest.mark.parametrize("scheduler", ["none", "mq-deadline"])
def test_21_a_merged_fixed_read_never_uses_the_address(vm, scheduler):
    vm.set(f"{DISK.queue}/scheduler", scheduler)
    segments = [*pages(2, 2 * MIB), *SPLIT_BLOCKS]
    with vm.client(via="uring-fixed-auto", count=5, length=32 * KIB) as client:
        client.do("move")
        with vm.counting() as moved:
            merged = client.read(*segments)
        vm.set(MERGING, 0)
        assert merged == client.read(*segments)
    assert merged[:2] == all_read(2)
    assert moved["fallback_segments"] == (3 if scheduler == "none" else 5)


@pytest.mark.parametrize("via", ["uring", "uring-fixed", "aio"])
def test_27_buffered_segments_are_read_side_by_side(vm, via):
    vm.run(f"blockdev --flushbufs {DISK}")
    cache_misses_overlap(vm, DISK, via)


@pytest.mark.parametrize(
    ("via", "too_long", "worker", "unpolled"),
    [
        ("uring", 0, 0, 0),
        ("uring-iopoll", 0, 0, 0),
        ("aio", 1, 0, 0),
        ("uring-async", 0, 8, 0),
        ("uring-iopoll-async", 0, 8, 8),
        ("uring", 1, 9, 0),
        ("uring-iopoll", 1, 9, 8),
    ],
)
def test_28_the_hop_to_a_worker_is_counted(vm, via, too_long, worker, unpolled):
    with vm.counting() as moved:
        vm.hht("read", DISK, *pages(8), *[f"{MIB}:{48 * KIB}"] * too_long, via=via)
    assert moved == counts(fast=8, length=too_long)
    assert moved.details["worker_segments"] == worker
    assert moved.details["unpolled_segments"] == unpolled
