"""A connected host: commands, files, facts and its lock, over either transport."""

import shlex
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from hitchhike.hosts import devices, shell, transport
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.facts import Facts
from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.shell import Promise, Shell
from hitchhike.hosts.transport import LocalTransport, Transport
from hitchhike.model import method, paths, progress
from hitchhike.model.errors import CommandError, DeadlineError, HostError, InputError, RefusedError
from hitchhike.model.trial import Output
from hitchhike.model.units import format_duration

LAB_MARK = "hitchhike_lab=1"
"""On the kernel command line of the lab VM, however it is reached."""

DETACHED = "/var/lib/hitchhike/detached"
"""Where a detached run lives. Its `owner` file holds the host between its boots."""

HELD = "/var/lib/hitchhike/held"
"""Stands in for the lock while its owner reboots the host. `provision.boot.hold` writes it."""

BOOT_PROGRAM = "/usr/local/sbin/hitchhike-boot"
"""Changes a provisioned host's kernel."""

Command = str | Sequence[str]
"""An argument list, or a line of shell."""


def script(name: str) -> list[str]:
    return shell.script(__file__, name)


def fields(output: Output) -> dict[str, str]:
    """Return the name=value lines that a script printed, less those with no value."""
    pairs = (line.partition("=") for line in output.stdout.splitlines())
    return {name: value for name, _, value in pairs if value}


def _words(command: Command) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else list(command)


def _shown(command: Command) -> str:
    if isinstance(command, str):
        return command
    is_script = list(command[:2]) == ["sh", "-c"] and "\n" in command[2]
    return shlex.join(command[3:] if is_script else command)


