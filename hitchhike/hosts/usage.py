"""What uses a drive, under any of its names, and whose data it holds."""

import re
import stat
import time
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from hitchhike.hosts import records
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, script
from hitchhike.hosts.topology import Block, Topology, device_number
from hitchhike.model.errors import CommandError

_TABLES = ("gpt", "PMBR", "dos")
# Like those that end in _member, these are parts of something that has other drives to lose.
_PARTS = ("bcache", "ceph_bluestore", "drbd", "jbd", "oracleasm", "stratis", "xfs_external_log")
# They open every drive and write to none. What multipathd does take shows as a holder.
_WATCHERS = ("systemd-udevd", "(udev-worker)", "udevd", "multipathd")
# A probe, or a process of the last trial that is still exiting, lets go within these.
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5)


class Signature(NamedTuple):
    kind: str
    uuid: str
    label: str

    def __str__(self) -> str:
        if self.kind in _TABLES:
            return "a partition table"
        return f"{self.kind} '{self.label}'" if self.label else self.kind


@dataclass(frozen=True)
class Usage:
    uses: tuple[str, ...]
    """Why the drive must not be written, whatever anyone says."""
    signatures: tuple[Signature, ...] = ()
    """The file systems and partition tables on it that are not ours."""

    @property
    def foreign(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str, self.signatures)))


def usage(host: Host, drive: Drive, topology: Topology | None = None) -> Usage:
    """A drive that cannot be inspected counts as in use."""
    topology = topology or Topology(host, root=host.has_root)
    if drive.name not in topology.blocks:
        return Usage((f"{drive.path} is empty, or has gone",))
    look = _Look(host, drive, topology)
    try:
        look.read_lasting_uses()
        if not look.uses:
            look.await_holders()
    except CommandError as error:
        look.uses = look.uses or [f"it may be, as it cannot be inspected: {error.cause}"]
    return Usage(tuple(dict.fromkeys(look.uses)), tuple(dict.fromkeys(look.signatures)))


class _Look:
    """One look at a drive, and at every device that has some of the same bytes."""

    def __init__(self, host: Host, drive: Drive, topology: Topology) -> None:
        self._host, self._drive, self._topology = host, drive, topology
        self._block = topology.of(drive)
        self._related = {block.number: block for block in topology.overlapping(self._block)}
        self._paths = {number: block.path for number, block in self._related.items()}
        self._paths[self._block.number] = drive.path
        self._hidden: set[str] = set()
        self.uses: list[str] = []
        self.signatures: list[Signature] = []

    def read_lasting_uses(self) -> None:
        pairs = [word for pair in self._paths.items() for word in pair]
        found = self._host.run([*script("usage"), *pairs], root=self._host.has_root, check=False)
        for line in found.stdout.split("\n"):
            kind, _, rest = line.partition(" ")
            number, _, what = rest.partition(" ")
            if number not in self._related:
                continue
            if kind == "use":
                self._use(number, what)
            elif kind == "holds":
                self._holds(self._related[number], Signature(*map(_decoded, what.split(",", 2))))
            else:
                self._hidden.add(number)
        if found.exit_code:
            raise CommandError(found.stderr.strip())
        for number, block in self._related.items():
            if block.backing and self._block in list(self._topology.layers(block))[1:]:
                self.uses.append(f"{self._drive.path} backs the loop device {block.path}")
            elif number in self._hidden and not block.parent:
                self._use(number, "cannot be inspected, as it has no node")

    def await_holders(self) -> None:
        holders = self._holders()
        for pause in _PAUSES:
            if holders:
                time.sleep(pause)
                holders = self._holders()
        self.uses += holders

    def _is_within(self, block: Block) -> bool:
        return self._block.name in (block.name, block.parent)

    def _subject(self, number: str) -> str:
        if self._is_within(self._related[number]):
            return self._paths[number]
        return f"{self._paths[number]}, which is the same storage,"

    def _use(self, number: str, what: str) -> None:
        self.uses.append(f"{self._subject(number)} {what}")

    def _holds(self, block: Block, found: Signature) -> None:
        if found.kind.endswith("_member") or found.kind in _PARTS:
            whole = "LVM" if "LVM" in found.kind else "RAID" if "raid" in found.kind else "a pool"
            self._use(block.number, f"is a member of {whole} ({found.kind})")
        elif block.parent == self._block.name or (
            block == self._block
            and not records.is_our_file_system(self._host, self._drive, found.uuid)
        ):
            self.signatures.append(found)

    def _holders(self) -> list[str]:
        *_, lowest = self._topology.layers(self._block)
        inode = re.fullmatch(r"\d+:\d+ (\d+)", lowest.file or "")
        command = [*script("holders"), inode[1] if inode else "0", *self._claimable()]
        found = self._host.run(command, root=self._host.has_root, check=False)
        lines = [line.split(" ", 1) for line in found.stdout.splitlines()]
        if found.exit_code or not any(kind == "open" for kind, _ in lines):
            raise CommandError(found.stderr.strip() or "/proc shows no open files")
        opened = [
            (subject, rest.split("/")[2])
            for kind, rest in lines
            if kind == "open" and (subject := self._opened(rest, lowest))
        ]
        names = self._host.peek({f"/proc/{pid}/comm" for _, pid in opened}) if opened else {}
        holders = [
            f"{subject} is open in process {pid} ({name})"
            for subject, pid in opened
            if (name := names.get(f"/proc/{pid}/comm", "unknown")) not in _WATCHERS
        ]
        return holders or [
            f"{path} is mounted in another namespace, or held by a driver"
            for kind, path in lines
            if kind == "busy"
        ]

    def _claimable(self) -> list[str]:
        """Return what must have no owner. A disk has one if any of its other partitions has."""
        blocks = self._topology.blocks.values()
        shared = {block.parent for block in blocks if block.number not in self._related}
        return [
            self._paths[number]
            for number, block in self._related.items()
            if block.name not in shared and number not in self._hidden
        ]

    def _opened(self, line: str, lowest: Block) -> str | None:
        """Return what to call an open file, if it reaches the drive."""
        mode, major, minor, device, inode, _ = line.split()
        number = device_number(f"{major} {minor}")
        if stat.S_ISBLK(int(mode, 16)):
            return self._subject(number) if number in self._related else None
        if stat.S_ISCHR(int(mode, 16)):
            reached = (block for block in self._related.values() if number in block.characters)
            return next((f"a character device of {block.path}" for block in reached), None)
        same = lowest.file == f"{_split(int(device))} {inode}"
        return f"the file behind {lowest.path}" if same else None


def _split(device: int) -> str:
    """Return MAJOR:MINOR as Linux packs them. os.major would go by the controller's system."""
    return f"{(device >> 8) & 0xFFF}:{(device & 0xFF) | ((device >> 12) & 0xFFF00)}"


def _decoded(field: str) -> str:
    r"""Undo wipefs's \xNN, but for what a terminal would act on."""
    text = unquote(field.replace("%", "%25").replace("\\x", "%"))
    return "".join(letter if letter.isprintable() else "?" for letter in text)
