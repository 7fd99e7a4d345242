"""Submitters that leave, or take things away, while reads are in flight (fault 16)."""

import signal

import pytest
from checks import stress_fast, wait_until_idle
from drives import DISK, WAYS
from jobs import hht_line

pytestmark = pytest.mark.slow


def abandon(vm, via, action):
    vm.throttle(40)
    with vm.counting() as moved:
        status, output = vm.status(hht_line("abandon", DISK, action, via=via, count=16) + "; exit")
    assert status == (128 + signal.SIGKILL if action == "kill" else 0), output
    assert moved == {"batches": 1, "fast_segments": 16}
    wait_until_idle(vm)
    vm.throttle(0)
    stress_fast(vm, via=via, batches=1, count=8)


@pytest.mark.parametrize("action", ["kill", "destroy", "munmap", "close"])
@pytest.mark.parametrize("via", WAYS)
def test_16_nothing_is_used_after_it_is_freed(vm, via, action):
    abandon(vm, via, action)


@pytest.mark.parametrize("via", [via for via in WAYS if "fixed" in via])
def test_16_buffers_and_files_may_be_unregistered(vm, via):
    abandon(vm, via, "update")
    # This waits for the reads, which on a polled ring nobody would then reap, on any kernel.
    if "iopoll" not in via:
        abandon(vm, via, "unregister")
