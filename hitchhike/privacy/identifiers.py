"""What identifies people and machines by its shape, though nobody recorded it."""

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple

from hitchhike.privacy import spellings

_USER = r"(?<![\w.+-])\w[\w.+-]{0,63}"
_HOST = r"[a-z][\w-]*(?:\.[\w-]+)*"
_NOT_DOMAINS = "service|socket|timer|target|slice|scope|mount|png|jpg|svg|so|patch|json|txt|csv"
# The group `it` is what gets replaced. Each has words of which the text must have one, for speed.
_SHAPES = [
    ("author", "@", r"^(?:from|author|cc|[a-z-]+-by): (?P<it>.*(?:\r?\n .*)?<\S+@\S+>)"),
    (
        "build",
        "smp",
        r"#\d\S* SMP\b[A-Z_ ]*?(?P<it> [a-z]{3} [a-z]{3} +\d+ [\d:]{8}(?: [\w+-]+)? \d{4})",
    ),
    ("mail", "@", rf"(?P<it>{_USER}@(?:[\w-]+\.)+(?!(?:{_NOT_DOMAINS})\b)[a-z]{{2,}})(?!\w|\.\w)"),
    (
        "mail",
        "@",
        rf"(?:Linux version \S+ \(|\b(?:ssh|scp|rsync) (?:\S+ ){{0,6}}?|://)(?P<it>{_USER}@{_HOST})",
    ),
    ("mail", "@", rf"(?P<it>{_USER}@{_HOST})(?=:[~/]|: Permission|'s password)"),
    ("ipv4", ".", r"(?<![\w.])(?P<it>\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3})(?!\w|\.\d)"),
    ("address", ":", r"(?<![\w:])(?P<it>[0-9a-f]{2}(?::[0-9a-f]{2}){5})(?![\w:])"),
    ("ipv6", ":", r"(?<![\w:])(?P<it>[23f][0-9a-f]{3}(?::[0-9a-f]{0,4}){2,7})(?![\w:])"),
    (
        "serial",
        "eui. wwn- nvme. naa.",
        r"\b(?P<it>(?:eui\.|wwn-0x|naa\.|nvme\.[0-9a-f]{4}-)[0-9a-f]{16,})",
    ),
    ("serial", "-", r"\b(?P<it>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"),
    (
        "serial",
        "nvme- ata- scsi- usb-",
        r"\b(?:nvme|ata|scsi|usb)-[\w.-]{1,80}_(?P<it>(?-i:(?=[A-Z-]*\d)[A-Z\d][A-Z\d-]{6,}[A-Z\d]))",
    ),
    ("serial", "serial", r"""\bserial[ _]?(?:number|no)["']?\s*[:=]\s*["']?(?P<it>\w[\w-]{5,})"""),
]
_PATTERNS = [
    (kind, hints.split(), re.compile(shape, re.I | re.M)) for kind, hints, shape in _SHAPES
]
_HOMES = re.compile(r"(?:/home|(?<![\w.])/users)/(\w[\w.-]*\w|\w)", re.IGNORECASE)

_BEFORE_VERSION = re.compile(
    r"(?i)(?:(?:version|\bver|\bv|release|kernel|linux|firmware|\bfw|\brev|driver)\w*\W*|[a-z]-|==)$"
)
_BEFORE_ADDRESS = re.compile(
    r"(?i)(?:(?:addr|\bip|host|server|peer|inet|\bdns|gateway|remote|client|target|ping|ssh"
    r"|node|endpoint|connect|\bvia)\w*(?: to)?\W*|://)$"
)


class Found(NamedTuple):
    kind: str
    start: int
    end: int


def find(text: str) -> Iterator[Found]:
    lower = text.lower()
    for kind, hints, pattern in _PATTERNS:
        for match in pattern.finditer(text) if any(hint in lower for hint in hints) else ():
            start, end = match.span("it")
            if kind not in ("ipv4", "ipv6"):
                yield Found(kind, start, end)
            elif is_address(match["it"], text[max(0, start - 40) : start], text[end : end + 2]):
                yield Found("address", start, end)


def is_address(word: str, before: str = "", after: str = "") -> bool:
    """Return whether a word is someone's IP address. A version may have four numbers too."""
    try:
        address = ipaddress.ip_address(word)
    except ValueError:
        return False
    if address.is_loopback or address.is_unspecified or word.startswith("255."):
        return False
    before = before.rpartition("\n")[2]
    if address.version == 6 or _BEFORE_ADDRESS.search(before) or re.match(r":\d", after):
        return True
    if _BEFORE_VERSION.search(before) or re.match(r"[-+~][a-z]", after):
        return False
    return int(word.partition(".")[0]) >= 10


def is_address_parameter(name: str, value: str) -> bool:
    """Return whether a parameter holds an address. In doubt, a low first number is a version's."""
    low = re.match(r"(1[1-9]|2\d)\.", value) and not _BEFORE_ADDRESS.search(name)
    return is_address(value, name) and not low


def home_owners(text: str) -> list[str]:
    return _HOMES.findall(spellings.plain(text))
