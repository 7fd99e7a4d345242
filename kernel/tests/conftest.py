import shutil
import subprocess
from pathlib import Path

import filesystems
import pytest
from rigs import PLAIN, Bench

from hitchhike.builds import system
from hitchhike.model import drive_models

pytest.register_assert_rewrite("checks")

GUEST = Path(__file__).parent / "guest"
FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--kernel", default="lab", choices=["lab", "debug"], help="flavor to test")
    parser.addoption("--drive-model", choices=list(drive_models.NAMED), help="for every NVMe drive")


def pytest_configure(config):
    config.addinivalue_line("markers", "rig(rig): the machine that `vm` is, if not rigs.PLAIN")


def rig_of(item):
    marker = item.get_closest_marker("rig")
    return marker.args[0] if marker else PLAIN


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Run the tests of one rig together, so that they share a boot."""
    rigs = list(dict.fromkeys(map(rig_of, items)))
    items.sort(key=lambda item: rigs.index(rig_of(item)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.stash[FAILED] = True
    return report


@pytest.fixture(scope="session")
def flavor(request):
    return request.config.getoption("--kernel", "lab")


@pytest.fixture
def debug_kernel(flavor):
    if flavor != "debug":
        pytest.skip("needs an option of the debug kernel: run `make test-kernel`")


def compile_step(source, bytecode):
    target = ["-target", "bpf", "-mcpu=v3", "-ffreestanding"]
    subprocess.run(["clang", "-O2", *target, "-c", source, "-o", bytecode], check=True)
    code_alone = ["-I", "elf64-little", "-O", "binary", "-j", ".text"]
    subprocess.run(["objcopy", *code_alone, bytecode], check=True)


@pytest.fixture(scope="session")
def initramfs(tmp_path_factory):
    system.require("tests")
    root = tmp_path_factory.mktemp("initramfs") / "root"
    for name in ("bin", "dev", "mnt", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    for script, name in ("init.sh", "init"), ("find-disk.sh", "bin/find-disk"):
        shutil.copyfile(GUEST / script, root / name)
        (root / name).chmod(0o755)
    flags = ["-O2", "-static", "-s", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
    sources = sorted(GUEST.glob("*.c"))
    subprocess.run(["gcc", *flags, *sources, "-luring", "-o", root / "bin/hht"], check=True)
    compile_step(GUEST / "walk.c", root / "walk.bpf")
    archive = root.with_suffix(".cpio")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    pack = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", "-O", archive]
    subprocess.run(pack, input=names, text=True, cwd=root, check=True)
    return archive


@pytest.fixture(scope="session")
def drive_model(request):
    return drive_models.NAMED.get(request.config.getoption("--drive-model", None))


@pytest.fixture(scope="session")
def bench(flavor, initramfs, tmp_path_factory, drive_model):
    bench = Bench(flavor, initramfs, tmp_path_factory, drive_model)
    yield bench
    bench.shut_down()


@pytest.fixture
def vm(bench, request):
    """The test's rig, running. It goes on to the next test only if it is known to be sound."""
    machine = bench.machine(rig_of(request.node))
    yield machine
    sound = False
    try:
        if FAILED not in request.node.stash:
            machine.restore()
            machine.check_health()
            sound = True
    finally:
        if not sound:
            bench.shut_down()


@pytest.fixture(params=filesystems.KINDS)
def filesystem(request):
    return request.param


@pytest.fixture
def mounted(vm, filesystem):
    """Has each file system on /mnt in turn, with no file of an earlier test."""
    filesystems.mount(vm, filesystem)
    vm.afterwards(filesystems.unmount, vm)
    vm.afterwards(vm.run, f"rm -f {filesystems.FILE}*")


@pytest.fixture
def no_mapping_is_left(vm, flavor):
    """Only the debug kernel has a list of them."""
    if flavor == "debug":
        dump = "/sys/kernel/debug/dma-api/dump"
        vm.afterwards(vm.wait_until, f"test -e {dump} && ! grep -q 'nvme.*DMA_FROM_DEVICE' {dump}")
