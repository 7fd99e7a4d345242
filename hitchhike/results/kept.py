"""Which latencies and timelines some cells have kept. This reads no more of them than it must."""

import re
from collections.abc import Sequence

from hitchhike.model import histogram, timeline
from hitchhike.model.metrics import Metric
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
    "Timed trials of fio, reads, btree and rocksdb keep them. Counted ones do not, "
    "and nor did earlier releases."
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
    texts = (result.run.read_own(record, histogram.FILE) or b"" for record in result.good)
    return any(f"\n{name} ".encode() in b"\n" + text for text in texts)


def has_timeline(result: Result) -> bool:
    return any(result.run.read_own(record, timeline.FILE) for record in result.good)


def latencies(results: Sequence[Result]) -> list[str]:
    """Return the kinds that some of these cells have."""
    found = set()
    for result in results:
        for record in result.good[:1]:
            lines = (result.run.read_own(record, histogram.FILE) or b"").splitlines()
            found |= {line.partition(b" ")[0].decode(errors="replace") for line in lines}
    return [name for name in LATENCIES if name in found]