class Host:
    def __init__(self, spec: HostSpec, transport: Transport) -> None:
        self.spec = spec
        self.name = spec.name
        self._transport = transport
        self._shells: dict[bool, Shell] = {}
        """By whether it runs under sudo."""
        self._claim: tuple[str, bool] | None = None
        self._interrupted = threading.Event()

    def run(
        self,
        command: Command,
        *,
        check: bool = True,
        timeout: float = 120,
        root: bool = False,
        data: bytes | Iterable[bytes] | None = None,
        folder: str = ".",
    ) -> Output:
        """Run a command, in `folder` or with `data` on its stdin. The deadline is on our clock."""
        progress.command(_shown(command), self.name)
        with self._deadline(command, timeout):
            if data is None:
                result = self._shell(root).run(_words(command), timeout, folder)
            else:
                chunks = [data] if isinstance(data, bytes) else data
                sudo, password = self._elevation(root)
                result = self._feed([*sudo, *_words(command)], password, chunks, timeout)
        if check:
            self._check(command, result)
        return result

    def read(self, path: str) -> str:
        return self.run(["cat", path]).stdout

    def write(self, path: str, text: str, *, root: bool = False) -> None:
        self.run(f"cat > {shlex.quote(path)}", data=text.encode(), root=root)

    def put(self, source: Path, path: str, *, root: bool = False) -> None:
        """Copy a file to the host, with its mode. It appears whole or not at all."""
        final, partial = shlex.quote(path), shlex.quote(f"{path}.partial")
        status = Path(source).stat()
        steps = [f"cat > {partial}", f"[ $(wc -c < {partial}) = {status.st_size} ]"]
        steps += [f"chmod {status.st_mode & 0o777:o} {partial}", f"mv {partial} {final}"]
        with Path(source).open("rb") as file:
            chunks = iter(lambda: file.read(1 << 20), b"")
            self.run(" && ".join(steps), data=chunks, timeout=600, root=root)

    def promise(
        self, command: Command, *, root: bool = False, timeout: float = 600, folder: str = "."
    ) -> Callable[[], Output]:
        """Return what runs a command. If we are killed or cut off first, the host runs it itself.

        Neither that nor one Ctrl-C stops it half way.
        """
        keeper, promise = self._shell(root), Promise(_words(command), timeout, folder)
        keeper.promise(promise)

        def keep() -> Output:
            with self._deadline(command, timeout):
                return keeper.keep(promise)

        return keep

    @contextmanager
    def undoing(self, what: str, command: Command, *, root: bool = False) -> Iterator[None]:
        """Promise a command for the block's end. Its failure is reported, and hides no other."""
        keep = self.promise(command, root=root)
        try:
            yield
        finally:
            with suppress(HostError):
                try:
                    self._check(command, keep())
                except CommandError as error:
                    progress.say(f"Warning: could not {what}: {error}")

    def claim(self, run: str, *, take_over: bool = False) -> None:
        """Keep other runs off the host until we disconnect.

        With `take_over`, whatever an earlier connection of the same run left going is ended first.
        """
        if self._claim:
            return
        run = " ".join(run.split())
        if (owner := self.facts.detached) not in (None, run):
            raise RefusedError(
                f"another run is using this host: {owner}",
                "Wait for it, or end it with `hitchhike cancel DIR`.",
                place=self.name,
            )
        if (owner := self.facts.held) not in (None, run):
            raise RefusedError(
                f"another run is using this host: {owner}",
                f"Wait for it. If it was stopped, remove {HELD} on the host.",
                place=self.name,
            )
        self._claim = (run, take_over)
        try:
            for elevated in list(self._shells):
                self._lock(elevated)
        except RefusedError:
            self._claim = None
            raise
        if self.facts.held:
            self.run(["rm", "-f", HELD], root=True)

    @property
    def owner(self) -> str | None:
        """The run that has claimed the host through this connection."""
        return self._claim[0] if self._claim else None

    def interrupt(self) -> None:
        """From another thread, raise KeyboardInterrupt in the one that runs commands here."""
        self._interrupted.set()

    @cached_property
    def facts(self) -> Facts:
        return Facts.parse(fields(self.run([*script("facts"), self.spec.prefix])))

    def keep_open(self, path: str, *, root: bool = False) -> Callable[[], Output] | None:
        """Open a device until we disconnect, or return None. A host has one at a time.

        Returns what reads on from where it last stopped, until a read would block or fails.
        """
        if self._shell(root).evaluate(f"command exec 8<{shlex.quote(path)}").exit_code:
            return None
        read = "LC_ALL=C dd iflag=nonblock bs=16k status=none <&8"
        return lambda: self.run(read, root=root, check=False)

    def peek(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the first line of each of these files that can be read. This starts no process."""
        line = f'for f in {shlex.join(paths)}; do v=; read -r v <"$f"; echo "$f=$v"; done'
        return fields(self._shell(False).evaluate(line))

    def evaluate(self, line: str, *, root: bool = False) -> str:
        """Return what a line of builtins prints. This starts no process, and must not block."""
        return self._shell(root).evaluate(line).stdout

    @property
    def shell_pids(self) -> set[int]:
        """The processes on the host from which all our commands descend."""
        return {shell.pid for shell in self._shells.values()}

    def running_kernel(self) -> str:
        """Ask again what `facts.version` holds. This starts no process."""
        return self.evaluate('read -r v </proc/version; echo "$v"').strip()

    @property
    def in_lab(self) -> bool:
        return LAB_MARK in (self.facts.cmdline or "").split()

    @property
    def cache(self) -> str:
        """The folder for what we put on the host and can put there again."""
        if self.spec.local and not self.in_lab:
            return str(paths.cache())
        return f"{self.facts.home}/.cache/hitchhike"

    @property
    def has_root(self) -> bool:
        return self.facts.is_root or self._sudo is not None

    @property
    def has_outdated_tools(self) -> bool:
        """Whether it has tools of ours that measure by another method than this release's."""
        return "reads" in self.facts.tools and self.facts.tools_method != str(method.CURRENT)

    def require_root(self, purpose: str) -> None:
        """Refuse at once if `root=True` would wait for a password that nobody can type."""
        if not self.has_root:
            wants = "refuses the password" if self.spec.become_password else "wants a password"
            raise RefusedError(
                f"root is needed {purpose}, and sudo is missing or {wants}",
                "Give --ask-become-pass, log in as root, or allow sudo without a password.",
                place=self.name,
            )

    def resolve(self, device: str) -> Drive:
        """Find a drive now. Kernel names change between boots, so never keep the answer."""
        identifier = devices.lookup(self.spec, device).id
        found = self.run([*script("drive"), identifier], check=False)
        if found.exit_code:
            raise InputError(
                found.stderr.strip(),
                "Give a name from /dev/disk/by-id, a serial number, or the path of a drive.\n"
                "`hitchhike devices -i INVENTORY` lists them.",
                place=f"{self.name}: {device}",
            )
        return Drive.from_facts(fields(found) | {"id": identifier})

    def counters(self) -> dict[str, int]:
        """Return the kernel's Hitchhike counters."""
        lines = self.read("/sys/kernel/hitchhike/stats").splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}

    def close(self) -> None:
        # The unprivileged shell last: it holds the lock that another run waits for.
        for elevated in sorted(self._shells, reverse=True):
            self._shells.pop(elevated).close()
        self._transport.close()

    @contextmanager
    def _deadline(self, command: Command, timeout: float) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            cause = f"stopped after {format_duration(timeout)}: {_shown(command)}"
            raise DeadlineError(cause, error.args[0], place=self.name) from None

    def _check(self, command: Command, result: Output) -> None:
        if result.exit_code:
            raise CommandError(
                f"exit code {result.exit_code} from: {_shown(command)}\n{result.stderr.strip()}",
                place=self.name,
            )

    @cached_property
    def _sudo(self) -> tuple[list[str], bytes] | None:
        """The words that give root, and what they read first."""
        if not self.run("sudo -n true", check=False).exit_code:
            return ["sudo", "-n"], b""
        if self.spec.become_password is None:
            return None
        # With -k it always asks, so the password can never reach the command instead.
        words, password = ["sudo", "-kS", "-p", ""], f"{self.spec.become_password}\n".encode()
        return (
            None if self._feed([*words, "true"], password, [], 60).exit_code else (words, password)
        )

    def _elevation(self, root: bool) -> tuple[list[str], bytes]:
        if not root or self.facts.is_root:
            return [], b""
        self.require_root("for this")
        assert self._sudo
        return self._sudo

    def _shell(self, root: bool) -> Shell:
        sudo, password = self._elevation(root)
        elevated = bool(sudo)
        if elevated not in self._shells:
            channel = self._transport.open(f"exec {shlex.join([*sudo, *shell.START])}")
            channel.send(password)
            self._shells[elevated] = Shell(channel, self.name, self._interrupted)
            if elevated and self._claim:
                self._lock(elevated)
        return self._shells[elevated]

    def _lock(self, elevated: bool) -> None:
        assert self._claim
        run, take_over = self._claim
        path = f"{self.facts.locks}/{'hitchhike-sudo' if elevated else 'hitchhike'}.lock"
        claim = ["claim", path, run, "y" if take_over else ""]
        held = self._shells[elevated].evaluate(shlex.join(claim))
        if held.exit_code == 1 and held.stdout:
            process, _, owner = held.stdout.strip().partition(" ")
            raise RefusedError(
                f"another run is using this host: {owner}",
                f"Wait for it, or stop it. If it has lost its controller, end process {process} "
                "on the host, which then puts its settings back.",
                place=self.name,
            )
        if held.exit_code:
            raise CommandError(f"cannot lock {path}: {held.stderr.strip()}", place=self.name)

    def _feed(
        self, words: list[str], first: bytes, chunks: Iterable[bytes], timeout: float
    ) -> Output:
        """Run a command in a session of its own, as the shell's input is taken."""
        stdout, stderr = bytearray(), bytearray()
        with closing(self._transport.open(shlex.join(words))) as channel:
            channel.send(first)
            for chunk in chunks:
                channel.send(chunk)
            channel.finish()
            deadline = time.monotonic() + timeout
            while (received := channel.receive(1)) is not None:
                stdout += received[0]
                stderr += received[1]
                if time.monotonic() > deadline:
                    raise TimeoutError(transport.output(-1, stdout, stderr))
            return transport.output(channel.status(), stdout, stderr)


@contextmanager
def connect(spec: HostSpec) -> Iterator[Host]:
    carrier: Transport
    if spec.local:
        carrier = LocalTransport()
    else:
        from hitchhike.hosts.ssh import SshTransport

        carrier = SshTransport(spec)
    with closing(Host(spec, carrier)) as host:
        yield host
