"""What may be written, and what is filled. tests/provision has swap, LVM and RAID in use."""

import json
import os
import pty
import subprocess
import sys

import pytest

import hitchhike
from hitchhike.hosts import inventory as inventories
from hitchhike.hosts.guard import Guard
from hitchhike.hosts.inventory import DeviceSpec
from hitchhike.hosts.usage import usage
from hitchhike.lab import hardware
from hitchhike.model.errors import RefusedError
from hitchhike.operations.detached import follow
from hitchhike.operations.detached.start import start
from hitchhike.operations.run import Request, prepared, run
from hitchhike.operations.where import Where
from hitchhike.results import rundir
from hitchhike.runner import fill

WRITE = "params: {rw: randwrite, ios: 64, depth: 4}"
READ = "params: {ios: 64, depth: 4}"


def yes(_warning, _word):
    return True


@pytest.fixture
def loop(guest):
    """A loop device in the VM, full of random bytes."""
    make = "head -c 8M /dev/urandom >/run/disk && losetup --partscan --find --show /run/disk"
    path = guest.run(make).stdout.strip()
    yield path
    guest.run(f"umount -q /mnt; : >/etc/fstab; losetup -d {path}; rm /run/disk")
    guest.run("rm -f /var/lib/hitchhike/drives/*disk")


@pytest.fixture
def attempt(experiment, guest, inventory, tmp_path):
    def go(text, path, workload="fio", erase=True, **flags):
        hosts = inventory(hitchhike_devices={"ssd0": {"id": path, "erase": erase}})
        out = tmp_path / f"out{len(list(tmp_path.glob('out*')))}"
        return run(Request(experiment(text, workload), out), Where(hosts, **flags))

    return go


@pytest.fixture
def refused(attempt, guest):
    def check(words, text, path, **options):
        checksum = f"blockdev --flushbufs {path}; head -c 8M {path} | cksum"
        before = guest.run(checksum).stdout
        with pytest.raises(RefusedError, match=words):
            attempt(text, path, **options)
        assert guest.run(checksum).stdout == before

    return check


@pytest.mark.parametrize(
    ("text", "workload"),
    [
        (WRITE, "fio"),
        ("params: {filesystem: ext4, size: 1MiB}", "reads"),
        ("params: {fio: {rw: trim}}", "fio"),
        ("params: {precondition: true}", "fio"),
        ("command: {run: 'true {device}'}", "command"),
    ],
)
def test_nothing_is_written_without_erase(refused, loop, text, workload):
    refused("lacks `erase: true`", text, loop, workload=workload, erase=False, confirm=yes)


def test_the_root_disk_is_refused(attempt):
    with pytest.raises(RefusedError, match="/dev/vda is mounted on /"):
        attempt(WRITE, "/dev/vda", confirm=yes)


def test_a_drive_with_a_mounted_partition_is_refused(guest, loop, refused):
    guest.run(f"addpart {loop} 1 2048 8192; mkfs.ext4 -q {loop}p1; mount -oro {loop}p1 /mnt")
    refused("p1 is mounted on /mnt", WRITE, loop, confirm=yes)
    refused("fill the drive, which is in use", READ, loop, confirm=yes)
    guest.run(f"umount /mnt; echo {loop}p1 /boot ext4 noauto > /etc/fstab")
    refused("in /etc/fstab for /boot", WRITE, loop, confirm=yes)


def test_a_foreign_file_system_is_lost_only_to_a_typed_word(
    experiment, guest, inventory, loop, refused, tmp_path
):
    guest.run(f"mkfs.ext4 -q -L thesis {loop}")
    refused("holds ext4 'thesis'", READ, loop)
    hosts = inventory(hitchhike_devices={"ssd0": {"id": loop, "erase": True}})
    for answer, code in (("yes", 2), ("ssd0", 0)):
        assert "thesis" in guest.run(["wipefs", loop]).stdout
        ours, theirs = pty.openpty()
        os.write(ours, f"{answer}\n".encode())
        command = [sys.executable, "-m", "hitchhike", "run", experiment(WRITE), "-i", hosts]
        assert subprocess.run(command, cwd=tmp_path, stdin=theirs).returncode == code
        os.close(ours)
        os.close(theirs)
    assert not guest.run(["wipefs", loop]).stdout


def test_a_drive_that_an_earlier_trial_mounted_is_not_written(attempt, loop):
    line = "mkfs.ext4 -qF {device} && mount {device} /mnt"
    text = f"repeat: 2\ncommand: {{run: 'true', cleanup: '{line}'}}"
    first, second = attempt(text, loop, "command").records
    assert (first.status, second.status) == ("ok", "failed") and "mounted on /mnt" in second.reason


def test_a_drive_is_filled_once_and_again_after_it_has_lost_its_data(attempt, guest, loop, capfd):
    def fills(**options):
        (record,) = attempt(READ, loop, "reads", **options).records
        return "Filling" in capfd.readouterr().err, record.filled

    assert fills(erase=False) == (False, False)
    assert [fills(), fills()] == [(True, True), (False, True)]
    guest.run(["blkdiscard", "-f", loop])
    assert fills() == (True, True)


