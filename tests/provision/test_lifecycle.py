"""One fresh server, from its stock kernel to ours and back. The tests follow on each other."""

import json
from pathlib import Path

import pytest
import server
import steps
from steps import BOOT, FILES

from hitchhike.builds import apps
from hitchhike.hosts.host import connect
from hitchhike.results import rundir

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def box(boot_server, tmp_path_factory):
    with boot_server(server.create(tmp_path_factory.mktemp("fresh"))) as box:
        del box.defaults["hitchhike_applications"]
        box.configure()
        box.stock, box.grub = box.run("uname -r"), box.run(BOOT)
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


def test_an_experiment_takes_the_fast_path(box, cli, experiment, tmp_path):
    steps.check_the_fast_path(box, cli, experiment)
    drive = rundir.read(tmp_path / "run").provenance("server")["drives"]["ssd0"]
    assert (drive["io_queues"], drive["poll_queues"]) == (2, 1)


def test_nginx_takes_the_fast_path_under_the_installed_bridge(box, cli, experiment):
    maps = box.run("/opt/hitchhike/bin/hitchhike-bridge --files /usr -- cat /proc/self/maps")
    assert "/opt/hitchhike/lib/libhitchhike-bridge.so" in maps

    box.run("systemctl mask nginx && apt-get update && apt-get install -y nginx")
    file = experiment(
        "params: {bridge: true, files: 500, operations: 500}\nrepeat: 1", workload="serve"
    )
    cli("run", file, *steps.on_server(box), "--out", "run")
    (row,) = json.loads(cli("show", "run", "--trials", "--format", "json").stdout)
    assert row["errors"] == 0 and row["bridged_share"] > 0.9 and row["fast_path_share"] > 0.9


def test_a_second_provision_changes_nothing_and_does_not_reboot(box, cli):
    steps.check_a_second_provision(box, cli)


def test_a_rollback_brings_the_stock_kernel_back(box, cli):
    steps.check_a_rollback(box, cli, box.stock, box.grub)
    assert "[mq-deadline]" in box.run("cat /sys/block/nvme0n1/queue/scheduler")
