"""Reading a run directory. docs/results.md has the formats. A release reads all earlier ones."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic_core import from_json

from hitchhike.model import method
from hitchhike.model.errors import InputError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Record
from hitchhike.results import fast_path, soundness

FORMAT = 3
NEEDED = ("run.json", "plan.json", "journal.jsonl")
"""The files without which a run cannot be read."""

# What the runner adds to the metrics of any workload.
_ADDED = ("wall_seconds", "cpu_cores", "iops_per_core", "fast_path_share", "ios_done")
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True, repr=False)
class Run:
    """A run directory's contents. The run may still be going on."""

    path: Path
    hosts: list[str]
    plan: Plan
    records: list[Record]
    """The last attempt at each trial."""
    shards: dict[str, list[int]] | None = None
    """Each host's cells, if the hosts divided them."""
    started: str | None = None
    lost: list[str] = field(default_factory=list)
    """The hosts that failed in the operation which returned this. It is not stored."""
    method: int = method.CURRENT
    """The revision of the defaults and definitions that its trials were made under."""

    def __repr__(self) -> str:
        return f"<Run '{self.plan.name}' in {self.path}>"

    def cells_of(self, host: str) -> Sequence[int]:
        return range(len(self.plan.cells)) if self.shards is None else self.shards[host]

    @cached_property
    def metrics(self) -> list[str]:
        """The main metrics: the plan's, or the first that came if it could not know them."""
        if self.plan.metrics:
            return self.plan.metrics
        found = dict.fromkeys(
            n for r in self.records for n, v in r.metrics.items() if v is not None
        )
        own = [name for name in found if name not in _ADDED and not fast_path.is_column(name)]
        return (own or list(found)[:1])[:4]

    @property
    def planned(self) -> int:
        if "imported" in self.plan.definition:  # Its cells need not have equal repeats.
            return len(self.plan.definition["imported"])
        return self.plan.repeat * sum(len(self.cells_of(host)) for host in self.hosts)

    @property
    def missing(self) -> int:
        """The number of planned trials that have no record."""
        return self.planned - len(self.records)

    def provenance(self, host: str) -> dict[str, Any]:
        """Return what is known of a host, which is nothing if it was never reached."""
        path = self.path / host_folder(host) / "provenance.json"
        if not self.holds(path):
            return {}
        try:
            found: dict[str, Any] = json.loads(_plain(path).read_bytes())
            soundness.check_provenance(found)
        except FileNotFoundError:
            return {}
        except _UNREADABLE as error:
            raise _damaged(error, str(path)) from None
        return found

    def placement(self, host: str, cell: int) -> dict[str, str | None]:
        """Return the columns that say what a cell's `directory` was on, if any cell has one."""
        if not self._directories:
            return {}
        given = self.plan.cells[cell]
        found = self._directories.get((host, given.get("directory")), {})
        return {name: found.get(name, given.get(name)) for name in self._placement_columns}

    @cached_property
    def _directories(self) -> dict[tuple[str, object], dict[str, Any]]:
        if not any(cell.get("directory") for cell in self.plan.cells):
            return {}
        found = {host: self.provenance(host).get("directories", {}) for host in self.hosts}
        return {(host, path): entry for host in found for path, entry in found[host].items()}

    @cached_property
    def _placement_columns(self) -> list[str]:
        """A user's parameter keeps its name."""
        named = {c.get("filesystem") for c in self.plan.cells if c.get("directory")}
        own = named - {None, "none"}
        return ["filesystem"] * (not own) + ["drive"] * ("drive" not in self.plan.cells[0])

    def raw(self, record: Record) -> Path | None:
        """Return the folder of a trial's raw output, if it got far enough to have one."""
        # In format 1 a trial had one attempt, so its record did not name the folder.
        name = record.raw or trial_folder(record.host, record.cell, record.repeat)
        folder = self.path / name
        return folder if folder.is_dir() and self.holds(folder) else None

    def text(self, name: str) -> str | None:
        """Return one of the run's files, if it is there."""
        path = self.path / name
        return decode(path.read_bytes()) if path.is_file() and self.holds(path) else None

    def holds(self, path: Path) -> bool:
        """Return whether a path stays inside the run. One from elsewhere may point anywhere."""
        # Not Path.resolve, which raises for a loop of links.
        return Path(os.path.realpath(path)).is_relative_to(self.path.resolve())


