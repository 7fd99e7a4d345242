"""A shell that stays open on a host (scripts/shell.sh).

A command costs it one process, where a new SSH session costs several. It also holds the host's
lock, and undoes our changes if we vanish.
"""

import re
import secrets
import shlex
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from hitchhike.hosts import transport
from hitchhike.hosts.transport import Channel
from hitchhike.model.errors import HostError
from hitchhike.model.trial import Output

# `read` drops a line that a dying connection cut short, and lets traps run while it waits.
START = ("sh", "-c", 'while IFS= read -r line; do eval "$line"; done')
# The shell would take these for its own.
_BUILTINS = {"answer", "claim", "family", "here", "leave", "lines", "reap", "run", "stop"}
_BUILTINS |= {"echo", "eval", "exec", "exit", "set", "time"}
_GRACE_SECONDS = 30
_POLL_SECONDS = 0.25


@cache
def script(path: Path) -> list[str]:
    """Return the command that runs a script of the controller's on a host. Arguments may follow."""
    lines = [line.lstrip("\t") for line in path.read_text().splitlines()]
    # The shell reads its input a byte at a time.
    return ["sh", "-c", "\n".join(x for x in lines if x and x[0] != "#"), path.stem]


def _line(words: Sequence[str]) -> str:
    return shlex.join(words).replace("\n", "'\"$newline\"'")


class Shell:
    def __init__(self, channel: Channel, name: str, interrupted: threading.Event) -> None:
        self._channel = channel
        self._name = name
        self._interrupted = interrupted
        self._undo: dict[object, str] = {}
        self._lost: HostError | None = None
        functions = script(Path(__file__).with_name("scripts") / "shell.sh")[2]
        self._send("newline=$(printf '\\n.'); newline=${newline%.}")
        self._send(_line(["eval", functions]))
        # Whatever the login printed ends up in this answer.
        self.evaluate(":")

    def run(self, words: Sequence[str], timeout: float, folder: str = ".") -> Output:
        """Run a command. At the deadline it is ended, and TimeoutError carries its output."""
        if list(words[:2]) == ["sh", "-c"] and not re.search(r"\$\{?[0$]", words[2]):
            # Starting a program takes 40 ms under emulation. Only $0 and $$ would tell.
            words = ["lines", words[2], *words[4:]]
        elif words[0] in _BUILTINS:
            words = ["env", *words]
        return self._call("run", [folder, *words], timeout)

    def evaluate(self, line: str, timeout: float = 120) -> Output:
        """Run a line in the shell itself. It cannot be stopped, so it must not block."""
        return self._call("here", [line], timeout)

    def remember(self, key: object, line: str | None) -> None:
        """Have a line run when the shell ends, before those remembered earlier. None forgets it."""
        if line is None:
            del self._undo[key]
        else:
            self._undo[key] = line
        lines = "\n".join(reversed(self._undo.values()))
        self._send(f"undo={_line([lines])}")

    def close(self) -> None:
        if not self._lost:
            with suppress(HostError):
                self._channel.finish()
        self._channel.close()

    def _send(self, line: str) -> None:
        if self._lost:
            raise self._lost
        self._channel.send(f"{line}\n".encode(errors="surrogateescape"))

    def _call(self, function: str, words: Sequence[str], timeout: float) -> Output:
        answer = _Answer()
        try:
            try:
                self._send(f"reap; {_line([function, answer.mark, *words])}")
                if self._await(answer, timeout, interruptible=True):
                    return answer.output()
            except KeyboardInterrupt:
                with suppress(HostError):
                    self._stop(answer)
                raise
            self._stop(answer)
        except HostError as error:
            self._lost = error
            raise
        raise TimeoutError(answer.output())

    def _stop(self, answer: "_Answer") -> None:
        self._send("stop")
        if not self._await(answer, _GRACE_SECONDS, interruptible=False):
            self._lost = HostError(
                "a command did not end when told to", "Is the host hung?", place=self._name
            )
            raise self._lost

    def _await(self, answer: "_Answer", timeout: float, *, interruptible: bool) -> bool:
        deadline = time.monotonic() + timeout
        while not answer.complete():
            if interruptible and self._interrupted.is_set():
                self._interrupted.clear()  # Once, so that cleaning up can still run commands.
                raise KeyboardInterrupt
            if time.monotonic() > deadline:
                return False
            if (received := self._channel.receive(_POLL_SECONDS)) is None:
                said = answer.stderr.decode(errors="replace").strip()[-300:]
                raise HostError(
                    f"the connection was lost: {said or 'it closed in the middle of a command'}",
                    "Check that the host is up.",
                    place=self._name,
                )
            answer.stdout += received[0]
            answer.stderr += received[1]
        return True


class _Answer:
    """A command's output so far. A mark that it cannot know ends each stream."""

    def __init__(self) -> None:
        self.mark = secrets.token_hex(12)
        self.stdout, self.stderr = bytearray(), bytearray()
        self._searched = [0, 0]

    def complete(self) -> bool:
        for index, stream in enumerate((self.stdout, self.stderr)):
            found = stream.find(self.mark.encode(), self._searched[index])
            if found < 0:
                self._searched[index] = max(0, len(stream) - len(self.mark))
            if found < 0 or stream.find(b"\n", found) < 0:
                return False
        return True

    def output(self) -> Output:
        stdout, _, rest = self.stdout.partition(self.mark.encode())
        stderr = self.stderr.partition(self.mark.encode())[0]
        return transport.output(int(rest.split()[0]), stdout, stderr)
