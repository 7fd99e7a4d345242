"""The kernel log. A trial during which the kernel met a fault measured something else.

The host's shell keeps /dev/kmsg open, and the kernel remembers the sequence number that it has been
read up to. So a read returns exactly what was logged since the last one, with no waiting.
"""

import re
from dataclasses import dataclass, field

from hitchhike.hosts.host import Host

_ERROR, _WARNING = 3, 4
_RECORD = re.compile(r"^(\d+),(\d+),(\d+),[^;]*;(.*)$", re.MULTILINE)
_FAULTS = (
    r"\bOops\b|\bBUG\b(:| at)|general protection fault|Kernel panic",
    r"WARNING: CPU:|Call Trace:|blocked for more than|detected (expedited )?stall",
    # Not a drive's refusal to zero or discard, which its caller then does another way.
    r"I/O [Ee]rror|(?<!not supported )error, dev \w+|severity=Uncorrect",
    r"^nvme.*(timeout|reset|[Aa]bort|controller is down|Disabling|Removing|invalid id|\(sct 0x)",
    r"^DMAR: .*fault|IO_PAGE_FAULT|^DMA-API: |swiotlb buffer is full",
    r"^EXT4-fs (error|warning)|^XFS .*([Cc]orrupt|error)",
)
_FAULT = re.compile("|".join(_FAULTS))
# Whatever these log as an error is a fault too.
_STORAGE = re.compile(
    r"nvme|blk|ata\d|sd \d|md\d*[:/]|device-mapper|DMAR|AMD-Vi|EXT4-fs|JBD2|XFS|BTRFS|hitchhike"
)
# A firewall's log, and a virtual machine noticing that it was descheduled.
_NOISE = re.compile(r" IN=\S* OUT=|hrtimer: interrupt took|clocksource: Long readout interval")
_MOST_NOTES = 3
_MOST_READS = 5


@dataclass
class News:
    """What was logged at the level of a warning or worse."""

    lines: list[str] = field(default_factory=list)
    """All of it, as dmesg would print it."""
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def judge(records: str, last: int | None) -> tuple[News, int | None]:
    """Sort the records that follow the one numbered `last`, and return the new last too."""
    news, lost, remarks = News(), 0, []
    for priority, number, microseconds, text in _RECORD.findall(records):
        if last is not None:
            lost += int(number) - last - 1
        last, level = int(number), int(priority) % 8
        if level > _WARNING or _NOISE.search(text):
            continue
        news.lines.append(f"[{int(microseconds) / 1e6:12.6f}] {text}")
        if _FAULT.search(text) or (level <= _ERROR and _STORAGE.match(text)):
            news.faults.append(text)
        else:
            remarks.append(f"the kernel logged: {text}")
    if not news.faults:  # Else most of them are the lines of its trace.
        news.notes = list(dict.fromkeys(remarks))[:_MOST_NOTES]
    if lost:
        news.notes.append("the kernel log overflowed, so a fault may have gone unnoticed")
    return news, last


class KernelLog:
    def __init__(self, host: Host) -> None:
        # Not on this machine, where root is only for drives.
        self._read = host.keep_open("/dev/kmsg", root=not host.spec.local and host.has_root)
        self._last: int | None = None

    def news(self) -> News:
        """Return what was logged since the last call."""
        records = self._records()
        if records is None:
            return News(notes=["the kernel log could not be read, so no fault would be noticed"])
        news, self._last = judge(records, self._last)
        return news

    def _records(self) -> str | None:
        if self._read is None:
            return None
        records = ""
        for _ in range(_MOST_READS):
            found = self._read()
            records += found.stdout
            # EPIPE says that unread records were overwritten. The next read has the oldest left.
            if "Broken pipe" not in found.stderr:
                at_end = "temporarily unavailable" in found.stderr
                return records if at_end else None
        return records
