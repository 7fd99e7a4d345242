"""dm-linear, dm-stripe and md RAID 0 (faults 34 to 37)."""

import errno
from itertools import count

import drives
import pytest
from checks import (
    PROBE_FAST,
    all_read,
    counts,
    disk_reads,
    finish_broken_load,
    finish_load,
    new_cgroup,
    start_load,
    stress_fast,
)
from controllers import removed
from drives import (
    FILESYSTEMS,
    FORMATTED_SIZE,
    HEAD,
    KIB,
    MIB,
    PAGE,
    PATHS,
    REQUESTS,
    WAYS,
    namespace,
    pages,
)
from machine import HOLD_US, MERGING
from rigs import Rig
from volumes import error, exists, linear, load, mapped, raid0, stop_command, striped

A, B, C = namespace("a"), namespace("b"), namespace("c")
PARTITIONED, FAILING = namespace("parts"), namespace("failing")
PARTS = (PARTITIONED.partition(1), PARTITIONED.partition(2))
# Striped together, these hold one empty file system of each kind.
FORMATTED = (namespace("files0"), namespace("files1"))
SIZE, HALF = 6 * MIB, 3 * MIB
CHUNK, ODD_CHUNK = 64 * KIB, 48 * KIB


def members(folder):
    def image(disk):
        return folder / f"{disk.name}.img"

    parts = drives.partitioned(image(PARTITIONED), (MIB + 512, 8 * MIB), (12 * MIB, 8 * MIB))
    devices = drives.nvme(PARTITIONED, parts)
    devices += drives.nvme(FAILING, drives.stamped(image(FAILING)), bad=[0])
    for disk in A, B, C:
        devices += drives.nvme(disk, drives.stamped(image(disk)))
    filesystems = [drives.formatted(folder / f"{name}.img", name) for name in FILESYSTEMS]
    drives.deal_out(filesystems, CHUNK, map(image, FORMATTED))
    for disk in FORMATTED:
        devices += drives.nvme(disk, image(disk))
    return [*devices, *drives.two_paths(drives.stamped(image(HEAD)))]


pytestmark = pytest.mark.rig(
    Rig(members, (A, B, C, PARTITIONED, *PARTS, FAILING, *FORMATTED, HEAD, *PATHS))
)

_bases = count(1 << 40, 1 << 40)


def stamp(vm, target, size=SIZE):
    """Write stamps that no drive holds yet, the ordinary way. Return their base."""
    base = next(_bases)
    vm.hht("fill", target, f"0:{size}", base=base)
    return base


def dm_linear(vm, first=A, second=B):
    """Two drives, which take turns in the first two chunks as in the other kinds."""
    return mapped(vm, "top", linear(CHUNK, first), linear(SIZE - CHUNK, second))


def dm_stripe(vm, first=A, second=B, name="top"):
    return mapped(vm, name, striped(SIZE, CHUNK, first, second))


def md_raid0(vm, first=A, second=B):
    return raid0(vm, "array", CHUNK, {first: HALF, second: HALF})


def zones(vm, layout):
    # The second zone starts at an odd chunk, which is where the two layouts differ.
    sizes = {A: 21 * CHUNK, B: 30 * CHUNK, C: 45 * CHUNK}
    return raid0(vm, "array", CHUNK, sizes, layout=layout)


def partition_on_md(vm):
    array = raid0(vm, "array", CHUNK, {A: 4 * MIB, B: 4 * MIB})
    table = "".join(f"\\{byte:03o}" for byte in drives.partition_table((3 * CHUNK, SIZE)))
    vm.run(f"printf '{table}' | dd of={array} bs=1 seek=446 conv=notrunc,fsync")
    vm.run(f"blockdev --rereadpt {array}")
    vm.find(array.partition(1))
    return array.partition(1)


def linear_on(vm, lower):
    return mapped(vm, "top", linear(HALF, lower, HALF), linear(HALF, lower))


