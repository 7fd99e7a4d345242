"""Checks that many tests share."""

from drives import DISK, PAGE, pages

PROBE_SLOW = 0x48490000
PROBE_FAST = 0x48490001


def stress_fast(vm, target=DISK, **options):
    """Read and verify random batches, all of which must succeed on the fast path."""
    with vm.counting() as moved:
        total = vm.hht("stress", target, **options)
    assert total["segments"] > 0
    assert total["failed"] == total["rejected"] == 0
    # A merging submission of one read is an ordinary read.
    lone = total["batches"] - moved.pop("batches")
    assert lone == 0 or "auto" in options["via"]
    assert moved == {"fast_segments": total["segments"] - lone}
    return total


def stress_fallback(vm, reason, target=DISK, **options):
    """Read and verify random batches, all of which must fall back for this reason."""
    with vm.counting() as moved:
        total = vm.hht("stress", target, **{"count": 16, "batches": 4, **options})
    assert total["failed"] == total["rejected"] == 0
    assert moved == {
        "batches": total["batches"],
        "fallback_segments": total["segments"],
        f"fallback_{reason}": total["segments"],
    }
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


def wait_until_idle(vm):
    """A merged read completes a moment before its carrier gives the tags back."""
    vm.wait_until(lambda: vm.run("cat /sys/block/nvme0n1/inflight").split() == ["0", "0"])


def no_tag_is_lost(vm, tags):
    """On an idle drive, a merged batch stays fast only if there is a tag for each read."""
    for cpu in range(vm.cpus):
        wait_until_idle(vm)
        with vm.counting() as moved:
            vm.run(f"taskset -c {cpu} hht --via=uring-auto read {DISK} {' '.join(pages(tags))}")
        assert moved == {"batches": 1, "fast_segments": tags}
    wait_until_idle(vm)


def all_read(count):
    return [PAGE] * count
