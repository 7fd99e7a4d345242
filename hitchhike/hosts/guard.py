"""The guard that every write to a drive passes. Nothing else decides whether one may be written."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from hitchhike.hosts import devices, permission, records
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.topology import Node, Topology, nodes
from hitchhike.hosts.usage import Usage, usage
from hitchhike.model.errors import RefusedError

__all__ = ["LABEL", "Confirm", "Guard", "Named", "Terms", "Usage", "check_controller", "usage"]

LABEL = "hitchhike"
"""Of the file systems that we make. It is for people: anyone can give that label."""

Confirm = Callable[[str, str], bool]
"""Given a warning and a word, returns whether the user agreed by typing that word."""

_OVERWRITE = "overwrite the drive"
_LASTING_ID = "Give it the id that `hitchhike devices -i INVENTORY` shows."
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/)")


@dataclass
class Terms:
    """What a guard knows besides the host's own inventory entry. A detached run takes it along."""

    approved: dict[str, list[str]] = field(default_factory=dict)
    """By a drive's identity, what the user has agreed to."""
    kept: dict[str, str] = field(default_factory=dict)
    """By their ids, the devices that other hosts of the inventory keep on this machine."""
    written: list[str] = field(default_factory=list)
    """The identities of the drives that the run has taken over. What they hold now, it made."""

    def add(self, other: "Terms") -> None:
        for identity, agreed in other.approved.items():
            self.approved.setdefault(identity, []).extend(agreed)
        self.kept |= other.kept
        self.written += other.written


class Named(NamedTuple):
    """A drive that a user's program is given by its path."""

    path: str
    drive: Drive
    """As the inventory lists it. The path may be one of its partitions."""
    device: str
    """The inventory's name for it."""


class _Inspection(NamedTuple):
    drive: Drive
    doubts: dict[str, str]
    """What only the user can agree to: a key for each, and the words for it."""
    signed: bool
    """Whether it has signatures that are not ours."""


