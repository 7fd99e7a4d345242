"""Drives, as a host's kernel describes them, and the guard that every write passes."""

import re
from dataclasses import dataclass

from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.model.errors import InputError, RefusedError, suggest


@dataclass(frozen=True)
class Drive:
    path: str
    queue: str
    """Its queue's directory in sysfs."""
    size: int
    block_size: int
    scheduler: str | None
    nomerges: str | None
    wbt_lat_usec: str | None
    polls: bool
    readable: bool
    """Whether the login user may read it without sudo."""
    model: str | None
    serial: str | None
    firmware: str | None

    @classmethod
    def from_facts(cls, facts: dict[str, str]) -> "Drive":
        selected = re.search(r"\[(.+)\]", facts.get("scheduler", ""))
        return cls(
            path=facts["path"],
            queue=facts["queue"],
            size=int(facts["sectors"]) * 512,
            block_size=int(facts["logical_block_size"]),
            scheduler=selected[1] if selected else None,
            nomerges=facts.get("nomerges"),
            wbt_lat_usec=facts.get("wbt_lat_usec"),
            polls=facts.get("io_poll") == "1",
            readable="readable" in facts,
            model=facts.get("model"),
            serial=facts.get("serial"),
            firmware=facts.get("firmware_rev"),
        )


def lookup(host: HostSpec, name: str) -> DeviceSpec:
    """Return a device of the inventory. An absolute path stands for itself, for reading only."""
    if name.startswith("/"):
        return DeviceSpec(name)
    alike = [known for known in host.devices if known.lower() == name.lower()]
    if name in host.devices or len(alike) == 1:
        return host.devices.get(name) or host.devices[alike[0]]
    remedy = (
        suggest(name, host.devices)
        if host.devices
        else "List it under hitchhike_devices in an inventory, give its absolute path,\n"
        "or use `directory: PATH` to read a scratch file."
    )
    raise InputError(f"there is no device '{name}'", remedy, place=host.name)


def guard_write(host: HostSpec, device: str | None, *, in_lab: bool) -> None:
    """Refuse a format or a writing workload, unless its target is a throwaway lab drive."""
    place = f"{host.name}: {device}" if device else host.name
    if not in_lab:
        raise RefusedError(
            "this experiment writes or formats, and this release does that only in the lab VM",
            "Use rw: randread or read, with filesystem: none; or run it on the lab VM.",
            place=place,
        )
    if device and not lookup(host, device).erase:
        raise RefusedError(
            "this experiment would overwrite the drive, which lacks `erase: true`",
            "Name a drive that has it in the inventory.",
            place=place,
        )