def test_a_drive_is_preconditioned_once(attempt, loop, capfd, monkeypatch):
    # An emulated drive on a busy machine may never settle.
    monkeypatch.setattr(fill, "is_steady", lambda rates: len(rates) == 2 and min(rates) > 0)
    for rounds in (2, 0):
        result = attempt("params: {precondition: true, ios: 64, verify: true}", loop, "reads")
        assert capfd.readouterr().err.count("Preconditioning") == rounds
        assert result.records[0].metrics["verified"] == 64
        assert result.provenance("lab")["drives"]["ssd0"]["filled_steady"]


def test_results_say_that_a_drive_was_not_filled(cli, attempt, loop):
    result = attempt(READ, loop, "reads", erase=False)
    assert not hitchhike.load(result.path).filled[0]
    assert "not filled" in cli("show", result.path).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="a loop device takes root")
def test_local_runs_pass_the_same_guard(cli, experiment, tmp_path):
    (tmp_path / "disk").write_bytes(contents := os.urandom(1 << 20))
    made = subprocess.run(
        ["losetup", "-f", "--show", tmp_path / "disk"], capture_output=True, text=True
    )
    if made.returncode:
        pytest.skip(made.stderr)
    try:
        text = f"params: {{device: {made.stdout.strip()}, fio: {{readwrite: randrw}}, ios: 64}}"
        assert "erase: true" in cli("run", experiment(text), "--local", "--yes", code=2).stderr
    finally:
        subprocess.run(["losetup", "-d", made.stdout.strip()], check=True)
    assert (tmp_path / "disk").read_bytes() == contents


def test_devices_lists_drives_and_adds_the_unused_ones(cli, inventory):
    path = inventory(hitchhike_devices={"ssd0": {"id": hardware.DRIVES["ssd1"], "erase": True}})
    path.write_text(f"# Mine.\n{path.read_text()}")
    rows = json.loads(cli("devices", "-i", path, "--write", "--format=json").stdout)
    assert {row["id"] for row in rows if row["in_use"]} == {"/dev/vda", "/dev/vdb"}
    assert inventories.load(path)[0].devices == {
        "ssd0": DeviceSpec(hardware.DRIVES["ssd1"], erase=True),
        "ssd1": DeviceSpec(hardware.DRIVES["ssd0"], erase=False),
    }
    written = path.read_text()
    assert "mounted on /" in cli("devices", "-i", path, "--write").stdout
    assert written.startswith("# Mine.") and path.read_text() == written


@pytest.fixture
def only_ssd0(experiment, inventory, lab_variables, tmp_path):
    """Prepares a run for which the lab's ssd1 is kept."""
    drives = lab_variables["hitchhike_devices"]

    def begin(text, workload="command", **variables):
        kept = drives | {"ssd1": drives["ssd1"] | {"erase": False}}
        hosts = inventory(hitchhike_devices=kept, **variables)
        return prepared(Request(experiment(text, workload), tmp_path / "out"), Where(hosts))

    return begin


def test_a_character_device_stands_for_its_drive(guest):
    ssd0, ssd1 = guest.resolve("ssd0"), guest.resolve("ssd1")
    controller = ssd1.path.rpartition("n")[0]
    for node in (ssd1.generic, controller):
        assert [named.device for named in Guard().named(guest, [node])] == ["ssd1"]
    holder = guest.run(f"exec 3<>{ssd1.generic}; sleep 600 >&- 2>&- & echo $!").stdout.strip()
    try:
        assert f"character device of {ssd1.path} is open" in usage(guest, ssd1).uses[0]
        assert not usage(guest, ssd0).uses
    finally:
        guest.run(["kill", holder])


def test_a_kept_drive_is_not_lent_to_spdk_or_reached_by_its_character_device(guest, only_ssd0):
    spdk = {"hitchhike_spdk_fio": "/bin/true", "hitchhike_spdk_plugin": "/bin/true"}
    for text, workload in (
        ("params: {engine: spdk, device: ssd1}", "fio"),
        (f"command: {{run: 'true --disk={guest.resolve('ssd1').generic}'}}", "command"),
    ):
        with pytest.raises(RefusedError, match="erase: true"), only_ssd0(text, workload, **spdk):
            pass


@pytest.mark.slow
def test_a_detached_run_checks_each_trial_on_the_host(experiment, inventory, guest, loop, tmp_path):
    hosts = inventory(hitchhike_devices={"ssd0": {"id": loop, "erase": True}})
    text = f"repeat: 2\ncommand: {{run: 'mkfs.ext4 -qF {loop} && mount {loop} /mnt'}}"
    out, _ = start([Request(experiment(text, "command"), tmp_path / "out")], Where(hosts))
    ended = 'grep -qE \'"phase": "(finished|failed)\' ~/.local/state/hitchhike/*/state.json'
    guest.run(f"until {ended}; do sleep 1; done", timeout=600)
    follow.fetch(out, Where())
    first, second = rundir.read(out).records
    assert first.status == "ok" and "mounted on /mnt" in second.reason
