"""The lab's modelled drive: its figures, and the ways that an experiment writes them.

docs/modelled-drive.md says where the figures of each named model come from.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from hitchhike.model.errors import suggest
from hitchhike.model.units import (
    GIB,
    MIB,
    format_nanoseconds,
    format_size,
    parse_count,
    parse_nanoseconds,
    parse_number,
    parse_size,
)

LIKE = "like"
"""In a mapping of figures, the key of the named model that gives the others."""

_SLOWEST_CPU, _FASTEST_CPU = 0.1, 1000
_LONGEST_NS, _MOST_CHANNELS = 10**9, 4096
_EXAMPLE = "{latency: 70us, channels: 16} or {like: nand, link: 2us}"


class Figures(NamedTuple):
    """Times are in nanoseconds."""

    link: int = 0
    """What the link adds to each command. Commands do not wait for each other there."""
    bandwidth: int = 0
    """The link's, in bytes per second. 0 is no limit."""
    latency: int = 0
    """The mean time for which a page of 16 KiB, or a part of one, keeps a channel busy."""
    spread: int = 0
    """The part of that mean which is drawn from an exponential distribution."""
    channels: int = 1
    cores: int = 4
    """Those that run the steps of chains. With 0, the drive has no commands for that."""
    step: int = 0
    """What each step costs a core, beside its instructions."""
    core_speed: int = 0
    """A core's eBPF instructions per microsecond. 0 is no limit."""


_PCIE_4, _PCIE_5 = 6656 * MIB, 13 * GIB
_COMPUTING = Figures(link=1000, bandwidth=_PCIE_4, channels=16, step=480, core_speed=400)
NAMED = {
    "instant": Figures(),
    "optane": _COMPUTING._replace(latency=2200),
    "nand": _COMPUTING._replace(latency=70_000, spread=10_000),
    "h5300": _COMPUTING._replace(
        bandwidth=_PCIE_5, latency=20_000, spread=2000, channels=56, cores=0
    ),
}


class Model(NamedTuple):
    """What a lab VM needs to know, to model time. The fields are the parameters of their names."""

    drive_model: str = "instant"
    cpu_speed: float = 1.0

    @property
    def drive(self) -> Figures:
        return _parse(self.drive_model)[1]


def _time(text: str) -> int:
    if (nanoseconds := parse_nanoseconds(text)) > _LONGEST_NS:
        raise ValueError(f"'{text}' is too long\nThe most is 1s.")
    return nanoseconds


def _bandwidth(text: str) -> int:
    size = text.removesuffix("/s")
    if size == text or not MIB <= (rate := parse_size(size)) < 1 << 50:
        raise ValueError(f"'{text}' is not a link's bandwidth\nWrite it like 500MiB/s or 13GiB/s.")
    return rate


def _channels(text: str) -> int:
    if (count := parse_count(text)) > _MOST_CHANNELS:
        raise ValueError(f"'{text}' is too many\nThe most is {_MOST_CHANNELS}.")
    return count


def _cores(text: str) -> int:
    return 0 if text == "0" else _channels(text)


def _core_speed(text: str) -> int:
    return 0 if text == "0" else round(1000 * _speed(text, "speed"))


class _Spelling(NamedTuple):
    parse: Callable[[str], int]
    write: Callable[[int], str]


_TIME = _Spelling(_time, format_nanoseconds)
_SPELLINGS = {
    "link": _TIME,
    "bandwidth": _Spelling(_bandwidth, lambda rate: f"{format_size(rate)}/s"),
    "latency": _TIME,
    "spread": _TIME,
    "channels": _Spelling(_channels, str),
    "cores": _Spelling(_cores, str),
    "step": _TIME,
    "core_speed": _Spelling(_core_speed, lambda speed: f"{speed / 1000:g}"),
}


def written(figures: Figures, like: str = "instant") -> str:
    """Return the text for some figures: a model's name, and those that it does not have."""
    pairs = zip(_SPELLINGS.items(), figures, NAMED[like], strict=True)
    own = [f"{name}={each.write(value)}" for (name, each), value, its in pairs if value != its]
    return " ".join(own if own and like == "instant" else [like, *own])


def canonical(value: object) -> str:
    """Return the one spelling of a value of `drive_model`, or raise ValueError."""
    like, figures = _parse(str(value))
    return written(figures, like)


def _parse(text: str) -> tuple[str, Figures]:
    """Read text such as `nand`, `nand link=2us` or `latency=70us channels=16`."""
    name, *parts = (part.strip() for part in re.split(r"(\w+)\s*=", text.lower()))
    given: dict[str, int] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if key == LIKE and not name:
            name = value
        elif key in given or key == LIKE:
            raise ValueError(f"drive_model has {key} twice\nKeep one.")
        else:
            given[key] = _figure(key, value)
    if not (name or given):
        raise ValueError(f"drive_model has no figures\nName a model, or write it like {_EXAMPLE}.")
    like = name or "instant"
    if like not in NAMED:
        remedy = f"{suggest(like, NAMED)} Or give figures, like {_EXAMPLE}."
        raise ValueError(f"unknown drive_model '{name}'\n{remedy}")
    figures = NAMED[like]._replace(**given)
    if figures.spread > figures.latency:
        spread, latency = map(format_nanoseconds, (figures.spread, figures.latency))
        raise ValueError(
            f"drive_model's spread of {spread} is a part of its latency, which is {latency}\n"
            "Lower spread."
        )
    return like, figures


def _figure(key: str, text: str) -> int:
    if key not in _SPELLINGS:
        raise ValueError(f"drive_model has no figure '{key}'\n{suggest(key, [*_SPELLINGS, LIKE])}")
    try:
        return _SPELLINGS[key].parse(text)
    except ValueError as error:
        raise ValueError(f"drive_model's {key}: {error}") from None


def parse_cpu_speed(value: object) -> float:
    return _speed(value, "cpu_speed")


def _speed(value: object, name: str) -> float:
    speed = parse_number(value)
    if not _SLOWEST_CPU <= speed <= _FASTEST_CPU or round(speed, 3) != speed:
        raise ValueError(
            f"'{value}' is no {name} that the lab has\nGive instructions per nanosecond, "
            f"from {_SLOWEST_CPU} to {_FASTEST_CPU}, with three decimals at most."
        )
    return speed
