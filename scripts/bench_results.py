"""`make bench-results`: the time and memory of loading, showing and plotting long runs,
beside their targets.

The runs are made of the sample's real fio records, with every figure jittered. Each command is a
new process, so Python's start and pandas's import are counted.
"""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from hitchhike.builds import system
from hitchhike.model import histogram
from hitchhike.model.histogram import Histogram
from hitchhike.results import rundir, samples, terminal
from hitchhike.results.bounds import Bounds
from hitchhike.results.writer import Writer

SECONDS, MEGABYTES, GROWTH = 5, 500, 12
TRIALS, SHOW_SLOWER, CDF_SECONDS, CDF_MEGABYTES = 10_000, 1.2, 10, 1000
TRIES = 5
CHECKOUT = Path(__file__).resolve().parents[1]
_MAKE = """
import pathlib, sys, bench_results
bench_results.make(pathlib.Path(sys.argv[1]), *map(int, sys.argv[2:]))
"""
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
    plan = replace(plan, axes=[*plan.axes, "size"])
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


def add_latencies(path: Path) -> None:
    """Give each trial two histograms as wide as a drive's: ten doublings, or 640 bins."""
    noise = np.random.default_rng(0)
    shape = 1e5 * np.exp(-(((np.arange(640) - 200) / 110) ** 2))
    for record in rundir.read(path).records:
        counts = Histogram(600, (1 + noise.poisson(shape)).tolist())
        folder = path / str(record.raw)
        folder.mkdir(parents=True)
        text = histogram.text({"read_clat": counts, "read_lat": counts})
        (folder / histogram.FILE).write_text(text)


def measure(*arguments: object, tree: Path = CHECKOUT) -> Cost:
    began, command = time.monotonic(), [sys.executable, "-P", *map(str, arguments)]
    path = {"PYTHONPATH": os.pathsep.join(map(str, (tree, tree / "scripts")))}
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | path)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise click.ClickException(f"this failed: {shlex.join(command)}")
    seconds = time.monotonic() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def typed(*arguments: object, tree: Path = CHECKOUT) -> Cost:
    return measure("-m", "hitchhike", *arguments, tree=tree)


def showing(repeat: int, against: str) -> bool:
    """Time `show` with histograms, beside another commit's on a run that it made with none."""
    lines, met = [], True
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, tree = (Path(scratch, name) for name in ("ours", "theirs", "tree"))
        system.output(["git", "clone", "--quiet", "--no-checkout", CHECKOUT, tree])
        system.output(["git", "checkout", "--quiet", against, "--"], cwd=tree)
        measure("-c", _MAKE, theirs, TRIALS, repeat, tree=tree)
        make(ours, TRIALS, repeat)
        add_latencies(ours)
        for flag in ("--format=table", "--format=csv", "--format=json", "--trials"):
            # In turn, so that a slow spell of the machine falls on both.
            pairs = [
                (typed("show", theirs, flag, tree=tree), typed("show", ours, flag))
                for _ in range(TRIES)
            ]
            before, now = (min(costs).seconds for costs in zip(*pairs, strict=True))
            holds = Bounds(at_most=SHOW_SLOWER).hold(now / before)
            met &= holds
            figures = [f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}x", f"{SHOW_SLOWER}x"]
            lines.append([flag, *figures, "met" if holds else "MISSED"])
    headings = ["show", f"seconds at {against}", "seconds now", "ratio", "at most", ""]
    terminal.print_table(headings, lines, ["show", ""])
    return met


def drawing() -> bool:
    """Time a CDF of so few cells that every trial is in it."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        make(run, TRIALS, TRIALS // 8)
        add_latencies(run)
        plot = ("plot", run, "--kind=cdf", f"--out={scratch}/cdf.pdf")
        cost = min(typed(*plot) for _ in range(TRIES))
    checks = {"seconds": (cost.seconds, CDF_SECONDS), "peak MB": (cost.megabytes, CDF_MEGABYTES)}
    lines = [
        [name, f"{found:,.1f}", f"{most:,}", "met" if found <= most else "MISSED"]
        for name, (found, most) in checks.items()
    ]
    terminal.print_table(["a CDF", f"{TRIALS:,} trials", "target", ""], lines, ["a CDF", ""])
    return all(found <= most for found, most in checks.values())


def loading(repeat: int) -> bool:
    costs = {}
    for trials in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch, "run"), trials, repeat)
            costs[trials] = measure("-c", _LOAD, Path(scratch, "run"), trials)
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
    return met


@click.command()
@click.option("--repeat", default=5, show_default=True, help="Trials a cell.")
@click.option(
    "--against",
    default="950e585",
    show_default=True,
    help="The commit whose `show` is the measure. This one kept no histograms.",
)
def main(repeat: int, against: str) -> None:
    sys.exit(0 if all([showing(repeat, against), drawing(), loading(repeat)]) else 1)


if __name__ == "__main__":
    main()
