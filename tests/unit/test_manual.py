"""The manual's links, and its account of the commands and the make targets."""

import re
import shlex
from pathlib import Path

import click
import pytest

from hitchhike.builds import kernel
from hitchhike.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]


def test_every_command_and_make_target_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    text = (ROOT / "Makefile").read_text()
    for name in (*main.commands, *re.findall(r"^([a-z-]+):.*## ", text, re.MULTILINE)):
        assert re.search(rf"`(make )?{name}[ `]", listed), name


def typed_commands():
    """Yield the arguments of each `hitchhike` command in the manual's shell examples."""
    for page in PAGES:
        for block in re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.DOTALL | re.M):
            for line in re.findall(r"(?:^ *|&& )hitchhike ([^#>|&\n]*)", block, re.MULTILINE):
                yield pytest.param(shlex.split(line), id=f"{page.name}: {line.strip()}")


@pytest.mark.parametrize("arguments", list(typed_commands()))
def test_every_example_has_a_command_and_flags_that_exist(arguments):
    command = main
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    context = click.Context(command, **command.context_settings)
    _, surplus, _ = command.make_parser(context).parse_args(arguments)
    assert not surplus


def test_the_help_and_the_manual_name_every_flavor(cli):
    texts = cli("lab", "kernel", "--help").stdout, (ROOT / "docs/lab.md").read_text()
    for flavor in kernel.FLAVORS:
        assert re.search(rf" {flavor}[,. \n]", texts[0]) and f"| `{flavor}` |" in texts[1]
