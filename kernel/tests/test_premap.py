"""Standing DMA mappings of registered buffers (faults 30 to 32)."""

import errno

import pytest
import volumes
from checks import all_read, counts, finish_broken_load, finish_load, start_load, stress_fast
from controllers import removed, reset, unbound
from drives import DISK, FIXED, KIB, pages
from iommu import (
    ALSO_LAZY,
    GOOD,
    IOMMU,
    LAZY,
    PASSTHROUGH,
    STRICT,
    UNTRUSTED,
    domain,
    set_domain,
)
from machine import PREMAP
from rigs import BOUNCING, PLAIN

pytestmark = [pytest.mark.rig(IOMMU), pytest.mark.usefixtures("no_mapping_is_left")]
departures = pytest.mark.parametrize("gone", [unbound, removed], ids=["unbound", "removed"])

SEGMENTS = pages(16)


def read(vm, client, premapped=True):
    with vm.counting() as moved:
        assert client.read(*SEGMENTS) == all_read(16)
    assert moved == counts(fast=16)
    assert moved.details["premapped_segments"] == (16 if premapped else 0)


def wait_for_gauge(vm, size):
    """io_uring lets go of a buffer a moment after the call has returned."""
    vm.wait_until(lambda: vm.premapped_bytes() == size)


def load(vm):
    # Throttled, to keep commands in the drive.
    vm.throttle(2000, LAZY)
    jobs = start_load(vm, FIXED, LAZY, size=GOOD, count=24)
    vm.wait_for_counter("premapped_segments")
    return jobs


@pytest.mark.parametrize(
    ("via", "end"),
    [("uring-fixed", "unregister"), ("uring-fixed-iopoll", "exit"), ("uring-fixed-auto", "update")],
)
@pytest.mark.parametrize(
    "disk",
    [pytest.param(DISK, marks=pytest.mark.rig(PLAIN)), PASSTHROUGH, LAZY],
    ids=lambda disk: disk.serial,
)
def test_30_a_buffer_is_mapped_from_first_use_until_it_goes(vm, disk, via, end):
    assert vm.defaults[PREMAP] == "1"
    with vm.client(disk, via=via) as client:
        assert vm.premapped_bytes() == 0
        addresses = []
        for _ in range(2):
            with vm.tracing("pci_nvme_map_addr") as events:
                read(vm, client)
            addresses.append(events)
            assert vm.premapped_bytes() == client.buffer_size
        assert addresses[0] == addresses[1] != []

        client.do("ring", end)
        wait_for_gauge(vm, 0)
        if end == "unregister":
            client.do("ring", "register")
        if end != "exit":
            read(vm, client)
            assert vm.premapped_bytes() == client.buffer_size


def never_premapped(vm, disk):
    for via in FIXED:
        with vm.client(disk, via=via) as client:
            read(vm, client, premapped=False)
            assert vm.premapped_bytes() == 0


def test_30_none_under_a_strict_iommu(vm):
    never_premapped(vm, STRICT)


def test_30_none_for_an_untrusted_device(vm):
    # Linux gives it a strict domain, which the administrator can make lazy.
    assert domain(vm, UNTRUSTED) == "DMA"
    vm.run(f"echo DMA-FQ >{UNTRUSTED.pci}/iommu_group/type")
    vm.afterwards(set_domain, vm, UNTRUSTED, "DMA")
    never_premapped(vm, UNTRUSTED)


@pytest.mark.slow
@pytest.mark.rig(BOUNCING)
def test_30_none_through_a_bounce_pool(vm):
    never_premapped(vm, DISK)


def test_30_the_sysctl_revokes_and_prevents_them(vm):
    assert vm.status(f"echo 2 >{PREMAP}")[0] != 0
    with vm.client(LAZY, via="uring-fixed") as client:
        read(vm, client)
        vm.set(PREMAP, 0)
        wait_for_gauge(vm, 0)
        read(vm, client, premapped=False)
        never_premapped(vm, LAZY)
        vm.set(PREMAP, 1)
        read(vm, client)
        assert vm.premapped_bytes() == client.buffer_size


def test_30_clones_share_one_mapping(vm):
    with vm.client(LAZY, via="uring-fixed") as client:
        read(vm, client)
        client.do("ring", "clone")
        read(vm, client)
        assert vm.premapped_bytes() == client.buffer_size
        client.do("ring", "unregister-source")
        assert vm.premapped_bytes() == client.buffer_size
        read(vm, client)
        client.do("ring", "unregister")
        wait_for_gauge(vm, 0)


def test_30_each_controller_has_a_mapping_of_its_own(vm):
    with vm.client(LAZY, via="uring-fixed") as client:
        for disk, mappings in (LAZY, 1), (ALSO_LAZY, 2), (STRICT, 2), (PASSTHROUGH, 3), (LAZY, 3):
            client.do("open", disk)
            read(vm, client, premapped=disk != STRICT)
            assert vm.premapped_bytes() == mappings * client.buffer_size
        with unbound(vm, ALSO_LAZY):
            assert vm.premapped_bytes() == 2 * client.buffer_size
            read(vm, client)


