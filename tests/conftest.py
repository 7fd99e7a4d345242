"""Fixtures for every test: running lab VMs, and the built tools."""

import os
import subprocess
import sys
from contextlib import contextmanager
from textwrap import dedent

import pytest
from hypothesis import settings

from hitchhike.builds import apps
from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm
from hitchhike.model import paths
from hitchhike.model.drive_models import Model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_lock(tmp_path_factory):
    """Keeps `--local` tests from waiting for the user's own runs, and those for us."""
    os.environ["HITCHHIKE_LOCK_DIR"] = str(tmp_path_factory.mktemp("locks"))


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    """Keeps what the commands of `--local` tests write out of the user's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@contextmanager
def booted(machine):
    with vm.running(machine) as spec, connect(spec) as host:
        yield host


@pytest.fixture(scope="session")
def lab():
    """The lab VM. A test may write to ssd1, and must leave ssd0 as it is."""
    with booted(hardware.build("lab")) as host:
        yield host


@pytest.fixture(scope="session")
def stock_lab():
    """The lab VM on a kernel without the series."""
    with booted(hardware.build("stock")) as host:
        yield host


@pytest.fixture(scope="module")
def computing_lab():
    """A lab VM whose drives can run the steps of chains, on one core."""
    with booted(hardware.modelled(hardware.build(), Model("optane cores=1"))) as host:
        yield host


@pytest.fixture(scope="session")
def own_lab_cache(tmp_path_factory):
    """A cache with the user's builds, for a `lab up` beside any VM that the user has up."""
    hardware.build()
    cache = tmp_path_factory.mktemp("cache")
    for entry in paths.cache().iterdir():
        if entry.name not in ("lab-vm", "locks"):
            (cache / entry.name).symlink_to(entry)
    return cache


@pytest.fixture(scope="session")
def apps_prefix():
    return apps.build()


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in an empty folder, and checks its exit code and manners."""

    def run(*arguments, code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "hitchhike", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"HITCHHIKE_TRACEBACK": "1"} | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def experiment(tmp_path):
    """Writes an experiment file: two lines of head, then the given text."""

    def write(text, workload="fio"):
        path = tmp_path / "experiment.yaml"
        path.write_text(f"version: 1\nworkload: {workload}\n{dedent(text).lstrip()}")
        return path

    return write
