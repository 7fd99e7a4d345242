"""Finding the JSON objects among whatever else a program printed, in linear time."""

import json
import re
from collections.abc import Iterator
from typing import Any

_START = re.compile(r'\{\s*"(?:[^"\\\n{]|\\.)*"\s*:')
_BEFORE_A_MEMBER = ('":', '" :', "[", ",")
_FIRST_WINDOW = 256
# A token that a window's end has cut fails within this many characters of that end.
_LONGEST_TOKEN = 16


def find(
    text: str, decoder: json.JSONDecoder | None = None
) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Yield each outermost object that has a member, after its place in the text.

    One that is malformed or cut short is None, and the objects inside it are passed over.
    """
    decoder = decoder or json.JSONDecoder()
    end, broken = 0, False
    while found := _START.search(text, end):
        inside = broken and text[end : found.start()].rstrip().endswith(_BEFORE_A_MEMBER)
        value, length = _decode(decoder, text, found.start())
        end = found.start() + length
        if not inside:
            broken = value is None
            yield found.start(), value


def _decode(decoder: json.JSONDecoder, text: str, start: int) -> tuple[dict[str, Any] | None, int]:
    """Return the object at `start`, and its length or how far it was good.

    The decoder gets a window that doubles, because each of its errors costs as much as all the
    text before it.
    """
    size = _FIRST_WINDOW
    while True:
        try:
            return decoder.raw_decode(text[start : start + size])
        except json.JSONDecodeError as error:
            cut = error.pos > size - _LONGEST_TOKEN or error.msg.startswith("Unterminated string")
            if not cut or start + size >= len(text):
                return None, error.pos
        except (ValueError, RecursionError):  # A number too long, or nesting too deep.
            return None, size // 2
        size *= 2
