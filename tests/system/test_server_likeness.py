"""The lab as hard as a server: IOMMU modes, volumes, and files of many extents."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hitchhike
from hitchhike.hosts import mounts
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import from_variables
from hitchhike.lab import hardware, vm
from hitchhike.model.units import GIB, KIB, MIB
from hitchhike.results import rundir
from hitchhike.runner import fill, volume

STANDING = "ls /sys/block/nvme*/holders | grep -E '^(dm-|md)'"


@pytest.fixture(scope="module")
def lab_variables():
    """A VM of our own, since these tests need both drives' stamps and then destroy them."""
    with vm.started(hardware.build()) as started:
        yield started.variables


@pytest.fixture(scope="module")
def guest(lab_variables):
    with connect(from_variables("lab", lab_variables)) as host:
        yield host


def raw(path, name):
    """Return a file of each trial's raw output, in the order of the cells."""
    run = rundir.read(path)
    records = sorted(run.records, key=lambda record: record.cell)
    return [(run.raw(record) / name).read_text() for record in records]


def test_fio_is_on_the_fast_path_of_a_default_server(cli, experiment, tmp_path):
    text = """
        params: {iommu: lazy, volume: linear, filesystem: ext4, size: 16MiB, ios: 8192}
        matrix: {engine: [hitchhike-uring, hitchhike-aio]}
    """
    cli("run", experiment(text), "--out=out")
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.iommu) == ["lazy", "lazy"]
    assert (frame.fast_path_share >= 0.99).all()


def test_the_lab_boots_in_each_iommu_mode(cli, experiment, tmp_path):
    text = """
        command: {run: 'cat /sys/block/nvme0n1/device/device/iommu_group/type'}
        matrix: {iommu: [strict, passthrough]}
    """
    cli("run", experiment(text, "command"), "--out=out")
    assert raw(tmp_path / "out", "stdout") == ["DMA\n", "identity\n"]
    assert rundir.read(tmp_path / "out").provenance("lab")["iommu"] == "strict, passthrough"


def test_a_host_in_another_mode_skips_the_cell(cli, experiment, inventory, tmp_path):
    text = """
        params: {ios: 64, size: 1MiB}
        include: [{depth: 1, iommu: lazy}, {depth: 2, iommu: off}, {depth: 3}]
    """
    cli("run", experiment(text, "reads"), "-i", inventory(), "--out=out")
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.status) == ["skipped", "ok", "ok"] and "it is off" in frame.reason[0]
    assert list(frame.iommu) == ["lazy", "off", "off"]


def test_volumes_read_right_and_leave_the_drives_as_they_were(
    cli, experiment, inventory, guest, tmp_path
):
    text = """
        params: {device: [ssd0, ssd1], size: 8MiB, ios: 512, verify: true, rq_affinity: 2}
        matrix: {volume: [linear, stripe, raid0, none]}
    """
    heads = [f"head -c 1M {guest.resolve(name).path} | cksum" for name in ("ssd0", "ssd1")]
    arguments = ("run", experiment(text, "reads"), "-i", inventory())
    cli(*arguments, "--out=out")
    assert list(hitchhike.load(tmp_path / "out").verified) == [512] * 4
    checks = [re.search(r"--verify=(\w+)", line)[1] for line in raw(tmp_path / "out", "command")]
    assert checks == ["stamp", "pread", "pread", "stamp"]
    assert len({guest.run(head).stdout for head in heads}) == 1  # Both hold only their stamps.
    assert not guest.run(STANDING, check=False).stdout

    for settings in raw(tmp_path / "out", "settings")[:3]:
        assert settings.count("/nomerges 2\n") == 3 and settings.count("/rq_affinity 2\n") == 2
    known = rundir.read(tmp_path / "out").provenance("lab")
    chunks = {name: entry["chunk_size"] for name, entry in known["volumes"].items()}
    assert chunks == {
        "linear+ssd0+ssd1": None,
        "stripe+ssd0+ssd1": 65536,
        "raid0+ssd0+ssd1": 524288,
    }
    for drive in known["drives"].values():
        assert (drive["nomerges"], drive["during_trials"]["nomerges"]) == ("0", "2")


def test_every_drive_of_a_volume_passes_the_guard(cli, experiment, inventory, lab_variables):
    drives = lab_variables["hitchhike_devices"]
    kept = inventory(hitchhike_devices=drives | {"ssd1": drives["ssd1"] | {"erase": False}})
    path = experiment("params: {device: [ssd0, ssd1], volume: stripe}")
    assert re.search("ssd1: .* lacks `erase: true`", cli("run", path, "-i", kept, code=2).stderr)


def test_what_a_host_lacks_is_named(cli, experiment, inventory, guest):
    path = experiment("params: {device: [ssd0, ssd1], volume: raid0}")
    guest.run("mv /usr/sbin/mdadm /usr/sbin/mdadm.away")
    try:
        assert "apt-get install mdadm" in cli("run", path, "-i", inventory(), code=2).stderr
    finally:
        guest.run("mv /usr/sbin/mdadm.away /usr/sbin/mdadm")