# How to make each, and the size of the pieces that lie in one place.
LAYOUTS = {
    "linear": (lambda vm: mapped(vm, "top", linear(SIZE, A, MIB + 512)), SIZE),
    "linear-targets": (
        lambda vm: mapped(
            vm, "top", linear(2 * MIB, A, 8 * MIB), linear(2 * MIB, B, 512), linear(2 * MIB, A)
        ),
        2 * MIB,
    ),
    "stripe": (lambda vm: mapped(vm, "top", striped(SIZE, CHUNK, A, B, C, offset=MIB)), CHUNK),
    "stripe-odd": (lambda vm: mapped(vm, "top", striped(SIZE, ODD_CHUNK, A, B)), ODD_CHUNK),
    "stripe-second": (
        lambda vm: mapped(vm, "top", linear(CHUNK, C), striped(SIZE, CHUNK, A, B)),
        CHUNK,
    ),
    "raid0": (lambda vm: raid0(vm, "array", CHUNK, {A: HALF, B: HALF}, offset=MIB), CHUNK),
    "raid0-odd": (lambda vm: raid0(vm, "array", ODD_CHUNK, {A: HALF, B: HALF}), ODD_CHUNK),
    "raid0-zones": (lambda vm: zones(vm, layout=1), CHUNK),
    "raid0-zones-alternate": (lambda vm: zones(vm, layout=2), CHUNK),
    "linear-on-stripe": (lambda vm: linear_on(vm, dm_stripe(vm, name="lower")), CHUNK),
    "linear-on-raid0": (lambda vm: linear_on(vm, md_raid0(vm)), CHUNK),
    "stripe-on-partitions": (lambda vm: dm_stripe(vm, *PARTS), CHUNK),
    "raid0-on-partitions": (lambda vm: md_raid0(vm, *PARTS), CHUNK),
    "partition-on-raid0": (partition_on_md, CHUNK),
    "stripe-on-multipath": (lambda vm: dm_stripe(vm, HEAD, A), CHUNK),
}

kinds = pytest.mark.parametrize(
    "make", [dm_linear, dm_stripe, md_raid0], ids=lambda make: make.__name__
)
# Four reads from the first drive of those kinds, and four from the second.
FROM_FIRST, FROM_SECOND = pages(4), pages(4, CHUNK)
FROM_BOTH = [segment for pair in zip(FROM_FIRST, FROM_SECOND, strict=True) for segment in pair]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_34_volumes_take_the_fast_path(vm, layout):
    make, piece = LAYOUTS[layout]
    volume = make(vm)
    options = {"base": stamp(vm, volume), "size": SIZE}
    assert vm.hht("probe", volume) == PROBE_FAST
    for seed, via in enumerate(WAYS, 1):
        stress_fast(vm, volume, via=via, seed=seed, boundary=piece, count=48, batches=2, **options)

    if piece < SIZE:
        # Up to a boundary, across it by one block on either side, and from it.
        starts = [piece - PAGE, piece - PAGE + 512, piece - 512, piece]
        for via in WAYS:
            with vm.counting() as moved:
                segments = (f"{start}:{PAGE}" for start in starts)
                assert vm.hht("read", volume, *segments, via=via, **options) == all_read(4)
            assert moved == counts(fast=2, volume=2)


@kinds
def test_34_odd_reads_equal_pread(vm, make):
    volume = make(vm)
    with vm.counting() as moved:
        for seed, via in enumerate(WAYS, 1):
            # DMA debugging objects when the ordinary path splits a read inside a cache line.
            options = {"oracle": "pread", "wild": True, "align": 64, "batches": 1, "count": 96}
            vm.hht("stress", volume, via=via, seed=seed, **options)
    assert moved["fast_segments"] > moved["fallback_segments"] > moved["fallback_range"] > 0


def test_34_another_target_in_the_table_falls_back_alone(vm):
    volume = mapped(vm, "top", linear(CHUNK, A), error(CHUNK))
    base = stamp(vm, volume, CHUNK)
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", volume, *FROM_BOTH, via=via, base=base) == [PAGE, -errno.EIO] * 4
        assert moved == counts(fast=4, driver=4)


