"""DMA mappings that last for one batch (faults 11, 22 and 33)."""

from itertools import pairwise

import pytest
from checks import (
    all_read,
    counts,
    finish_load,
    only_the_slow_read_is_late,
    start_load,
    stress_fast,
)
from controllers import reset, stop_bus_mastering, wait_until_live
from drives import DISK, KIB, MERGED, MIB, PAGE, WAYS, pages
from iommu import BAD, GOOD, IOMMU, LAZY, STRICT
from rigs import BOUNCING

pytestmark = [pytest.mark.rig(IOMMU), pytest.mark.usefixtures("no_mapping_is_left")]
translated = pytest.mark.parametrize("disk", [LAZY, STRICT], ids=lambda disk: disk.serial)

UNREGISTERED = [via for via in WAYS if "fixed" not in via]
CHUNK = 128 * KIB


def scattered(count, length):
    return [f"{2 * i * length}:{length}" for i in range(count)]


def unmappings(vm, segments, via):
    """A strict IOMMU is told of each mapping that ends. A lazy one flushes its whole domain."""
    with vm.counting() as moved, vm.tracing("vtd_inv_desc_iotlb_pages") as events:
        vm.hht("read", STRICT, *segments, via=via)
    assert moved == counts(fast=len(segments))
    return len(events)


@pytest.mark.parametrize("via", WAYS)
def test_22_a_long_read_takes_one_mapping(vm, via):
    assert 0 < unmappings(vm, scattered(16, 32 * KIB), via) <= 16


@pytest.mark.parametrize("via", ["uring", "uring-iopoll", "aio"])
def test_22_a_request_is_mapped_chunk_by_chunk(vm, via):
    for count, length in (128, PAGE), (16, 32 * KIB):
        segments = scattered(count, length)
        assert 0 < unmappings(vm, segments, via) <= count * length // CHUNK

        # A lazy IOMMU is not told. But there, a gap in the drive's addresses shows a new mapping.
        with vm.tracing("pci_nvme_map_addr") as events:
            vm.hht("read", LAZY, *segments, via=via)
        pieces = [(int(address, 0), int(size)) for _, _, address, _, size in events]
        assert sum(size for _, size in pieces) == count * length
        gaps = sum(address + size != after for (address, size), (after, _) in pairwise(pieces))
        assert gaps < count * length // CHUNK


@translated
@pytest.mark.parametrize("via", WAYS)
def test_11_33_ragged_reads_and_errors(vm, disk, via):
    stress_fast(vm, disk, via=via, size=GOOD, batches=4, seed=11)
    # Where the mappings of several reads are one, an error must end it for none of the others.
    segments = [*pages(3), f"{BAD}:32768:512", "65536:512", f"{MIB}:31232:1024", *pages(40)]
    with vm.counting() as moved:
        results = vm.hht("read", disk, *segments, via=via)
    assert results.pop(3) < 0
    assert results == [*all_read(3), 512, 31232, *all_read(40)]
    assert moved == counts(fast=46, redone=1)


@translated
@pytest.mark.parametrize("via", UNREGISTERED)
def test_33_odd_reads_equal_pread(vm, disk, via):
    options = {"oracle": "pread", "wild": True, "size": GOOD // 2, "batches": 3, "seed": 33}
    with vm.counting() as moved:
        total = vm.hht("stress", disk, via=via, **options)
    assert moved["fast_segments"] > 0.7 * total["segments"]


@translated
@pytest.mark.parametrize("via", MERGED)
def test_33_a_merged_read_does_not_wait_for_the_others(vm, disk, via):
    only_the_slow_read_is_late(vm, disk, via)


@pytest.mark.slow
@translated
@pytest.mark.parametrize("via", ["uring", "aio-auto"])
def test_33_cancelled_commands_are_unmapped_and_redone(vm, disk, via):
    vm.set(f"{disk.queue}/io_timeout", 500)
    stop_bus_mastering(vm, disk)
    with vm.counting() as moved:
        assert vm.hht("read", disk, *pages(63), "0:32768:512", via=via) == [*all_read(63), 32768]
    assert moved == counts(fast=64, redone=64)
    wait_until_live(vm, disk)


@pytest.mark.slow
@translated
def test_33_resets_under_load(vm, disk):
    vm.throttle(2000, disk)
    jobs = start_load(vm, [*UNREGISTERED, "uring-iopoll"], disk, size=GOOD, count=24)
    for _ in range(4):
        reset(vm, disk)
        vm.wait_for_counter()
    finish_load(jobs)


@pytest.mark.slow
@pytest.mark.rig(BOUNCING)
def test_11_a_small_bounce_pool(vm):
    stress_fast(vm, via="uring", batches=8, depth=1, count=4)
    for via in WAYS:
        with vm.counting() as moved:
            total = vm.hht("stress", DISK, via=via, batches=3, count=96)
        assert total["failed"] == 0
        assert moved["fast_segments"] > moved["redone_segments"] > 0

    # A leak would have used the pool up.
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(120)) == all_read(120)
    assert moved == counts(fast=120)
