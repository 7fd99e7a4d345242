"""Tags and queues (faults 7, 8 and 10)."""

import drives
import pytest
from checks import finish_load, in_flight, no_tag_is_lost, start_load, stress_fast
from controllers import interrupts_masked, limit_tags, pci_address
from drives import DISK, PAGE, REQUESTS, namespace
from rigs import Rig, one_drive

GREEDY, MODEST = namespace("two", 1), namespace("two", 2)
MODEST_BASE = 1 << 40


def few_queues(folder):
    return [
        *drives.nvme(DISK, drives.stamped(folder / "plain.img"), "max_ioqpairs=2"),
        *drives.backend(GREEDY, drives.stamped(folder / "greedy.img")),
        *drives.backend(MODEST, drives.stamped(folder / "modest.img", base=MODEST_BASE)),
        *("-device", "nvme,serial=two,max_ioqpairs=1"),
        *("-device", f"nvme-ns,drive={GREEDY.name},nsid=1"),
        *("-device", f"nvme-ns,drive={MODEST.name},nsid=2"),
    ]


FEW_QUEUES = Rig(few_queues, (DISK, GREEDY, MODEST), "nvme.io_queue_depth=129")


@pytest.mark.rig(FEW_QUEUES)
def test_7_eight_submitters_share_three_tags(vm):
    limit_tags(vm, 3, DISK)
    with vm.counting() as moved:
        jobs = [
            vm.start("stress", DISK, via=via, seed=n + 1, until=None, batches=6, count=128)
            for n, via in enumerate(REQUESTS * 2)
        ]
        finish_load(jobs)
    assert moved == {"batches": 8 * 6, "fast_segments": 8 * 6 * 128}
    stress_fast(vm, via="aio-auto", batches=3)
    no_tag_is_lost(vm, 3)


@pytest.mark.slow
@pytest.mark.rig(FEW_QUEUES)
def test_8_two_namespaces_share_the_tags(vm):
    for count in (1, 32, 33, 64, 128):
        stress_fast(vm, GREEDY, via="uring-fixed", count=count, batches=4)
        stress_fast(vm, MODEST, via="aio", count=count, batches=4, base=MODEST_BASE)

    # The first is slow and would like 512 tags. It may hold half of the 128.
    vm.throttle(100, GREEDY)
    vm.set(f"{MODEST.queue}/io_timeout", 3_600_000)
    with vm.counting() as moved, vm.client(MODEST, via="aio", base=MODEST_BASE) as waiting:
        # A namespace that has nothing in flight loses its share within seconds.
        with vm.holding(MODEST) as wait_until_held:
            waiting.do("submit", f"0:{PAGE}")
            wait_until_held()
            greedy = vm.start("stress", GREEDY, via="aio", count=128, length=PAGE)
            vm.wait_for_counter(more=64)
            for _ in range(5):
                total = vm.hht("stress", MODEST, count=64, batches=2, base=MODEST_BASE)
                assert total["failed"] == 0
                # The count goes tag by tag, so none may change hands meanwhile.
                with interrupts_masked(vm, GREEDY):
                    assert in_flight(vm, GREEDY) <= 64
        assert waiting.do("finish") == [PAGE]
        vm.throttle(0, GREEDY)
        finish_load([greedy])
    assert "fallback_segments" not in moved


def interrupts(vm):
    lines = vm.run(f"grep -F {pci_address(vm, DISK)} /proc/interrupts").splitlines()
    io_queues = [line.split() for line in lines if not line.endswith("q0")]
    return sum(int(count) for words in io_queues for count in words[1 : 1 + vm.cpus])


def test_a_polled_ring_takes_no_interrupt(vm):
    before = interrupts(vm)
    stress_fast(vm, via="uring-fixed-iopoll")
    assert interrupts(vm) == before
    stress_fast(vm, via="uring-fixed", batches=1)
    assert interrupts(vm) > before


# A boot of its own, since lockdep would join the order of CPU hotplug's locks to other tests'.
@pytest.mark.slow
@pytest.mark.rig(Rig(one_drive, append="nvme.io_queue_depth=129"))
def test_10_cpus_schedulers_and_depths_change_under_load(vm):
    scheduler = f"{DISK.queue}/scheduler"
    changes = [
        ("echo 0 >/sys/devices/system/cpu/cpu1/online", "fast_segments"),
        ("echo 1 >/sys/devices/system/cpu/cpu1/online", "fast_segments"),
        (f"echo mq-deadline >{scheduler}", "fallback_scheduler"),
        (f"echo none >{scheduler}", "fast_segments"),
        (f"echo 4 >{DISK.queue}/nr_requests", "fast_segments"),
        (f"echo 128 >{DISK.queue}/nr_requests", "fast_segments"),
    ]
    vm.throttle(3000)
    jobs = start_load(vm, ["uring", "uring-fixed-iopoll", "aio", "aio-auto"], count=24)
    for change, counter in changes * 3:
        vm.run(change)
        vm.wait_for_counter(counter)
    finish_load(jobs)
    assert "timeout" not in vm.log()
    no_tag_is_lost(vm, 128)
