"""Other kernels on a provisioned server: good ones, and ones that must not cost us the host."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hitchhike.builds import server_kernel
from hitchhike.hosts.host import connect
from hitchhike.model.errors import RefusedError
from hitchhike.model.plan import Kernel
from hitchhike.provision import boot, kernels

pytestmark = pytest.mark.slow

PATCH = Path(__file__).with_name("fault.patch")
FAULTY = Kernel(patches=[str(PATCH)])


@pytest.fixture(scope="module")
def default(provisioned):
    return provisioned.run("uname -r")


@pytest.fixture(scope="module")
def package(lean_config):
    return server_kernel.build(server_kernel.recipe(lean_config.read_text(), patches=[PATCH]))


@pytest.fixture
def box(provisioned, default):
    """Each test leaves the default as it found it."""
    yield provisioned
    provisioned.configure()
    assert f"default={default}\n" in provisioned.run("hitchhike-boot status")


def test_the_default_kernel_and_the_tuning_outlive_a_power_cycle(box, default):
    arguments = box.run("cat /proc/cmdline")
    assert "-hitchhike-" in default
    assert "nvme.poll_queues=1" in arguments and "hitchhike.trial" not in arguments
    assert box.run("systemctl is-active hitchhike-tune") == "active"


@pytest.mark.parametrize(
    ("fault", "seconds", "console", "reason"),
    [
        ("panic", 900, "Kernel panic - not syncing: fault", "panicked"),
        ("network", 120, "fault: no network", "had no network"),
        ("hang", 10, "softdog: Initiating system reboot", "hung"),
    ],
    ids=["panic", "network", "hang"],
)
def test_a_host_comes_back_by_itself(box, default, package, cli, fault, seconds, console, reason):
    box.configure(
        hitchhike_kernel_packages=[str(package)],
        hitchhike_kernel_arguments=[f"fault.kind={fault}"],
        hitchhike_trial_seconds=seconds,
    )
    said = cli("provision", "-i", box.inventory, code=1).stderr
    assert f"came back by itself on the old kernel, {default}" in said and reason in said
    assert console in box.vm.console.read_text(errors="replace")
    assert box.run("uname -r") == default
    assert "fault" not in box.run("cat /proc/cmdline")


def test_a_variant_is_installed_once_and_boots_once(box, default, package):
    release = kernels.install(box.inventory, box.spec, FAULTY)
    assert package.name.startswith(f"linux-image-{release}_") and release != default
    box.configure(hitchhike_build_dir="/dev/null/no-build")
    assert kernels.install(box.inventory, box.spec, FAULTY) == release
    box.configure(hitchhike_kernel_config={"HZ_1000": "y"})
    with pytest.raises(RefusedError, match="changed since"):
        kernels.install(box.inventory, box.spec, FAULTY)
    assert box.run("uname -r") == default

    box.slow_down_shutdown()
    boot.switch(box.spec, release)
    assert box.run("uname -r") == release
    assert "pending" not in box.run("hitchhike-boot status")
    assert box.run("cat /sys/class/watchdog/watchdog0/state") == "inactive"

    # The default ignores this argument, and the variant inherits it.
    box.run("grub-editenv - set hitchhike_arguments=fault.kind=panic")
    box.reboot()
    assert box.run("uname -r") == default
    with pytest.raises(boot.BootError, match=f"came back on {default}"):
        boot.switch(box.spec, release)


def test_a_kernel_whose_reads_fail_does_not_become_the_default(box, default, package, cli):
    box.run("ln -sf /bin/false /opt/hitchhike/bin/reads")
    box.configure(hitchhike_kernel_packages=[str(package)])
    said = cli("provision", "-i", box.inventory, code=1).stderr
    assert f"failed its check, so the default is still {default}" in said
    assert box.run("uname -r") == default


def test_sudo_that_wants_a_password_fails_at_once_or_gets_it(box, cli):
    box.run("echo tester:secret | chpasswd -c SHA256; sed -i s/NOPASSWD:// /etc/sudoers.d/tester")
    assert "--ask-become-pass" in cli("provision", "-i", box.inventory, code=2).stderr
    command = [sys.executable, "-m", "hitchhike", "provision", "-i", box.inventory, "--check", "-K"]
    # In a session of its own, it has no terminal to ask at.
    done = subprocess.run(command, input=b"secret\n", capture_output=True, start_new_session=True)
    with connect(replace(box.spec, become_password="secret")) as host:
        host.run("sed -i 's/) /) NOPASSWD: /' /etc/sudoers.d/tester", root=True)
    assert done.returncode == 0, done.stderr
