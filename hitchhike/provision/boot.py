"""Trial boots of a provisioned host's kernels. The host's side is `hitchhike-boot`."""

import time
from contextlib import suppress

from jinja2 import Template
from ruamel.yaml import YAML

from hitchhike.hosts.host import BOOT_PROGRAM, Host, connect
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import paths, progress
from hitchhike.model.errors import CommandError, HostError
from hitchhike.model.units import format_duration
from hitchhike.provision.playbooks import role_script

_POLL_SECONDS = 3


class BootError(CommandError):
    """A kernel failed its trial boot. The host is back, on its default kernel."""


def status(host: Host) -> dict[str, str]:
    """Return `running`, `default`, `last_trial` and, until a trial boot is accepted, `pending`."""
    lines = host.run([BOOT_PROGRAM, "status"], root=True).stdout.splitlines()
    return {name: value for name, _, value in (line.partition("=") for line in lines)}


def hold(host: Host) -> None:
    """Keep the host for the run that has claimed it, until that claims it again after a reboot."""
    assert host.owner
    seconds = _render(host.spec, "kernel_patience")
    host.run(role_script("preflight", "hold", seconds, host.owner), root=True)


def switch(spec: HostSpec, release: str) -> None:
    """Have the host run an installed kernel until its next boot. Its default stays as it is.

    Unless it runs that kernel already, this ends every connection to it.
    """
    with connect(spec) as host:
        host.require_root("to change kernels")
        if status(host)["running"] == release:
            host.run([BOOT_PROGRAM, "accept"], root=True)
            return
        old = host.facts.boot_id
        host.run([BOOT_PROGRAM, "arm", release], root=True)
        with suppress(HostError, CommandError):  # The shutdown may beat the answer.
            host.run(["systemctl", "--no-block", "reboot"], root=True)
    with progress.step(f"Rebooting {spec.name} into {release}"):
        found = await_boot(spec, release, after=old)
    if found["running"] != release:
        cause = f"{release} failed its trial boot, and the host came back on {found['running']}"
        raise BootError(
            cause, _render(spec, "kernel_diagnosis", kernel_boot=found), place=spec.name
        )


def await_boot(spec: HostSpec, release: str, after: str = "") -> dict[str, str]:
    """Return the host's `status` once it answers in a boot with another id, and accept that."""
    patience = int(_render(spec, "kernel_patience"))
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        # A host that answers may only be slow to shut down.
        with suppress(HostError, CommandError), connect(spec) as host:
            if host.facts.boot_id != after:
                host.run([BOOT_PROGRAM, "accept"], root=True)
                return status(host)
    raise HostError(
        f"it did not come back within {format_duration(patience)} of booting {release}",
        "Its default kernel is unchanged, so a power cycle brings it back.",
        place=spec.name,
    )


def _render(spec: HostSpec, name: str, **values: object) -> str:
    """Return a variable of the kernel role, as its playbooks would find it for this host."""
    role, yaml = paths.data("ansible") / "roles/kernel", YAML(typ="safe")
    template: Template = Template(yaml.load(role / "vars/main.yml")[name])
    return template.render({**yaml.load(role / "defaults/main.yml"), **spec.variables, **values})
