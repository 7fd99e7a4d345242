"""All the hosts of a run: admitting them, dividing the cells, and a thread for each machine."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from hitchhike.hosts.guard import Guard
from hitchhike.hosts.host import Host
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import progress
from hitchhike.model.errors import CommandError, HitchhikeError, HostError, RefusedError
from hitchhike.model.trial import Status
from hitchhike.results import rundir
from hitchhike.results.writer import Writer
from hitchhike.runner import schedule, shards
from hitchhike.runner.host_run import HostRun, Owner
from hitchhike.runner.job import Job
from hitchhike.runner.machine import Machine


@contextmanager
def admitted(
    job: Job,
    machines: Sequence[Machine],
    owner: Owner,
    make_guard: Callable[[], Guard],
    earlier: rundir.Run | None = None,
    listed: Collection[HostSpec] = (),
) -> Iterator["Fleet"]:
    """Lock and check the hosts, and then build what they need. Every refusal comes first.

    `earlier` is the run to go on with. `listed` are the inventory's hosts that take no part.
    """
    with ExitStack() as stack:
        hosts = []
        for machine in machines:
            stored = earlier.provenance(machine.name) if earlier else {}
            host = HostRun(machine, job, make_guard(), owner, stored)
            hosts.append(stack.enter_context(closing(host)))
        yield Fleet(job, hosts, listed)


class Fleet:
    """Hosts that have passed every check. `attach` them to a directory, and then `run`."""

    def __init__(self, job: Job, hosts: list[HostRun], listed: Collection[HostSpec]) -> None:
        self.job = job
        self.hosts = hosts
        self.names = [host.name for host in hosts]
        self.lost: list[str] = []
        """The hosts that failed. The others go on, and the trials of these show as missing."""
        self._stop = False

        connected: list[Host] = []
        self._each(lambda host: connected.append(host.machine.boot(None)))
        self._each(lambda host: host.guard.heed(host.machine.boot(None), connected, listed))
        locked: set[str] = set()
        self._each(lambda host: host.inspect(locked))
        reasons = list(dict.fromkeys(host.reason(index) for host in hosts for index in host.skips))
        # A staged job has been admitted already, beside other hosts.
        if not job.staged and all(len(host.skips) == len(job.needs) for host in hosts):
            raise RefusedError(reasons[0])
        for reason in reasons:
            progress.say("Skipping: " + reason.replace("\n", "\n  "))
        self._each(HostRun.equip)

    def divide(self, taken: Mapping[str, list[int]] | None = None) -> dict[str, list[int]]:
        """Return each host's share of the cells. Those that a host has `taken` stay with it."""
        kinds = {host.name: host.kind for host in self.hosts}
        if len(set(kinds.values())) > 1:
            progress.say(
                "The hosts differ in CPU, kernel or drives. Each kind runs the whole matrix."
            )
        seconds = [schedule.trial_seconds(needs) for needs in self.job.needs]
        divided = shards.divide(self.job.plan, seconds, kinds, taken)
        return {name: divided.get(name, []) for name in self.names}

    def attach(self, writer: Writer) -> None:
        self.path = writer.path
        for host in self.hosts:
            host.attach(writer)

    def run(
        self,
        through: int | None = None,
        until: float = math.inf,
        retry: Collection[Status] = ("failed", "skipped"),
    ) -> rundir.Run:
        """Run what `Run.left` gives, and start no trial that would end after `until`.

        `until` is on the clock of time.monotonic().
        """
        stored = rundir.read(self.path)
        alone = len(stored.hosts) == 1 or self.job.staged is not None

        def go_on(seconds: float) -> bool:
            if self._stop:
                raise KeyboardInterrupt
            return time.monotonic() + seconds <= until

        def work(group: list[HostRun]) -> None:
            for host in group:
                try:
                    with _going_home(host), closing(host):
                        host.run(stored.left(host.name, through, retry), go_on)
                except (HostError, CommandError, RefusedError) as error:
                    self._give_up(host, error, alone=alone)

        # Two names for one machine take turns.
        groups: dict[str, list[HostRun]] = {}
        for host in self.hosts:
            if host.name not in self.lost:
                groups.setdefault(host.machine_id, []).append(host)
        if len(groups) == 1:
            work(*groups.values())
        elif groups:
            self._in_threads(work, groups.values())
        return replace(rundir.read(self.path), lost=self.lost)

    def _in_threads(
        self, work: Callable[[list[HostRun]], None], groups: Collection[list[HostRun]]
    ) -> None:
        with ThreadPoolExecutor(len(groups)) as pool:
            futures = [pool.submit(work, group) for group in groups]
            try:
                for future in wait(futures, return_when="FIRST_EXCEPTION").done:
                    future.result()
            except BaseException:
                self._stop = True
                for host in self.hosts:
                    host.machine.interrupt()
                raise

    def _each(self, step: Callable[[HostRun], None]) -> None:
        for host in list(self.hosts):
            try:
                step(host)
            except (HostError, CommandError) as error:
                self._give_up(host, error, alone=len(self.names) == 1)
                self.hosts.remove(host)
        if not self.hosts:
            raise HostError("no host could be reached")

    def _give_up(self, host: HostRun, error: HitchhikeError, *, alone: bool) -> None:
        if alone:
            raise error
        self.lost.append(host.name)
        progress.say(f"Error: {error}")


@contextmanager
def _going_home(host: HostRun) -> Iterator[None]:
    """However the run ends, short of the host's loss, leave it on the kernel that it began with."""
    reachable = True
    try:
        yield
    except HostError:
        reachable = False
        raise
    finally:
        if reachable:
            host.machine.go_home(host.began_on)
