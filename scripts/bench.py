"""`make bench`: runs experiments/bench/ and two studies as counted runs, which stay under runs/.

Each file has its own floors under `expect`. Here are only the bounds that `expect` cannot state.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from hitchhike.cli import Program
from hitchhike.model import engines, paths
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.trial import Record
from hitchhike.operations import resume
from hitchhike.operations.plan import preview
from hitchhike.operations.run import Request, run, succeeded
from hitchhike.results import cells, expectations, gate, labels, tables, terminal
from hitchhike.results.bounds import Bounds
from hitchhike.results.cells import Result
from hitchhike.results.rundir import Run

_FOLDER = paths.data("experiments")
FILES = {path.stem: path for path in sorted(_FOLDER.glob("bench/*.yaml"))}
FILES |= {name: _FOLDER / f"studies/{name}.yaml" for name in ("fio-defaults", "postgresql")}
COST = "instructions_per_io"
_REQUESTS = ("Hitchhike requests", 0.99)
_MERGING = ("merging", 0.9)


class Check(NamedTuple):
    what: str
    figure: float
    bounds: Bounds


class Case(NamedTuple):
    more: Callable[[Sequence[Result]], Iterable[Check]] = lambda _: ()
    median: bool = False
    """Whether each cell's median trial decides. If not, its cheapest does, as noise only adds: a
    late drive costs the guest a sleep."""


def _deciding(whole: Run, case: Case) -> Run:
    by_cell: dict[int, list[Record]] = defaultdict(list)
    for record in sorted(whole.records, key=lambda record: record.metrics.get(COST) or 0):
        by_cell[record.cell].append(replace(record, repeat=1))
    kept = [own[len(own) // 2 if case.median else 0] for own in by_cell.values()]
    return replace(whole, plan=replace(whole.plan, repeat=1), records=kept)


def _value(result: Result, metric: str) -> float:
    """One that was not measured is not a number, and so within no bounds."""
    return next(iter(result.values(metric)), float("nan"))


def _least_share(results: Sequence[Result], what: str, least: float) -> Iterator[Check]:
    if results:
        share = min(next(iter(result.values("fast_path_share")), 0) for result in results)
        yield Check(f"the least fast-path share with {what}", share, Bounds(least))


def _shares(results: Sequence[Result]) -> Iterator[Check]:
    """The gate lets a figure stand at 90%. One that we publish must be the fast path's alone."""
    explicit, merged = [], []
    for result in results:
        engine = engines.of(result.cell)
        if engine and engine.merges:
            explicit.append(result)
        elif engine and engines.asks_for_fast_path(result.cell) and gate.is_mergeable(result.cell):
            merged.append(result)
    yield from _least_share(explicit, *_REQUESTS)
    yield from _least_share(merged, *_MERGING)


def _library(results: Sequence[Result]) -> Iterator[Check]:
    for direct in cells.select(results, engine="liburing"):
        depth = direct.cell["depth"]
        (library,) = cells.select(results, engine="io_uring-fixed", depth=depth)
        added = _value(library, COST) - _value(direct, COST)
        yield Check(f"what the library adds at depth {depth}", added, Bounds(at_most=100))


def _graph(results: Sequence[Result]) -> Iterator[Check]:
    def io_path(engine: str) -> float:
        own = cells.select(results, engine=engine)
        return min(_value(result, COST) * _value(result, "io_cpu_share") for result in own)

    theirs = io_path("libaio")
    for engine in ("hitchhike-aio", "hitchhike-uring"):
        ours = io_path(engine)
        what = f"the I/O path of libaio ({theirs:,.0f}) over that of {engine} ({ours:,.0f})"
        yield Check(what, theirs / ours, Bounds(2.5))


def _btree(results: Sequence[Result]) -> Iterator[Check]:
    for records in sorted({result.cell["records"] for result in results}):
        peak = max(_value(r, "peak_memory_mib") for r in cells.select(results, records=records))
        yield Check(f"peak MiB with {records:,} records", peak, Bounds(at_most=20))


def _rows(results: Sequence[Result]) -> Iterator[Check]:
    for ours in cells.select(results, reader="open_array"):
        what = f"the fast-path share with rows of {ours.cell['row_bytes']:,} bytes"
        yield Check(what, _value(ours, "fast_path_share"), Bounds(0.99))


