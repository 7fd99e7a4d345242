"""What holds on a host for one boot: its lock, its drives and tools, and our settings."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import cached_property

from hitchhike.hosts import iommu
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model.errors import BuildError, HostError, TrialError
from hitchhike.model.trial import Needs, Program
from hitchhike.runner import programs, settings, storage, survey
from hitchhike.runner.building import KeepLog
from hitchhike.runner.job import Job
from hitchhike.runner.kernel_log import KernelLog
from hitchhike.runner.programs import Installed


class Session:
    def __init__(
        self,
        host: Host,
        job: Job,
        all_needs: Collection[Needs],
        keep_log: KeepLog,
        run_id: Callable[[], str],
    ) -> None:
        """Look at the host. Nothing is changed until `begin`."""
        self.host = host
        self.job = job
        self.drives = survey.drives(host, all_needs)
        self.obstacles = survey.Obstacles(host, self.drives, job.plan.collect)
        self.tools: dict[str, str] = {}
        self.settings = settings.Settings(host)
        self._keep_log = keep_log
        self._run_id = run_id
        self._copies: dict[Program, Installed] = {}
        self._programs: dict[Program, Installed | str] = {}
        self._changes: ExitStack | None = None

    def begin(self) -> None:
        if self._changes is None:
            self._changes = ExitStack()
            self._changes.enter_context(settings.upgrades_paused(self.host))
            self._changes.callback(self.settings.release)

    def close(self) -> None:
        changes, self._changes = self._changes, None
        if changes:
            changes.close()

    @cached_property
    def log(self) -> KernelLog:
        return KernelLog(self.host)

    def check_kernel(self) -> None:
        if (running := self.host.running_kernel()) != self.host.facts.version:
            raise HostError(f"it now runs another kernel: {running}", place=self.host.name)

    def program(self, program: Program) -> Installed:
        key = self.job.programs[program]
        if self.job.staged:
            staged = next(each for each in self.job.staged.programs if each["key"] == key)
            return Installed(staged["folder"], staged["environment"])
        if program not in self._programs:
            try:
                self._programs[program] = programs.install(self.host, program, key, self._keep_log)
            except BuildError as error:
                self._programs[program] = str(error)
        if isinstance(found := self._programs[program], str):
            raise TrialError(found)
        return found

    def work_copy(self, program: Program) -> Installed:
        """Return the program in the folder where this run's commands work."""
        assert self._changes
        if program not in self._copies:
            copy = programs.work_copy(self.host, self.program(program), self._run_id())
            self._copies[program] = self._changes.enter_context(copy)
        return self._copies[program]

    def observed(self, target: storage.Target, needs: Needs) -> tuple[Drive, ...]:
        """Return the drives that a trial's I/O reaches."""
        if needs.storage.directory:
            return tuple(self.obstacles.reached(needs.storage))
        return tuple(target.drives)

    def iommu(self, needs: Needs) -> str:
        return iommu.mode(self.host, self.obstacles.disks(needs.storage))
