"""Whether a program spent most of its window in getting ready, before its I/O began.

The drives' own busy time cannot tell that: it is as low for a program that works between reads.
"""

import re
import shlex
from collections.abc import Sequence

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.model.trial import Needs

NAME = "start-up"

# A sample costs most of a million instructions, so they grow ever rarer. They span a day.
_GROWTH, _SAMPLES = 0.25, 72
# A timed window has no CPU figures unless it is far longer than a counted one need be.
_FIRST_COUNTED, _FIRST_TIMED = 0.008, 0.1
_LEAST_SECONDS = 0.005
"""A shell and one program take about that long to start."""
_FEW = 0.1
"""The share of its I/O that a program may do while it gets ready."""
_ROUNDING_TICKS = 2


def is_sampled(needs: Needs) -> bool:
    """Not for a tracer, which would count the samples' system calls."""
    return bool(needs.program) and not (needs.window.opens or needs.ramp or needs.traced)


def probe(drives: Sequence[Drive], *, counted: bool) -> Probe:
    folders = " ".join(f"/sys/class/block/{drive.name}" for drive in drives) or "/sys/block/nvme*"
    first = _FIRST_COUNTED if counted else _FIRST_TIMED
    pauses = [first, *(first * _GROWTH * (1 + _GROWTH) ** n for n in range(_SAMPLES))]
    begin = shlex.join(["start_up_begin", folders, *(f"{pause:.4f}" for pause in pauses)])
    return Probe(begin, "start_up_end", arm=shell.script(__file__, "start_up")[2])


def dominates(sample: Sample, seconds: float) -> bool:
    """Return whether it took over half of a window of that length, and of its CPU time."""
    lines = re.findall(r"^([\d.]+) (\d+) (\d+)$", sample.before + sample.after, re.MULTILINE)
    (_, first_ios, first_ticks), *during, (_, last_ios, last_ticks) = (
        (float(pause), int(ios), int(ticks)) for pause, ios, ticks in lines
    )
    passed = 0.0
    for pause, ios, ticks in during:
        passed += pause
        few = ios - first_ios <= _FEW * (last_ios - first_ios)
        busy = 2 * (ticks - first_ticks + _ROUNDING_TICKS) > last_ticks - first_ticks
        if few and busy and 2 * passed > seconds:
            return True
    return seconds < 2 * _LEAST_SECONDS
