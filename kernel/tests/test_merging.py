"""Transparent merging (faults 19 and 24 to 26)."""

import pytest
from checks import all_read, counts, only_the_slow_read_is_late, wait_until_idle
from controllers import interrupts_masked, limit_tags
from drives import DISK, MERGED, MIB, PAGE, pages
from machine import MERGING
from rigs import SLICES


@pytest.mark.parametrize("via", ["uring", "aio"])
def test_19_outcomes_are_the_same_with_merging_on(vm, via):
    with vm.counting() as moved:
        merged = vm.hht("mixed", *SLICES, via=via, batches=10)
    assert moved["fast_segments"] > len(merged) / 4

    vm.set(MERGING, 0)
    with vm.counting() as moved:
        plain = vm.hht("mixed", *SLICES, via=via, batches=10)
    assert moved == {}
    assert merged == plain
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


@pytest.mark.parametrize("via", [*MERGED, "uring-auto-async", "uring-auto-iopoll"])
def test_what_is_left_alone(vm, via):
    count = 1 if via in MERGED else 8
    with vm.counting() as moved:
        assert vm.hht("read", DISK, *pages(count), via=via) == all_read(count)
    assert moved == {}


def test_merging_is_off_by_default(vm):
    assert vm.defaults[MERGING] == "0"
    assert vm.status(f"echo 2 >{MERGING}")[0] != 0
