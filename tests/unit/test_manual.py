"""The manual's links, and its account of the commands and the make targets."""

import re
import shlex
from urllib.parse import urlsplit

import click
import manual
import pytest
from manual import ROOT

from hitchhike.builds import kernel
from hitchhike.cli import main

COMMAND = r"(?m)(?:^|&& )hitchhike ([^#>|&\n]*)"


def anchors(page):
    return {
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in manual.headings(page)
    }


@pytest.mark.parametrize(
    "page", [*manual.TODAY.values(), ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for link in map(urlsplit, manual.links(page)):
        if link.scheme:
            continue
        target = page.parent / link.path if link.path else page
        assert target.exists(), link.path
        assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_leads_to_every_page():
    linked = manual.links(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in linked]


def test_every_command_and_make_target_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    text = (ROOT / "Makefile").read_text()
    for name in (*main.commands, *re.findall(r"^([a-z-]+):.*## ", text, re.MULTILINE)):
        assert re.search(rf"`(make )?{name}[ `]", listed), name


@pytest.mark.parametrize("block", manual.examples("sh", matching=COMMAND))
def test_every_example_has_a_command_and_flags_that_exist(block):
    for line in re.findall(COMMAND, block):
        command, arguments = main, shlex.split(line)
        while isinstance(command, click.Group):
            command, arguments = command.commands[arguments[0]], arguments[1:]
        context = click.Context(command, **command.context_settings)
        _, surplus, _ = command.make_parser(context).parse_args(arguments)
        assert not surplus, line


def test_the_help_and_the_manual_name_every_flavor(cli):
    texts = cli("lab", "kernel", "--help").stdout, (ROOT / "docs/lab.md").read_text()
    for flavor in kernel.FLAVORS:
        assert re.search(rf" {flavor}[,. \n]", texts[0]) and f"| `{flavor}` |" in texts[1]