def _client(results: Sequence[Result]) -> Iterator[Check]:
    """`client.c` has ways in place of engines."""
    explicit = [result for result in results if result.cell["way"].startswith("hitchhike-")]
    yield from _least_share(explicit, *_REQUESTS)
    yield from _least_share(cells.select(results, auto_merge=True), *_MERGING)


def _holding(results: Sequence[Result], floor: float, **wanted: object) -> Iterator[Check]:
    (off,) = cells.select(results, auto_merge=False, **wanted)
    (held,) = cells.select(results, auto_merge=engines.HOLD, **wanted)
    which = " ".join(f"{name}={value}" for name, value in wanted.items())
    gain = _value(off, COST) / _value(held, COST)
    yield Check(f"the gain by holding with {which}", gain, Bounds(floor))
    yield Check("its fast-path share", _value(held, "fast_path_share"), Bounds(0.9))


def _fio_defaults(results: Sequence[Result]) -> Iterator[Check]:
    for name in ("libaio", "io_uring"):
        yield from _holding(results, 1.25, ioengine=name)  # The aim is 1.6.


def _postgresql(results: Sequence[Result]) -> Iterator[Check]:
    return _holding(results, 1.06, in_flight=256)  # The aim is 1.14.


def _few(results: Sequence[Result]) -> Iterator[Check]:
    share = max(_value(result, "held_share") for result in results)
    yield Check("the greatest share that was held", share, Bounds(at_most=0))


def _waits(results: Sequence[Result]) -> Iterator[Check]:
    for result in results:
        said = result.run.read_own(result.records[0], "stdout")
        what = f"the number of reads of {result.cell['way']} that were sent late"
        limit = f"with a limit of {result.cell['hold_us']} microseconds"
        yield Check(f"{what}, {limit},", float(said or "nan"), Bounds(at_most=0))


def _least(results: Sequence[Result], metric: str, **wanted: object) -> float:
    return min(_value(result, metric) for result in cells.select(results, **wanted))


def _same_answers(results: Sequence[Result]) -> Iterator[Check]:
    answers = defaultdict(set)
    for result in results:
        answers[result.cell["levels"], result.cell["operations"]].add(_value(result, "checksum"))
    most = max(map(len, answers.values()))
    yield Check("the number of checksums for the same lookups", most, Bounds(at_most=1))


def _chains(results: Sequence[Result]) -> Iterator[Check]:
    def cost(place: str, in_flight: int = 128, levels: int = 6) -> float:
        shape = {"in_flight": in_flight, "levels": levels, "filesystem": "none"}
        return _least(results, "instructions_per_op", place=place, **shape)

    host, hop = cost("host"), (cost("host") - cost("host", levels=3)) / 3
    yield Check("a lookup on the host", host, Bounds(at_most=3500))  # The aim is 1,800.
    yield Check("one on the drive", cost("device"), Bounds(at_most=1300))  # The aim is 600.
    yield Check("a further hop on the host", hop, Bounds(at_most=420))
    yield Check("the library's loop over the host", cost("library") / host, Bounds(1.1))
    yield Check("the same with one in flight", cost("library", 1) / cost("host", 1), Bounds(2))
    yield from _same_answers(results)


def _chain_latency(results: Sequence[Result]) -> Iterator[Check]:
    library, host, select = (
        _least(results, "lat_mean_us", place=place) for place in ("library", "host", "select")
    )
    yield Check("the library's modelled latency over the host's", library / host, Bounds(1.4))
    yield Check("the host's over that of select", host / select, Bounds(1.15))
    yield from _same_answers(results)


def _selection(results: Sequence[Result]) -> Iterator[Check]:
    ratios = []
    for chosen in cells.select(results, place="select"):
        load = {name: chosen.cell[name] for name in ("padding", "in_flight", "merge")}
        others = [r for r in cells.select(results, **load) if r.cell["place"] != "select"]
        best = max(_value(result, "ops_per_second") for result in others)
        ratios.append(_value(chosen, "ops_per_second") / best)
    what = "modelled throughput of select over the better of host and device"
    yield Check(f"the least {what}", min(ratios), Bounds(0.95))
    yield Check(f"the greatest {what}", max(ratios), Bounds(1.1))
    yield from _same_answers(results)


