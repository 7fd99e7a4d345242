"""Which files of a folder stay out of runs and archives, given what Ansible is told to read."""

import configparser
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hitchhike.model import progress
from hitchhike.model.text import decode_loosely
from hitchhike.privacy import passwords, secret_files
from hitchhike.privacy.passwords import Passwords
from hitchhike.privacy.secret_files import INVENTORY

_PASSWORD = "a password file of Ansible's"
# By their keys in ansible.cfg. The environment has them in capitals, after ANSIBLE_.
_SETTINGS = {
    "inventory": INVENTORY,
    "vault_password_file": _PASSWORD,
    "vault_identity_list": _PASSWORD,
    "become_password_file": _PASSWORD,
    "connection_password_file": _PASSWORD,
    "private_key_file": "a private key",
    "log_path": "Ansible's log",
}
_CONFIGS = ("ansible.cfg", ".ansible.cfg")
_MOST_NAMED = 100
_MOST_IN_INVENTORY = 10_000


class Secrets:
    """The files that are known to be secret, under any name, and the passwords in them."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        """Begin with these passwords, and with the settings that Ansible would read here."""
        self._contents: dict[bytes, dict[Path, str]] = defaultdict(dict)
        """By a file's digest: each file or folder that was named and has it, with its kind."""
        self._words = {*known, *passwords.in_environment()}
        self.passwords = Passwords(self._words)
        environment = {key: os.environ.get(f"ANSIBLE_{key.upper()}", "") for key in _SETTINGS}
        for path, kind in _named(environment):
            self.add(path, kind)
        chosen = Path(os.environ.get("ANSIBLE_CONFIG", "")).expanduser()
        usual = (
            chosen / "ansible.cfg",
            "ansible.cfg",
            "~/.ansible.cfg",
            "/etc/ansible/ansible.cfg",
        )
        for config in (chosen, *usual):
            self.add_config(Path(config).expanduser())

    def add_config(self, config: Path) -> None:
        if os.path.isfile(config):  # noqa: PTH113 (Path.is_file raises for a closed folder)
            self.add(config, "Ansible's settings")
            for path, kind in named_in(config):
                self.add(config.parent / path, kind)

    def add(self, path: Path, kind: str) -> None:
        """Add a file or a folder. An inventory brings the variables beside it."""
        beside = [path.parent / f"{of}_vars" for of in ("host", "group") if kind == INVENTORY]
        for top in (path, *beside):
            for file in [top, *islice(_files(top), _MOST_IN_INVENTORY)]:
                self._add_file(file, kind, top)

    def add_copy(self, path: Path, folder: Path, kind: str) -> None:
        """Add the copy that a stored folder has of a file, whose path began somewhere else."""
        parts = [part for part in path.parts if part not in ("/", "..")]
        tails = (folder.joinpath(*parts[start:]) for start in range(len(parts)))
        if copy := next(filter(os.path.lexists, tails), None):
            for file in [copy, *copy.rglob("*")]:
                if Path(os.path.realpath(file)).is_relative_to(folder.resolve()):
                    self._add_file(file, kind, copy)

    def _add_file(self, path: Path, kind: str, named: Path) -> None:
        with suppress(OSError):
            if path.is_file() and (head := _head(path)).strip():
                self._contents[hashlib.sha256(head).digest()][named.resolve()] = kind
                self._learn(decode_loosely(head), whole=kind == _PASSWORD)

    def sift(self, folder: Path, files: Mapping[str, Path]) -> dict[str, str]:
        """Return what kind of secret each is, of those of a folder's files that are one."""
        top = folder.resolve()
        found = {
            name: kind for name, path in files.items() if (kind := self._kind(top, name, path))
        }
        for name in found:
            self._add_file(files[name], found[name], files[name])
        # Again, for copies of the passwords that those have given away.
        for name, path in files.items() if self.passwords.known else ():
            if name not in found and self.passwords.are_in(decode_loosely(_head(path))):
                found[name] = "it holds a password"
        return found

    def _kind(self, top: Path, name: str, path: Path) -> str | None:
        # Of a link's target, only the part that is not the way to the folder itself.
        target = path.resolve()
        target = target.relative_to(os.path.commonpath([top, target]))
        if kind := secret_files.by_name(Path(name)) or secret_files.by_name(target):
            return kind
        head = _head(path)
        for named, kind in self._contents.get(hashlib.sha256(head).digest(), {}).items():
            if not top.is_relative_to(named):  # With `inventory = .`, not all is inventory.
                return kind
        return secret_files.by_contents(path, head)

    def _learn(self, text: str, *, whole: bool) -> None:
        alone = whole and len(text.strip().splitlines()) == 1
        found = {text.strip()} if alone else passwords.in_inventory(text)
        if not found <= self._words:
            self._words |= found
            self.passwords = Passwords(self._words)


def configs(files: Mapping[str, Path]) -> list[Path]:
    return [path for path in files.values() if path.name in _CONFIGS]


def named_in(config: Path) -> list[tuple[Path, str]]:
    """Return the secret files that an ansible.cfg names, as it spells them, with their kinds."""
    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=(";",), strict=False
    )
    with suppress(OSError, configparser.Error):  # What came before a bad line still counts.
        parser.read_string(decode_loosely(_head(config)))
    return list(_named({key: parser.get("defaults", key, fallback="") for key in _SETTINGS}))


def tell(left_out: Mapping[str, str], of: str) -> None:
    """Say which files were left out, kind by kind."""
    kinds = defaultdict(list)
    for name, kind in sorted(left_out.items()):
        kinds[kind].append(name)
    for kind, names in kinds.items():
        more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        listed = (", " if len(names) <= 4 else ",\n  ").join(names[:_MOST_NAMED])
        progress.say(f"Left out of {of} ({kind}): {listed}{more}")


def _named(settings: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    for key, value in settings.items():
        for word in value.split(",") if key in ("inventory", "vault_identity_list") else [value]:
            name = word.split("@", 1)[-1] if key == "vault_identity_list" else word
            if name := os.path.expandvars(name.strip().strip("\"'")):
                yield Path(os.path.expanduser(name)), _SETTINGS[key]  # noqa: PTH111 (never raises)


def _files(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith(".")]  # As Ansible does.
        yield from (Path(parent, name) for name in names)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(secret_files.MOST_READ)
