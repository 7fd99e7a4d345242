"""Volumes over a cell's drives: device mapper's linear and striped targets, and md's RAID 0.

None has metadata on its drives. So making one writes nothing, the drives' fill records stay true,
and neither udev nor a later boot finds anything to assemble.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model.units import KIB, MIB

# The defaults of lvcreate and of mdadm.
_CHUNKS = {"stripe": 64 * KIB, "raid0": 512 * KIB}
_SECTOR = 512


@dataclass(frozen=True)
class Layout:
    """Where a volume's bytes lie. Each drive's part begins at the drive's start."""

    kind: str
    drives: Sequence[Drive]

    @property
    def chunk(self) -> int | None:
        """The bytes that go to one drive before the next has its turn."""
        return _CHUNKS.get(self.kind)

    @property
    def parts(self) -> list[int]:
        """The bytes that it takes of each drive."""
        sizes = [drive.size // MIB * MIB for drive in self.drives]
        return [min(sizes)] * len(sizes) if self.chunk else sizes

    @property
    def size(self) -> int:
        return sum(self.parts)

    def shares(self, size: int) -> list[int]:
        """Return how much of each drive holds the volume's first bytes."""
        parts = self.parts
        if self.chunk:
            rows = -(-size // (self.chunk * len(parts)))
            return [rows * self.chunk] * len(parts)
        return [max(0, min(part, size - sum(parts[:n]))) for n, part in enumerate(parts)]

    def keeps_offsets(self, size: int) -> bool:
        """Return whether each of its first bytes has the same offset on its drive."""
        return not self.chunk and size <= self.parts[0]

    def table(self) -> str:
        """Return it as device mapper takes it."""
        if self.chunk:
            legs = " ".join(f"{drive.path} 0" for drive in self.drives)
            count, chunk = len(self.drives), self.chunk // _SECTOR
            return f"0 {self.size // _SECTOR} striped {count} {chunk} {legs}"
        sectors = [part // _SECTOR for part in self.parts]
        return "\n".join(
            f"{sum(sectors[:n])} {sectors[n]} linear {drive.path} 0"
            for n, drive in enumerate(self.drives)
        )


def obstacle(host: Host, kind: str) -> str | None:
    program = "mdadm" if kind == "raid0" else "dmsetup"
    if program in host.facts.programs:
        return None
    return (
        f"needs {program} for volume: {kind}, and {host.name} lacks it\n"
        f"Install it there: sudo apt-get install {program}"
    )


def script(*arguments: str) -> list[str]:
    return shell.script(__file__, "volume", *arguments)


@contextmanager
def made(host: Host, layout: Layout) -> Iterator[Drive]:
    """Make a volume of claimed drives, and yield it."""
    if layout.kind == "raid0":
        assert layout.chunk
        name = host.run(script("free-md")).stdout.strip()
        make = ["make-md", name, str(layout.chunk // KIB), *(d.path for d in layout.drives)]
        remove = ["remove-md", name, layout.drives[0].node]
    else:
        name = f"hitchhike-{secrets.token_hex(4)}"
        make, remove = ["make-dm", name, layout.table()], ["remove-dm", name]
    with host.undoing(f"remove the volume {name}", script(*remove), root=True):
        yield host.resolve(host.run(script(*make), root=True).stdout.strip())
