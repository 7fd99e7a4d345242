"""Looking in on a detached run, bringing its results home, and cancelling it."""

import base64
import io
import json
import shlex
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hitchhike.hosts.host import Host, connect
from hitchhike.model import progress
from hitchhike.model.errors import CommandError, HostError, InputError
from hitchhike.model.trial import Record
from hitchhike.operations.detached.order import CRASHED, RECEIPT, UNIT, Receipt, State, removal
from hitchhike.operations.where import Where
from hitchhike.results import expectations, rundir
from hitchhike.results.writer import Writer

_CANCEL_SECONDS = 120


@dataclass(frozen=True)
class Progress:
    host: str
    phase: str
    """A phase of State; `restarting`, `stopped` or `unreachable`; or at last `fetched`."""
    planned: int
    ok: int = 0
    failed: int = 0
    skipped: int = 0
    detail: str = ""

    @property
    def well(self) -> bool:
        return self.phase not in ("failed", "stopped", "unreachable") and not self.failed


@dataclass(frozen=True)
class _Remote:
    """One host's folder."""

    host: Host
    folder: str
    runs: list[Path]
    """The controller's directories, in the order of the folder's own."""

    def state(self) -> tuple[State, bool]:
        """Return the agent's state, and whether its process lives."""
        state = State(**json.loads(self.host.read(f"{self.folder}/state.json")))
        alive = ["grep", "-qsF", self.folder, f"/proc/{state.pid}/cmdline"]
        return state, not self.host.run(alive, check=False).exit_code

    def records(self, number: int) -> list[Record]:
        journal = self.host.read(f"{self.folder}/runs/{number}/{rundir.JOURNAL}")
        return [Record(**json.loads(line)) for line in journal.split("\n")[:-1]]

    def progress(self) -> Progress:
        state, alive = self.state()
        if not alive and not state.over:
            state, alive = self.state()  # It may have ended between the two questions.
        said = self.host.run(["tail", "-n5", f"{self.folder}/log"], check=False).stdout.splitlines()
        counts = _counts(r for n in range(len(self.runs)) for r in self.records(n))
        phase: str = state.phase
        if not alive and not state.over:
            phase = self._without_agent(state)
        detail = state.error or ("" if state.over else "".join(said[-1:]).strip())
        return Progress(
            self.host.name, phase, _planned(self.runs, self.host.name), *counts, detail=detail
        )

    def is_service(self) -> bool:
        return bool(json.loads(self.host.read(f"{self.folder}/order.json"))["service"])

    def _without_agent(self, state: State) -> str:
        """Return the phase of a run that is not over, and has no process."""
        service = self.is_service()
        failed = ["systemctl", "is-failed", UNIT]
        marked = ["test", "-e", f"{self.folder}/{CRASHED}"]
        if not self.host.run(failed if service else marked, check=False).exit_code:
            return "stopped"
        if not state.pid:
            return state.phase
        return "restarting" if service else "stopped"


def as_expected(top: Path) -> bool:
    """Return whether no expectation has failed. None can before all is fetched."""
    runs = [] if Receipt.read(top).hosts else map(rundir.read, rundir.find(top))
    whole = (run for run in runs if not run.missing)
    return all(outcome.holds is not False for run in whole for outcome in expectations.check(run))


def status(top: Path, where: Where) -> list[Progress]:
    return _each(top, where, _Remote.progress)


def fetch(top: Path, where: Where) -> list[Progress]:
    """Bring home the trials so far. A host that has ended is then cleared."""
    return _each(top, where, lambda remote: _fetch(top, remote))


def cancel(top: Path, where: Where) -> list[Progress]:
    """End the run, with the hosts' settings and kernels put back, and fetch what there is."""

    def one(remote: _Remote) -> Progress:
        host, (state, alive) = remote.host, remote.state()
        if not state.over:
            host.run(["touch", f"{remote.folder}/cancel"])
        stop = f"kill {state.pid}"
        if alive and not state.ending and host.run(stop, check=False).exit_code and host.has_root:
            host.run(stop, root=True, check=False)
        deadline = time.monotonic() + _CANCEL_SECONDS
        try:
            while (
                remote.progress().phase in ("starting", "running") and time.monotonic() < deadline
            ):
                time.sleep(1)
            return _fetch(top, remote)
        except HostError:
            detail = "cancelled, and going back to its own kernel"
            return Progress(
                host.name, "restarting", _planned(remote.runs, host.name), detail=detail
            )

    return _each(top, where, one)


