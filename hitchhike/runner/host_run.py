"""One host's part of a run: the checks before it, then its blocks, each trial recorded at once.

`fleet` makes these, and calls their steps in order.
"""

import secrets
from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hitchhike.hosts.guard import Guard
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import CommandError, HostError, KernelError, RefusedError, TrialError
from hitchhike.model.trial import SEE_OUTPUT, SET_UP_FAILED, Needs, Record, Status, Trial
from hitchhike.results import rundir
from hitchhike.results.writer import Writer
from hitchhike.runner import dependencies, schedule, storage, survey, tools
from hitchhike.runner.job import Job, Staged
from hitchhike.runner.machine import Machine
from hitchhike.runner.origin import Origin
from hitchhike.runner.schedule import Block, Boot, Pace
from hitchhike.runner.session import Session
from hitchhike.runner.storage import Target
from hitchhike.runner.trial import Attempt


@dataclass(frozen=True)
class Owner:
    """Who runs, for the host's lock and its provenance."""

    name: str
    command: str
    resumed: bool


class HostRun:
    def __init__(
        self, machine: Machine, job: Job, guard: Guard, owner: Owner, stored: dict[str, Any]
    ) -> None:
        """`stored` is the host's provenance, if the run is resumed."""
        self.name = machine.name
        self.machine = machine
        self.machine_id = ""
        self.guard = guard
        self.skips = {i: why for i, needs in enumerate(job.needs) if (why := job.ruled_out(needs))}
        """Why the host cannot run a cell, with the remedy, by the cell's index."""
        self._job = job
        self._owner = owner
        self._origin = Origin(machine.name, stored)
        self._session: Session | None = None
        self._built: dict[Boot, dict[str, Any]] = {}
        self._broken: dict[Boot, str] = {}
        self._described: set[Boot] = set()
        self._emulated = False
        self._locks = True
        self._absent_packages: list[str] = []
        self._pace = Pace([], [])

    # Before the first trial

    def inspect(self, locked: set[str]) -> None:
        """Find all that would refuse the run. This changes nothing on the host.

        `locked` has the machines that the run holds already, under other names.
        """
        host = self.machine.boot(None)
        self.machine_id = f"{host.facts.boot_id} {host.facts.locks}"
        self._locks = self.machine_id not in locked
        locked.add(self.machine_id)
        session = self._open(host)
        for index, needs in self._runnable().items():
            restarts = self.machine.restarts(Boot.of(needs))
            obstacle = session.obstacles.anywhere if restarts else session.obstacles.now
            if reason := obstacle(needs):
                self.skips[index] = reason
        named = survey.named(host, self.guard, self._job)
        # Before any question: a resumed run must have the drives that it began with.
        self._origin.add_host(session, self._owner.command, {n.path: n.drive for n in named})
        # A drive that may not be written is refused even where the host would skip the cell.
        guarded = [n for i, n in enumerate(self._job.needs) if i not in self.skips or _writes(n)]
        survey.approve(session.host, self.guard, guarded, session.drives)
        for device in dict.fromkeys(each.device for each in named):
            self.guard.approve(host, device, "let your program overwrite the drive")
        wanted = {name for needs in self._runnable().values() for name in needs.packages}
        self._absent_packages = dependencies.absent_packages(host, sorted(wanted))
        placements = session.obstacles.placements(self._job.needs).values()
        disks = [disk for placement in placements for disk in placement.disks]
        self._emulated = host.in_lab or any(d.emulated for d in (*session.drives.values(), *disks))

    def equip(self) -> None:
        """Build the tools and kernels. One that fails costs only its own cells."""
        dependencies.install_packages(self.host, self._absent_packages)
        if self._runnable():
            self._provide_tools()
        for boot in dict.fromkeys(map(Boot.of, self._runnable().values())):
            try:
                self._built[boot] = self.machine.build(boot)
            except KernelError as error:
                self._break(boot, str(error))
                continue
            running = not self.machine.restarts(boot)
            self._describe(boot, self._session if running else None)

    @property
    def host(self) -> Host:
        assert self._session
        return self._session.host

    @property
    def kind(self) -> Hashable:
        """Equal for hosts whose results may stand in one table."""
        assert self._session
        drives = [(name, d.model, d.size) for name, d in sorted(self._session.drives.items())]
        facts = self.host.facts
        return (facts.cpu, len(facts.cpus), facts.release, *drives, *self.skips)

    def reason(self, index: int) -> str:
        cell = self._job.plan.cells[index]
        return f"{cell.get('engine') or self._job.plan.workload} {self.skips[index]}"

    def attach(self, writer: Writer) -> None:
        self._writer = writer
        self._origin.save(writer)

    @property
    def began_on(self) -> str:
        return self._origin.began_on

    def stage(self) -> Staged:
        """Put the rest of what the trials need on the host, and say where all of it is."""
        assert self._session
        named = self.guard.named(self.host, survey.build_mentions(self._job))
        storage.hand_over(self.host, self.guard, named)
        programs = [
            {"key": key, **vars(self._session.program(program))}
            for program, key in self._job.programs.items()
        ]
        return Staged(self._session.tools, self._job.plan.definition.get("module"), programs)

    def kernels(self) -> dict[str, dict[str, Any]]:
        """Return what identifies each named kernel, or the `error` that it met."""
        found = self._built | {boot: {"error": why} for boot, why in self._broken.items()}
        return {boot.kernel: built for boot, built in found.items() if boot.kernel}

    # The trials

    def run(self, wanted: Collection[Trial], go_on: Callable[[float], bool]) -> None:
        """Run trials while `go_on` has room for the next one's seconds, and record each."""
        for trial in sorted(trial for trial in wanted if trial.cell in self.skips):
            self._record(trial, "skipped", reason=self.reason(trial.cell))
        plan = self._job.plan
        blocks = schedule.blocks(self._runnable(), plan.repeat, plan.seed, wanted)
        self._pace = Pace(blocks, self._job.needs)
        for block in blocks:
            cost = schedule.trial_seconds(self._job.needs[block.trials[0].cell])
            if not go_on(cost + schedule.set_up_seconds(block.storage)):
                return
            left = block.trials[::-1]
            try:
                if block.boot not in self._broken:
                    self._run_block(block, left, go_on)
            except KernelError as error:
                self._break(block.boot, str(error))
            while left and block.boot in self._broken:
                self._record(left.pop(), "failed", reason=self._broken[block.boot])

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            with suppress(HostError):
                session.close()

    def _run_block(self, block: Block, left: list[Trial], go_on: Callable[[float], bool]) -> None:
        """Take trials off the end of `left` as they are recorded."""
        if self.machine.restarts(block.boot):
            self.close()
        host = self.machine.boot(block.boot)
        try:
            session = self._enter(host, block.boot)
            for trial in list(left):
                if reason := session.obstacles.now(self._job.needs[trial.cell]):
                    self.skips[trial.cell] = reason
                    self._record(trial, "skipped", reason=self.reason(trial.cell))
                    left.remove(trial)
            if left:
                self._run_trials(session, block, left, go_on)
        except HostError as error:
            self.close()
            error.cause += self.machine.drop()
            if block.boot.kernel is None:
                raise
            raise KernelError(f"the kernel {block.boot.kernel} was lost: {error}") from None

    def _run_trials(
        self, session: Session, block: Block, left: list[Trial], go_on: Callable[[float], bool]
    ) -> None:
        target = Target(session.host, self.guard, block.storage, session.tools)
        self._build_first(session, target, left)
        if not left:
            return
        with ExitStack() as stack:
            first = Attempt(session, target, left[-1])
            try:
                stack.enter_context(target.provided())
                stack.callback(session.settings.release_drives)
                first.prepare()
                target.settle()
            except (CommandError, TrialError, RefusedError) as error:
                reason, raw = self._explain(left[-1], first, error)
                progress.say(f"Set-up failed on {self.name}: {reason}")
                while left:
                    self._record(left.pop(), "failed", reason=SET_UP_FAILED + reason, raw=raw)
                return
            session.log.news()  # What came before is not the first trial's.
            while left and go_on(schedule.trial_seconds(self._job.needs[left[-1].cell])):
                self._run_trial(Attempt(session, target, left[-1]), left[-1], target)
                left.pop()

    def _build_first(self, session: Session, target: Target, left: list[Trial]) -> None:
        """Build the next trial's program. One that fails costs only the trials that share it."""
        while left and (program := self._job.needs[left[-1].cell].program):
            cell, needs = self._job.plan.cells[left[-1].cell], self._job.needs[left[-1].cell]
            try:
                target.claim_named(self._job.workload.build_mentions(cell, needs))
                built = session.program(program)
                if self._job.workload.starts_as_built:
                    words = self._job.workload.mentions(cell, needs)
                    dependencies.check_libraries(session.host, built, words)
                return
            except (CommandError, TrialError, RefusedError) as error:
                progress.say(f"Set-up failed on {self.name}: {error}")
                for trial in [t for t in left[::-1] if self._job.needs[t.cell].program == program]:
                    self._record(trial, "failed", reason=f"{SET_UP_FAILED}{error}")
                    left.remove(trial)

    def _run_trial(self, attempt: Attempt, trial: Trial, target: Target) -> None:
        cell, plan = self._job.plan.cells[trial.cell], self._job.plan
        varied = [f"{name}={cell[name]}" for name in plan.axes if cell[name] is not None]
        title = " ".join([self.name, plan.workload, *varied])
        outcome: dict[str, Any]
        try:
            with progress.step(f"[{self._pace}] {title}"):
                outcome = {"metrics": attempt.measure(), "raw": self._store(trial, attempt)}
        except (CommandError, TrialError, RefusedError) as error:
            reason, raw = self._explain(trial, attempt, error)
            progress.say(f"Failed: {title}: {reason}")
            outcome = {"reason": reason, "raw": raw}
        self._origin.add_fillings(target.fillings)
        self._origin.add_settings(self._job.needs[trial.cell].storage, target, attempt.settings)
        self._origin.add_iommu(attempt.iommu)
        self._origin.add_release()
        if "iommu" in self._job.workload.common:  # Else that column is the workload's own.
            outcome["iommu"] = attempt.iommu
        self._origin.save(self._writer)
        status: Status = "ok" if "metrics" in outcome else "failed"
        notes = [*attempt.notes, *self._no_drive(trial)]
        self._record(trial, status, filled=target.filled, notes=notes, **outcome)

    def _no_drive(self, trial: Trial) -> list[str]:
        assert self._session
        found = self._session.obstacles.placement(self._job.needs[trial.cell].storage)
        if found and set(found.media) == {"memory"}:
            return [f"the directory is in memory ({found.mount.filesystem}), and not on a drive"]
        return []

    def _store(self, trial: Trial, attempt: Attempt) -> str | None:
        found = attempt.evidence
        if found.output is None:
            return None
        files: dict[str, str | bytes] = {name: text for name, text in found.files.items() if text}
        files |= found.kept
        return self._writer.add_output(self.name, trial, found.command, found.output, files)

    def _explain(self, trial: Trial, attempt: Attempt, error: Exception) -> tuple[str, str | None]:
        raw = self._store(trial, attempt)
        return str(error) + (f"{SEE_OUTPUT}{self._writer.path / raw}" if raw else ""), raw

    def _record(self, trial: Trial, status: Status, **details: Any) -> None:
        self._writer.add_record(Record(self.name, *trial, status, self._emulated, **details))
        self._pace.done(trial, ran=bool(details.get("raw")))

    # Boots

    def _runnable(self) -> dict[int, Needs]:
        return {i: needs for i, needs in enumerate(self._job.needs) if i not in self.skips}

    def _open(self, host: Host) -> Session:
        if self._locks:
            host.claim(self._owner.name, take_over=self._owner.resumed)
        self._session = Session(host, self._job, self._job.needs, self._keep_log, self._run_id)
        for device, drive in self._session.drives.items():
            self.guard.pin(host, device, drive)
        return self._session

    def _enter(self, host: Host, boot: Boot) -> Session:
        session = self._session
        if session is None or session.host is not host:
            session = self._open(host)
            self._provide_tools()
            self._described.clear()
        if boot not in self._described:
            self._describe(boot, session)
            self._origin.save(self._writer)
        session.begin()
        return session

    def _provide_tools(self) -> None:
        assert self._session
        staged, all_needs = self._job.staged, self._runnable().values()
        self._session.tools = staged.tools if staged else tools.provide(self.host, all_needs)
        self._origin.add_tools(self._session)

    def _describe(self, boot: Boot, session: Session | None) -> None:
        self._origin.add_kernel(boot, self._built[boot], session)
        if session:
            self._described.add(boot)

    def _break(self, boot: Boot, reason: str) -> None:
        progress.say(f"Failed: {self.name}: {reason}")
        self._broken[boot] = reason

    def _run_id(self) -> str:
        """Return a word that is this run's alone, and that it keeps when it is resumed."""
        name = rundir.host_file(self.name, rundir.RUN_ID)
        if not (self._writer.path / name).exists():
            self._writer.add_file(name, secrets.token_hex(6))
        return (self._writer.path / name).read_text(errors="replace")

    def _keep_log(self, text: str) -> Path:
        name = rundir.host_file(self.name, rundir.BUILD_LOG)
        self._writer.add_file(name, text)
        return self._writer.path / name


def _writes(needs: Needs) -> bool:
    return bool(needs.storage.overwrites) and needs.storage.driver == "kernel"
