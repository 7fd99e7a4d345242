"""Writing a file so that it appears whole or not at all, and by one writer at a time."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hitchhike.model.errors import RefusedError


def write(path: Path, contents: str | bytes, *, replace: bool = True) -> None:
    """Store text, as UTF-8, or bytes. See `writing`."""
    with writing(path, replace=replace) as file:
        file.write(contents.encode(errors="replace") if isinstance(contents, str) else contents)


@contextmanager
def writing(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the name `path` once the block has ended well.

    It inherits the mode and owner of a file that it replaces. A link is replaced, not followed.
    Without `replace`, a name that is taken is refused.
    """
    partial = path.with_name(f".{path.name}.partial")
    with _naming(path, partial), _claim(partial, path) as file:
        try:
            if os.path.lexists(path):
                _succeed(path, file, replace)
            yield file
            file.flush()
            os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with suppress(OSError):  # Not every file system can.
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _naming(path: Path, partial: Path) -> Iterator[None]:
    """Have an error name the file that was asked for. That of a full disk would name none."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise


def _claim(partial: Path, path: Path) -> BinaryIO:
    """Make the partial file and lock it. One that nobody has locked was left by a killed writer."""
    while True:
        if partial.is_symlink() or partial.is_fifo():
            partial.unlink()
        try:
            file, ours = partial.open("xb"), True
        except FileExistsError:
            file, ours = partial.open("ab"), False
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise RefusedError(
                "another process is writing this file", "Wait for it, or stop it.", place=str(path)
            ) from None
        with suppress(FileNotFoundError):
            # The lock's last holder may have renamed or removed the file meanwhile.
            if os.path.samestat(os.fstat(file.fileno()), partial.lstat()):
                if ours:
                    return file
                partial.unlink()
        file.close()


def _succeed(path: Path, successor: BinaryIO, replace: bool) -> None:
    if not replace:
        raise RefusedError(
            "this already exists", "Remove it, or choose another name.", place=str(path)
        )
    old = path.lstat()
    if stat.S_ISREG(old.st_mode):
        with suppress(PermissionError):  # Only root may give a file away.
            os.fchown(successor.fileno(), old.st_uid, old.st_gid)
        with suppress(PermissionError):  # FAT and some network file systems have no modes.
            os.fchmod(successor.fileno(), stat.S_IMODE(old.st_mode))
    elif not stat.S_ISLNK(old.st_mode):
        raise RefusedError("this is not a plain file", "Choose another name.", place=str(path))