@pytest.mark.parametrize("filesystem", FILESYSTEMS)
@pytest.mark.parametrize("kind", ["stripe", "raid0"])
def test_34_files_on_a_volume_take_the_fast_path(vm, filesystem, kind):
    if kind == "stripe":
        lower = mapped(vm, "lower", striped(2 * FORMATTED_SIZE, CHUNK, *FORMATTED))
    else:
        lower = raid0(vm, "array", CHUNK, dict.fromkeys(FORMATTED, FORMATTED_SIZE))
    start = FILESYSTEMS.index(filesystem) * FORMATTED_SIZE
    volume = mapped(vm, "top", linear(FORMATTED_SIZE, lower, start))
    vm.run(f"mount -t {filesystem} {volume} /mnt")
    vm.afterwards(vm.wait_until, "rm -f /mnt/file && umount /mnt")

    vm.run(f"fallocate -l {SIZE} /mnt/file")
    base = stamp(vm, "/mnt/file")
    assert vm.hht("probe", "/mnt/file") == PROBE_FAST
    for via in WAYS:
        # The file may start anywhere in a chunk, so only its blocks are sure to lie in one.
        stress_fast(vm, "/mnt/file", via=via, base=base, boundary=PAGE, batches=2)


@pytest.mark.parametrize("via", ["uring-fixed", "uring-fixed-iopoll", "aio-auto"])
@pytest.mark.parametrize("lower", [dm_stripe, md_raid0], ids=lambda make: make.__name__)
def test_35_statistics_count_every_read_at_every_level(vm, lower, via):
    middle = lower(vm, A, PARTS[1])
    top = mapped(vm, "upper", linear(SIZE, middle))
    base, cgroup = stamp(vm, top), new_cgroup(vm, "counted")
    # A stock kernel counts a read by the partition that it was remapped to, too.
    levels = {top: 64, middle: 64, A: 32, PARTS[1]: 32, PARTITIONED: 32}
    before = {disk: disk_reads(vm, disk) for disk in levels}
    with vm.counting() as moved:
        vm.hht("read", top, *pages(64, step=CHUNK), via=via, base=base, cgroup=cgroup)
    assert moved == counts(fast=64)
    for disk, reads in levels.items():
        assert disk_reads(vm, disk) == (before[disk][0] + reads, before[disk][1] + reads * PAGE)

    for disk in top, middle, A, PARTITIONED:
        stat = vm.run(f'grep "^$(cat {disk.sys}/dev) " {cgroup}/io.stat; true')
        assert f"rios={levels[disk]}" in stat.split(), disk


@kinds
def test_35_limits_hold_at_every_level(vm, make):
    volume = make(vm)
    options = {"base": stamp(vm, volume), "cgroup": new_cgroup(vm, "limited")}

    def limit(disk, value):
        vm.run(f"echo $(cat {disk.sys}/dev) riops={value} >{options['cgroup']}/io.max")

    for disk, segments in (volume, FROM_BOTH), (B, FROM_SECOND):
        limit(disk, 100_000)
        for via in WAYS:
            with vm.counting() as moved:
                assert set(vm.hht("read", volume, *segments, via=via, **options)) == {PAGE}
            assert moved == counts(cgroup=len(segments))
        limit(disk, "max")
        with vm.counting() as moved:
            vm.hht("read", volume, *FROM_BOTH, **options)
        assert moved == counts(fast=8)


