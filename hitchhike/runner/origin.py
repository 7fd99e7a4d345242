"""A host's provenance as a run learns it, held against what an earlier part of the run stored."""

from dataclasses import asdict
from typing import Any, NoReturn

from hitchhike.hosts.devices import Drive
from hitchhike.model import method, release
from hitchhike.model.errors import RefusedError
from hitchhike.model.trial import Storage
from hitchhike.results import rundir
from hitchhike.results.writer import Writer
from hitchhike.runner import provenance
from hitchhike.runner.fill import Filling
from hitchhike.runner.schedule import Boot
from hitchhike.runner.session import Session
from hitchhike.runner.storage import Target

Json = dict[str, Any]
_BETWEEN = ", "


class Origin:
    def __init__(self, host: str, stored: Json) -> None:
        self._host = host
        self._known = stored
        self._configs: dict[str, str] = {}
        self._saved = True

    def add_host(self, session: Session, command: str, named: dict[str, Drive]) -> None:
        """`named` has the drives that a user's program is given, by their paths."""
        directories = session.obstacles.placements(session.job.needs)
        found = provenance.machine(session.host, named | session.drives, directories)
        found["command"] = command
        found["hitchhike"] = {**release.current(), "method": method.CURRENT}
        found["began_on"] = session.host.facts.release
        if hashes := sorted(session.job.programs.values()):
            found["program_hash"] = " ".join(hashes)
        self._follow_directories(list(found.get("directories", ())))
        self._add(found)
        self._check_iommu(session)

    def _follow_directories(self, paths: list[str]) -> None:
        """They have other paths once the project has been moved, but must be on the same drives."""
        known = self._known.get("directories", {})
        if known and len(known) == len(paths):
            self._known["directories"] = dict(zip(paths, known.values(), strict=True))

    def _check_iommu(self, session: Session) -> None:
        """Refuse to go on in another mode, unless the cells choose their own boots."""
        all_needs = session.job.needs
        if "iommu" not in self._known or any(Boot.of(needs) != Boot() for needs in all_needs):
            return
        before, now = self._known["iommu"], {session.iommu(needs) for needs in all_needs}
        if now.isdisjoint(before.split(_BETWEEN)):
            self._refuse([f"the host has changed: iommu was {before}, and is {min(now)}"])

    @property
    def began_on(self) -> str:
        return str(self._known["began_on"])

    def add_tools(self, session: Session) -> None:
        also = {name for needs in session.job.needs for name in (*needs.also, *needs.files)}
        found = {
            name: provenance.tool(session.host, path, runs=name not in also)
            for name, path in session.tools.items()
        }
        self._add({"tools": found})

    def add_kernel(self, boot: Boot, built: Json, session: Session | None = None) -> None:
        """Add what a kernel was built from and, once it runs, what it says of itself."""
        found = built | (provenance.kernel(session.host) if session else {})
        name = "+".join(filter(None, (boot.kernel, "trace" if boot.traced else None)))
        if session and "kernel" not in (
            self._known.get("kernels", {}).get(name, {}) if name else self._known
        ):
            self._configs[name] = provenance.kernel_config(session.host) or ""
        self._add({"kernels": {name: found}} if name else found)

    def add_fillings(self, fillings: dict[str, Filling]) -> None:
        for name, filling in fillings.items():
            state = {f"filled_{key}": value for key, value in asdict(filling).items()}
            if not state.items() <= self._known["drives"][name].items():
                self._known["drives"][name] |= state
                self._saved = False

    def add_settings(self, storage: Storage, target: Target, settings: dict[str, str]) -> None:
        """Add what a trial found in the queues of its drives, and of its volume."""
        pairs = zip(storage.devices, target.drives, strict=False)  # SPDK's have no queues.
        entries = [(self._known["drives"][name], drive) for name, drive in pairs]
        if target.volume and target.layout:
            name = "+".join([target.layout.kind, *storage.devices])
            shape = {"size": target.layout.size, "chunk_size": target.layout.chunk}
            entry = self._known.setdefault("volumes", {}).setdefault(name, shape)
            entries.append((entry, target.volume))
        for entry, drive in entries:
            for path, value in settings.items():
                folder, _, setting = path.rpartition("/")
                if folder in drive.queues:
                    self._collect(entry.setdefault("during_trials", {}), setting, value)

    def add_iommu(self, mode: str) -> None:
        self._collect(self._known, "iommu", mode)

    def add_release(self) -> None:
        """Add the one that has run a trial. A resumed run may have had several."""
        known, now = self._known["hitchhike"], release.current()
        self._collect(known, "version", now["version"])
        if known["commit"] != now["commit"]:
            known["commit"] = known["commit"] or "unknown"
            self._collect(known, "commit", now["commit"] or "unknown")
        if now["modified"] and not known["modified"]:
            known["modified"], self._saved = True, False

    def _collect(self, entry: Json, name: str, value: str) -> None:
        """Add a value to those that trials have had."""
        seen = entry[name].split(_BETWEEN) if name in entry else []
        if value not in seen:
            entry[name] = _BETWEEN.join([*seen, value])
            self._saved = False

    def save(self, writer: Writer) -> None:
        while self._configs:
            name, text = self._configs.popitem()
            if text:
                writer.add_file(rundir.config_file(self._host, name), text)
        if not self._saved:
            writer.add_host(self._host, self._known)
            self._saved = True

    def _add(self, found: Json) -> None:
        if changes := list(provenance.changes(self._known, found)):
            self._refuse(changes)
        self._known = _merged(self._known, found)
        self._saved = False

    def _refuse(self, changes: list[str]) -> NoReturn:
        raise RefusedError(
            "\n".join(["this run cannot go on:", *changes]),
            "Put that back, or start a new run.",
            place=self._host,
        )


def _merged(old: Json, new: Json) -> Json:
    """Return both. What was found first stays."""
    both = {k: _merged(old[k], v) for k, v in new.items() if isinstance(old.get(k), dict)}
    return old | {name: value for name, value in new.items() if name not in old} | both
