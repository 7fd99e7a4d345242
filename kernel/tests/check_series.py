"""How the series builds. Too slow for `make test`, so pytest finds it only by name."""

import re
import subprocess

import pytest

from hitchhike.builds import cache, debian, kbuild, patches, sources, system
from hitchhike.model import kconfig

SERIES = kbuild.our_series()
OUR_SYMBOL = re.compile(r" (\w) (\w*(?:hitchhike|carrier|stage|blk_chain)\w*)$", re.MULTILINE)

# On top of tinyconfig: all that the series touches, as modules where it can be.
MODULAR = {
    **dict.fromkeys(["BLK_DEV_NVME", "EXT4_FS", "XFS_FS"], "m"),
    **dict.fromkeys(["BLK_DEV_DM", "BLK_DEV_MD", "MD_RAID0"], "m"),
    **dict.fromkeys(["64BIT", "SMP", "MODULES", "SYSFS", "PROC_FS", "PROC_SYSCTL", "WERROR"], "y"),
    **dict.fromkeys(["BLOCK", "MD", "PCI", "NVME_MULTIPATH", "AIO", "IO_URING"], "y"),
    **dict.fromkeys(["CGROUPS", "BLK_CGROUP", "BLK_CGROUP_IOLATENCY", "BLK_DEV_THROTTLING"], "y"),
    **dict.fromkeys(["DEBUG_FS", "BLK_DEBUG_FS", "DEBUG_KERNEL", "DMA_API_DEBUG"], "y"),
}


class Tree:
    def __init__(self, pristine, folder):
        self.pristine, self.path, self.log = pristine, folder / "linux", folder / "build.log"
        system.run(["cp", "-a", "--reflink=auto", pristine, self.path], self.log)

    def make(self, *targets):
        system.run(["make", system.jobs(), "ARCH=x86_64", *targets], self.log, cwd=self.path)

    def prepare(self, series, symbol, bpf="y"):
        patches.sync(self.path, self.pristine, series, self.log)
        config = self.path / ".config"
        if not config.exists():
            self.make("tinyconfig")
        wanted = MODULAR | {"HITCHHIKE": symbol, "BPF_SYSCALL": bpf}
        config.write_text(kconfig.render(kconfig.parse(config.read_text()) | wanted))
        self.make("olddefconfig")
        kconfig.verify(wanted, kconfig.parse(config.read_text()))

    def compile(self, series, symbol="y"):
        """Compile the files that these patches touch; each new symbol they use must be there."""
        self.prepare(series, symbol)
        text = "".join(patch.read_text() for patch in series)
        stems = set(re.findall(r"^\+\+\+ b/(\S+)\.c$", text, re.MULTILINE))
        objects = [f"{s}.o" for s in sorted(stems) if symbol == "y" or "hitchhike" not in s]
        self.make(*objects)
        listing = subprocess.check_output(["nm", "-g", *objects], cwd=self.path, text=True)
        ours = OUR_SYMBOL.findall(listing)
        defined = {name for kind, name in ours if kind != "U"}
        assert {name for _, name in ours} == defined
        return defined


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    made = Tree(sources.linux(), tmp_path_factory.mktemp("series"))
    yield made
    subprocess.run(["rm", "-rf", made.path], check=True)


def test_with_the_symbol_off_nothing_of_it_is_built(tree):
    assert tree.compile(SERIES, "n") == set()


@pytest.mark.parametrize("count", range(1, len(SERIES) + 1), ids=[p.name[:4] for p in SERIES])
def test_each_patch_builds_without_the_later_ones(tree, count):
    assert tree.compile(SERIES[:count])


@pytest.mark.parametrize("bpf", ["y", "n"])
def test_a_whole_kernel_links_with_the_drivers_and_file_systems_as_modules(tree, bpf):
    tree.prepare(SERIES, "y", bpf)
    tree.make("vmlinux", "modules")
    nvme = subprocess.check_output(["nm", "-u", tree.path / "drivers/nvme/host/nvme.ko"], text=True)
    assert ("blk_chain_" in nvme) == (bpf == "y")
    drivers = ("drivers/nvme/host/nvme", "drivers/md/dm-mod", "drivers/md/md-mod")
    for module in (*drivers, "fs/ext4/ext4", "fs/xfs/xfs"):
        needs = subprocess.check_output(["nm", "-u", tree.path / f"{module}.ko"], text=True)
        assert re.search("blk_carrier_start|blk_hitchhike_survey_member|iomap_hitchhike_map", needs)


def test_it_applies_to_trixie_and_compiles(tmp_path):
    def fetch(folder, log):
        debian.download_package(sources.LINUX_PACKAGE, tmp_path / "linux.deb", log, "trixie")
        system.run(["dpkg-deb", "--extract", tmp_path / "linux.deb", tmp_path], log)
        archive = tmp_path / f"usr/src/{sources.LINUX_PACKAGE}.tar.xz"
        system.run(["tar", "-xf", archive, "--strip-components=1", "-C", folder], log)

    pristine = cache.entry("linux-trixie", "debian", "Fetching trixie's Linux", fetch)
    trixie = Tree(pristine, tmp_path)
    assert trixie.compile(SERIES)
    subprocess.run(["rm", "-rf", trixie.path], check=True)
