"""`lab up`, and that VM as an ordinary host of an inventory."""

import os
import socket
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

import hitchhike
from hitchhike.lab import qemu
from hitchhike.model import paths

SHORT = "params: {ios: 512, engine: hitchhike-uring}"


@pytest.fixture(scope="module")
def lab_command(tmp_path_factory):
    """Runs `hitchhike lab` with the user's builds, but beside any VM that the user has up."""
    qemu.build()
    cache = tmp_path_factory.mktemp("cache")
    for entry in paths.cache().iterdir():
        if entry.name not in ("lab-vm", "locks"):
            (cache / entry.name).symlink_to(entry)

    def run(*arguments):
        return subprocess.check_output(
            [sys.executable, "-m", "hitchhike", "lab", *arguments],
            env=os.environ | {"HITCHHIKE_CACHE": str(cache)},
            stdin=subprocess.DEVNULL,
            text=True,
        )

    run("up")
    port = YAML().load(run("inventory"))["all"]["hosts"]["lab"]["ansible_port"]
    yield run
    run("down")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.fixture
def inventory(lab_command, tmp_path):
    """Writes the lab's inventory, with other variables or with more hosts like it."""

    def write(others=None, **variables):
        lab = YAML(typ="safe").load(lab_command("inventory"))["all"]["hosts"]["lab"] | variables
        hosts = {name: lab | changes for name, changes in (others or {}).items()} | {"lab": lab}
        YAML().dump({"all": {"hosts": hosts}}, tmp_path / "inventory.yaml")
        return tmp_path / "inventory.yaml"

    return write


def test_settings_hold_for_the_trial_and_are_restored(
    cli, experiment, inventory, lab_command, tmp_path
):
    queues, auto = "/sys/block/nvme*/queue/scheduler", "/proc/sys/fs/hitchhike_auto"
    lab_command("ssh", f"echo mq-deadline | tee {queues}; echo 1 > {auto}")
    show = f"cat {queues} {auto} /sys/block/nvme*/queue/{{nomerges,wbt_lat_usec}}"
    before = lab_command("ssh", show)
    path = experiment("params: {ios: 2048}\nmatrix: {engine: [auto-aio, libaio]}", "reads")
    cli("run", path, "-i", inventory(), "--out", "out")
    merged, baseline = hitchhike.load(tmp_path / "out").fast_path_share
    assert merged > 0.9 and baseline == 0
    assert lab_command("ssh", show) == before
    lab_command("ssh", f"echo none | tee {queues}; echo 0 > {auto}")


def test_a_formatted_drive_is_unmounted_and_filled_again(
    cli, experiment, inventory, lab_command, tmp_path
):
    writes = "params: {device: ssd1, filesystem: ext4, size: 8MiB, rw: randwrite, ios: 512}"
    cli("run", experiment(writes), "-i", inventory(), "--out", "written")
    assert hitchhike.load(tmp_path / "written").write_iops[0] > 0
    assert "nvme" not in lab_command("ssh", "cat /proc/mounts")

    reads = "params: {device: ssd1, size: 8MiB, ios: 8192, verify: true}"
    cli("run", experiment(reads, "reads"), "-i", inventory(), "--out", "read")
    assert "--verify=stamp" in (tmp_path / "read/hosts/lab/cell0-repeat1/command").read_text()
    assert hitchhike.load(tmp_path / "read").filled[0]


def test_a_drive_without_erase_is_not_written(cli, experiment, inventory, lab_command):
    path = inventory(hitchhike_devices={"ssd0": {"id": qemu.DRIVES["ssd0"]}})
    checksum = "for drive in /dev/nvme?n1; do head -c 1M $drive | sha256sum; done"
    before = lab_command("ssh", checksum)
    for params in ("{rw: write, ios: 64}", "{filesystem: xfs, ios: 64}"):
        assert (
            "erase: true" in cli("run", experiment(f"params: {params}"), "-i", path, code=2).stderr
        )
    assert lab_command("ssh", checksum) == before


def test_a_failed_trial_loses_no_other(cli, experiment, inventory, tmp_path):
    text = "params: {ios: 64, size: 1MiB}\nmatrix: {directory: [/missing, /var/tmp]}"
    cli("run", experiment(text), "-i", inventory(), "--out", "out", code=1)
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.status) == ["failed", "ok"]
    assert "/missing" in frame.reason[0] and frame.iops.isna()[0]


def test_a_host_without_our_tools_is_given_them(cli, experiment, inventory, tmp_path):
    path = inventory(hitchhike_prefix="/nowhere")
    cli("run", experiment(SHORT, "reads"), "-i", path, "--out", "out")
    command = (tmp_path / "out/hosts/lab/cell0-repeat1/command").read_text()
    assert command.startswith("/root/.cache/hitchhike/tools/")


def test_stock_engines_use_the_fio_on_the_hosts_path(cli, experiment, inventory, tmp_path):
    text = "params: {ios: 64, directory: /var/tmp, size: 1MiB}"
    cli("run", experiment(text), "-i", inventory(hitchhike_prefix="/nowhere"), "--out", "out")
    command = (tmp_path / "out/hosts/lab/cell0-repeat1/command").read_text()
    assert command.startswith("/opt/hitchhike/bin/fio ")


def test_a_host_is_reached_as_ssh_config_says(cli, experiment, inventory, tmp_path):
    lab = YAML().load(inventory())["all"]["hosts"]["lab"]
    key = (qemu.build().root / "host_key.pub").read_text()
    (tmp_path / "known").write_text(f"lab {key}")
    (tmp_path / "config").write_text(f"Include {tmp_path}/included")
    # The VM is its own jump host: from inside, its sshd is on port 22.
    (tmp_path / "included").write_text(f"""
        Host jump
            Port {lab["ansible_port"]}
        Host inner
            ProxyJump jump
        Host *
            HostName 127.0.0.1
            HostKeyAlias lab
            User root
            IdentityAgent none
            IdentityFile "{lab["ansible_ssh_private_key_file"]}"
            UserKnownHostsFile {tmp_path}/known
    """)
    inner = {"hitchhike_devices": lab["hitchhike_devices"]}
    inner["ansible_ssh_common_args"] = f"-F {tmp_path}/config"
    YAML().dump({"all": {"hosts": {"inner": inner}}}, tmp_path / "inner.yaml")
    cli("run", experiment(SHORT), "-i", "inner.yaml", "--out", "out")
    assert hitchhike.load(tmp_path / "out").fast_path_share[0] == 1


def test_an_unreachable_host_does_not_stop_the_others(cli, experiment, inventory, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        path = inventory({"down": {"ansible_port": closed.getsockname()[1]}})
        said = cli("run", experiment(SHORT), "-i", path, "--out", "out", code=1).stderr
    assert "down: cannot connect" in said and "no record: 1" in said
    assert list(hitchhike.load(tmp_path / "out").host) == ["lab"]


@pytest.mark.parametrize("known", ["none", "another"])
def test_a_host_key_must_be_the_known_one(cli, experiment, inventory, tmp_path, known):
    port = YAML().load(inventory())["all"]["hosts"]["lab"]["ansible_port"]
    other = (qemu.build().root / "client_key.pub").read_text()
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {other}" if known == "another" else "")
    path = inventory(ansible_ssh_common_args=f"-F /dev/null -oUserKnownHostsFile={tmp_path}/known")
    assert "known_hosts" in cli("run", experiment(SHORT), "-i", path, code=1).stderr
