"""Chains on a raw drive: the ABI, and chain faults 1, 3, 4, 5 and 6."""

import errno
import signal

import drives
import pytest
import volumes
from chains import (
    PLACES,
    RINGS,
    chase,
    computing,
    each_place,
    finish_wandering,
    handed_back,
    path,
    ran_in,
    start_wandering,
    wander,
)
from checks import (
    disk_reads,
    finish_load,
    keep_pages_dirty,
    new_cgroup,
    no_tag_is_lost,
    start_load,
    wait_until_idle,
)
from controllers import limit_tags, removed, reset, stop_bus_mastering, wait_until_live
from drives import DISK, HEAD, KIB, MIB, PAGE, SIZE, namespace
from iommu import GOOD, IOMMU, LAZY, STRICT
from jobs import hht_line
from rigs import BOUNCING, PLAIN, SLICED, SLICES, Rig, one_drive, plain_drives

FAILING, LARGE_BLOCKS = namespace("failing"), namespace("large")
BAD = 7 * MIB
TAGS = 128


def with_odd_drives(folder):
    sizes = "logical_block_size=4096,physical_block_size=4096"
    return [
        *plain_drives(folder),
        *drives.nvme(FAILING, drives.stamped(folder / "failing.img"), bad=[BAD]),
        *drives.nvme(LARGE_BLOCKS, drives.stamped(folder / "large.img"), sizes),
        *drives.two_paths(drives.stamped(folder / "dual.img")),
    ]


DISKS = (DISK, SLICED, *SLICES, FAILING, LARGE_BLOCKS, HEAD)
ODD_DRIVES = computing(Rig(with_odd_drives, DISKS, f"nvme.io_queue_depth={TAGS + 1}"))
pytestmark = pytest.mark.rig(ODD_DRIVES)


@each_place
def test_random_chains_agree_with_the_native_step(vm, place):
    for via in (*RINGS, "uring-fixed-async", "uring-fixed-sqpoll"):
        wander(vm, DISK, place, via=via, count=32)
    wander(vm, DISK, place, length=PAGE, oracle="pread", batches=2, depth=2)
    wander(vm, LARGE_BLOCKS, place, length=PAGE, block=PAGE, count=32)


def test_select_shares_the_steps_of_a_busy_drive(vm):
    _, moved = wander(vm, DISK, "select", count=128, depth=1)
    assert moved["chain_declined"] > 0


def test_wrong_requests_are_refused(vm):
    def each(code, *names):
        return dict.fromkeys(names, -code)

    assert vm.hht("misuse", DISK, via=RINGS[0], depth=1, count=4) == {
        "bind": 0,
        **each(errno.EINVAL, "short", "a file for a program", "another type", "large state"),
        **each(errno.EINVAL, "no such place", "buffered", "not registered", "no chains"),
        **each(errno.EINVAL, "too many", "misaligned chain", "empty block", "long block"),
        **each(errno.EBADF, "no program", "write only"),
        **each(errno.EFAULT, "no arguments", "state outside", "block outside"),
        "unknown field": -errno.E2BIG,
        "not a binding": -errno.EINVAL,
        "link, finished": 0,
        "link, handed back": -errno.ECANCELED,
        "close on exec": 1,
    }


@each_place
def test_every_read_is_in_the_statistics(vm, place):
    cgroup = new_cgroup(vm, "chains")
    for via in RINGS:
        reads, size = disk_reads(vm)
        total, _ = wander(vm, DISK, place, via=via, cgroup=cgroup, count=16)
        assert disk_reads(vm) == (reads + total["steps"], size + 512 * total["steps"])
        assert total["task_bytes"] == 512 * total["steps"]
        cgroup_reads = int(vm.run(f"cat {cgroup}/io.stat").partition("rios=")[2].split()[0])
        assert cgroup_reads >= total["steps"]


@pytest.mark.slow
def test_a_cgroup_is_charged_in_interrupts_while_it_submits_and_is_read(vm):
    cgroup = new_cgroup(vm, "busy")
    jobs = start_wandering(vm, DISK, "host", RINGS[:1] * 2, count=2, depth=8, cgroup=cgroup, cpu=0)
    vm.run(f"for i in $(seq 200); do cat {cgroup}/io.stat; done")
    steps = sum(total["steps"] for total in finish_wandering(jobs))
    assert f" rios={steps} " in vm.run(f"cat {cgroup}/io.stat")


