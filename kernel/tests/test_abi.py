"""The ABI on a healthy drive, and what is wrong with a request (faults 17 and 20)."""

import errno

import pytest
from checks import PROBE_FAST, PROBE_SLOW, all_read, stress_fallback, stress_fast
from drives import DISK, MERGED, PAGE, REQUESTS, WAYS, pages
from machine import GuestError
from rigs import Rig, one_drive

NOBODY = 65534


@pytest.mark.parametrize("via", [*WAYS, "uring-async", "uring-fixed-sqpoll", "uring-iopoll-async"])
def test_mixed_lengths_take_the_fast_path(vm, via):
    stress_fast(vm, via=via, batches=12)


@pytest.mark.parametrize("via", REQUESTS)
def test_probe(vm, via):
    assert vm.hht("probe", DISK, via=via) == PROBE_FAST
    assert vm.hht("probe", DISK, via=via, buffered=True) == PROBE_SLOW
    assert vm.hht("probe", "/bin/busybox", via=via, buffered=True) == PROBE_SLOW
    assert vm.hht("probe", "/dev/null", via=via, buffered=True) <= 0


@pytest.mark.parametrize("via", REQUESTS)
def test_a_file_without_o_direct_falls_back(vm, via):
    stress_fallback(vm, "buffered", via=via, buffered=True)
    stress_fallback(vm, "buffered", "/bin/busybox", via=via, buffered=True, oracle="pread")


@pytest.mark.parametrize("via", ["uring-fixed", "uring-fixed-auto", "aio"])
def test_huge_pages(debug_kernel, vm, via):
    vm.set("/proc/sys/vm/nr_hugepages", 16)
    stress_fast(vm, via=via, huge=True, depth=2, batches=6)


@pytest.mark.parametrize("via", REQUESTS)
def test_17_a_wrong_request_is_rejected_whole(vm, via):
    with vm.counting() as moved:
        results = vm.hht("reject", DISK, via=via)
        of_several = vm.hht("reject", f"{DISK},{DISK}", via=via)
    assert results == of_several | {"write-only": -errno.EBADF}
    assert of_several == {
        **dict.fromkeys(["none", "too many", "misaligned", "reserved"], -errno.EINVAL),
        **dict.fromkeys(["null", "kernel address", "cut off", "read-only"], -errno.EFAULT),
    }
    assert moved == {}


@pytest.mark.parametrize("via", REQUESTS)
def test_17_a_bad_middle_buffer_fails_alone(vm, via):
    with vm.counting() as moved:
        results = vm.hht("read", DISK, "0:4096", "8192:4096:-1", "16384:4096", via=via)
    assert results == [PAGE, -errno.EFAULT, PAGE]
    assert moved == {"batches": 1, "fast_segments": 2, "fallback_segments": 1, "fallback_buffer": 1}


def test_17_cq_overflow_loses_and_doubles_nothing(vm):
    with vm.counting() as moved:
        vm.hht("overflow", DISK, batches=24)
    assert moved == {"batches": 24, "fast_segments": 24 * 8}


@pytest.mark.parametrize("via", ["uring", "uring-fixed", "aio", *MERGED])
def test_17_each_allocation_may_fail(debug_kernel, vm, via):
    vm.run("cd /sys/kernel/debug/failslab && echo 0 >verbose && echo N >ignore-gfp-wait")
    rejected = 0
    with vm.counting() as moved:
        for nth in range(1, 13):
            # Oversized and short reads too, for the fallback's allocations.
            options = {"wild": True, "oracle": "pread"} if via in REQUESTS else {}
            total = vm.hht("stress", DISK, via=via, fail_nth=nth, batches=2, count=9, **options)
            rejected += total["rejected"] + (total["failed"] if via in MERGED else 0)
    # A merged read needs no memory but its batch's, and without that takes the ordinary path.
    assert (rejected > 0) == (via in REQUESTS)
    assert moved["fast_segments"] > 0
    # io_uring's worker tries a request again, and its allocations are not made to fail.
    assert via in ("uring", "uring-fixed") or moved["fallback_memory"] > 0


def test_a_short_request_breaks_a_link(vm):
    with vm.counting() as moved:
        assert vm.hht("link", DISK) == [2, 2, 1, -errno.ECANCELED]
    assert moved == {"batches": 3, "fast_segments": 5, "fallback_segments": 1, "fallback_range": 1}


@pytest.mark.parametrize("via", WAYS)
def test_20_random_batches_equal_pread_without_privilege(vm, via):
    with vm.counting() as moved:
        total = vm.hht("stress", DISK, via=via, oracle="pread", wild=True, uid=NOBODY, seed=20)
    assert total["failed"] > 0
    assert moved["fast_segments"] > 0.7 * total["segments"]
    assert {"fallback_alignment", "fallback_length", "fallback_range"} <= set(moved)
    if via in REQUESTS:
        assert moved["fast_segments"] + moved["fallback_segments"] == total["segments"]


@pytest.mark.rig(Rig(one_drive, flavor="stock"))
def test_20_a_stock_kernel_rejects_every_form(vm):
    assert vm.hht("read", DISK, *pages(2), via="uring-auto") == all_read(2)
    for via in REQUESTS:
        reads = (vm.hht("read", files, *pages(2), via=via) for files in (DISK, f"{DISK},{DISK}"))
        for result in vm.hht("probe", DISK, via=via), *reads:
            assert result in (-errno.EINVAL, -errno.EOPNOTSUPP)


def test_the_harness_notices_wrong_data(vm):
    with pytest.raises(GuestError, match="wrong data at offset 0"):
        vm.hht("read", DISK, *pages(1), base=8)


def test_the_harness_notices_a_warning(vm):
    vm.run("echo 'WARNING: made up by a test' >/dev/kmsg")
    with pytest.raises(GuestError, match="made up by a test"):
        vm.check_health()
