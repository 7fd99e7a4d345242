"""The fabric transport. OpenSSH resolves the settings: fabric misreads much of ssh_config."""

import logging
import select
import shlex
import socket
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import fabric
import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from hitchhike.hosts import transport
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.errors import HostError, InputError, RefusedError
from hitchhike.model.trial import Output

_CONNECT_SECONDS = 60
_LOST = (paramiko.SSHException, EOFError, OSError)

Settings = dict[str, list[str]]

# paramiko logs a traceback for each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class SshTransport:
    def __init__(self, spec: HostSpec) -> None:
        self._name = spec.name
        retry = f"Check that this works without a prompt: {shlex.join(command(spec))} true"
        self._connection = _connection(spec, _resolve(spec))
        try:
            self._connection.open()
        except paramiko.BadHostKeyException:
            raise HostError(
                "its host key is not the one in known_hosts", retry, place=spec.name
            ) from None
        except (*_LOST, ValueError) as error:
            self._connection.close()
            raise HostError(f"cannot connect: {error}", retry, place=spec.name) from None
        self._connection.transport.set_keepalive(15)
        if isinstance(sock := self._connection.transport.sock, socket.socket):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def execute(self, line: str, timeout: float, data: bytes | None) -> Output:
        try:
            with self._connection.transport.open_session(timeout=_CONNECT_SECONDS) as channel:
                channel.settimeout(timeout)
                channel.exec_command(line)
                if data is not None:
                    channel.sendall(data)
                    channel.shutdown_write()
                try:
                    result = _collect(channel, timeout)
                except BaseException:
                    with suppress(*_LOST):
                        channel.shutdown_write()
                        _collect(channel, transport.GRACE_SECONDS)
                    raise
        except TimeoutError:
            raise
        except _LOST as error:
            raise self._lost(str(error)) from None
        # paramiko gives -1 both for death by a signal and for a channel that broke.
        if result.exit_code == -1 and not self._connection.is_connected:
            raise self._lost("it closed in the middle of a command")
        return result

    def _lost(self, detail: str) -> HostError:
        return HostError(
            f"the connection was lost: {detail}", "Check that the host is up.", place=self._name
        )

    def close(self) -> None:
        with suppress(*_LOST):
            self._connection.close()


def command(spec: HostSpec, *flags: str) -> list[str]:
    """Return the OpenSSH command that logs in to a host."""
    return ["ssh", *flags, *spec.ssh_options, "--", spec.address]


def _collect(channel: paramiko.Channel, timeout: float) -> Output:
    deadline = time.monotonic() + timeout
    stdout, stderr = bytearray(), bytearray()
    while True:
        ended = channel.eof_received or channel.closed
        while channel.recv_ready():
            stdout += channel.recv(1 << 16)
        while channel.recv_stderr_ready():
            stderr += channel.recv_stderr(1 << 16)
        remaining = deadline - time.monotonic()
        if ended and channel.status_event.wait(max(remaining, 0)):
            return transport.output(channel.exit_status, bytes(stdout), bytes(stderr))
        if remaining <= 0:
            raise TimeoutError
        select.select([channel], [], [], min(remaining, 1))


def _resolve(spec: HostSpec) -> Settings:
    try:
        done = subprocess.run(command(spec, "-G", "-T"), capture_output=True, text=True)
    except FileNotFoundError:
        raise RefusedError(
            "ssh is missing", "Install it with: sudo apt-get install openssh-client"
        ) from None
    if done.returncode:
        raise InputError(done.stderr.strip(), "Correct its SSH settings.", place=spec.name)
    settings: Settings = defaultdict(list)
    for line in done.stdout.splitlines():
        name, _, value = line.partition(" ")
        settings[name].append(value)
    return settings


def _connection(spec: HostSpec, settings: Settings) -> fabric.Connection:
    host, port = settings["hostname"][0], int(settings["port"][0])
    keys = [Path(name).expanduser() for name in settings["identityfile"]]
    connection = fabric.Connection(
        host,
        user=settings["user"][0],
        port=port,
        config=fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True),
        gateway=_proxy(spec, settings),
        connect_timeout=_CONNECT_SECONDS,
        connect_kwargs={
            "key_filename": [str(key) for key in keys if key.is_file()],
            "look_for_keys": False,
            "allow_agent": settings["identityagent"] != ["none"],
            "banner_timeout": _CONNECT_SECONDS,
            "auth_timeout": _CONNECT_SECONDS,
        },
    )
    name = host if port == 22 else f"[{host}]:{port}"
    for key in _known_keys(next(iter(settings["hostkeyalias"]), name), settings):
        connection.client.get_host_keys().add(name, key.get_name(), key)
    if settings["stricthostkeychecking"][0] not in ("false", "no", "accept-new"):
        connection.client.set_missing_host_key_policy(paramiko.RejectPolicy())
    return connection


def _known_keys(name: str, settings: Settings) -> list[paramiko.PKey]:
    keys = []
    for listed in settings["userknownhostsfile"] + settings["globalknownhostsfile"]:
        # ssh -G joins several files with spaces, and does not quote one that has a space.
        for file in [listed] if Path(listed).is_file() else listed.split():
            lookup = ["ssh-keygen", "-q", "-F", name, "-f", str(Path(file).expanduser())]
            for line in subprocess.run(lookup, capture_output=True, text=True).stdout.splitlines():
                with suppress(InvalidHostKey, paramiko.SSHException):
                    if not line.startswith(("#", "@")) and (entry := HostKeyEntry.from_line(line)):
                        keys.append(entry.key)
    return keys


def _proxy(spec: HostSpec, settings: Settings) -> str | None:
    host, port, user = (settings[name][0] for name in ("hostname", "port", "user"))
    if settings["proxycommand"]:
        line = settings["proxycommand"][0]
        return line.replace("%h", host).replace("%p", port).replace("%r", user)
    if not settings["proxyjump"]:
        return None
    earlier, _, last = settings["proxyjump"][0].rpartition(",")
    options = spec.ssh_options
    config = options[options.index("-F") :][:2] if "-F" in options else ()
    hops = ("-J", earlier) if earlier else ()
    jump = ["ssh", "-oBatchMode=yes", *config, *hops, "-W", f"[{host}]:{port}", f"ssh://{last}"]
    return shlex.join(jump)
