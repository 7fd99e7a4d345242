"""`lab up`, and that VM as an ordinary host of an inventory."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import hitchhike
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import from_variables
from hitchhike.lab import hardware, images, vm
from hitchhike.model.errors import RefusedError
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where
from hitchhike.runner.kernel_log import KernelLog, News

SHORT = "params: {ios: 512, engine: hitchhike-uring}"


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


def test_a_failed_trial_loses_no_other(cli, experiment, inventory, tmp_path):
    text = "params: {ios: 64, size: 1MiB}\nmatrix: {directory: [/missing, /var/tmp]}"
    cli("run", experiment(text), "-i", inventory(), "--out", "out", code=1)
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.status) == ["failed", "ok"]
    assert "/missing" in frame.reason[0] and frame.iops.isna()[0]


def test_a_host_without_our_tools_is_given_them(cli, experiment, inventory, lab_command, tmp_path):
    path = inventory(hitchhike_prefix="/nowhere")
    cli("run", experiment(SHORT, "reads"), "-i", path, "--out", "out")
    command = (tmp_path / "out/hosts/lab/cell0-repeat1/command").read_text()
    assert command.startswith("/root/.cache/hitchhike/tools/")
    lab_command("ssh", f"truncate -s 5000 {command.split()[0]}")
    cli("run", experiment(SHORT, "reads"), "-i", path, "--out", "mended")


def test_tools_of_an_earlier_release_are_not_used(experiment, inventory, guest, tmp_path):
    guest.run("mkdir -p /var/tmp/old/bin && cp /bin/false /var/tmp/old/bin/reads")
    for name, prefix in (("old", "/var/tmp/old"), ("current", "/opt/hitchhike")):
        path = inventory(hitchhike_prefix=prefix)
        result = run(Request(experiment(SHORT, "reads"), tmp_path / name), Where(path))
        (record,) = result.records
        command = (result.raw(record) / "command").read_text()
        assert record.status == "ok" and command.startswith(prefix) == (name == "current")


def test_stock_engines_use_the_fio_on_the_hosts_path(cli, experiment, inventory, tmp_path):
    text = "params: {ios: 64, directory: /var/tmp, size: 1MiB}"
    cli("run", experiment(text), "-i", inventory(hitchhike_prefix="/nowhere"), "--out", "out")
    command = (tmp_path / "out/hosts/lab/cell0-repeat1/command").read_text()
    assert command.startswith("/opt/hitchhike/bin/fio ")


def behind_a_jump_host(variables, folder):
    """Return a lab VM's variables, for reaching it through ssh_config alone."""
    (folder / "known").write_text(f"lab {(images.root() / 'host_key.pub').read_text()}")
    (folder / "config").write_text(f"Include {folder}/included")
    # The VM's own sshd is the jump host: no other is within reach of its port 22.
    (folder / "included").write_text(f"""
        Host jump
            Port {variables["ansible_port"]}
        Host inner
            ProxyJump jump
        Host *
            HostName 127.0.0.1
            HostKeyAlias lab
            User root
            IdentityAgent none
            IdentityFile "{variables["ansible_ssh_private_key_file"]}"
            UserKnownHostsFile {folder}/known
    """)
    drives = variables["hitchhike_devices"]
    return {"hitchhike_devices": drives, "ansible_ssh_common_args": f"-F {folder}/config"}


def start(tmp_path, *words):
    command = [sys.executable, "-m", "hitchhike", "run", *map(str, words), "--out=out"]
    return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)


def records(tmp_path, host):
    path = tmp_path / "out/journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [record for record in map(json.loads, lines) if record["host"] == host]


def wait_for(condition, process=None):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        assert not process or process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def test_two_hosts_divide_a_matrix_and_the_loss_of_one_costs_no_finished_trial(
    cli, experiment, lab_variables, tmp_path
):
    text = """
        repeat: 3
        params: {runtime: 300ms, ramp: 0s}
        matrix: {engine: [libaio, hitchhike-uring], depth: [64, 256]}
        baseline: {engine: libaio}
    """

    def write(second):
        hosts = {"inner": behind_a_jump_host(lab_variables, tmp_path), "other": second.variables}
        (tmp_path / "two.yaml").write_text(json.dumps({"all": {"hosts": hosts}}))

    arguments = (experiment(text, "reads"), "-i", "two.yaml", "--shard")
    with vm.started(hardware.build()) as second:
        write(second)
        with start(tmp_path, *arguments) as run:
            wait_for(lambda: records(tmp_path, "other"), run)
            os.kill(second.pid, signal.SIGKILL)
            finished = records(tmp_path, "other")
            said = run.stderr.read()
    assert run.returncode == 1 and "other: the connection was lost" in said
    assert records(tmp_path, "other") == finished and len(records(tmp_path, "inner")) == 6

    with vm.started(hardware.build()) as second:
        write(second)
        cli("run", *arguments, "--out=out", "--resume")
    frame = hitchhike.load(tmp_path / "out")
    assert len(frame) == 12 and (frame.status == "ok").all()
    assert frame.groupby("host").depth.nunique().tolist() == [1, 1]
    assert (frame[frame.engine == "hitchhike-uring"].fast_path_share > 0.9).all()


