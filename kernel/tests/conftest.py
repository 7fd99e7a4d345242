import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import drives
import pytest
from machine import Machine

from hitchhike.builds import kernel, system

GUEST = Path(__file__).parent / "guest"


def pytest_addoption(parser):
    parser.addoption("--kernel", default="lab", choices=["lab", "debug"], help="flavor to test")


@pytest.fixture(scope="session")
def flavor(request):
    return request.config.getoption("--kernel", "lab")


@pytest.fixture
def debug_kernel(flavor):
    if flavor != "debug":
        pytest.skip("needs an option of the debug kernel: run `make test-kernel`")


@pytest.fixture(scope="session")
def initramfs(tmp_path_factory):
    system.require("tests")
    root = tmp_path_factory.mktemp("initramfs") / "root"
    for name in ("bin", "dev", "mnt", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    shutil.copyfile(GUEST / "init.sh", root / "init")
    (root / "init").chmod(0o755)
    flags = ["-O2", "-static", "-s", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
    sources = sorted(GUEST.glob("*.c"))
    subprocess.run(["gcc", *flags, *sources, "-luring", "-o", root / "bin/hht"], check=True)
    archive = root.with_suffix(".cpio")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    pack = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", "-O", archive]
    subprocess.run(pack, input=names, text=True, cwd=root, check=True)
    return archive


@pytest.fixture(scope="session")
def booted(flavor, initramfs, tmp_path_factory):
    """A context manager that boots a machine, with merging on if the kernel has it."""

    def start(flavor, devices, append, disks, tries=3):
        folder, cpus = tmp_path_factory.mktemp("vm"), 3 if flavor == "debug" else 2
        machine = Machine(folder, kernel.build(flavor), initramfs, devices, append, cpus)
        try:
            machine.wait_for_boot(disks)
        except BaseException as error:
            machine.close()
            # Rarely, a boot dies in code that another CPU has just patched. The likely cause is
            # that QEMU 7.2, with a thread for each CPU, runs a stale translation of it.
            if tries == 1 or "Oops: int3" not in str(error):
                raise
            return start(flavor, devices, append, disks, tries - 1)
        return machine

    @contextmanager
    def boot(devices, append="", disks=(drives.DISK,), flavor=flavor, merging=True):
        append = f"nvme.poll_queues=2 {'sysctl.fs.hitchhike_auto=1' * merging} {append}"
        machine = start(flavor, devices, append, disks)
        try:
            yield machine
            machine.check_health()
        finally:
            machine.close()

    return boot


@pytest.fixture
def image(tmp_path):
    path = drives.stamped(tmp_path / "drive.img")
    yield path
    path.unlink()


@pytest.fixture(scope="session")
def shared_machine(booted, tmp_path_factory):
    image = drives.stamped(tmp_path_factory.mktemp("shared") / "drive.img")
    with booted(drives.nvme(image)) as machine:
        yield machine
    image.unlink()


@pytest.fixture
def vm(shared_machine):
    """A machine with one plain drive, for tests that leave both as they found them."""
    yield shared_machine
    shared_machine.throttle(0)
    shared_machine.check_health()
