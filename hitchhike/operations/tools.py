"""`hitchhike tools`."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hitchhike.builds import apps, system
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.provision.playbooks import role_script

_OURS = ".hitchhike-files"
"""In a prefix, the list of files that unpack.sh put there."""


def install(prefix: Path, applications: Sequence[str] | None = None) -> list[str]:
    """Install the libraries and programs on this machine, and return why any is left out.

    Unless some applications are named, it takes all that can be built here.
    """
    prefix = prefix.absolute()
    _check_writable(prefix)
    if applications is None:
        archive, notes = apps.archive(apps.applications(), optional=apps.applications())
    else:
        archive, notes = apps.archive(applications, optional=())
    _check_nothing_is_lost(prefix, archive)
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(archive, scratch)  # The script uses it up.
        # A stamp that no provisioning takes for its own.
        system.output(role_script("tools", "unpack", str(copy), str(prefix), "by-hand"))
    return notes


def _check_writable(prefix: Path) -> None:
    existing = next(path for path in (prefix, *prefix.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder", "Name another --prefix.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise RefusedError(
            f"{existing} cannot be written", "Name a --prefix of your own, such as ~/hitchhike."
        )


def _check_nothing_is_lost(prefix: Path, archive: Path) -> None:
    """Our fio, liburing and libaio have the names of the ones that a system or a user may have."""
    listing = prefix / _OURS
    ours = set(listing.read_text().splitlines()) if listing.exists() else set()
    with tarfile.open(archive) as contents:
        names = [member.name for member in contents if not member.isdir()]
    if taken := [name for name in names if name not in ours and os.path.lexists(prefix / name)]:
        more = f" and {len(taken) - 1} more files" if len(taken) > 1 else ""
        raise RefusedError(
            f"this would replace {prefix / taken[0]}{more}, which it did not install",
            "Name a --prefix for Hitchhike alone.",
        )
