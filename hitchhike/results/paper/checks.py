"""What any lab can pass or fail: right data, the fast path, and the release's instruction counts.

They rest on the run of checks.yaml, and on no time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hitchhike.model import engines
from hitchhike.results import cells, fast_path, gate, labels
from hitchhike.results.bounds import Bounds
from hitchhike.results.cells import Result
from hitchhike.results.paper.catalog import Reference
from hitchhike.results.paper.reproduction import Reproduction

Word = Literal["passed", "failed", "not run yet"]

_FAST = Bounds(0.99)


class _Reading(NamedTuple):
    """Of one cell."""

    holds: bool
    distance: float
    """The greater, the nearer to failing."""
    words: str


@dataclass(frozen=True)
class Check:
    says: str
    word: Word
    finding: str
    """Of the cell that decides it."""


def judge(whole: Reproduction) -> list[Check]:
    """Return the checks, or none if the reproduction was not made on a lab of its own."""
    if not (reference := whole.manifest.reference):
        return []
    results = cells.gather(whole.checked) if whole.checked else []
    verified, plain = (cells.select(results, verify=value) for value in (True, False))
    ours = [result for result in results if engines.asks_for_fast_path(result.cell)]
    near = f"Instructions per read are within {reference.tolerance:.0%} of the release's"
    return [
        _check("Every block that was read had the right data", _data(verified), results),
        _check("Hitchhike's reads took the fast path", _shares(ours), results),
        _check(near, _counts(plain, reference), results),
    ]


def _check(says: str, readings: Iterator[_Reading], results: Sequence[Result]) -> Check:
    worst = max(readings, key=lambda reading: (not reading.holds, reading.distance), default=None)
    if worst and not worst.holds:
        return Check(says, "failed", worst.words)
    if worst and all(result.records for result in results):
        return Check(says, "passed", worst.words)
    return Check(says, "not run yet", "")


def _name(cell: Mapping[str, object]) -> str:
    where = "the raw drive" if cell["filesystem"] == "none" else cell["filesystem"]
    return f"{cell['engine']} on {where}"


def _failures(results: Sequence[Result], metric: str) -> Iterator[_Reading]:
    """Yield the cells that have run, and that failed or gave no value."""
    for result in results:
        if result.records and (result.reason or not result.mean(metric)):
            objection = gate.objection(result, metric)
            why = objection.reason if objection else labels.gist(result.reason)
            yield _Reading(False, float("inf"), f"{_name(result.cell)}: {why}")


def _data(results: Sequence[Result]) -> Iterator[_Reading]:
    # A wrong block fails its trial.
    yield from _failures(results, "verified")
    checked, read = (sum(sum(r.values(n)) for r in results) for n in ("verified", "ios_done"))
    if read:
        yield _Reading(checked >= read, 0, f"{checked:,.0f} blocks compared, of {read:,.0f} read")


def _shares(results: Sequence[Result]) -> Iterator[_Reading]:
    yield from _failures(results, "fast_path_share")
    for result in results:
        for share in result.values("fast_path_share"):
            words = f"{fast_path.percent(share)} at least, with {_name(result.cell)}"
            yield _Reading(_FAST.hold(share), -share, words)


def _counts(results: Sequence[Result], reference: Reference) -> Iterator[_Reading]:
    yield from _failures(results, "instructions_per_io")
    near = Bounds(at_most=reference.tolerance)
    for result in results:
        cell = result.cell
        if theirs := reference.instructions.get(cell["filesystem"], {}).get(cell["engine"]):
            for ours in result.values("instructions_per_io"):
                off = ours / theirs - 1
                figures = f"{labels.number(ours)} against {labels.number(theirs)}"
                words = f"{off:+.1%} at most, with {_name(cell)}: {figures}"
                yield _Reading(near.hold(abs(off)), abs(off), words)
