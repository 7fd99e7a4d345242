"""The metrics of jobs that ran together."""

from collections import Counter
from typing import NamedTuple

from hitchhike.model.trial import Measurement
from hitchhike.model.units import MIB
from hitchhike.workloads.fio.reports import evidence, phases
from hitchhike.workloads.fio.reports.report import DIRECTIONS, MIXED, Flow, Job, Latency

PERCENTILES = {"p50": 50.0, "p90": 90.0, "p99": 99.0, "p999": 99.9}

# A percentile is the middle of a histogram bin, and a bin is up to 1/64 of its value wide.
_BIN_SLACK = 1.02
_SAME_SPAN = 0.98


class _Rates(NamedTuple):
    iops: float | None = None
    mib_per_second: float | None = None
    in_flight: float | None = None


def measure(jobs: list[Job], read_size: int | None = None) -> Measurement:
    """`read_size` is one read's, if fio's I/O unit is a group. `achieved_depth` is of all jobs."""
    notes = list(dict.fromkeys(note for job in jobs for note in job.notes))
    present = {direction for job in jobs for direction in job.flows}
    staggered = any(job.staggered for job in jobs)
    metrics: dict[str, float | None] = {}
    for direction in (*DIRECTIONS, MIXED):
        flows = [job.flows[direction] for job in jobs if direction in job.flows]
        if MIXED in present and direction != MIXED:
            flows = []  # They would be those of only some jobs.
        if direction in ("read", "write") or (flows and direction != MIXED):
            known = MIXED not in present and not staggered
            rate = _rates(jobs, direction, read_size).iops
            metrics[f"{direction}_iops"] = rate if known else None
        if direction in ("read", "write") or (direction == MIXED and present == {MIXED}):
            metrics |= _latencies(direction, flows, notes)
    total = _rates(jobs, None, read_size)
    if staggered:
        notes.append("fio summed jobs that began at different times: no rates")
        total = _Rates()
    elif any(map(_may_have_taken_turns, jobs)):
        notes.append("its reads and writes may have taken turns, as with verify: no total rates")
        total = _Rates()
    metrics["iops"], metrics["bandwidth_mib_s"] = total.iops, total.mib_per_second
    metrics["achieved_depth"] = total.in_flight or None
    return Measurement(metrics, notes=notes)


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


def _latencies(direction: str, flows: list[Flow], notes: list[str]) -> dict[str, float | None]:
    metrics: dict[str, float | None] = {}
    longest = max((flow.lat.most + flow.lat.step for flow in flows if flow.lat.most), default=0)
    for kind, stats in (("clat", [f.clat for f in flows]), ("lat", [f.lat for f in flows])):
        values = {name: _percentile(stats, rank) for name, rank in PERCENTILES.items()}
        timed = [stat for stat in stats if stat.samples]
        samples = sum(stat.samples for stat in timed)
        values["mean"] = sum(s.mean * s.samples for s in timed) / samples if timed else None
        values["min"] = min((stat.least for stat in timed), default=None)
        values["max"] = max((stat.most for stat in timed), default=None)
        limit = longest * _BIN_SLACK + max((stat.step for stat in stats), default=0)
        if longest and any(value and value > limit for value in values.values()):
            notes.append(f"fio's {direction} {kind} exceeds its longest total latency: left out")
            values = dict.fromkeys(values)
        elif flows and values["p99"] is None:
            notes.append(f"fio gave no usable {direction} {kind} percentiles")
        for name, value in values.items():
            metrics[f"{direction}_{kind}_{name}_us"] = None if value is None else value / 1000
    return metrics


def _percentile(stats: list[Latency], rank: float) -> float | None:
    """Return a percentile over all jobs. Those of several can only come from their histograms."""
    if len(stats) == 1 and (own := stats[0].percentiles.get(rank)):
        return own
    if not all(stat.bins for stat in stats):
        return None
    bins: Counter[int] = Counter()
    for stat in stats:
        bins.update(stat.bins)
    remaining = bins.total() * rank / 100
    for value in sorted(bins):
        remaining -= bins[value]
        if remaining <= 0:
            return float(value)
    return None
