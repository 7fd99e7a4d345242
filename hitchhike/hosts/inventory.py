"""Inventories. Ansible itself resolves them, so that both tools reach the same hosts."""

import re
import shlex
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from hitchhike.hosts import ansible
from hitchhike.model import paths
from hitchhike.model.errors import InputError, suggest

_CONNECTIONS = ("local", "ssh", "smart", "paramiko", "paramiko_ssh")
_DEVICE_KEYS = ("id", "erase", "filled")
_LOGIN = re.compile(r"ansible_(ssh_)?(host|port|user|private_key_file)|ansible_connection")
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
    filled: bool = False
    """The user's word that every block of it has been written."""


@dataclass(frozen=True)
class HostSpec:
    name: str
    local: bool = False
    address: str = ""
    ssh_options: tuple[str, ...] = field(default=(), repr=False)
    """Arguments for `ssh`, which has the last word on user, port, key and proxy."""
    prefix: str = paths.DEFAULT_PREFIX
    devices: dict[str, DeviceSpec] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """All that Ansible has for it. Templates are evaluated in ours and in the connection's."""
    become_password: str | None = field(default=None, repr=False)
    profiler: Path | None = None
    """Of a lab VM that QEMU profiles: the folder, on the controller, that gets the counts."""
    ssh_program: str = "ssh"
    login_password: str | None = field(default=None, repr=False)
    own_become_password: bool = False
    """Whether Ansible finds `become_password` by itself. If not, the user has typed it."""


LOCALHOST = HostSpec("localhost", local=True)


def load(
    path: Path, limit: str | None = None, become_password: str | None = None
) -> list[HostSpec]:
    if not path.exists():
        raise InputError("no such inventory", "Name an Ansible inventory.", place=str(path))
    hosts = ansible.ask(path, "hosts", limit, role_defaults=list(map(str, _role_defaults())))
    if not hosts:
        raise InputError(
            f"no host matches '{limit}'" if limit else "it lists no host",
            f"See what Ansible makes of it: ansible-inventory -i {shlex.quote(str(path))} --graph",
            place=str(path),
        )
    return [_host(name, found, become_password, f"{path}: {name}") for name, found in hosts.items()]


def from_variables(name: str, variables: dict[str, Any]) -> HostSpec:
    """Return the host of an entry that we wrote, as for a VM. Users' go through `load`."""
    options = []
    for flag, key in (
        ("-p", "ansible_port"),
        ("-l", "ansible_user"),
        ("-i", "ansible_ssh_private_key_file"),
    ):
        options += [flag, str(variables[key])] if key in variables else []
    return replace(
        _with_our_variables(name, variables, name),
        local=variables.get("ansible_connection") == "local",
        address=variables.get("ansible_host", name),
        ssh_options=(*options, *shlex.split(variables.get("ansible_ssh_common_args", ""))),
    )


def _host(name: str, found: dict[str, Any], typed_password: str | None, place: str) -> HostSpec:
    _check_slips(found["variables"], place)
    if (connection := found["connection"]) not in _CONNECTIONS:
        raise InputError(f"cannot connect by '{connection}'", "Use ssh or local.", place=place)
    # As in Ansible, a typed password gives way to a variable, but not to the configuration.
    typed = typed_password is not None and not found["become_password_is_variable"]
    password = typed_password if typed else found["become_password"]
    program, *options = found.get("command", ["ssh"])
    return replace(
        _with_our_variables(name, found["variables"], place),
        local=connection == "local",
        address=found.get("address", name),
        ssh_program=program,
        ssh_options=tuple(options),
        login_password=found.get("login_password"),
        become_password=None if password in (None, "") else str(password),
        own_become_password=password is not None and not typed,
    )


def _check_slips(variables: dict[str, Any], place: str) -> None:
    """Refuse what Ansible would quietly read as another host, user or path than was meant."""
    for key, value in variables.items():
        if _LOGIN.fullmatch(key.lower()) and key.lower() not in variables:
            raise InputError(f"Ansible ignores '{key}'", f"Write {key.lower()}.", place=place)
        plain = _LOGIN.fullmatch(key) or key.startswith("hitchhike_")
        if plain and isinstance(value, str) and re.search(r"[ \t][#;]", value):
            raise InputError(
                f"the value of {key} has a comment in it",
                "Under [GROUP:vars], a comment needs a line of its own.",
                place=place,
            )


def _with_our_variables(name: str, variables: dict[str, Any], place: str) -> HostSpec:
    for key in variables:
        if key.lower().startswith("hitchhike") and key not in (known := _known_variables()):
            raise InputError(f"unknown variable '{key}'", suggest(key, known), place=place)
    return HostSpec(
        name=name,
        prefix=str(variables.get("hitchhike_prefix") or paths.DEFAULT_PREFIX),
        devices=_devices(variables.get("hitchhike_devices") or {}, place),
        variables=variables,
    )


def _role_defaults() -> list[Path]:
    return sorted(paths.data("ansible").glob("roles/*/defaults/main.y*ml"))


@cache
def _known_variables() -> list[str]:
    """Return our own, and those that the roles have defaults for."""
    from ruamel.yaml import YAML  # Not at the top: a detached run's host lacks it.

    return sorted({*_VARIABLES, *chain(*map(YAML(typ="safe").load, _role_defaults()))})


def _devices(entries: object, place: str) -> dict[str, DeviceSpec]:
    example = "Write it like: hitchhike_devices: {ssd0: {id: 'SERIAL', erase: false}}"
    if not isinstance(entries, dict):
        raise InputError("hitchhike_devices must be a mapping", example, place=place)
    devices = {}
    for name, entry in entries.items():
        where = f"{place}: {name}"
        if not isinstance(entry, dict):
            raise InputError("a device must be a mapping", example, place=where)
        for key in entry.keys() - set(_DEVICE_KEYS):
            raise InputError(f"unknown key '{key}'", suggest(key, _DEVICE_KEYS), place=where)
        # YAML has already turned a serial number such as 0123 into another number.
        if not isinstance(entry.get("id"), str):
            raise InputError("the id is missing, or needs quotes", example, place=where)
        switches = {}
        for key in ("erase", "filled"):
            word = str(entry.get(key, False)).lower()
            if word not in ("true", "yes", "false", "no"):
                raise InputError(f"{key} must be true or false", example, place=where)
            switches[key] = word in ("true", "yes")
        devices[name] = DeviceSpec(entry["id"].strip(), **switches)
    return devices
