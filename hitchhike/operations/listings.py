"""What there is: past runs with their states, and the experiments that come with Hitchhike."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hitchhike.experiment import document
from hitchhike.model import paths
from hitchhike.model.errors import InputError
from hitchhike.operations import resume
from hitchhike.results import rundir, writer

_DEEPEST = 4


class PastRun(NamedTuple):
    path: str
    state: str
    """`running`, `detached`, `unfinished`, `failures`, `finished` or `unreadable`."""
    name: str | None = None
    workload: str | None = None
    started: str | None = None
    planned: int | None = None
    ok: int | None = None
    failed: int | None = None
    skipped: int | None = None


class Example(NamedTuple):
    name: str
    """As `run` and `plan` take it."""
    workload: str
    description: str


def runs(folder: Path) -> list[PastRun]:
    """Return the runs in and under a folder, the oldest first."""
    if not folder.is_dir():
        raise InputError("no such folder", "Name one that holds runs.", place=str(folder))
    return sorted(map(_past, _under(folder, _DEEPEST)), key=lambda r: (r.started or "", r.path))


def _under(folder: Path, depth: int) -> Iterator[Path]:
    if os.path.isfile(folder / rundir.HEADER) and rundir.holds_results(folder):  # noqa: PTH113
        yield folder
    elif depth and os.access(folder, os.R_OK | os.X_OK):
        for inner in folder.iterdir():
            if inner.is_dir() and not inner.name.startswith("."):
                yield from _under(inner, depth - 1)


def _past(path: Path) -> PastRun:
    try:
        run = rundir.read(path)
        going = (
            "running" if writer.is_writing(path) else "detached" if resume.detached(path) else ""
        )
    except (InputError, OSError):
        return PastRun(str(path), "unreadable")
    counts = Counter(record.status for record in run.records)
    ended = "unfinished" if run.missing else "failures" if counts["failed"] else "finished"
    trials = (run.planned, counts["ok"], counts["failed"], counts["skipped"])
    return PastRun(
        str(path), going or ended, run.plan.name, run.plan.workload, run.started, *trials
    )


def examples() -> list[Example]:
    folder, found = paths.data("experiments"), []
    for path in sorted(folder.rglob("*.yaml"), key=lambda path: (path.parent != folder, path)):
        source = document.read(path)
        top = document.parse(source, str(path)).value
        if isinstance(top, dict) and "workload" in top:  # Not an inventory, or the paper's claims.
            said = top["description"].text("description") if "description" in top else _head(source)
            name = str(path.relative_to(folder).with_suffix(""))
            found.append(Example(name, top["workload"].text("workload"), _first_sentence(said)))
    return found


def _head(source: bytes) -> str:
    """Return the comment at the top of a file."""
    words = []
    for line in source.decode().splitlines():
        if not line.startswith("#"):
            break
        words.append(line.lstrip("# "))
    return " ".join(words)


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[.?]) ", " ".join(text.split()), maxsplit=1)[0]
