"""Server VMs: a fresh one, and a provisioned one that costs only its boot."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import server
import server_image

from hitchhike.builds import apps, cache, kbuild, kernel, server_kernel
from hitchhike.hosts import inventory
from hitchhike.hosts.host import connect
from hitchhike.model import kconfig, paths


@dataclass
class Box:
    """A running server VM and its inventory. `run` connects anew, so it outlives reboots."""

    vm: server.Server
    inventory: Path
    defaults: dict
    others: dict = field(default_factory=dict)
    """More hosts of the inventory."""

    def configure(self, **variables):
        """Write the inventory again, with these variables on top of the usual ones."""
        hosts = {server.NAME: self.vm.variables | self.defaults | variables} | self.others
        self.inventory.write_text(json.dumps({"all": {"hosts": hosts}}, indent=1))

    @property
    def spec(self):
        return next(spec for spec in inventory.load(self.inventory) if spec.name == server.NAME)

    def run(self, command):
        with connect(self.vm.spec) as host:
            return host.run(command, root=True, timeout=900).stdout.strip()

    def reboot(self):
        before = self.boot_id()
        self.run("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot")
        self.vm.wait(after=before)

    def slow_down_shutdown(self):
        """Have it answer over SSH for half a minute after it is told to reboot."""
        after = "After=ssh.service systemd-user-sessions.service systemd-networkd.service"
        self.run(["systemd-run", "-r", "-p", after, "-p", "ExecStop=/bin/sleep 30", "true"])

    def boot_id(self):
        return self.run("cat /proc/sys/kernel/random/boot_id")


@pytest.fixture(scope="module", autouse=True)
def calm_ansible(tmp_path_factory):
    """Ansible looks at its workers every millisecond, which takes a tenth of a CPU from the VM."""
    config = tmp_path_factory.mktemp("ansible") / "ansible.cfg"
    config.write_text("[defaults]\ninternal_poll_interval = 0.02\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_CONFIG", str(config))
        yield


@pytest.fixture(scope="session")
def lean_config():
    """Stands in for the distribution's configuration, which takes hours on two cores."""
    lab = kconfig.parse(kernel.build().with_name("config").read_text())
    text = kconfig.render(lab | kbuild.fragment("lean-server"))

    def make(directory, _log):
        (directory / "config").write_text(text)

    return cache.entry("server-config", cache.digest(text), "Writing a config", make) / "config"


@pytest.fixture(scope="session")
def boot_server(lean_config):
    """Boots the disks that `server.create` made in a folder."""

    @contextmanager
    def boot(folder, **options):
        defaults = {
            "hitchhike_build_host": "localhost",
            "hitchhike_kernel_base_config": str(lean_config),
            "hitchhike_trial_seconds": 900,
            "hitchhike_applications": [],
        }
        with server.running(folder, **options) as vm:
            box = Box(vm, folder / "inventory.yaml", defaults)
            box.configure()
            yield box

    return boot


@pytest.fixture(scope="session")
def boot_with_builder():
    """Boots such disks with an inventory that names a build host, and has no other setting."""

    @contextmanager
    def boot(folder, installation, builder, **options):
        with server.running(folder, installation, **options) as vm:
            named = {"hitchhike_build_host": "builder"}
            box = Box(vm, folder / "inventory.yaml", named, {"builder": builder.variables})
            box.configure()
            yield box

    return boot


@pytest.fixture(scope="session")
def provisioned_disks(boot_server, lean_config):
    """The disks of a server that `hitchhike provision` has been run on, kept in the cache."""

    def make(directory, _log):
        with boot_server(server.create(directory)) as box:
            command = [sys.executable, "-P", "-m", "hitchhike", "provision", "-i", box.inventory]
            subprocess.run(command, check=True)
            box.vm.power_off()

    key = cache.digest(
        server_image.build().name,
        server_kernel.build(server_kernel.recipe(lean_config.read_text())).name,
        apps.build().name,
        paths.data("ansible"),
    )
    return cache.entry("server-provisioned", key, "Provisioning a server to keep", make)


@pytest.fixture(scope="module")
def provisioned(boot_server, provisioned_disks, tmp_path_factory):
    """A provisioned server, as a Box. What a module's tests do to it is thrown away."""
    with boot_server(server.create(tmp_path_factory.mktemp("server"), provisioned_disks)) as box:
        yield box
