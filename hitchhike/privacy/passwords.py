"""Keeping passwords out of the text that a run stores."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from hitchhike.privacy import spellings

VARIABLE = r"\bansible_(?:\w+_)?pass(?:word|phrase)?"
"""The names of Ansible's variables that hold a password."""
PRIVATE_KEY = (
    r"BEGIN (?:[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}"
    r"""(?:(?:[\s"',]|\\[rn])+[A-Z][\w-]+: [^\n\\]*){0,4}(?:[\s"',]|\\[rn])*[A-Za-z0-9+/]{30}"""
)
"""The start of a key in PEM or one of its likes."""

_MASK = "********"
_NAME = re.compile(r"(?i)(?:^|_)(?:(?:ssh)?pass(?:w(?:or)?d|phrase)?|secret|token)$")
_SHAPES = re.compile(
    rf"(?i:{VARIABLE}|passw(?:or)?d(?==)|SSHPASS(?==))[\"']?[=:] ?"
    r"""(?P<assigned>"[^"\n]*"|'[^'\n]*'|[^\s"',}]+)"""
    r"|sshpass +-p *(?P<given>'[^'\n]*'|\S+)"
    r"|(?:://|iscsi:)[\w.%-]*:(?P<in_address>[^\s/@]+)@"
    rf"|(?P<key>{PRIVATE_KEY}[A-Za-z0-9+/=\s\\]*)"
)
_SWITCHES = {"true", "True", "false", "False", "null"}
_LINES = ("command", "cmdline")
_SHORTEST = 4
_DISTINCT = 8


class Passwords:
    """The passwords that are known. Some others can be told by what stands before them."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known = {word for word in known if len(word.strip()) >= _SHORTEST} - _SWITCHES
        longest_first = sorted(self.known, key=len, reverse=True)
        shapes = [_shape(word) for word in longest_first]
        self._pattern = re.compile("|".join(shapes) or "(?!)")

    def hide(self, text: str) -> str:
        if self.known:
            text = spellings.replace(text, self._find)
        # The search is slow, and output may be long.
        if any(word in text.lower() for word in ("pass", "@", " key")):
            text = _SHAPES.sub(_masked, text)
        return text

    def hide_all(self, value: Any) -> Any:
        """Hide them in the text of parsed JSON."""
        if isinstance(value, dict):
            return {key: self.hide_all(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.hide_all(inner) for inner in value]
        return self.hide(value) if isinstance(value, str) else value

    def hide_in_provenance(self, provenance: dict[str, Any]) -> dict[str, Any]:
        """Hide them in our command line and the kernels'. The rest must compare when resuming."""
        hidden = {key: self.hide_all(provenance[key]) for key in _LINES if key in provenance}
        for name, kernel in provenance.get("kernels", {}).items():
            hidden.setdefault("kernels", {})[name] = self.hide_in_provenance(kernel)
        return provenance | hidden

    def are_in(self, text: str) -> bool:
        """Return whether a file is a password, or has one that cannot be there by chance."""
        return text.strip() in self.known or any(
            _is_distinct(word) and word in text for word in self.known
        )

    def _find(self, text: str) -> Iterable[spellings.Edit]:
        return (spellings.Edit(*match.span(), _MASK) for match in self._pattern.finditer(text))


def among(variables: Mapping[str, Any]) -> set[str]:
    """Return the values of those variables whose names say that they are passwords."""
    found = set()
    for name, value in variables.items():
        if isinstance(value, dict):
            found |= among(value)
        elif type(value) in (str, int) and _NAME.search(str(name)) and "{{" not in str(value):
            found.add(str(value))
    return found


def in_environment() -> set[str]:
    starts = ("ANSIBLE_", "SSHPASS", "SUDO_")
    return among({name: value for name, value in os.environ.items() if name.startswith(starts)})


def in_inventory(text: str) -> set[str]:
    """Return the passwords that an inventory's text spells out."""
    value = r"""["']?[ \t]*[:=][ \t]*("[^"\n]+"|'[^'\n]+'|[^\s"',}{!|>]+)"""
    found = re.findall(rf"(?i)(?:{VARIABLE}|_pass(?:word)?){value}", text)
    return {word.strip("\"'") for word in found if "{{" not in word}


def _is_distinct(word: str) -> bool:
    return len(word) >= _DISTINCT and not word.isalpha() and not word.isdigit()


def _shape(word: str) -> str:
    """One that could be part of another word, a path or a figure counts only by itself."""
    if _is_distinct(word):
        return re.escape(word)
    return rf"(?<![\w./-]){re.escape(word)}(?![\w/-]|\.\w)"


def _masked(match: re.Match[str]) -> str:
    start, end = (index - match.start() for index in match.span(str(match.lastgroup)))
    secret = match[0][start:end]
    quote = secret[0] if secret[0] in "\"'" else ""
    return f"{match[0][:start]}{quote}{_MASK}{quote}{match[0][end:]}"
