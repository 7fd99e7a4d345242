"""Which files stay out of runs and archives, and which passwords out of their text."""

import base64
import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from hitchhike.model.errors import InputError
from hitchhike.operations import inputs
from hitchhike.privacy.passwords import Passwords
from hitchhike.runner import user_source

TOP = Path(__file__).parents[2]
VAULT = f"$ANSIBLE_VAULT;1.1;AES256\n{'3861' * 20}\n"
SECRET = {
    "lab.yml": "all:\n  hosts:\n    node0:\n",
    "lab.bak": "# Ours.\n---\nrack:\n  children:\n    a: {hosts: {n1: }}\nspare:\n",
    "lab.json": '{"all": {"hosts": {"n1": null}}}',
    "lab.toml": '[all.hosts.n1]\nansible_host = "n1.example.org"\n',
    "machines": "[rack]\nnode[01:04].example.org\n192.0.2.1:2222\n[rack:vars]\nx = 1\n",
    "notes.txt": "node0 ansible_user=kiwi\n",
    "disguised.c": "node0 ansible_host=n0.example.org\n",
    "hosts": "node0\nnode1\n",
    "tabs.yaml": "all:\n\thosts:\n\t\tn: {ansible_become_pass: 12345}\n",
    "windows.ini": "[all]\r\nn1 ansible_password=x\r\n".encode("utf-16"),
    "marked.ini": "[rack]\r\nnode1\r\n".encode("utf-8-sig"),
    ".lab.yml.swp": b"b0VIM 9.0\0\0\0    ansible_user: kiwi\0",
    "dynamic.py": '#!/usr/bin/python3\nprint({"_meta": {"hostvars": {}}})\n',
    "deep/host_vars/n1.yml": "colour: red\n",
    "group_vars/all/vault": VAULT,
    "blob": VAULT,
    "inline.yml": f"pin: !vault |\n  {VAULT.replace(chr(10), chr(10) + '  ')}",
    "go.sh": "export ANSIBLE_BECOME_PASS=letmein\n",
    ".vault_pass.txt": "open\n",
    ".ssh/config": "",
    "known_hosts.old": "",
    "seen": "|1|abc=|def= ssh-ed25519 AAAAC3NzaC1lZDI1NTE5\n",
    "jump.conf": "Host rack\n  HostName r.example.org\n",
    ".env": "A=1\n",
    "sub/.env.production": "A=1\n",
    "prod.env": "API_TOKEN=abcdef\n",
    ".netrc": "",
    "putty": "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n",
    "slice.xml": (TOP / "tests/data/cloudlab/manifest.xml").read_text(),
    "slice.cred": "<?xml version='1.0'?>\n<signed-credential><credential/></signed-credential>",
}
INNOCENT = {
    "inventory.c": 'puts("-----BEGIN RSA PRIVATE KEY-----"); /* ansible_host: the address */\n',
    "inventory/stock.py": 'word = row["ansible_password"]\nMARK = "$ANSIBLE_VAULT;1.1;AES256"\n',
    "inventory.csv": "item,count\nbolts,4\n",
    "inventory.json": '{"bolts": 4}',
    "secrets.py": "import os\n",
    "known_hosts.go": "package ssh\n",
    "vault/main.rs": "fn main() {}\n",
    "README.md": "Set this:\n\n    ansible_host: node0.example.org\n",
    "job.fio": "[global]\nrw=read\nthread\n[one]\nstonewall\n",
    "service.yaml": "db:\n  hosts: [a, b]\n  port: 5\n",
    "words.txt": "alpha\nbeta\n",
    "data.key": "17\n",
    "bench.env": "THREADS=4\n",
    ".env.example": "A=\n",
    "traces/journal.jsonl": "{}\n",
    "empty": "",
}


