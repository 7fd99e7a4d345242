"""Fixtures for every test: running lab VMs, and the built tools."""

from contextlib import contextmanager

import pytest
from hypothesis import settings

from hitchhike.builds import apps
from hitchhike.hosts.host import connect
from hitchhike.lab import qemu, vm

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@contextmanager
def booted(flavor):
    with vm.running(qemu.build(flavor)) as spec, connect(spec) as host:
        yield host


@pytest.fixture(scope="session")
def lab():
    """The lab VM. A test may write to ssd1, and must leave ssd0 as it is."""
    with booted("lab") as host:
        yield host


@pytest.fixture(scope="session")
def stock_lab():
    """The lab VM on a kernel without the series."""
    with booted("stock") as host:
        yield host


@pytest.fixture(scope="session")
def apps_prefix():
    return apps.build()
