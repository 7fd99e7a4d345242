"""Checks that many tests share."""

from controllers import interrupts_masked
from drives import DISK, MIB, PAGE, pages

PROBE_SLOW = 0x48490000
PROBE_FAST = 0x48490001


def counts(fast=0, redone=0, batches=1, **fallbacks):
    """Return what Machine.counting() gives for so many segments on each path."""
    moved = {"batches": batches, "fast_segments": fast, "redone_segments": redone}
    moved["fallback_segments"] = sum(fallbacks.values())
    moved |= {f"fallback_{reason}": count for reason, count in fallbacks.items()}
    return {name: count for name, count in moved.items() if count}


def keep_pages_dirty(vm, disk):
    """Give the flusher no reason to clean a disk's pages, whenever it wakes."""
    vm.set("/proc/sys/vm/dirty_expire_centisecs", 360000)
    # A disk that has written little has no share of the limit, so any dirty page is too many.
    vm.set(f"{disk.sys}/bdi/min_ratio", 50)


def stress_fast(vm, target=DISK, **options):
    """Read and verify random batches, all of which must succeed on the fast path."""
    with vm.counting() as moved:
        total = vm.hht("stress", target, **options)
    assert total["segments"] > 0
    assert total["failed"] == total["rejected"] == 0
    # A merging submission of one read is an ordinary read.
    lone = total["batches"] - moved.pop("batches")
    assert lone == moved.details["unmerged_alone"]
    assert moved == {"fast_segments": total["segments"] - lone}
    assert "fixed" in options["via"] or not moved.details["premapped_segments"]
    assert "iopoll" in options["via"] or not moved.details["unpolled_segments"]
    assert "uring" in options["via"] or not moved.details["worker_segments"]
    return total


def stress_fallback(vm, reason, target=DISK, **options):
    """Read and verify random batches, all of which must fall back for this reason."""
    with vm.counting() as moved:
        total = vm.hht("stress", target, **{"count": 16, "batches": 4, **options})
    assert total["failed"] == total["rejected"] == 0
    assert moved == counts(batches=total["batches"], **{reason: total["segments"]})
    return total


def start_load(vm, ways, target=DISK, **options):
    """Keep reads in flight in each of these ways, until finish_load()."""
    options = {"depth": 2, **options}
    jobs = [
        vm.start("stress", target, via=via, seed=n + 1, **options) for n, via in enumerate(ways)
    ]
    vm.wait_for_counter()
    return jobs


def finish_load(jobs):
    for total in [job.finish() for job in jobs]:
        assert total["segments"] > 0
        assert total["failed"] == total["rejected"] == 0


def finish_broken_load(jobs):
    """For a load whose disk has gone: reads have failed, and the others had the right data."""
    totals = [job.finish() for job in jobs]
    assert sum(total["failed"] for total in totals) > 0
    assert sum(total["bytes"] for total in totals) > 0


def in_flight(vm, disk=DISK):
    return int(vm.run(f"cat {disk.sys}/inflight").split()[0])


def wait_until_idle(vm, disk=DISK):
    """A merged read completes a moment before its carrier gives the tags back."""
    vm.wait_until(lambda: in_flight(vm, disk) == 0)


def disk_reads(vm, disk=DISK):
    """Return the reads and bytes in its statistics, once it is idle."""
    wait_until_idle(vm, disk)
    fields = vm.run(f"cat {disk.sys}/stat").split()
    assert fields[8] == "0"
    return int(fields[0]), int(fields[2]) * 512


def no_tag_is_lost(vm, tags):
    """On an idle drive, a merged batch stays fast only if there is a tag for each read."""
    for cpu in range(vm.cpus):
        wait_until_idle(vm)
        with vm.counting() as moved:
            vm.hht("read", DISK, *pages(tags), via="uring-auto", cpu=cpu)
        assert moved == counts(fast=tags)
    wait_until_idle(vm)


def only_the_slow_read_is_late(vm, disk, via):
    with vm.counting() as moved, vm.client(disk, via=via, count=64) as client:
        with vm.holding(disk):
            client.do("submit", *pages(64))
            client.do("reap", 63)
        assert client.do("finish") == all_read(64)
    assert moved == counts(fast=64)


def cache_misses_overlap(vm, target, via, **options):
    """By the time that a buffered request first waits, DISK has been asked for all of it."""
    with vm.counting() as moved:
        with interrupts_masked(vm, DISK):
            segments = pages(8, first=MIB, step=MIB)
            job = vm.start("read", target, *segments, via=via, buffered=True, **options)
            vm.wait_until(lambda: job.waits_in("folio_wait") or not job.running())
            started = in_flight(vm)
        assert job.finish() == all_read(8)
    assert moved == counts(buffered=8)
    assert started >= 8


def new_cgroup(vm, name, controller="io"):
    """Return the folder of a cgroup that lasts until the test ends."""
    folder = f"/sys/fs/cgroup/{name}"
    vm.run(f"echo +{controller} >/sys/fs/cgroup/cgroup.subtree_control && mkdir {folder}")
    vm.afterwards(vm.wait_until, f"rmdir {folder}")
    return folder


def refused_before_pinning(vm, disk, reason):
    """Only the ordinary reads pin their pages, and each try at a request its array."""
    for via, array_pages in ("aio", 2), ("uring", 4), ("aio-auto", 0), ("uring-auto", 0):
        before, _ = vm.pins()
        with vm.counting() as moved:
            assert vm.hht("read", disk, *pages(64), via=via) == all_read(64)
        assert moved == counts(**{reason: 64})
        assert 64 <= vm.pins()[0] - before <= 64 + array_pages, via


def all_read(count):
    return [PAGE] * count