@each_place
def test_1_a_chain_is_handed_back_where_it_goes_wrong(vm, place):
    size, cycle = 8 * MIB, [0, PAGE] * 40
    wrong = {"alignment": [1, 511], "range": [size, size + MIB, 1 << 63, (1 << 64) - 512]}
    paths = [path(0, PAGE, at, 0) for offsets in wrong.values() for at in offsets]
    paths += [path(at, 0) for offsets in wrong.values() for at in offsets]
    # The next partition begins where this one ends.
    results, moved = chase(
        vm, SLICES[1], *paths, path(*cycle), path(0, size - 512), base=9 * MIB, place=place
    )
    assert results == [[*["back 2"] * 6, *["back 0"] * 6, "back 64", "finished 2"]]
    assert handed_back(moved) == {"alignment": 4, "range": 8, "steps": 1}


@each_place
def test_1_damaged_chains_at_random(vm, place):
    for disk, options in (
        (SLICES[1], {"base": 9 * MIB, "length": 1024}),
        (LARGE_BLOCKS, {"block": PAGE, "length": PAGE}),
    ):
        with vm.counting() as moved:
            total = vm.hht("wander", disk, via=RINGS[0], place=place, wild=1, batches=6, **options)
        assert handed_back(moved).keys() == {"alignment", "range", "steps"}
        assert moved["chain_back"] == total["chains"] - total["finished"]


@pytest.mark.parametrize("place", ["host", "select"])
def test_1_chains_follow_volumes(vm, place):
    def on_the_host(target, **options):
        with vm.counting() as moved:
            total = vm.hht("wander", target, via=RINGS[0], place=place, count=32, **options)
        assert moved["chain_host_steps"] == total["steps"]
        return handed_back(moved)

    assert on_the_host(HEAD, batches=4) == {}
    halves = [volumes.linear(4 * MIB, DISK, at) for at in (8 * MIB, 12 * MIB)]
    lower = volumes.mapped(vm, "lower", *halves)
    upper = volumes.mapped(vm, "upper", volumes.linear(6 * MIB, lower, MIB))
    assert on_the_host(upper, base=9 * MIB, batches=4) == {}
    assert vm.hht("misuse", upper, via=RINGS[0], place="device") == {"bind": -errno.ENODEV}

    # Both members have the stamps of their own offsets, and so has the start of the first.
    stripe = volumes.mapped(vm, "stripe", volumes.striped(8 * MIB, 64 * KIB, DISK, FAILING))
    array = volumes.raid0(vm, "array", 64 * KIB, {SLICED: 4 * MIB, LARGE_BLOCKS: 4 * MIB})
    for target in (stripe, array):
        words = [path(PAGE, 2 * PAGE), path(PAGE, 2 * PAGE, 64 * KIB)]
        results, moved = chase(vm, target, *words, place=place, length=PAGE, oracle="pread")
        assert results == [["finished 2", "back 2"]]
        assert handed_back(moved) == {"volume": 1}


@each_place
def test_a_scheduler_has_all_handed_back(vm, place):
    scheduler = f"{DISK.queue}/scheduler"
    vm.set(scheduler, "none")
    words = [path(0, PAGE), f"!echo mq-deadline >{scheduler}", path(0, PAGE)]
    results, moved = chase(vm, DISK, *words, place=place)
    assert results == [["finished 2"], ["back 0"]]
    assert handed_back(moved) == {"scheduler": 1}


@each_place
def test_3_a_failed_read_hands_only_its_chain_back(vm, place):
    paths = [path(BAD, 0, 0), path(0, BAD, 0), path(0, 0, BAD), path(0, PAGE, 0)]
    for via in RINGS:
        results, moved = chase(vm, FAILING, *paths, place=place, via=via)
        assert results == [["back 0", "back 1", "back 2", "finished 3"]]
        assert handed_back(moved) == {"failed": 3}
    no_tag_is_lost(vm, TAGS)


@pytest.fixture
def impatient(vm):
    vm.afterwards(no_tag_is_lost, vm, TAGS)
    vm.set(f"{DISK.queue}/io_timeout", 1000)
    vm.afterwards(wait_until_live, vm, DISK)
    return vm


