"""Documents of text, tables and figures, as one HTML file that needs no other."""

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from hitchhike.results import labels
from hitchhike.results.flame import Flame
from hitchhike.results.plots import Chart
from hitchhike.results.tables import Table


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
    path, text = Path(file), page(title, blocks)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")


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
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template(name, globals={"EMULATED": labels.EMULATED})