def test_a_volume_has_the_layout_that_is_recorded(guest):
    """Each drive's stamps show which of its bytes an offset of the volume leads to."""
    drives = [guest.resolve(name) for name in ("ssd0", "ssd1")]
    for kind, leads_to in (
        ("linear", {MIB: MIB, GIB + 8: 8}),
        ("stripe", {64 * KIB + 8: 8, 128 * KIB: 64 * KIB}),
        ("raid0", {512 * KIB + 8: 8, MIB: 512 * KIB}),
    ):
        with volume.made(guest, volume.Layout(kind, drives)) as made:
            assert made.size == 2 * GIB
            for offset, stamp in leads_to.items():
                assert int(guest.run(f"od -An -tu8 -N8 -j{offset} {made.path}").stdout) == stamp


def test_writes_to_a_volume_void_its_drives_stamps(cli, experiment, inventory, guest):
    text = "params: {device: [ssd0, ssd1], volume: stripe, rw: randwrite, size: 4MiB, ios: 64}"
    cli("run", experiment(text), "-i", inventory())
    for name in ("ssd0", "ssd1"):
        assert fill.recall(guest, guest.resolve(name), 2 * MIB) == fill.Filling(2 * MIB)
    assert not guest.run(STANDING, check=False).stdout


@pytest.mark.parametrize(("kind", "layer"), [("linear", "device-mapper"), ("raid0", "raid0")])
def test_a_directory_is_traced_through_a_volume_to_its_drives(guest, kind, layer):
    drives = [guest.resolve(name) for name in ("ssd0", "ssd1")]
    for drive in drives:
        fill.remember(guest, drive, fill.Filling())
    with volume.made(guest, volume.Layout(kind, drives)) as made:
        guest.run(f"mkfs.ext4 -qF {made.path} 8M && mkdir /run/m && mount {made.path} /run/m")
        try:
            found = mounts.placement(guest, "/run/m")
        finally:
            guest.run(f"umount /run/m && rmdir /run/m && wipefs -qa {made.path}")
    assert (found.mount.filesystem, found.layers) == ("ext4", [layer])
    assert [device.name for device in found.devices] == [made.name]
    assert {disk.serial for disk in found.disks} == {drive.serial for drive in drives}


@pytest.fixture
def udev(guest):
    guest.run("/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1 && udevadm control --ping")
    yield
    guest.run("udevadm control --exit; rm -r /run/udev")


def test_files_on_volumes_have_their_extents(cli, experiment, inventory, guest, udev, tmp_path):
    text = """
        command:
          run: filefrag -v {device} && /opt/hitchhike/bin/reads --verify=stamp --ios=2048 {device}
        params: {device: [ssd0, ssd1], size: 8MiB, extents: 600}
        include: [{filesystem: ext4, volume: raid0}, {filesystem: xfs, volume: stripe}]
    """
    cli("run", experiment(text, "command"), "-i", inventory(), "--out=out")
    for listing in raw(tmp_path / "out", "stdout"):
        assert int(re.search(r"(\d+) extents found", listing)[1]) >= 600
        assert "unwritten" not in listing
    assert not guest.run(STANDING, check=False).stdout


def test_extents_that_cannot_be_had_fail_the_cell(cli, experiment, tmp_path):
    path = experiment("params: {directory: /dev/shm, size: 1MiB, extents: 8}", "reads")
    cli("run", path, "--local", "--out=out", code=1)
    assert "Use ext4 or XFS" in hitchhike.load(tmp_path / "out").reason[0]


def test_a_killed_run_leaves_no_volume(experiment, inventory, guest, tmp_path):
    text = """
        command: {run: 'touch /run/began; sleep 60 < {device}'}
        params: {device: [ssd0, ssd1], volume: raid0, filesystem: ext4, size: 1MiB}
    """
    command = ["run", experiment(text, "command"), "-i", inventory(), "--out", tmp_path / "out"]
    with subprocess.Popen([sys.executable, "-m", "hitchhike", *command]) as run:
        guest.run("until rm /run/began; do sleep 0.2; done")
        assert guest.run(STANDING).stdout
        run.send_signal(signal.SIGKILL)
    guest.run(f"while {STANDING}; do sleep 0.2; done", timeout=30)
    assert "/run/hitchhike" not in guest.read("/proc/mounts")


def test_premap_holds_for_its_trial_alone(cli, experiment, inventory, guest, tmp_path):
    sysctl = "/proc/sys/fs/hitchhike_premap"
    text = f"""
        command: {{run: 'cat {sysctl} && true {{n}}'}}
        include: [{{n: 1, premap: false}}, {{n: 2}}, {{n: 3, premap: false}}]
    """
    cli("run", experiment(text, "command"), "-i", inventory(), "--out=out")
    assert raw(tmp_path / "out", "stdout") == ["0\n", "1\n", "0\n"]
    assert f"{sysctl} 0\n" in raw(tmp_path / "out", "settings")[0]
    assert guest.read(sysctl) == "1\n"


def test_premap_is_refused_on_a_kernel_without_it(cli, experiment):
    if Path("/proc/sys/fs/hitchhike_premap").exists():
        pytest.skip("this machine's kernel has it")
    path = experiment("command: {run: 'true'}\nparams: {premap: false}", "command")
    assert "needs fs.hitchhike_premap" in cli("run", path, "--local", code=2).stderr
