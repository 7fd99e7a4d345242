"""Running a trial's command with probes beside it (scripts/watch.sh), and sorting their output."""

import re
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.model.trial import Output


class Watch:
    def __init__(self, probes: Mapping[str, Probe], opens: float | None) -> None:
        """`opens` is the seconds until the window opens, or None if the command says when."""
        self._probes = probes
        self._opens = "told" if opens is None else f"{opens:g}"
        self._mark = secrets.token_hex(8)
        self._said: dict[tuple[str, str], str] = defaultdict(str)
        self._clocks: dict[tuple[str, str], float] = {}

    def wrap(self, command: Sequence[str]) -> list[str]:
        if not self._probes:
            return list(command)
        phases = map(self._phase, ("arm", "start", "stop", "disarm"))
        return shell.script(__file__, "watch", self._mark, self._opens, *phases, *command)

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
        return replace(output, stdout=stdout)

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