def test_35_a_limit_on_a_member_holds_for_reads_that_the_timer_sends(vm):
    volume, cgroup = dm_stripe(vm), new_cgroup(vm, "holding")
    options = {"base": stamp(vm, volume), "cgroup": cgroup, "depth": 3, "count": 16}
    vm.set(MERGING, 2)
    vm.set(HOLD_US, 2_000_000)
    with vm.counting() as moved, vm.client(volume, via="aio-auto-single", **options) as client:
        before = vm.counters()
        client.do("submit", *pages(16))
        client.do("submit", *FROM_SECOND)
        vm.run(f"echo $(cat {B.sys}/dev) riops=100000 >{cgroup}/io.max")
        vm.wait_for_counter("batches", more=1, since=before)
        assert client.do("finish") == all_read(20)
    assert moved == counts(cgroup=4)


@kinds
def test_35_a_scheduler_on_one_member_diverts_only_its_segments(vm, make):
    volume = make(vm)
    base = stamp(vm, volume)
    vm.set(f"{B.queue}/scheduler", "mq-deadline")
    for via in WAYS:
        with vm.counting() as moved:
            assert vm.hht("read", volume, *FROM_BOTH, via=via, base=base) == all_read(8)
        assert moved == counts(fast=4, scheduler=4)


@kinds
def test_35_an_error_on_one_member_fails_only_its_segment(vm, make):
    volume = make(vm, A, FAILING)
    base = stamp(vm, volume)
    for via in WAYS:
        with vm.counting() as moved:
            results = vm.hht("read", volume, *FROM_BOTH, via=via, base=base)
        assert results.pop(1) < 0
        assert results == all_read(7)
        assert moved == counts(fast=8, redone=1)


def md_suspend(array):
    """md suspends an array before it finds that the level is the same."""
    return f"echo raid0 >{array.sys}/md/level"


@pytest.mark.parametrize("via", ["uring-fixed", "aio", "aio-auto"])
@pytest.mark.parametrize("how", ["suspend", "suspend-noflush", "lower", "md"])
def test_36_suspend_waits_for_carriers(vm, how, via):
    suspended = volume = md_raid0(vm) if how == "md" else dm_stripe(vm)
    if how == "lower":
        volume = mapped(vm, "upper", linear(SIZE, suspended))
    base = stamp(vm, volume)
    action = "suspend" if how == "lower" else how

    with vm.client(volume, via=via, base=base) as client:
        with vm.holding(B) as wait_until_held:
            with vm.counting() as moved:
                client.do("submit", *FROM_BOTH)
                wait_until_held()
            assert moved == counts(fast=8)
            line = md_suspend(volume) if how == "md" else f"exec hht dm {suspended.name} {action}"
            suspend = vm.start_shell(line)
            assert suspend.blocks()

            before = vm.counters()
            late = vm.start("read", volume, *FROM_BOTH, via=via, base=base)
            vm.wait_for_counter("fallback_busy", 1, since=before)
            assert suspend.running()
        suspend.wait()
        assert client.do("finish") == all_read(8)
    if how != "md":
        assert late.running()
        vm.hht("dm", suspended.name, "resume")
    assert late.finish() == all_read(8)
    assert vm.counters()["fast_segments"] == before["fast_segments"]


def test_36_reads_of_a_suspended_volume_wait_for_resume(vm):
    volume = dm_stripe(vm)
    base = stamp(vm, volume)
    vm.hht("dm", volume.name, "suspend")
    before, reads = vm.counters(), disk_reads(vm, A)
    with vm.counting() as moved:
        jobs = [vm.start("read", volume, *FROM_BOTH, via=via, base=base) for via in WAYS]
        vm.wait_for_counter("fallback_busy", 8 * len(WAYS), since=before)
        assert all(job.running() for job in jobs)
        assert disk_reads(vm, A) == reads
        vm.hht("dm", volume.name, "resume")
        assert all(job.finish() == all_read(8) for job in jobs)
    assert moved == counts(batches=len(WAYS), busy=8 * len(WAYS))
    stress_fast(vm, volume, via="uring", base=base, boundary=CHUNK, batches=2)


def load_on(vm, volume, base, size=SIZE):
    # Throttled, to keep commands in the drives.
    for disk in A, B:
        vm.throttle(1000, disk)
    ways = ["uring-fixed", "uring-iopoll", "aio", "uring-auto"]
    return start_load(vm, ways, volume, base=base, size=size, boundary=CHUNK, count=16)


