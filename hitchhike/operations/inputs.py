"""The user's own files: the copy that a run works from, which has no secret in it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.errors import InputError
from hitchhike.privacy import passwords, secrecy, secret_files
from hitchhike.privacy.secrecy import Secrets
from hitchhike.runner import user_source

_MOST_GLIMPSED, _SMALL = 200, 100_000


def secrets(file: Path, inventory: Path | None, specs: Sequence[HostSpec]) -> Secrets:
    """Return what a run of this experiment file on these hosts must not store."""
    known = {spec.become_password for spec in specs if spec.become_password}
    found = Secrets(known.union(*(passwords.among(spec.variables) for spec in specs)))
    found.add_config(file.with_name("ansible.cfg"))
    if inventory:
        found.add(inventory, secret_files.INVENTORY)
        found.add_config(inventory.parent / "ansible.cfg")
    return found


def sifted(
    folder: Path, known: Secrets, *, heeding_git: bool = False
) -> tuple[dict[str, Path], dict[str, str]]:
    """Return a folder's files that may be kept, and why each of the others may not."""
    ignored: list[Path] = []
    with _reading(folder):
        files = user_source.files(folder, ignored if heeding_git else None)
        # An inventory that git ignores still tells which other files hold a password.
        seen = {str(path.relative_to(folder)): path for path in _glimpse(ignored)} | files
        for config in secrecy.configs(seen):
            known.add_config(config)
        left_out = {name: kind for name, kind in known.sift(folder, seen).items() if name in files}
        left_out |= {name: "this run's log" for name, path in files.items() if _is_our_log(path)}
    left_out |= {str(path.relative_to(folder)): "git ignores it" for path in ignored}
    return {name: path for name, path in files.items() if name not in left_out}, left_out


def _glimpse(ignored: Iterable[Path]) -> Iterator[Path]:
    """Yield the small files among these, and among the first in each folder."""
    for top in ignored:
        for path in (top, *islice(top.rglob("*"), _MOST_GLIMPSED)):
            with suppress(OSError):
                if path.is_file() and os.access(path, os.R_OK) and path.stat().st_size < _SMALL:
                    yield path


def copy(files: Mapping[str, Path], folder: Path) -> None:
    with _reading(folder):
        user_source.copy(files, folder)


def _is_our_log(path: Path) -> bool:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return True
    return False


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        remedy = "Make it readable, or move it out of `source`."
        place = str(error.filename or path)
        raise InputError(f"cannot read it: {error.strerror}", remedy, place=place) from None
