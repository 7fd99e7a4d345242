"""Output that was meant for a terminal."""

import re

# What a terminal acts on and does not show: colours and cursor moves, titles and links, the rest.
_ESCAPE = re.compile(
    r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])|[\x0e\x0f]"
)


def plain(text: str) -> str:
    """Return it without escape codes. A line that was drawn again becomes a line of its own."""
    return _ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
