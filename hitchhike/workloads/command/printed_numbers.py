"""Numbers as programs print them: wide, grouped in thousands, or with a decimal comma."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress

_WIDEST_EXACT_FLOAT = 2**53
_SPACED = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_POINT = re.compile(r"[-+]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?|\d*\.\d+([eE][-+]?\d+)?)")
_WITH_COMMA = re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+(,\d+)?|\d+,\d+([eE][-+]?\d+)?)")
_WITH_A_COMMA_IN_TEXT = re.compile(r"(?<![\w.,])\d[\d.]*,\d+(?![.,]?\d)")


def exact(number: float) -> float | None:
    """Return a float, but an integer as it is if a float would round it. None if not finite."""
    if not abs(number) <= sys.float_info.max:
        return None
    return number if abs(number) > _WIDEST_EXACT_FLOAT else float(number)


def read(word: str, *, decimal_comma: bool) -> float | None:
    """Return the number, if it is one. `decimal_comma` settles only the likes of 1,163."""
    word = _bare(word)
    mark = _decimal_mark(word)
    if mark == "," or (decimal_comma and _EITHER.fullmatch(word)):
        word = word.replace(".", "").replace(",", ".")
    elif _WITH_POINT.fullmatch(word):
        word = word.replace(",", "")
    with suppress(ValueError):
        return exact(int(word, 16 if word.lower().startswith("0x") else 10))
    with suppress(ValueError):
        return exact(float(word))
    return None


def has_doubtful_comma(word: str) -> bool:
    return "," in _bare(word) and bool(_EITHER.fullmatch(_bare(word)))


def decimal_marks(words: Iterable[str]) -> set[str]:
    """Return the decimal marks that these numbers prove their writer to use."""
    return {mark for word in words if (mark := _decimal_mark(_bare(word)))}


def first_decimal_comma(text: str) -> str | None:
    """Return the first word of a text that looks like a number with a decimal comma."""
    words = (found[0] for found in _WITH_A_COMMA_IN_TEXT.finditer(text))
    return next((word for word in words if _decimal_mark(word) == ","), None)


def is_separated(word: str) -> bool:
    """Return whether this is one number with a comma in it."""
    return "," in word and bool(_WITH_POINT.fullmatch(word) or _WITH_COMMA.fullmatch(word))


def _bare(word: str) -> str:
    return _SPACED.sub("", word.strip().rstrip(".,").replace("\u2212", "-"))


def _decimal_mark(word: str) -> str | None:
    if _EITHER.fullmatch(word):
        return None
    if _WITH_POINT.fullmatch(word):
        return "."
    return "," if _WITH_COMMA.fullmatch(word) else None
