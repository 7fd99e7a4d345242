"""Types for a workload's parameters. Each converts the text that people write."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import AfterValidator, BeforeValidator, GetPydanticSchema, ValidationInfo

from hitchhike.model import paths
from hitchhike.model.errors import suggest
from hitchhike.model.trial import Cell
from hitchhike.model.units import parse_count, parse_duration, parse_size, parse_switch


def one_of(kind: str, choices: Collection[str]) -> GetPydanticSchema:
    def check(value: object) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise ValueError(f"unknown {kind} '{value}'\n{suggest(word, choices)}")
        return word

    return GetPydanticSchema(
        BeforeValidator(check).__get_pydantic_core_schema__,
        lambda _schema, _handler: {"enum": list(choices)},
    )


def bounded(parse: Callable[[object], int], most: int) -> BeforeValidator:
    def check(value: object) -> int:
        if (number := parse(value)) > most:
            raise ValueError(f"'{value}' is too large\nThe most is {most}.")
        return number

    return BeforeValidator(check)


def switch_or(word: str, kind: str) -> BeforeValidator:
    """Take true, false, or this one word."""

    def parse(value: object) -> bool | str:
        if str(value).strip().lower() == word:
            return word
        try:
            return parse_switch(value)
        except ValueError:
            raise ValueError(f"'{value}' is no {kind}\nWrite false, true or {word}.") from None

    return BeforeValidator(parse)


def locate(value: str, info: ValidationInfo) -> str:
    """Return a path that is relative to the experiment file as an absolute one."""
    return paths.located(value, Path((info.context or {}).get("folder", ".")))


def parse_index(value: object) -> int:
    return 0 if str(value).strip() == "0" else parse_count(value)


def _runtime(value: object) -> float:
    if (seconds := parse_duration(value)) < 0.001:
        raise ValueError(f"a runtime of '{value}' measures nothing\nUse 1ms or more.")
    return seconds


def _devices(value: str) -> str:
    names = [name.strip() for name in value.split(",")]
    if not all(names) or len({name.lower() for name in names}) < len(names):
        raise ValueError(f"'{value}' has an empty or a repeated name\nWrite it like [ssd0, ssd1].")
    return ",".join(names)


Count = Annotated[int, bounded(parse_count, 1 << 48)]
Index = Annotated[int, bounded(parse_index, 1 << 48)]
"""A whole number from zero."""
Size = Annotated[int, bounded(parse_size, 1 << 62)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
Runtime = Annotated[float, BeforeValidator(_runtime)]
Switch = Annotated[bool, BeforeValidator(parse_switch)]
Location = Annotated[str, AfterValidator(locate)]
Devices = Annotated[str, AfterValidator(_devices)]
"""One name, or several with commas between. An experiment file may give a list."""
Filesystem = Annotated[str, one_of("filesystem", ("none", "ext4", "xfs"))]


def devices(cell: Cell) -> tuple[str, ...]:
    return tuple(cell["device"].split(",")) if cell.get("device") else ()


class Place(TypedDict):
    devices: tuple[str, ...]
    directory: str | None
    filesystem: str


def place_of(cell: Cell) -> Place:
    """Return where a cell has its data, as arguments of `Storage`."""
    directory, filesystem = cell["directory"], cell["filesystem"]
    return {"devices": devices(cell), "directory": directory, "filesystem": filesystem}


def in_files(cell: Cell) -> bool:
    return bool(cell["directory"]) or cell["filesystem"] != "none"


def place(cell: Cell) -> None:
    """Refuse a cell that names two places for its data, and give ssd0 to one that names none."""
    if not cell["directory"]:
        cell["device"] = cell["device"] or "ssd0"
    elif cell["device"]:
        raise ValueError("both device and directory are set\nKeep one.")
    elif cell["filesystem"] not in (None, "none"):
        raise ValueError("a directory cannot be formatted\nUse filesystem with a device.")
