"""Debian 13 under UEFI, with /boot on md RAID 1. The tests follow on each other."""

import base64
import shutil

import build_host
import pytest
import server
import steps
from server_image import Installation

from hitchhike.builds import apps

pytestmark = pytest.mark.slow

UEFI = Installation("trixie", uefi=True)
# What the lean configuration lacks for this machine.
OPTIONS = "EFI EFI_STUB EFIVAR_FS VFAT_FS NLS_CODEPAGE_437 NLS_ISO8859_1"


@pytest.fixture(scope="module")
def box(boot_with_builder, lean_config, tmp_path_factory):
    disks = server.create(tmp_path_factory.mktemp("server"), installation=UEFI)
    root = build_host.unpack(tmp_path_factory.mktemp("builder"), "trixie")
    with (
        build_host.running(root, "debian13") as builder,
        boot_with_builder(disks, UEFI, builder) as box,
    ):
        box.defaults["hitchhike_kernel_base_config"] = str(lean_config)
        box.defaults["hitchhike_kernel_config"] = dict.fromkeys(OPTIONS.split(), "y")
        box.configure()
        box.run("update-grub")
        box.stock, box.before = box.run("uname -r"), box.run(steps.BOOT)
        yield box
    shutil.rmtree(root)


def test_it_is_provisioned(box, cli, experiment):
    assert box.run("ls -d /sys/firmware/efi && findmnt -no SOURCE /boot | grep /dev/md")
    done = cli("provision", *steps.on_server(box))
    print(done.stderr)
    assert "-hitchhike-" in box.run("uname -r") and "verified on the fast path" in done.stderr
    assert {*box.run("ls /opt/hitchhike/bin").split()} >= {*apps.applications()}
    steps.check_the_fast_path(box, cli, experiment)
    steps.check_a_second_provision(box, cli)


def test_the_bridge_that_it_built_loads_on_debian_12(box, lab):
    launcher, library = "bin/hitchhike-bridge", "lib/libhitchhike-bridge.so"
    packed = box.run(f"tar -C /opt/hitchhike -cz {launcher} {library} | base64")
    prefix = lab.run(["mktemp", "-d"]).stdout.strip()
    lab.run(["tar", "-C", prefix, "-xz"], data=base64.b64decode(packed))
    assert "Debian 14" in lab.run(["grep", "-ao", "GCC: ([^)]*", f"{prefix}/{library}"]).stdout
    maps = lab.run([f"{prefix}/{launcher}", "--files", "/usr", "--", "cat", "/proc/self/maps"])
    assert library in maps.stdout


def test_a_trial_that_panics_is_booted_only_once(box, cli):
    default = box.run("uname -r")
    box.configure(hitchhike_kernel_arguments=["init=/bin/false"])
    said = cli("provision", *steps.on_server(box), code=1).stderr
    box.configure()
    assert f"came back by itself on the old kernel, {default}" in said and "panicked" in said
    assert box.vm.console.read_text(errors="replace").count("Kernel panic - not syncing") == 1
    assert "init=" not in box.run("cat /proc/cmdline")


def test_a_rollback_restores_the_machine(box, cli):
    steps.check_a_rollback(box, cli, box.stock, box.before)
