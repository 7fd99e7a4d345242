"""fio's own logs: those that an experiment asks for, and the one for a stock fio's timeline."""

import math
import re
from collections.abc import Mapping

from hitchhike.model.timeline import Timeline
from hitchhike.model.trial import Site
from hitchhike.workloads.fio.job import names

_OURS = "timeline"
_STEP_MS = 100
_ENTRY = re.compile(r"^(\d+), (\d+), ", re.MULTILINE)


def name(text: str) -> str:
    """Return how the names of a log's files begin, or raise ValueError."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", text, re.ASCII):
        raise ValueError(
            f"'{text}' cannot name a log\n"
            "Use letters, digits, dots and hyphens, and no folder: it is kept with the trial."
        )
    return text


def wanted(passed: Mapping[str, object]) -> bool:
    return not names.LOGS.isdisjoint(passed)


def options(passed: Mapping[str, object], site: Site) -> dict[str, object]:
    """Return those that send the logs to the scratch folder."""
    if wanted(passed):
        return {log: f"{site.scratch}/{passed[log]}" for log in passed if log in names.LOGS}
    if site.scratch and "log_avg_msec" not in passed:
        return {"write_iops_log": f"{site.scratch}/{_OURS}", "log_avg_msec": _STEP_MS}
    return {}


def timeline(files: Mapping[str, str], seconds: float) -> Timeline | None:
    """Add up the logs that `options` asked a stock fio for."""
    counts = [0.0] * math.ceil(seconds * 1000 / _STEP_MS)
    for file, text in files.items():
        if file.startswith(f"{_OURS}_iops"):
            _add(counts, text)
    return (
        Timeline(_STEP_MS / 1000, [round(n, 1) for n in counts], seconds) if any(counts) else None
    )


def _add(counts: list[float], log: str) -> None:
    """An entry has a direction's rate since the one before. A step without I/O has no entry."""
    before = last = 0
    for end, rate in (map(int, entry) for entry in _ENTRY.findall(log)):
        if end > last + _STEP_MS // 2:
            before, last = last, end
        start = before if end - before < 2 * _STEP_MS else end - _STEP_MS
        for step in range(start // _STEP_MS, min(len(counts), -(-end // _STEP_MS))):
            overlap = min(end, (step + 1) * _STEP_MS) - max(start, step * _STEP_MS)
            counts[step] += rate * overlap / 1000
