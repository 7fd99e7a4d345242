"""Booting the lab machine, for the length of one operation or until `lab down`."""

import json
import os
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hitchhike.builds import cache, system
from hitchhike.hosts.inventory import HostSpec, from_variables
from hitchhike.lab import qemu
from hitchhike.lab.qemu import Machine
from hitchhike.model import progress
from hitchhike.model.errors import HostError

NAME = "lab"
_BOOT_SECONDS = 300
_READY = "The lab is ready"

Variables = dict[str, Any]
"""The lab's entry in an Ansible inventory."""


@dataclass(frozen=True)
class Guest:
    variables: Variables
    console: Path
    pid: int

    @property
    def spec(self) -> HostSpec:
        return from_variables(NAME, self.variables)

    def last_words(self) -> str:
        """Return what to add to the message about its loss."""
        whole = self.console.read_text(errors="replace").partition(_READY)[2].strip()
        return "\n".join(["\nThe end of its console:", *whole.splitlines()[-30:]]) if whole else ""


@contextmanager
def started(machine: Machine) -> Iterator[Guest]:
    """Boot a machine of our own, which ends with the block, or with this thread if it is killed."""
    with tempfile.TemporaryDirectory(prefix="hitchhike-lab-") as scratch:
        process, variables = _boot(machine, Path(scratch), tied=True)
        try:
            yield Guest(variables, Path(scratch) / "console.log", process.pid)
        finally:
            _kill(process)


@contextmanager
def running(machine: Machine) -> Iterator[HostSpec]:
    """The same, for those who only connect to it."""
    with started(machine) as guest:
        try:
            yield guest.spec
        except HostError as error:
            error.cause += guest.last_words()
            raise


def up(machine: Machine) -> None:
    """Boot the machine that outlives us, unless it is running."""
    with cache.locked("lab-vm"):
        if current():
            return
        state = cache.folder("lab-vm")
        process, variables = _boot(machine, state, tied=False)
        try:
            identity = {"pid": process.pid, "started": _start_time(process.pid)}
            (state / "vm.partial").write_text(json.dumps(identity | {"variables": variables}))
            (state / "vm.partial").replace(state / "vm.json")
        except BaseException:
            _kill(process)
            raise


def current() -> Variables | None:
    """Return the variables of the machine that `up` started, if it still runs."""
    state = _state()
    return state["variables"] if state else None


def down() -> bool:
    """Stop the machine that `up` started, and return whether there was one."""
    with cache.locked("lab-vm"):
        if not (state := _state()):
            return False
        with suppress(ProcessLookupError):
            os.kill(state["pid"], signal.SIGKILL)
        while _state():
            time.sleep(0.05)
        return True


def _state() -> dict[str, Any] | None:
    try:
        state: dict[str, Any] = json.loads((cache.folder("lab-vm") / "vm.json").read_text())
    except (FileNotFoundError, ValueError):
        return None
    # The start time tells our QEMU from a later process that was given its id.
    return state if state["started"] and _start_time(state["pid"]) == state["started"] else None


def _start_time(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    state, threads, started = fields[0], fields[17], fields[19]
    # The first thread is a zombie before the last has closed the forwarded port.
    return None if (state, threads) == ("Z", "1") else f"{boot}+{started}"


def _kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _boot(
    machine: Machine, state: Path, *, tied: bool
) -> tuple[subprocess.Popen[bytes], Variables]:
    try:
        return _boot_once(machine, state, tied=tied)
    except HostError:
        # With several CPUs, QEMU 7.2 now and then seems to run code that was just patched away.
        if machine.cpus == 1 or b"Oops: int3" not in (state / "console.log").read_bytes():
            raise
        return _boot_once(machine, state, tied=tied)


def _boot_once(
    machine: Machine, state: Path, *, tied: bool
) -> tuple[subprocess.Popen[bytes], Variables]:
    console, port = state / "console.log", _free_port()
    variables = _variables(machine, state, port)
    command = qemu.command(machine, port)
    with console.open("wb") as log:
        # In a session of its own, so that Ctrl-C leaves us a guest to clean up in.
        process = subprocess.Popen(
            system.tied(command, "KILL") if tied else command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        with progress.step("Booting the lab VM" + " to count instructions" * machine.counted):
            _await_ready(process, console, machine)
        if machine.counted:
            qemu.put_drives_first(process.pid)
    except BaseException:
        _kill(process)
        raise
    return process, variables


def _await_ready(process: subprocess.Popen[bytes], console: Path, machine: Machine) -> None:
    deadline = time.monotonic() + _BOOT_SECONDS
    while _READY not in console.read_text(errors="replace"):
        if process.poll() is not None or time.monotonic() > deadline:
            kept = cache.folder("logs") / "lab-console.log"
            kept.write_bytes(console.read_bytes())
            cause = system.tail(console, 60).partition("Call Trace:")[0].splitlines()[-8:]
            raise HostError(
                "\n".join(["the lab VM did not boot:", *cause]),
                f"Is {machine.kernel} a lab kernel? The whole console is in {kept}",
            )
        time.sleep(0.05)


def _variables(machine: Machine, state: Path, port: int) -> Variables:
    known_hosts = state / "known_hosts"
    known_hosts.write_text(f"[127.0.0.1]:{port} {(machine.root / 'host_key.pub').read_text()}")
    options = ["-F", "/dev/null", f'-oUserKnownHostsFile="{known_hosts}"', "-oIdentityAgent=none"]
    return {
        "ansible_host": "127.0.0.1",
        "ansible_port": port,
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(machine.root / "client_key"),
        "ansible_ssh_common_args": shlex.join(options),
        "hitchhike_devices": {
            name: {"id": serial, "erase": True} for name, serial in qemu.DRIVES.items()
        },
    }