def test_30_each_leg_of_a_volume_is_mapped_as_its_domain_allows(vm):
    chunk, legs = 64 * KIB, (LAZY, STRICT, ALSO_LAZY, PASSTHROUGH)
    volume = volumes.mapped(vm, "mixed", volumes.striped(GOOD, chunk, *legs))
    for via in FIXED:
        with vm.counting() as moved:
            vm.hht("read", volume, *pages(16, step=chunk), via=via, oracle="pread")
        assert moved == counts(fast=16)
        assert moved.details["premapped_segments"] == 12
    for via in ("uring-fixed", "uring-fixed-auto", "aio"):
        stress_fast(vm, volume, via=via, oracle="pread", boundary=chunk, batches=2)


@pytest.mark.parametrize("via", FIXED)
def test_30_huge_pages(debug_kernel, vm, via):
    vm.set("/proc/sys/vm/nr_hugepages", 16)
    with vm.counting() as moved:
        stress_fast(vm, LAZY, via=via, size=GOOD, huge=True, depth=2, batches=6)
    assert moved.details["premapped_segments"] == moved["fast_segments"]


@pytest.mark.parametrize("via", FIXED)
def test_30_ragged_reads_use_the_mapping(vm, via):
    with vm.counting() as moved:
        stress_fast(vm, LAZY, via=via, size=GOOD, depth=2, batches=6, seed=30)
    assert moved.details["premapped_segments"] == moved["fast_segments"]


@pytest.mark.parametrize("via", ["uring-fixed", "uring-fixed-auto"])
@pytest.mark.parametrize("action", ["unregister", "update", "sysctl"])
def test_31_a_mapping_outlasts_the_reads_in_flight(vm, via, action):
    with vm.client(LAZY, via=via) as client:
        with vm.holding(LAZY) as wait_until_held:
            client.do("submit", *SEGMENTS)
            wait_until_held()
            if action == "sysctl":
                vm.afterwards(vm.run, f"echo 1 >{PREMAP}")
                writer = vm.start_shell(f"echo 0 >{PREMAP}")
                writer.blocks()
            else:
                client.begin("ring", action)
                vm.wait_until(lambda: client.has_answered() or client.waits_in("quiesce"))
            assert vm.premapped_bytes() == client.buffer_size
        if action == "sysctl":
            writer.wait()
        else:
            client.answer()
        assert client.do("finish") == all_read(16)
        wait_for_gauge(vm, 0)


@pytest.mark.parametrize("via", FIXED)
def test_31_a_mapping_outlasts_its_killed_owner(vm, via):
    with vm.holding(LAZY):
        client = vm.client(LAZY, via=via)
        client.do("submit", *SEGMENTS)
        client.kill()
        assert vm.premapped_bytes() == client.buffer_size
    wait_for_gauge(vm, 0)


@pytest.mark.slow
def test_31_the_sysctl_is_flipped_under_load(vm):
    jobs = load(vm)
    for _ in range(3):
        vm.set(PREMAP, 0)
        wait_for_gauge(vm, 0)
        with vm.counting() as moved:
            vm.wait_for_counter()
        assert not moved.details["premapped_segments"]
        vm.set(PREMAP, 1)
        vm.wait_for_counter("premapped_segments")
    finish_load(jobs)


@pytest.mark.slow
def test_32_a_mapping_survives_resets(vm):
    with vm.client(LAZY, via="uring-fixed") as client:
        read(vm, client)
        reset(vm, LAZY)
        assert vm.premapped_bytes() == client.buffer_size
        read(vm, client)
        assert vm.premapped_bytes() == client.buffer_size

    jobs = load(vm)
    for _ in range(4):
        reset(vm, LAZY)
        vm.wait_for_counter("premapped_segments")
    finish_load(jobs)


@departures
def test_32_an_idle_ring_loses_its_mapping_with_the_driver(vm, gone):
    with vm.client(LAZY, via="uring-fixed") as client:
        read(vm, client)
        with gone(vm, LAZY):
            assert vm.premapped_bytes() == 0
            assert set(client.read(*SEGMENTS)) <= {0, -errno.EIO}
            assert vm.premapped_bytes() == 0
        client.do("open", LAZY)
        read(vm, client)
        assert vm.premapped_bytes() == client.buffer_size


def test_32_a_drive_that_comes_back_strict_gets_none(vm):
    with vm.client(LAZY, via="uring-fixed") as client:
        read(vm, client)
        set_domain(vm, LAZY, "DMA")
        vm.afterwards(set_domain, vm, LAZY, "DMA-FQ")
        client.do("open", LAZY)
        read(vm, client, premapped=False)


@pytest.mark.slow
@departures
def test_32_the_driver_goes_under_load(vm, gone):
    jobs = load(vm)
    with gone(vm, LAZY):
        assert vm.premapped_bytes() == 0
        vm.wait_for_counter("fallback_segments", 500)
        assert vm.premapped_bytes() == 0
        finish_broken_load(jobs)
    finish_load(load(vm))
