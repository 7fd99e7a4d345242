"""Running a trial's command with probes beside it (scripts/watch.sh), and sorting their output."""

import re
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.model import text as texts
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Lines, Output

_RELAY = Path(__file__).with_name("scripts") / "relay.py"
HELD_BACK = "If its output goes through a pipe, have the program flush it."
_NO_LINES = Lines()


class Watch:
    def __init__(
        self, probes: Mapping[str, Probe], opens: float | None, lines: Lines = _NO_LINES
    ) -> None:
        """`opens` is the seconds until the window opens, or None if the command says when."""
        self._probes = probes
        self._opens = "told" if opens is None else f"{opens:g}"
        self._lines = lines
        self._mark = secrets.token_hex(8)
        self._said: dict[tuple[str, str], str] = defaultdict(str)
        self._clocks: dict[tuple[str, str], float] = {}
        self._edges: set[str] = set()
        """Those that the command has set, by a line or a call."""

    def wrap(self, command: Sequence[str]) -> list[str]:
        if not self._probes:
            return list(command)
        opens, lines = self._opens, self._lines
        if any(lines):
            relay = ["python3", "-ISc", _RELAY.read_text(), self._mark, texts.ESCAPE.pattern]
            opens, command = "relayed", [*relay, *lines, *command]
        calls = " ".join(
            edge for edge, line in zip(("open", "close"), lines, strict=True) if not line
        )
        phases = map(self._phase, ("arm", "start", "stop", "disarm"))
        return shell.script(__file__, "watch", self._mark, opens, calls, *phases, *command)

    def _phase(self, phase: str) -> str:
        # The first probe to start is the last to stop.
        order = list(self._probes.items())[:: -1 if phase in ("stop", "disarm") else 1]
        lines = ((name, getattr(probe, phase)) for name, probe in order)
        return "\n".join(f"section {name} {phase}\n{line}" for name, line in lines if line)

    def unwrap(self, output: Output) -> Output:
        """Return the command's own output, and keep the probes'."""
        stdout, _, log = output.stdout.partition(f"{self._mark}\n")
        _, *parts = re.split(rf"{self._mark} (\S+) (\w+) (\S+)\n", log)
        for name, phase, clock, text in zip(*(parts[n::4] for n in range(4)), strict=True):
            self._clocks[name, phase] = float(clock)
            self._said[name, phase] += text
        edge = re.compile(rf"<{self._mark} (\w+)>")
        self._edges = set(edge.findall(stdout))
        whole_out, whole_err = edge.sub("", stdout), edge.sub("", output.stderr)
        inside = (
            Output(0, self._inside(stdout), self._inside(output.stderr)) if self._edges else None
        )
        return replace(output, stdout=whole_out, stderr=whole_err, inside=inside)

    def _inside(self, stream: str) -> str:
        before_close = stream.partition(f"<{self._mark} close>")[0]
        return before_close.rpartition(f"<{self._mark} open>")[2]

    @property
    def has_start_up(self) -> bool:
        """Whether the window began with the command, which never opened it."""
        return self._opens == "0" and "open" not in self._edges

    def check_lines(self) -> None:
        """Raise TrialError if the command's output has not set the window as it was to."""
        if "together" in self._edges:
            raise TrialError(
                "the lines that open and close the window came at once",
                HELD_BACK,
            )
        if self._lines.opens and "open" not in self._edges:
            raise TrialError(f"window.from matched nothing: no line has {self._lines.opens}")
        if self._lines.closes and "close" not in self._edges:
            later = " later" if self._lines.opens else ""
            raise TrialError(f"window.to matched nothing: no{later} line has {self._lines.closes}")

    def files(self) -> dict[str, str]:
        """Return the probes' raw output, by a file name for each part."""
        return {f"{name}.{phase}": text for (name, phase), text in self._said.items() if text}

    @property
    def seconds(self) -> float:
        """The window's length, which is zero if it never opened."""
        return self._seconds("all")

    def _seconds(self, name: str) -> float:
        start, stop = (self._clocks.get((name, phase)) for phase in ("start", "stop"))
        # The clock has hundredths.
        return 0 if start is None or stop is None else max(0.01, round(stop - start, 2))

    def sample(
        self, name: str, ios: float | None, drives: tuple[Drive, ...], counted: bool
    ) -> Sample:
        before = self._said[name, "arm"] + self._said[name, "start"]
        after = self._said[name, "stop"] + self._said[name, "disarm"]
        return Sample(before, after, self._seconds(name) or self.seconds, ios, drives, counted)
