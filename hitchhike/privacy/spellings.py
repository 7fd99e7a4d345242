"""Replacing words in text, however JSON, a URL, HTML, a mail or a program has escaped them."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    r"(?=[\\%=&\0\x1b\udc80-\udcff])(?:"
    r"(?P<unseen>\0+|(?:\x1b|\\u001b)\[[\d;]*[mK])"  # Halves of UTF-16, and colours.
    rf"|(?P<utf16>\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|\\u{_HEX}{{4}})"
    rf"|(?P<hex>(?:%|\\x)[0-7]{_HEX}|(?:(?:%|\\x)[89a-fA-F]{_HEX})+|(?:=[89A-F][0-9A-F]){{2,}})"
    r"|(?P<octal>(?:\\[0-3][0-7]{2})+)"
    r"|(?P<entity>&#?\w{1,10};)"
    r"|(?P<latin1>[\udc80-\udcff])"
    r"""|(?P<single>\\[\\/"' nrt]))"""
)
_MOST_LAYERS = 3


class Edit(NamedTuple):
    start: int
    end: int
    text: str


Find = Callable[[str], Iterable[Edit]]


def replace(text: str, find: Find) -> str:
    """Make the edits that `find` gives for the text, and for what its escapes stand for.

    All else stays as it was spelt.
    """
    pieces, done = [], 0
    for edit in sorted(_edits(text, find, _MOST_LAYERS), key=lambda e: (e.start, -e.end)):
        if edit.start >= done:
            pieces += [text[done : edit.start], edit.text]
        done = max(done, edit.end)
    return "".join([*pieces, text[done:]])


def plain(text: str) -> str:
    """Return text with one layer of escapes undone."""
    return _ESCAPE.sub(_meaning, text)


def _edits(text: str, find: Find, layers: int) -> Iterator[Edit]:
    yield from find(text)
    if not layers or (inner := plain(text)) == text:
        return
    if found := list(_edits(inner, find, layers - 1)):
        origin = _Origin(text)
        for start, end, new in found:
            yield Edit(origin.span(start)[0], origin.span(end - 1)[1], new)


class _Origin:
    """Where each character of `plain(text)` stands in the text."""

    def __init__(self, text: str) -> None:
        self._starts = [0]
        self._escapes = [(0, 0, 0)]
        """The span of each escape in the text, and the end of its meaning in the plain text."""
        shrunk = 0
        for match in _ESCAPE.finditer(text):
            self._starts.append(match.start() - shrunk)
            shrunk += len(match[0]) - len(_meaning(match))
            self._escapes.append((*match.span(), match.end() - shrunk))

    def span(self, index: int) -> tuple[int, int]:
        start, end, plain_end = self._escapes[bisect_right(self._starts, index) - 1]
        if index < plain_end:
            return start, end
        return end + index - plain_end, end + index - plain_end + 1


def _meaning(match: re.Match[str]) -> str:
    escape = match[0]
    match match.lastgroup:
        case "utf16":
            return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
        case "hex":
            return _characters(bytes.fromhex(re.sub(r"%|=|\\x", "", escape)))
        case "octal":
            return _characters(bytes(int(digits, 8) for digits in escape.split("\\")[1:]))
        case "entity":
            return html.unescape(escape)
        case "latin1":
            return _characters(escape.encode(errors="surrogateescape"))
        case "single":
            return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])
    return ""


def _characters(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
