"""One fresh server, from its stock kernel to ours and back. The tests follow on each other."""

import json
from pathlib import Path

import pytest
import server

from hitchhike.builds import apps
from hitchhike.hosts.host import connect

pytestmark = pytest.mark.slow

# All that provisioning writes, but for the logs and apt's lists.
FILES = (
    "find /boot /etc /opt /usr/local /var/lib/dpkg/status /var/lib/hitchhike ! -type d"
    " -printf '%p %s %T@\\n' 2>/dev/null | sort; cat /sys/block/nvme*/queue/scheduler"
)
GRUB = "cat /boot/grub/grub.cfg; grub-editenv list; ls /boot /etc/grub.d /usr/local/sbin"


@pytest.fixture(scope="module")
def box(boot_server, tmp_path_factory):
    with boot_server(server.create(tmp_path_factory.mktemp("fresh"))) as box:
        del box.defaults["hitchhike_applications"]
        box.configure()
        box.stock, box.grub = box.run("uname -r"), box.run(GRUB)
        yield box


def test_a_check_and_the_doctor_say_what_is_missing_and_change_nothing(box, cli):
    before = box.run(FILES)
    report = cli("doctor", "-i", box.inventory, code=1).stdout
    assert f"{box.stock}, lacks Hitchhike" in report and "cannot be provisioned" not in report
    done = cli("provision", "-i", box.inventory, "--check")
    assert done.stdout == "server: would change\n"
    assert "to do: the host reboots" in done.stderr
    assert box.run(FILES) == before


def test_a_host_under_a_run_is_not_rebooted(box, cli):
    with connect(box.spec) as host:
        host.claim("an experiment")
        assert "an experiment" in cli("provision", "-i", box.inventory, code=2).stderr


def test_provisioning_outwaits_apt_and_a_slow_shutdown(box, cli):
    box.run(["systemd-run", "python3", "-c", Path(__file__).with_name("hold_apt.py").read_text()])
    box.slow_down_shutdown()
    done = cli("provision", "-i", box.inventory)
    release = box.run("uname -r")
    assert "-hitchhike-" in release and done.stdout == f"server: provisioned, on {release}\n"
    assert "verified on the fast path" in done.stderr
    assert f"default={release}" in box.run("hitchhike-boot status")
    assert box.run("ls /var/tmp/waited && mkfs.xfs -V")
    assert box.run("cat /sys/block/nvme0n1/queue/io_poll") == "1"
    installed = set(box.run("ls /opt/hitchhike/bin").split())
    assert installed >= {"fio", "reads", *apps.applications()}


def test_an_experiment_takes_the_fast_path(box, cli, experiment):
    file = experiment("""
        params: {device: ssd0, size: 32MiB, runtime: 2s, ramp: 0s}
        matrix: {engine: [io_uring-fixed, hitchhike-uring, hitchhike-aio]}
        repeat: 1
    """)
    cli("run", file, "-i", box.inventory, "--out", "run")
    rows = json.loads(cli("show", "run", "--trials", "--format", "json").stdout)
    shares = {row["engine"]: row["fast_path_share"] for row in rows}
    assert shares.pop("io_uring-fixed") == 0
    assert len(shares) == 2 and min(shares.values()) > 0.99
    assert "problem" not in cli("doctor", "-i", box.inventory).stdout


def test_a_second_provision_changes_nothing_and_does_not_reboot(box, cli):
    before = box.boot_id(), box.run(FILES)
    assert "nothing to change" in cli("provision", "-i", box.inventory).stdout
    assert (box.boot_id(), box.run(FILES)) == before


def test_a_rollback_brings_the_stock_kernel_back(box, cli):
    done = cli("provision", "-i", box.inventory, "--rollback")
    assert done.stdout == f"server: rolled back, on {box.stock}\n"
    assert box.run("uname -r") == box.stock
    assert "poll_queues" not in box.run("cat /proc/cmdline")
    assert "[mq-deadline]" in box.run("cat /sys/block/nvme0n1/queue/scheduler")
    assert box.run(GRUB) == box.grub
    assert "nothing to change" in cli("provision", "-i", box.inventory, "--rollback").stdout
