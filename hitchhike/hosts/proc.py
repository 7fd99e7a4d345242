"""Parsers for the files of /proc and /sys."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

CPU_STATES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
TICKS_A_SECOND = 100
FEWEST_TICKS = 50
"""In a shorter window, rounding to ticks would be more than a few percent of a core."""


def selected(text: str) -> str:
    """Return the value of a file in /sys. One that lists its choices has that in brackets."""
    chosen = re.search(r"\[(.+)\]", text)
    return chosen[1] if chosen else text.strip()


def cpu_ticks(text: str) -> dict[str, Counter[str]]:
    """Return the ticks in each state from /proc/stat: of `cpu` for all, and of `cpu0` and so on."""
    lines = (line.split() for line in text.splitlines() if line.startswith("cpu"))
    return {
        name: Counter(dict(zip(CPU_STATES, map(int, ticks), strict=False)))
        for name, *ticks in lines
    }


class Disk(NamedTuple):
    reads: int
    read_merges: int
    read_sectors: int
    read_ms: int
    writes: int
    write_merges: int
    write_sectors: int
    write_ms: int
    in_flight: int
    busy_ms: int


def disk_change(before: str, after: str, names: Collection[str] | None) -> Disk:
    """Return the summed change in /proc/diskstats of some drives, or of every NVMe namespace."""

    def total(text: str) -> list[int]:
        rows = [line.split()[2:] for line in text.splitlines() if len(line.split()) >= 14]
        chosen = [r for r in rows if (_is_namespace(r[0]) if names is None else r[0] in names)]
        return [sum(int(row[column + 1]) for row in chosen) for column in range(len(Disk._fields))]

    pairs = zip(total(before), total(after), strict=True)
    return Disk(*(new - old for old, new in pairs))


def _is_namespace(name: str) -> bool:
    """Neither a partition nor a path of one, whose reads are the namespace's too."""
    return name.startswith("nvme") and "p" not in name and "c" not in name