@pytest.mark.slow
@pytest.mark.parametrize("resume", ["resume", "resume-noflush"])
def test_36_a_new_table_leaves_no_read_on_the_old_one(vm, resume):
    base = stamp(vm, A, MIB)
    volume = mapped(vm, "top", linear(MIB, A))
    jobs = load_on(vm, volume, base, MIB)
    for old, new in [(A, B), (B, A)] * 2:
        vm.hht("fill", new, f"0:{MIB}", base=base)
        load(vm, volume, linear(MIB, new))
        # Overwritten at once, as if it had been given to another volume.
        vm.run(f"hht dm {volume.name} {resume} && hht fill {old} 0:{MIB}")
        vm.wait_for_counter()
    finish_load(jobs)


@pytest.mark.slow
def test_36_an_array_is_suspended_under_load(vm):
    array = md_raid0(vm)
    jobs = load_on(vm, array, stamp(vm, array))
    for _ in range(5):
        vm.run(md_suspend(array))
        vm.wait_for_counter()
    finish_load(jobs)


def holders(vm):
    return vm.run(f"ls {A.sys}/holders {B.sys}/holders | grep -c '^[dm]'; true")


@pytest.mark.slow
def test_37_a_volume_in_use_is_removed_after_its_last_read(vm):
    volume = dm_stripe(vm)
    jobs = load_on(vm, volume, stamp(vm, volume))
    assert "busy" in vm.status(f"hht dm {volume.name} remove")[1]
    vm.hht("dm", volume.name, "remove-deferred")
    vm.wait_for_counter()
    finish_load(jobs)
    vm.wait_until(lambda: not exists(vm, volume) and holders(vm) == "0")


@pytest.mark.slow
def test_37_a_volume_is_removed_by_force(vm):
    volume = dm_stripe(vm)
    jobs = load_on(vm, volume, stamp(vm, volume))
    # What `dmsetup remove --force` does.
    load(vm, volume, error(SIZE))
    vm.hht("dm", volume.name, "resume-noflush", "remove-deferred")
    assert holders(vm) == "0"
    vm.wait_for_counter("fallback_driver")
    finish_broken_load(jobs)
    vm.wait_until(lambda: not exists(vm, volume))


@pytest.mark.slow
def test_37_an_array_in_use_is_not_stopped(vm):
    array = md_raid0(vm)
    jobs = load_on(vm, array, stamp(vm, array))
    for _ in range(3):
        assert "busy" in vm.status(stop_command(array))[1]
        vm.wait_for_counter()
    finish_load(jobs)


@pytest.mark.parametrize("via", ["uring-fixed", "uring-auto"])
@pytest.mark.parametrize("make", [dm_stripe, md_raid0], ids=lambda make: make.__name__)
def test_37_the_read_of_a_killed_submitter_keeps_its_volume(vm, make, via):
    volume = make(vm)
    remove = stop_command(volume) if make is md_raid0 else f"hht dm {volume.name} remove"
    with vm.holding(B), vm.counting() as moved:
        client = vm.client(volume, via=via)
        client.do("submit", *FROM_BOTH)
        client.kill()
        assert "busy" in vm.status(remove)[1]
    assert moved == counts(fast=8)
    vm.wait_until(remove)


@pytest.mark.slow
@kinds
def test_37_a_member_is_removed_under_load(vm, make):
    volume = make(vm)
    base = stamp(vm, volume)
    jobs = load_on(vm, volume, base)
    with removed(vm, B):
        vm.wait_for_counter("fallback_segments", 500)
        finish_broken_load(jobs)
        for via in REQUESTS:
            with vm.counting() as moved:
                results = vm.hht("read", volume, *FROM_BOTH, via=via, base=base)
            assert results == [PAGE, -errno.EIO] * 4
            assert moved["fast_segments"] == moved["fallback_segments"] == 4
