"""A shell that stays open on a host (scripts/shell.sh).

A command costs it one process, where a new SSH session costs several. It also holds the host's
lock, and undoes our changes if we vanish.
"""

import math
import re
import secrets
import shlex
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hitchhike.hosts import transport
from hitchhike.hosts.transport import Channel
from hitchhike.model import progress
from hitchhike.model.errors import HostError
from hitchhike.model.trial import Output

# `read` drops a line that a dying connection cut short, and lets traps run while it waits.
START = ("sh", "-c", 'while IFS= read -r line; do eval "$line"; done')
# The shell would take these for its own.
_BUILTINS = {"answer", "claim", "family", "here", "leave", "lines", "mend", "reap", "run"}
_BUILTINS |= {"settle", "stop", "echo", "eval", "exec", "exit", "set", "time"}
_GRACE_SECONDS = 30
_POLL_SECONDS = 0.25


def with_environment(variables: Mapping[str, str], command: Sequence[str]) -> list[str]:
    settings = [f"{name}={value}" for name, value in variables.items()]
    return ["env", *settings, *command] if settings else list(command)


def script(module: str, name: str, *arguments: str) -> list[str]:
    """Return the command that runs scripts/NAME.sh, from beside a module's file, on a host."""
    return ["sh", "-c", _text(Path(module).with_name("scripts") / f"{name}.sh"), name, *arguments]


@cache
def _text(path: Path) -> str:
    lines = [line.lstrip("\t") for line in path.read_text().splitlines()]
    # The shell reads its input a byte at a time.
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def _line(words: Sequence[str]) -> str:
    return shlex.join(words).replace("\n", "'\"$newline\"'")


def _job(words: Sequence[str]) -> Sequence[str]:
    if list(words[:2]) == ["sh", "-c"] and not re.search(r"\$\{?[0$]", words[2]):
        # Starting a program takes 40 ms under emulation. Only $0 and $$ would tell.
        return ["lines", words[2], *words[4:]]
    return ["env", *words] if words[0] in _BUILTINS else words


@dataclass(frozen=True, eq=False)
class Promise:
    """A command that undoes something. It runs once, and to its end, whatever becomes of us."""

    words: Sequence[str]
    timeout: float
    folder: str

    def call(self, mark: str) -> str:
        grace = str(math.ceil(self.timeout))
        return _line(["mend", grace, mark, self.folder, *_job(self.words)])


class Shell:
    def __init__(self, channel: Channel, name: str, interrupted: threading.Event) -> None:
        self._channel = channel
        self._name = name
        self._interrupted = interrupted
        self._promises: list[Promise] = []
        self._lost: HostError | None = None
        functions = script(__file__, "shell")[2]
        self._send("newline=$(printf '\\n.'); newline=${newline%.}")
        self._send(_line(["eval", functions]))
        # Whatever the login printed ends up in this answer.
        self.pid = int(self.evaluate("echo; echo $$").stdout.split()[-1])

    def run(self, words: Sequence[str], timeout: float, folder: str = ".") -> Output:
        """Run a command. At the deadline it is ended, and TimeoutError carries its output."""
        answer = _Answer()
        return self._call(_line(["run", answer.mark, folder, *_job(words)]), answer, timeout)

    def evaluate(self, line: str) -> Output:
        """Run a line in the shell itself. It cannot be stopped, so it must not block."""
        answer = _Answer()
        return self._call(_line(["here", answer.mark, line]), answer, 120)

    def promise(self, promise: Promise) -> None:
        """Have the shell keep a promise when it ends, before those that were made earlier."""
        self._promises.append(promise)
        self._send(self._undo())

    def keep(self, promise: Promise) -> Output:
        """Keep a promise now, as `run` would."""
        self._promises.remove(promise)
        answer = _Answer()
        # In one line, so that the shell cannot end between forgetting it and starting it.
        line = f"{self._undo()}; {promise.call(answer.mark)}"
        return self._call(line, answer, promise.timeout, finishes=True)

    def _undo(self) -> str:
        calls = (f"{promise.call('-')}; settle" for promise in reversed(self._promises))
        return f"undo={_line(['; '.join(calls)])}"

    def close(self) -> None:
        if not self._lost:
            with suppress(HostError):
                self._channel.finish()
        self._channel.close()

    def _send(self, line: str) -> None:
        if self._lost:
            raise self._lost
        self._channel.send(f"{line}\n".encode(errors="surrogateescape"))

    def _call(
        self, line: str, answer: "_Answer", timeout: float, *, finishes: bool = False
    ) -> Output:
        try:
            try:
                self._send(f"reap; {line}")
                if self._await(answer, timeout, interruptible=True):
                    return answer.output()
            except KeyboardInterrupt:
                with suppress(HostError):
                    if not (finishes and self._let_finish(answer, timeout)):
                        self._stop(answer)
                raise
            self._stop(answer)
        except HostError as error:
            self._lost = error
            raise
        raise TimeoutError(answer.output())

    def _let_finish(self, answer: "_Answer", timeout: float) -> bool:
        with suppress(KeyboardInterrupt):
            progress.say(f"Cleaning up on {self._name} first. Another Ctrl-C cuts that short.")
            return self._await(answer, timeout, interruptible=True)
        return False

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
