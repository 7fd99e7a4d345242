"""Running an experiment: on the lab VM, on this machine, or on an inventory's hosts."""

import json
import math
import shlex
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hitchhike.experiment import exclusions, schema
from hitchhike.experiment import plan as planner
from hitchhike.hosts import inventory as inventories
from hitchhike.hosts import permission
from hitchhike.hosts.guard import Confirm, Guard
from hitchhike.hosts.host import Host
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model import progress
from hitchhike.model.errors import CommandError, HitchhikeError, HostError, InputError, RefusedError
from hitchhike.operations import inputs, machines
from hitchhike.operations import resume as resuming
from hitchhike.operations.plan import locate
from hitchhike.operations.resume import new_directory
from hitchhike.results import expectations, rundir
from hitchhike.results.writer import Writer, check_unused
from hitchhike.runner import schedule, shards
from hitchhike.runner.host_run import HostRun, Owner
from hitchhike.runner.job import Job
from hitchhike.runner.machine import Machine

__all__ = ["Ready", "check_flags", "new_directory", "prepared", "run", "succeeded"]


@dataclass(frozen=True)
class Ready:
    """A run whose hosts have passed every check, and whose directory exists."""

    job: Job
    writer: Writer
    hosts: list[HostRun]
    lost: list[str]

    def run(self, through_repeat: int | None = None, until: float = math.inf) -> rundir.Run:
        """Run what is left, up to that repeat, and start no trial that would end after `until`.

        `until` is on the clock of time.monotonic().
        """
        stored, stop = rundir.read(self.writer.path), False

        def go_on(seconds: float) -> bool:
            if stop:
                raise KeyboardInterrupt
            return time.monotonic() + seconds <= until

        def work(group: list[HostRun]) -> None:
            for host in group:
                try:
                    with _going_home(host), closing(host):
                        wanted = resuming.remaining(stored, host.name, through_repeat)
                        host.run(wanted, go_on)
                except (HostError, CommandError, RefusedError) as error:
                    _give_up(host.name, error, self.lost, alone=len(stored.hosts) == 1)

        groups = _by_machine([host for host in self.hosts if host.name not in self.lost])
        if len(groups) == 1:
            work(groups[0])
        elif groups:
            with ThreadPoolExecutor(len(groups)) as pool:
                futures = [pool.submit(work, group) for group in groups]
                try:
                    for future in wait(futures, return_when="FIRST_EXCEPTION").done:
                        future.result()
                except BaseException:
                    stop = True
                    for host in self.hosts:
                        host.machine.interrupt()
                    raise
        return replace(rundir.read(self.writer.path), lost=self.lost)


def run(
    file: Path,
    *,
    out: Path | None = None,
    inventory: Path | None = None,
    limit: str | None = None,
    local: bool = False,
    count_instructions: bool = False,
    lab_kernel: Path | str = "lab",
    resume: bool = False,
    shard: bool = False,
    confirm: Confirm | None = None,
    become_password: str | None = None,
    through_repeat: int | None = None,
    until: float = math.inf,
) -> rundir.Run:
    """Run an experiment file and return its results. Failed trials are results, not errors.

    `prepared` and `Ready.run` explain the arguments.
    """
    with prepared(
        file,
        out=out,
        inventory=inventory,
        limit=limit,
        local=local,
        count_instructions=count_instructions,
        lab_kernel=lab_kernel,
        resume=resume,
        shard=shard,
        confirm=confirm,
        become_password=become_password,
    ) as ready:
        try:
            return ready.run(through_repeat, until)
        finally:
            progress.say(f"Results are in {ready.writer.path}")


@contextmanager
def prepared(
    file: Path,
    *,
    out: Path | None = None,
    inventory: Path | None = None,
    limit: str | None = None,
    local: bool = False,
    count_instructions: bool = False,
    lab_kernel: Path | str = "lab",
    resume: bool = False,
    shard: bool = False,
    confirm: Confirm | None = None,
    become_password: str | None = None,
    check: Callable[[Host], object] = id,
) -> Iterator[Ready]:
    """Do all that comes before the first trial. Every refusal comes before there is a directory.

    `lab_kernel` is the flavor or the bzImage that the lab VM boots. `confirm` is asked before a
    drive with someone else's data is erased; without it, that is refused. With `resume`, a
    directory that does not exist yet is begun. `check` may refuse a host for reasons of its own.
    """
    check_flags(bool(inventory), bool(limit), local, count_instructions, shard)
    file = locate(file)
    experiment = schema.load(file)
    job = Job(planner.make(experiment, counted=count_instructions))
    if not resume:  # Said once is enough, and `reproduce` trims its own matrices.
        exclusions.warn(experiment)
    out = out or (resuming.latest_directory if resume else new_directory)(job.plan.name)
    with ExitStack() as stack:
        found: list[Machine]
        if inventory:
            specs = inventories.load(inventory, limit, become_password)
            found = [machines.Server(spec, job.plan, inventory) for spec in specs]
        elif local:
            specs = [replace(inventories.LOCALHOST, become_password=become_password)]
            found = [machines.Server(specs[0], job.plan, None)]
        else:
            specs = []
            runnable = [needs for needs in job.needs if not job.ruled_out(needs)]
            found = [machines.Lab(job.plan, runnable, lab_kernel)]
        names = [machine.name for machine in found]
        secrets = inputs.secrets(file, inventory, specs)
        writer = earlier = None
        resuming.check_attached(out)
        if resume and (out / "run.json").exists():
            resuming.check_method(out)
            stored = rundir.read(out)
            moved = resuming.relocated(stored, job.plan, file.parent)
            sources = resuming.check(moved, job, names, secrets)
            writer, earlier = stack.enter_context(Writer(out, secrets.passwords)), rundir.read(out)
            if moved.plan != stored.plan:
                writer.add_file("plan.json", json.dumps(moved.plan.to_json()))
        else:
            check_unused(out)
            sources = inputs.gather(job, secrets)
        job = stack.enter_context(inputs.frozen(job, sources))
        for machine in found:
            stack.callback(machine.close)
        where = f"{out.resolve()} on {socket.gethostname()}"
        owner = Owner(where, _command_line(), resumed=bool(earlier))
        listed = permission.beyond_limit(inventory, limit)
        hosts, lost = _admit(found, listed, job, owner, confirm, earlier, stack)
        for host in hosts:
            check(host.host)
        if not writer:
            divided = _divide(job, hosts, names) if shard else None
            writer = Writer.create(
                out,
                experiment.source,
                job.plan,
                names,
                shards=divided,
                inputs=job.inputs(),
                passwords=secrets.passwords,
            )
            stack.enter_context(writer)
        for host in hosts:
            host.attach(writer)
        yield Ready(job, writer, hosts, lost)