def decode(data: bytes) -> str:
    """Return a file that a person or a tool wrote as text, with or without a byte order mark."""
    return data.decode(json.detect_encoding(data), errors="replace")


def decode_exactly(data: bytes) -> tuple[str, str]:
    """Return text, and the encoding that gives the same bytes again with `surrogateescape`."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        start = data[:64].decode(encoding, "replace")
        if start.startswith("\ufeff") or (start[:8].isascii() and "\0" not in start):
            with suppress(UnicodeDecodeError):
                return data.decode(encoding), encoding
    return data.decode(errors="surrogateescape"), "utf-8"


def host_folder(host: str) -> str:
    name = quote(host, safe="")
    return f"hosts/{name if name.strip('.') else name.replace('.', '%2E')}"


def trial_folder(host: str, cell: int, repeat: int) -> str:
    return f"{host_folder(host)}/cell{cell}-repeat{repeat}"


def find(path: Path) -> list[Path]:
    """Return a run directory, or else those that a folder holds, as `demo` and `reproduce` make."""
    if (path / "run.json").is_file():
        return [path]
    headers = [*path.glob("*/run.json"), *path.glob("*/*/run.json")]
    if not (found := sorted(h.parent for h in headers if h.with_name("plan.json").is_file())):
        raise _no_run(path)
    return found


def read(directory: str | os.PathLike[str]) -> Run:
    run = read_plan(Path(directory))
    latest = {(record.host, record.cell, record.repeat): record for record in journal(run)}
    return replace(run, records=list(latest.values()))


def read_plan(path: Path) -> Run:
    """Return a run without its records."""
    if not (path / "run.json").is_file():
        raise _no_run(path)
    place = str(path / "run.json")
    try:
        header = json.loads((path / "run.json").read_bytes())
        if header["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"it has format {header['format']}, and this release reads up to format {FORMAT}",
                "Upgrade Hitchhike.",
                place=str(path),
            )
        place = str(path / "plan.json")
        plan = Plan.from_json(_parse(_plain(path / "plan.json").read_bytes()))
        soundness.check_plan(plan)
        place = str(path / "run.json")
        soundness.check_header(header, plan)
    except _UNREADABLE as error:
        raise _damaged(error, place) from None
    if header["format"] < 3:
        for cell in plan.cells:
            if cell.get("directory") and cell.get("filesystem") == "none":
                cell["filesystem"] = None  # It stood for one that was not looked at.
    shards, started = header.get("shards"), header.get("started")
    revision = header.get("method", method.FIRST)
    return Run(path, header["hosts"], plan, [], shards, started, method=revision)


def journal(run: Run) -> Iterator[Record]:
    """Yield every attempt, in the order in which they ended."""
    path, number = run.path / "journal.jsonl", 0
    try:
        with _plain(path).open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007 (an error names it)
                if not line.endswith(b"\n"):
                    break  # Still being written, or cut off by a crash.
                record = Record(**_parse(line))
                soundness.check_record(record, run.plan)
                yield record
    except _UNREADABLE as error:
        raise _damaged(error, f"{path}:{number}" if number else str(path)) from None


def _plain(path: Path) -> Path:
    """Return a path unless it is a pipe or a device, whose end may never come."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a plain file")
    return path


def _parse(text: bytes) -> Any:
    try:
        # Thrice as fast as json, and the records then share their keys' memory.
        return from_json(text)
    except ValueError:
        return json.loads(text)  # It also takes what it wrote for bytes that were not UTF-8.


def _damaged(error: Exception, place: str) -> InputError:
    return InputError(f"damaged: {error}", "Restore it from a copy.", place=place)


def _no_run(path: Path) -> InputError:
    inner = sorted(str(header.parent) for header in path.glob("*/run.json"))
    remedy = "Name a directory that `hitchhike run` made."
    if inner:
        remedy = f"Name one of the runs in it, such as {inner[-1]}."
    elif path.name.endswith((".tar.gz", ".tgz")):
        remedy = "Unpack it with `tar xf`, and name the directory."
    return InputError("not a run directory: it has no run.json", remedy, place=str(path))
