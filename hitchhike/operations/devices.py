"""Listing hosts' drives, and adding the unused ones to an inventory."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from hitchhike.hosts import editing
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, connect, fields, script
from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.hosts.topology import Topology
from hitchhike.hosts.usage import Usage, usage
from hitchhike.model.errors import HostError, InputError
from hitchhike.operations.where import Where


@dataclass(frozen=True)
class Found:
    host: str
    drive: Drive
    """Its `id` is the most lasting that it has."""
    usage: Usage
    name: str | None
    """In the inventory."""
    erase: bool
    covered: bool
    """Whether the inventory lists some of its storage, which `erase: false` here would forbid."""


def survey(where: Where, write: bool = False) -> tuple[list[Found], list[HostError]]:
    """Return the drives of the hosts that answer, and the errors of the others."""
    found, errors = [], []
    for spec in where.specs():
        try:
            with connect(spec) as host:
                drives = _drives(host)
        except HostError as error:
            errors.append(error)
            continue
        found += _add_unused(where.inventory, spec, drives) if write and where.inventory else drives
    return found, errors


def _drives(host: Host) -> list[Found]:
    topology = Topology(host, root=host.has_root)
    named = {}
    for device in host.spec.devices:
        # `run` and `doctor` report an id that fails, and this list is how the user mends it.
        with suppress(InputError):
            named[host.resolve(device).node] = device
    meant = topology.meant({device.id for device in host.spec.devices.values()})
    listed = [block for blocks in meant.values() for block in blocks]
    lines = [line.split() for line in host.run(script("disks")).stdout.splitlines()]
    drives = [(host.resolve(path), links) for path, *links in lines]
    serials = [drive.serial for drive, _ in drives]
    found = []
    for drive, links in sorted(drives, key=lambda item: (item[0].nsid is None, item[0].identity)):
        serial = [drive.serial] if drive.serial and serials.count(drive.serial) == 1 else []
        ids = [*sorted(links, key=lambda link: _rank(link, drive)), *serial]
        drive = replace(drive, id=next((i for i in ids if _means(host, i, drive)), drive.path))
        name, block = named.get(drive.node), topology.blocks.get(drive.name)
        erase = bool(name and host.spec.devices[name].erase)
        shared = bool(block and any(topology.touches(block, other) for other in listed))
        found.append(Found(host.name, drive, usage(host, drive, topology), name, erase, shared))
    return found


def _rank(link: str, drive: Drive) -> tuple[bool, bool, int]:
    """People can check a model and a serial number. With the namespace, that stays unambiguous."""
    opaque = link.startswith(("wwn-", "nvme-eui.", "nvme-uuid.", "nvme-nvme."))
    return opaque, not link.endswith(f"_{drive.nsid}"), len(link)


def _means(host: Host, id_: str, drive: Drive) -> bool:
    found = host.run([*script("drive"), id_], check=False)
    return not found.exit_code and fields(found)["node"] == drive.node


def _add_unused(inventory: Path, spec: HostSpec, drives: list[Found]) -> list[Found]:
    taken = {name.lower() for name in spec.devices}
    names = (name for number in count() if (name := f"ssd{number}") not in taken)
    after = [
        f if f.name or f.covered or f.usage.uses else replace(f, name=next(names)) for f in drives
    ]
    added = {f.name: DeviceSpec(f.drive.id) for f in after if f.name and f.name not in spec.devices}
    if added:
        editing.add_devices(inventory, spec, added)
    return after
