"""`make bench`: instructions per read on the lab VM, each ratio beside its target.

Every comparison is between cells of an ordinary counted run, which stays under runs/.
"""

import json
import runpy
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from operator import itemgetter
from pathlib import Path

import click

from hitchhike.cli import Program, _tables
from hitchhike.model.engines import ENGINES
from hitchhike.operations.run import new_directory, run
from hitchhike.results import rows

MIN_SHARE = 0.99
"""A Hitchhike figure with less than this on the fast path would be the fallback's."""
MIN_AUTO_SHARE = 0.9
UNCOUNTED = ("spdk", "io_uring-sqpoll")
"""The lab has no SPDK, and on one CPU the count of a polling thread is that of its time slices."""
SWEEP_SIZES = ("512", "4k", "8k", "16k", "32k")
SWEEP_IOS = 8192
CLOSE_TRIALS = 3
"""For the cases whose ceiling is no wider than the noise of one trial."""


@dataclass(frozen=True)
class Point:
    """One measurement: random reads, in batches of 64 unless fewer are in flight.

    The fields are the experiment's parameters, except for `kernel`, which is the lab's flavor.
    """

    engine: str
    filesystem: str = "none"
    depth: int = 256
    accounting: str | None = None
    """fio's, or None for the reads client."""
    kernel: str = "lab"
    bs: str = "4k"
    ios: int = 100_000
    iommu: str = "off"
    volume: str = "none"
    extents: int | None = None
    premap: bool | None = None
    auto_merge: bool | None = None
    registered_files: bool | None = None
    registered_buffers: bool | None = None

    def cell(self) -> dict[str, object]:
        cell = {name: value for name, value in vars(self).items() if value is not None}
        del cell["kernel"]
        return cell | {"device": "ssd0,ssd1" if self.volume in ("stripe", "raid0") else "ssd0"}

    @property
    def merged(self) -> bool:
        """Whether it sends ordinary reads for the kernel to merge."""
        return ENGINES[self.engine].auto or bool(self.auto_merge)


@dataclass(frozen=True)
class Case:
    group: str
    title: str
    subject: Point
    against: Point
    at_least: float | None = None
    """The floor of against / subject."""
    toward: float | None = None
    at_most: float | None = None
    """The ceiling of subject / against - 1."""


def _cases() -> list[Case]:
    uring, fixed = "hitchhike-uring", "io_uring-fixed"
    cases = [Case("raw", "raw", Point(uring), Point(fixed), 8, 12)]
    for accounting, floor in (("grouped", 2.6), ("per-read", None)):
        pair = Point(uring, accounting=accounting), Point(fixed, accounting=accounting)
        cases.append(Case("fio", f"fio, {accounting}", *pair, floor))
    cases += [Case(fs, fs, Point(uring, fs), Point(fixed, fs), 3, 5) for fs in ("ext4", "xfs")]
    cases += [
        Case("aio", "raw", Point("hitchhike-aio"), Point("libaio"), 3.5, 4.5),
        Case("iopoll", "raw", Point(f"{uring}-iopoll"), Point("io_uring-iopoll"), 3, 6),
    ]
    unchanged = (("auto-aio", "libaio"), ("auto-uring", fixed))
    for title, fs in (("raw", "none"), ("ext4", "ext4")):
        cases += [Case("auto", title, Point(a, fs), Point(b, fs), 1.5, 2) for a, b in unchanged]
    for title, fs in (("raw", "none"), ("ext4", "ext4")):
        for engine in ("libaio", fixed):
            pair = Point(engine, fs), Point(engine, fs, kernel="off")
            cases.append(Case("off", f"{title}, merging off", *pair, at_most=0.02))
    for title, setting in (
        ("dm-linear", Point(fixed, volume="linear", ios=50_000)),
        ("lazy IOMMU", Point(fixed, iommu="lazy", ios=50_000)),
    ):
        for point in (replace(setting, engine="libaio"), setting):
            pair = point, replace(point, kernel="off")
            cases.append(Case("off", f"{title}, merging off", *pair, at_most=0.02))
    for subject, against, ceiling in (
        *((auto, ordinary, 0.05) for auto, ordinary in unchanged),
        (uring, fixed, 0.10),
        ("hitchhike-aio", "libaio", 0.10),
    ):
        # A lone read costs a whole round trip through QEMU, so fewer take as long.
        pair = Point(subject, depth=1, ios=20_000), Point(against, depth=1, ios=20_000)
        cases.append(Case("lone", "raw, one read", *pair, at_most=ceiling))
    return cases