def test_a_killed_controller_leaves_no_job_no_mount_and_no_setting(
    experiment, guest, inventory, tmp_path
):
    state = "cat /proc/mounts /proc/sys/fs/hitchhike_auto /sys/block/nvme*/queue/scheduler"
    before = guest.run(state).stdout
    text = """
        params: {device: ssd1, filesystem: ext4, size: 4MiB, engine: auto-aio, runtime: 1h}
        host: {scheduler: mq-deadline}
    """

    def reading():
        return not guest.run(["pgrep", "-x", "reads"], check=False).exit_code

    with start(tmp_path, experiment(text, "reads"), "-i", inventory()) as run:
        wait_for(lambda: "[mq-deadline]" in guest.run(state).stdout and reading(), run)
        run.kill()
    wait_for(lambda: guest.run(state).stdout == before)
    assert not reading()


def test_a_resumed_run_ends_what_survives_of_its_lost_connection(guest):
    with connect(guest.spec) as lost, connect(guest.spec) as other, connect(guest.spec) as again:
        lost.claim("mine")
        with lost.undoing("note it", "touch /run/undone"):
            with pytest.raises(RefusedError, match="another run is using this host: mine"):
                other.claim("theirs", take_over=True)
            again.claim("mine", take_over=True)
            again.run("rm /run/undone")


def test_resuming_refuses_another_drive_kernel_or_binary(cli, experiment, inventory, tmp_path):
    arguments = ("run", experiment(SHORT, "reads"), "--out=out", "--resume", "-i")
    cli(*arguments, inventory())
    path = tmp_path / "out/hosts/lab/provenance.json"
    stored = json.loads(path.read_text())
    swapped = inventory(hitchhike_devices={"ssd0": {"id": hardware.DRIVES["ssd1"]}})
    assert "the drive ssd0 has changed" in cli(*arguments, swapped, code=2).stderr
    for words, change in (
        ("the kernel has changed", {"kernel": "6.1.0 #1"}),
        ("the binary reads has changed", {"tools": {"reads": {"sha256": "0"}}}),
    ):
        path.write_text(json.dumps(stored | change))
        assert words in cli(*arguments, inventory(), code=2).stderr


def test_a_kernel_warning_fails_its_trial_alone(cli, experiment, inventory, tmp_path):
    text = """
        command: {run: 'echo {line} > /dev/kmsg', cleanup: 'echo {last} > /dev/kmsg'}
        params: {last: '<6>the end'}
        include:
          - {line: '<4>WARNING: CPU: 0 PID: 1 at block/blk-mq.c:1'}
          - {line: '<6>something happened'}
          - {line: '<6>it went well', last: '<3>I/O error, dev nvme0n1, sector 8'}
          - {line: '<4>nvme nvme0: using unchecked data buffer'}
    """
    cli("run", experiment(text, "command"), "-i", inventory(), "--out=out", code=1)
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.status) == ["failed", "ok", "failed", "ok"]
    assert "blk-mq.c" in frame.reason[0] and "sector 8" in frame.reason[2]
    logged = frame.notes.dropna().str.extract("the kernel logged: (.*)")[0].dropna()
    assert dict(logged) == {3: "nvme nvme0: using unchecked data buffer"}


def test_the_kernel_log_is_read_on_after_it_has_wrapped(guest):
    log = KernelLog(guest)
    log.news()
    # A new open for each line, since the kernel limits the rate of each open file.
    flood = 'i=0; while [ $((i += 1)) -le 700 ]; do printf "<7>%0900d\\n" $i >/dev/kmsg; done'
    guest.run(f"{flood}; echo '<3>EXT4-fs error (device sda): late' >/dev/kmsg")
    news = log.news()
    assert news.faults == ["EXT4-fs error (device sda): late"] and "overflowed" in news.notes[0]
    assert log.news() == News()


def test_a_kernel_log_that_may_not_be_read_gives_a_note(guest, lab_variables):
    guest.run("mount --bind /dev/null /dev/kmsg")
    try:
        with connect(from_variables("lab", lab_variables)) as host:
            assert "could not be read" in KernelLog(host).news().notes[0]
            assert host.keep_open("/dev/absent") is None and host.run("echo on").stdout == "on\n"
    finally:
        guest.run("umount --lazy /dev/kmsg")


def test_every_engine_runs_or_is_skipped_with_the_reason(cli, experiment, inventory, tmp_path):
    text = """
        params: {ios: 4096}
        matrix: {engine: [io_uring-sqpoll, io_uring_cmd, io_uring_cmd-iopoll, spdk]}
        include:
          - {engine: io_uring_cmd, directory: /var/tmp}
          - {engine: libaio, governor: performance}
          - {engine: hitchhike-uring, device: [ssd0, ssd1], size: 8MiB, cpus: 0, ios: 40960}
        collect: [irq, diskstats]
    """
    cli("run", experiment(text), "-i", inventory(), "--out=out")
    frame = hitchhike.load(tmp_path / "out")
    skipped, ran = (frame[frame.status == status] for status in ("skipped", "ok"))
    causes = ("needs 2 CPUs", "own SPDK", "raw drive", "governor")
    for reason, words in zip(skipped.reason, causes, strict=True):
        assert words in reason
    assert len(ran) == 3 and (ran.iops > 0).all()
    both = ran.iloc[-1]
    assert both.fast_path_share > 0.9 and both.disk_read_iops > 0 and 0 < both.irqs_per_io <= 1


def test_an_unreachable_host_does_not_stop_the_others(cli, experiment, inventory, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        path = inventory({"down": {"ansible_port": closed.getsockname()[1]}})
        said = cli("run", experiment(SHORT), "-i", path, "--out", "out", code=1).stderr
    assert "down: cannot connect" in said and "no record: 1" in said
    assert list(hitchhike.load(tmp_path / "out").host) == ["lab"]
