"""Reads that fail, come late or never come (faults 1 to 5 and 9)."""

import drives
import pytest
from checks import all_read, counts, finish_broken_load, finish_load, no_tag_is_lost, start_load
from controllers import (
    IO_TIMEOUT,
    QUEUE_DEPTH,
    interrupts_masked,
    rebind_with,
    removed,
    reset,
    stop_bus_mastering,
    wait_until_live,
)
from drives import DISK, MIB, PAGE, WAYS, namespace, pages
from rigs import Rig, one_drive

FAILING = namespace("failing")
BAD = 7 * MIB
BAD_ONCE = {via: (8 + n) * MIB for n, via in enumerate(WAYS)}


def with_a_failing_drive(folder):
    image = drives.stamped(folder / "failing.img")
    failing = drives.nvme(FAILING, image, bad=[BAD], bad_once=BAD_ONCE.values())
    return [*one_drive(folder), *failing]


# 128 tags a queue, which is what no_tag_is_lost() can count.
pytestmark = pytest.mark.rig(Rig(with_a_failing_drive, (DISK, FAILING), "nvme.io_queue_depth=129"))


def test_1_only_the_bad_segment_fails(vm):
    for via in WAYS:
        for place in (0, 31, 63):
            segments = pages(63)
            segments.insert(place, f"{BAD}:{PAGE}")
            with vm.counting() as moved:
                results = vm.hht("read", FAILING, *segments, via=via, oracle="pread")
            assert results.pop(place) < 0
            assert results == all_read(63)
            assert moved == counts(fast=64, redone=1)
    name = vm.run(f"basename $(readlink {FAILING})")
    assert f"error, dev {name}, sector {BAD // 512} " in vm.log()


def test_2_a_transient_error_is_redone(vm):
    for via, offset in BAD_ONCE.items():
        # Nine pages, none of them whole at either end.
        segments = [*pages(5), f"{offset}:32768:512", *pages(5)]
        with vm.counting() as moved:
            results = vm.hht("read", FAILING, *segments, via=via)
        assert results == [*all_read(5), 32768, *all_read(5)]
        assert moved == counts(fast=11, redone=1)


@pytest.fixture
def impatient(vm):
    vm.afterwards(no_tag_is_lost, vm, 128)
    vm.set(f"{DISK.queue}/io_timeout", 500)
    vm.afterwards(wait_until_live, vm, DISK)
    return vm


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
    stop_bus_mastering(vm, DISK)
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(63), "0:32768:512", via=via) == [*all_read(63), 32768]
    assert moved == counts(fast=64, redone=64)
    assert "controller is down; will reset" in vm.log()


def test_3_a_lost_interrupt_is_made_up_for(impatient):
    vm = impatient
    with interrupts_masked(vm, DISK), vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(8), via="aio") == all_read(8)
    assert moved == counts(fast=8)
    assert "timeout, completion polled" in vm.log()


def test_3_one_lost_completion_redoes_one_segment(debug_kernel, impatient):
    vm = impatient
    for name, value in ("probability", 100), ("verbose", 0), ("times", 1):
        vm.set(f"/sys/kernel/debug/fail_io_timeout/{name}", value)
    vm.set(f"{DISK.sys}/io-timeout-fail", 1)
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(8), via="uring") == all_read(8)
    assert moved == counts(fast=8, redone=1)
    assert vm.log().count("aborting Hitchhike segment") == 1


def test_4_resets_under_load(vm):
    # Enough to keep commands in the drive, where a reset finds them.
    vm.throttle(2000)
    jobs = start_load(vm, ["uring-fixed", "aio", "uring-auto", "uring-iopoll"], count=24)
    for _ in range(10):
        reset(vm, DISK)
        vm.wait_for_counter()
    finish_load(jobs)
    no_tag_is_lost(vm, 128)


@pytest.mark.slow
@pytest.mark.parametrize("dead", [False, True], ids=["healthy", "dead"])
def test_5_removal_completes_everything(vm, dead):
    rebind_with(vm, IO_TIMEOUT, 3, DISK)
    vm.throttle(1000)
    jobs = start_load(vm, WAYS, count=16, size=drives.SIZE)
    with vm.counting() as moved:
        if dead:
            stop_bus_mastering(vm, DISK)
        with removed(vm, DISK):
            vm.wait_for_counter("fallback_segments", 1000)
            finish_broken_load(jobs)
    assert not dead or moved["redone_segments"] > 0


@pytest.mark.slow
def test_9_polled_rings_survive_migration_and_resets(vm):
    rebind_with(vm, QUEUE_DEPTH, 1024, DISK)
    jobs = start_load(vm, ["uring-iopoll", "uring-fixed-iopoll"], migrate=True, depth=4)
    for _ in range(5):
        vm.wait_for_counter(more=1000)
        reset(vm, DISK)
    vm.wait_for_counter(more=1000)
    finish_load(jobs)
    assert "timeout" not in vm.log()