def _server_cases() -> list[Case]:
    """What a server has and the plain lab lacks: an IOMMU, files of many extents, and volumes."""
    ours = Point("hitchhike-uring", ios=50_000)
    lazy = replace(ours, iommu="lazy")
    cases = []
    for group, title, subject, floor, goal in (
        ("iommu", "lazy IOMMU", lazy, 9, 16),
        ("iommu", "lazy IOMMU, 32 KiB", replace(lazy, bs="32k"), 4, 8),
        ("extents", "ext4, 2,048 extents", replace(ours, filesystem="ext4", extents=2048), 6, 9),
        ("extents", "xfs, 2,048 extents", replace(ours, filesystem="xfs", extents=2048), 6, 9),
        ("volumes", "dm-linear", replace(ours, volume="linear"), 7, 11),
        ("volumes", "dm-stripe", replace(ours, volume="stripe"), 5, 9),
        ("volumes", "md RAID 0", replace(ours, volume="raid0"), 5, 9),
    ):
        against = replace(subject, engine="io_uring-fixed")
        cases.append(Case(group, title, subject, against, floor, goal))
        if group == "iommu":
            unmapped = replace(subject, premap=False)
            cases.append(Case(group, f"{title}, premap off", unmapped, against))
    return cases


def _sweep() -> list[Case]:
    """Every way onto the fast path against its ordinary twin, at each size and IOMMU mode."""
    fixed, aio = Point("io_uring-fixed"), Point("libaio")
    unregistered = Point("io_uring", registered_files=True)
    twins = {
        "hitchhike-uring": (Point("hitchhike-uring"), fixed),
        "hitchhike-uring, unregistered": (
            Point("hitchhike-uring", registered_buffers=False),
            unregistered,
        ),
        "hitchhike-aio": (Point("hitchhike-aio"), aio),
        "auto-uring": (Point("auto-uring"), fixed),
        "auto-uring, unregistered": (replace(unregistered, auto_merge=True), unregistered),
        "auto-aio": (Point("auto-aio"), aio),
    }
    cases = []
    for iommu, title, bs in product(("off", "passthrough", "lazy", "strict"), twins, SWEEP_SIZES):
        subject, against = (replace(p, iommu=iommu, bs=bs, ios=SWEEP_IOS) for p in twins[title])
        cases.append(Case("sweep", title, subject, against, at_least=1))
    return cases


CASES = [*_cases(), *_server_cases(), *_sweep()]
SCRIPTS = ("library", "graph", "btree", "rocksdb")
"""Each has a bench_NAME.py beside this file, whose `main(out)` says whether its targets are met."""
GROUPS = ["engines", *dict.fromkeys(case.group for case in CASES), *SCRIPTS]


def measure(points: list[Point], out: Path, repeat: int = 1) -> dict[Point, rows.Row]:
    """Count each point, with one boot for each kernel, workload and IOMMU mode in each round."""
    boots = defaultdict(list)
    # File systems last, or the drives would have to be filled again for the volumes.
    for point in sorted(dict.fromkeys(points), key=lambda point: point.filesystem != "none"):
        boots[point.kernel, "fio" if point.accounting else "reads"].append(point)
    found: dict[Point, rows.Row] = {}
    for (kernel, workload), members in boots.items():
        name = f"{workload}-{kernel}"
        experiment = {"version": 1, "name": name, "workload": workload, "repeat": repeat}
        experiment |= {"params": {"merge": 64, "batch": 64}}
        experiment |= {"include": [point.cell() for point in members]}
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "bench.yaml")
            file.write_text(json.dumps(experiment, indent=2))
            result = run(file, out=out / name, count_instructions=True, lab_kernel=kernel)
        trials = defaultdict(list)
        for record in result.records:
            trials[record.cell].append(record.metrics)
        found |= {point: cheapest(trials[index]) for index, point in enumerate(members)}
    return found


def cheapest(trials: list[rows.Row]) -> rows.Row:
    """Noise only adds: whenever the emulated drive is late, the guest pays for a sleep."""
    if trials and all(trial.get("instructions_per_io") for trial in trials):
        return min(trials, key=itemgetter("instructions_per_io"))
    return {"instructions_per_io": None, "fast_path_share": None}


