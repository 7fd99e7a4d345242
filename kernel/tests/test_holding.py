"""Holding reads across system calls (faults 45 to 48).

Most tests put the timer out of reach, so that only what they do can send the reads.
"""

from contextlib import contextmanager

import pytest
from checks import all_read, counts, finish_load, new_cgroup, start_load
from controllers import interrupts_masked, limit_tags
from drives import DISK, FILE_BASE, MERGED, MIB, PAGE, pages
from filesystems import FILE, fill
from machine import HOLD_US, MERGING
from rigs import SLICED, SLICES

COMPANY, HELD = 16, 3
NEVER_US = 2_000_000_000
SINGLY = [f"{via}-single" for via in MERGED]
BOTH = ["uring-auto", "aio-auto"]


@pytest.fixture
def vm(vm):
    vm.set(MERGING, 2)
    vm.set(HOLD_US, NEVER_US)
    return vm


def client_of(vm, via, target=DISK, **options):
    return vm.client(target, via=f"{via}-single", depth=3, count=32, **options)


def hold(vm, client, count=HELD):
    """Leave COMPANY reads unreaped, and then have so many held. Return the counters then."""
    with vm.counting() as moved:
        client.do("submit", *pages(COMPANY))
        client.do("submit", *pages(count, first=MIB // 2))
    assert moved == {}
    assert moved.details == {"unmerged_alone": COMPANY, "held_segments": count}
    return vm.counters()


@contextmanager
def holding(vm, via, target=DISK, **options):
    """Yield a client with held reads. They must go as one batch, and have the right data."""
    with client_of(vm, via, target, **options) as client:
        hold(vm, client)
        with vm.counting() as moved:
            yield client
            assert client.do("finish") == all_read(COMPANY + HELD)
        assert moved == counts(fast=HELD)


def sent_since(vm, before):
    return (vm.counters() - before)["fast_segments"]


@pytest.mark.parametrize("via", MERGED)
def test_45_sixteen_that_have_gathered_leave_together(vm, via):
    with client_of(vm, via) as client:
        before = hold(vm, client, 15)
        client.do("submit", *pages(2, first=MIB))
        assert sent_since(vm, before) == 16
        assert client.do("finish") == all_read(COMPANY + 17)
    moved = vm.counters() - before
    assert (moved["fast_segments"], moved["batches"]) == (17, 2)


@pytest.mark.parametrize("via", MERGED)
def test_45_none_is_held_with_few_reads_in_flight(vm, via):
    with vm.counting() as moved, client_of(vm, via) as client:
        client.do("others", 32)
        assert client.read(*pages(COMPANY)) == all_read(COMPANY)
        # The first are complete by now, and those that are reaped are no company.
        client.do("submit", *pages(COMPANY))
        client.do("reap", 8)
        client.do("submit", *pages(8, first=MIB))
        assert client.do("finish") == all_read(COMPANY + 8)
    assert moved == {}
    assert moved.details == {"unmerged_alone": 2 * COMPANY + 8}


@pytest.mark.parametrize("via", MERGED)
def test_45_they_leave_once_their_company_has(vm, via):
    with client_of(vm, via) as client:
        before = hold(vm, client)
        vm.wait_until(f"grep -q '^ *0 ' {DISK.sys}/inflight")
        client.do("reap", 1)
        # The kernel does not see a CQE being reaped.
        assert sent_since(vm, before) == (HELD if "aio" in via else 0)
        client.do("submit", *pages(1, first=MIB))
        assert sent_since(vm, before) == (HELD if "aio" in via else HELD + 1)
        assert client.do("finish") == all_read(COMPANY + HELD + 1)


@pytest.mark.parametrize("kind", ["iopoll", "sqpoll"])
def test_45_a_polled_ring_holds_none(vm, kind):
    with vm.counting() as moved, client_of(vm, f"uring-auto-{kind}") as client:
        client.do("submit", *pages(COMPANY))
        assert client.read(*pages(HELD)) == all_read(COMPANY + HELD)
    assert not moved.details["held_segments"]


@pytest.mark.parametrize("via", BOTH)
@pytest.mark.parametrize("mode", [0, 1])
def test_46_they_leave_with_the_next_submission_once_holding_is_off(vm, via, mode):
    with holding(vm, via) as client:
        before = vm.counters()
        vm.set(MERGING, mode)
        client.do("others", 1)
        assert sent_since(vm, before) == HELD


@pytest.mark.parametrize("via", MERGED)
def test_46_the_timer_sends_them_for_a_program_that_stays_away(vm, via):
    vm.set(HOLD_US, 100)
    folder = new_cgroup(vm, "holder")
    with client_of(vm, via, cgroup=folder) as client:
        before = vm.counters()
        client.do("submit", *pages(COMPANY + HELD))
        vm.wait_for_counter(more=HELD, since=before)
        assert (vm.counters() - before)["held_segments"] == HELD
        # The thread that sent them is in another cgroup.
        assert f"rbytes={(COMPANY + HELD) * PAGE} " in vm.run(f"cat {folder}/io.stat")
        assert client.do("finish") == all_read(COMPANY + HELD)


@pytest.mark.parametrize("via", BOTH)
def test_46_each_counts_for_the_cgroup_that_asked_for_it(vm, via):
    folder = new_cgroup(vm, "later")
    with client_of(vm, via) as client:
        hold(vm, client)
        vm.run(f"echo $(pidof hht) >{folder}/cgroup.procs")
        client.do("submit", *pages(2, first=MIB))
        assert client.do("finish") == all_read(COMPANY + HELD + 2)
    assert f"rbytes={2 * PAGE} " in vm.run(f"cat {folder}/io.stat")


@pytest.mark.parametrize("via", BOTH)
def test_46_a_write_to_the_same_blocks_follows_them(vm, via):
    vm.hht("fill", SLICES[0], f"0:{MIB}")
    with holding(vm, via, SLICES[0]) as client:
        events = ("pci_nvme_read", "pci_nvme_write")
        with vm.tracing(*events) as commands:
            client.do("write", MIB // 2)
            vm.wait_until(f"grep -q '^ *0  *0$' {SLICED.sys}/inflight")
        assert [words[0] for words in commands[-HELD - 1 :]] == [events[0]] * HELD + [events[1]]


@pytest.mark.parametrize("via", MERGED)
@pytest.mark.parametrize("step", [("cancel",), ("others", 1)], ids=lambda step: step[0])
def test_46_any_other_operation_sends_them(vm, via, step):
    with holding(vm, via) as client:
        before = vm.counters()
        client.do(*step)
        assert sent_since(vm, before) == HELD


@pytest.mark.parametrize("via", MERGED)
@pytest.mark.parametrize("step", ["close", "fork"])
def test_47_they_outlast_their_descriptor_and_a_fork(vm, via, step):
    with holding(vm, via) as client:
        before = vm.counters()
        client.do(step)
        assert sent_since(vm, before) == 0


@pytest.mark.parametrize("via", MERGED)
@pytest.mark.parametrize("end", ["kill", "quit", "destroy"])
def test_47_the_end_of_a_program_or_its_queue_sends_them(vm, via, end):
    client = client_of(vm, via)
    before = hold(vm, client)
    if end == "kill":
        client.kill()
    else:
        client.do(end)
    vm.wait_for_counter(more=HELD, since=before)
    if end == "destroy":
        client.do("quit")


def test_47_unregistering_their_buffer_sends_them(vm):
    with holding(vm, "uring-fixed-auto") as client:
        client.do("ring", "unregister")


@pytest.mark.parametrize("via", BOTH)
def test_47_a_frozen_file_system_stops_none(vm, mounted, via):
    fill(vm, (0, MIB))
    with client_of(vm, via, FILE, base=FILE_BASE) as client:
        before = hold(vm, client)
        vm.run("fsfreeze --freeze /mnt")
        try:
            client.do("submit", *pages(HELD))
            assert sent_since(vm, before) == 0
            assert client.do("finish") == all_read(COMPANY + 2 * HELD)
        finally:
            vm.run("fsfreeze --unfreeze /mnt")
    assert sent_since(vm, before) == 2 * HELD


@pytest.mark.parametrize("via", BOTH)
def test_47_truncate_waits_for_them(vm, mounted, via):
    fill(vm, (0, MIB))
    with holding(vm, via, FILE, base=FILE_BASE):
        truncate = vm.start_shell(f"exec truncate -s 0 {FILE}")
        vm.wait_until(lambda: truncate.waits_in("inode_dio_wait"))
    truncate.wait()


@pytest.mark.parametrize("via", BOTH)
def test_47_the_timer_frees_a_program_that_truncates_under_its_own(vm, mounted, via):
    vm.set(HOLD_US, 200_000)
    fill(vm, (0, MIB))
    with vm.counting() as moved:
        vm.hht("abandon", FILE, "truncate", via=f"{via}-single", count=20, base=FILE_BASE)
    assert moved["fast_segments"] == moved.details["held_segments"] == 20 - COMPANY


@pytest.mark.parametrize("via", BOTH)
def test_48_what_can_no_longer_be_fast_is_read_all_the_same(vm, via):
    with client_of(vm, via) as client:
        hold(vm, client)
        vm.set(f"{DISK.queue}/scheduler", "mq-deadline")
        with vm.counting() as moved:
            assert client.do("finish") == all_read(COMPANY + HELD)
    assert moved == counts(scheduler=HELD)


def test_48_those_that_find_no_tag_wait_for_one(vm):
    limit_tags(vm, 24, DISK)
    with vm.counting() as moved, client_of(vm, "aio-auto", cpu=0) as client:
        with interrupts_masked(vm, DISK):
            client.do("submit", *pages(2 * COMPANY))
        assert client.do("finish") == all_read(2 * COMPANY)
    assert moved == counts(fast=8, busy=8)


@pytest.mark.parametrize("via", SINGLY)
def test_48_random_reads_of_two_drives_equal_pread(vm, via):
    vm.set(HOLD_US, 100)
    with vm.counting() as moved:
        options = {"oracle": "pread", "wild": True, "batches": 6, "count": 64}
        total = vm.hht("stress", f"{DISK},{SLICED}", via=via, **options)
    assert total["failed"] > 0
    assert moved["fast_segments"] == moved.details["held_segments"] > total["segments"] / 2


@pytest.mark.slow
def test_48_resets_under_load(vm):
    vm.set(HOLD_US, 1000)
    ways = ["uring-fixed-auto-single", "aio-auto-single", "uring-auto-iopoll"]
    jobs = start_load(vm, ways, count=32, length=PAGE)
    for _ in range(3):
        vm.run(f"echo 1 >{DISK.controller}/reset_controller")
        vm.wait_for_counter("held_segments")
    finish_load(jobs)
