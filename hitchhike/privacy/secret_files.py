"""Telling the files that give access to machines from those that a run may keep."""

import base64
import re
import tarfile
import zipfile
import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from hitchhike.model.text import decode_loosely
from hitchhike.privacy import passwords

CODE = {
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".s", ".rs", ".go", ".zig"),
    *(".py", ".sh", ".bash", ".pl", ".rb", ".lua", ".js", ".ts", ".java", ".scala", ".r", ".jl"),
    *(".mk", ".cmake", ".awk", ".bt"),
}
"""The suffixes of source code. A name alone never makes such a file a secret."""
MOST_READ = 4 << 20
INVENTORY = "an inventory or its variables"

_PROSE = {".md", ".rst", ".tex", ".html", ".ipynb", ".patch", ".diff"}
_KEY, _LOGIN = "a private key", "credentials"
_SSH, _VAULT, _PASSWORD = "ssh's files", "encrypted with Ansible's vault", "it holds a password"
_CLOUDLAB = "a CloudLab manifest or credential"

_FOLDERS = {
    ".ssh": _SSH,
    **dict.fromkeys((".gnupg", ".aws", ".azure", ".kube", ".ssl", ".ansible", ".bssw"), _LOGIN),
}
_SETTINGS = r"(\.(ya?ml|json|toml|ini|txt|cfg|conf))?"
_NAMES = {
    r"(ssh_)?known_hosts.*|authorized_keys.*|ssh_config": _SSH,
    r"id_(rsa|dsa|ecdsa|ed25519).*|.*\.(ppk|p12|pfx|jks|keystore|kdbx|keytab)": _KEY,
    r"\.env(?!.*(example|sample|template))([._-].*|rc)?|[._]netrc|\.(pgpass|pypirc|npmrc)": _LOGIN,
    rf"\.git-credentials|\.\w+_history|.*\.jwt|\.?(credentials|secrets?|vault){_SETTINGS}": _LOGIN,
    r"\.?ansible\.cfg": "Ansible's settings",
    rf"(.*[._-])?(vault|become|sudo)[._-]?(pass(w(or)?d)?|pw|key)(_?file)?{_SETTINGS}": _PASSWORD,
    rf"\.?password{_SETTINGS}": _PASSWORD,
}
_BACKUP = re.compile(r"(~|\.(bak|old|orig|save|sw[op]))$")

# Each wants the secret itself, so that a program which only knows the format is kept.
_CONTENTS = {
    passwords.PRIVATE_KEY: _KEY,
    r"PuTTY-User-Key-File-\d: \S+\s+Encryption:|AGE-SECRET-KEY-1[0-9A-Z]{50}": _KEY,
    r"\ASSH PRIVATE KEY FILE FORMAT|\Aopenssh-key-v1\0": _KEY,
    r'(?s)\A(?=.*"kty"\s*:).*"d"\s*:\s*"[\w-]{40}': _KEY,
    r"\$ANSIBLE_VAULT;\d\.\d;\w+(;[^\s\\]+)?(\s|\\[rn])+[0-9a-f]{32}": _VAULT,
    r"aws_secret_access_key\s*=\s*[\w/+]{40}|\A\s*eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+\s*\Z": _LOGIN,
    # A password in quotes, or in a script's variable.
    rf"""(?i){passwords.VARIABLE}["']?\s*[:=]\s*(["'])[^\s"'$%{{<][^"'\n]*\1""": _PASSWORD,
    rf"(?im)^(export )?{passwords.VARIABLE}=[^\s\"'$%{{<`]": _PASSWORD,
}
# In source code and in prose, these would only be examples.
_DATA_CONTENTS = {
    r"""(?m)^(?![ \t]*[#;])(.*[\s{,"'])?(hitchhike_devices|ansible_(ssh_)?(host|port|user"""
    r"|connection|private_key(_file)?|(common_|extra_)?args|python_interpreter"
    r"""|(become_|sudo_)?pass(word)?))["']?[ \t]*[:=]""": INVENTORY,
    r"(?m)^plugin:\s*['\"]?(\w+\.\w+\.\w+|constructed|aws_ec2)\b": INVENTORY,
    r"(?m)^\S+ (\S+ )?(ssh-(rsa|dss|ed25519)|ecdsa-sha2-\w+) AAAA": _SSH,
    r"(?ims)^host[ \t]+\S.{0,300}?^[ \t]*(hostname|identityfile|proxy\w+)[ \t]+\S": _SSH,
    r"<(\w+:)?(rspec\b[^>]*type=.manifest|login\b[^>]*hostname=|signed-credential)": _CLOUDLAB,
    r"(?m)^(machine\s+\S+|default)\s+login\s+\S+\s+password\s+\S": _LOGIN,
    r"(?m)^(export )?([A-Z0-9_]+_)?(PASSWORD|PASSWD|SECRET|TOKEN|API_KEY)=[\"']?[^\s\"'$]": _LOGIN,
}
# PKCS #1 and #8, SEC 1, PKCS #12, encrypted PKCS #8, and Java's key store.
_BINARY_KEY = re.compile(
    rb"\x30(\x82..|\x81.|[\x20-\x7f])"
    rb"(\x02\x01\x00(\x02[\x41\x81\x82]|\x30.{1,3}\x06)|\x02\x01\x01\x04[\x1c-\x42]"
    rb"|\x02\x01\x03\x30.{1,3}\x06|\x30.{1,2}\x06.\x2a\x86\x48\x86\xf7\x0d\x01[\x05\x0c])"
    rb"|\xfe\xed\xfe\xed\0\0\0",
    re.DOTALL,
)
_ENCODED_PEM = re.compile(r"LS0tLS1CRUdJTi[A-Za-z0-9+/\r\n]{120,400}")
_HOST_LINE = re.compile(
    r"([a-z][\w.:\[\]-]*|\d+(\.[\d:\[\]]+){3})(\s+\w+=(\"[^\"]*\"|'[^']*'|[^\s\"']*))*", re.I
)
_INVENTORY_NAME = re.compile(r"(.*[._-])?(hosts|inventory)([._-].*)?")


