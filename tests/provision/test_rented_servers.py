"""What other people's servers do at a trial boot. The tests follow on each other."""

import subprocess
import sys

import pytest

from hitchhike.hosts.host import connect
from hitchhike.model.errors import RefusedError
from hitchhike.provision import boot

pytestmark = pytest.mark.slow

WAITING_READS = """#!/bin/sh
until [ -e /run/go-on ]; do sleep 1; done
exec /opt/hitchhike/bin/real-reads "$@"
"""


def claim(box, owner):
    with connect(box.spec) as host:
        host.claim(owner)


def test_a_trial_keeps_the_cards_name_and_the_lock(provisioned, cli):
    box, before = provisioned, provisioned.boot_id()
    cards = box.run("ls /sys/class/net")
    box.run("mv /opt/hitchhike/bin/reads /opt/hitchhike/bin/real-reads")
    with connect(box.spec) as host:
        host.write("/opt/hitchhike/bin/reads", WAITING_READS, root=True)
    box.run("chmod +x /opt/hitchhike/bin/reads")
    # With this argument the card would be eth0, and the network's configuration would miss it.
    box.configure(hitchhike_kernel_arguments=["net.ifnames=0"], hitchhike_iommu="passthrough")
    command = [sys.executable, "-m", "hitchhike", "provision", "-i", box.inventory]
    with subprocess.Popen(command) as provision:
        try:
            box.vm.wait(after=before)
            with pytest.raises(RefusedError, match="using this host: hitchhike provision"):
                claim(box, "a run")
            assert "already" in cli("provision", "-i", box.inventory, code=2).stderr
        finally:
            box.run("touch /run/go-on")
    assert provision.returncode == 0
    arguments = box.run("cat /proc/cmdline").split()
    assert {"net.ifnames=0", "iommu.passthrough=1"} <= {*arguments}
    assert box.run("ls /sys/class/net") == cards
    claim(box, "a run")


def test_a_run_holds_its_host_across_a_reboot(provisioned):
    with connect(provisioned.spec) as host:
        host.claim("my run")
        boot.hold(host)
    provisioned.reboot()
    with pytest.raises(RefusedError, match="using this host: my run"):
        claim(provisioned, "another run")
    claim(provisioned, "my run")
    claim(provisioned, "another run")


def test_a_grub_without_its_environment_boots_a_kernel_that_has_worked(provisioned, cli):
    stock = provisioned.run("cat /var/lib/hitchhike/original")
    # As on a host that is being provisioned for the first time.
    pinned = 'grub-editenv - list | sed -n "s/^saved_entry=//p"'
    as_before = f'{pinned} | sed "s/$(uname -r)/{stock}/"'
    provisioned.run(f'grub-editenv - set "saved_entry=$({as_before})"; update-grub')
    provisioned.run("sed -i 's/^ *load_env$//' /boot/grub/grub.cfg")
    provisioned.configure(hitchhike_kernel_arguments=["other=1"])
    said = cli("provision", "-i", provisioned.inventory, code=1).stderr
    assert f"on the old kernel, {stock}" in said and "GRUB did not take the trial" in said
    assert provisioned.run("uname -r") == stock
    claim(provisioned, "a run")
