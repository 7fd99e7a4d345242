"""fio's `--output-format=json` and `json+`."""

import json
import math
import re
from typing import Any

from hitchhike.model import json_objects
from hitchhike.model.timeline import Timeline
from hitchhike.workloads.fio.job.names import ALIASES
from hitchhike.workloads.fio.reports import interim, json_options
from hitchhike.workloads.fio.reports.report import (
    DIRECTIONS,
    MIXED,
    NANOSECONDS,
    TOTALS,
    Flow,
    Job,
    Latency,
    Report,
    UnreadableError,
)

Json = dict[str, Any]

_HEAD = re.compile(r'\{\s*"fio version"')
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class _Object(dict[str, Any]):
    """Also keeps the members whose names come twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read(text: str, *, ours: bool = False) -> list[Report]:
    """Return every report, the interim ones too. `ours` says that we made fio's command line."""
    reports = []
    for place, document in json_objects.find(text, json.JSONDecoder(object_pairs_hook=_Object)):
        if document is None:
            if _HEAD.match(text, place):
                reports.append(Report())
        elif "jobs" in document or "client_stats" in document:
            try:
                reports.append(_report(document, ours))
            except KeyError as error:
                raise UnreadableError(f"its report lacks {error}") from None
            except _MALFORMED as error:
                raise UnreadableError(f"its report is damaged: {error}") from None
    return reports


def _report(document: Json, ours: bool) -> Report:
    shared = document.get("global options", [])
    listed = document["jobs"] if "jobs" in document else document["client_stats"]
    entries = [_entry(job, shared) for job in listed if job["jobname"] != TOTALS]
    if "client_stats" in document:  # A client lists interim reports among the final ones.
        final = set(map(id, interim.final_jobs([entry.job for entry in entries])))
        entries = [entry for entry in entries if id(entry.job) in final]
    json_options.settle(entries, ours=ours)
    if not any(map(_counts_samples, listed)):
        for entry in entries:
            _place_old_percentiles(entry.job)
    return Report(
        version=str(document.get("fio version", "")) or None,
        jobs=[entry.job for entry in entries],
        printed=_number(document.get("timestamp_ms", 0)) / 1000 or None,
        elapsed=max((_number(job.get("elapsed", 0)) - 1 for job in listed), default=0),
        window=document.get("window"),
        timeline=_timeline(document["timeline"]) if "timeline" in document else None,
    )


def _timeline(listed: Json) -> Timeline:
    for number in (listed["step_ns"], listed["span_ns"], *listed["counts"]):
        _number(number)
    return Timeline.reported(listed)


def _entry(listed: Json, shared: _Object | list[_Object]) -> json_options.Listed:
    job = Job(str(listed["jobname"]), int(listed["groupid"]), int(listed["error"]))
    job.server = _server(listed)
    for direction in DIRECTIONS if "read" in listed or MIXED not in listed else [MIXED]:
        if _number(listed[direction]["io_bytes"]) and _number(listed[direction]["runtime"]):
            job.flows[direction] = _flow(listed[direction])
    if isinstance(shared, list):
        shared = next((one for one in shared if _server(one) == job.server), _Object([]))
        shared = _Object([pair for pair in shared.pairs if pair[0] not in ("hostname", "port")])
    # With a target, fio moves this depth about.
    depth = None if listed.get("latency_target") else int(listed.get("latency_depth", 0))
    return json_options.Listed(
        job,
        own=dict(_options(listed.get("job options", _Object([])))),
        shared=_options(shared),
        depth=depth,
        thread_seconds=_number(listed.get("job_runtime", 0)) / 1000,
    )


def _server(listed: Json) -> str | None:
    return f"{listed['hostname']}:{listed.get('port')}" if "hostname" in listed else None


def _options(listed: _Object) -> list[tuple[str, str]]:
    return [(ALIASES.get(name, name), str(text)) for name, text in listed.pairs]


def _flow(listed: Json) -> Flow:
    seconds = _number(listed["runtime"]) / 1000
    # Until `io_kbytes` came, `io_bytes` was in KiB.
    done = _number(listed["io_bytes"]) * (1 if "io_kbytes" in listed else 1024)
    flow = Flow(seconds, _number(listed["iops"]), _number(listed.get("bw_bytes", done / seconds)))
    flow.clat, flow.lat = _latency(listed, "clat", flow.ios), _latency(listed, "lat", flow.ios)
    return flow


def _latency(flow: Json, kind: str, ios: float) -> Latency:
    old = kind in flow
    listed, step = (flow[kind], NANOSECONDS["usec"]) if old else (flow[f"{kind}_ns"], 1)
    percentiles = listed.get("percentile", {})
    return Latency(
        samples=_number(listed.get("N", ios if listed["max"] else 0)),
        mean=_number(listed["mean"]) * step,
        least=_number(listed["min"]) * step,
        most=_number(listed["max"]) * step,
        percentiles={float(rank): _number(percentiles[rank]) * step for rank in percentiles},
        bins={value * step: count for value, count in _bins(listed.get("bins", {})).items()},
        step=step,
    )


def _bins(listed: Json) -> dict[int, int]:
    bins = {int(key): int(count) for key, count in listed.items() if key.isdigit() and count}
    if bits := listed.get("FIO_IO_U_PLAT_BITS"):  # fio 2 lists a bin's index, and not its value.
        return {_middle_of_bin(index, bits): count for index, count in bins.items()}
    return bins


def _middle_of_bin(index: int, bits: int) -> int:
    doublings, place = divmod(index, 2.0**bits)
    if doublings < 2:
        return index
    return int((2**bits + place + 0.5) * 2 ** (doublings - 1))


def _counts_samples(listed: Json) -> bool:
    return any("N" in listed.get(name, {}).get("lat_ns", {}) for name in ("read", MIXED))


def _place_old_percentiles(job: Job) -> None:
    """Before fio counted samples, it listed the percentiles of `lat_percentiles` under `clat`."""
    if job.has("lat_percentiles"):
        for flow in job.flows.values():
            flow.lat.percentiles = flow.lat.percentiles or flow.clat.percentiles
            flow.lat.bins = flow.lat.bins or flow.clat.bins
            flow.clat.percentiles, flow.clat.bins = {}, {}


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"it has {json.dumps(value)} where fio prints a number")
    return float(value)