def judge(case: Case, subject: rows.Row, against: rows.Row) -> tuple[str, str, str]:
    """Return a case's result, its target, and `ok` or what is wrong."""
    saving = rows.ratio(against["instructions_per_io"], subject["instructions_per_io"])
    if case.at_most is not None:
        target = f"at most +{case.at_most:.0%}"
    else:
        target = f"at least {case.at_least:g}x" if case.at_least else "-"
        target += f", aim {case.toward:g}x" if case.toward else ""
    if saving is None:
        return "-", target, "NOT MEASURED"
    if case.at_most is not None:
        result, met = f"{1 / saving - 1:+.1%}", 1 / saving - 1 <= case.at_most
    else:
        result, met = f"{saving:.2f}x", saving >= (case.at_least or 0)
    least = MIN_AUTO_SHARE if case.subject.merged else MIN_SHARE
    # Lone reads are not merged, and the cases with merging off have no fast path to be on.
    expected = case.at_most is None or ENGINES[case.subject.engine].merges
    if expected and (subject["fast_path_share"] or 0) < least:
        return result, target, "OFF THE FAST PATH"
    return result, target, "ok" if met else "MISSED"


def _figure(row: rows.Row, name: str, form: str = ",.0f") -> str:
    return "-" if row[name] is None else format(row[name], form)


@click.group(cls=Program, invoke_without_command=True, subcommand_metavar="")
@click.option("--only", default="", help=f"Some of: {' '.join(GROUPS)}.")
@click.option("--out", type=click.Path(path_type=Path), help="A new directory for the runs.")
def main(only: str, out: Path | None) -> None:
    """Count instructions per read, and exit with 1 if a target is missed."""
    chosen = only.replace(",", " ").split() or GROUPS
    if unknown := [group for group in chosen if group not in GROUPS]:
        raise click.UsageError(f"unknown case '{unknown[0]}'. Choose from: {' '.join(GROUPS)}")
    out = out or new_directory("bench")
    met = [_reads(chosen, out)] if set(chosen) - set(SCRIPTS) else []
    for name in (name for name in SCRIPTS if name in chosen):
        script = runpy.run_path(str(Path(__file__).with_name(f"bench_{name}.py")))
        met.append(script["main"](out / name))
    sys.exit(0 if all(met) else 1)


def _print_sweep(cases: list[Case], found: dict[Point, rows.Row]) -> None:
    gains = defaultdict(list)
    for case in cases:
        result, _, verdict = judge(case, found[case.subject], found[case.against])
        gains[case.subject.iommu, case.title].append(result if verdict == "ok" else f"! {result}")
    if gains:
        left = ["IOMMU", "gain over its ordinary twin, at least 1x"]
        _tables.print_table([*left, *SWEEP_SIZES], [[*key, *gains[key]] for key in gains], left)
        print()


def _reads(chosen: list[str], out: Path) -> bool:
    cases = [case for case in CASES if case.group in chosen]
    engines = [Point(name) for name in ENGINES if "engines" in chosen and name not in UNCOUNTED]
    pairs = [point for case in cases for point in (case.against, case.subject)]
    close = [p for case in cases if case.group == "off" for p in (case.against, case.subject)]
    found = measure([point for point in engines + pairs if point not in close], out)
    found |= measure(close, out / "repeated", CLOSE_TRIALS)

    print("Instructions per random read, of 4 KiB unless the case says otherwise.")
    print("They are emulated, and not a speed-up on hardware.\n")
    cost, share = "instructions_per_io", "fast_path_share"
    if engines:
        lines = [
            [p.engine, _figure(found[p], cost), _figure(found[p], share, ".3f")] for p in engines
        ]
        _tables.print_table(["engine, raw", "cost", "fast path"], lines, ["engine, raw"])
        print()
    sweep = [case for case in cases if case.group == "sweep"]
    _print_sweep(sweep, found)
    lines = []
    for case in cases:
        subject, against = found[case.subject], found[case.against]
        title = case.title
        if case in sweep:
            if judge(case, subject, against)[-1] == "ok":
                continue  # Only its misses get a line here too.
            title = f"{title}, {case.subject.bs}, IOMMU {case.subject.iommu}"
        rival = "symbol off" if case.against.kernel == "off" else case.against.engine
        figures = [_figure(subject, cost), _figure(subject, share, ".3f")]
        figures += [rival, _figure(against, cost), *judge(case, subject, against)]
        lines.append([title, case.subject.engine, *figures])
    if lines:
        headings = ["case", "engine", "cost", "fast path", "against", "cost", "result", "target"]
        left = ["case", "engine", "against", "target", "verdict"]
        _tables.print_table([*headings, "verdict"], lines, left)
    measured = all(row[cost] is not None for row in found.values())
    return measured and all(line[-1] == "ok" for line in lines)


if __name__ == "__main__":
    main()
