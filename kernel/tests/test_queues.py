"""Tags, queues and DMA (faults 7 to 11)."""

import drives
import pytest
from checks import all_read, finish_load, no_tag_is_lost, start_load, stress_fast
from drives import DISK, PAGE, QUEUE, REQUESTS, WAYS, pages


def test_7_eight_submitters_share_three_tags(booted, image):
    with booted(drives.nvme(image, "max_ioqpairs=2"), "nvme.io_queue_depth=4") as vm:
        with vm.counting() as moved:
            jobs = [
                vm.start("stress", DISK, via=via, seed=n + 1, until=None, batches=6, count=128)
                for n, via in enumerate(REQUESTS * 2)
            ]
            finish_load(jobs)
        assert moved == {"batches": 8 * 6, "fast_segments": 8 * 6 * 128}
        stress_fast(vm, via="aio-auto", batches=3)
        no_tag_is_lost(vm, 3)


def two_namespaces(first, second):
    return [
        *drives.drive(first, "d0"),
        *drives.drive(second, "d1"),
        *("-device", "nvme,serial=two,max_ioqpairs=1"),
        *("-device", "nvme-ns,drive=d0,nsid=1", "-device", "nvme-ns,drive=d1,nsid=2"),
    ]


@pytest.mark.slow
def test_8_two_namespaces_share_the_tags(booted, image, tmp_path):
    other, base = "/dev/nvme0n2", 1 << 40
    devices = two_namespaces(image, drives.stamped(tmp_path / "other.img", base=base))
    with booted(devices, "nvme.io_queue_depth=129", disks=[DISK, other]) as vm:
        for count in (1, 32, 33, 64, 128):
            stress_fast(vm, via="uring-fixed", count=count, batches=4)
            stress_fast(vm, other, via="aio", count=count, batches=4, base=base)

        # The first is slow and would like 512 tags. It may hold half of the 128.
        vm.throttle(100)
        greedy = vm.start("stress", DISK, via="aio", count=128, length=PAGE)
        vm.wait_for_counter(more=64)
        for _ in range(5):
            assert vm.hht("stress", other, count=64, batches=2, base=base)["failed"] == 0
            assert int(vm.run("cat /sys/block/nvme0n1/inflight").split()[0]) <= 64
        vm.throttle(0)
        finish_load([greedy])
        assert vm.counters()["fallback_segments"] == 0


def interrupts(vm):
    lines = vm.run("grep 'nvme0q[1-9]' /proc/interrupts").splitlines()
    return sum(int(count) for line in lines for count in line.split()[1 : 1 + vm.cpus])


def test_a_polled_ring_takes_no_interrupt(vm):
    before = interrupts(vm)
    stress_fast(vm, via="uring-fixed-iopoll")
    assert interrupts(vm) == before
    stress_fast(vm, via="uring-fixed", batches=1)
    assert interrupts(vm) > before


@pytest.mark.slow
def test_9_polled_rings_survive_migration_and_resets(booted, image):
    with booted(drives.nvme(image)) as vm:
        jobs = start_load(vm, ["uring-iopoll", "uring-fixed-iopoll"], migrate=True, depth=4)
        for _ in range(5):
            vm.wait_for_counter(more=1000)
            vm.run("echo 1 >/sys/class/nvme/nvme0/reset_controller")
        vm.wait_for_counter(more=1000)
        finish_load(jobs)
        assert "timeout" not in vm.log()


@pytest.mark.slow
def test_10_cpus_schedulers_and_depths_change_under_load(booted, image):
    changes = [
        "echo 0 >/sys/devices/system/cpu/cpu1/online",
        "echo 1 >/sys/devices/system/cpu/cpu1/online",
        f"echo mq-deadline >{QUEUE}/scheduler && usleep 300000 && echo none >{QUEUE}/scheduler",
        f"echo 4 >{QUEUE}/nr_requests",
        f"echo 128 >{QUEUE}/nr_requests",
    ]
    with booted(drives.nvme(image), "nvme.io_queue_depth=129") as vm:
        vm.throttle(3000)
        jobs = start_load(vm, ["uring", "uring-fixed-iopoll", "aio", "aio-auto"], count=24)
        for change in changes * 3:
            vm.run(change)
            vm.wait_for_counter()
        finish_load(jobs)
        assert vm.counters()["fallback_scheduler"] > 0
        assert "timeout" not in vm.log()
        no_tag_is_lost(vm, 128)


def no_mapping_is_left(vm, flavor):
    if flavor == "debug":
        assert "DMA_FROM_DEVICE" not in vm.run("grep nvme /sys/kernel/debug/dma-api/dump")


@pytest.mark.slow
def test_11_strict_iommu(booted, flavor, image):
    devices = ["-device", "intel-iommu", *drives.nvme(drives.failing(image, [PAGE], once=False))]
    with booted(devices, "intel_iommu=on iommu.strict=1") as vm:
        assert vm.run("cat /sys/class/nvme/nvme0/device/iommu_group/type") == "DMA"
        for via in WAYS:
            stress_fast(vm, via=via, batches=4, seed=11)
            assert vm.hht("read", DISK, "512:32768:512", "65536:4096", via=via)[0] < 0
        no_mapping_is_left(vm, flavor)


@pytest.mark.slow
def test_11_a_small_bounce_pool(booted, flavor, image):
    with booted(drives.nvme(image), "swiotlb=256,force") as vm:
        stress_fast(vm, via="uring", batches=8, depth=1, count=4)
        for via in WAYS:
            with vm.counting() as moved:
                total = vm.hht("stress", DISK, via=via, batches=3, count=96)
            assert total["failed"] == 0
            assert moved["fast_segments"] > moved["redone_segments"] > 0

        # A leak would have used the pool up.
        with vm.counting() as moved:
            assert vm.hht("read", DISK, *pages(120)) == all_read(120)
        assert moved == {"batches": 1, "fast_segments": 120}
        no_mapping_is_left(vm, flavor)
