"""Builds for servers that need no VM: Debian's own configuration, and a build host over SSH."""

import lzma
import platform
import re
from pathlib import Path

import pytest
import ssh_server
import steps

from hitchhike.builds import (
    cache,
    debian,
    kbuild,
    server_kernel,
    sources,
    system,
    trees,
    trimming,
)
from hitchhike.model import kconfig, paths

pytestmark = pytest.mark.slow

TRACING = ("FTRACE", "FTRACE_SYSCALLS", "EVENT_TRACING", "BPF_EVENTS", "UPROBE_EVENTS")
# Files that do not compile without an option that Debian leaves off.
OPTIONAL = {"block/blk-iolatency": "BLK_CGROUP_IOLATENCY", "kernel/dma/debug": "DMA_API_DEBUG"}


@pytest.fixture
def debian_config():
    def download(directory, log):
        debian.download_package("linux-config-6.1", directory / "config.deb", log)
        system.run(["dpkg-deb", "--extract", "config.deb", "."], log, cwd=directory)

    entry = cache.entry("debian-config", debian.SUITE, "Downloading Debian's config", download)
    return lzma.decompress(next(entry.rglob("config.amd64_none_amd64.xz")).read_bytes()).decode()


def test_debians_configuration_takes_our_fragment_and_compiles_our_files(debian_config, tmp_path):
    pristine, series, log = sources.linux(), kbuild.our_series(), tmp_path / "log"
    tree = cache.folder(f"objects/{pristine.name}") / "debian"
    base = debian_config + 'CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/missing.pem"\n'
    assert kconfig.parse(base)["DEBUG_INFO_BTF"] == "y"
    with cache.locked("kernel-debian"):
        if not tree.is_dir():
            trees.clone(pristine, tree, log)
        kbuild.prepare(tree, pristine, server_kernel.recipe(base), log)
        options = kconfig.parse((tree / "build/.config").read_text())
        assert "DEBUG_INFO" not in options and options["BLK_DEV_NVME"] == "m"
        assert [options[name] for name in TRACING] == ["y"] * len(TRACING)

        touched = {
            name
            for patch in series
            for name in re.findall(r"\+\+\+ b/(\S+)\.c\n", patch.read_text())
        }
        touched -= {name for name, option in OPTIONAL.items() if options[option] == "n"}
        objects = [f"{name}.o" for name in sorted(touched)]
        kbuild.make(tree, log, *objects, "certs/")
        assert len(objects) > 15 and all((tree / "build" / name).exists() for name in objects)
        assert "warning:" not in log.read_text().partition("certs/\n")[2]


def configured(base, folder):
    """Return what Kconfig makes of a configuration."""
    (folder / ".config").write_text(kconfig.render(base))
    kbuild.make(sources.linux(), folder / "log", f"O={folder}", "olddefconfig")
    return kconfig.parse((folder / ".config").read_text())


def test_drivers_of_absent_hardware_are_left_out_and_nothing_else(debian_config, tmp_path):
    base, loaded = server_kernel.recipe(debian_config).base, ["i40e", "mlx5_core", "ahci"]
    trimmed = trimming.trimmed(base, loaded, sources.linux())
    whole, left = (configured(config, tmp_path) for config in (base, trimmed))
    stay = """
        I40E MLX5_CORE SATA_AHCI BLK_DEV_NVME EXT4_FS XFS_FS BTRFS_FS NFS_FS VFAT_FS OVERLAY_FS
        BLK_DEV_LOOP BLK_DEV_DM DM_CRYPT MD_RAID1 MD_RAID456 CRYPTO_XTS VFIO_PCI UIO_PCI_GENERIC
        CPU_FREQ_GOV_ONDEMAND
        BONDING VLAN_8021Q BRIDGE VETH TUN NF_TABLES USB_XHCI_PCI USB_HID USB_STORAGE BLK_DEV_SD
    """
    assert {name: left.get(name) for name in stay.split()} == dict.fromkeys(stay.split(), "m")
    for name in ("IXGBE", "DRM_AMDGPU", "SND_HDA_INTEL", "CFG80211", "BT", "MEGARAID_SAS"):
        assert (whole[name], left.get(name, "n")) == ("m", "n"), name
    assert [*left.values()].count("m") < [*whole.values()].count("m") / 3
    assert trimming.trimmed(base, loaded[::-1], sources.linux()) == trimmed


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"ON": "n"}, "OFF"),
        ({"ON": "y"}, "ON"),
        ({"ON": "n", "ON_INTGPU_OFF": "y", "OFF": "n"}, "ON_INTGPU_OFF"),
        ({"ON": "n", "ON_INTGPU_OFF": "n", "OFF": "y"}, "OFF"),
    ],
    ids=["ubuntu-22.04", "ubuntu-24.04", "debian", "debian-off"],
)
def test_the_iommu_is_on_or_off_as_the_host_had_it(debian_config, tmp_path, theirs, ours):
    start = "INTEL_IOMMU_DEFAULT_"
    base = {n: v for n, v in kconfig.parse(debian_config).items() if not n.startswith(start)}
    base |= {start + name: value for name, value in theirs.items()}
    final = configured(server_kernel.recipe(kconfig.render(base)).base, tmp_path)
    assert [name for name in final if name.startswith(start) and final[name] == "y"] == [
        start + ours
    ]


@pytest.fixture
def sshd(tmp_path):
    """Yields the variables of this machine as an SSH host, through an sshd of the test's own."""
    with ssh_server.running(tmp_path / "sshd") as server:
        (server.folder / "authorized").write_text(ssh_server.keygen(tmp_path / "key"))
        (tmp_path / "known").write_text(server.known())
        yield {
            "ansible_host": "127.0.0.1",
            "ansible_port": server.port,
            "ansible_ssh_private_key_file": str(tmp_path / "key"),
            "ansible_ssh_common_args": f"-F/dev/null -oUserKnownHostsFile={tmp_path}/known",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_remote_tmp": str(tmp_path / "remote"),
        }


@pytest.mark.parametrize("builder", ["node", "other"])
def test_a_host_builds_for_itself_or_another(sshd, lean_config, tmp_path, builder):
    """The build host shares our cache, to save compiling."""
    patch, base = Path(__file__).with_name("fault.patch"), lean_config.read_text()
    expected = server_kernel.build(server_kernel.recipe(base, patches=[patch]))
    release = platform.freedesktop_os_release()
    request = steps.kernel_request(
        f"{release['ID']} {release['VERSION_ID']}",
        base,
        patches=[str(patch)],
        same_source_as=sources.linux_key(),
        same_compiler_as=kconfig.parse(base)["CC_VERSION_TEXT"].strip('"'),
    )
    variables = {
        "ansible_become": False,
        "hitchhike_build_host": builder,
        "hitchhike_build_dir": str(paths.cache()),
        "preflight_check": "--check",  # Keeps apt from installing anything on this machine.
        "build_incoming": str(tmp_path / "incoming"),
        "build_request": request,
    }
    steps.run_the_build_role(tmp_path, {"node": sshd, "other": sshd}, variables)
    assert (tmp_path / "incoming" / expected.name).read_bytes() == expected.read_bytes()
    assert not list((tmp_path / "remote").iterdir())
