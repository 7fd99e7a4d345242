"""One trial: its settings, its command with the collectors beside it, and what they measured."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from hitchhike import collectors
from hitchhike.hosts.shell import with_environment
from hitchhike.model.errors import CommandError, DeadlineError, HostError, RefusedError, TrialError
from hitchhike.model.trial import OUTCOME, Needs, Output, Site, Trial
from hitchhike.model.units import format_duration, parse_cpus
from hitchhike.results import labels
from hitchhike.runner import figures, other_work, outside, schedule, scratch, start_up, tools
from hitchhike.runner.figures import Figures
from hitchhike.runner.kept_files import Keeper
from hitchhike.runner.other_work import Census
from hitchhike.runner.session import Session
from hitchhike.runner.storage import Target
from hitchhike.runner.watch import Watch

# Making a dataset can take far longer than any trial of it.
_PREPARE_SECONDS = 24 * 3600
# A step's output goes through a file, so that a server which it starts cannot mix into a trial's.
_QUIETLY = (
    'log=$(mktemp); eval "$1" >"$log" 2>&1; status=$?; cat "$log" >&2; rm "$log"; exit $status'
)


@dataclass
class Evidence:
    """All that there is to store of a trial, however far it got."""

    command: list[str] = field(default_factory=list)
    output: Output | None = None
    files: dict[str, str] = field(default_factory=dict)
    kept: dict[str, bytes] = field(default_factory=dict)
    """The files that a user's program wrote."""