def by_name(path: PurePath) -> str | None:
    """Return what kind of secret a file is, if its name or its folders' tell."""
    *folders, name = (part.lower() for part in path.parts)
    for folder in folders:
        if folder in _FOLDERS:
            return _FOLDERS[folder]
    if path.suffix.lower() in CODE:
        return None
    if {"host_vars", "group_vars"}.intersection(folders):
        return INVENTORY
    name = _BACKUP.sub("", name)
    return next((kind for shape, kind in _NAMES.items() if re.fullmatch(shape, name)), None)


def by_contents(path: Path, head: bytes) -> str | None:
    """Return what kind of secret a file is. `head` is its first MOST_READ bytes."""
    if _BINARY_KEY.match(head):
        return _KEY
    if any(map(_is_secret_member, _members(path, head))):
        return "an archive with credentials or an inventory in it"
    text = decode_loosely(head).replace("\r\n", "\n")
    if path.suffix.lower() not in CODE | _PROSE and not text.startswith("#!"):
        # A compiled program has whatever its source has. An editor's swap file has the text.
        if "\0" in text and not head.startswith((b"b0VIM", b"openssh-key")):
            return _KEY if re.search(passwords.PRIVATE_KEY, text) else None
        if kind := _search(_DATA_CONTENTS, text.replace("\0", "\n")):
            return kind
    if any(map(_is_encoded_key, _ENCODED_PEM.findall(text))):
        return _KEY
    if _is_ini_inventory(path, text) or _is_yaml_inventory(text) or _prints_inventory(text):
        return INVENTORY
    return _search(_CONTENTS, text)


def _search(shapes: dict[str, str], text: str) -> str | None:
    return next((kind for shape, kind in shapes.items() if re.search(shape, text)), None)


def _is_encoded_key(text: str) -> bool:
    """Return whether this is a key in base64 once more, as Kubernetes stores them."""
    start = "".join(text.split())[:64]
    return len(start) == 64 and b"PRIVATE KEY" in base64.b64decode(start)


def _members(path: Path, head: bytes) -> list[str]:
    """Return the first names in an archive, if it is one."""
    with suppress(tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        if head.startswith(b"PK\3\4"):
            with zipfile.ZipFile(path) as zipped:
                return zipped.namelist()
        if {".tar", ".tgz"}.intersection(path.suffixes):
            with tarfile.open(path) as tar:
                return [member.name for member in islice(tar, 1000)]
    return []


def _is_secret_member(name: str) -> bool:
    path = PurePath(name)
    inventory = re.fullmatch(r"(hosts|inventory)\.(ini|ya?ml)", path.name)
    return bool(path.name and (inventory or by_name(path)))


def _is_ini_inventory(path: Path, text: str) -> bool:
    section, grouped, hosts = "", False, 0
    for match in re.finditer(r"(?m)^[ \t]*([^\s#;].*)", text):
        line = match[1].partition(" #")[0].strip()
        if heading := re.fullmatch(r"\[([\w.-]+(:vars|:children)?)\]", line):
            section, grouped = heading[1], True
        elif not section.endswith(":vars"):
            if not _HOST_LINE.fullmatch(line):
                return False
            hosts += 1
    named = path.suffix.lower() not in CODE and _INVENTORY_NAME.fullmatch(path.name.lower())
    return bool(hosts and (grouped or named or " ansible_" in text))


def _is_yaml_inventory(text: str) -> bool:
    """Return whether this is groups of hosts and nothing else, in YAML or in JSON."""
    # Parsing is slow, and a group's first key says enough to spare nearly every file.
    start = re.sub(r"(?m)(^|\s)#.*|^---", "", text[:20_000])
    if not re.match(
        r"""[\s{]*(["']?[\w.-]+["']?\s*:[\s{]*)+?["']?(hosts|children|vars)\b""", start
    ):
        return False
    try:
        groups = YAML(typ="base").load(text)
    except (YAMLError, RecursionError):
        return bool(re.search(r"(?m)^all:", text))
    if not isinstance(groups, dict):
        return False
    filled = [group for name, group in groups.items() if group and name != "_meta"]
    return all(
        isinstance(group, dict) and group.keys() <= {"hosts", "children", "vars"}
        for group in filled
    )


def _prints_inventory(text: str) -> bool:
    """Return whether this is a program that Ansible can ask for hosts."""
    hosts = r"""["']hosts["']\s*:.{0,2000}?["']ansible_(host|user)["']\s*:"""
    shape = rf"""(?s)["']_meta["']\s*:\s*\{{\s*["']hostvars|{hosts}"""
    return text.startswith("#!") and bool(re.search(shape, text))
