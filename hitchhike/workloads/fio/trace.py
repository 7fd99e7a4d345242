"""What a trace would do: a fio iolog of version 2 or 3, or blktrace's binary form.

fio replays the file itself, so this must read it as fio does, and refuse what fio would pass over.
"""

import math
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from hitchhike.model.errors import InputError
from hitchhike.workloads.fio import named_file

_MOST_GIB = 1
_REMEDY = "Use what fio's write_iolog or `blkparse -d` wrote, unchanged."
_TRANSFERS = ("read", "write", "trim")
# struct blk_io_trace of linux/blktrace_api.h: magic, time, sector, bytes, action, device, pdu_len.
_RECORD = "I4xQQII4xI6xH"
_MAGIC = 0x65617407
_QUEUED = 1
_WRITE, _FLUSH, _NOTIFY, _DISCARD = (1 << (16 + bit) for bit in (1, 2, 10, 13))

_Event = tuple[str, int, int, float]
"""An action, its offset and its length in bytes, and its time in seconds."""


@dataclass
class Summary:
    """Each entry is of one action, such as `read`."""

    counts: Counter[str] = field(default_factory=Counter)
    sizes: dict[str, set[int]] = field(default_factory=dict)
    ends: dict[str, int] = field(default_factory=dict)
    alignment: int = 0
    """What divides every offset and every length."""
    seconds: float = 0
    """From its first I/O to its last, or zero if it has no times."""


def summary(path: str) -> Summary:
    cause = f"this is not a trace of {_MOST_GIB} GiB or less"
    remedy = "fio holds all of it in memory. Cut it short."
    with named_file.reading(path, _MOST_GIB << 30, cause, remedy) as changed:
        return _summary(path, changed)


@lru_cache(maxsize=64)
def _summary(path: str, _changed: int) -> Summary:
    found, first = Summary(), None
    with Path(path).open("rb") as file:
        for action, offset, length, time in _events(file, path):
            found.counts[action] += 1
            found.sizes.setdefault(action, set()).add(length)
            found.ends[action] = max(found.ends.get(action, 0), offset + length)
            found.alignment = math.gcd(found.alignment, offset, length)
            first = time if first is None else first
            found.seconds = max(found.seconds, time - first)
    return found


def _events(file: BinaryIO, path: str) -> Iterator[_Event]:
    head = file.readline(64)
    for version in (2, 3):
        if head.rstrip() == f"fio version {version} iolog".encode():
            return _of_iolog(file, path, timed=version == 3)
    file.seek(0)
    for order in "<>":
        if head.startswith(struct.pack(f"{order}I", _MAGIC)):
            return _of_blktrace(file, path, struct.Struct(order + _RECORD))
    cause = "this is neither a fio iolog of version 2 or 3, nor a blktrace in binary form"
    if b"iolog" in head.replace(b"\0", b"") and not head.startswith(b"fio"):
        cause = "fio cannot read an iolog with a byte order mark, or in UTF-16"
    raise InputError(cause, _REMEDY, place=path)


def _of_iolog(file: BinaryIO, path: str, *, timed: bool) -> Iterator[_Event]:
    target, state, time = None, "absent", 0.0
    for number, line in enumerate(iter(lambda: file.readline(4096), b""), 2):
        if not (words := line.decode(errors="replace").split()):
            continue
        try:
            if timed:
                time = _whole(words.pop(0)) / 1e6
            name, action, *numbers = words
            if name != (target := target or name):
                raise ValueError(f"it names {target} and {name}, and a trial has one target")
            if not numbers:
                state = _after(state, action)
                continue
            offset, length = map(_whole, numbers) if len(numbers) == 2 else (-1, -1)
            if offset < 0 or action not in (*_TRANSFERS, "sync", "datasync", "wait"):
                raise ValueError("this is not an action with an offset and a length")
            if action == "wait":
                time += 0 if timed else offset / 1e6
            elif state != "open":
                raise ValueError(f"{name} is not open here")
            elif action in _TRANSFERS and not 0 < length < 1 << 31:
                raise ValueError(f"fio cannot {action} {length} bytes")
            elif action in _TRANSFERS:
                yield action, offset, length, time
        except ValueError as error:
            cause = str(error) if len(words) > 1 else "this line is cut short"
            raise InputError(cause, _REMEDY, place=f"{path}:{number}") from None


def _whole(word: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 20):
        raise ValueError(f"'{word}' is not a whole number")
    return int(word)


def _after(state: str, action: str) -> str:
    steps = {("absent", "add"): "closed", ("closed", "open"): "open", ("open", "close"): "closed"}
    if (state, action) not in steps:
        raise ValueError(f"a file that is {state} cannot have the action '{action}'")
    return steps[state, action]


def _of_blktrace(file: BinaryIO, path: str, record: struct.Struct) -> Iterator[_Event]:
    target = None
    while len(raw := file.read(record.size)) == record.size:
        magic, time, sector, length, action, device, extra = record.unpack(raw)
        if magic != _MAGIC:
            raise InputError(f"damaged before byte {file.tell():,}", _REMEDY, place=path)
        file.seek(extra, 1)
        if action & 0xFFFF != _QUEUED or action & _NOTIFY:
            continue
        if device != (target := device if target is None else target):
            cause = "it is of several drives, and a trial has one target"
            raise InputError(cause, "Trace one drive.", place=path)
        if action & _DISCARD:
            yield "trim", sector * 512, length, time / 1e9
        elif length and not action & _FLUSH:
            yield "write" if action & _WRITE else "read", sector * 512, length, time / 1e9
