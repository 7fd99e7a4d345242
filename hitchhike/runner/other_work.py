"""The CPU time that other programs take during a trial, which host-wide figures would count.

Ours are the processes that descend from our shells, and those above them, such as sshd. Kernel
threads and interrupts count as ours too, since nothing tells for whom they work.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hitchhike.hosts import proc
from hitchhike.hosts.host import Host

# All builtins, as starting a program is slow in the lab. Kernel threads are those without memory.
_LINE = (
    'read -r v _ </proc/uptime; echo "$v"; read -r v </proc/stat; echo "$v"; '
    'for f in /proc/[0-9]*; do read -r v _ <"$f/statm" && [ "$v$f" = 0/proc/2 -o "$v" != 0 ] && '
    'read -r v <"$f/stat" && printf "%s\\n" "$v"; done 2>/dev/null'
)
_STAT = re.compile(r"^(\d+) \((.*)\) \S ((?:-?\d+ ){19})", re.MULTILINE)
_KERNEL_THREAD = 0x00200000

MOST_SHARE = 0.05
"""Of the host's busy time. Less than this is tolerated, and so is less than either of the next."""
MOST_CORES = 0.02
MOST_TICKS = 3


class Process(NamedTuple):
    name: str
    parent: int
    born: int
    own: int
    """Its ticks in user and kernel mode."""
    reaped: int
    """Those of its children that have ended."""


@dataclass(frozen=True)
class Census:
    seconds: float
    user_ticks: int
    """Of the whole host."""
    processes: dict[int, Process]
    complete: bool
    """False in a container, or wherever else /proc hides processes."""

    def lineage(self, pid: int) -> Iterator[int]:
        """Yield a process and its ancestors."""
        for _ in self.processes:  # Bounded, as a pid may be reused while the list is read.
            if pid not in self.processes:
                return
            yield pid
            pid = self.processes[pid].parent


def parse(text: str) -> Census:
    processes, complete = {}, False
    for pid, name, rest in _STAT.findall(text):
        fields = [int(field) for field in rest.split()]
        if fields[5] & _KERNEL_THREAD:
            complete = True
        else:
            own, reaped = sum(fields[10:12]), sum(fields[12:14])
            processes[int(pid)] = Process(name, fields[0], fields[18], own, reaped)
    host = proc.cpu_ticks(text)["cpu"]
    return Census(float(text.split()[0]), host["user"] + host["nice"], processes, complete)


def take(host: Host, *, root: bool) -> Census:
    return parse(host.evaluate(_LINE, root=root))


@dataclass(frozen=True)
class Others:
    ticks: int
    seconds: float
    chief: str | None
    """The program that took the most."""

    @property
    def cores(self) -> float:
        return self.ticks / proc.TICKS_A_SECOND / max(self.seconds, 0.01)

    def note(self, busy_cores: float) -> str | None:
        """Return why host-wide figures cannot be ours, if they cannot."""
        if self.ticks <= MOST_TICKS or self.cores <= max(MOST_CORES, MOST_SHARE * busy_cores):
            return None
        chief = f", most of it under {self.chief}" if self.chief else ""
        return f"the CPU columns are empty: the host was busy with other work{chief}"


def between(
    before: Census, after: Census, shells: Collection[int], adopt_since: float | None = None
) -> Others:
    """With `adopt_since`, services and orphans that began after that uptime are ours too.

    That is for a user's program, whose set-up may start a server.
    """
    ours, theirs, strangers = _split(after, shells, adopt_since)
    ours_before, theirs_before, _ = _split(before, shells, adopt_since)
    # A process that ends takes its ticks with it, unless another program's process waits for it.
    # That must not hide what the living have used.
    living = sum(_used(before.processes.get(pid), after.processes[pid]) for pid in strangers)
    ticks = max(theirs.total() - theirs_before.total(), living)
    chief = next((name for name, _ in (theirs - theirs_before).most_common(1)), None)
    # All that can be known of hidden processes: time in user mode that ours cannot have taken.
    hidden = after.user_ticks - before.user_ticks - (ours - ours_before)
    if not after.complete and hidden > ticks + MOST_TICKS:
        ticks, chief = hidden, None
    return Others(ticks, after.seconds - before.seconds, chief)


def _used(before: Process | None, after: Process) -> int:
    return after.own - (before.own if before and before.born == after.born else 0)


def _split(
    census: Census, shells: Collection[int], adopt_since: float | None
) -> tuple[int, Counter[str], list[int]]:
    """Return our ticks so far, those of other programs by name, and those programs' processes."""
    above = {pid for shell in shells for pid in census.lineage(shell)}
    roots, reapers = set(shells), set()
    if adopt_since is not None:
        reapers = {pid for pid, p in census.processes.items() if pid == 1 or p.name == "systemd"}
        born = round(adopt_since * proc.TICKS_A_SECOND)
        roots |= {n for n, p in census.processes.items() if p.parent in reapers and p.born >= born}
    ours, theirs, strangers = 0, Counter[str](), []
    for pid, process in census.processes.items():
        if pid in reapers or not roots.isdisjoint(census.lineage(pid)):
            ours += process.own + process.reaped
        elif pid in above:
            ours += process.own
            theirs[process.name] += process.reaped
        else:
            theirs[process.name] += process.own + process.reaped
            strangers.append(pid)
    return ours, theirs, strangers
