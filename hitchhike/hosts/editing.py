"""Adding drives to a host's variables. Every other value stays, and so does the file's form."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import Node

from hitchhike.hosts import ansible, splicing
from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.hosts.splicing import Document, can_grow, entry
from hitchhike.model import files, progress, text
from hitchhike.model.errors import InputError

_KEY = "hitchhike_devices"
_VAULT = b"$ANSIBLE_VAULT;"

Json = dict[str, Any]


class _CannotError(Exception):
    """Says why the user has to add the drives."""


@dataclass(frozen=True)
class _File:
    path: Path
    inventory: Path
    stored: bytes | None
    """None if there is no such file yet."""
    text: str
    encoding: str

    @classmethod
    def read(cls, path: Path, inventory: Path) -> "_File":
        stored = path.read_bytes() if path.exists() else None
        raw = stored or b""
        if raw.startswith(_VAULT):
            raw = bytes.fromhex(ansible.ask(inventory, "decrypted", vault=raw.decode()))
        text.decode(raw, str(path))  # It refuses what is no text.
        return cls(path, inventory, stored, *text.decode_exactly(raw))

    def document(self) -> Document | None:
        try:
            return Document(self.text)
        except YAMLError:
            return None

    def encoded(self, edited: str) -> bytes:
        raw = edited.encode(self.encoding)
        if self.stored and self.stored.startswith(_VAULT):
            like = self.stored.decode()
            return str(
                ansible.ask(self.inventory, "encrypted", contents=raw.hex(), like=like)
            ).encode()
        return raw


def add_devices(inventory: Path, spec: HostSpec, added: dict[str, DeviceSpec]) -> None:
    """Write where Ansible will look: beside the host's drives, or else beside its variables."""
    new = {name: {"id": device.id, "erase": device.erase} for name, device in added.items()}
    try:
        path = _add(inventory, spec.name, new)
    except (_CannotError, OSError) as error:
        lines = (f"  {name}: {json.dumps(device)}" for name, device in new.items())
        raise InputError(
            f"the drives were not added: {error}",
            "\n".join([f"Add these to its {_KEY} by hand:", *lines]),
            place=spec.name,
        ) from None
    progress.say(f"Added {', '.join(added)} of {spec.name} to {path}, with `erase: false`.")


def _add(inventory: Path, host: str, new: Json) -> Path:
    if any("{" in device["id"] for device in new.values()):
        raise _CannotError("Ansible would take an id for a template, unless it is marked !unsafe")
    sources = ansible.ask(inventory, "sources")
    expected = {name: source["variables"] for name, source in sources.items()}
    old = expected[host].get(_KEY) or {}
    if not isinstance(old, dict):
        raise _CannotError(f"{_KEY} is a template")
    expected[host][_KEY] = old | new
    file, edited = _edit(inventory, host, sources[host], old, new)
    path, contents = file.path.resolve(), file.encoded(edited)
    made = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    _replace(path, file.stored, contents)
    found = None
    try:
        with suppress(InputError):
            found = {name: s["variables"] for name, s in ansible.ask(inventory, "sources").items()}
    finally:
        if found != expected and file.stored is None:
            path.unlink()
            for folder in made:
                folder.rmdir()
        elif found != expected and file.stored is not None:
            _replace(path, contents, file.stored)
    if found != expected:
        raise _CannotError(f"in {file.path} they would not have the right effect")
    if old and edited.count(_KEY) > file.text.count(_KEY):
        progress.say(f"Copied {', '.join(old)} to {file.path}. For {host}, only that copy counts.")
    return file.path


def _edit(inventory: Path, host: str, source: Json, old: Json, new: Json) -> tuple[_File, str]:
    """Return the file to change, and its new text."""
    # A file that Ansible reads later has the last word.
    paths = dict.fromkeys(Path(path) for found in source["host_vars"] for path in found)
    own = [_File.read(path, inventory) for path in reversed(paths)]
    for file in own:
        if (document := file.document()) and document.root and (has := entry(document.root, _KEY)):
            if not can_grow(has[1]):
                raise _CannotError(f"{_KEY} is shared through an anchor in {file.path}")
            return file, document.added_under(document.root, _KEY, new)

    listed = _File.read(Path(source["inventory"]), inventory)
    document = listed.document()
    if document and (edited := _in_inventory(document, host, old, new)):
        return listed, edited

    for file in own:
        # In a folder, the user's other files are left alone.
        is_ours = file.path.parent.name == "host_vars" or file.path.name == "hitchhike.yaml"
        if is_ours and (document := file.document()) and can_grow(document.root):
            added = {_KEY: _copy(old) | new}
            if file.path.suffix == ".json" and not file.text.strip():
                return file, f"{json.dumps(added)}\n"
            return file, document.added_to_root(added)

    if re.search(r"[/\0]|^\.+$", host):
        raise _CannotError("no file can have this host's name")
    folder = (inventory if inventory.is_dir() else inventory.parent) / "host_vars"
    path = folder / host / "hitchhike.yaml" if (folder / host).is_dir() else folder / f"{host}.yaml"
    if os.path.lexists(path):
        raise _CannotError(f"{path} is in the way")
    return _File.read(path, inventory), Document("").added_to_root({_KEY: _copy(old) | new})


def _in_inventory(document: Document, host: str, old: Json, new: Json) -> str | None:
    """Return a YAML inventory with the drives in the host's entry, if it has one to itself."""
    entries = [(table, own[1]) for table in _tables(document.root) if (own := entry(table, host))]
    for _, variables in reversed(entries):
        if devices := entry(variables, _KEY):
            is_own = can_grow(variables) and can_grow(devices[1])
            return document.added_under(variables, _KEY, new) if is_own else None
    for table, variables in entries:
        if can_grow(variables):
            return document.added_under(table, host, {_KEY: _copy(old) | new})
    return None


def _tables(groups: Node | None) -> Iterator[Node]:
    """Yield the `hosts` of these groups and of those below them."""
    for _, group in splicing.entries(groups):
        if hosts := entry(group, "hosts"):
            yield hosts[1]
        if children := entry(group, "children"):
            yield from _tables(children[1])


def _copy(inherited: Json) -> Json:
    """Return drives from elsewhere, which the host's own list will hide."""
    if "__ansible_" in json.dumps(inherited):
        raise _CannotError("its other drives are marked !vault or !unsafe, and cannot be copied")
    return inherited


def _replace(path: Path, old: bytes | None, new: bytes) -> None:
    if old is not None and path.stat().st_nlink > 1:
        raise _CannotError(f"{path} has a hard link, which would keep the old text")
    if old is not None and not os.access(path, os.W_OK):
        raise _CannotError(f"{path} is read-only")
    with files.writing(path, replace=old is not None) as file:
        if old is not None:
            before, after = path.stat(), os.fstat(file.fileno())
            if (before.st_uid, before.st_gid) != (after.st_uid, after.st_gid):
                raise _CannotError(f"{path} would change its owner")
            if path.read_bytes() != old:
                raise _CannotError(f"{path} has just been changed")
        file.write(new)
