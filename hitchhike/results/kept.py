"""Which latencies and timelines some cells have kept. This reads no more of them than it must."""

import re
from collections.abc import Sequence

from hitchhike.model import histogram, timeline
from hitchhike.model.metrics import Metric
from hitchhike.model.trial import Record
from hitchhike.results.cells import Result

LATENCIES = {
    "read_lat": "Read latency",
    "lat": "Latency",
    "write_lat": "Write latency",
    "read_clat": "Read completion latency",
    "write_clat": "Write completion latency",
}
"""The kinds of histogram. A CDF shows the first that there is, unless it is told."""
RATES = ("iops", "ops_per_second")
WHY_NONE = (
    "Timed trials of fio, reads, btree, rocksdb, lookups and serve keep them. Counted ones do "
    "not, and nor did earlier releases."
)


def kind_of(text: str) -> str:
    """Return the kind that `read_clat` or one of its columns stands for, or raise ValueError."""
    name = re.sub(r"(_(p\d+|mean|min|max))?(_us)?$", "", text.lower(), count=1)
    if name not in (*LATENCIES, "", "latency"):
        raise ValueError(f"a CDF is of latencies, not of '{text}'\nUse {', '.join(LATENCIES)}.")
    return name if name in LATENCIES else ""


def latency(name: str) -> Metric:
    return Metric(LATENCIES[name], "µs", "lower")


def has_latencies(result: Result, name: str) -> bool:
    return any(name in _kinds(result, record) for record in result.good)


def has_timeline(result: Result) -> bool:
    return any(result.run.read_own(record, timeline.FILE) for record in result.good)


def latencies(results: Sequence[Result]) -> list[str]:
    """Return the kinds that some of these cells have."""
    firsts = [(result, result.good[0]) for result in results if result.good]
    found = {name for result, record in firsts for name in _kinds(result, record)}
    return [name for name in LATENCIES if name in found]


def _kinds(result: Result, record: Record) -> set[str]:
    lines = (result.run.read_own(record, histogram.FILE) or b"").splitlines()
    return {line.partition(b" ")[0].decode(errors="replace") for line in lines}