def succeeded(result: rundir.Run) -> bool:
    return not (
        result.missing
        or result.lost
        or any(record.status == "failed" for record in result.records)
        or any(outcome.holds is False for outcome in expectations.check(result))
    )


def _command_line() -> str:
    """Return our own. That of a script which calls us may hold anything, such as its password."""
    program = Path(sys.argv[0])
    ours = program.name == "hitchhike" or program.parts[-2:] == ("hitchhike", "__main__.py")
    return shlex.join(["hitchhike", *sys.argv[1:]]) if ours else program.name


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


def check_flags(inventory: bool, limit: bool, local: bool, counted: bool, shard: bool) -> None:
    if inventory and local:
        raise InputError("--local and -i both choose hosts", "Give one of them.")
    if limit and not inventory:
        raise InputError("--limit chooses among an inventory's hosts", "Add -i INVENTORY.")
    if shard and not inventory:
        raise InputError("--shard divides among an inventory's hosts", "Add -i INVENTORY.")
    if counted and (inventory or local):
        raise InputError(
            "--count-instructions needs a lab VM of its own", "Leave out -i and --local."
        )


def _admit(
    found: list[Machine],
    listed: list[HostSpec],
    job: Job,
    owner: Owner,
    confirm: Confirm | None,
    earlier: rundir.Run | None,
    stack: ExitStack,
) -> tuple[list[HostRun], list[str]]:
    """Return the hosts that are ready to run, and the names of those that failed."""
    hosts: list[HostRun] = []
    lost: list[str] = []
    for machine in found:
        stored = earlier.provenance(machine.name) if earlier else {}
        hosts.append(HostRun(machine, job, Guard(confirm), owner, stored))
        stack.callback(hosts[-1].close)

    def each(step: Callable[[HostRun], None]) -> None:
        for host in list(hosts):
            try:
                step(host)
            except (HostError, CommandError) as error:
                _give_up(host.name, error, lost, alone=len(found) == 1)
                hosts.remove(host)
        if not hosts:
            raise HostError("no host could be reached")

    connected: dict[str, Host] = {}

    def connect(run: HostRun) -> None:
        host = run.machine.boot(None)
        if "boot_id" in host.facts:
            connected[run.name] = host

    each(connect)
    each(lambda host: host.guard.heed(host.machine.boot(None), connected.values(), listed))
    locked: set[str] = set()
    each(lambda host: host.inspect(locked))
    reasons = list(dict.fromkeys(host.reason(index) for host in hosts for index in host.skips))
    if all(len(host.skips) == len(job.needs) for host in hosts):
        raise RefusedError(reasons[0])
    for reason in reasons:
        progress.say("Skipping: " + reason.replace("\n", "\n  "))
    each(HostRun.equip)
    return hosts, lost


def _divide(job: Job, hosts: list[HostRun], names: list[str]) -> dict[str, list[int]]:
    seconds = [schedule.trial_seconds(needs) for needs in job.needs]
    kinds = {host.name: host.kind for host in hosts}
    if len(set(kinds.values())) > 1:
        progress.say("The hosts differ in CPU, kernel or drives. Each kind runs the whole matrix.")
    divided = shards.divide(job.plan, seconds, kinds)
    return {name: divided.get(name, []) for name in names}


def _by_machine(hosts: list[HostRun]) -> list[list[HostRun]]:
    """Two names for one machine take turns."""
    groups: dict[str, list[HostRun]] = {}
    for host in hosts:
        groups.setdefault(host.machine_id, []).append(host)
    return list(groups.values())


def _give_up(name: str, error: HitchhikeError, lost: list[str], *, alone: bool) -> None:
    """Let the other hosts go on. This one's trials then show as missing."""
    if alone:
        raise error
    lost.append(name)
    progress.say(f"Error: {error}")
