"""Adding to a mapping in YAML or JSON text. The characters that were there stay as they are."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

_NULL = re.compile(r"([ \t]*:([ \t]*(~|null|Null|NULL))?)?")

Entry = tuple[Node, Node]
"""A key and its value."""


def entries(node: Node | None) -> list[Entry]:
    return list(node.value) if isinstance(node, MappingNode) else []


def entry(node: Node | None, name: str) -> Entry | None:
    return next((pair for pair in entries(node) if pair[0].value == name), None)


def is_null(node: Node | None) -> bool:
    return node is None or (isinstance(node, ScalarNode) and str(node.tag).endswith(":null"))


def can_grow(node: Node | None) -> bool:
    """Return whether a value is a mapping, or none yet, that no alias may share."""
    return node is None or (not node.anchor and (is_null(node) or isinstance(node, MappingNode)))


class Document:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.root: Node | None = YAML().compose(text)
        indents = re.findall(r"(?m)^([ \t]+)[^\s#]", text)
        self._step: str = min(indents, key=len, default="  ")

    def added_to_root(self, added: Mapping[str, Any]) -> str:
        if isinstance(self.root, MappingNode):
            return self._added_to_mapping(self.root, added)
        # Nothing but comments, which may follow a `---`.
        return self._with_lines(len(self._text), "", added)

    def added_under(self, parent: Node, name: str, added: Mapping[str, Any]) -> str:
        """Return the text with more entries in the value that `parent` has for that name."""
        found = entry(parent, name)
        assert found and isinstance(parent, MappingNode)
        key, value = found
        if isinstance(value, MappingNode):
            return self._added_to_mapping(value, added)
        null = _NULL.match(self._text, key.end_mark.index)
        assert null
        before, after = self._text[: null.start()], self._text[null.end() :]
        if parent.flow_style:
            return f"{before}: {_json(added)}{after}"
        emptied = Document(f"{before}:{after}")
        return emptied._with_lines(len(before), self._indent(key) + self._step, added)

    def _added_to_mapping(self, mapping: MappingNode, added: Mapping[str, Any]) -> str:
        first = mapping.value[0][0] if mapping.value else None
        if not mapping.flow_style:
            assert first
            end = self._end_before(mapping.end_mark.index)
            return self._with_lines(end, self._indent(first), added)
        end = self._end_before(mapping.end_mark.index - 1)
        gap = " " if first else ""
        if first and first.start_mark.line > mapping.start_mark.line:
            gap = self._newline + self._indent(first)
        items = f",{gap or ' '}".join(f"{_json(name)}: {_json(v)}" for name, v in added.items())
        # `{a:,` would make the colon a part of the key.
        comma = {"{": "", ",": "", ":": " ,"}.get(self._text[end - 1], ",")
        return f"{self._text[:end]}{comma}{gap}{items}{self._text[end:]}"

    def _end_before(self, limit: int) -> int:
        """Return where the last token before an offset ends, so before any comment."""
        spans = ((t.start_mark.index, t.end_mark.index) for t in YAML().scan(self._text))
        return int(max(end for start, end in spans if start < end <= limit))

    def _indent(self, key: Node) -> str:
        start = key.start_mark.index
        before = self._text[self._text.rfind("\n", 0, start) + 1 : start].lstrip("\ufeff")
        return re.sub(r"\S", " ", before)

    def _with_lines(self, offset: int, indent: str, added: Mapping[str, Any]) -> str:
        """Return the text with new lines after the one that ends at or beyond an offset."""
        end = self._text.find("\n", max(offset - 1, 0)) + 1 or len(self._text)
        before, after = self._text[:end], self._text[end:]
        if before.lstrip("\ufeff") and not before.endswith("\n"):
            before += self._newline
        return before + "".join(line + self._newline for line in self._lines(added, indent)) + after

    def _lines(self, added: Mapping[str, Any], indent: str) -> Iterator[str]:
        for name, value in added.items():
            if all(isinstance(inner, dict) for inner in value.values()):
                yield f"{indent}{_key(name)}:"
                yield from self._lines(value, indent + self._step)
            else:
                pairs = (f"{_key(key)}: {_json(inner)}" for key, inner in value.items())
                yield f"{indent}{_key(name)}: {{{', '.join(pairs)}}}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    is_plain = re.fullmatch(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w-]*", name)
    return name if is_plain else _json(name)
