"""YAML as a tree of text with line numbers. The schema gives values their types, never YAML."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from hitchhike.model import paths
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.text import decode
from hitchhike.model.units import parse_switch

MAX_BYTES = 10_000_000
_MAX_NODES = 1_000_000
_MAX_NESTING = 20
_MERGE = "tag:yaml.org,2002:merge"
_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    """File and line. For a mapping's value, the line is its key's."""
    key: str = ""
    """For a mapping's value, its key in the letter case that was written."""
    exact: str | None = None
    """A quoted value with the spaces around it, even if they are all there is."""

    def error(self, cause: str, remedy: str = "") -> InputError:
        return InputError(cause, remedy, place=self.place)

    def text(self, what: str) -> str:
        if self.value is None:
            raise self.error(f"{what} has no value", "Give it one, or remove the line.")
        if not isinstance(self.value, str):
            raise self.error(f"{what} takes a single value", "Put lists of values under matrix.")
        return self.value

    def parsed(self, what: str, parse: Callable[[str], _Parsed]) -> _Parsed:
        """`parse` raises ValueError for text that it cannot read."""
        try:
            return parse(self.text(what))
        except ValueError as error:
            raise self.error(f"{what}: {error}") from None

    def switch(self, what: str) -> bool:
        return self.parsed(what, parse_switch)

    def mapping(self, what: str) -> "dict[str, Node]":
        if self.value is not None and not isinstance(self.value, dict):
            raise self.error(f"{what} must be a mapping", "Write it as `name: value` lines.")
        return self.value or {}

    def fields(self, what: str, known: Collection[str]) -> "dict[str, Node]":
        """Return a mapping with these keys and no other. Those left out have no value."""
        given = self.mapping(what)
        for name, node in given.items():
            if name not in known:
                raise node.error(f"unknown key '{name}'", suggest(name, known))
        return {name: Node(None, self.place) for name in known} | given

    def path(self, what: str, folder: Path, *, directory: bool = False) -> str:
        """Return the file or folder that this names, from the experiment's `folder`."""
        path = Path(paths.located(self.text(what), folder))
        if not (path.is_dir() if directory else path.is_file()):
            kind = "folder" if directory else "file"
            raise self.error(
                f"no such {kind}: {path}", "Paths are relative to the experiment file."
            )
        return str(path)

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


def parse(raw: bytes, name: str) -> Node:
    # Text pasted from a web page has no-break spaces, which YAML would take for letters.
    text = decode(raw, name).replace("\N{NO-BREAK SPACE}", " ")
    lines = [line.rstrip() for line in text.split("\n")]
    try:
        root = YAML(typ="safe", pure=True).compose("\n".join(lines))
    except MarkedYAMLError as error:
        raise _syntax_error(error, lines, name) from None
    # The last three are for an unknown %YAML version, and for an escape beyond Unicode.
    except (YAMLError, RecursionError, AssertionError, OverflowError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"not YAML: {cause}", "Is it an experiment file?", place=name) from None
    if root is None:
        raise InputError(
            "the file is empty", "Start from one that `hitchhike init` writes.", place=name
        )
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


def _characters(text: str, place: str) -> str:
    """Join the halves in which JSON writes a character, and refuse what no command can be given."""
    with suppress(UnicodeDecodeError):
        if "\0" not in text:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
    raise InputError("an escape here is NUL, or no character", "Remove it.", place=place)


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
            text = _characters(node.value, place)
            empty = not text.strip() or (not node.style and text in ("~", "null"))
            exact = text if node.style in ("'", '"') else None
            return Node(None if empty else text.strip(), place, exact=exact)
        if not isinstance(node, MappingNode):
            return Node([self.convert(n, n.start_mark.line, depth + 1) for n in node.value], place)
        return Node(self._mapping(node, depth), place)

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Node]:
        mapping: dict[str, Node] = {}
        merge: Node | None = None
        for key, value in node.value:
            written = self.convert(key, key.start_mark.line, depth + 1).text("a key")
            name = written.lower()
            child = replace(self.convert(value, key.start_mark.line, depth + 1), key=written)
            if name in mapping:
                raise child.error(
                    f"'{name}' is given twice", f"Remove this one or that at {mapping[name].place}."
                )
            mapping[name] = child
            if key.tag == _MERGE:
                merge = child
        return _merged(mapping, merge) if merge else mapping


def _merged(mapping: dict[str, Node], merge: Node) -> dict[str, Node]:
    """Put what `<<` names in its place. The mapping's own keys win, and then the earlier source."""
    inherited: dict[str, Node] = {}
    for source in merge.items() or [merge]:
        if not isinstance(source.value, dict):
            raise merge.error("<< takes a mapping, or a list of them", "Write it like `<<: *name`.")
        inherited |= {name: node for name, node in source.value.items() if name not in inherited}
    found: dict[str, Node] = {}
    for name, node in mapping.items():
        if node is merge:
            found = found | inherited | found
        else:
            found[name] = node
    return found
