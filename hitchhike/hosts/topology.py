"""A host's block devices: which share their bytes, and which a word may name."""

import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, script
from hitchhike.model.errors import RefusedError

_SECTOR = 512


@dataclass(frozen=True)
class Block:
    name: str
    number: str
    """MAJOR:MINOR."""
    size: int
    parent: str | None
    """The name of a partition's disk."""
    backing: str | None
    """The number of the block device that a loop device is on."""
    file: str | None
    """What tells a loop device's file from all others: `MAJOR:MINOR INODE`, or else its path."""
    offset: int
    """Where it begins in any of those three."""
    slaves: tuple[str, ...]
    """The names of what a volume is made of."""
    characters: tuple[str, ...]
    """The numbers of the character devices that reach it."""
    serial: str | None
    wwid: str | None
    kind: str | None
    """What it is, if it is made of something else: `partition`, `loop`, `lvm`, `raid1`, ..."""
    file_path: str | None
    """Of a loop device's file."""

    @property
    def path(self) -> str:
        return "/dev/" + self.name.replace("!", "/")


class Node(NamedTuple):
    """A device node that a word names."""

    word: str
    path: str
    number: str
    is_block: bool


def device_number(hexadecimal: str) -> str:
    """Return MAJOR:MINOR for what stat prints as `%t %T`."""
    return ":".join(str(int(part, 16)) for part in hexadecimal.split())


def nodes(
    host: Host, words: Collection[str], *, folder: str = "/", root: bool = False
) -> list[Node]:
    if not words:
        return []
    fields = host.run([*script("named"), *words], folder=folder, root=root).stdout.split("\0")
    found = []
    for word, path, status in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        mode, _, number = status.partition(" ")
        found.append(Node(word, path, device_number(number), stat.S_ISBLK(int(mode, 16))))
    return found


class Topology:
    """As it is now. Without root, loop devices' files are told apart by their paths alone."""

    def __init__(self, host: Host, *, root: bool) -> None:
        self._host, self._root = host, root
        listing, _, loops = host.run(script("blocks"), root=root).stdout.rpartition("loops\n")
        rows = (line.split() for line in loops.splitlines())
        files = {row[0]: f"{row[1]} {row[2]}" for row in rows if len(row) == 3}
        found = (_block(text, files) for text in re.split(r"(?m)^block=", listing)[1:])
        self.blocks = {block.name: block for block in found if block}
        self.numbered = {block.number: block for block in self.blocks.values()}

    def of(self, drive: Drive) -> Block:
        if drive.name not in self.blocks:
            raise RefusedError(
                f"{drive.path} is empty, or has gone",
                "`hitchhike devices -i INVENTORY` lists the drives.",
                place=self._host.name,
            )
        return self.blocks[drive.name]

    def behind(self, node: Node) -> list[Block]:
        """Return what a write to a node can reach. A controller's reaches every namespace."""
        if node.is_block:
            return [self.numbered[node.number]] if node.number in self.numbered else []
        return [block for block in self.blocks.values() if node.number in block.characters]

    def meant(self, ids: Collection[str]) -> dict[str, list[Block]]:
        """Return all that each of an inventory's ids may mean."""
        found = {
            id_: [block for block in self.blocks.values() if _is_serial(id_, block)] for id_ in ids
        }
        for node in nodes(self._host, ids, root=self._root):
            found[node.word] += self.behind(node)
        return found

    def layers(self, block: Block) -> Iterator[Block]:
        """Yield a device, and then each that it is a plain part of."""
        yield block
        if whole := self._whole(block):
            yield from self.layers(whole)

    def below(self, block: Block) -> list[Block]:
        """Return the devices that one is directly made of."""
        whole = self._whole(block)
        return [whole] if whole else [self.blocks[n] for n in block.slaves if n in self.blocks]

    def _whole(self, block: Block) -> Block | None:
        return self.blocks.get(block.parent or "") or self.numbered.get(block.backing or "")

    def overlapping(self, block: Block) -> list[Block]:
        """Return the devices that have some of the same bytes, itself among them."""
        return [other for other in self.blocks.values() if self._overlap(block, other)]

    def touches(self, one: Block, other: Block) -> bool:
        """Return whether they overlap, or one is a volume on the other."""
        return any(self._overlap(part, other) for part in self._parts(one)) or any(
            self._overlap(part, one) for part in self._parts(other)
        )

    def _parts(self, block: Block) -> Iterator[Block]:
        yield block
        *_, lowest = self.layers(block)
        for name in lowest.slaves:
            if name in self.blocks:
                yield from self._parts(self.blocks[name])

    def _overlap(self, one: Block, other: Block) -> bool:
        (medium, start), (other_medium, other_start) = self._place(one), self._place(other)
        return medium == other_medium and -other.size < other_start - start < one.size

    def _place(self, block: Block) -> tuple[object, int]:
        """Return what a device lies on in the end, and where on that."""
        layers = list(self.layers(block))
        lowest = layers[-1]
        # Without multipath, a drive with two ports has two names and one WWID.
        medium = lowest.file or (lowest.wwid or lowest.name, lowest.serial, lowest.size)
        return medium, sum(layer.offset for layer in layers)


def _is_serial(id_: str, block: Block) -> bool:
    """Return whether an id is a disk's serial number, or udev's name that has nothing after it."""
    if not block.serial:
        return False
    return id_ == block.serial or id_.endswith("_" + "_".join(block.serial.split()))


def _block(text: str, files: dict[str, str]) -> Block | None:
    name, *lines = text.splitlines()
    values = defaultdict(list)
    for line in lines:
        key, _, value = line.partition("=")
        values[key].append(value)
    facts = {key: each[0] for key, each in values.items() if each[0]}
    if not {"number", "sectors"} <= facts.keys():
        return None  # It was removed while we looked.
    return Block(
        name=name,
        number=facts["number"],
        size=int(facts["sectors"]) * _SECTOR,
        parent=facts.get("parent"),
        backing=device_number(facts["backing"]) if "backing" in facts else None,
        file=files.get(facts["number"], facts.get("file")),
        offset=int(facts.get("start", 0)) * _SECTOR + int(facts.get("offset", 0)),
        slaves=tuple(values["slave"]),
        characters=tuple(values["character"]),
        serial=facts.get("serial"),
        wwid=facts.get("wwid"),
        kind=_kind(name, facts),
        file_path=facts.get("file"),
    )


def _kind(name: str, facts: dict[str, str]) -> str | None:
    if "parent" in facts:
        return "partition"
    if "file" in facts:
        return "loop"
    if name.startswith("dm-"):
        # The tool that made a mapping puts its mark before the UUID.
        owner = facts.get("mapper", "").partition("-")[0].lower()
        return owner if owner in ("lvm", "crypt", "mpath") else "device-mapper"
    return facts.get("level", name.rstrip("0123456789") if "slave" in facts else None)
