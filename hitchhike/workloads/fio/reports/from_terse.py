"""fio's `--minimal` output, versions 3 to 5: a line for each job, with no options."""

import csv
import re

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

# A spreadsheet may have saved it with another delimiter.
_LINE = re.compile(r'"?[345](?:\.0)?"?([;,\t]) ?"?fio-')
_WHOLE = re.compile(r"^(\d+)\.0$")
_HEAD = 5
_FIELDS_OF_A_FLOW = {"3": 41, "4": 41, "5": 47}
_CLAT, _PERCENTILES, _LAT = slice(8, 11), slice(12, 32), slice(32, 35)
_CPU_AND_HISTOGRAMS = 5 + 7 + 22
_FIELDS_OF_A_DISK = 9
_STEP = NANOSECONDS["usec"]
_BIN_SLACK = 1.02
_ALONE = "terse output does not say whether other lines ran beside this one, so they are not summed"


class _NumberError(ValueError):
    """As a spreadsheet may write one: with its thousands grouped, or rounded to 1.2E+11."""


def read(text: str) -> list[Report]:
    """Return every report, the interim ones too.

    Nothing marks where one ends, but all its lines close with the same counters of a disk.
    """
    reports: list[Report] = []
    last_disk = None
    unplaced = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not (found := _LINE.match(line)):
            continue
        try:
            row = next(csv.reader([line], delimiter=found[1]))
            fields = [_WHOLE.sub(r"\1", field.strip()) for field in row]
            job, disk = _job(fields)
        except _NumberError as error:
            raise UnreadableError(f"line {number} has '{error}' where fio prints digits") from None
        except (ValueError, IndexError, csv.Error):
            raise UnreadableError(f"line {number} is cut short, or not as fio prints it") from None
        if job.name == TOTALS:
            continue
        if not disk or disk != last_disk:
            reports.append(Report(fields[1]))
        if not disk:
            unplaced.append(job)
        reports[-1].jobs.append(job)
        last_disk = disk
    if len({job.group for job in unplaced}) < len(unplaced):
        for job in unplaced:
            job.notes.append(_ALONE)
    return reports


def _job(fields: list[str]) -> tuple[Job, list[str] | None]:
    """Return a line's job, and the counters of its first disk if that did anything."""
    job = Job(fields[2], int(fields[3]), int(fields[4]))
    width, rest = _FIELDS_OF_A_FLOW[fields[0]], fields[_HEAD:]
    flows = []
    while "%=" in rest[_PERCENTILES.start]:
        flows.append(_flow(rest[:width]))
        rest = rest[width:]
    if not flows or len(rest) < _CPU_AND_HISTOGRAMS:
        raise ValueError("too few fields")
    # Version 3 has no trims. A flow beyond the directions is their sum.
    directions = DIRECTIONS[:2] if fields[0] == "3" else DIRECTIONS
    named = zip(directions if len(flows) > 1 else [MIXED], flows, strict=False)
    job.flows = {direction: flow for direction, flow in named if flow}
    disk = rest[_CPU_AND_HISTOGRAMS:][:_FIELDS_OF_A_DISK]
    busy = len(disk) == _FIELDS_OF_A_DISK and any(count.strip("0") for count in disk[1:3])
    return job, disk if busy else None


def _flow(fields: list[str]) -> Flow | None:
    kib, _, iops, milliseconds = map(_whole, fields[:4])
    if not milliseconds or not (kib or iops):
        return None
    seconds = milliseconds / 1000
    flow = Flow(seconds, float(iops), kib * 1024 / seconds)
    flow.clat, flow.lat = _latency(fields[_CLAT], flow.ios), _latency(fields[_LAT], flow.ios)
    pairs = (field.split("%=") for field in fields[_PERCENTILES])
    percentiles = {_number(rank): _number(value) * _STEP for rank, value in pairs}
    # `lat_percentiles` puts those of the total latency in the same fields.
    total = max(percentiles.values()) > (flow.clat.most + _STEP) * _BIN_SLACK
    (flow.lat if total else flow.clat).percentiles = percentiles
    return flow


def _latency(fields: list[str], ios: float) -> Latency:
    least, most, mean = (x * _STEP for x in (*map(_whole, fields[:2]), _number(fields[2])))
    return Latency(max(ios, 1) if mean else 0, mean, least, most, step=_STEP)


def _whole(field: str) -> int:
    if not re.fullmatch(r"\d{1,20}", field):
        raise _NumberError(field)
    return int(field)


def _number(field: str) -> float:
    if not re.fullmatch(r"\d{1,20}([.,]\d+)?", field):
        raise _NumberError(field)
    return float(field.replace(",", "."))
