"""Reads that fail, come late or never come (faults 1 to 6)."""

import drives
import pytest
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    all_read,
    finish_load,
    no_tag_is_lost,
    start_load,
    stress_fast,
)
from drives import DISK, MIB, PAGE, QUEUE, WAYS, pages

CONTROLLER = "/sys/class/nvme/nvme0"

# 128 tags a queue, which is what no_tag_is_lost() can count.
SMALL_QUEUES = "nvme.io_queue_depth=129"


def test_1_only_the_bad_segment_fails(booted, image):
    bad = 8 * MIB
    with booted(drives.nvme(drives.failing(image, [bad]))) as vm:
        for via in WAYS:
            for place in (0, 31, 63):
                segments = pages(63)
                segments.insert(place, f"{bad}:{PAGE}")
                with vm.counting() as moved:
                    results = vm.hht("read", DISK, *segments, via=via, oracle="pread")
                assert results.pop(place) < 0
                assert results == all_read(63)
                assert moved == {"batches": 1, "fast_segments": 64, "redone_segments": 1}
        assert f"error, dev nvme0n1, sector {bad // 512} " in vm.log()


def test_2_a_transient_error_is_redone(booted, image):
    bad = {via: (8 + n) * MIB for n, via in enumerate(WAYS)}
    with booted(drives.nvme(drives.failing(image, bad.values(), once=True))) as vm:
        for via, offset in bad.items():
            # Nine pages, none of them whole at either end.
            segments = [*pages(5), f"{offset}:32768:512", *pages(5)]
            with vm.counting() as moved:
                results = vm.hht("read", DISK, *segments, via=via)
            assert results == [*all_read(5), 32768, *all_read(5)]
            assert moved == {"batches": 1, "fast_segments": 11, "redone_segments": 1}


def set_config_bit(vm, offset, bit, value):
    """Change one bit in the drive's PCI configuration, behind the driver's back."""
    config = f"{CONTROLLER}/device/config"
    byte = read_config(vm, offset) & ~bit | (bit if value else 0)
    vm.run(f"printf '\\{byte:03o}' | dd of={config} bs=1 seek={offset} conv=notrunc")


def read_config(vm, offset):
    return int(vm.run(f"od -An -tu1 -j{offset} -N1 {CONTROLLER}/device/config"))


def mask_interrupts(vm, masked):
    capability = read_config(vm, 0x34)
    while read_config(vm, capability) != 0x11:  # MSI-X
        capability = read_config(vm, capability + 1)
    set_config_bit(vm, capability + 3, 0x40, masked)


def wait_until_live(vm):
    vm.wait_until(f"grep -q live {CONTROLLER}/state")


@pytest.fixture
def impatient(booted, image):
    with booted(drives.nvme(image), SMALL_QUEUES) as vm:
        vm.run(f"echo 500 >{QUEUE}/io_timeout")
        yield vm
        wait_until_live(vm)
        vm.run(f"echo 30000 >{QUEUE}/io_timeout")
        no_tag_is_lost(vm, 128)


def test_3_a_late_completion_is_aborted_and_then_reset(impatient):
    vm = impatient
    vm.throttle(1)
    with vm.counting() as moved:
        job = vm.start("read", DISK, *pages(10), via="uring-fixed")
        vm.wait_until(lambda: "timeout, reset controller" in vm.log() or not job.running())
        vm.throttle(0)
        assert job.finish() == all_read(10)
    assert moved["fast_segments"] == 10
    log = vm.log()
    assert log.index("aborting Hitchhike segment") < log.index("timeout, reset controller")


@pytest.mark.parametrize("via", ["uring", "aio-auto"])
def test_3_commands_that_never_complete_are_cancelled_and_redone(impatient, via):
    vm = impatient
    set_config_bit(vm, 4, 0x04, False)  # Without bus mastering it can fetch no command.
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(63), "0:32768:512", via=via) == [*all_read(63), 32768]
    assert moved == {"batches": 1, "fast_segments": 64, "redone_segments": 64}
    assert "controller is down; will reset" in vm.log()


def test_3_a_lost_interrupt_is_made_up_for(impatient):
    vm = impatient
    mask_interrupts(vm, True)
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(8), via="aio") == all_read(8)
    mask_interrupts(vm, False)
    assert moved == {"batches": 1, "fast_segments": 8}
    assert "timeout, completion polled" in vm.log()


def test_3_one_lost_completion_redoes_one_segment(debug_kernel, impatient):
    vm = impatient
    vm.run("cd /sys/kernel/debug/fail_io_timeout; echo 100 >probability; echo 0 >verbose")
    vm.run("echo 1 >/sys/block/nvme0n1/io-timeout-fail")
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(8), via="uring") == all_read(8)
    assert moved == {"batches": 1, "fast_segments": 8, "redone_segments": 1}
    assert vm.log().count("aborting Hitchhike segment") == 1


