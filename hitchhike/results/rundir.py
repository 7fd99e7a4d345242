"""The run directory, format 1. docs/results.md describes it; later releases must still read it."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hitchhike.model.errors import HitchhikeError, InputError, RefusedError
from hitchhike.model.trial import Output, Plan, Record

FORMAT = 1


@dataclass(frozen=True)
class Run:
    """A run directory's contents. The run may still be going on."""

    path: Path
    hosts: list[str]
    plan: Plan
    records: list[Record]

    @property
    def missing(self) -> int:
        """The number of planned trials that have no record."""
        return self.plan.trials * len(self.hosts) - len(self.records)


def check_unused(path: Path) -> None:
    """Refuse a place that holds anything, or that cannot be written."""
    try:
        used = os.path.lexists(path) and (not path.is_dir() or any(path.iterdir()))
    except OSError:
        used = True
    if used:
        raise RefusedError(
            "this already exists, and results are never overwritten",
            "Give --out a new directory.",
            place=str(path),
        )
    parent = next(p for p in (path.absolute(), *path.absolute().parents) if os.path.lexists(p))
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write in {parent}", "Give --out another place.", place=str(path))


class Writer:
    """Makes a run directory and adds to it."""

    def __init__(self, path: Path, source: bytes, plan: Plan, hosts: list[str]) -> None:
        check_unused(path)
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        # Exclusive, so that of two runs with the same --out only one goes on.
        (path / "journal.jsonl").touch(exist_ok=False)
        self._write("experiment.yaml", source)
        self._write("plan.json", json.dumps(asdict(plan)))
        header = {
            "format": FORMAT,
            "hitchhike": version("hitchhike"),
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "hosts": hosts,
        }
        self._write("run.json", json.dumps(header, indent=2))

    def add_host(self, host: str, provenance: dict[str, Any], kernel_config: str | None) -> None:
        self._write(f"{_host_folder(host)}/provenance.json", json.dumps(provenance, indent=2))
        if kernel_config:
            self._write(f"{_host_folder(host)}/kernel.config", kernel_config)

    def add_output(
        self, host: str, cell: int, repeat: int, command: Sequence[str], output: Output
    ) -> None:
        folder = f"{_host_folder(host)}/cell{cell}-repeat{repeat}"
        self._write(f"{folder}/command", f"{shlex.join(command)}\n")
        self._write(f"{folder}/exit_code", f"{output.exit_code}\n")
        self._write(f"{folder}/stdout", output.stdout)
        self._write(f"{folder}/stderr", output.stderr)

    def add_record(self, record: Record) -> None:
        self._write("journal.jsonl", json.dumps(asdict(record)) + "\n", mode="ab")

    def _write(self, name: str, contents: str | bytes, mode: str = "xb") -> None:
        path = self.path / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open(mode) as file:
                file.write(contents.encode() if isinstance(contents, str) else contents)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise HitchhikeError(
                f"cannot write: {error.strerror}",
                "The trials recorded so far are kept.",
                place=str(path),
            ) from None


def _host_folder(host: str) -> str:
    name = quote(host, safe="")
    return f"hosts/{name if name.strip('.') else name.replace('.', '%2E')}"


def read(path: Path) -> Run:
    if not (path / "run.json").is_file():
        raise InputError(
            "not a run directory: it has no run.json",
            "Name a directory that `hitchhike run` made.",
            place=str(path),
        )
    place = str(path / "run.json")
    try:
        header = json.loads((path / "run.json").read_bytes())
        if header["format"] != FORMAT:
            raise InputError(
                f"it has format {header['format']}, and this release reads format {FORMAT}",
                "Upgrade Hitchhike.",
                place=str(path),
            )
        hosts = header["hosts"]
        place = str(path / "plan.json")
        plan = Plan(**json.loads((path / "plan.json").read_bytes()))
        place = journal = str(path / "journal.jsonl")
        records = []
        # What follows the last newline is a record still being written, or cut off by a crash.
        for number, line in enumerate(Path(journal).read_bytes().split(b"\n")[:-1], 1):
            place = f"{journal}:{number}"
            records.append(Record(**json.loads(line)))
            if records[-1].cell not in range(len(plan.cells)):
                raise ValueError("its cell is not in the plan")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"damaged: {error}", "Restore it from a copy.", place=place) from None
    return Run(path, hosts, plan, records)
