"""Interrupts: those of NVMe drives, and those that CPUs send each other."""

from collections import Counter

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts.devices import Drive
from hitchhike.model.metrics import per_read, timed

METRICS = {
    "irqs_per_io": per_read("NVMe interrupts", "irqs"),
    "irqs_per_second": timed("NVMe interrupts", "per second", None, "irqs/s"),
    "ipis_per_second": timed("Inter-processor interrupts", "per second", None, "IPIs/s"),
}


def probe(drives: tuple[Drive, ...]) -> Probe:
    line = "grep -E 'nvme|^ *(RES|CAL|TLB):' /proc/interrupts"
    return Probe(start=line, stop=line)


def _counts(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in text.splitlines():
        _, *words = line.split()
        # A column for each CPU, and then words.
        end = next((i for i, word in enumerate(words) if not word.isdigit()), len(words))
        counts["nvme" if "nvme" in line else "ipi"] += sum(map(int, words[:end]))
    return counts


def metrics(sample: Sample) -> dict[str, float | None]:
    before, after = _counts(sample.before), _counts(sample.after)
    nvme = after["nvme"] - before["nvme"] if "nvme" in after else None
    return {
        "irqs_per_io": nvme / sample.ios if nvme is not None and sample.ios else None,
        "irqs_per_second": nvme / sample.seconds if nvme is not None else None,
        "ipis_per_second": (after["ipi"] - before["ipi"]) / sample.seconds
        if "ipi" in after
        else None,
    }
