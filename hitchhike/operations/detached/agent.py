"""The host's side of a detached run. It may be started again at any point, and goes on from there.

Only the runner's own dependencies are on the host: nothing here may import the planner or pandas.
"""

import json
import math
import os
import platform
import shutil
import signal
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hitchhike.hosts.guard import Guard, Terms
from hitchhike.hosts.host import BOOT_PROGRAM, Host, connect
from hitchhike.hosts.inventory import DeviceSpec, HostSpec
from hitchhike.model import progress
from hitchhike.model.errors import HitchhikeError, KernelError
from hitchhike.operations.detached.order import Order, State, removal
from hitchhike.results import rundir
from hitchhike.results.writer import Writer
from hitchhike.runner.fleet import admitted
from hitchhike.runner.host_run import Owner
from hitchhike.runner.job import Job, Staged
from hitchhike.runner.machine import Machine
from hitchhike.runner.schedule import Boot

_MOST_IDLE_STARTS = 3


class Agent(Machine):
    """The machine that it runs on. A change of kernel ends this process, and begins another."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._order = order = Order(**json.loads((folder / "order.json").read_bytes()))
        self._state = State(**json.loads((folder / "state.json").read_bytes()))
        devices = {name: DeviceSpec(**entry) for name, entry in order.host["devices"].items()}
        self._spec = replace(HostSpec(**order.host), devices=devices, local=True)
        self._runs = [folder / "runs" / str(number) for number in range(len(order.runs))]
        self._kernels: dict[str, dict[str, Any]] = {}
        terms = replace(Terms(**order.terms), written=self._state.written)
        self._guard = Guard(terms=terms, on_change=lambda: self._state.save(folder))
        super().__init__(self._spec.name)

    def carry_on(self) -> None:
        state = self._state
        state.phase, state.pid = "running", os.getpid()
        state.starts = [*state.starts[-50:], self._recorded()]
        state.save(self._folder)
        if self._order.service:
            if Path(BOOT_PROGRAM).exists():
                self.boot(None).run([BOOT_PROGRAM, "accept"], root=True)
            # Else the first trial would share the machine with the rest of the boot.
            self.boot(None).run("timeout 600 systemctl is-system-running --wait || :", timeout=700)
        try:
            if not state.ending and not self._cancelled():
                self._check_for_crash_loop()
                self._run_all()
        except KeyboardInterrupt:
            if not self._cancelled():
                return  # The host is shutting down, and will start us again.
        except HitchhikeError as error:
            progress.say(f"Error: {error}")
            state.ending, state.error = "failed", str(error)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        state.ending = state.ending or ("cancelled" if self._cancelled() else "finished")
        state.save(self._folder)
        self._end()

    def build(self, boot: Boot) -> dict[str, Any]:
        built = self._kernels.get(boot.kernel or "", {})
        if "error" in built:
            raise KernelError(built["error"])
        return built

    def boot(self, boot: Boot | None) -> Host:
        self._host = self._host or self._stack.enter_context(connect(self._spec))
        if boot and self.restarts(boot):
            release = self._kernels[str(boot.kernel)]["release"]
            if self._state.tried.get(release) == self._recorded():
                self._state.failed.append(release)
                self._state.save(self._folder)
                raise KernelError(self._failure(boot, release))
            self._reboot(release, self._recorded())
        return self._host

    def restarts(self, boot: Boot) -> bool:
        built = self._kernels.get(boot.kernel or "", {})
        return bool(built) and built.get("release") != platform.release()

    def _failure(self, boot: Boot, release: str) -> str:
        return f"the kernel {boot.kernel} ({release}) did not boot, or did not last for one trial"

    def _reboot(self, release: str, mark: int) -> None:
        self._state.tried[release] = mark
        self._state.save(self._folder)
        progress.say(f"Rebooting into {release}")
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.boot(None).run([BOOT_PROGRAM, "once", release], root=True)
        signal.pause()

    def _cancelled(self) -> bool:
        return (self._folder / "cancel").exists()

    def _recorded(self) -> int:
        return sum((run / rundir.JOURNAL).read_bytes().count(b"\n") for run in self._runs)

    def _check_for_crash_loop(self) -> None:
        starts = self._state.starts
        if starts.count(starts[-1]) > _MOST_IDLE_STARTS + len(self._state.tried):
            raise HitchhikeError(
                "the host keeps restarting without finishing a trial", "See its kernel log."
            )

    def _run_all(self) -> None:
        """Give every run one repeat before any gets two."""
        repeats = max(rundir.read(run).plan.repeat for run in self._runs)
        for through in range(1, repeats + 1) if len(self._runs) > 1 else [repeats]:
            for path, details in zip(self._runs, self._order.runs, strict=True):
                self._run(rundir.read(path), details, through)

    def _run(self, stored: rundir.Run, details: dict[str, Any], through: int) -> None:
        left = (self._order.until or math.inf) - time.time()
        until = time.monotonic() + left
        if not stored.left(self.name, through) or left < 0:
            return
        self._kernels = {
            name: {"error": self._failure(Boot(name), built["release"])}
            if built.get("release") in self._state.failed
            else built
            for name, built in details["kernels"].items()
        }
        job = Job(stored.plan, Staged(**details["staged"]))
        owner = Owner(self._order.owner, command="", resumed=True)
        with (
            Writer(stored.path) as writer,
            admitted(job, [self], owner, lambda: self._guard, stored) as fleet,
        ):
            fleet.attach(writer)
            # What failed is not tried again, or a bad trial would come round at every boot.
            fleet.run(through, until, retry=())

    def _end(self) -> None:
        state, home = self._state, self._order.began_on
        if platform.release() != home and state.tried and state.tried.get(home) != -1:
            self._reboot(home, -1)
        if self._order.service:
            self.boot(None).run(removal(str(self._folder)), root=True, check=False)
        self.close()  # Frees the lock.
        assert state.ending
        state.phase = state.ending
        progress.say(f"The run has ended: {state.phase}.")
        for name in ("python", "uploads"):
            shutil.rmtree(self._folder / name, ignore_errors=True)
        state.save(self._folder)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Agent(Path(sys.argv[1]))) as agent, suppress(KeyboardInterrupt):
        agent.carry_on()


if __name__ == "__main__":
    main()
