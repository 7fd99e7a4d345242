"""libhitchhike, through ctypes, which lets go of the GIL for each call."""

import ctypes
import errno
import mmap
import os
import threading
import weakref
from ctypes import POINTER, byref, c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hitchhike.model.errors import RefusedError
from hitchhike.model.paths import DEFAULT_PREFIX

_FILE = "lib/libhitchhike.so.1"
# struct hitchhike_row
_ROW = np.dtype(
    [("offset", "u8"), ("buffer", np.uintp), ("length", "u8"), ("result", "i8")], align=True
)


class _Options(ctypes.Structure):
    """The start of struct hitchhike_options. The library takes the rest to be zero."""

    _fields_ = (("backend", c_char_p), ("buffers", c_void_p), ("buffers_size", c_size_t))


class _Error(ctypes.Structure):
    _fields_ = (("cause", c_char * 256), ("remedy", c_char * 256))


_CALLS: dict[str, tuple[Any, tuple[Any, ...]]] = {
    "open_sized": (c_int, (POINTER(c_void_p), c_int, POINTER(_Options), c_size_t, POINTER(_Error))),
    "close": (None, (c_void_p,)),
    "add_file": (c_int, (c_void_p, c_int)),
    "remove_file": (c_int, (c_void_p, c_int)),
    "fast_path": (c_bool, (c_void_p,)),
    "gather": (c_int64, (c_void_p, c_int, c_void_p, c_size_t)),
}


@cache
def load() -> ctypes.CDLL:
    """Return the library of HITCHHIKE_PREFIX, or of a provisioned host, or else build it."""
    if prefix := os.environ.get("HITCHHIKE_PREFIX"):
        return _load(Path(prefix))
    try:
        return _load(Path(DEFAULT_PREFIX))
    except RefusedError:
        from hitchhike.builds import apps

        return _load(apps.build())


def _load(prefix: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str((prefix / _FILE).absolute()))
        for name, (result, arguments) in _CALLS.items():
            call = getattr(library, f"hitchhike_{name}")
            call.restype, call.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise RefusedError(
            f"this prefix has no libhitchhike 1.3 or later: {error}",
            "Install one there with `hitchhike tools --prefix`, or `hitchhike provision`.",
            place=str(prefix),
        ) from None
    return library


class Queue:
    """One for the files of a drive, such as `fd`. It holds none of them between calls."""

    def __init__(self, fd: int) -> None:
        self._library, self._handle, error = load(), c_void_p(), _Error()
        # io_uring-fixed opens only with buffers, though hitchhike_gather has its own.
        self._page = (c_char * mmap.PAGESIZE)()
        options = _Options(None, ctypes.addressof(self._page), mmap.PAGESIZE)
        size = ctypes.sizeof(options)
        if self._library.hitchhike_open_sized(byref(self._handle), fd, options, size, error):
            raise RefusedError(*(x.decode(errors="replace") for x in (error.cause, error.remedy)))
        self.fast_path: bool = self._library.hitchhike_fast_path(self._handle)
        _checked(self._library.hitchhike_remove_file(self._handle, 0))

    def close(self) -> None:
        self._library.hitchhike_close(self._handle)

    def gather(self, fd: int, offsets: NDArray[np.int64], length: int, into: NDArray[Any]) -> None:
        """Fill a contiguous array with `length` bytes from each offset, or raise OSError."""
        rows, start = np.empty(len(offsets), _ROW), into.ctypes.data
        rows["offset"], rows["length"] = offsets, length
        rows["buffer"] = np.arange(start, start + into.nbytes, length)
        library, handle = self._library, self._handle
        library.hitchhike_remove_file(handle, 0)  # Ctrl-C may have left the last one there.
        try:
            file = _checked(library.hitchhike_add_file(handle, fd))
            whole = _checked(library.hitchhike_gather(handle, file, rows.ctypes.data, len(rows)))
        finally:
            library.hitchhike_remove_file(handle, 0)
        if whole < len(rows):
            _checked(int(rows["result"].min()))
            raise OSError(errno.ENODATA, "The file has become shorter since it was opened")


class _Queues:
    """Closes them as it goes. Only their thread refers to it, so no other can come to do that."""

    def __init__(self) -> None:
        self.of_drive: dict[int, Queue] = {}
        weakref.finalize(self, _close, self.of_drive).atexit = False


def _close(queues: dict[int, Queue]) -> None:
    for each in queues.values():
        each.close()


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.queues = _Queues()


_mine = _OfThread()
os.register_at_fork(after_in_child=_mine.start)


def queue(drive: int, fd: int) -> Queue:
    """Return this thread's queue for a drive, so that many arrays take no more than one."""
    queues = _mine.queues.of_drive
    if drive not in queues:
        queues[drive] = Queue(fd)
    return queues[drive]


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result
