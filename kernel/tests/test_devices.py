"""Formats, bounds, other drivers, limits and statistics (faults 12, 13 and 18)."""

import errno

import drives
import pytest
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    all_read,
    finish_load,
    start_load,
    stress_fallback,
    stress_fast,
)
from drives import DISK, MIB, PAGE, QUEUE, REQUESTS, WAYS, pages
from machine import hht_line


def same_as_pread(vm, **options):
    """Return the counters after odd and plain reads in every way."""
    with vm.counting() as moved:
        for seed, via in enumerate(WAYS, 1):
            vm.hht("stress", DISK, via=via, seed=seed, oracle="pread", wild=True, **options)
    return moved


def test_12_a_small_transfer_limit(booted, image):
    with booted(drives.nvme(image, "mdts=1")) as vm:
        with vm.counting() as moved:
            assert vm.hht("read", DISK, "0:8192:512", "0:8704") == [8192, 8704]
        assert (moved["fast_segments"], moved["fallback_length"]) == (1, 1)
        # DMA debugging objects when the ordinary path splits a read inside a cache line.
        assert same_as_pread(vm, batches=3, align=64)["fast_segments"] > 0


def test_12_blocks_of_4096_bytes(booted, image):
    with booted(drives.nvme(image, "logical_block_size=4096,physical_block_size=4096")) as vm:
        for via in WAYS:
            stress_fast(vm, via=via, block=PAGE, batches=3)
        assert same_as_pread(vm, block=PAGE, batches=3)["fallback_alignment"] > 0
        for via in REQUESTS:
            segments = ["512:4096", "4096:512", "4096:8192:512", "0:49152:512"]
            results = vm.hht("read", DISK, *segments, via=via, oracle="pread")
            assert results == [-errno.EINVAL, -errno.EINVAL, 8192, 49152]


