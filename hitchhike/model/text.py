"""Text from outside: reading the files that people save, and showing what programs print."""

import json
import re
from contextlib import suppress

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
# Controls but for tab and newline, line separators, changes of direction, and undecodable bytes.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_NOTICE_ROOM = 40
# What a terminal acts on and does not show: colours and cursor moves, titles and links, the rest.
ESCAPE = re.compile(
    r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])|[\x0e\x0f]"
)


def plain(text: str) -> str:
    """Return output without escape codes. A line that was drawn again becomes one of its own."""
    return ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def shown(text: str, *, width: int = 1000, height: int | None = 200) -> str:
    """Return text as it may reach a terminal or a report, whoever wrote it.

    Colours are dropped, and other control characters spelt out. A line of more than `width`
    characters loses its middle, and so does a text of more than `height` lines.
    """
    lines = text.replace("\r\n", "\n").split("\n")
    if height and len(lines) > height:
        kept = (height - 1) // 2
        lines[kept:-kept] = [f"[{len(lines) - 2 * kept:,} lines cut]"]
    return "\n".join(_shown_line(line, width) for line in lines)


def _shown_line(line: str, width: int) -> str:
    line = _COLOUR.sub("", line)
    if len(line) <= width and len(whole := _spelt(line)) <= width:
        return whole
    kept = (width - _NOTICE_ROOM) // 2
    start, end = _spelt(line[:kept])[:kept], _spelt(line[-kept:])[-kept:]
    return f"{start} [cut from {len(line):,} characters] {end}"


def _spelt(line: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def decode(raw: bytes, name: str) -> str:
    """Return the text of a file, whichever encoding and line ends an editor gave it."""
    from hitchhike.model.errors import InputError  # Not at the top: errors are `shown`.

    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8", "Save it as UTF-8.", place=f"{name}:{line}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if fence := _FENCE.search(text):
        line = text.count("\n", 0, fence.start()) + 1
        raise InputError(
            "this is Markdown's code fence", "Remove the lines of ```.", place=f"{name}:{line}"
        )
    return text


def decode_loosely(raw: bytes) -> str:
    """Return what a program wrote as text, with a mark for each byte that is none."""
    return raw.decode(json.detect_encoding(raw), errors="replace")


def decode_exactly(raw: bytes) -> tuple[str, str]:
    """Return text to edit, and the encoding that gives the same bytes with `surrogateescape`.

    It takes more than a stray NUL to be read as UTF-16 here, where names would then go unfound.
    """
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        start = raw[:64].decode(encoding, "replace")
        if start.startswith("\ufeff") or (start and start[:8].isascii() and "\0" not in start):
            with suppress(UnicodeDecodeError):
                return raw.decode(encoding), encoding
    return raw.decode(errors="surrogateescape"), "utf-8"
