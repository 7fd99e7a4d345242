"""`devices --write`: the drives are added, and nothing else changes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest

from hitchhike.hosts import editing, inventory
from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.hosts.splicing import Document, entry
from hitchhike.model.errors import InputError

ADDED = {"ssd0": DeviceSpec("0123")}
LINE = 'ssd0: {id: "0123", erase: false}'
JSON = '"ssd0": {"id": "0123", "erase": false}'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def everything():
    return {str(p): p.read_bytes().decode() for p in Path().rglob("*") if p.is_file()}


def add(path):
    editing.add_devices(Path(path), HostSpec("me"), ADDED)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("me:\nb: 010", "me:\n  L\nb: 010"),
        ("me: ~ # why\n", "me: # why\n  L\n"),
        (
            "---\r\nme:\r\n    a: yes  # c\r\n\r\n# d\r\n",
            "---\r\nme:\r\n    a: yes  # c\r\n    L\r\n\r\n# d\r\n",
        ),
        ("me:\n  a: |\n    # text\nb: 1\n", "me:\n  a: |\n    # text\n  L\nb: 1\n"),
        ("x: &x 1\nme:\n  a:\n  - *x\n...\n", "x: &x 1\nme:\n  a:\n  - *x\n  L\n...\n"),
        ("\ufeffme:\n a: é😀", "\ufeffme:\n a: é😀\n L\n"),
        ("me: {}", "me: {J}"),
        ("me: {a: 1, # }\n  }", "me: {a: 1, J # }\n  }"),
        ("{me: , b: 1}", "{me: {J} , b: 1}"),
        ("{me, b}", "{me: {J}, b}"),
        ('{"me":null}', '{"me": {J}}'),
        ('{\n\t"me": {\n\t\t"a": 1e3\n\t}\n}', '{\n\t"me": {\n\t\t"a": 1e3,\n\t\tJ\n\t}\n}'),
    ],
)
def test_text_is_only_added_to(before, after):
    document = Document(before)
    edited = document.added_under(document.root, "me", {"ssd0": {"id": "0123", "erase": False}})
    assert edited == after.replace("L", LINE).replace("J", JSON)
    assert entry(entry(Document(edited).root, "me")[1], "ssd0")


NEW = f"hitchhike_devices:\n  {LINE}\n"
OLD = 'old: {id: "{{ 1 }}x"}'
GROUP = "all:\n  vars: {hitchhike_devices: {old: {id: '{{ 1 }}x'}}}\n  hosts:\n    you:\n    me:\n"


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({"hosts": "me\nyou"}, {"host_vars/me.yaml": NEW}),
        (
            {"hosts": "me", "host_vars/me.json": '{"a": 1}', "host_vars/me.json~": ""},
            {"host_vars/me.json": f'{{"a": 1, "hitchhike_devices": {{{JSON}}}}}'},
        ),
        (
            {"hosts": "me", "host_vars/me.yml": "---\n# Mine\n", "host_vars/me.yaml": "hidden: 1"},
            {"host_vars/me.yml": f"---\n# Mine\n{NEW}"},
        ),
        (
            {"hosts/a": "me", "hosts/host_vars/me/a": "a: 1"},
            {"hosts/host_vars/me/hitchhike.yaml": NEW},
        ),
        (
            {"hosts": "me"}
            | {f"host_vars/me/{name}": "hitchhike_devices:\n" for name in ("a", "z/z")},
            {"host_vars/me/z/z": NEW},
        ),
        (
            {"hosts": GROUP},
            {"hosts": GROUP + indent(NEW.replace("\n", f"\n  {OLD}\n", 1), " " * 6)},
        ),
        ({"hosts": "all: {hosts: {me: &both {a: 1}, you: *both}}"}, {"host_vars/me.yaml": NEW}),
    ],
    ids=["ini", "json", "empty", "folder", "last-word", "inherited", "anchor"],
)
def test_drives_go_where_ansible_looks(files, changes):
    write(files)
    add("hosts")
    assert everything() == files | changes


def test_a_file_keeps_its_link_owner_mode_and_encoding():
    text = "all:\r\n    hosts:\r\n        me:\r\n"
    real = Path("real.yaml")
    real.write_bytes(text.encode("utf-16"))
    real.chmod(0o640)
    if os.getuid() == 0:
        os.chown(real, 4321, 4321)
    Path("hosts.yaml").symlink_to(real)
    before = real.stat()
    add("hosts.yaml")
    text += f"{' ' * 12}hitchhike_devices:\r\n{' ' * 16}{LINE}\r\n"
    assert Path("hosts.yaml").is_symlink() and real.read_bytes() == text.encode("utf-16")
    after = real.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_a_vault_stays_one(monkeypatch):
    write({"hosts": "me", "host_vars/me.yml": "ansible_become_pass: hunter2\n", "a": "1", "b": "2"})
    command = [sys.executable, "-Pm", "ansible.cli.vault", "encrypt", "--vault-id=second@b"]
    settings = os.environ | {"LC_ALL": "C.UTF-8"}
    subprocess.run([*command, "host_vars/me.yml"], env=settings, input=b"", capture_output=True)
    monkeypatch.setenv("ANSIBLE_VAULT_IDENTITY_LIST", "first@a,second@b")
    add("hosts")
    assert Path("host_vars/me.yml").read_text().startswith("$ANSIBLE_VAULT;1.2;AES256;second\n")
    assert "hunter2" not in json.dumps(everything())
    monkeypatch.setenv("ANSIBLE_VAULT_IDENTITY_LIST", "second@b")
    (host,) = inventory.load(Path("hosts"))
    assert (host.become_password, host.devices) == ("hunter2", ADDED)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"hosts": "me hitchhike_devices={{mine}}"}, "is a template"),
        ({"hosts": "me", "host_vars/me": "a: |\n  no line end"}, "would not have the right effect"),
        ({"hosts": "me", "host_vars/me": "a: 1", "link": "a: 1"}, "hard link"),
    ],
)
def test_what_cannot_be_added_safely_is_left_to_the_user(files, words):
    write(files)
    if "link" in files:
        Path("link").unlink()
        Path("link").hardlink_to("host_vars/me")
    with pytest.raises(InputError, match=f"{words}(.|\n)*ssd0: .*0123"):
        add("hosts")
    assert everything() == files
