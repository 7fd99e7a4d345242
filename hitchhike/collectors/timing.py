"""The kernel's time in submitting a read, and in the NVMe interrupt that completes it.

The kernel's function profiler sums both. It needs no program on the host, and it can leave out of a
function's time both its sleeps and any other timed function that runs meanwhile.
"""

import re
from typing import NamedTuple

from hitchhike.collectors import Probe, Sample, _script
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model.errors import TrialError

METRICS = ("submit_ns_per_io", "irq_ns_per_io", "probe_ns_per_io")
ROOT = APART = True

# io_uring submits from the system call or its polling thread, from a worker, or on a second try.
_SUBMIT = "__(x64|arm64)_sys_io_submit|io_submit_sqes|io_wq_submit_work|io_req_task_submit"
# The softirq finishes the reads that the handler leaves to the submitter's CPU.
_IRQ = "nvme_irq|blk_done_softirq"
# Timed only to keep them out of a submission that they interrupt.
_OTHER_INTERRUPTS = "__common_interrupt|__sysvec_[a-z_]+|handle_softirqs|__do_softirq"
_EMPTY = "__(x64|arm64)_sys_umask"


class _Sum(NamedTuple):
    calls: int
    ns: float

    def less(self, ns_a_call: float) -> float:
        return max(0, self.ns - self.calls * ns_a_call)


def obstacle(host: Host) -> str | None:
    return _script.obstacle("timing", host)


def probe(drives: tuple[Drive, ...]) -> Probe:
    return _script.probe("timing", "|".join([_SUBMIT, _IRQ, _OTHER_INTERRUPTS, _EMPTY]))


def _total(profile: str, functions: str) -> _Sum:
    """Add up a profile's lines, of which a function has one for each CPU that ran it."""
    pattern = rf"^ *(?:{functions}) +(?P<calls>\d+) +(?P<us>[\d.]+) us"
    lines = list(re.finditer(pattern, profile, re.MULTILINE))
    return _Sum(sum(int(x["calls"]) for x in lines), sum(float(x["us"]) for x in lines) * 1000)


def _in_window(sample: Sample, functions: str) -> _Sum:
    old, new = _total(sample.before, functions), _total(sample.after, functions)
    return _Sum(new.calls - old.calls, new.ns - old.ns)


def metrics(sample: Sample) -> dict[str, float | None]:
    timed = re.findall(r"^timing (\w+)", sample.before, re.MULTILINE)
    empty = _total(sample.before, _EMPTY)
    if not timed or not empty.calls:
        said = sample.before.partition("  Function")[0].strip().splitlines()[-4:]
        raise TrialError("\n".join(["the kernel's function profiler did not start", *said]))
    if not sample.ios:
        return dict.fromkeys(METRICS)
    submit, irq = _in_window(sample, _SUBMIT), _in_window(sample, _IRQ)
    # A polled NVMe drive truly has no interrupts. Another drive's are not seen.
    nvme = _in_window(sample, "nvme_irq").calls or (
        "nvme_irq" in timed and any(drive.name.startswith("nvme") for drive in sample.drives)
    )
    calls, probe_ns = submit.calls + (irq.calls if nvme else 0), empty.ns / empty.calls
    return {
        "submit_ns_per_io": submit.less(probe_ns) / sample.ios if submit.calls else None,
        "irq_ns_per_io": irq.less(probe_ns) / sample.ios if nvme else None,
        "probe_ns_per_io": calls * probe_ns / sample.ios,
    }
