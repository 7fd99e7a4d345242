"""The bytes that each of a trial's jobs covers, on each drive or file.

fio does not keep a job within its target. Past the end of a file its reads return nothing and
still count, and past the end of a drive it drains its queue and starts again.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from hitchhike.model.units import format_size

_MOVING = ("offset", "offset_increment")
_ANY_DRIVE = 1 << 63


@dataclass(frozen=True)
class Range:
    offset: int
    increment: int
    """From the start of one job to that of the next."""
    size: int
    """Of one job."""


@dataclass(frozen=True)
class Jobs:
    """What decides their ranges."""

    count: int
    size: int | None
    """The parameter: bytes from `offset` on, or None for the rest of the drive."""
    unit: int
    """The bytes of fio's largest I/O unit."""
    shares: bool
    """Whether the jobs divide the range, unless `offset_increment` places them."""
    options: Mapping[str, object]

    @property
    def in_zones(self) -> bool:
        """Whether the offsets are in zones, whose size fio alone knows."""
        return any(str(self.options.get(name)).endswith("z") for name in _MOVING)

    def _percent(self, name: str) -> int:
        text = str(self.options.get(name))
        return int(text[:-1]) if text.endswith("%") else 0

    def _bytes(self, name: str, length: int) -> int:
        if isinstance(given := self.options.get(name, 0), int):
            return given
        align = self.options.get("offset_align")
        step = align if isinstance(align, int) and align > 0 else self.unit
        return self._percent(name) * length // 100 // step * step

    def file_length(self) -> int:
        """Return the length of a file that holds every job's range, or raise ValueError."""
        later = self.count - 1
        percent = self._percent("offset") + later * self._percent("offset_increment")
        if percent >= 100:
            raise ValueError(
                f"fio's offset and offset_increment start a job at {percent}% of its target\n"
                "Lower them, or threads."
            )
        fixed = self._bytes("offset", 0) + later * self._bytes("offset_increment", 0)
        return ((self.size or 0) + fixed) * 100 // (100 - percent)

    def drive_length(self) -> int | None:
        """Return how much of a drive the jobs need from its start, or None for all of it."""
        unknown = self.in_zones or any(map(self._percent, _MOVING)) or "zonemode" in self.options
        return None if unknown or not self.size else self.file_length()

    def check(self) -> None:
        """Raise ValueError if no target could hold the ranges."""
        length = self.file_length()
        if not self.in_zones:
            self.within(length if self.size else _ANY_DRIVE)

    def within(self, length: int) -> Range:
        """Return the ranges on a target of this length, or raise ValueError."""
        offset, increment = (self._bytes(name, length) for name in _MOVING)
        if wrong := [value for value in (offset, increment) if value < 0 or value % 512]:
            raise ValueError(
                f"direct I/O cannot use an offset of {wrong[0]} bytes\nUse a multiple of 512."
            )
        last = offset + (self.count - 1) * increment
        size = self.size or length - last
        if last >= length or last + size > length:
            raise ValueError(
                f"from fio's offset of {format_size(last)}, a job would pass the end of the "
                f"{format_size(length)} that there are\nLower the offset, or size."
            )
        if self.shares and self.count > 1 and "offset_increment" not in self.options:
            size = increment = size // self.count // self.unit * self.unit
        if size < self.unit:
            raise ValueError(
                f"size leaves a thread less than its largest I/O of {format_size(self.unit)}\n"
                "Raise size, or lower threads."
            )
        if isinstance(zone := self.options.get("zonerange"), int) and zone > size:
            raise ValueError(
                f"fio's zonerange passes the end of a job's {format_size(size)}\n"
                "Lower it, or raise size."
            )
        return Range(offset, increment, size)
