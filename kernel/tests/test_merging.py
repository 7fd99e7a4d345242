"""Transparent merging (fault 19)."""

import drives
import pytest
from checks import all_read
from drives import DISK, MERGED, MIB, pages

SWITCH = "/proc/sys/fs/hitchhike_auto"


@pytest.mark.parametrize("via", ["uring", "aio"])
def test_19_outcomes_are_the_same_with_merging_on(booted, tmp_path, via):
    image = drives.partitioned(tmp_path / "drive.img", *((n * MIB, 8 * MIB) for n in (1, 9, 17)))
    targets = [f"{DISK}p{n}" for n in (1, 2, 3)]
    with booted(drives.nvme(image), disks=targets) as vm:
        with vm.counting() as moved:
            merged = vm.hht("mixed", *targets, via=via, batches=10)
        assert moved["fast_segments"] > len(merged) / 4

        vm.run(f"echo 0 >{SWITCH}")
        with vm.counting() as moved:
            plain = vm.hht("mixed", *targets, via=via, batches=10)
        assert moved == {}
    assert merged == plain
    assert len({result for result, _ in plain if result < 0}) >= 3


@pytest.mark.parametrize("via", MERGED)
def test_a_merged_read_does_not_wait_for_the_others(vm, via):
    # At this rate the batch would take longer than the drive's timeout.
    vm.throttle(1)
    with vm.counting() as moved:
        job = vm.start("first", DISK, f"/tmp/{via}", via=via, count=64)
        vm.wait_until(f"test -e /tmp/{via}")
        assert job.running()
        vm.throttle(0)
        job.finish()
    assert moved == {"batches": 1, "fast_segments": 64}


@pytest.mark.parametrize("via", [*MERGED, "uring-auto-async", "uring-auto-iopoll"])
def test_what_is_left_alone(vm, via):
    count = 1 if via in MERGED else 8
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(count), via=via) == all_read(count)
    assert moved == {}


def test_merging_is_off_by_default(booted, image):
    with booted(drives.nvme(image), merging=False) as vm:
        assert vm.run(f"cat {SWITCH}") == "0"
        assert vm.status(f"echo 2 >{SWITCH}")[0] != 0
