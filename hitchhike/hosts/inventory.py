"""Inventories. Ansible itself reads them, so that both tools see the same hosts."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from hitchhike.hosts import ansible
from hitchhike.model import paths
from hitchhike.model.errors import InputError, suggest

DEFAULT_PREFIX = "/opt/hitchhike"
_VARIABLES = (
    "hitchhike_devices",
    "hitchhike_prefix",
    "hitchhike_spdk_plugin",
    "hitchhike_spdk_fio",
)


@dataclass(frozen=True)
class DeviceSpec:
    id: str
    erase: bool = False


@dataclass(frozen=True)
class HostSpec:
    name: str
    local: bool = False
    address: str = ""
    ssh_options: tuple[str, ...] = ()
    """Arguments for `ssh`, which has the last word on user, port, key and proxy."""
    prefix: str = DEFAULT_PREFIX
    devices: dict[str, DeviceSpec] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """All that Ansible has for it."""
    become_password: str | None = field(default=None, repr=False)
    profiler: Path | None = None
    """Of a lab VM that QEMU profiles: the folder, on the controller, that gets the counts."""


LOCALHOST = HostSpec("localhost", local=True)


def load(
    path: Path, limit: str | None = None, become_password: str | None = None
) -> list[HostSpec]:
    if not path.exists():
        raise InputError("no such inventory", "Name an Ansible inventory.", place=str(path))
    listing = ansible.listing(path, limit)
    variables = listing.pop("_meta", {}).get("hostvars", {})
    names = dict.fromkeys(name for group in listing.values() for name in group.get("hosts", ()))
    if not names:
        raise InputError(
            f"no host matches '{limit}'" if limit else "it lists no host",
            f"See what Ansible makes of it: ansible-inventory -i {shlex.quote(str(path))} --graph",
            place=str(path),
        )
    defaults = ansible.connection_defaults()
    if become_password is not None:
        defaults["ansible_become_pass"] = become_password
    return [
        from_variables(name, variables.get(name, {}), f"{path}: {name}", defaults) for name in names
    ]


@cache
def _known_variables() -> list[str]:
    """Return our own, and those that the roles have defaults for."""
    defaults = paths.data("ansible").glob("roles/*/defaults/main.y*ml")
    names = (re.findall(r"\bhitchhike_\w+", file.read_text()) for file in defaults)
    return sorted({*_VARIABLES, *chain(*names)})


def from_variables(
    name: str, variables: dict[str, Any], place: str = "", defaults: dict[str, str] | None = None
) -> HostSpec:
    """Return the host that these Ansible variables describe."""

    def get(*keys: str) -> str:
        given = (source.get(key) for source in (variables, defaults or {}) for key in keys)
        value = next((str(value) for value in given if value not in (None, "")), "")
        if "{{" in value and "pass" not in keys[0]:
            raise InputError(f"{keys[0]} is a template", "Write its value out.", place=place)
        return value

    for key in variables:
        if key.lower().startswith("hitchhike") and key not in (known := _known_variables()):
            raise InputError(f"unknown variable '{key}'", suggest(key, known), place=place)
    connection = get("ansible_connection").rpartition(".")[2] or "ssh"
    if connection not in ("local", "ssh", "smart", "paramiko", "paramiko_ssh"):
        raise InputError(f"cannot connect by '{connection}'", "Use ssh or local.", place=place)
    options = []
    for flag, value in (
        ("-p", get("ansible_port", "ansible_ssh_port")),
        ("-l", get("ansible_user", "ansible_ssh_user")),
        ("-i", get("ansible_ssh_private_key_file", "ansible_private_key_file")),
    ):
        options += [flag, value] if value else []
    checking = get("ansible_ssh_host_key_checking", "ansible_host_key_checking")
    if checking.lower() in ("false", "no", "off", "0"):
        options.append("-oStrictHostKeyChecking=no")
    try:
        for key in ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"):
            options += shlex.split(get(key))
    except ValueError as error:
        raise InputError(f"{key}: {error}", "Check its quotes.", place=place) from None
    return HostSpec(
        name=name,
        local=connection == "local",
        address=get("ansible_host", "ansible_ssh_host") or name,
        ssh_options=tuple(options),
        prefix=get("hitchhike_prefix") or DEFAULT_PREFIX,
        devices=_devices(variables.get("hitchhike_devices") or {}, place),
        variables=variables,
        become_password=get("ansible_become_password", "ansible_become_pass") or None,
    )


def _devices(entries: object, place: str) -> dict[str, DeviceSpec]:
    example = "Write it like: hitchhike_devices: {ssd0: {id: 'SERIAL', erase: false}}"
    if not isinstance(entries, dict):
        raise InputError("hitchhike_devices must be a mapping", example, place=place)
    devices = {}
    for name, entry in entries.items():
        where = f"{place}: {name}"
        if not isinstance(entry, dict):
            raise InputError("a device must be a mapping", example, place=where)
        for key in entry.keys() - {"id", "erase"}:
            raise InputError(f"unknown key '{key}'", suggest(key, ("id", "erase")), place=where)
        # YAML has already turned a serial number such as 0123 into another number.
        if not isinstance(entry.get("id"), str):
            raise InputError("the id is missing, or needs quotes", example, place=where)
        erase = str(entry.get("erase", False)).lower()
        if erase not in ("true", "yes", "false", "no"):
            raise InputError("erase must be true or false", example, place=where)
        devices[name] = DeviceSpec(entry["id"].strip(), erase in ("true", "yes"))
    return devices
