"""Transparent merging (faults 19, 24 to 26, 43 and 44)."""

import errno

import pytest
from checks import all_read, counts, only_the_slow_read_is_late, stress_fast, wait_until_idle
from controllers import POLL_QUEUES, interrupts_masked, limit_tags, rebind_with
from drives import DISK, MERGED, MIB, PAGE, pages
from machine import HOLD_US, MERGING
from rigs import SLICES

POLLED = ["uring-auto-iopoll", "uring-fixed-auto-iopoll"]


@pytest.mark.parametrize("via", ["uring", "aio"])
def test_19_outcomes_are_the_same_with_merging_on(vm, via):
    with vm.counting() as moved:
        merged = vm.hht("mixed", *SLICES, via=via, batches=10)
    assert moved["fast_segments"] > len(merged) / 4

    vm.set(MERGING, 2)
    with vm.counting() as moved:
        holding = vm.hht("mixed", *SLICES, via=via, batches=10)
    # io_uring's rounds start with an empty ring, and go on only after a bad SQE.
    assert moved.details["held_segments"] > 0 or via == "uring"

    vm.set(MERGING, 0)
    with vm.counting() as moved:
        plain = vm.hht("mixed", *SLICES, via=via, batches=10)
    assert moved == moved.details == {}
    assert merged == holding == plain
    assert len({result for result, _ in plain if result < 0}) >= 3


@pytest.mark.parametrize("via", MERGED)
def test_a_merged_read_does_not_wait_for_the_others(vm, via):
    only_the_slow_read_is_late(vm, DISK, via)


def test_24_a_held_read_does_not_keep_the_tags_of_its_batch(vm):
    limit_tags(vm, 256, DISK)
    # One CPU has one queue, and runs no program in the middle of a pass over its completions.
    options = {"via": "uring-auto", "count": 128, "cpu": 0}
    with (
        vm.client(**options) as first,
        vm.client(**options) as second,
        vm.client(**options) as third,
    ):
        with vm.holding():
            first.do("submit", *pages(128))
            first.do("reap", 127)
            with vm.holding():
                second.do("submit", *pages(128))
                second.do("reap", 127)
                with vm.counting() as moved:
                    third.do("submit", *pages(128))
                assert moved == counts(fast=128)
                assert third.do("finish") == all_read(128)
        assert first.do("finish") == second.do("finish") == all_read(128)


def commands_for(vm, segments, via):
    """Return how many commands the drive saw, and the counters."""
    with vm.counting() as moved, vm.tracing("pci_nvme_read") as commands:
        assert vm.hht("read", DISK, *segments, via=via) == all_read(len(segments))
    return len(commands), moved


@pytest.mark.parametrize("via", MERGED)
def test_25_adjacent_reads_are_left_to_the_plug(vm, via):
    adjacent = pages(128, step=PAGE)
    among_others = [*pages(8, MIB), *pages(32, step=PAGE), *pages(8, 2 * MIB)]
    merging = commands_for(vm, adjacent, via)
    commands, moved = commands_for(vm, among_others, via)

    vm.set(MERGING, 0)
    plain = commands_for(vm, adjacent, via)
    assert plain[0] < 8
    assert merging == plain
    assert commands == commands_for(vm, among_others, via)[0]
    assert moved.pop("batches") in (1, 2)
    assert moved == {"fast_segments": 16}
    assert moved.details["unmerged_adjacent"] == 32


@pytest.mark.parametrize("via", MERGED)
def test_25_adjacent_reads_are_batched_where_the_plug_would_not_join_them(vm, via):
    adjacent = pages(128, step=PAGE)
    vm.set(f"{DISK.queue}/nomerges", 2)
    assert commands_for(vm, adjacent, via) == (128, counts(fast=128))
    # This turns off only the searches, and the plug needs none.
    vm.set(f"{DISK.queue}/nomerges", 1)
    assert commands_for(vm, adjacent, via)[1] == {}


def test_26_merged_reads_send_what_fits(vm):
    limit_tags(vm, 31, DISK)
    for via in ("uring-auto", "uring-fixed-auto"):
        with vm.counting() as moved, vm.client(via=via, count=32, cpu=0) as client:
            with interrupts_masked(vm, DISK):
                client.do("submit", *pages(32))
            assert client.do("finish") == all_read(32)
        assert moved == counts(fast=31, busy=1)
        wait_until_idle(vm)


@pytest.mark.parametrize("via", ["uring-auto-nowait", "aio-auto-nowait", *POLLED])
def test_43_nowait_and_polled_reads_merge(vm, via):
    stress_fast(vm, via=via, batches=8, depth=2)
    with vm.counting() as moved:
        vm.hht("stress", DISK, via=via, oracle="pread", wild=True, batches=4)
    assert moved["fast_segments"] > moved["fallback_segments"] > 0
    assert not moved.details["unpolled_segments"]


@pytest.mark.parametrize("via", ["uring-auto-nowait", "aio-auto-nowait"])
def test_43_a_nowait_read_that_finds_no_tag_fails_as_ever(vm, via):
    limit_tags(vm, 31, DISK)
    with vm.counting() as moved, vm.client(via=via, count=32, cpu=0) as client:
        with interrupts_masked(vm, DISK):
            client.do("submit", *pages(32))
        assert client.do("finish") == [*all_read(31), -errno.EAGAIN]
    assert moved == counts(fast=31, busy=1)


@pytest.mark.parametrize("via", POLLED)
def test_43_polled_reads_need_no_interrupt_and_end_one_by_one(vm, via):
    with interrupts_masked(vm, DISK):
        only_the_slow_read_is_late(vm, DISK, via)


def test_43_polled_reads_of_a_drive_that_cannot_poll_end_as_ever(vm):
    rebind_with(vm, POLL_QUEUES, 0, DISK)
    with vm.counting() as moved:
        merging = vm.hht("read", DISK, *pages(8), via=POLLED[0])
    assert moved == counts(driver=8)
    vm.set(MERGING, 0)
    assert merging == vm.hht("read", DISK, *pages(8), via=POLLED[0])


@pytest.mark.parametrize(
    ("via", "count", "options", "reason"),
    [
        *((via, 1, {}, "alone") for via in MERGED),
        ("uring-auto-single", 8, {}, "alone"),
        ("uring-auto-async", 8, {}, "options"),
        ("uring-auto", 8, {"buffered": True}, "buffered"),
        ("aio-auto", 8, {"buffered": True}, "buffered"),
    ],
)
def test_44_what_is_left_alone_is_counted(vm, via, count, options, reason):
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(count), via=via, **options) == all_read(count)
    assert moved == {}
    assert moved.details == {f"unmerged_{reason}": count}


@pytest.mark.parametrize(("via", "more"), [("uring", {"ordered", "options"}), ("aio", set())])
def test_44_vectors_and_links_are_counted(vm, via, more):
    with vm.counting() as moved:
        vm.hht("mixed", *SLICES, via=via, batches=10)
    assert {f"unmerged_{reason}" for reason in {"vectored", *more}} <= moved.details.keys()


def test_merging_is_off_by_default(vm):
    assert (vm.defaults[MERGING], vm.defaults[HOLD_US]) == ("0", "100")
    assert vm.status(f"echo 3 >{MERGING}")[0] != 0
    assert vm.status(f"echo 0 >{HOLD_US}")[0] != 0
