"""The values of options, as fio's parse.c reads them. None is one that we cannot read."""

import re

_NUMBER = re.compile(r"\s*\+?(0x[0-9a-f]{1,16}|\d{1,20})([a-z]*)\s*", re.ASCII)
_PREFIXES = "kmgtp"
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _split(text: str | None) -> tuple[int, str] | None:
    if found := _NUMBER.fullmatch((text or "").lower()):
        return int(found[1], 16 if found[1].startswith("0x") else 10), found[2]
    return None


def size(text: str | None, kb_base: str | None = "1024") -> int | None:
    """Return bytes, or a count. 4k, 4kb and 4Ki are in `kb_base`, and 4KiB in the other base."""
    if not (parts := _split(text)):
        return None
    number, suffix = parts
    if suffix in ("", "b"):
        return number
    if suffix[0] not in _PREFIXES or kb_base not in ("1000", "1024"):
        return None
    binary = (kb_base == "1024") != suffix[1:].startswith("ib")
    return int(number * (1024 if binary else 1000) ** (_PREFIXES.index(suffix[0]) + 1))


def seconds(text: str | None) -> float | None:
    if not (parts := _split(text)):
        return None
    number, suffix = parts
    if suffix.startswith("ms"):
        return number / 1000
    if suffix in _SECONDS:
        return float(number * _SECONDS[suffix])
    return number / 1e6  # To fio any other suffix is microseconds, even `sec` and `min`.


def block_sizes(text: str | None, kb_base: str | None) -> list[int | None]:
    """Return those of reads, writes and trims. The last one given holds for the rest."""
    if text is None:
        return [None] * 3
    given = [size(part or "4096", kb_base) for part in text.split(",")]
    return (given + given[-1:] * 2)[:3]
