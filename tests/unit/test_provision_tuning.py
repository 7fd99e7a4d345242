"""hitchhike-tune, on a fake root: the VMs have no governor and no SMT."""

import pytest
from fake_server import FakeServer
from ruamel.yaml import YAML

from hitchhike.hosts import iommu
from hitchhike.model import paths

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


def drives(server, cpus, polled, **queues):
    """Give the server NVMe controllers that have so many I/O queues, and do not say so."""
    server.write("sys/module/nvme/parameters/poll_queues", f"{polled}\n")
    for name, most in queues.items():
        server.write(f"sys/class/nvme/{name}/transport", "pcie\n")
        server.write(f"sys/class/nvme/{name}/state", "live\n" if most else "dead\n")
        server.write(f"sys/class/nvme/{name}/queue_count", f"{min(most, cpus + polled) + 1}\n")
        server.write(f"sys/class/nvme/{name}/{name}c1n1/size", "1\n")


@pytest.mark.parametrize("cpus", [1, 4, 16, 32, 128])
@pytest.mark.parametrize("most", [2, 8, 17, 31, 32, 128])
@pytest.mark.parametrize("earlier", [0, 16])
def test_poll_queues_take_half_at_most_and_settle_at_once(server, cpus, most, earlier):
    def ask(polled):
        drives(server, cpus, polled, nvme0=most)
        return int(server.run("spare_queues", str(min(cpus, 16))).removeprefix("queues="))

    chosen = ask(earlier)
    assert min(cpus // 2, 16, most // 2) <= chosen <= most // 2
    assert ask(chosen) == chosen


def test_a_small_system_drive_does_not_limit_the_others(server):
    drives(server, 32, 0, nvme0=8, nvme1=128, nvme2=0)
    assert server.run("spare_queues", "16", "sda1", "sda") == "queues=4\n"
    assert server.run("spare_queues", "16", "nvme0n1p2", "nvme0n1") == "queues=16\n"


def test_the_role_boots_each_iommu_mode_as_the_lab_does():
    role = YAML(typ="safe").load(paths.data("ansible") / "roles/tuning/vars/main.yml")
    assert role["tuning_iommu_arguments"] == {"keep": "", **iommu.KERNEL_ARGUMENTS}
