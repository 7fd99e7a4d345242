"""The build cache. An entry is a directory that is complete when it is handed out."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hitchhike.builds import seals, system
from hitchhike.model import paths, progress

USES = "uses"


def digest(*inputs: str | bytes | Path) -> str:
    """Return a key for these inputs. A path stands for its contents, wherever it lies."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path) and item.is_dir():
            files = sorted(p for p in item.rglob("*") if p.is_file() and p.suffix != ".pyc")
            item = digest(*(part for p in files for part in (str(p.relative_to(item)), p)))
        elif isinstance(item, Path):
            item = item.read_bytes()
        total.update(hashlib.sha256(item.encode() if isinstance(item, str) else item).digest())
    return total.hexdigest()[:16]


def folder(name: str) -> Path:
    """Return a directory in the cache, made if need be."""
    path = paths.cache() / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def lock(name: str) -> FileLock:
    """Return the lock of that name. The kernel frees it when its holder dies."""
    return FileLock(folder("locks") / f"{name}.lock")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold a lock, saying so if that means waiting."""
    held = lock(name)
    try:
        held.acquire(timeout=0)
    except Timeout:
        with progress.step(f"Waiting for another process to finish with {name}"):
            held.acquire()
    try:
        yield
    finally:
        held.release()


def entry(
    name: str,
    key: str,
    title: str,
    make: Callable[[Path, Path], None],
    *,
    verify: Callable[[Path], bool] | None = None,
    status: Callable[[Path], str] = system.tail,
) -> Path:
    """Return the entry for a key, first calling `make(directory, log)` if there is no sound one.

    `verify` tells whether an entry is sound from its contents alone. That spares one with no seal.
    `status` tells from the log how far `make` has come.
    """
    final = folder(name) / key
    _note_use(name, key, title)
    if not seals.damage(final):
        return final
    with locked(name):
        if os.path.lexists(final):
            if not (damage := seals.damage(final)):
                return final
            if verify and verify(final):
                seals.make(final)
                return final
            progress.say(f"Making {final} in the cache again: {damage}.")
        partial = final.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        log = folder("logs") / f"{name}.log"
        log.write_text("")
        with progress.step(title, lambda: status(log)):
            make(partial, log)
            seals.place(final).unlink(missing_ok=True)
            _replace(final, partial)
            seals.make(final)
    return final


def _note_use(name: str, key: str, purpose: str) -> None:
    note = paths.cache() / USES / name / digest(purpose) / key
    with suppress(OSError):  # A cache that is shared may be read-only.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
        os.utime(note, ns=(time.time_ns(),) * 2)  # The file system's own clock is coarse.


def last_used(name: str, keys: Collection[str]) -> set[str]:
    """Return those of a kind's entries that were the last to be used, one for each purpose."""
    purposes = (paths.cache() / USES / name).glob("*")
    notes = ([note for note in purpose.iterdir() if note.name in keys] for purpose in purposes)
    return {max(some, key=lambda note: note.stat().st_mtime_ns).name for some in notes if some}


def damaged() -> dict[Path, str]:
    """Return what is wrong with each entry that is no longer as it was made."""
    entries = [seal.with_suffix("") for seal in sorted(paths.cache().glob(f"*/*{seals.SUFFIX}"))]
    return {path: damage for path in entries if path.exists() and (damage := seals.damage(path))}


def _replace(old: Path, new: Path) -> None:
    """Move `new` to `old` file by file, so that other processes never find a name absent."""
    if _is_folder(old) and _is_folder(new):
        shutil.copymode(new, old)
        kept = {path.name for path in new.iterdir()}
        for name in kept:
            _replace(old / name, new / name)
        for path in list(old.iterdir()):
            if path.name not in kept:
                _remove(path)
        # Not empty if a file in it was a hard link to the one that it replaced.
        shutil.rmtree(new)
        return
    if _is_folder(old) or _is_folder(new):
        _remove(old)
    new.replace(old)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _remove(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