def test_4_resets_under_load(booted, image):
    with booted(drives.nvme(image), SMALL_QUEUES) as vm:
        # Enough to keep commands in the drive, where a reset finds them.
        vm.throttle(2000)
        jobs = start_load(vm, ["uring-fixed", "aio", "uring-auto", "uring-iopoll"], count=24)
        for _ in range(10):
            vm.run(f"echo 1 >{CONTROLLER}/reset_controller")
            vm.wait_for_counter()
        finish_load(jobs)
        no_tag_is_lost(vm, 128)


@pytest.mark.slow
@pytest.mark.parametrize("dead", [False, True], ids=["healthy", "dead"])
def test_5_removal_completes_everything(booted, image, dead):
    with booted(drives.nvme(image), "nvme_core.io_timeout=3") as vm:
        vm.throttle(1000)
        jobs = start_load(vm, WAYS, count=16, size=drives.SIZE)
        if dead:
            set_config_bit(vm, 4, 0x04, False)
        vm.run(f"echo 1 >{CONTROLLER}/device/remove")
        vm.wait_for_counter("fallback_segments", 1000)
        totals = [job.finish() for job in jobs]
        assert sum(total["failed"] for total in totals) > 0
        assert sum(total["bytes"] for total in totals) > 0
        assert not dead or vm.counters()["redone_segments"] > 0


def two_paths(image):
    return [
        *drives.drive(image),
        *("-device", "nvme-subsys,id=subsystem,nqn=two"),
        *("-device", "nvme,serial=two,subsys=subsystem") * 2,
        *("-device", "nvme-ns,drive=d0,nsid=1,shared=on"),
    ]


def path_reads(vm):
    lines = vm.run("cat /sys/block/nvme?c?n1/stat").splitlines()
    return [int(line.split()[0]) for line in lines]


def boot_two_paths(booted, image):
    # The subsystem is named after whichever controller comes up first.
    return booted(two_paths(image), disks=["/dev/nvme?n1"])


def head_disk(vm):
    vm.wait_until("test $(ls /sys/block/nvme?c?n1/queue/io_timeout | wc -l) = 2")
    return vm.run("ls /dev/nvme?n1")


@pytest.mark.parametrize("policy", ["round-robin", "queue-depth"])
def test_multipath_takes_the_fast_path_over_both_paths(booted, image, policy):
    with boot_two_paths(booted, image) as vm:
        disk = head_disk(vm)
        vm.run(f"echo {policy} >$(ls /sys/class/nvme-subsystem/*/iopolicy)")
        assert vm.hht("probe", disk) == PROBE_FAST
        for via in WAYS:
            stress_fast(vm, disk, via=via, batches=4)

        vm.throttle(500)
        before = path_reads(vm)
        stress_fast(vm, disk, via="aio", count=32, batches=8, length=PAGE)
        gains = [now - then for now, then in zip(path_reads(vm), before, strict=True)]
        assert sum(gains) == 256
        assert min(gains) >= 32


@pytest.mark.slow
def test_6_losing_one_path_and_then_both(booted, image):
    with boot_two_paths(booted, image) as vm:
        disk = head_disk(vm)
        vm.run("echo round-robin >$(ls /sys/class/nvme-subsystem/*/iopolicy)")
        vm.run("for t in /sys/block/nvme?c?n1/queue/io_timeout; do echo 3000 >$t; done")
        vm.throttle(2000)
        ways = ["uring-fixed", "aio", "aio-auto"]

        jobs = start_load(vm, ways, disk, count=16)
        set_config_bit(vm, 4, 0x04, False)
        vm.wait_until(lambda: vm.counters()["redone_segments"] > 0)
        wait_until_live(vm)
        vm.wait_for_counter()
        finish_load(jobs)

        # Any kernel may fail a bio that meets a path as it is removed. The data must be right.
        jobs = start_load(vm, ways, disk, count=16)
        vm.run(f"echo 1 >{CONTROLLER}/device/remove")
        vm.wait_for_counter()
        assert all(job.finish()["bytes"] > 0 for job in jobs)
        stress_fast(vm, disk, via="uring", batches=2)

        jobs = start_load(vm, ways, disk, count=16)
        vm.run("echo 1 >/sys/class/nvme/nvme1/device/remove")
        vm.wait_for_counter("fallback_segments", 1000)
        assert sum(job.finish()["failed"] for job in jobs) > 0


def test_a_scheduler_on_a_path_is_respected(booted, image):
    with boot_two_paths(booted, image) as vm:
        disk = head_disk(vm)
        vm.run("for s in /sys/block/nvme?c?n1/queue/scheduler; do echo mq-deadline >$s; done")
        assert vm.hht("probe", disk) == PROBE_SLOW
        with vm.counting() as moved:
            assert vm.hht("read", disk, *pages(4)) == all_read(4)
        assert moved == {"batches": 1, "fallback_segments": 4, "fallback_scheduler": 4}
