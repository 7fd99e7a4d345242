"""Making a run directory and adding to it. Whatever a call has written survives a crash."""

import json
import os
import shlex
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import lock_descriptor

from hitchhike.model import files, method, release
from hitchhike.model.errors import HitchhikeError, InputError, RefusedError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Output, Record, Trial
from hitchhike.privacy.passwords import Passwords
from hitchhike.results import rundir
from hitchhike.results.rundir import JOURNAL

# All that there can be of a run that was killed before its header was written.
_PRELUDE = {JOURNAL, rundir.EXPERIMENT, rundir.PLAN, rundir.INPUTS}


def check_unused(path: Path) -> None:
    """Refuse a place that holds anything, or that cannot be written."""
    try:
        used = os.path.lexists(path) and (not path.is_dir() or any(path.iterdir()))
    except OSError:
        used = True
    if used and not _stillborn(path):
        resume = ", or add --resume or --extend to go on with it" if rundir.exists(path) else ""
        raise RefusedError(
            "this already exists, and results are never overwritten",
            f"Give --out a new directory{resume}.",
            place=str(path),
        )
    parent = next(p for p in (path.absolute(), *path.absolute().parents) if os.path.lexists(p))
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write in {parent}", "Give --out another place.", place=str(path))


def is_writing(path: Path) -> bool:
    """Return whether a run is going on in a directory."""
    with (path / JOURNAL).open("rb") as journal:
        return not lock_descriptor(journal.fileno(), blocking=False)


def _stillborn(path: Path) -> bool:
    try:
        names = {entry.name for entry in path.iterdir() if entry.suffix != ".partial"}
        return names <= _PRELUDE and (path / JOURNAL).stat().st_size == 0
    except OSError:
        return False


class Writer:
    """The one writer of a run directory, until it is closed. Threads may share it."""

    def __init__(self, path: Path, passwords: Passwords | None = None) -> None:
        """Open a directory to go on with it. What hosts have said is stored without `passwords`."""
        self.path = path
        self._passwords = passwords or Passwords()
        self._mutex = threading.Lock()
        with self._writing(path / JOURNAL):
            self._journal = (path / JOURNAL).open("a+b", buffering=0)
        if not lock_descriptor(self._journal.fileno(), blocking=False):
            self.close()
            raise RefusedError(
                "another run is writing here", "Wait for it, or stop it.", place=str(path)
            )
        self._drop_torn_line()

    @classmethod
    def create(
        cls,
        path: Path,
        source: bytes,
        plan: Plan,
        hosts: list[str],
        *,
        shards: dict[str, list[int]] | None = None,
        inputs: Mapping[str, Path] | None = None,
        passwords: Passwords | None = None,
    ) -> Self:
        """Make a new directory. `inputs` are the user's files and folders, to be kept with it."""
        check_unused(path)
        path.mkdir(parents=True, exist_ok=True)
        writer = cls(path, passwords)
        try:
            check_unused(path)  # Again, now that no other run can be making it.
            writer.add_file(rundir.EXPERIMENT, source)
            writer.add_plan(plan)
            shutil.rmtree(path / rundir.INPUTS, ignore_errors=True)
            writer.add_inputs(inputs or {})
            ours = release.current()
            header = {
                "format": rundir.FORMAT,
                "hitchhike": ours["version"],
                "commit": ours["commit"],
                "modified": ours["modified"],
                "method": method.CURRENT,
                "started": datetime.now(UTC).isoformat(timespec="seconds"),
                "hosts": hosts,
                "shards": shards,
            }
            writer.add_file(rundir.HEADER, json.dumps(header, indent=2))
        except BaseException:
            writer.close()
            raise
        return writer

    def close(self) -> None:
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_plan(self, plan: Plan) -> None:
        self.add_file(rundir.PLAN, json.dumps(plan.to_json()))

    def set_shards(self, shards: dict[str, list[int]] | None) -> None:
        header = json.loads((self.path / rundir.HEADER).read_bytes())
        self.add_file(rundir.HEADER, json.dumps(header | {"shards": shards}, indent=2))

    def add_host(self, host: str, provenance: dict[str, Any]) -> None:
        hidden = self._passwords.hide_in_provenance(provenance)
        self.add_file(rundir.host_file(host, rundir.PROVENANCE), json.dumps(hidden, indent=2))

    def add_output(
        self,
        host: str,
        trial: Trial,
        command: Sequence[str],
        output: Output,
        more: Mapping[str, str | bytes] | None = None,
    ) -> str:
        """Store a trial's raw output beside that of earlier attempts, and return its folder."""
        first = rundir.trial_folder(host, *trial)
        names = (f"{first}.{attempt}" if attempt > 1 else first for attempt in count(1))
        name = next(name for name in names if not (self.path / name).exists())
        said = {rundir.STDOUT: output.stdout, rundir.STDERR: output.stderr}
        said[rundir.COMMAND] = f"{shlex.join(self._passwords.hide_all(list(command)))}\n"
        texts = self._passwords.hide_all(said) | {rundir.EXIT_CODE: f"{output.exit_code}\n"}
        folder = self.path / name
        with self._writing(folder):
            folder.mkdir(parents=True)
            for file, text in {**texts, **(more or {})}.items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                files.write(folder / file, text)
            files.sync_folder(folder.parent)
        return name

    def add_record(self, record: Record) -> None:
        said = self._passwords.hide_all({"reason": record.reason, "notes": record.notes})
        line = f"{json.dumps(vars(record) | said)}\n".encode()
        with self._mutex, self._writing(self.path / JOURNAL):
            try:
                while line:
                    line = line[self._journal.write(line) :]
            except BaseException:
                self._drop_torn_line()  # Or another host's next record would be joined to it.
                raise
            os.fsync(self._journal.fileno())

    def add_file(self, name: str, contents: str | bytes) -> None:
        """Write a file, or replace it, whole or not at all."""
        path = self.path / name
        if name.endswith(".log") and isinstance(contents, str):
            contents = self._passwords.hide(contents)
        with self._writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write(path, contents)

    def add_inputs(self, inputs: Mapping[str, Path]) -> None:
        for name, source in inputs.items():
            target = self.path / rundir.INPUTS / name
            with self._writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)

    def _drop_torn_line(self) -> None:
        descriptor = self._journal.fileno()
        size = end = os.fstat(descriptor).st_size
        while end:
            start = max(0, end - 4096)
            end = start + os.pread(descriptor, end - start, start).rfind(b"\n") + 1
            if end > start:
                break
        if end < size:
            self._journal.truncate(end)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[None]:
        # Someone else's run may have links in it, to anywhere.
        behind = path if path.name == JOURNAL else path.parent
        if not behind.resolve().is_relative_to(self.path.resolve()):
            raise RefusedError("this leads out of the run", "Remove the link.", place=str(behind))
        try:
            yield
        except OSError as error:
            raise HitchhikeError(
                f"cannot write: {error.strerror or error}",
                "The trials recorded so far are kept. Mend that, and go on with --resume.",
                place=str(path),
            ) from None