def _serve(results: Sequence[Result]) -> Iterator[Check]:
    def cost(bridge: bool, size: int) -> float:
        return _least(results, "instructions_per_op", server="nginx", bridge=bridge, file_size=size)

    for size, floor in (4096, 1.15), (32768, 1.35):  # The aims are 1.3 and 1.6.
        what = f"nginx's cheapest request of {size // 1024} KiB over the bridge's"
        yield Check(what, cost(False, size) / cost(True, size), Bounds(floor))
    yield from _least_share(cells.select(results, bridge=True), "the bridge", 0.9)


def _serve_latency(results: Sequence[Result]) -> Iterator[Check]:
    def of(metric: str, **wanted: object) -> float:
        plain = {"bridge": True, "bursts": False, "batch": None, "urgent": 0}
        (result,) = [r for r in results if (plain | wanted).items() <= r.cell.items()]
        return _value(result, metric)

    gain = of("ops_per_second") / of("ops_per_second", bridge=False)
    yield Check("the bridge's modelled throughput over that of threads", gain, Bounds(1.3))
    yield Check(
        "the share of windows that meet the p99", of("windows_met", bursts=True), Bounds(0.9)
    )
    fixed = of("windows_met", bursts=True, batch=128)
    yield Check("that share with a batch of 128", fixed, Bounds(at_most=0.5))
    paced, unpaced = (of("instructions_per_op", bursts=True, batch=b) for b in (None, 128))
    yield Check("the cost of meeting it", paced / unpaced, Bounds(at_most=1.15))
    apart, alike = (of("urgent_lat_p99_us", urgent=1, classes=c) for c in (True, False))
    yield Check("the urgent p99 without classes over that with them", alike / apart, Bounds(2))


_CASES = {
    "serve": Case(_serve),
    "serve-latency": Case(_serve_latency, median=True),
    "chains": Case(_chains),
    "chain-latency": Case(_chain_latency),
    # The trial that costs the host least need not be the quickest.
    "selection": Case(_selection, median=True),
    "library": Case(_library),
    "graph": Case(_graph),
    "btree": Case(_btree),
    "rows": Case(_rows),
    "files": Case(_client),
    "flags": Case(_client),
    "fio-defaults": Case(_fio_defaults),
    "postgresql": Case(_postgresql),
    # Here a late drive can also save: reads that would end one by one share an interrupt.
    "few": Case(_few, median=True),
    "waits": Case(_waits),
}


def judge(whole: Run) -> bool:
    """Print a run's figures and verdicts, and return whether every bound is met."""
    case = _CASES.get(whole.plan.name, Case())
    best = _deciding(whole, case)
    results = cells.gather(best)
    checks = [*_shares(results), *case.more(results)]
    remarks = [str(outcome) for outcome in expectations.check(best)]
    for what, figure, bounds in checks:
        verdict = "Holds" if bounds.hold(figure) else "Does not hold"
        remarks.append(f"{verdict}: {what} is {bounds.words()}: {labels.number(figure)}")
    print(f"\n{tables.shared(best.plan)}\n")
    terminal.print_tables(tables.summary(results), remarks=remarks)
    all_ran = not whole.missing and all(record.status == "ok" for record in whole.records)
    return all_ran and succeeded(best) and all(check.bounds.hold(check.figure) for check in checks)


def _counted(file: Path, out: Path) -> Run:
    """A modelled run counts instructions unasked."""
    return run(Request(file, out, counted=not preview(file).plan.modelled))


@click.group(cls=Program, invoke_without_command=True, subcommand_metavar="")
@click.option("--only", default="", help=f"Some of: {' '.join(FILES)}.")
@click.option("--out", type=click.Path(path_type=Path), help="A new directory for the runs.")
def main(only: str, out: Path | None) -> None:
    """Count instructions per read, and exit with 1 if a target is missed."""
    chosen = only.replace(",", " ").split() or list(FILES)
    for name in chosen:
        if name not in FILES:
            raise InputError(f"unknown benchmark '{name}'", suggest(name, FILES))
    out = out or resume.directory("bench")
    missed = [n for n in chosen if not judge(_counted(FILES[n], out / n))]
    print(f"\nMissed: {', '.join(missed)}." if missed else "\nEvery target is met.")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
