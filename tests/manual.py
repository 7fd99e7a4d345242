"""Reading the manual: today's pages, and the examples of the released one.

What a release showed must keep working, so a test of examples takes those of both.
"""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
TODAY = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
RELEASED = {page.name: page for page in sorted(ROOT.glob("tests/data/manual-8013a7f/*.md"))}
EDITIONS = {"today": TODAY, "released": RELEASED}


def _tokens(page):
    return MarkdownIt().parse(page.read_text())


def blocks(page, language):
    """Return a page's code blocks in one language, in order."""
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [fence.content for fence in fences if fence.info == language]


def commands(page):
    """Return the lines of a page's shell blocks, without their comments."""
    lines = (line.partition("#")[0].strip() for line in "".join(blocks(page, "sh")).splitlines())
    return [line for line in lines if line]


def examples(language, page=None, matching=""):
    """Return each distinct block of both editions as a test's parameter."""
    found = {}
    for edition, pages in EDITIONS.items():
        for name in [name for name in pages if page in (None, name)]:
            for number, text in enumerate(blocks(pages[name], language), 1):
                if re.search(matching, text):
                    found.setdefault(text, f"{edition}-{name}-{number}")
    # pytest would skip a test that has no parameters.
    assert found, f"the manual has no such {language} block"
    return [pytest.param(text, id=name) for text, name in found.items()]


def headings(page):
    tokens = _tokens(page)
    return [tokens[n + 1].content for n, one in enumerate(tokens) if one.type == "heading_open"]


def links(page):
    """Return where a page's links and pictures point."""
    inline = (child for token in _tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target]
