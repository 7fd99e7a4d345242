"""The build cache. An entry is a directory that is either complete or absent."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hitchhike.builds import system
from hitchhike.model import paths, progress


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


def entry(name: str, key: str, title: str, make: Callable[[Path, Path], None]) -> Path:
    """Return the entry for a key, first calling `make(directory, log)` if there is none."""
    final = folder(name) / key
    if final.is_dir():
        return final
    with locked(name):
        if final.is_dir():
            return final
        partial = final.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        log = folder("logs") / f"{name}.log"
        log.write_text("")
        with progress.step(title, lambda: system.tail(log)):
            make(partial, log)
        partial.rename(final)
    return final
