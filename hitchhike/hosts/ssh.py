"""The fabric transport. OpenSSH makes, verifies and authenticates the connection beneath it.

One `ssh` holds the connection, and each session is another that asks it through a control socket.
"""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import fabric

from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.tether import Tether
from hitchhike.hosts.transport import Channel, Process
from hitchhike.model.errors import HitchhikeError, HostError, InputError, RefusedError

KEEPALIVE_SECONDS = 15
SILENT_SECONDS = 120
"""How long a host may leave a question unanswered before it counts as lost."""
_LOGIN_SECONDS = 180
_ASKPASS = Path(__file__).with_name("scripts") / "askpass.sh"
_BAD_SETTING = re.compile(
    r"(?m)^(command-line|usage:|Bad (?!packet)|Can't open user config|.* bad configuration options"
    r"|.* contains invalid characters)"
)


def command(spec: HostSpec, *flags: str) -> list[str]:
    """Return the OpenSSH command that logs in to a host. An -o among `flags` beats the user's."""
    return [spec.ssh_program, *flags, *spec.ssh_options, "--", spec.address]


class SshTransport:
    def __init__(self, spec: HostSpec) -> None:
        self._connection = Connection(spec)
        self._connection.open()

    def open(self, line: str) -> Channel:
        session = self._connection.create_session()
        session.exec_command(line)
        return session

    def close(self) -> None:
        self._connection.close()


class Connection(fabric.Connection):  # type: ignore[misc]
    """Has fabric's `run` and `sudo`, but no SFTP or forwarding, which need paramiko's transport."""

    # fabric would take an attribute that the class lacks for a configuration value.
    _spec: HostSpec = HostSpec("")
    _master: Tether | None = None

    def __init__(self, spec: HostSpec) -> None:
        # Lazy, or fabric would read the ssh configuration too.
        super().__init__("host", user="user", config=fabric.Config(lazy=True))
        self._spec = spec

    @property
    def is_connected(self) -> bool:
        if not self._master:
            return False
        check = self.through_master("-O", "check")
        return not subprocess.run(check, stdin=subprocess.DEVNULL, capture_output=True).returncode

    def open(self) -> None:
        """Log in. A connection that was lost stays so, as the host has undone our changes."""
        if self._master:
            return
        if not shutil.which("ssh"):
            raise RefusedError(
                "ssh is missing", "Install it with: sudo apt-get install openssh-client"
            )
        self._master = Tether()
        try:
            _log_in(self._spec, self._master)
        except BaseException:
            self.close()
            raise

    def create_session(self) -> "Session":
        self.open()
        return Session(self)

    def close(self) -> None:
        master, self._master = self._master, None
        if master:
            master.close()

    def through_master(self, *flags: str) -> list[str]:
        """Return an ssh command that uses the connection, and cannot make another in its place."""
        if not self._master:
            raise self.lost()
        socket = str(self._master.folder / "socket")
        return ["ssh", "-F", os.devnull, "-oProxyCommand=false", "-S", socket, *flags, "--", "host"]

    def lost(self) -> HostError:
        detail = "it was closed"
        if self._master and self._master.ended(1):
            detail = "".join(self._master.said().strip().splitlines()[-1:]) or detail
        return HostError(
            f"the connection was lost: {detail}",
            "Check that the host is up.",
            place=self._spec.name,
        )


class Session(Process):
    """A command on the host. It is our Channel, and stands in for paramiko's under fabric."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def exec_command(self, line: str) -> None:
        # The master forwards the agent only if the user's settings say so.
        super().__init__([*self._connection.through_master("-T", "-A"), line])

    def receive(self, timeout: float) -> tuple[bytes, bytes] | None:
        if (received := super().receive(timeout)) is None:
            self.status()
        return received

    def status(self) -> int:
        status = super().status()
        # ssh gives 255 for a connection that broke, but a command may do so too.
        if status == 255 and not self._connection.is_connected:
            raise self._connection.lost()
        return status

    def close(self) -> None:
        super().close()
        self._process.kill()
        self._process.wait()

    def recv(self, size: int) -> bytes:
        return os.read(self._streams[0].fileno(), size)

    def recv_stderr(self, size: int) -> bytes:
        return os.read(self._streams[1].fileno(), size)

    def exit_status_ready(self) -> bool:
        return self._process.poll() is not None

    sendall = Process.send
    shutdown_write = Process.finish
    recv_exit_status = status


def _log_in(spec: HostSpec, master: Tether) -> None:
    socket = master.folder / "socket"
    settings = {
        "ControlMaster": "yes",
        "ControlPersist": "no",
        "RemoteCommand": "none",
        "ServerAliveInterval": KEEPALIVE_SECONDS,
        "ServerAliveCountMax": SILENT_SECONDS // KEEPALIVE_SECONDS,
        "BatchMode": "no" if spec.login_password else "yes",
        "NumberOfPasswordPrompts": 1,
    }
    # A jump host's ssh gets none of our options, but it has no terminal to ask on either.
    environment = {"SSH_ASKPASS_REQUIRE": "never"}
    if spec.login_password:
        environment = {
            "SSH_ASKPASS_REQUIRE": "force",
            "SSH_ASKPASS": str(_ASKPASS),
            "HITCHHIKE_SSH_PASSWORD": spec.login_password,
        }
    *words, _, address = command(spec, "-N", *(f"-o{k}={v}" for k, v in settings.items()))
    # Of several -S, the last counts.
    master.start([*words, "-S", str(socket), "--", address], environment)
    deadline = time.monotonic() + _LOGIN_SECONDS
    while not socket.exists():
        if master.ended(0.005) and not socket.exists():
            raise _failure(spec, master.said())
        if time.monotonic() > deadline:
            raise _failure(spec, f"{master.said()}\nThe login did not end in {_LOGIN_SECONDS} s.")


def _failure(spec: HostSpec, said: str) -> HitchhikeError:
    """Return the error for a login that failed. It omits ssh's options, which may hold secrets."""
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    retry = (
        f"Check that this works without a prompt: ansible -i INVENTORY {spec.name} -m raw -a true"
    )
    if _BAD_SETTING.search(said):
        return InputError(lines[0], "Correct its SSH settings.", place=spec.name)
    if "HOST IDENTIFICATION HAS CHANGED" in said and "verification failed" in said:
        known = re.search(r"Offending .*key in (.*:\d+)", said)
        line = f"the line {known[1]}" if known else "its line from known_hosts"
        remedy = f"Someone may be posing as the host. If it was installed anew, remove {line}."
        return RefusedError("its host key is not the one in known_hosts", remedy, place=spec.name)
    if "verification failed" in said and "revoked" in said.lower():
        return RefusedError("its host key is revoked", "Ask its owner why.", place=spec.name)
    if "Host key verification failed" in said:
        return HostError(
            "cannot connect: its host key is not in known_hosts", retry, place=spec.name
        )
    detail = "\n".join(lines[-3:]) or "ssh ended without a word"
    return HostError(f"cannot connect: {detail}", retry, place=spec.name)
