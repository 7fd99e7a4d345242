"""The checks on a job file or a trace that an experiment names, before it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hitchhike.model.errors import InputError


@contextmanager
def reading(path: str, most_bytes: int, cause: str, remedy: str) -> Iterator[int]:
    """Yield the time of a file's last change, by which to remember what was read from it.

    `cause` and `remedy` are for a file of more than `most_bytes`, and for what is no plain file.
    """
    try:
        status = Path(path).stat()
        if not Path(path).is_file() or status.st_size > most_bytes:
            raise InputError(cause, remedy, place=path)
        yield status.st_mtime_ns
    except OSError as error:
        relative = "Paths are relative to the experiment file."
        raise InputError(f"cannot read it: {error.strerror}", relative, place=path) from None
