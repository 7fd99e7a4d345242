"""Inventories. Ansible itself reads them, so that both tools see the same hosts."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hitchhike.model.errors import InputError, suggest

DEFAULT_PREFIX = "/opt/hitchhike"
_VARIABLES = ("hitchhike_devices", "hitchhike_prefix")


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


LOCALHOST = HostSpec("localhost", local=True)


def load(path: Path, limit: str | None = None) -> list[HostSpec]:
    if not path.exists():
        raise InputError("no such inventory", "Name an Ansible inventory.", place=str(path))
    listing = _ansible_inventory(path, limit)
    variables = listing.pop("_meta", {}).get("hostvars", {})
    names = dict.fromkeys(name for group in listing.values() for name in group.get("hosts", ()))
    if not names:
        raise InputError(
            f"no host matches '{limit}'" if limit else "it lists no host",
            f"See what Ansible makes of it: ansible-inventory -i {shlex.quote(str(path))} --graph",
            place=str(path),
        )
    return [from_variables(name, variables.get(name, {}), f"{path}: {name}") for name in names]


def _ansible_inventory(path: Path, limit: str | None) -> dict[str, Any]:
    # Our own Ansible, which is not on PATH unless the virtual environment was activated.
    command = [sys.executable, "-P", "-m", "ansible.cli.inventory", "--list"]
    command += [f"--inventory={path.absolute()}", *([f"--limit={limit}"] if limit else [])]
    settings = {
        # By default Ansible only warns about these, and carries on with fewer hosts.
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
        "ANSIBLE_DUPLICATE_YAML_DICT_KEY": "error",
        "ANSIBLE_YAML_FILENAME_EXT": ".yml,.yaml,.json,.YML,.YAML,.JSON",
        "ANSIBLE_NOCOLOR": "1",
        "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    }
    done = subprocess.run(
        command, env=os.environ | settings, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        said = [line for line in done.stderr.splitlines() if line.strip()]
        raise InputError(
            "\n".join(["Ansible cannot use this inventory:", *said[:8]]),
            "Correct it, and save it as UTF-8.",
            place=str(path),
        )
    listing: dict[str, Any] = json.loads(done.stdout, object_hook=_plain)
    return listing


def _plain(value: dict[str, Any]) -> Any:
    return value.get("__ansible_unsafe", value)


def from_variables(name: str, variables: dict[str, Any], place: str = "") -> HostSpec:
    """Return the host that these Ansible variables describe."""

    def get(*keys: str) -> str:
        value = str(next((variables[key] for key in keys if variables.get(key)), ""))
        if "{{" in value:
            raise InputError(f"{keys[0]} is a template", "Write its value out.", place=place)
        return value

    for key in variables:
        if key.lower().startswith("hitchhike") and key not in _VARIABLES:
            raise InputError(f"unknown variable '{key}'", suggest(key, _VARIABLES), place=place)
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
