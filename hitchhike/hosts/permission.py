"""What an inventory allows of a drive, whichever of its names is used."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from hitchhike.hosts import inventory
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.topology import Block, Topology
from hitchhike.model.errors import InputError

# The kernel numbers these in the order in which they turn up. A loop device's number is chosen.
_BY_ORDER = re.compile(r"nvme|sd|x?vd|mmcblk|dm-|md")


def kept(spec: HostSpec) -> dict[str, str]:
    """Return the names of the devices that must not be written, by their ids."""
    return {device.id: name for name, device in spec.devices.items() if not device.erase}


def beyond_limit(path: Path | None, limit: str | None) -> list[HostSpec]:
    """Return all of an inventory's hosts, if `--limit` leaves some unconnected."""
    # --limit is also how one gets past a host whose entry is broken.
    with suppress(InputError):
        return inventory.load(path) if path and limit else []
    return []


def kept_by_twins(
    host: Host, connected: Collection[Host], listed: Collection[HostSpec]
) -> dict[str, str]:
    """Return the same for the inventory's other names of this machine."""
    boot = host.facts.boot_id
    twins = [other.spec for other in connected if other.facts.boot_id == boot]
    routes = {_route(spec) for spec in (host.spec, *twins)}
    twins += [spec for spec in listed if _route(spec) in routes]
    return {
        id_: f"{name} of the host {spec.name}"
        for spec in twins
        if spec.name != host.name
        for id_, name in kept(spec).items()
    }


def _route(spec: HostSpec) -> tuple[str, ...]:
    return () if spec.local else (spec.address, *spec.ssh_options)


def keeper(topology: Topology, block: Block, names: Mapping[str, str]) -> str | None:
    """Return the name of a device to keep that a write to this one would change."""
    for id_, blocks in topology.meant(names).items():
        if any(topology.touches(block, other) for other in blocks):
            return names[id_]
    return None


def erasable(spec: HostSpec, topology: Topology) -> dict[str, str]:
    """Return the inventory's names of the devices with `erase: true`, by the kernel's."""
    names = {device.id: name for name, device in spec.devices.items() if device.erase}
    found = sorted(topology.meant(names).items(), key=lambda item: -len(set(item[1])))
    # An id that can mean nothing else has the last word.
    return {block.name: names[id_] for id_, blocks in found for block in blocks}


def has_kernel_name(drive: Drive) -> bool:
    """Return whether its id may mean another drive after a reboot. Links in /dev are udev's."""
    own_link = drive.id.startswith("/") and not drive.id.startswith("/dev/")
    return (drive.id == drive.path or own_link) and bool(_BY_ORDER.match(drive.name))


def namesakes(topology: Topology, block: Block) -> list[Block]:
    """Return the other disks that a boot may give the name of this device's disk."""
    kind = _BY_ORDER.match(block.name)
    return [
        other
        for other in topology.blocks.values()
        if kind and other.name.startswith(kind[0]) and not other.parent
        if other.name not in (block.name, block.parent)
    ]