def _counts(records: Iterable[Record]) -> tuple[int, int, int]:
    statuses = Counter(record.status for record in records)
    return statuses["ok"], statuses["failed"], statuses["skipped"]


def _planned(runs: list[Path], host: str) -> int:
    stored = [run for run in map(rundir.read_plan, runs) if host in run.hosts]
    return sum(run.plan.repeat * len(run.cells_of(host)) for run in stored)


def _each(top: Path, where: Where, action: Callable[[_Remote], Progress]) -> list[Progress]:
    """An inventory in `where` takes the place of the one that the run began with."""
    runs = [rundir.read(path) for path in rundir.find(top)]
    receipt = Receipt.read(top)
    if not where.inventory:
        began_with = Path(receipt.inventory) if receipt.inventory else None
        where = replace(where, inventory=began_with, local=not began_with)
    specs = {spec.name: spec for spec in where.specs()} if receipt.hosts else {}
    found = []
    for name in dict.fromkeys(host for run in runs for host in run.hosts):
        counts = _counts(r for run in runs for r in run.records if r.host == name)
        known = Progress(name, "fetched", _planned([run.path for run in runs], name), *counts)
        if not (entry := receipt.hosts.get(name)):
            found.append(known)
            continue
        if name not in specs:
            raise InputError(f"the inventory no longer has {name}", "Give one that does with -i.")
        try:
            with connect(specs[name]) as host:
                found.append(
                    action(_Remote(host, entry["folder"], [top / p for p in entry["runs"]]))
                )
        except HostError as error:
            found.append(
                replace(known, phase="unreachable", detail=f"{error.cause}. Is it rebooting?")
            )
        except CommandError as error:
            detail = f"{error.cause.splitlines()[-1]}. To give it up, remove {top / RECEIPT}"
            found.append(replace(known, phase="stopped", detail=detail))
    return found


def _fetch(top: Path, remote: _Remote) -> Progress:
    # First: if it has ended by now, what follows is all that there will be.
    found, host = remote.progress(), remote.host
    own = rundir.host_folder(host.name)
    log = host.run(["cat", f"{remote.folder}/log"], check=False).stdout
    for number, path in enumerate(remote.runs):
        there = f"{remote.folder}/runs/{number}"
        with Writer(path) as writer:
            have = {(r.cell, r.repeat): r for r in rundir.read(path).records if r.host == host.name}
            records = [_relocated(record, there, path) for record in remote.records(number)]
            new = [record for record in records if have.get((record.cell, record.repeat)) != record]
            folders = dict.fromkeys(record.raw for record in new if record.raw)
            with progress.step(f"Fetching {len(new)} trials from {host.name}"):
                _download(host, there, own, list(folders), writer)
            for record in new:
                writer.add_record(record)
            writer.add_file(f"{own}/detached.log", log)
    if found.phase in ("finished", "cancelled", "failed", "stopped"):
        _clear(top, remote)
    return found


def _relocated(record: Record, there: str, here: Path) -> Record:
    return replace(record, reason=record.reason and record.reason.replace(there, str(here)))


def _download(host: Host, there: str, own: str, folders: list[str], writer: Writer) -> None:
    """Copy these folders of raw output, and the files about the host."""
    loose = shlex.join(["find", own, "-maxdepth", "1", "-type", "f", "!", "-name", "*.partial"])
    for start in range(0, len(folders) or 1, 200):
        names = shlex.join(["printf", "%s\\n", *folders[start : start + 200]]) if folders else ":"
        listing = f"{{ {loose if start == 0 else ':'}; {names}; }}"
        line = f"cd {shlex.quote(there)} && {listing} | tar -cz --verbatim-files-from -T- | base64"
        packed = base64.b64decode(host.run(line, timeout=1800).stdout)
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            for member in tar:
                inside = member.name.startswith(f"{own}/") and ".." not in member.name.split("/")
                if member.isfile() and inside and (file := tar.extractfile(member)):
                    writer.add_file(member.name, file.read())


def _clear(top: Path, remote: _Remote) -> None:
    receipt = Receipt.read(top)
    del receipt.hosts[remote.host.name]
    receipt.save(top)
    host, remove = remote.host, ["rm", "-rf", "--one-file-system", remote.folder]
    service = remote.is_service()
    if service and host.has_root:
        # The agent has done this, unless it crashed.
        host.run(removal(remote.folder), root=True, check=False)
    if host.run(remove, root=service and host.has_root, check=False).exit_code:
        progress.say(f"Warning: could not remove {remote.folder} on {host.name}. All is fetched.")