class Guard:
    """One run's permission to write to one host's drives. It outlives reboots.

    A `device` is a name of the inventory, or a path that leads to one of those drives.
    """

    def __init__(
        self,
        confirm: Confirm | None = None,
        terms: Terms | None = None,
        on_change: Callable[[], None] | None = None,
    ) -> None:
        """`on_change` is called before the first write to each drive, to store the terms."""
        self._confirm = confirm
        self.terms = terms or Terms()
        self._on_change = on_change
        self._pinned: dict[str, Drive] = {}

    def heed(self, host: Host, connected: Collection[Host], listed: Collection[HostSpec]) -> None:
        """Keep what any of these hosts keeps, if it is the same machine."""
        self.terms.kept |= permission.kept_by_twins(host, connected, listed)

    def pin(self, host: Host, device: str, drive: Drive) -> None:
        """Refuse a name that has meant another drive in this run."""
        first = self._pinned.setdefault(device, drive)
        if _mark(first) != _mark(drive):
            raise RefusedError(
                f"this is now another drive: it was {first.details}, and is {drive.details}",
                f"Kernel names change between boots. {_LASTING_ID}",
                place=f"{host.name}: {device}",
            )

    def objection(self, host: Host, device: str) -> str | None:
        """Return why the inventory does not allow a device to be filled for reading."""
        if not devices.lookup(host.spec, device).erase:
            return "it lacks `erase: true`"
        if not self._kept(host):
            return None
        topology = Topology(host, root=host.has_root)
        name = permission.keeper(topology, topology.of(host.resolve(device)), self._kept(host))
        return name and f"it shares its storage with {name}, which has `erase: false`"

    def approve(
        self, host: Host, device: str, purpose: str = _OVERWRITE, otherwise: str = ""
    ) -> None:
        """Before the run: refuse a drive, or have the user agree to lose what it holds."""
        found = self._inspect(host, device, purpose, otherwise)
        if not (doubts := self._unapproved(found)):
            return
        warning = f"{found.drive.details} {doubts}"
        place = f"{host.name}: {device}"
        if not self._confirm or not self._confirm(f"{place}: {warning}.", device):
            raise RefusedError(
                f"this would {purpose}, and {warning}",
                f"If its contents may be lost, confirm it at a terminal, or give --yes.{otherwise}",
                place=place,
            )
        self.terms.approved.setdefault(found.drive.identity, []).extend(found.doubts)

    def claim(self, host: Host, device: str, *, wipe: bool = True) -> Drive:
        """Right before a write: find the drive anew, check it again, and return it.

        Without `wipe`, what the user agreed to lose is left for their own program to deal with.
        """
        found = self._inspect(host, device, _OVERWRITE, "")
        drive = found.drive
        if drive.identity in self.terms.written:
            return drive
        if doubts := self._unapproved(found):
            raise RefusedError(
                f"the drive has changed since the run began: it now {doubts}",
                "Find out why. To lose its contents, go on with --resume --yes.",
                place=f"{host.name}: {device}",
            )
        if permission.has_kernel_name(drive):
            records.write(host, records.path("names", drive.id), _mark(drive))
        self.terms.written.append(drive.identity)
        if self._on_change:
            self._on_change()
        if wipe and found.signed:
            # Or a backup table at the drive's far end would be found by every later run.
            host.run(["wipefs", "--all", "--force", "--quiet", drive.path], root=True)
            host.run(["blockdev", "--rereadpt", drive.path], root=True, check=False)
        return drive

    def named(
        self,
        host: Host,
        words: Collection[str],
        *,
        folder: str | None = None,
        root: bool = False,
        besides: Collection[Drive] = (),
    ) -> list[Named]:
        """Return the drives that a program would reach by these words. Refuse any not to be erased.

        The program runs in `folder`, if that is known. `besides` are claimed already.
        """
        home = host.facts.home
        words = sorted(_HOME.sub(lambda _: home, word) for word in words)
        # As from any folder but the root, `dev/x` leads nowhere from /proc, and `../../dev/x` does.
        if not (reached := nodes(host, words, folder=folder or "/proc", root=root)):
            return []
        topology, found = Topology(host, root=root), []
        names = permission.erasable(host.spec, topology)
        for node in reached:
            blocks = topology.behind(node)
            if not blocks and _is_unknown_drive(host, node):
                raise _not_for_programs(host, node)
            for block in blocks:
                if any(drive.name in (block.name, block.parent) for drive in besides):
                    continue
                name = names.get(block.name) or names.get(block.parent or "")
                drive = self._resolve(host, name) if name else None
                if not (name and drive and drive.name in (block.name, block.parent)):
                    raise _not_for_programs(host, node)
                path = node.path if node.is_block else block.path
                host.resolve(path)  # This refuses a link that may mean any of several namespaces.
                self.pin(host, path, drive)
                found.append(Named(path, drive, name))
        return found

    def _kept(self, host: Host) -> dict[str, str]:
        return self.terms.kept | permission.kept(host.spec)

    def _unapproved(self, found: _Inspection) -> str:
        approved = self.terms.approved.get(found.drive.identity, ())
        if found.doubts.keys() <= set(approved) or found.drive.identity in self.terms.written:
            return ""
        return " and ".join(dict.fromkeys(found.doubts.values()))

    def _resolve(self, host: Host, device: str) -> Drive:
        drive = host.resolve(device)
        self.pin(host, device, drive)
        return drive

    def _erasable(self, host: Host, device: str, purpose: str) -> Drive:
        """Return a drive as the inventory lists it with `erase: true`."""
        if device.startswith("/"):
            drive = self._resolve(host, device)
            name = permission.erasable(host.spec, Topology(host, root=False)).get(drive.name)
            if name and (listed := self._resolve(host, name)).node == drive.node:
                return listed
        elif devices.lookup(host.spec, device).erase:
            return self._resolve(host, device)
        raise RefusedError(
            f"this would {purpose}, which lacks `erase: true`",
            _how_to_allow(host),
            place=f"{host.name}: {device}",
        )

    def _inspect(self, host: Host, device: str, purpose: str, otherwise: str) -> _Inspection:
        place = f"{host.name}: {device}"
        drive = self._erasable(host, device, purpose)
        host.require_root(f"to write to {drive.path}")
        topology = Topology(host, root=True)
        if name := permission.keeper(topology, topology.of(drive), self._kept(host)):
            raise RefusedError(
                f"this would {purpose}, and with it {name}, which has `erase: false`",
                "They are the same storage. Choose another drive, or correct the inventory.",
                place=place,
            )
        found = usage(host, drive, topology)
        if found.uses:
            raise RefusedError(
                f"this would {purpose}, which is in use: {'; '.join(found.uses[:3])}",
                f"Choose another: `hitchhike devices -i INVENTORY` lists them.{otherwise}",
                place=place,
            )
        holds = f"holds {', '.join(found.foreign)}"
        if any(signature.label == LABEL for signature in found.signatures):
            holds += " (this host has no record that Hitchhike left it so)"
        doubts = {" ".join(signature): holds for signature in found.signatures}
        if permission.has_kernel_name(drive):
            doubts |= _check_kernel_name(host, drive, topology, place)
        return _Inspection(drive, doubts, bool(found.signatures))


