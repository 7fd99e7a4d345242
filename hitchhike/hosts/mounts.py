"""What a directory is on: its file system, and below that drives, memory or another machine."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, script
from hitchhike.hosts.topology import Block, Topology
from hitchhike.model.errors import InputError

_IN_MEMORY = ("tmpfs", "ramfs", "devtmpfs", "hugetlbfs", "rootfs")
_REMOTE = re.compile(
    r"nfs4?|cifs|smb3|ceph|lustre|afs|beegfs|gpfs|9p|virtiofs|vboxsf"
    r"|fuse\.(sshfs|glusterfs|ceph-fuse|s3fs|gcsfuse|rclone|juicefs)"
)
_MEMORY_DISK = re.compile(r"z?ram\d+")
_REMOTE_DISK = re.compile(r"(nbd|rbd)\d+")
# Other options' values are paths, addresses and users' names.
_HARMLESS_OPTION = re.compile(
    r"[\w-]+(=\d+(\.\d+)?[kmg%]?)?|(data|dax|huge|compress(-force)?|discard|proto|cache)=[\w:]+"
)


@dataclass(frozen=True)
class Mount:
    filesystem: str
    options: list[str]
    devices: list[str]
    """The numbers of its block devices."""
    upper: str | None
    """Of an overlay, the folder that takes its new files."""

    @classmethod
    def parse(cls, printed: str) -> "Mount":
        line, *devices = printed.rstrip("\n").split("\n")
        own, _, shared = line.partition(" - ")
        filesystem, _, more = shared.split(" ", 2)
        options = dict.fromkeys(f"{own.split(' ')[5]},{more}".split(","))
        uppers = [o.removeprefix("upperdir=") for o in options if o.startswith("upperdir=/")]
        upper = re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), uppers[0]) if uppers else None
        return cls(filesystem, list(filter(_HARMLESS_OPTION.fullmatch, options)), devices, upper)


@dataclass
class Placement:
    mount: Mount
    layers: list[str] = field(default_factory=list)
    """What lies between the file system and the media, from the top: `lvm`, `partition`, ..."""
    media: list[str] = field(default_factory=list)
    """Each disk's model or else its name, or `memory` or `network`. Empty if nothing tells."""
    disks: list[Drive] = field(default_factory=list)
    """The whole drives at the bottom."""
    devices: list[Drive] = field(default_factory=list)
    """The block devices at the top, which take the file system's requests."""


def placement(host: Host, directory: str) -> Placement | None:
    """Return None for a directory that cannot be opened."""
    if not (mount := _mount(host, directory)):
        return None
    found = Placement(mount)
    _Descent(host, found).file_system(mount, top=True)
    return found


def _mount(host: Host, path: str) -> Mount | None:
    found = host.run([*script("mount"), path], check=False)
    return None if found.exit_code else Mount.parse(found.stdout)


class _Descent:
    """Fills in a placement, layer by layer."""

    def __init__(self, host: Host, found: Placement) -> None:
        self._host = host
        self._found = found
        self._topology = Topology(host, root=False)
        self._seen: set[str] = set()

    def file_system(self, mount: Mount, *, top: bool) -> None:
        if mount.filesystem in _IN_MEMORY:
            self._found.media.append("memory")
        elif _REMOTE.fullmatch(mount.filesystem):
            self._found.media.append("network")
        elif mount.upper:
            self._file(mount.upper, top=top)
        for block in filter(None, map(self._topology.numbered.get, mount.devices)):
            if top:
                self._found.devices += self._drive(block)
            self._block(block)

    def _file(self, path: str, *, top: bool) -> None:
        # In a container the path is its host's, and may lead nowhere or back to the overlay.
        if self._is_new(path) and (mount := _mount(self._host, path)) and not mount.upper:
            self._layer(mount.filesystem)
            self.file_system(mount, top=top)

    def _block(self, block: Block) -> None:
        if not self._is_new(block.name):
            return
        if block.kind:
            self._layer(block.kind)
        if below := self._topology.below(block):
            for each in below:
                self._block(each)
        elif block.file_path:
            self._file(block.file_path, top=False)
        elif _MEMORY_DISK.fullmatch(block.name):
            self._layer(block.name.rstrip("0123456789"))
            self._found.media.append("memory")
        elif _REMOTE_DISK.fullmatch(block.name):
            self._layer(block.name.rstrip("0123456789"))
            self._found.media.append("network")
        else:
            drives = list(self._drive(block))
            self._found.disks += drives
            self._found.media.append((drives[0].model if drives else None) or block.name)

    def _drive(self, block: Block) -> Iterator[Drive]:
        with suppress(InputError):  # A container may lack the node.
            yield self._host.resolve(block.path)

    def _layer(self, name: str) -> None:
        if name not in self._found.layers:
            self._found.layers.append(name)

    def _is_new(self, name: str) -> bool:
        new = name not in self._seen
        self._seen.add(name)
        return new
