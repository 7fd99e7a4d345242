"""Where an array lies in its file: as a `.npy` header has it, or as the caller says."""

import math
import operator
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hitchhike.model.errors import InputError


@dataclass(frozen=True)
class Layout:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int

    @cached_property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape[1:])


def of(
    path: Path, size: int, dtype: DTypeLike | None, shape: int | Sequence[int] | None, offset: int
) -> Layout:
    """Return the layout of a file of `size` bytes. It is raw if `dtype` is given."""
    try:
        if dtype is not None:
            if not offset and _is_npy(path):
                raise ValueError("this is a .npy file, and its header is no data\nLeave out dtype.")
            return _of_raw(size, np.dtype(dtype), shape, operator.index(offset))
        if shape is not None or offset:
            raise ValueError("shape and offset are for a raw file\nGive dtype too, or neither.")
        return _of_npy(path)
    except ValueError as error:
        cause, _, remedy = str(error).partition("\n")
        raise InputError(cause, remedy, place=str(path)) from None


def _is_npy(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        return file.read(np.lib.format.MAGIC_LEN).startswith(np.lib.format.MAGIC_PREFIX)


def _of_npy(path: Path) -> Layout:
    if not _is_npy(path):
        raise ValueError(
            "this is not a .npy file\n"
            "Unpack a .npz or another archive first. For a raw file, give dtype and shape."
        )
    try:
        mapped = np.load(path, mmap_mode="r")
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(
            f"NumPy cannot map it: {error}\nIt must be whole, and hold no Python objects."
        ) from None
    if not mapped.ndim:
        raise ValueError("it holds one value, and no rows\nUse numpy.load.")
    if not mapped.flags.c_contiguous:
        raise ValueError(
            "it is in Fortran order, so each row is scattered over the file\n"
            "Save numpy.ascontiguousarray() of it."
        )
    return Layout(mapped.dtype, mapped.shape, mapped.offset)


def _of_raw(
    size: int, dtype: np.dtype[Any], shape: int | Sequence[int] | None, offset: int
) -> Layout:
    if dtype.hasobject or not dtype.itemsize:
        raise ValueError(f"a file cannot hold values of the dtype {dtype}\nName one of fixed size.")
    given = tuple(map(operator.index, np.atleast_1d(-1 if shape is None else shape)))
    if not given or given[0] < -1 or min(given[1:], default=0) < 0:
        raise ValueError(f"{given} is no shape of rows\nOnly its first number may be -1.")
    if not 0 <= offset <= size:
        raise ValueError(f"it has {size:,} bytes, and offset is {offset:,}\nCorrect offset.")
    count, row = given[0], (*given[1:], *dtype.shape)
    room, row_bytes = size - offset, dtype.base.itemsize * math.prod(row)
    if count == -1:
        if not row_bytes or room % row_bytes:
            raise ValueError(
                f"its {room:,} bytes are no whole number of rows of {row_bytes:,}\n"
                "Correct dtype, shape or offset, or give the number of rows."
            )
        count = room // row_bytes
    if count * row_bytes > room:
        raise ValueError(
            f"it has {room:,} bytes, and the shape {given} takes {count * row_bytes:,}\n"
            "Correct dtype, shape or offset."
        )
    return Layout(dtype.base, (count, *row), offset)
