"""A namespace behind two controllers (fault 6)."""

import drives
import pytest
from checks import (
    PROBE_FAST,
    PROBE_SLOW,
    all_read,
    counts,
    disk_reads,
    finish_broken_load,
    finish_load,
    start_load,
    stress_fast,
)
from controllers import removed, stop_bus_mastering, wait_until_live
from drives import HEAD, PATHS, WAYS, pages
from rigs import Rig

POLICY = f"{HEAD.sys}/device/iopolicy"


def dual_port_drive(folder):
    return drives.two_paths(drives.stamped(folder / "dual.img"))


pytestmark = pytest.mark.rig(Rig(dual_port_drive, (HEAD, *PATHS)))


@pytest.mark.parametrize("policy", ["round-robin", "queue-depth"])
def test_multipath_takes_the_fast_path_over_both_paths(vm, policy):
    vm.set(POLICY, policy)
    assert vm.hht("probe", HEAD) == PROBE_FAST
    for via in WAYS:
        stress_fast(vm, HEAD, via=via, batches=4)

    # By queue depth, the second path is taken only while the first is busy.
    before = {path: disk_reads(vm, path)[0] for path in PATHS}
    with vm.counting() as moved, vm.client(HEAD, via="aio", count=32) as first:
        with vm.holding(HEAD) as wait_until_held:
            first.do("submit", *pages(32))
            wait_until_held()
            assert vm.hht("read", HEAD, *pages(32), via="aio") == all_read(32)
        assert first.do("finish") == all_read(32)
    assert moved == counts(fast=64, batches=2)
    assert [disk_reads(vm, path)[0] - before[path] for path in PATHS] == [32, 32]


def test_a_scheduler_on_a_path_is_respected(vm):
    for path in PATHS:
        vm.set(f"{path.queue}/scheduler", "mq-deadline")
    assert vm.hht("probe", HEAD) == PROBE_SLOW
    with vm.counting() as moved:
        assert vm.hht("read", HEAD, *pages(4)) == all_read(4)
    assert moved == counts(scheduler=4)


@pytest.mark.slow
def test_6_losing_one_path_and_then_both(vm):
    vm.set(POLICY, "round-robin")
    for path in PATHS:
        vm.set(f"{path.queue}/io_timeout", 3000)
    vm.throttle(2000, HEAD)
    ways = ["uring-fixed", "aio", "aio-auto"]

    jobs = start_load(vm, ways, HEAD, count=16)
    before = vm.counters()
    stop_bus_mastering(vm, PATHS[0])
    vm.wait_for_counter("redone_segments", 1, since=before)
    wait_until_live(vm, PATHS[0])
    vm.wait_for_counter()
    finish_load(jobs)

    # Any kernel may fail a bio that meets a path as it is removed. The data must be right.
    jobs = start_load(vm, ways, HEAD, count=16)
    with removed(vm, PATHS[0]):
        vm.wait_for_counter()
        assert all(job.finish()["bytes"] > 0 for job in jobs)
        stress_fast(vm, HEAD, via="uring", batches=2)

        jobs = start_load(vm, ways, HEAD, count=16)
        with removed(vm, PATHS[1], HEAD):
            vm.wait_for_counter("fallback_segments", 1000)
            finish_broken_load(jobs)
    stress_fast(vm, HEAD, via="uring", batches=2)