class Attempt:
    def __init__(self, session: Session, target: Target, trial: Trial) -> None:
        self._session, self._host, self._plan = session, session.host, session.job.plan
        self._workload = session.job.workload
        self._target = target
        self._trial = trial
        self._cell = self._plan.cells[trial.cell]
        self._needs: Needs = session.job.needs[trial.cell]
        self.evidence = Evidence()
        self.notes: list[str] = []
        self.settings: dict[str, str] = {}
        """Those that were in force as its command began, by their files."""
        self.iommu = session.iommu(self._needs)

    def prepare(self) -> None:
        """Make the dataset that this trial shares with the rest of its block."""
        if self._workload.steps("prepare", self._cell, self._site()):
            self._claim_named_drives()
            self._steps("prepare", _PREPARE_SECONDS)

    def measure(self) -> dict[str, float | None]:
        """Return the trial's metrics, or raise CommandError or TrialError."""
        names = self._collectors()
        # Tracers would measure each other's probes, so each has the workload to itself.
        rounds = [[name] for name in names] if self._needs.traced and names else [names]
        found: dict[str, float | None] = {}
        try:
            for chosen in rounds:
                found |= self._set_up_and_run(chosen)
        except (CommandError, TrialError, RefusedError):
            self._kernel_faults()  # They may be why, and they are not the next trial's.
            raise
        if faults := self._kernel_faults():
            raise TrialError("\n".join(["the kernel met a fault during the trial:", *faults[:4]]))
        for name in self._plan.collect:  # One that did not run still has its columns.
            found |= {m: None for m in collectors.get(name).METRICS if m not in found}
        self.notes[:] = dict.fromkeys(self.notes)
        return found

    def _set_up_and_run(self, names: list[str]) -> dict[str, float | None]:
        session, needs, target = self._session, self._needs, self._target
        session.check_kernel()
        if target.renews and target.volume:
            session.settings.release_drives()  # While the volume that has them is still there.
        target.renew()
        self._claim_named_drives()
        session.settings.apply(needs, target.drives, target.volume)
        self.notes += target.notes + session.settings.notes
        patience = needs.deadline or max(3600, schedule.deadline(needs))
        with self._cleaning_up(patience), self._keeping():
            # A user's set-up or program may start a server, whose work is then the trial's.
            began = self._census(root=self._root()) if needs.program else None
            self._steps("before", patience)
            self._record_settings()
            return self._run(names, began)

    def _claim_named_drives(self) -> None:
        workload, cell, needs = self._workload, self._cell, self._needs
        if needs.program:  # Asking for its folder may build it.
            self._target.claim_named(workload.build_mentions(cell, needs))
        folder, _ = self._placed([])
        self._target.claim_named(workload.mentions(cell, needs, self._site()), folder)

    def _record_settings(self) -> None:
        drives = [*self._session.observed(self._target, self._needs)]
        drives += filter(None, [self._target.volume])
        self.settings = self._session.settings.in_force(drives)
        lines = (f"{path} {value}\n" for path, value in self.settings.items())
        self.evidence.files["settings"] = "".join(lines)

    def _kernel_faults(self) -> list[str]:
        """Take what the kernel has logged since the last trial ended."""
        news = self._session.log.news()
        self.evidence.files["dmesg"] = "".join(f"{line}\n" for line in news.lines)
        self.notes += news.notes
        return news.faults

    @contextmanager
    def _cleaning_up(self, timeout: float) -> Iterator[None]:
        """Run the `after` steps however the block ends. If we are gone by then, the host does."""
        lines = self._workload.steps("after", self._cell, self._site())
        if not lines:
            yield
            return
        line = ["sh", "-c", " && ".join(map(shlex.join, lines))] if lines[1:] else lines[0]
        folder, command = self._quietly(*lines)
        keep = self._host.promise(command, root=self._root(), timeout=timeout, folder=folder)
        try:
            yield
        except BaseException:
            with suppress(HostError):
                try:
                    self._step("after", line, keep, timeout)
                except TrialError as error:
                    self.notes.append(str(error))
            raise
        self._step("after", line, keep, timeout)

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        """Take the files that the block writes, if it fails too: they may tell why."""
        if not (patterns := self._workload.kept(self._cell, self._site())):
            yield
            return
        keeper = Keeper(self._host, self._placed([])[0], patterns, root=self._root())
        try:
            yield
        except TrialError:
            self.evidence.kept = keeper.take(self.notes, self._target.folder)
            raise
        self.evidence.kept = keeper.take(self.notes, self._target.folder)

    def _site(self) -> Site:
        target, needs, found = self._target, self._needs, self._session.tools
        paths = [str(drive.generic) for drive in target.drives] if needs.generic else target.paths
        return Site(
            tool=found.get(needs.tool or "", ""),
            paths=tuple(paths),
            size=target.size,
            stamped=target.stamped,
            seed=self._trial.repeat,
            counted=self._plan.counts_instructions,
            also={name: found[name] for name in (*needs.also, *needs.files)},
            folder=target.folder,
            cpus=self._cpus(),
        )

    def _placed(self, command: Sequence[str]) -> tuple[str, list[str]]:
        """Return the folder to run a command in, and the command with its environment."""
        folder, variables = self._target.folder or "/", {}
        if self._needs.program:
            installed = self._session.work_copy(self._needs.program)
            folder, variables = installed.folder, installed.environment
        return folder, with_environment(variables, command)

    def _root(self) -> bool:
        return self._target.root or self._needs.generic

    def _quietly(self, *lines: list[str]) -> tuple[str, list[str]]:
        """No process gets all the lines as arguments, where one's `pkill -f` would find them."""
        folder, prefix = self._placed([])
        text = " && ".join(shlex.join([*(prefix or ["env"]), *line]) for line in lines)
        return folder, ["sh", "-c", _QUIETLY, "sh", text]

    def _steps(self, hook: str, timeout: float) -> None:
        run = partial(self._host.run, check=False, root=self._root(), timeout=timeout)
        for line in self._workload.steps(hook, self._cell, self._site()):
            folder, command = self._quietly(line)
            self._step(hook, line, partial(run, command, folder=folder), timeout)

    def _step(self, hook: str, line: list[str], run: Callable[[], Output], timeout: float) -> None:
        what = {"before": "the set-up", "after": "the clean-up"}.get(hook, "making the data")
        try:
            done = run()
        except DeadlineError:
            raise TrialError(f"{what} was stopped after {format_duration(timeout)}") from None
        self.evidence.files[hook] = self.evidence.files.get(hook, "") + done.stderr
        if done.exit_code:
            if self.evidence.output is None:
                self.evidence.command, self.evidence.output = line, done
            said = done.stderr.strip().splitlines()[-4:]
            raise TrialError("\n".join([f"{what} exited with {done.exit_code}", *said]))

    def _collectors(self) -> list[str]:
        chosen = []
        for name in self._plan.collect:
            if collectors.apart(name) != self._needs.traced:
                continue
            harmless = self._needs.traced or collectors.while_counting(name)
            if self._plan.counts_instructions and not harmless:
                self.notes.append(f"{name} was not collected: its instructions would be counted")
            elif reason := self._session.obstacles.collector(name):
                self.notes.append(f"{name} was not collected: {labels.gist(reason)}")
            else:
                chosen.append(name)
        return chosen

    def _cpus(self) -> str | None:
        pin, drives = self._needs.pin, self._target.drives
        if pin != "auto":
            return pin
        allowed = self._host.facts.cpus
        near = parse_cpus(drives[0].local_cpus) if drives and drives[0].local_cpus else []
        # CPU 0 last, as it does most of the kernel's housekeeping.
        ranked = sorted(allowed, key=lambda cpu: (cpu not in near, cpu == 0))
        return ",".join(map(str, ranked[: max(self._needs.threads, self._needs.cpus)]))

    def _command(self, site: Site) -> list[str]:
        command = self._workload.command(self._cell, site)
        pinned = site.cpus and not self._needs.pins_itself
        return ["taskset", "-c", str(site.cpus), *command] if pinned else command

    def _census(self, *, root: bool) -> Census | None:
        """A run that counts has a VM to itself."""
        return None if self._plan.counts_instructions else other_work.take(self._host, root=root)

    def _run(self, names: list[str], set_up_began: Census | None) -> dict[str, float | None]:
        needs, counted, site = self._needs, self._plan.counts_instructions, self._site()
        drives = self._session.observed(self._target, needs)
        probes = {name: collectors.get(name).probe(drives) for name in names}
        told = tools.reports_window(self._host, needs.tool, site.tool)
        if not told and start_up.is_sampled(needs):
            probes[start_up.NAME] = start_up.probe(drives, counted=counted)
        if not told:
            probes[figures.OUTSIDE] = outside.probe(counted=counted)
        watch = Watch(probes, None if told else needs.ramp, needs.window)
        root = self._root() or any(map(collectors.needs_root, names))

        leaves_files = needs.leaves_files or (needs.any_build and not told)
        with scratch.folder(self._host, root=root) if leaves_files else nullcontext() as folder:
            self.evidence.command = self._command(replace(site, scratch=folder))
            before = self._census(root=root)
            output = self._watched(watch, probed=bool(probes), root=root)
            after, others = self._census(root=root), None
            if folder:
                output = replace(
                    output, files=scratch.files(self._host, folder, self.notes, root=root)
                )
                self.evidence.files = output.files | self.evidence.files
        if before and after:
            since = set_up_began.seconds if set_up_began else None
            others = other_work.between(before, after, self._host.shell_pids, since)

        if not output.exit_code:
            watch.check_lines()
        found = self._workload.parse(self._cell, output)
        own = {*found.metrics, *found.counts, *(["wall_seconds"] if needs.program else [])}
        if taken := own & {*self._cell, *OUTCOME}:
            raise TrialError(
                f"the metric '{min(taken)}' has the name of another column", "Rename it."
            )
        made = Figures(self._host, needs, counted, drives, watch, self.notes, self.evidence.files)
        return made.metrics(found, names, others)

    def _watched(self, watch: Watch, *, probed: bool, root: bool) -> Output:
        limit = schedule.deadline(self._needs) + (300 if self._needs.traced else 0)
        folder, command = self._placed(self.evidence.command)
        if probed:
            # It ends its whole process group.
            command = ["setsid", *watch.wrap(["env", "-C", folder, *command])]
        try:
            output = self._host.run(command, check=False, root=root, timeout=limit, folder=folder)
        except DeadlineError as error:
            self.evidence.output = watch.unwrap(error.output)
            raise TrialError(
                f"it missed its deadline, and was stopped after {format_duration(limit)}",
                "If it needs longer, set timeout.",
            ) from None
        self.evidence.output = output = watch.unwrap(output)
        self.evidence.files.update(watch.files())
        return output
