"""A record of a folder's files, kept beside it, by which damage to them is noticed.

A check reads only the files whose size or times have changed since the record was made.
"""

import json
import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hitchhike.model import files
from hitchhike.model.errors import RefusedError

SUFFIX = ".seal"


class _Mark(NamedTuple):
    stamp: str
    """Changes whenever the contents do, and also when the file is copied or linked to."""
    contents: str


def place(folder: Path) -> Path:
    return folder.with_name(folder.name + SUFFIX)


def make(folder: Path) -> None:
    """Record a folder as it is now."""
    found = [".", *(str(path.relative_to(folder)) for path in folder.rglob("*"))]
    files.write(place(folder), json.dumps({name: _mark(folder / name) for name in found}))


def names(folder: Path) -> list[str]:
    """Return all that a folder held when it was sealed, parents first."""
    return sorted(_read(folder))


def damage(folder: Path) -> str | None:
    """Say what is wrong with a folder, if anything is. Files that were added do no harm."""
    if not (marks := _read(folder)):
        return "the record of its files is missing"
    touched = _touched(folder, marks)
    for name in touched:
        try:
            mark = _mark(folder / name)
        except (OSError, ValueError):
            return f"{name} is missing or unreadable"
        if mark.contents != marks[name].contents:
            return f"{name} has changed"
        marks[name] = mark
    if touched:  # So that the next check need not read them again.
        with suppress(OSError, RefusedError):
            files.write(place(folder), json.dumps(marks))
    return None


def _read(folder: Path) -> dict[str, _Mark]:
    try:
        return {name: _Mark(*mark) for name, mark in json.loads(place(folder).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _touched(folder: Path, marks: dict[str, _Mark]) -> list[str]:
    try:
        sealed = place(folder).stat().st_mtime_ns
    except OSError:
        return list(marks)
    found = []
    for name, mark in marks.items():
        with suppress(OSError, ValueError):
            status = os.lstat(f"{folder}/{name}")
            # Times come in ticks, so a change in the seal's own tick would leave no trace.
            if _stamp(status) == mark.stamp and status.st_ctime_ns < sealed:
                continue
        found.append(name)
    return found


def _mark(path: Path) -> _Mark:
    status = path.lstat()
    return _Mark(_stamp(status), _contents(path, status))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _contents(path: Path, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return f"link to {path.readlink()}"
    if not stat.S_ISREG(status.st_mode):
        return "folder" if stat.S_ISDIR(status.st_mode) else "special"
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    kind = "program" if status.st_mode & stat.S_IXUSR else "file"
    return f"{kind} {status.st_size} {checksum:08x}"
