"""What the cache holds, and freeing what is no longer current."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from hitchhike.builds import cache, seals
from hitchhike.model import paths, progress


class Kind(NamedTuple):
    """One of the cache's folders. A file with several names counts where it is first met."""

    name: str
    entries: int
    size: int
    stale_entries: int
    stale_size: int


def survey() -> list[Kind]:
    folders, seen = _folders(), set[int]()
    stale = {folder: _stale(folder) for folder in folders}
    # First all that stays, or a file that both have would count as freed.
    kept = {f: _size(set(f.iterdir()) - set(stale[f]), seen) for f in folders}
    found = []
    for folder in folders:
        freed, entries = _size(stale[folder], seen), sum(p.is_dir() for p in folder.iterdir())
        found.append(Kind(folder.name, entries, kept[folder] + freed, len(stale[folder]), freed))
    return found


def prune() -> None:
    for folder in _folders():
        try:
            with cache.lock(folder.name).acquire(timeout=0):
                for entry in _stale(folder):
                    seals.place(entry).unlink(missing_ok=True)  # Half an entry is then not trusted.
                    shutil.rmtree(entry)
        except Timeout:
            progress.say(f"Left as it is, since another process is building it: {folder.name}")


def _folders() -> list[Path]:
    found = sorted(paths.cache().glob("*/"))
    return [
        f
        for f in found
        if f.is_dir() and not f.is_symlink() and f.name not in (cache.USES, "locks")
    ]


def _stale(folder: Path) -> list[Path]:
    """Return only sealed entries, which the cache itself made."""
    # The archive may no longer have the same version, and objects are linked to their source.
    if folder.name.startswith(("source-", "linux")):
        return []
    sealed = sorted(folder.glob(f"*{seals.SUFFIX}"), key=lambda seal: seal.stat().st_mtime)
    entries = [e for seal in sealed if (e := seal.with_suffix("")).is_dir() and not e.is_symlink()]
    current = cache.last_used(folder.name, {entry.name for entry in entries})
    # Where no use is on record, the newest is the likeliest to be needed.
    return [e for e in entries if e.name not in current] if current else entries[:-1]


def _size(tops: Iterable[Path], seen: set[int]) -> int:
    total = 0
    for path in (path for top in tops for path in _under(top)):
        with suppress(OSError):
            if (status := os.lstat(path)).st_ino not in seen:
                seen.add(status.st_ino)
                total += status.st_blocks * 512
    return total


def _under(top: Path) -> Iterator[str]:
    yield str(top)
    if not top.is_symlink():
        for parent, _, names in os.walk(top):
            yield from (f"{parent}/{name}" for name in names)
