"""The words in a user's values and command lines that may name a drive. Only a host can tell."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache

PLACEHOLDER = re.compile(r"\{\{\w+\}\}|\$\{\w+\}|\{(?P<name>[A-Za-z_]\w*)\}")
"""One has a `name`. The other two forms only look like it."""
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# What the shell makes of a name in /dev, nobody can say beforehand: it stands for any.
_COMPUTED = re.compile(
    r"((?<![\w.~])(?<!\$\{HOME\})/dev/[\w./-]*)(?:\$[\w({@*]|`|\{[^\s{}]*(?:,|\.\.))"
)
_BY_UUID = re.compile(r"\b((?:PART)?UUID)=([0-9A-Fa-f-]{8,})")
# From coarse to fine, since a path may have any of these in it.
_SEPARATORS = (r"[\s;|&<>()`]+", r"[=,]|:(?=/)", r"[\[\]{}@+]", r":")
_NO_DRIVES = re.compile(
    r"/dev/(null|zero|full|u?random|std(in|out|err)|tty|kmsg|(fd|pts|tcp|udp)/[^,:\s]*)"
)
_DRIVE_NAME = re.compile(r"(nvme|ng|loop|md|dm-|sg|mmcblk|pmem|nbd)\d\w*|(sd|x?vd)[a-z]+\d*")
_LONGEST_PATH = 4096
_UNKNOWN = "\0"
"""Stands for a value that is not at hand. No path has it."""


def words(values: Iterable[object]) -> set[str]:
    """Return each reading of these values as paths or patterns."""
    return {word for text in _texts(values) for word in _readings(text)}


def in_line(line: str, values: Mapping[str, object]) -> set[str]:
    """Return the same for a line of shell with placeholders, so that /dev/{name} is seen whole."""

    def value(match: re.Match[str]) -> str:
        return str(values.get(match["name"].lower(), _UNKNOWN)) if match["name"] else match[0]

    fixed, templates = _taken_apart(line)
    return fixed | words(PLACEHOLDER.sub(value, template) for template in templates)


@cache
def _taken_apart(line: str) -> tuple[set[str], set[str]]:
    """Return a line's words that are the same in every cell, and its parts with a placeholder."""
    line = _COMMENT.sub("", line).replace("\\\n", "")
    parts = set(line.split())
    with suppress(ValueError):
        parts |= set(shlex.split(line))
    blanked = PLACEHOLDER.sub(lambda match: _UNKNOWN if match["name"] else match[0], line)
    return words([blanked]), {part for part in parts if PLACEHOLDER.search(part)}


def with_those_in_dev(found: set[str]) -> set[str]:
    """After `cd /dev` or `D=/dev`, any plain name may be a drive's."""
    if found.isdisjoint(("/dev", "/dev/")):
        return found
    names = (word.rpartition("/")[2] for word in found)
    return found | {f"/dev/{name}" for name in names if _DRIVE_NAME.fullmatch(name)}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
        for item in value:
            yield from _texts(item)
    elif not isinstance(value, int | float | None):
        yield str(value)


@lru_cache(maxsize=4096)
def _readings(text: str) -> frozenset[str]:
    unquoted = re.sub(r"""['"\\]""", "", text)
    found = {text, unquoted, *re.split(r"""['"]""", text)}
    with suppress(ValueError):
        found |= set(shlex.split(text))
    found |= {word.partition("=")[2] for word in found}
    for separator in _SEPARATORS:
        found |= {piece for word in found for piece in re.split(separator, word)}
    found |= {word[2:] for word in found if re.match(r"-\w/", word)}
    found |= {f"{start}*" for start in _COMPUTED.findall(unquoted)}
    found |= {f"/dev/disk/by-{kind.lower()}/{uuid}" for kind, uuid in _BY_UUID.findall(unquoted)}
    # ${DISK:-/dev/sdb}
    found |= {word[1:] for word in found if word.startswith("-/")}
    return frozenset(filter(_may_be_a_drive, (re.sub("//+", "/", word) for word in found)))


def _may_be_a_drive(word: str) -> bool:
    plausible = 0 < len(word) < _LONGEST_PATH and _UNKNOWN not in word and "\n" not in word
    return plausible and not word.isdigit() and not _NO_DRIVES.fullmatch(word)