def lost(place):
    return "back 0" if place == "host" else f"error {errno.ECANCELED}"


@each_place
def test_3_a_lost_completion_costs_one_chain(debug_kernel, impatient, place):
    vm = impatient
    for name, value in ("probability", 100), ("verbose", 0), ("times", 1):
        vm.set(f"/sys/kernel/debug/fail_io_timeout/{name}", value)
    # Not before the bind, whose own command would be the one.
    fail = f"{DISK.sys}/io-timeout-fail"
    vm.set(fail, 0)
    results, _ = chase(vm, DISK, f"!echo 1 >{fail}", *[path(0, PAGE)] * 4, place=place)
    assert sorted(results[0]) == sorted([lost(place), *["finished 2"] * 3])


@each_place
def test_3_a_dead_drive_ends_every_chain(impatient, place):
    vm = impatient
    words = ["!: >/tmp/job.bound; until test -e /tmp/job.dead; do sleep 0.1; done"]
    job = vm.start("chase", DISK, *words, *[path(0, PAGE)] * 8, via=RINGS[0], place=place)
    vm.wait_until("test -e /tmp/job.bound")
    stop_bus_mastering(vm, DISK)
    vm.run(": >/tmp/job.dead")
    assert job.finish() == [[lost(place)] * 8]


def test_3_a_slow_chain_is_handed_back_before_it_times_out(impatient):
    vm = impatient
    vm.throttle(20)
    [[result]], moved = chase(vm, DISK, path(*[0] * 60))
    assert result.startswith("back")
    assert handed_back(moved) == {"busy": 1}


@pytest.mark.parametrize("place", PLACES[1:])
def test_3_a_reset_drive_is_given_the_step_again(vm, place):
    again = f"!echo 1 >{DISK.controller}/reset_controller"
    three = path(0, PAGE, 0)
    results, moved = chase(vm, DISK, three, again, three, "!sleep 1", three, place=place)
    assert results[0] == results[2] == ["finished 3"]
    assert moved["chain_device_steps"] == 6
    # The scan that follows a reset freezes the queue, and may catch the second chain.
    assert results[1] == ["finished 3"] or handed_back(moved) == {"busy": 1}


@each_place
def test_3_resets_under_load(vm, place):
    vm.throttle(2000)
    jobs = start_wandering(vm, DISK, place)
    for _ in range(5):
        reset(vm, DISK)
        vm.wait_for_counter("chains", 100)
    finish_wandering(jobs)
    no_tag_is_lost(vm, TAGS)


@pytest.mark.slow
@each_place
def test_3_removal_ends_every_chain(vm, place):
    vm.throttle(1000)
    jobs = start_wandering(vm, DISK, place, size=SIZE)
    with removed(vm, DISK):
        vm.wait_for_counter("chain_back", 500)
        finish_wandering(jobs)


def test_4_only_pure_and_bounded_steps_load(vm):
    answers = vm.hht("steps", DISK)
    by_errno = {code: {n for n in answers if answers[n] == code} for code in answers.values()}
    assert by_errno == {
        0: {"walk", "last word", "index", "short loop"},
        errno.E2BIG: {"long loop"},
        errno.EINVAL: {"endless", "returns 2"},
        errno.EOPNOTSUPP: {"may_goto", "helper", "call", "map", "atomic"},
        errno.EACCES: {
            *("after the block", "before the block", "after the state", "wide index"),
            *("writes the block", "moves the state", "after the context"),
            *("leaks an address", "leaks through an array", "leaks the stack"),
        },
    }


@each_place
def test_4_a_user_may_run_a_pinned_step_and_load_none(vm, place):
    assert set(vm.hht("steps", DISK, uid=1000).values()) == {errno.EPERM}
    vm.run("mount -t bpf bpf /sys/fs/bpf")
    vm.afterwards(vm.run, "umount /sys/fs/bpf")
    vm.hht("pin", step := "/sys/fs/bpf/walk")
    vm.run(f"chmod 444 {step}")
    wander(vm, DISK, place, uid=1000, pinned=step, count=16)


