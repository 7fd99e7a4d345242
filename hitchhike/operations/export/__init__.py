"""Packing runs into an archive, with CSV and checksums, and if asked without names."""

import gzip
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from hitchhike.model import files, progress
from hitchhike.model.checksum import sha256
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.operations.export import stored_secrets
from hitchhike.operations.export.anonymous import Anonymous, unused
from hitchhike.privacy import secrecy
from hitchhike.results import rows, rundir
from hitchhike.results.rundir import Run
from hitchhike.runner.user_source import NOT_SOURCE

_SUFFIXES = (".tar.gz", ".tgz")
_SUMS = "SHA256SUMS"


def export(
    directory: Path, out: Path, *, anonymize: bool = False, remove: Sequence[str] = ()
) -> str:
    """Archive a run, or a folder of runs, and return the archive's SHA-256."""
    runs = _runs(directory)
    top = _check(out)
    names = list(_files(directory))
    left_out, passwords = stored_secrets.find(directory, runs, names)
    secrecy.tell(left_out, "the archive")
    names = [name for name in names if str(name) not in left_out]
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        files.writing(out, replace=False) as archive,
        tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as scratch,
    ):
        copy = Path(scratch, "copy")
        for name in names:
            _copy(directory / name, copy / name)
        for path in rundir.find(copy):
            stored_secrets.hide_passwords(rundir.read_plan(path), passwords)
        if anonymize:
            anonymous = Anonymous(copy, names, remove, (directory / name for name in left_out))
            top, copy = anonymous.scrubber.text(top), Path(scratch, "anonymous")
            anonymous.copy_to(copy)
        _set_aside(copy)
        # From the copy, so that the tables match its journal even if the run is going on.
        for path in rundir.find(copy):
            _add_csv(rundir.read(path))
        sums = [_sum_line(copy, file) for file in _files(copy)]
        (copy / _SUMS).write_bytes(b"".join(sums))
        _pack(copy, top, archive, dated=not anonymize)
        _check(out)  # All that takes a while, in which the name may have been taken.
    if missing := sum(run.missing for run in runs):
        progress.say(f"Planned trials with no record: {missing}. The archive lacks them.")
    return sha256(out)


def _runs(directory: Path) -> list[Run]:
    """Return the runs in a directory. Those behind a link are not in it."""
    top, found = directory.resolve(), []
    for path in rundir.find(directory):
        if path.resolve() != top / path.relative_to(directory):
            continue
        for link in filter(Path.is_symlink, (path / name for name in rundir.NEEDED)):
            remedy = "If you trust where it leads, put a copy of that file in its place."
            raise RefusedError("this is a link, and export follows none", remedy, place=str(link))
        found.append(rundir.read(path))
    if not found:
        raise InputError("its runs are only links", "Name a run itself.", place=str(directory))
    return found


def _check(out: Path) -> str:
    """Return the name of the folder that the archive unpacks to."""
    stems = [out.name.removesuffix(suffix) for suffix in _SUFFIXES if out.name.endswith(suffix)]
    if not stems or not stems[0].strip("."):
        raise InputError(
            "an archive is a .tar.gz file", "Give --out a NAME.tar.gz.", place=str(out)
        )
    if os.path.lexists(out):
        remedy = "Give --out a new name."
        raise RefusedError("this already exists, and is never overwritten", remedy, place=str(out))
    return stems[0]


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - NOT_SOURCE)
        for path in (Path(parent, name) for name in sorted([*folders, *names])):
            if path.is_symlink():
                secrecy.tell({str(path): "a link"}, "the archive")
            elif path.is_file() and path.suffix != ".partial":
                yield path.relative_to(folder)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
    if target.is_symlink():
        raise RefusedError("this has become a link", "Export it again.", place=str(source))
    target.chmod(target.stat().st_mode | stat.S_IWUSR)


def _set_aside(copy: Path) -> None:
    """Free the names of our files. Those of an unpacked archive go, and a user's are renamed."""
    tables = [run / name for run in rundir.find(copy) for name in ("cells.csv", "trials.csv")]
    sums = copy / _SUMS
    unpacked = sums.is_file() and b"trials.csv\n" in sums.read_bytes()
    for path in filter(Path.exists, [sums, *tables]):
        if unpacked and path.is_file():
            path.unlink()
        else:
            path.rename(unused(path))


def _add_csv(run: Run) -> None:
    for name, table in (("cells.csv", rows.cells(run)), ("trials.csv", rows.trials(run))):
        with (run.path / name).open("w", encoding="utf-8", newline="") as file:
            rows.write_csv(table, file)


def _sum_line(folder: Path, file: Path) -> bytes:
    name = file.as_posix().replace("\\", "\\\\").replace("\n", "\\n")
    mark = "\\" * (name != file.as_posix())  # How sha256sum marks an escaped name.
    return os.fsencode(f"{mark}{sha256(folder / file)}  {name}\n")


def _pack(folder: Path, top: str, file: BinaryIO, *, dated: bool) -> None:
    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        member.mtime = int(member.mtime) if dated else 0
        return member

    with (
        gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=6, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as tar,
    ):
        tar.add(folder, top, filter=plain)
