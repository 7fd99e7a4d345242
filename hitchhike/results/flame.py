"""A profile laid out as a flame graph. templates/blocks.html draws it."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from hitchhike.results import labels, profiles
from hitchhike.results.profiles import Profile, Stack

_NARROWEST = 1.0
_LETTER_WIDTH = 6.7
_HUES = {"kernel": 32, "user": 203}


class Box(NamedTuple):
    x: float
    width: float
    level: int
    label: str
    """As much of its name as fits."""
    tip: str
    colour: str


@dataclass(frozen=True)
class Flame:
    WIDTH: ClassVar = 1080
    ROW: ClassVar = 17

    title: str
    profile: Profile

    @property
    def caption(self) -> str:
        return (
            f"Each function stands on its caller, and is as wide as its {self.profile.measure}. "
            "The kernel is orange and user space is blue. Point at a box for its figures."
        )

    @property
    def height(self) -> int:
        return self.ROW * (1 + max((box.level for box in self.boxes), default=0))

    @cached_property
    def boxes(self) -> list[Box]:
        return list(self._above(list(self.profile.stacks.items()), 0, 0, self.profile.cost))

    def _above(
        self, stacks: list[tuple[Stack, float]], level: int, x: float, whole: float
    ) -> Iterator[Box]:
        """Yield the boxes from `level` up, of stacks that are alike below it."""
        callees = defaultdict(list)
        for stack, cost in stacks:
            if level < len(stack):
                callees[stack[level]].append((stack, cost))
        for frame, its_stacks in sorted(callees.items()):
            cost = sum(cost for _, cost in its_stacks)
            if (width := self.WIDTH * cost / whole) < _NARROWEST:
                continue
            name = profiles.name_of(frame)
            tip = f"{name}: {labels.number(cost)} {self.profile.measure}, {cost / whole:.1%}"
            yield Box(x, width, level, _fitted(name, width), tip, _colour(frame))
            yield from self._above(its_stacks, level + 1, x, whole)
            x += width


def _fitted(name: str, width: float) -> str:
    room = int((width - 4) / _LETTER_WIDTH)
    if len(name) <= room:
        return name
    return f"{name[: room - 1]}…" if room > 2 else ""


def _colour(frame: str) -> str:
    """Vary the shade by the name, to tell neighbours apart and keep a function's everywhere."""
    lightness = 66 + zlib.crc32(frame.encode()) % 18
    return f"hsl({_HUES[profiles.space_of(frame)]} 85% {lightness}%)"