@each_place
def test_5_others_submit_while_chains_are_resubmitted(vm, place):
    reads = start_load(vm, ["uring-fixed", "aio-auto"], count=8)
    plain = vm.start_shell(f"until test -e /tmp/job.end; do cat {DISK} >/dev/null; done")
    jobs = start_wandering(vm, DISK, place)
    vm.wait_for_counter("chains", 500)
    vm.run(": >/tmp/job.end")
    plain.wait()
    finish_wandering(jobs)
    finish_load(reads)


@each_place
def test_5_three_tags_are_enough(vm, place):
    limit_tags(vm, 3, DISK)
    for via in RINGS:
        wander(vm, DISK, place, via=via, count=24, depth=2)
    no_tag_is_lost(vm, 3)


@pytest.mark.rig(computing(BOUNCING))
@each_place
def test_5_bounce_buffers_are_synced(vm, place, no_mapping_is_left):
    wander(vm, DISK, place, count=16, depth=2)
    wander(vm, DISK, place, count=16, depth=2, length=PAGE, via=RINGS[1])


@pytest.mark.rig(computing(IOMMU))
@each_place
def test_5_behind_an_iommu(vm, place, no_mapping_is_left):
    for disk in (LAZY, STRICT):
        total, moved = wander(vm, disk, place, size=GOOD, count=32)
        assert moved.details["premapped_segments"] == (total["steps"] if disk == LAZY else 0)


@each_place
def test_5_failed_allocations_lose_nothing(debug_kernel, vm, place):
    vm.set("/sys/kernel/debug/failslab/ignore-gfp-wait", "N")
    vm.set("/sys/kernel/debug/failslab/verbose", 0)
    options = {"via": RINGS[0], "place": place, "count": 4, "depth": 1, "batches": 3}
    rejected = 0
    for nth in range(1, 9):
        status, output = vm.status(hht_line("wander", DISK, fail_nth=nth, **options))
        assert not status or "c->binding >= 0" in output, output
        rejected += not status and '"rejected": 0' not in output
    assert rejected


@each_place
@pytest.mark.parametrize("action", ["kill", "destroy", "close", "unregister"])
def test_6_nothing_is_used_after_it_is_freed(vm, place, action):
    for via in RINGS:
        vm.throttle(40)
        with vm.counting() as moved:
            line = hht_line("desert", DISK, action, via=via, place=place, count=4)
            status, output = vm.status(f"{line}; exit")
            assert status == (128 + signal.SIGKILL if action == "kill" else 0), output
            wait_until_idle(vm)
            vm.wait_until(lambda: len(set(vm.pins())) == 1)
        ran_in(place, moved, 12)


@each_place
def test_6_a_chain_stops_at_a_dirty_page(vm, place):
    disk = SLICES[2]
    keep_pages_dirty(vm, SLICED)
    dirty = hht_line("fill", disk, f"{MIB}:{PAGE}", base=17 * MIB, buffered=True)
    words = [f"!{dirty} >/dev/null", path(0, MIB, 0), path(MIB, 0), path(0, PAGE)]
    results, moved = chase(vm, disk, *words, place=place, base=17 * MIB)
    assert results == [["back 1", "back 0", "finished 2"]]
    assert handed_back(moved) == {"dirty": 2}


@pytest.mark.rig(PLAIN)
def test_6_another_drive_gets_no_vendor_command(vm, drive_model):
    if drive_model:
        pytest.skip("needs Debian's QEMU")
    with vm.tracing("pci_nvme_io_cmd") as commands:
        assert vm.hht("misuse", DISK, via=RINGS[0], place="device") == {"bind": -errno.ENODEV}
        results, moved = chase(vm, DISK, path(0, PAGE, 0), place="select")
    assert results == [["finished 3"]]
    ran_in("host", moved, 3)
    assert [words[words.index("opc") + 1] for words in commands] == ["0x2"] * 3


@pytest.mark.slow
@pytest.mark.rig(Rig(one_drive, flavor="stock"))
def test_6_a_stock_kernel_refuses(vm):
    assert vm.hht("misuse", DISK, via=RINGS[0]) == {"bind": -errno.EINVAL}
    assert set(vm.hht("steps", DISK).values()) == {errno.EINVAL}


@pytest.mark.rig(computing(Rig(one_drive, append="nvme.use_threaded_interrupts=1")))
@each_place
def test_steps_run_in_a_threaded_interrupt(vm, place):
    wander(vm, DISK, place, count=32)
