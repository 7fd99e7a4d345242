"""Text from programs, hosts and files stays text, and is cut short."""

import base64
import re
import unicodedata
from xml.etree import ElementTree

import made_up
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitchhike.cli import _tables
from hitchhike.model.text import shown
from hitchhike.operations import report

WILD = "a\x1b[2J\x1b]0;title\x07\r\x9b\u202e\udcff[red]b"


def controls(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cs") or c == "\u202e"} - {*"\n\t"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Größe\t[bold]µs\r\nnext", "Größe\t[bold]µs\nnext"),
        ("\x1b[01;31m\x1b[Kerror:\x1b[m no", "error: no"),
        ("ok\rfailed\x1b[2J\0", r"ok\rfailed\x1b[2J\x00"),
        ("a" * 600 + "z" * 600, "a" * 480 + " [cut from 1,200 characters] " + "z" * 480),
        ("a\n" * 999 + "z", "a\n" * 99 + "[802 lines cut]\n" + "a\n" * 98 + "z"),
    ],
    ids=range(5),
)
def test_shown(text, expected):
    assert shown(text) == expected


@given(st.text(st.sampled_from(WILD + "\nm") | st.characters()), st.integers(1, 50))
def test_what_is_shown_is_safe_short_and_final(text, times):
    once = shown(text * times, width=60, height=5)
    assert not controls(once)
    assert len(once.splitlines()) <= 5 and all(len(line) <= 60 for line in once.splitlines())
    assert shown(once, width=60, height=5) == once


def test_a_failing_programs_output_is_tamed_everywhere(cli, experiment, tmp_path):
    line = r"""printf "\033[2J{v}" >&2; head -c 3000000 /dev/zero | tr "\0" . >&2; exit 1"""
    text = f'name: "n\\e[2J"\ncommand:\n  run: |\n    {line}\nmatrix: {{v: [a, "b\\r\\e[2J"]}}'
    done = cli("run", experiment(text, "command"), "--local", "--out", "out", code=1)
    [page] = report.write(tmp_path / "out")
    for said in (done.stdout, done.stderr, page.read_text()):
        assert not controls(said) and r"\x1b[2J" in said and len(said) < 60_000
    assert (tmp_path / "out/journal.jsonl").stat().st_size < 5000
    assert (tmp_path / "out/hosts/localhost/cell0-repeat1/stderr").stat().st_size > 3_000_000


def test_a_stored_run_is_tamed_too(tmp_path, capsys):
    def measure(cell, _):
        if cell["v"] == "fails":
            return {"record": {"status": "failed", "reason": WILD * 100_000}}
        return {WILD: 1, "record": {"notes": [WILD]}}

    some = [{"v": v, "w": WILD} for v in (WILD, "x" * 100_000, "fails")]
    run = made_up.make(tmp_path / "run", some, measure, name=WILD, axes=["v"], metrics=[WILD])
    _tables.print_run(run)
    _tables.print_run(run, trials=True)
    said = capsys.readouterr().out
    assert not controls(said) and "[red]b" in said and len(said) < 20_000
    _tables.print_run(run, form="csv")
    assert not controls(capsys.readouterr().out)
    page = report.write(run.path, pdf=tmp_path / "figures")[0].read_text()
    assert not controls(page) and len(page) < 300_000
    ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))