def check_controller(words: Collection[str]) -> None:
    """Refuse a build for the lab that names a drive: it runs here, where no inventory holds."""
    if found := devices.on_controller(words):
        raise RefusedError(
            f"`build` names the drive {found[0]}, and for the lab it runs on this machine",
            "Move that to `setup`, which runs in the lab.",
        )


def _how_to_allow(host: Host) -> str:
    remedy = "If its contents may be lost, list it so under hitchhike_devices in an inventory."
    if host.spec.local:
        remedy += "\nFor this machine, that inventory has `ansible_connection: local`."
    return remedy


def _is_unknown_drive(host: Host, node: Node) -> bool:
    """Of a node with no block device behind it. A free loop device has nothing to lose."""
    if node.is_block:
        return bool(host.resolve(node.path).size)
    return devices.is_nvme_character(node.path)


def _not_for_programs(host: Host, node: Node) -> RefusedError:
    remedy = _how_to_allow(host)
    if "*" in node.word:
        remedy = f"The name may be any of {node.word}. Write it out, or make it a parameter."
    return RefusedError(
        "your program is given this drive and may overwrite it, but it lacks `erase: true`",
        remedy,
        place=f"{host.name}: {node.path}",
    )


def _check_kernel_name(host: Host, drive: Drive, topology: Topology, place: str) -> dict[str, str]:
    """Refuse a kernel name that cannot be trusted, or return the doubt about a new one."""
    others = permission.namesakes(topology, topology.of(drive))
    if drive.nsid and any(other.serial == drive.serial for other in others):
        raise RefusedError(
            f"{drive.id} may mean any of this drive's namespaces, as each boot numbers them anew",
            _LASTING_ID,
            place=place,
        )
    record = records.path("names", drive.id)
    if (before := records.read(host, record)) and before != _mark(drive):
        raise RefusedError(
            f"{drive.id} was another drive when it was last written ({before}), "
            f"and is now {drive.details}",
            f"Kernel names change between boots. {_LASTING_ID}\n"
            f"If it has no other, and is the right drive, remove {record} on the host.",
            place=place,
        )
    if (
        before
        or {other.name for other in others} <= permission.erasable(host.spec, topology).keys()
    ):
        return {}
    return {drive.id: "is listed by a kernel name, which a boot may have given to another drive"}


def _mark(drive: Drive) -> str:
    """With the size, as a virtual drive may have nothing else to tell it by."""
    return f"{drive.identity}, {drive.size} bytes"