@pytest.mark.parametrize("layout", ["ms=8", "ms=8,mset=1,pi=1"], ids=["separate", "extended"])
def test_12_metadata_falls_back(booted, image, layout):
    # QEMU keeps metadata at the image's end, where all ones turn protection checks off.
    with image.open("ab") as data:
        data.write(b"\xff" * (drives.SIZE // 64))
    devices = [*drives.drive(image), "-device", "nvme,serial=metadata"]
    with booted([*devices, "-device", f"nvme-ns,drive=d0,{layout}"]) as vm:
        assert vm.hht("probe", DISK) == PROBE_SLOW
        for via in WAYS:
            stress_fallback(vm, "format", via=via)
        assert "fast_segments" not in same_as_pread(vm, batches=1)


def test_zoned_drives_fall_back(debug_kernel, booted, image):
    devices = [*drives.drive(image), "-device", "nvme,serial=zoned", "-device"]
    with booted([*devices, "nvme-ns,drive=d0,zoned=on,zoned.zone_size=4M"]) as vm:
        stress_fallback(vm, "format", oracle="pread", length=PAGE, block=PAGE)


def test_13_a_partition_ends_where_it_ends(booted, tmp_path):
    start, size, part = MIB + 512, 4 * MIB + 1024, f"{DISK}p1"
    image = drives.partitioned(tmp_path / "drive.img", (start, size), (start + size, 8 * MIB))
    edges = {
        f"0:{PAGE}": PAGE,
        f"{size - PAGE}:{PAGE}": PAGE,
        f"{size - PAGE + 512}:{PAGE}": PAGE - 512,
        f"{size}:{PAGE}": 0,
        f"{size + PAGE}:{PAGE}": 0,
        f"{2**64 - PAGE}:{PAGE}": -errno.EINVAL,
        f"{2**64 - start}:{PAGE}": -errno.EINVAL,
        f"{2**63}:{PAGE}": -errno.EINVAL,
        f"{2**63 - 512}:{PAGE}": -errno.EINVAL,
        f"{2**41}:{PAGE}": 0,  # Sector 0, in 32 bits.
    }
    with booted(drives.nvme(image), disks=[part]) as vm:
        assert vm.hht("probe", part) == PROBE_FAST
        for via in WAYS:
            with vm.counting() as moved:
                assert vm.hht("read", part, *edges, via=via, base=start) == list(edges.values())
            assert via not in REQUESTS or moved["fast_segments"] == 2
            stress_fast(vm, part, via=via, base=start, batches=3)
            stress_fast(vm, f"{DISK}p2", via=via, base=start + size, batches=1)


@pytest.mark.parametrize("via", WAYS)
def test_a_scheduler_falls_back(vm, via):
    vm.run(f"echo mq-deadline >{QUEUE}/scheduler")
    try:
        assert vm.hht("probe", DISK) == PROBE_SLOW
        stress_fallback(vm, "scheduler", via=via)
    finally:
        vm.run(f"echo none >{QUEUE}/scheduler")


def test_dirty_pages_of_a_device_are_read_back(booted, image):
    with booted(drives.nvme(image)) as vm:
        # Held open, since the last close would write them back.
        vm.run(f"sleep 1000 <{DISK} >/dev/null 2>&1 &")
        vm.hht("fill", DISK, f"{PAGE}:{PAGE}", buffered=True, base=drives.FILE_BASE)
        with vm.counting() as moved:
            assert vm.hht("read", DISK, f"{PAGE}:{PAGE}", base=drives.FILE_BASE) == [PAGE]
            assert vm.hht("read", DISK, f"{MIB}:{PAGE}") == [PAGE]
        assert (moved["fallback_dirty"], moved["fast_segments"]) == (1, 1)


def test_18_other_drivers_fall_back(booted, image, tmp_path):
    virtio = drives.drive(drives.stamped(tmp_path / "virtio.img"), "d1")
    devices = [*drives.nvme(image), *virtio, "-device", "virtio-blk-pci,drive=d1"]
    with booted(devices, disks=[DISK, "/dev/vda"]) as vm:
        vm.hht("dm-linear", DISK, base=MIB, size=8 * MIB)
        for target, base in ("/dev/dm-0", MIB), ("/dev/vda", 0):
            assert vm.hht("probe", target) == PROBE_SLOW
            for via in WAYS:
                stress_fallback(vm, "driver", target, via=via, base=base)


def enter_cgroup(vm, name):
    """Return a prefix that runs a command in a new cgroup with the I/O controller."""
    vm.run(f"cd /sys/fs/cgroup && echo +io >cgroup.subtree_control && mkdir {name}")
    return f"echo $$ >/sys/fs/cgroup/{name}/cgroup.procs && "


@pytest.mark.parametrize("via", ["uring", "aio-auto"])
def test_18_statistics_count_every_read(vm, via):
    def disk():
        fields = vm.run("cat /sys/block/nvme0n1/stat").split()
        return int(fields[0]), int(fields[2]) * 512, int(fields[8])

    enter = enter_cgroup(vm, via)
    before = disk()
    with vm.counting() as moved:
        line = hht_line("read", DISK, *pages(100), via=via)
        task = vm.run(f"{enter}{line} >/dev/null; grep ^read_bytes /proc/$$/io")
    assert moved == {"batches": 1, "fast_segments": 100}
    assert disk() == (before[0] + 100, before[1] + 100 * PAGE, 0)
    assert task == f"read_bytes: {100 * PAGE}"
    stat = vm.run(f"cat /sys/fs/cgroup/{via}/io.stat").split()
    assert {f"rbytes={100 * PAGE}", "rios=100"} <= set(stat)


@pytest.mark.slow
def test_18_a_limit_set_mid_run_holds(booted, image):
    def progress():
        """Return the group's reads between two readings of the guest's clock."""
        stat = "grep -o 'rios=[0-9]*' /sys/fs/cgroup/slow/io.stat | cut -d= -f2"
        clock = "cut -d' ' -f1 /proc/uptime"
        return [float(line) for line in vm.run(f"{clock}; {stat}; {clock}").splitlines()]

    with booted(drives.nvme(image)) as vm:
        enter_cgroup(vm, "slow")
        device = vm.run("cat /sys/block/nvme0n1/dev")
        jobs = start_load(vm, ["uring", "aio", "uring-auto"], count=8, length=PAGE)
        vm.run("for p in $(pidof hht); do echo $p >/sys/fs/cgroup/slow/cgroup.procs; done")
        vm.wait_for_counter()

        vm.run(f"echo '{device} riops=100' >/sys/fs/cgroup/slow/io.max")
        vm.wait_for_counter("fallback_cgroup", 50)
        start, first, _ = progress()
        with vm.counting() as moved:
            vm.wait_for_counter("fallback_cgroup", 300)
        _, last, end = progress()
        assert "fast_segments" not in moved
        assert 0 < last - first <= 100 * (end - start) + 100

        # Others keep the fast path.
        assert vm.hht("probe", DISK) == PROBE_FAST
        vm.run(f"echo '{device} riops=max' >/sys/fs/cgroup/slow/io.max")
        vm.wait_for_counter()
        finish_load(jobs)


@pytest.mark.parametrize("setting", ["io.cost.qos:enable", "fair/io.latency:target"])
def test_18_other_controllers_fall_back_while_on(debug_kernel, booted, image, setting):
    def turn(value):
        name, key = setting.split(":")
        vm.run(f"echo $(cat /sys/block/nvme0n1/dev) {key}={value} >/sys/fs/cgroup/{name}")

    with booted(drives.nvme(image)) as vm:
        enter_cgroup(vm, "fair")
        assert vm.hht("read", DISK, *pages(2)) == all_read(2)
        turn(1)
        vm.wait_until(lambda: vm.hht("probe", DISK) == PROBE_SLOW)
        stress_fallback(vm, "cgroup")
        turn(0)
        vm.wait_until(lambda: vm.hht("probe", DISK) == PROBE_FAST)
        stress_fast(vm, via="uring", batches=2)