def lay_out(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def kept(folder, inventory=None):
    return set(inputs.sifted(folder, inputs.secrets(folder / "x.yaml", inventory, []))[0])


def test_secrets_are_told_from_sources_by_name_and_by_contents(tmp_path):
    lay_out(tmp_path, SECRET | INNOCENT)
    assert kept(tmp_path) == set(INNOCENT)


def test_none_of_our_own_applications_files_is_taken_for_a_secret():
    assert kept(TOP / "apps") == set(user_source.files(TOP / "apps"))


def test_private_keys_of_every_form_stay_out_and_public_ones_do_not(tmp_path):
    locks = forms.NoEncryption(), forms.BestAvailableEncryption(b"word")
    old, new = forms.PrivateFormat.TraditionalOpenSSL, forms.PrivateFormat.PKCS8
    pem, der = forms.Encoding.PEM, forms.Encoding.DER
    keys = [rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1())]
    found = [key.private_bytes(pem, old, lock) for key in keys for lock in locks]
    found += [key.private_bytes(der, old, locks[0]) for key in keys]
    found += [pkcs12.serialize_key_and_certificates(b"", keys[0], None, None, locks[1])]
    keys.append(ed25519.Ed25519PrivateKey.generate())
    found += [
        k.private_bytes(form, new, lock) for k in keys for form in (pem, der) for lock in locks
    ]
    found += [b'{"key": "%s"}' % found[0].replace(b"\n", b"\\n"), base64.encodebytes(found[0])]
    found += [found[0].decode().replace("\n", "\r\n").encode("utf-16")]
    lay_out(tmp_path, {f"file{number}": data for number, data in enumerate(found)})
    subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", tmp_path / "mine"], check=True)
    (tmp_path / "mine.pub").unlink()
    public = forms.PublicFormat.SubjectPublicKeyInfo
    lay_out(
        tmp_path,
        {
            name: keys[0].public_key().public_bytes(form, public)
            for name, form in (("a.pem", pem), ("a.der", der))
        },
    )
    assert kept(tmp_path) == {"a.pem", "a.der"}


def test_what_ansible_is_told_to_read_stays_out_under_any_name(tmp_path, monkeypatch):
    config = "[defaults]\nvault_password_file = a\nvault_identity_list = dev@b, prod@prompt\n"
    files = {"src/ansible.cfg": f"{config}inventory = .\n", "src/a": "one\n", "src/b": "two\n"}
    files |= {"src/c": "three\n", "src/main.c": "int main;\n", "src/racks/first": "n1\n"}
    files |= {"home/.ssh/notes": "x\n", "home/.netrc": "y\n", "home/word": "tr0ub4dor&3\n"}
    lay_out(tmp_path, files | {"src/sudo.sh": "echo 'tr0ub4dor&3' | sudo -S true\n"})
    for name, target in {"d": ".ssh", "e": ".netrc", "f": "word"}.items():
        (tmp_path / "src" / name).symlink_to(tmp_path / "home" / target)
    os.link(tmp_path / "src/racks/first", tmp_path / "src/g")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "src/c"))
    monkeypatch.setenv("ANSIBLE_BECOME_PASSWORD_FILE", str(tmp_path / "home/word"))
    assert kept(tmp_path / "src", tmp_path / "src/racks") == {"main.c"}


def test_an_archive_of_secrets_stays_out(tmp_path):
    for name, member in (("home.tar.gz", "me/.ssh/config"), ("zlib.tar.gz", "zlib/zlib.c")):
        with tarfile.open(tmp_path / name, "w:gz") as tar:
            tar.addfile(tarfile.TarInfo(member), io.BytesIO())
    assert kept(tmp_path) == {"zlib.tar.gz"}


@pytest.mark.parametrize("links", [{"a": "."}, {"a": ".."}, {"x/a": "../y", "y/b": "../x"}])
def test_a_loop_of_links_is_refused(tmp_path, links):
    lay_out(tmp_path, {"src/x/1": "", "src/y/2": ""})
    for name, target in links.items():
        (tmp_path / "src" / name).symlink_to(target)
    with pytest.raises(InputError, match="this link leads back"):
        user_source.files(tmp_path / "src")


def test_a_huge_source_is_refused(tmp_path, monkeypatch):
    lay_out(tmp_path, {"a": "", "b": "", "disk.img": ""})
    os.truncate(tmp_path / "disk.img", 3 << 30)
    with pytest.raises(InputError, match=r"more than 2 GiB.*disk\.img"):
        user_source.files(tmp_path)
    monkeypatch.setattr(user_source, "_MOST_ENTRIES", 1)
    with pytest.raises(InputError, match="more than 1 files"):
        user_source.files(tmp_path)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ('sudo: pä"ss 1: not found', "sudo: ********: not found"),
        ('{"said": "p\\u00e4\\"ss 1"}', '{"said": "********"}'),
        ("kiwi ate kiwis in /home/kiwi", "******** ate kiwis in /home/kiwi"),
        ("sshpass -p hunter2 ssh jump", "sshpass -p ******** ssh jump"),
        ("ro rd.iscsi.password=abc quiet", "ro rd.iscsi.password=******** quiet"),
        ("http://me:abc@proxy:80/", "http://me:********@proxy:80/"),
        ('{"ansible_become_pass": "abc"}', '{"ansible_become_pass": "********"}'),
        ("sudo: a password is required", "sudo: a password is required"),
    ],
)
def test_passwords_are_hidden(text, hidden):
    assert Passwords(['pä"ss 1', "kiwi"]).hide(text) == hidden
