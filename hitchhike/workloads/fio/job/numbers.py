"""An option's value as an experiment means it, in a form that fio reads the same way.

fio stops at the first character that it does not know. So by itself it takes 1e3 and 1.5m for 1,
4MiB for 4,000,000 and 2min for two microseconds.
"""

import re
from collections.abc import Callable
from decimal import Decimal

from hitchhike.model.units import parse_duration, parse_size, parse_switch
from hitchhike.workloads.fio.job import names
from hitchhike.workloads.fio.reports import values

_TIME = re.compile(r"([\d_.]+(?:e\+?\d{1,2})?) ?([a-z]*)", re.ASCII)
_PLAIN_TIME = re.compile(r"\d+(us|usec|ms|msec|s|m|h|d)", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+", re.ASCII)


def value(option: str, text: str) -> str | int:
    """Return what to give fio, or raise ValueError. A single number comes back as one."""
    text = text.strip()
    if option in names.SWITCHES or (option == "force_async" and text.isalpha()):
        return int(parse_switch(text))
    if option in names.PER_DIRECTION and "," in text:
        return _by_direction(option, text)
    if option in names.PLACES and re.fullmatch(r"\d+ ?%|\d+z", text, re.ASCII):
        return text.replace(" ", "")
    if option in names.NUMBERS or option in names.PLACES:
        return number(text)
    if option == "startdelay" and len(ends := re.split(r"(?<=\w) ?[-:,] ?", text)) == 2:
        return "-".join(str(_time(option, end)) for end in ends)
    if option in names.SECONDS or option in names.MICROSECONDS:
        return _time(option, text)
    if option in names.BLOCK_SIZES:
        return _block_sizes(option, text)
    if option == "random_distribution" and text.startswith("zoned_abs:"):
        return re.sub(r"(?<=/)[^:,]+", lambda size: spelled(size[0]), text)
    if text.lower() in ("true", "false"):
        return int(parse_switch(text))
    return int(text) if re.fullmatch(r"0|[1-9][0-9]*", text) else text


def number(text: str) -> int:
    """Return bytes, or a count. Every prefix is binary."""
    word = text.strip().lower()
    if word.startswith("-"):
        return -number(word[1:])
    if re.fullmatch(r"0x[0-9a-f]{1,16}", word):
        return int(word, 16)
    if re.fullmatch(r"0+ ?([kmgt]i?)?b?", word):
        return 0
    found = parse_size(re.sub(r"(?<=[kmgt])i$", "", word))
    if found >= 1 << 63:
        raise ValueError(f"'{text}' is too large\nfio's numbers end at 2^63.")
    return found


def spelled(text: str) -> str:
    """Return a size as it was written if fio reads it so, and else in bytes."""
    meant = number(text)
    as_read = values.size(text.lstrip("-")) if text == text.strip() else None
    return text if as_read == abs(meant) else str(meant)


def block_sizes(text: str) -> list[int]:
    """Return those of a bssplit or a bsrange, for all directions."""
    return [number(size) for size in re.split(r"[-:,]", re.sub(r"/\d*", "", text))]


def _block_sizes(option: str, text: str) -> str:
    size = r"[^-:,/]+"
    one = rf"{size}[-:]{size}" if option == "bsrange" else rf"{size}(/\d*)?(:{size}(/\d*)?)*"
    if not re.fullmatch(rf"{one}(,{one}){{0,2}}", text):
        example = "4k-64k" if option == "bsrange" else "4k/75:64k/25"
        raise ValueError(f"'{text}' is not a {option}\nWrite it like {example}.")
    if odd := [size for size in block_sizes(text) if not size or size % 512]:
        raise ValueError(f"direct I/O cannot use blocks of {odd[0]} bytes\nUse a multiple of 512.")
    return re.sub(rf"(?:^|(?<=[-:,])){size}", lambda size: spelled(size[0]), text)


def _by_direction(option: str, text: str) -> str:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or (_THOUSANDS.fullmatch(text) and ",0" in text):
        raise ValueError(
            f"to fio the commas in '{text}' part reads from writes and trims\n"
            f"Write {text.replace(',', '')}, if that is one number."
        )
    one: Callable[[str], object] = (
        spelled if option in names.NUMBERS else lambda t: _time(option, t)
    )
    return ",".join(str(one(part)) if part else "" for part in parts)


def _time(option: str, text: str) -> str | int:
    if _PLAIN_TIME.fullmatch(word := text.lower()):
        return word
    if not (found := _TIME.fullmatch(word)):
        raise ValueError(f"'{text}' is not a time\nWrite it like 50us, 10ms or 2s.")
    bare = "s" if option in names.SECONDS else "us"
    unit = {"usec": "us", "msec": "ms"}.get(found[2], found[2]) or bare
    # Our durations have no microseconds: so many seconds are a million times as long.
    seconds = Decimal(str(parse_duration(found[1] + ("s" if unit == "us" else unit))))
    microseconds = seconds if unit == "us" else seconds * 1_000_000
    if microseconds != int(microseconds):
        raise ValueError(f"'{text}' is no whole number of microseconds\nWrite it like 50us or 2s.")
    if not found[2] and seconds == int(seconds):
        return int(seconds)
    return f"{int(microseconds)}us"
