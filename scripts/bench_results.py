"""`make bench-results`: the time and memory of loading a long run, beside their targets.

The runs are made of the sample's real fio records, with every figure jittered. Each load is a new
process, so Python's start and pandas's import are counted.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from hitchhike.results import rundir, samples, terminal
from hitchhike.results.bounds import Bounds
from hitchhike.results.writer import Writer

SECONDS, MEGABYTES, GROWTH = 5, 500, 12
_LOAD = "import sys, hitchhike; assert len(hitchhike.load(sys.argv[1])) == int(sys.argv[2])"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def make(path: Path, trials: int, repeat: int) -> None:
    sample = rundir.read(samples.path("raw"))
    real = sample.plan.cells
    cells = [real[i % len(real)] | {"size": (i + 1) << 20} for i in range(trials // repeat)]
    plan = replace(sample.plan, cells=cells, repeat=repeat, baselines=[0] * len(cells), expect=[])
    Writer.create(path, b"", plan, sample.hosts).close()
    noise = random.Random(0)
    # Not through the writer, which would wait for the disk a million times.
    with (path / rundir.JOURNAL).open("w") as journal:
        for number in range(trials):
            record = sample.records[number % len(sample.records)]
            turn, cell = divmod(number, len(cells))
            factor = noise.uniform(0.9, 1.1)
            metrics = {name: value and value * factor for name, value in record.metrics.items()}
            raw = rundir.trial_folder(record.host, cell, turn + 1)
            own = {"cell": cell, "repeat": turn + 1, "metrics": metrics, "raw": raw}
            journal.write(f"{json.dumps(vars(record) | own)}\n")


def measure(path: Path, trials: int) -> Cost:
    began = time.monotonic()
    child = subprocess.Popen([sys.executable, "-P", "-c", _LOAD, path, str(trials)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise click.ClickException(f"loading {trials:,} trials failed")
    seconds = time.monotonic() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


@click.command()
@click.option("--repeat", default=5, show_default=True, help="Trials a cell.")
def main(repeat: int) -> None:
    costs = {}
    for trials in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch, "run"), trials, repeat)
            costs[trials] = measure(Path(scratch, "run"), trials)
    small, large = costs.values()
    lines, met = [], True
    names = ("seconds", "CPU seconds", "peak MB")
    for name, one, ten, most in zip(
        names, small, large, (SECONDS, SECONDS, MEGABYTES), strict=True
    ):
        holds = Bounds(at_most=most).hold(one) and Bounds(at_most=GROWTH).hold(ten / one)
        met &= holds
        figures = [f"{one:,.1f}", f"{most}", f"{ten:,.1f}", f"{ten / one:.1f}x", f"{GROWTH}x"]
        lines.append([name, *figures, "met" if holds else "MISSED"])
    headings = ["load", "100,000 trials", "target", "1,000,000 trials", "growth", "at most", ""]
    terminal.print_table(headings, lines, ["load", ""])
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
