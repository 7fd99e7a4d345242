"""The metrics of jobs that ran together."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hitchhike.model import histogram
from hitchhike.model.histogram import Histogram
from hitchhike.model.trial import Measurement
from hitchhike.model.units import MIB
from hitchhike.workloads.fio.reports import evidence, phases
from hitchhike.workloads.fio.reports.report import DIRECTIONS, MIXED, Flow, Job, Latency

PERCENTILES = (50.0, 90.0, 99.0, 99.9)

# A percentile is the middle of a histogram bin, and a bin is up to 1/64 of its value wide.
_BIN_SLACK = 1.02
# The middle of it, in nanoseconds. It also takes all that is longer.
_LAST_BIN = 17_112_760_320
_SAME_SPAN = 0.98


class _Rates(NamedTuple):
    iops: float | None = None
    mib_per_second: float | None = None
    in_flight: float | None = None


def measure(
    jobs: list[Job], read_size: int | None = None, ranks: Sequence[float] = PERCENTILES
) -> Measurement:
    """`read_size` is one read's, if fio's I/O unit is a group. `achieved_depth` is of all jobs."""
    notes = list(dict.fromkeys(note for job in jobs for note in job.notes))
    present = {direction for job in jobs for direction in job.flows}
    staggered = any(job.staggered for job in jobs)
    metrics: dict[str, float | None] = {}
    histograms: dict[str, Histogram] = {}
    for direction in (*DIRECTIONS, MIXED):
        flows = [job.flows[direction] for job in jobs if direction in job.flows]
        if MIXED in present and direction != MIXED:
            flows = []  # They would be those of only some jobs.
        if direction in ("read", "write") or (flows and direction != MIXED):
            known = MIXED not in present and not staggered
            rate = _rates(jobs, direction, read_size).iops
            metrics[f"{direction}_iops"] = rate if known else None
        if direction in ("read", "write") or (direction == MIXED and present == {MIXED}):
            latencies = _latencies(direction, flows, ranks)
            metrics |= latencies.metrics
            histograms |= latencies.latencies
            notes += latencies.notes
    total = _rates(jobs, None, read_size)
    if staggered:
        notes.append("fio summed jobs that began at different times: no rates")
        total = _Rates()
    elif any(map(_may_have_taken_turns, jobs)):
        notes.append("its reads and writes may have taken turns, as with verify: no total rates")
        total = _Rates()
    metrics["iops"], metrics["bandwidth_mib_s"] = total.iops, total.mib_per_second
    metrics["achieved_depth"] = total.in_flight or None
    return Measurement(metrics, notes=notes, latencies=histograms)


def _may_have_taken_turns(job: Job) -> bool:
    if job.all_options or "read" in evidence.directions(job):
        return False
    spans = [job.flows[direction].seconds for direction in job.flows.keys() & {"read", "write"}]
    return len(spans) == 2 and min(spans) < max(spans) * _SAME_SPAN and not job.verifies_afterwards


def _rates(jobs: list[Job], direction: str | None, read_size: int | None) -> _Rates:
    """Return all the I/O of a direction, or of all, over all the time that it took."""
    flows: list[Flow] = []
    spans = []
    for start, job in zip(phases.starts(jobs), jobs, strict=True):
        if direction is None:
            flows += job.flows.values()
            spans.append((start, job.seconds))
        elif direction in job.flows:
            flows.append(job.flows[direction])
            spans.append((start, job.flows[direction].seconds))
    first = min((start for start, _ in spans), default=0)
    whole = max((start - first + seconds for start, seconds in spans), default=0)
    iops = bandwidth = in_flight = 0.0
    for flow in flows:
        share = flow.seconds / whole
        rate = (flow.bytes_per_second / read_size if read_size else flow.iops) * share
        iops += rate
        bandwidth += flow.bytes_per_second * share
        # Little's law. fio's own histogram of depths ends at "64 or more".
        in_flight += rate * flow.lat.mean / 1e9
    return _Rates(iops, bandwidth / MIB, in_flight)


def _latencies(direction: str, flows: list[Flow], ranks: Sequence[float]) -> Measurement:
    found = Measurement({})
    longest = max((flow.lat.most + flow.lat.step for flow in flows if flow.lat.most), default=0)
    for kind, stats in (("clat", [f.clat for f in flows]), ("lat", [f.lat for f in flows])):
        merged = _merged(stats)
        values = {histogram.statistic(rank): _percentile(stats, merged, rank) for rank in ranks}
        timed = [stat for stat in stats if stat.samples]
        samples = sum(stat.samples for stat in timed)
        values["mean"] = sum(s.mean * s.samples for s in timed) / samples if timed else None
        values["min"] = min((stat.least for stat in timed), default=None)
        values["max"] = max((stat.most for stat in timed), default=None)
        if beyond := merged[histogram.BEYOND]:
            found.notes.append(
                f"fio's bins end at 17 s, and its {direction} percentiles above are empty"
            )
        limit = longest * _BIN_SLACK + max((stat.step for stat in stats), default=0)
        if longest and any(value and value > limit for value in values.values()):
            found.notes.append(
                f"fio's {direction} {kind} exceeds its longest total latency: left out"
            )
            values = dict.fromkeys(values)
        elif flows and values["p99"] is None and not beyond:
            found.notes.append(f"fio gave no usable {direction} {kind} percentiles")
        elif merged:
            found.latencies[f"{direction}_{kind}"] = Histogram.of(merged)
        for name, value in values.items():
            found.metrics[f"{direction}_{kind}_{name}_us"] = None if value is None else value / 1000
    return found


def _merged(stats: list[Latency]) -> Counter[int]:
    """Return the bins of all jobs together, or none if a job lacks its own."""
    bins: Counter[int] = Counter()
    for stat in stats if all(stat.bins for stat in stats) else ():
        bins.update(stat.bins)
    if bins[_LAST_BIN]:
        bins[histogram.BEYOND] = bins.pop(_LAST_BIN)
    return bins


def _percentile(stats: list[Latency], merged: Counter[int], rank: float) -> float | None:
    """Return a percentile over all jobs. Those of several can only come from their histograms."""
    if len(stats) == 1 and (own := stats[0].percentiles.get(rank)):
        return None if own == _LAST_BIN else own
    remaining = histogram.needed(merged.total(), rank)
    for value in sorted(merged):
        remaining -= merged[value]
        if remaining <= 0:
            return None if value == histogram.BEYOND else float(value)
    return None
