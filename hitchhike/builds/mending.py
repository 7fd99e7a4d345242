"""Mending a tree in which kernels are built. It changes with each build, so it has no seal."""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from hitchhike.builds import seals


def restore_sources(tree: Path, pristine: Path, patched: Collection[str]) -> None:
    """Make all but the patched files equal to those of `pristine`, whose seal vouches for them.

    A user's own source has no seal. `trees.mirror` compares that by contents.
    """
    for name in seals.names(pristine):
        with suppress(FileNotFoundError):
            if os.path.samestat(os.lstat(f"{pristine}/{name}"), os.lstat(f"{tree}/{name}")):
                continue
        if name not in patched:
            _restore(tree / name, pristine / name)


def _restore(copy: Path, original: Path) -> None:
    status = original.lstat()
    if stat.S_ISDIR(status.st_mode):
        copy.mkdir(exist_ok=True)
        return
    if stat.S_ISREG(status.st_mode) and copy.is_file() and filecmp.cmp(copy, original, False):
        # The source was unpacked again. A link saves the room, and the next comparison.
        if copy.stat().st_mtime_ns == status.st_mtime_ns:
            copy.unlink()
            os.link(original, copy)
        return
    copy.unlink(missing_ok=True)
    # Not a link: it must be newer than any object that was built from the damaged file.
    shutil.copy(original, copy, follow_symlinks=False)


def drop_changed_objects(build: Path) -> None:
    """Remove what was changed after Kbuild made it, which make would take for up to date.

    Kbuild saves the command that made NAME in .NAME.cmd, once that command has succeeded.
    """
    for command in build.rglob(".*.cmd"):
        target = command.with_name(command.stem[1:])
        if target.is_file() and target.stat().st_mtime_ns > command.stat().st_mtime_ns:
            target.unlink()
        elif not _is_whole(command):
            command.unlink()
    # These have no such file. Each has a line for every option, and make writes them as a pair.
    pair = (build / "include/config/auto.conf", build / "include/generated/autoconf.h")
    counts = {path.read_bytes().count(b"CONFIG_") if path.is_file() else 0 for path in pair}
    if len(counts) > 1 or 0 in counts:
        for path in pair:
            path.unlink(missing_ok=True)


def _is_whole(command: Path) -> bool:
    text = command.read_bytes()
    return text.endswith(b"\n") and b"\0" not in text
