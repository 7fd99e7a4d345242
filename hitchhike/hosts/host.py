"""A connected host: commands, files and facts, over either transport."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from hitchhike.hosts import devices
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.inventory import HostSpec
from hitchhike.hosts.transport import LocalTransport, Transport
from hitchhike.model.errors import CommandError, InputError, RefusedError
from hitchhike.model.trial import Output
from hitchhike.model.units import format_duration

LAB_MARK = "hitchhike_lab=1"
"""On the kernel command line of the lab VM, however it is reached."""


@cache
def _script(name: str) -> list[str]:
    text = (Path(__file__).parent / "scripts" / f"{name}.sh").read_text()
    return ["sh", "-c", text, name]


def _fields(output: Output) -> dict[str, str]:
    pairs = (line.partition("=") for line in output.stdout.splitlines())
    return {name: value for name, _, value in pairs if value}


class Host:
    def __init__(self, spec: HostSpec, transport: Transport) -> None:
        self.spec = spec
        self.name = spec.name
        self._transport = transport

    def run(
        self,
        command: str | Sequence[str],
        *,
        check: bool = True,
        timeout: float = 120,
        root: bool = False,
        data: bytes | None = None,
    ) -> Output:
        """Run an argument list, or a line of shell. The deadline is on the controller's clock."""
        words = ["sh", "-c", command] if isinstance(command, str) else list(command)
        shown = command if isinstance(command, str) else shlex.join(command)
        if data is None:
            words = [*_script("tether"), *words]
        if root and self.facts["uid"] != "0":
            words = ["sudo", "-n", *words]
        try:
            result = self._transport.execute(shlex.join(words), timeout, data)
        except TimeoutError:
            raise CommandError(
                f"stopped after {format_duration(timeout)}: {shown}", place=self.name
            ) from None
        if check and result.exit_code:
            raise CommandError(
                f"exit code {result.exit_code} from: {shown}\n{result.stderr.strip()}",
                place=self.name,
            )
        return result

    def read(self, path: str) -> str:
        return self.run(["cat", path]).stdout

    def write(self, path: str, text: str, *, root: bool = False) -> None:
        self.run(f"cat > {shlex.quote(path)}", data=text.encode(), root=root)

    def put(self, source: Path, path: str) -> None:
        """Copy a file to the host, with its mode. It appears whole or not at all."""
        source, final, partial = Path(source), shlex.quote(path), shlex.quote(f"{path}.partial")
        contents, mode = source.read_bytes(), source.stat().st_mode & 0o777
        steps = [f"cat > {partial}", f"[ $(wc -c < {partial}) = {len(contents)} ]"]
        steps += [f"chmod {mode:o} {partial}", f"mv {partial} {final}"]
        self.run(" && ".join(steps), data=contents, timeout=600)

    @cached_property
    def facts(self) -> dict[str, str]:
        """What scripts/facts.sh found. A fact that does not hold is absent."""
        return _fields(self.run([*_script("facts"), self.spec.prefix]))

    @property
    def in_lab(self) -> bool:
        return LAB_MARK in self.facts.get("cmdline", "").split()

    @cached_property
    def has_root(self) -> bool:
        return self.facts["uid"] == "0" or not self.run("sudo -n true", check=False).exit_code

    def require_root(self, purpose: str) -> None:
        """Refuse at once if `root=True` would wait for a password that nobody can type."""
        if not self.has_root:
            raise RefusedError(
                f"root is needed {purpose}, and sudo is missing or wants a password",
                "Log in as root, or allow sudo without a password.",
                place=self.name,
            )

    def resolve(self, device: str) -> Drive:
        """Find a drive now. Kernel names change between boots, so never keep the answer."""
        found = self.run([*_script("drive"), devices.lookup(self.spec, device).id], check=False)
        if found.exit_code:
            raise InputError(
                found.stderr.strip(),
                "Give a name from /dev/disk/by-id, a serial number, or the path of a drive.",
                place=f"{self.name}: {device}",
            )
        return Drive.from_facts(_fields(found))

    def counters(self) -> dict[str, int]:
        """Return the kernel's Hitchhike counters."""
        lines = self.read("/sys/kernel/hitchhike/stats").splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}


@contextmanager
def connect(spec: HostSpec) -> Iterator[Host]:
    transport: Transport
    if spec.local:
        transport = LocalTransport()
    else:
        from hitchhike.hosts.ssh import SshTransport

        transport = SshTransport(spec)
    try:
        yield Host(spec, transport)
    finally:
        transport.close()
