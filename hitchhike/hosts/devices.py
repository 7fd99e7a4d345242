"""Drives, as a host's kernel describes them."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hitchhike.hosts import proc
from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.trial import DRIVE_SETTINGS
from hitchhike.model.units import format_capacity

_QUEUE_SETTINGS = (*(name for name in DRIVE_SETTINGS if name != "scheduler"), "write_cache")


@dataclass(frozen=True)
class Drive:
    id: str
    """What the inventory calls it by."""
    path: str
    node: str
    """Its directory in sysfs."""
    queues: tuple[str, ...]
    """The sysfs directories of the queues that take its requests: with multipath, its paths'."""
    size: int
    block_size: int
    scheduler: str | None
    schedulers: tuple[str, ...]
    settings: dict[str, str]
    """Its queue's other settings."""
    polls: bool
    readable: bool
    """Whether the login user may read it without sudo."""
    model: str | None
    serial: str | None
    firmware: str | None
    identity: str
    """The same across boots, where the drive has anything to tell it by."""
    nsid: int | None
    generic: str | None
    """Its NVMe character device."""
    pci: str | None
    """Its controller's address, if the drive is all that the controller has."""
    local_cpus: str | None
    iommu_type: str | None = None
    """The type of its controller's IOMMU group, or `none`. None if it is not on the PCI bus."""
    io_queues: int | None = None
    poll_queues: int | None = None
    """Its controller's queues, and how many of those are polled."""

    @classmethod
    def from_facts(cls, facts: dict[str, str]) -> "Drive":
        name = facts.get("serial") or facts.get("wwid") or facts.get("backing_file")
        if not name and "unique" in facts:
            # Not the text itself, which may hold a serial number or a host's name.
            name = hashlib.sha256(facts["unique"].encode()).hexdigest()[:16]
        parts = (name or facts["path"], facts.get("nsid"), facts.get("partition"))
        io_queues = poll_queues = None
        if facts.keys() >= {"pci", "io_queues"}:
            io_queues = int(facts["io_queues"])
            asked = int(facts.get("poll_queues", 0)) if facts.get("io_poll") == "1" else 0
            poll_queues = min(asked, io_queues - 1)  # Linux keeps one for interrupts.
        return cls(
            id=facts["id"],
            path=facts["path"],
            node=facts["node"],
            queues=tuple(facts.get("path_queues", facts["queue"]).split()),
            size=int(facts["sectors"]) * 512,
            block_size=int(facts["logical_block_size"]),
            scheduler=proc.selected(facts["scheduler"])
            if "[" in facts.get("scheduler", "")
            else None,
            schedulers=tuple(re.findall(r"[\w-]+", facts.get("scheduler", "none"))),
            settings={name: facts[name] for name in _QUEUE_SETTINGS if name in facts},
            polls=facts.get("io_poll") == "1",
            readable="readable" in facts,
            model=facts.get("model"),
            serial=facts.get("serial"),
            firmware=facts.get("firmware_rev"),
            identity="-".join(filter(None, parts)),
            nsid=int(facts["nsid"]) if "nsid" in facts else None,
            generic=facts.get("generic"),
            pci=None if facts.keys() & {"siblings", "partition"} else facts.get("pci"),
            local_cpus=facts.get("local_cpus"),
            iommu_type=facts.get("iommu_type"),
            io_queues=io_queues,
            poll_queues=poll_queues,
        )

    @property
    def name(self) -> str:
        """The kernel's, as in /proc/diskstats."""
        return self.node.rpartition("/")[2]

    @property
    def emulated(self) -> bool:
        return "QEMU" in (self.model or "")

    @property
    def details(self) -> str:
        """What people know it by."""
        known = filter(None, (self.model, self.serial, format_capacity(self.size)))
        return f"{self.path} ({', '.join(known)})"


def is_nvme_character(path: str) -> bool:
    return bool(re.fullmatch(r"/dev/(ng\d+n\d+|nvme\d+)", path))


def on_controller(patterns: Iterable[str]) -> list[str]:
    """Return the drives of this very machine that any of these absolute paths or patterns name."""
    paths = {path for word in patterns if word.startswith("/") for path in glob.glob(word)}  # noqa: PTH207
    real = {path: os.path.realpath(path) for path in paths if os.path.exists(path)}  # noqa: PTH110
    return sorted(p for p, r in real.items() if Path(r).is_block_device() or is_nvme_character(r))


def lookup(host: HostSpec, name: str) -> DeviceSpec:
    """Return a device of the inventory. An absolute path stands for itself, and allows nothing."""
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
