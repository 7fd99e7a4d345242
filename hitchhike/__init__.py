"""Hitchhike: run storage experiments, load their results, and read rows of arrays on a drive."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import DTypeLike

    from hitchhike.arrays import Array

__all__ = ["latencies", "load", "open_array", "profiles", "timeline"]


def load(directory: str | os.PathLike[str], *more: str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row a trial of the given run directories. The `run` column tells them apart."""
    # Not at the top: pandas would add half a second to every command.
    from hitchhike.results.frames import load_trials

    return load_trials([directory, *more])


def latencies(
    directory: str | os.PathLike[str], *more: str | os.PathLike[str], kind: str = "total"
) -> pd.DataFrame:
    """Return each good trial's histogram: its parameters, `direction`, `latency_us` and `count`.

    `kind` is `total`, or `completion` for the time from the submission on.
    """
    from hitchhike.results import frames_of_times

    return frames_of_times.latencies([directory, *more], kind)


def timeline(directory: str | os.PathLike[str], *more: str | os.PathLike[str]) -> pd.DataFrame:
    """Return each good trial's rate over time: its parameters, `seconds` and `iops`."""
    from hitchhike.results import frames_of_times

    return frames_of_times.timeline([directory, *more])


def profiles(
    directory: str | os.PathLike[str], *more: str | os.PathLike[str], stacks: bool = False
) -> pd.DataFrame:
    """Return what `collect: [profile]` found: a row for each function, or stack, of each trial."""
    from hitchhike.results.frames import load_profiles

    return load_profiles([directory, *more], stacks=stacks)


def open_array(
    path: str | os.PathLike[str],
    *,
    dtype: DTypeLike | None = None,
    shape: int | Sequence[int] | None = None,
    offset: int = 0,
) -> Array:
    """Return an array on a drive, to read rows from as from a `numpy.memmap`.

    The file is a `.npy`, or with `dtype` a raw one whose data begin at `offset`. The first number
    of `shape` may be -1, for as many rows as the file has.
    """
    from hitchhike.arrays import Array

    return Array(path, dtype, shape, offset)
