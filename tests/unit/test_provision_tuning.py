"""hitchhike-tune, on a fake root: the VMs have no governor and no SMT."""

import pytest
from fake_server import FakeServer

ALL = "governor=performance smt=off scheduler=none irqbalance=off irq_cpus=0-1"
SETTINGS = {
    "sys/devices/system/cpu/smt/control": ("on", "off"),
    "sys/devices/system/cpu/cpufreq/policy0/scaling_governor": ("schedutil", "performance"),
    "sys/devices/system/cpu/cpufreq/policy1/scaling_governor": ("powersave", "performance"),
    "sys/block/nvme0c0n1/queue/scheduler": ("mq-deadline", "none"),
    "proc/irq/24/smp_affinity_list": ("0-7", "0-1"),
}
OLD, NEW = zip(*SETTINGS.values(), strict=True)


@pytest.fixture
def server(tmp_path):
    server = FakeServer(tmp_path)
    for name, (old, _) in SETTINGS.items():
        server.write(name, f"none [{old}]\n" if "scheduler" in name else f"{old}\n")
    server.write("sys/block/sda/queue/scheduler", "none [bfq]\n")
    return server


def values(server):
    return tuple(server.read(name) for name in SETTINGS)


def tune(server, settings):
    """As the role does: the settings are installed once the host has taken them."""
    said = server.run("hitchhike-tune", "adopt", settings)
    server.write("etc/hitchhike-tuning.conf", f"{settings}\n")
    return said


def test_tuning_is_applied_recorded_and_undone(server):
    assert "scaling_governor from powersave to performance" in tune(server, ALL)
    assert values(server) == NEW
    assert server.read("sys/block/sda/queue/scheduler") == "none [bfq]"
    assert "stop irqbalance" in server.read("systemctl.log")
    server.stub("systemctl", 'echo "$*" >> "$HITCHHIKE_ROOT/systemctl.log"; [ "$2" != is-active ]')
    assert tune(server, ALL) == ""
    server.run("hitchhike-tune", "retire")
    assert values(server) == OLD
    assert "start irqbalance" in server.read("systemctl.log")
    server.run("hitchhike-tune", "apply")
    assert values(server)[:2] == ("off", "performance")


def test_a_check_changes_nothing(server):
    before = server.contents()
    assert "smt/control from on to off" in server.run("hitchhike-tune", "adopt", ALL, "--check")
    assert server.contents() == before
    assert "stop" not in server.read("systemctl.log")


def test_a_setting_that_becomes_keep_goes_back(server):
    tune(server, ALL)
    tune(server, ALL.replace("smt=off", "smt=keep"))
    assert values(server)[:2] == ("on", "performance")


def test_a_host_without_smt_is_left_so(server):
    server.write("sys/devices/system/cpu/smt/control", "notsupported\n")
    tune(server, ALL)
    assert values(server)[0] == "notsupported"
