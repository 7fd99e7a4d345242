"""A user's own program: its files, their hash, and where its build finds our libraries."""

import io
import os
import re
import shutil
import sys
import tarfile
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hitchhike.builds import cache
from hitchhike.model import paths, progress
from hitchhike.model.errors import InputError
from hitchhike.model.trial import Program
from hitchhike.results import rundir
from hitchhike.runner import checkouts

NOT_SOURCE = {".git", ".hg", ".svn", ".venv", "__pycache__", ".ipynb_checkpoints"}
_MOST_ENTRIES = 50_000
_MOST_GIB = 2
_SMALLER = (
    "All of it would go to every host and into the run. Give the program a folder of its own."
)


def files(source: Path, ignored: list[Path] | None = None) -> dict[str, Path]:
    """Return a folder's files by their relative names, without runs and their archives.

    With a list `ignored`, what git ignores is left out too, and added to that.
    """
    found, size = {}, 0
    for count, path in enumerate(_entries(source, ignored), 1):
        if count > _MOST_ENTRIES:
            cause = f"this source has more than {_MOST_ENTRIES:,} files and folders"
            raise InputError(f"{cause}, such as {path}", _SMALLER, place=str(source))
        if path.is_file() and not _is_export(path):
            found[str(path.relative_to(source))] = path
            size += path.stat().st_size
        if size > _MOST_GIB << 30:
            largest = max(found, key=lambda name: found[name].stat().st_size)
            cause = f"this source has more than {_MOST_GIB} GiB, and its largest file is {largest}"
            raise InputError(cause, _SMALLER, place=str(source))
    return found


def _entries(source: Path, ignored: list[Path] | None) -> Iterator[Path]:
    """Yield files and folders. Links are followed."""

    def pass_over(error: OSError) -> None:
        progress.say(f"Left out, as it cannot be read: {error.filename}")

    ours = {paths.cache().resolve(), Path(sys.prefix).resolve()}
    above = {source: [source.resolve()]}
    of_git: set[Path] = set()
    for parent, folders, names in os.walk(source, followlinks=True, onerror=pass_over):
        way = above.pop(Path(parent))
        if ignored is not None:
            if (len(way) == 1 or ".git" in (*folders, *names)) and checkouts.is_checkout(
                Path(parent)
            ):
                of_git |= checkouts.ignored(Path(parent))
            ignored += sorted(
                of_git.intersection(Path(parent, name) for name in (*folders, *names))
            )
            for entries in (folders, names):
                entries[:] = [name for name in entries if Path(parent, name) not in of_git]
        for folder in [Path(parent, name) for name in sorted(folders)]:
            real = folder.resolve()
            if folder.name in NOT_SOURCE or real in ours or rundir.holds_results(folder):
                folders.remove(folder.name)
                continue
            if any(step.is_relative_to(real) for step in way):
                raise InputError(
                    f"this link leads back to {real}, so the source has no end",
                    "Remove the link, and have `setup` make it if the program needs it.",
                    place=str(folder),
                )
            above[folder] = [*way, real]
            yield folder
        folders.sort()
        yield from (Path(parent, name) for name in sorted(names) if name != ".git")


def _is_export(path: Path) -> bool:
    """Return whether this is an archive that `export` made. These two files come early."""
    if path.name.endswith((".tar.gz", ".tgz")):
        with suppress(tarfile.TarError, zlib.error, EOFError, OSError), tarfile.open(path) as tar:
            names = " ".join(member.name for member in islice(tar, 8))
            return bool(re.search(r"/SHA256SUMS .*/cells\.csv", names))
    return False


def copy(named: Mapping[str, Path], folder: Path) -> None:
    """Make a folder of files, under the names that `files` gave them."""
    folder.mkdir()
    for name, path in named.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, folder / name)


def key(program: Program) -> str:
    contents = files(Path(program.source)).items() if program.source else ()
    parts = (x for name, path in contents for x in (name, str(os.access(path, os.X_OK)), path))
    return cache.digest(program.build or "", *parts)


def digests(source: Path | None) -> dict[str, str]:
    contents = files(source).items() if source else ()
    return {name: cache.digest(str(os.access(path, os.X_OK)), path) for name, path in contents}


def archive(source: Path | None, only: Container[str] | None = None) -> bytes:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as tar:
        for name, path in files(source).items() if source else ():
            if only is None or name in only:
                tar.add(path, name, filter=anonymous)
    return packed.getvalue()


def search_paths(prefix: str) -> dict[str, str]:
    """Return the variables that put our liburing, libaio and libhitchhike before the system's."""
    return {
        "HITCHHIKE_PREFIX": prefix,
        "CMAKE_PREFIX_PATH": prefix,
        "CPATH": f"{prefix}/include",
        "LIBRARY_PATH": f"{prefix}/lib",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
