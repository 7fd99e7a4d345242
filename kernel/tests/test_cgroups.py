"""Limits, statistics and charges (faults 18 and 29)."""

import pytest
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    all_read,
    counts,
    disk_reads,
    finish_load,
    new_cgroup,
    refused_before_pinning,
    start_load,
    stress_fallback,
    stress_fast,
)
from controllers import interrupts_masked
from drives import DISK, PAGE, pages
from jobs import hht_line
from rigs import Rig, one_drive

# An I/O controller stays attached to a queue after it is turned off, so other tests keep away.
pytestmark = pytest.mark.rig(Rig(one_drive))


@pytest.mark.parametrize("via", ["uring", "aio-auto"])
def test_18_statistics_count_every_read(vm, via):
    cgroup = new_cgroup(vm, via)
    reads, size = disk_reads(vm)
    with vm.counting() as moved:
        line = hht_line("read", DISK, *pages(100), via=via, cgroup=cgroup)
        # A new shell, to which its children's reads are added.
        task = vm.run(f"sh -c '{line} >/dev/null; grep ^read_bytes /proc/$$/io; true'")
    assert moved == counts(fast=100)
    assert disk_reads(vm) == (reads + 100, size + 100 * PAGE)
    assert task == f"read_bytes: {100 * PAGE}"
    stat = vm.run(f"cat {cgroup}/io.stat").split()
    assert {f"rbytes={100 * PAGE}", "rios=100"} <= set(stat)


@pytest.mark.slow
def test_18_a_limit_set_mid_run_holds(vm):
    def progress():
        """Return the group's reads between two readings of the guest's clock."""
        stat = f"grep -o 'rios=[0-9]*' {cgroup}/io.stat | cut -d= -f2"
        clock = "cut -d' ' -f1 /proc/uptime"
        return [float(line) for line in vm.run(f"{clock}; {stat}; {clock}").splitlines()]

    cgroup = new_cgroup(vm, "slow")
    device = vm.run(f"cat {DISK.sys}/dev")
    jobs = start_load(vm, ["uring", "aio", "uring-auto"], count=8, length=PAGE)
    vm.run(f"for p in $(pidof hht); do echo $p >{cgroup}/cgroup.procs; done")
    vm.wait_for_counter()

    vm.run(f"echo '{device} riops=100' >{cgroup}/io.max")
    vm.wait_for_counter("fallback_cgroup", 50)
    start, first, _ = progress()
    with vm.counting() as moved:
        vm.wait_for_counter("fallback_cgroup", 300)
    _, last, end = progress()
    assert "fast_segments" not in moved
    assert 0 < last - first <= 100 * (end - start) + 100

    # Others keep the fast path.
    assert vm.hht("probe", DISK) == PROBE_FAST
    vm.run(f"echo '{device} riops=max' >{cgroup}/io.max")
    vm.wait_for_counter()
    finish_load(jobs)


@pytest.mark.parametrize("setting", ["io.cost.qos:enable", "fair/io.latency:target"])
def test_18_29_other_controllers_fall_back_while_on(debug_kernel, vm, setting):
    def turn(value):
        name, key = setting.split(":")
        vm.run(f"echo $(cat {DISK.sys}/dev) {key}={value} >/sys/fs/cgroup/{name}")

    new_cgroup(vm, "fair")
    assert vm.hht("read", DISK, *pages(2)) == all_read(2)
    turn(1)
    vm.wait_until(lambda: vm.hht("probe", DISK) == PROBE_SLOW)
    stress_fallback(vm, "cgroup")
    refused_before_pinning(vm, DISK, "cgroup")
    turn(0)
    vm.wait_until(lambda: vm.hht("probe", DISK) == PROBE_FAST)
    stress_fast(vm, via="uring", batches=2)


def test_29_a_batch_is_charged_to_the_memory_cgroup(debug_kernel, vm):
    def slab():
        # Unlike memory.current, this leaves out the buffers and their page tables.
        return int(vm.run(f"grep '^slab_unreclaimable ' {cgroup}/memory.stat").split()[1])

    cgroup = new_cgroup(vm, "charged", "memory")
    # Whatever else it holds, a batch needs the offset, buffer and length of each segment.
    batches, least = 7, 128 * 20
    with vm.client(via="uring", depth=batches, count=128, cgroup=cgroup) as client:
        before = slab()
        with interrupts_masked(vm, DISK):
            for _ in range(batches):
                client.do("submit", *pages(128))
            vm.wait_until(lambda: slab() - before >= batches * least)
        assert client.do("finish") == all_read(batches * 128)
