"""Documents of text, tables and figures, as one HTML file that needs no other."""

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from hitchhike.model.text import shown
from hitchhike.results import labels, outputs
from hitchhike.results.flame import Flame
from hitchhike.results.plots import Chart
from hitchhike.results.tables import Table

_SIGN = b'<body class="hitchhike">'
_LISTING_WIDTH = 10_000


@dataclass(frozen=True)
class Listing:
    """A file's contents, shown as they are."""

    name: str
    text: str


@dataclass(frozen=True)
class Link:
    """A way to a file beside the document."""

    text: str
    path: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    folded: bool = False
    """Whether it shows only its title until it is clicked."""

    def _repr_html_(self) -> str:
        return fragment(self)


Block = str | Table | Chart | Flame | Listing | Link | Section
"""A string is a paragraph of plain text."""


def page(title: str, blocks: Sequence[Block]) -> str:
    emulated = any(isinstance(b, Table | Chart) and b.emulated for b in walk(blocks))
    return _template("page.html").render(title=title, blocks=blocks, emulated=emulated)


def write(file: str | os.PathLike[str], title: str, blocks: Sequence[Block]) -> None:
    """Store a page. It may replace an earlier page of ours, and no other file."""
    outputs.write(Path(file), page(title, blocks).encode(), lambda old: _SIGN in old)


def fragment(block: Block) -> str:
    """Return one block, for a notebook."""
    return _template("fragment.html").render(block=block)


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from walk(block.blocks)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda data: Markup(base64.b64encode(data).decode())
    environment.filters["listing"] = _listing
    return environment.get_template(name, globals={"EMULATED": labels.EMULATED})


def _as_text(value: object) -> object:
    return shown(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _listing(text: str) -> Markup:
    return escape(shown(text, width=_LISTING_WIDTH, height=None))
