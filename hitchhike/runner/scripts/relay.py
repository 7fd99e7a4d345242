"""Runs a command under watch.sh, passes its output on, and sets the window by its lines.

    python3 relay.py MARK ESCAPE FROM TO COMMAND...

The three in the middle are regular expressions. What ESCAPE matches is taken out of each line, and
FROM or TO may be empty. The command's stdout is a terminal, or most programs would hold their lines
back. This runs on the host, with Python 3.8 or later and nothing of ours.
"""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import sys
import tty
from contextlib import suppress

_CHUNK = 1 << 16
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
# A server that the command has left may go on printing.
_MOST_LAST_READS = 100


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


class Window:
    def __init__(self, mark: str, escape: str, opens: str, closes: str) -> None:
        self._mark, self._escape = mark, re.compile(escape)
        self._folder = os.environ["HITCHHIKE_WINDOW"]
        self._events = os.open(f"{self._folder}/events", os.O_WRONLY)
        edges = (("open", opens), ("close", closes))
        self._awaited = [(edge, re.compile(pattern)) for edge, pattern in edges if pattern]
        if not opens:
            self._open_now()

    def _open_now(self) -> None:
        replies = os.open(f"{self._folder}/replies", os.O_RDONLY | os.O_NONBLOCK)
        _write(self._events, b"start reply\n")
        select.select([replies], [], [])
        os.read(replies, 1)
        os.close(replies)

    def _show(self, what: str) -> None:
        for descriptor in (1, 2):
            _write(descriptor, f"<{self._mark} {what}>".encode())

    def pass_on(self, data: bytes, to: int, *, last: bool) -> bytes:
        """Write out the whole lines, with the edges among them, and return the rest."""
        if not self._awaited:
            _write(to, data)
            return b""
        whole = len(data) if last or len(data) > _CHUNK else max(map(data.rfind, b"\r\n")) + 1
        written, opened = 0, False
        for line in _LINE.finditer(data + b"\n"):
            edge, pattern = self._awaited[0]
            # A program may print "Running... ", and end that line only when it has run.
            if line.start() == len(data) or (line.start() >= whole and edge == "close"):
                break
            if not pattern.search(
                self._escape.sub("", line[0].decode(errors="replace")).rstrip("\r\n")
            ):
                continue
            _write(self._events, b"start\n" if edge == "open" else b"stop\n")
            place = line.start() if edge == "open" else line.end()
            _write(to, data[written:place])
            self._show("together" if opened else edge)
            written, opened = place, True
            del self._awaited[0]
            if not self._awaited:
                break
        _write(to, data[written:whole])
        return data[whole:]


def _start(command: list[str], stdout: int, stderr: int) -> subprocess.Popen[bytes]:
    # Not os.environ, to which Python may have added a locale.
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
        pairs = (entry.partition(b"=") for entry in file.read().split(b"\0") if entry)
    environment = {name: value for name, _, value in pairs}
    return subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)


def _relay(
    child: subprocess.Popen[bytes], window: Window, ways: dict[int, int], ended: int
) -> None:
    """`ways` leads from each descriptor that the child writes to, to ours."""
    rest, last_reads = dict.fromkeys(ways, b""), _MOST_LAST_READS
    running = True
    while last_reads:
        ready = select.select([*ways, ended], [], [], None if running else 0)[0]
        if not ready:
            break
        for source in ready:
            data = os.read(source, _CHUNK)
            if source == ended:
                running = child.poll() is None
            else:
                rest[source] = window.pass_on(rest[source] + data, ways[source], last=False)
        last_reads -= not running
    for source, data in rest.items():
        if data:
            window.pass_on(data, ways[source], last=True)


def main(mark: str, escape: str, opens: str, closes: str, *command: str) -> int:
    # Ahead of the command, as watch.sh is, so that a line is seen when it is printed.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    # We keep the writing ends too, so that a read never meets the end of either.
    (terminal, stdout), (pipe, stderr), (ended, alarm) = os.openpty(), os.pipe(), os.pipe()
    tty.setraw(stdout)
    os.set_blocking(alarm, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(alarm)
    window = Window(mark, escape, opens, closes)
    child = _start(list(command), stdout, stderr)
    _relay(child, window, {terminal: 1, pipe: 2}, ended)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
