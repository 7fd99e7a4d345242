"""Axes: their ranges, their ticks, and units that suit them. The data keep their own units."""

import math
from collections.abc import Sequence
from itertools import pairwise

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from hitchhike.model.metrics import Metric
from hitchhike.results import labels

# Each unit's larger ones, the largest first.
_LARGER = {
    "µs": ((1e6, "s"), (1e3, "ms")),
    "MiB/s": ((1024, "GiB/s"),),
    "MiB": ((1024, "GiB"),),
}


class _RoundIn(ticker.MaxNLocator):
    """Ticks that are round in a larger unit."""

    def __init__(self, size: float) -> None:
        super().__init__(5, steps=[1, 2, 2.5, 5, 10])
        self._size = size

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        ticks = super().tick_values(vmin / self._size, vmax / self._size)
        return [tick * self._size for tick in ticks]


def of_metric(axes: Axes, which: str, metric: Metric, span: tuple[float, float], log: bool) -> str:
    """Set up the axis `x` or `y` to show a span, and return its label."""
    axis: Axis = getattr(axes, f"{which}axis")
    larger = _LARGER.get(metric.unit, ())
    size, unit = next((entry for entry in larger if span[1] >= entry[0]), (1, metric.unit))
    if log:
        axes.set(**{f"{which}scale": "log"})
        between = (1, 2, 5) if span[1] < 100 * span[0] else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=between))
        axis.set_minor_formatter(ticker.NullFormatter())
    else:
        axis.set_major_locator(_RoundIn(size))
    if span[0] >= 0:
        axes.set(**{f"{which}lim": span})
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value / size)))
    return metric._replace(unit=unit).label


def short(value: float) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{prefix}"
    return f"{value:g}"


def is_log(values: Sequence[float]) -> bool:
    """Return whether a parameter's sorted values grow by factors."""
    wide = len(values) > 2 and values[0] > 0 and values[-1] >= 8 * values[0]
    return wide and len({round(b - a, 9) for a, b in pairwise(values)}) > 1


def of_parameter(axes: Axes, name: str, values: Sequence[float], letters: int) -> None:
    """Put a tick at each value. The panel has room for so many letters."""
    places = values
    if is_log(values):
        axes.set_xscale("log", base=2)
        places = [math.log(value) for value in values]
    names = [short(value) if name == "rate" else labels.value(name, value) for value in values]
    # Leave out the labels that would run into the one before.
    letter, last = (places[-1] - places[0]) / (0.85 * letters), 0
    for index in range(1, len(values)):
        if places[index] - places[last] < letter * (len(names[last] + names[index]) / 2 + 0.5):
            names[index] = ""
        else:
            last = index
    axes.set_xticks(values, names)
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def of_words(axes: Axes, names: Sequence[str], letters: int) -> None:
    """Put a name at each whole number from 0."""
    if len(names) * (max(map(len, names)) + 1) > letters:
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)
    axes.set_xlim(-0.6, len(names) - 0.4)
