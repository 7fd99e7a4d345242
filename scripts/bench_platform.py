"""`make bench-platform`: what the platform itself costs, each figure beside its target."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from hitchhike.cli import Program
from hitchhike.hosts import ssh
from hitchhike.lab import hardware, vm
from hitchhike.model.units import MIB
from hitchhike.results import terminal
from hitchhike.results.bounds import Bounds

HITCHHIKE = (sys.executable, "-P", "-m", "hitchhike")
Line = tuple[str, float, float, str]
"""What was measured, its value, the most that it may be, and its format."""


def _cost(command: Sequence[str | Path]) -> tuple[float, float]:
    """Return a command's seconds and its peak memory in MB."""
    began = time.monotonic()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{shlex.join(map(str, command))[:200]} failed")
    return time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6


def _help() -> Iterator[Line]:
    yield (
        "--help, best of five",
        min(_cost([*HITCHHIKE, "--help"])[0] for _ in range(5)),
        0.3,
        "{:.2f} s",
    )


def _plans(scratch: Path) -> Iterator[Line]:
    def cost(depths: int, repeat: int) -> tuple[float, float]:
        matrix = {
            "engine": ["io_uring-fixed", "hitchhike-uring"],
            "threads": list(range(1, 11)),
            "bs": [4096 << n for n in range(5)],
            "depth": list(range(1, depths + 1)),
        }
        experiment = {"version": 1, "workload": "fio", "repeat": repeat, "matrix": matrix}
        file = scratch / "plan.yaml"
        file.write_text(json.dumps(experiment | {"baseline": {"engine": "io_uring-fixed"}}))
        return _cost([*HITCHHIKE, "plan", file, "--format=json"])

    for shape, depths, repeat in (("20,000 cells", 200, 5), ("100,000 cells", 1000, 1)):
        seconds, memory = cost(depths, repeat)
        yield f"plan, 100,000 trials of {shape}", seconds, 5, "{:.2f} s"
        yield "  its memory", memory, 500, "{:.0f} MB"
        more_seconds, more_memory = cost(depths * 10, repeat)
        yield "  ten times the cells: time", more_seconds / seconds, 12, "{:.1f}x"
        yield "  ten times the cells: memory", more_memory / memory, 12, "{:.1f}x"


def _overhead(scratch: Path) -> Iterator[Line]:
    params = {"runtime": "1s", "ramp": "0s", "size": 512 * MIB, "engine": "io_uring-fixed"}
    file, inventory, out = scratch / "thirty.yaml", scratch / "inventory.json", scratch / "out"
    file.write_text(json.dumps({"version": 1, "workload": "fio", "repeat": 30, "params": params}))
    with vm.started(hardware.build()) as guest:
        inventory.write_text(json.dumps({"all": {"hosts": {hardware.NAME: guest.variables}}}))
        # Neither side should pay for QEMU's first translation of sshd and fio.
        _cost([*ssh.command(guest.spec), "fio --version"])
        ours, _ = _cost([*HITCHHIKE, "run", file, "-i", inventory, "--out", out])
        lines = [path.read_text() for path in sorted(out.glob("hosts/*/*/command"))]
        bare, _ = _cost([*ssh.command(guest.spec), "".join(["set -e\n", *lines])])
    yield (
        f"{len(lines)} trials of 1 s: {ours:.1f} s, a bare loop {bare:.1f} s",
        ours / bare,
        1.1,
        "{:.3f}x",
    )


@click.group(cls=Program, invoke_without_command=True, subcommand_metavar="")
@click.option("--only", default="", help="Some of: help plan overhead.")
def main(only: str) -> None:
    """Measure on an otherwise idle machine, and exit with 1 if a target is missed."""
    with tempfile.TemporaryDirectory() as name:
        groups = {"help": _help(), "plan": _plans(Path(name)), "overhead": _overhead(Path(name))}
        if unknown := set(only.split()) - groups.keys():
            raise click.UsageError(f"unknown case '{min(unknown)}'")
        found = [line for group in only.split() or groups for line in groups[group]]
    lines, met = [], [Bounds(at_most=most).hold(value) for _, value, most, _ in found]
    for (what, value, most, form), holds in zip(found, met, strict=True):
        verdict = "ok" if holds else "MISSED"
        lines.append([what, form.format(value), form.format(most), verdict])
    terminal.print_table(["case", "result", "at most", "verdict"], lines, ["case", "verdict"])
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
