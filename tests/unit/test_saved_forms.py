"""Files as editors, web pages and spreadsheets leave them: the same result, or the cause."""

import re
import unicodedata
from pathlib import Path

import pytest

from hitchhike.experiment import schema
from hitchhike.hosts import inventory
from hitchhike.model.errors import InputError
from hitchhike.operations import resume
from hitchhike.workloads.fio.reports import forms
from hitchhike.workloads.fio.reports.report import UnreadableError

TERSE = (Path(__file__).parents[1] / "data/fio-outputs/imports/terse-v3.txt").read_text()
NO_BREAK = "\N{NO-BREAK SPACE}"


@pytest.mark.parametrize("load", [schema.load, inventory.load])
def test_a_code_fence_is_named(load, tmp_path):
    (tmp_path / "pasted").write_text("\n```yaml\nnode0\n```\n")
    with pytest.raises(InputError, match="pasted:2: this is Markdown's code fence"):
        load(tmp_path / "pasted")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"# a{NO_BREAK}b\nn0 x='{NO_BREAK}'\nn1{NO_BREAK}ansible_port=2", ":3: .* no-break space"),
        ("[a]\nn0\n[a:vars]\nansible_user=ann  # me", "ansible_user has a comment"),
        ("n0 ANSIBLE_HOST=127.0.0.1", "Ansible ignores 'ANSIBLE_HOST'"),
    ],
    ids=["no-break space", "comment", "capitals"],
)
def test_an_inventory_that_ansible_would_misread_is_refused(tmp_path, text, words):
    (tmp_path / "hosts.ini").write_text(text)
    with pytest.raises(InputError, match=words):
        inventory.load(tmp_path / "hosts.ini")


def test_variables_that_powershell_wrote_are_named(tmp_path):
    (tmp_path / "hosts.ini").write_text("n0\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("ansible_user: ann\n", encoding="utf-16")
    with pytest.raises(InputError, match=r"all\.yml: Ansible reads variables only in UTF-8"):
        inventory.load(tmp_path / "hosts.ini")


@pytest.mark.parametrize(
    "save",
    [
        lambda fields: ",".join(re.sub(r"^\d+$", r"\g<0>.0", field) for field in fields),
        lambda fields: "\t".join(f'"{field}"' for field in fields),
        lambda fields: ";".join(re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", field) for field in fields),
    ],
    ids=["floats", "quoted", "decimal commas"],
)
def test_terse_output_from_a_spreadsheet(save):
    saved = "".join(f"{save(line.split(';'))}\r\n" for line in TERSE.splitlines())
    assert forms.read(saved) == forms.read(TERSE) != []


@pytest.mark.parametrize("field", [5, 14], ids=["KiB", "longest latency"])
@pytest.mark.parametrize("number", ["1,234", "1.234", "1.2E+11"])
def test_a_grouped_or_rounded_count_in_terse_output_is_named(field, number):
    fields = TERSE.split(";")
    fields[field] = number
    with pytest.raises(UnreadableError, match=re.escape(f"line 1 has '{number}'")):
        forms.read(";".join(fields))


def test_a_name_from_macos_keeps_its_accents():
    assert resume.directory(unicodedata.normalize("NFD", "Büvä")).name.startswith("Büvä-")


def test_an_ascii_locale_is_named(cli, experiment):
    path = experiment("name: café\ncommand: {run: 'true'}", "command")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "LC_ALL=C.UTF-8" in cli("run", path, "--local", code=2, env=locale).stderr
