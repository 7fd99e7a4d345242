"""An array in a file, whose rows NumPy's indexing reads through `hitchhike_gather`."""

import errno
import math
import os
import stat
import weakref
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hitchhike.arrays import indexing, layout, library
from hitchhike.model.errors import InputError


class Array:
    """What `hitchhike.open_array` returns. Threads and forked processes may share one."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        dtype: DTypeLike | None = None,
        shape: int | Sequence[int] | None = None,
        offset: int = 0,
    ) -> None:
        self.path = Path(path).absolute()
        self._arguments = (self.path, dtype, shape, offset)
        self._fd = _open(self.path)
        # Not at exit, when a daemon thread may still be reading.
        weakref.finalize(self, os.close, self._fd).atexit = False
        self._layout = layout.of(
            self.path, os.lseek(self._fd, 0, os.SEEK_END), dtype, shape, offset
        )
        status = os.fstat(self._fd)
        self._drive = status.st_rdev or status.st_dev
        library.load()  # Here, so that it is not found or built by each worker.

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return len(self) * self._layout.row_bytes

    @property
    def fast_path(self) -> bool:
        """Whether the kernel offers this file Hitchhike's fast path."""
        with closing(library.Queue(self._fd)) as queue:
            return queue.fast_path

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        rows, within = indexing.split(key, len(self))
        return self._read(rows)[within]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a drive cannot be had without a copy")
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> tuple[type["Array"], tuple[Any, ...]]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"<hitchhike array of {self.shape} {self.dtype} in {self.path}>"

    def _read(self, rows: indexing.Rows) -> NDArray[Any]:
        """Return those rows, in an array whose first axes are as those of `rows`."""
        length = self._layout.row_bytes
        if isinstance(rows, range):
            shape: tuple[int, ...] = (len(rows),)
            starts, length = np.array([rows.start]), length * len(rows)
        else:
            shape, starts = rows.shape, rows.ravel()
        found = np.empty((*shape, *self.shape[1:]), self.dtype)
        if found.nbytes:
            offsets = self._layout.offset + starts * self._layout.row_bytes
            queue = library.queue(self._drive, self._fd)
            try:
                queue.gather(self._fd, offsets, length, found)
            except OSError as error:
                error.filename = str(self.path)
                raise
        return found


def _open(path: Path) -> int:
    mode = path.stat().st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
        raise InputError("this is neither a file nor a drive", "Name one.", place=str(path))
    try:
        return os.open(path, os.O_RDONLY | os.O_DIRECT)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return os.open(path, os.O_RDONLY)  # Its file system has no direct I/O.
