"""Formats, bounds and other drivers (faults 12, 13, 18 and 29)."""

import errno

import drives
import pytest
import volumes
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    counts,
    refused_before_pinning,
    stress_fallback,
    stress_fast,
)
from drives import MIB, PAGE, REQUESTS, WAYS, namespace, pages
from rigs import Rig

SMALL_TRANSFERS, LARGE_BLOCKS = namespace("mdts"), namespace("blocks")
METADATA = {namespace("separate"): "ms=8", namespace("extended"): "ms=8,mset=1,pi=1"}
ZONED, PARTITIONED, VIRTIO = namespace("zoned"), namespace("parts"), namespace("virtio")
FIRST, SECOND = PARTITIONED.partition(1), PARTITIONED.partition(2)
START, LENGTH = MIB + 512, 4 * MIB + 1024


def odd_drives(folder):
    def image(disk):
        return drives.stamped(folder / f"{disk.name}.img")

    large_blocks = "logical_block_size=4096,physical_block_size=4096"
    parts = drives.partitioned(folder / "parts.img", (START, LENGTH), (START + LENGTH, 8 * MIB))
    devices = [
        *drives.nvme(SMALL_TRANSFERS, image(SMALL_TRANSFERS), "mdts=1"),
        *drives.nvme(LARGE_BLOCKS, image(LARGE_BLOCKS), large_blocks),
        *drives.nvme(PARTITIONED, parts),
        *drives.nvme_with_format(ZONED, image(ZONED), "zoned=on,zoned.zone_size=4M"),
        *drives.virtio(VIRTIO, image(VIRTIO)),
    ]
    for disk, layout in METADATA.items():
        path = image(disk)
        # QEMU keeps metadata at the image's end, where all ones turn protection checks off.
        with path.open("ab") as data:
            data.write(b"\xff" * (drives.SIZE // 64))
        devices += drives.nvme_with_format(disk, path, layout)
    return devices


pytestmark = pytest.mark.rig(
    Rig(odd_drives, (SMALL_TRANSFERS, LARGE_BLOCKS, *METADATA, PARTITIONED, FIRST, SECOND, VIRTIO))
)
with_metadata = pytest.mark.parametrize("disk", METADATA, ids=lambda disk: disk.serial)


def same_as_pread(vm, disk, **options):
    """Return the counters after odd and plain reads in every way."""
    with vm.counting() as moved:
        for seed, via in enumerate(WAYS, 1):
            vm.hht("stress", disk, via=via, seed=seed, oracle="pread", wild=True, **options)
    return moved


def test_12_a_small_transfer_limit(vm):
    with vm.counting() as moved:
        assert vm.hht("read", SMALL_TRANSFERS, "0:8192:512", "0:8704") == [8192, 8704]
    assert moved == counts(fast=1, length=1)
    # DMA debugging objects when the ordinary path splits a read inside a cache line.
    assert same_as_pread(vm, SMALL_TRANSFERS, batches=3, align=64)["fast_segments"] > 0


def test_12_blocks_of_4096_bytes(vm):
    for via in WAYS:
        stress_fast(vm, LARGE_BLOCKS, via=via, block=PAGE, batches=3)
    assert same_as_pread(vm, LARGE_BLOCKS, block=PAGE, batches=3)["fallback_alignment"] > 0
    for via in REQUESTS:
        segments = ["512:4096", "4096:512", "4096:8192:512", "0:49152:512"]
        results = vm.hht("read", LARGE_BLOCKS, *segments, via=via, oracle="pread")
        assert results == [-errno.EINVAL, -errno.EINVAL, 8192, 49152]


@with_metadata
def test_12_metadata_falls_back(vm, disk):
    assert vm.hht("probe", disk) == PROBE_SLOW
    for via in WAYS:
        stress_fallback(vm, "format", disk, via=via)
    assert "fast_segments" not in same_as_pread(vm, disk, batches=1)


@with_metadata
def test_29_metadata_is_refused_before_pinning(vm, disk):
    refused_before_pinning(vm, disk, "format")


def test_zoned_drives_fall_back(debug_kernel, vm):
    vm.find(ZONED)
    stress_fallback(vm, "format", ZONED, oracle="pread", length=PAGE, block=PAGE)


def test_13_a_partition_ends_where_it_ends(vm):
    edges = {
        f"0:{PAGE}": PAGE,
        f"{LENGTH - PAGE}:{PAGE}": PAGE,
        f"{LENGTH - PAGE + 512}:{PAGE}": PAGE - 512,
        f"{LENGTH + PAGE}:{PAGE}": 0,
        f"{2**64 - PAGE}:{PAGE}": -errno.EINVAL,
        f"{LENGTH}:{PAGE}": 0,
        f"{2**64 - START}:{PAGE}": -errno.EINVAL,
        f"{2**63}:{PAGE}": -errno.EINVAL,
        f"{2**63 - 512}:{PAGE}": -errno.EINVAL,
        f"{2**41}:{PAGE}": 0,  # Sector 0, in 32 bits.
    }
    assert vm.hht("probe", FIRST) == PROBE_FAST
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", FIRST, *edges, via=via, base=START) == list(edges.values())
        assert via not in REQUESTS or moved["fast_segments"] == 2
        stress_fast(vm, FIRST, via=via, base=START, batches=3)
        stress_fast(vm, SECOND, via=via, base=START + LENGTH, batches=1)


def test_18_other_drivers_fall_back(vm):
    over_virtio = volumes.mapped(vm, "linear", volumes.linear(8 * MIB, VIRTIO, MIB))
    for target, base in (over_virtio, MIB), (VIRTIO, 0):
        assert vm.hht("probe", target) == PROBE_SLOW
        for via in WAYS:
            stress_fallback(vm, "driver", target, via=via, base=base)


def test_18_other_dm_targets_fall_back(vm):
    volume = volumes.mapped(vm, "error", volumes.error(8 * MIB))
    assert vm.hht("probe", volume) == PROBE_SLOW
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", volume, *pages(4), via=via) == [-errno.EIO] * 4
        assert moved == counts(driver=4)
