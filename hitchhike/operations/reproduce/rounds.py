"""Running a reproduction's steps: every one gets a repeat before any gets the next."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hitchhike.model import progress
from hitchhike.model.errors import HostError
from hitchhike.model.trial import Status
from hitchhike.model.units import format_duration
from hitchhike.operations import run as running
from hitchhike.operations.detached.start import start
from hitchhike.operations.reproduce.preparation import Prepared, Step
from hitchhike.results import rundir


class _OutOfTime(KeyboardInterrupt):
    """Ends a run as Ctrl-C does: the host is put back, and the run can be resumed."""


def go_through(prepared: Prepared, budget: float | None = None) -> bool:
    """Run the steps, for at most `budget` seconds. Returns whether every host stayed up."""
    rounds = _Rounds(prepared, time.monotonic() + (math.inf if budget is None else budget))
    with suppress(_OutOfTime), _alarm(budget):
        if rounds.run():
            return not (rounds.lost or rounds.crashed)
    progress.say("The budget is spent. To go on, add --resume.")
    return not (rounds.lost or rounds.crashed)


def hand_over(prepared: Prepared, budget: float | None = None) -> bool:
    """Have the hosts go through the steps alone. Returns whether every host took them."""
    requests = [step.request for step in prepared.steps]
    _, lost = start(requests, prepared.where, prepared.directory, budget)
    return not lost


class _Rounds:
    def __init__(self, prepared: Prepared, until: float) -> None:
        self._prepared, self._until = prepared, until
        self._steps = list(prepared.steps)
        self.lost: set[str] = set()
        self.crashed = False

    def run(self) -> bool:
        """Return whether there was time for everything."""
        last = max(step.repeat for step in self._steps)
        for number in range(1, last + 1):
            steps = [step for step in self._steps if number <= step.repeat]
            for place, step in enumerate(steps):
                if time.monotonic() >= self._until:
                    return False
                if self._lacks(step, number, retry=True):
                    ahead = sum(s.left(number - (at >= place)) for at, s in enumerate(steps))
                    left = format_duration(min(ahead, self._until - time.monotonic()))
                    title = f"{step.name} ({place + 1} of {len(steps)})"
                    progress.say(f"Round {number} of {last}: {title}, about {left} left in all")
                    self._run(step, number)
            if any(self._lacks(step, number, retry=False) for step in steps if step in self._steps):
                return False
        return True

    def _lacks(self, step: Step, number: int, *, retry: bool) -> bool:
        """Return whether a step has trials to run up to a repeat."""
        if not rundir.exists(step.directory):
            return True
        run = rundir.read(step.directory)
        hosts = [h for h in run.hosts if h in self._prepared.names and h not in self.lost]
        # A host may have gained what it lacked. The lab VM has not, and a boot is dear.
        again: list[Status] = ["failed"] if self._prepared.where.own_lab else ["failed", "skipped"]
        retried = (trial for host in hosts if retry for trial in run.left(host, number, again))
        unrecorded = any(run.left(host, number) for host in hosts)
        return unrecorded or any(trial.repeat == number for trial in retried)

    def _run(self, step: Step, number: int) -> None:
        try:
            with running.prepared(step.request, self._prepared.where) as fleet:
                self.lost.update(fleet.run(number, self._until).lost)
        except HostError as error:
            if not self._prepared.where.own_lab:
                raise
            # The next step boots a new VM.
            progress.say(f"Error: {error}")
            self._steps.remove(step)
            self.crashed = True


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    """Stop what outlasts its estimate, as generating a large graph does."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
