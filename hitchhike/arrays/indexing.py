"""An index of NumPy's, divided into the rows to read and what to take from them."""

import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

Rows = range | NDArray[np.int64]
"""Adjacent rows, or an array of row numbers with any shape. None is negative or out of bounds."""


def split(key: Any, count: int) -> tuple[Rows, tuple[Any, ...]]:
    """Return which of `count` rows a key needs, and the key that gives its result from those."""
    first, *rest = (key or (slice(None),)) if isinstance(key, tuple) else (key,)
    if isinstance(first, slice):
        run = range(count)[first]
        adjacent = run.step == 1 or len(run) < 2
        return run if adjacent else np.arange(run.start, run.stop, run.step), (slice(None), *rest)
    rows = _numbers(first, count)
    if not rest:
        return rows, ()
    # The first index stays one of its kind, so that it combines with the others as it would have.
    places = np.arange(rows.size).reshape(rows.shape) if rows.ndim else 0
    return rows.ravel(), (places, *rest)


def _numbers(index: Any, count: int) -> NDArray[np.int64]:
    is_number = isinstance(index, SupportsIndex) and not hasattr(index, "__len__")
    given = np.asarray(
        operator.index(index) if is_number and not isinstance(index, bool | np.bool_) else index
    )
    if given.dtype.kind == "b" and given.ndim == 1:
        if len(given) not in (0, count):
            raise IndexError(f"a mask of {len(given)} values does not match {count} rows")
        return np.flatnonzero(given)
    if not given.size and (given.dtype.kind in "iu" or not isinstance(index, np.ndarray)):
        return given.astype(np.int64)
    if given.dtype.kind not in "iu":
        raise IndexError(
            "the first index must choose rows: an integer, a slice, or a list or array of "
            "integers or of one boolean for each row"
        )
    least, most = int(given.min()), int(given.max())
    if least < -count or most >= count:
        wrong = most if most >= count else least
        raise IndexError(f"index {wrong} is out of bounds for axis 0 with size {count}")
    rows = given.astype(np.int64, copy=False)
    return np.where(rows < 0, rows + count, rows) if least < 0 else rows
