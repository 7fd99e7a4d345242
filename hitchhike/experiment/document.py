"""YAML as a tree of text with line numbers. The schema gives values their types, never YAML."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from hitchhike.model.errors import InputError

MAX_BYTES = 10_000_000
_MAX_NODES = 1_000_000
_MAX_NESTING = 20


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    """File and line. For a mapping's value, the line is its key's."""

    def error(self, cause: str, remedy: str = "") -> InputError:
        return InputError(cause, remedy, place=self.place)

    def text(self, what: str) -> str:
        if self.value is None:
            raise self.error(f"{what} has no value", "Give it one, or remove the line.")
        if not isinstance(self.value, str):
            raise self.error(f"{what} takes a single value", "Put lists of values under matrix.")
        return self.value

    def mapping(self, what: str) -> "dict[str, Node]":
        if self.value is not None and not isinstance(self.value, dict):
            raise self.error(f"{what} must be a mapping", "Write it as `name: value` lines.")
        return self.value or {}

    def items(self) -> "list[Node]":
        """Return a list's items. Anything else stands for a list of one."""
        if self.value is None:
            return []
        return self.value if isinstance(self.value, list) else [self]


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read it: {error.strerror}", "Name a readable YAML file.", place=str(path)
        ) from None
    if len(raw) > MAX_BYTES:
        raise InputError("it is larger than 10 MB", "Is it an experiment file?", place=str(path))
    return raw


def decode(raw: bytes, name: str) -> str:
    """Return the text of a file, whichever encoding and line ends an editor gave it."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in raw[:2]:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    else:
        encoding = "utf-8-sig"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8", "Save it as UTF-8.", place=f"{name}:{line}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(raw: bytes, name: str) -> Node:
    # Text pasted from a web page has no-break spaces, which YAML would take for letters.
    text = decode(raw, name).replace("\N{NO-BREAK SPACE}", " ")
    lines = [line.rstrip() for line in text.split("\n")]
    try:
        root = YAML(typ="safe", pure=True).compose("\n".join(lines))
    except MarkedYAMLError as error:
        raise _syntax_error(error, lines, name) from None
    except (YAMLError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"not YAML: {cause}", "Is it an experiment file?", place=name) from None
    if root is None:
        raise InputError("the file is empty", "Start from experiments/quickstart.yaml.", place=name)
    return _Converter(name).convert(root, root.start_mark.line, 0)


def _syntax_error(error: MarkedYAMLError, lines: list[str], name: str) -> InputError:
    index = min(error.problem_mark.line, len(lines) - 1)
    place = f"{name}:{index + 1}"
    if "\t" in lines[index]:
        return InputError("YAML does not allow a tab here", "Use spaces.", place=place)
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    return InputError(
        f"invalid YAML: {error.problem}{context}",
        "Check the indentation, quotes and brackets.",
        place=place,
    )


class _Converter:
    """Expands aliases, within a budget: a few lines of them can stand for billions of nodes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.nodes = 0

    def convert(self, node: Any, line: int, depth: int) -> Node:
        place = f"{self.name}:{line + 1}"
        self.nodes += 1
        if self.nodes > _MAX_NODES or depth > _MAX_NESTING:
            raise InputError("this expands too far", "Remove the nested aliases.", place=place)
        if isinstance(node, ScalarNode):
            empty = not node.value.strip() or (not node.style and node.value in ("~", "null"))
            return Node(None if empty else node.value.strip(), place)
        if not isinstance(node, MappingNode):
            return Node([self.convert(n, n.start_mark.line, depth + 1) for n in node.value], place)
        mapping: dict[str, Node] = {}
        for key, value in node.value:
            name = self.convert(key, key.start_mark.line, depth + 1).text("a key").lower()
            child = self.convert(value, key.start_mark.line, depth + 1)
            if name in mapping:
                raise child.error(
                    f"'{name}' is given twice", f"Remove this one or that at {mapping[name].place}."
                )
            mapping[name] = child
        return Node(mapping, place)
