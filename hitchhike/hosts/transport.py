"""Starting a process on a host and talking to it, and the transport for this machine."""

import os
import select
import subprocess
from contextlib import suppress
from typing import Protocol

from hitchhike.model.trial import Output


class Channel(Protocol):
    """A process on a host. Any method raises HostError once the host is lost."""

    def send(self, data: bytes) -> None:
        """Write to its stdin, unless it has stopped reading."""

    def finish(self) -> None:
        """Close its stdin."""

    def receive(self, timeout: float) -> tuple[bytes, bytes] | None:
        """Return what came on stdout and stderr within that time, or None once both have ended."""

    def status(self) -> int:
        """Return its exit code, after its output has ended."""

    def close(self) -> None: ...


class Transport(Protocol):
    def open(self, line: str) -> Channel:
        """Start a line of shell. The login shell reads it, and may be tcsh."""

    def close(self) -> None: ...


def output(exit_code: int, stdout: bytes | bytearray, stderr: bytes | bytearray) -> Output:
    return Output(exit_code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


class LocalTransport:
    def open(self, line: str) -> Channel:
        return Process(["sh", "-c", line])

    def close(self) -> None:
        pass


class Process:
    """A channel to a process on this machine."""

    def __init__(self, words: list[str]) -> None:
        pipe = subprocess.PIPE
        # In a group of its own, so that Ctrl-C leaves us a shell to clean up with.
        self._process = process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )
        assert process.stdin and process.stdout and process.stderr
        self._stdin, self._streams = process.stdin, (process.stdout, process.stderr)
        self._open = list(self._streams)

    def send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._stdin.write(data)
            self._stdin.flush()

    def finish(self) -> None:
        with suppress(BrokenPipeError):
            self._stdin.close()

    def receive(self, timeout: float) -> tuple[bytes, bytes] | None:
        if not self._open:
            return None
        ready, _, _ = select.select(self._open, [], [], timeout)
        read = {stream: os.read(stream.fileno(), 1 << 16) for stream in ready}
        self._open = [stream for stream in self._open if read.get(stream) != b""]
        return read.get(self._streams[0], b""), read.get(self._streams[1], b"")

    def status(self) -> int:
        return self._process.wait()

    def close(self) -> None:
        self.finish()
        for stream in self._streams:
            stream.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
