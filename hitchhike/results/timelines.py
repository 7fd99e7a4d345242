"""The rates over time that trials kept."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, TypeAdapter

from hitchhike.model import timeline
from hitchhike.model.timeline import Timeline
from hitchhike.model.trial import Record
from hitchhike.results import rundir
from hitchhike.results.rundir import Run

_MOST_STEPS = 1_000_000


class _Stored(NamedTuple):
    step: PositiveFloat
    counts: list[NonNegativeFloat]
    seconds: PositiveFloat
    metric: str


_STORED = TypeAdapter(_Stored)


class Rates(NamedTuple):
    seconds: NDArray[np.float64]
    """Where each step ends. It begins where the one before ends."""
    rates: NDArray[np.float64]


def of_trial(run: Run, record: Record) -> Timeline | None:
    if (text := run.read_own(record, timeline.FILE)) is None:
        return None
    try:
        found = Timeline(*_STORED.validate_json(text))
        if not found.seconds / found.step < _MOST_STEPS:
            raise ValueError("it has too many steps")
    except ValueError as error:
        place = run.path / rundir.own_file(run.plan, record, timeline.FILE)
        raise rundir.damaged(error, str(place)) from None
    return found


def rates(found: Timeline, step: float | None = None) -> Rates:
    """Return a timeline in its own steps, or in a multiple of them.

    What is left of a last step goes to the one before if it is under half: the queue drains there.
    """
    together = max(1, round((step or found.step) / found.step))
    step = together * found.step
    count = max(1, math.floor(found.seconds / step + 0.5))
    places = np.minimum(np.arange(len(found.counts)) // together, count - 1)
    ends = np.append(np.arange(1, count) * step, found.seconds).round(9)
    done = np.bincount(places, found.counts, minlength=count)
    return Rates(ends, done / np.diff(ends, prepend=0))


def side_by_side(some: Sequence[Timeline], most_steps: int) -> Rates:
    """Return a row of rates for each timeline, in the same steps, as far as the shortest goes."""
    step, seconds = max(found.step for found in some), min(found.seconds for found in some)
    while seconds / step > most_steps:
        step *= 2
    each = [rates(found, step) for found in some]
    ends = min((found.seconds for found in each), key=len)
    return Rates(ends, np.array([found.rates[: len(ends)] for found in each]))
