"""`distribution`, `read_share` and `rate`, held against their definitions by what programs do."""

import json
import re
import signal
import subprocess
import time
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from traces import READ, blktrace

from hitchhike import workloads
from hitchhike.model.trial import Output, Site
from hitchhike.workloads import fio
from hitchhike.workloads.fio.job import names, words

BLOCKS = 300
# Each way in which offsets are drawn. These engines read with system calls that strace can show.
WAYS = {
    "reads": ("reads", {"engine": "threads", "depth": 16, "batch": 8}),
    "fio's own engine": ("fio", {"engine": "psync"}),
    "our engine": ("fio", {"engine": "threads", "depth": 16, "batch": 8}),
    "whole groups": (
        "fio",
        {"engine": "threads", "depth": 16, "batch": 8, "reap": 8, "accounting": "grouped"},
    ),
    "refilled groups": (
        "fio",
        {"engine": "threads", "depth": 16, "batch": 8, "accounting": "grouped"},
    ),
}


class Trial:
    def __init__(self, here, way, **given):
        name, own = WAYS[way]
        self.workload = workloads.load(name)
        self.cell = self.workload.resolve({"directory": "/", "size": BLOCKS * 4096} | own | given)
        site = Site(f"{here.prefix}/bin/{name}", (here.target,), BLOCKS * 4096, False, seed=1)
        self.command = self.workload.command(self.cell, site)

    def parse(self, stdout):
        return self.workload.parse(self.cell, Output(0, stdout, ""))

    def traced(self, folder):
        """Return the measurement, and the call and block of every I/O that the kernel was given."""
        strace = ["strace", "-ff", "--seccomp-bpf", "-s0", "-e", "trace=pread64,pwrite64"]
        printed = subprocess.check_output(
            [*strace, "-o", folder / "calls", *self.command], text=True
        )
        text = "".join(log.read_text() for log in folder.glob("calls.*"))
        calls = re.findall(r"(?m)^p(read|write)64\(\d+, \S+, 4096, (\d+)\) += 4096", text)
        return self.parse(printed), [(call, int(offset) // 4096) for call, offset in calls]


def follows_zipf(counts, theta):
    """The test of chi squared. docs/traffic.md has the block of each rank."""
    stride = next(n for n in range(int(BLOCKS * 0.618034), BLOCKS) if np.gcd(n, BLOCKS) == 1)
    ranks = np.arange(1, BLOCKS + 1)
    found = np.array([counts[rank * stride % BLOCKS] for rank in ranks])
    assert found.sum() == counts.total()
    shares = ranks**-theta / (ranks**-theta).sum()
    # The tail in one class, as the test wants several draws in each.
    head = max(1, np.count_nonzero(shares * found.sum() >= 5) - 1)
    pooled = [np.append(some[:head], some[head:].sum()) for some in (found, shares * found.sum())]
    return stats.chisquare(*pooled).pvalue > 0.001


@pytest.mark.parametrize(
    ("way", "theta"), [*((way, 0.99) for way in WAYS), ("reads", 0.5), ("reads", 1), ("reads", 2.5)]
)
def test_offsets_follow_zipfs_law(here, tmp_path, way, theta):
    _, calls = Trial(here, way, distribution=f"zipf:{theta}", ios=6000).traced(tmp_path)
    counts = Counter(block for _, block in calls)
    assert counts.total() == 6000
    assert follows_zipf(counts, float(theta))
    assert not follows_zipf(counts, theta + 0.15)


@pytest.mark.parametrize("way", WAYS)
def test_a_mix_has_its_share_of_reads_and_scatters_its_writes(here, tmp_path, way):
    trial = Trial(here, way, read_share=70, ios=6400)
    found, calls = trial.traced(tmp_path)
    here.restamp()
    reads = sum(call == "read" for call, _ in calls)
    assert (len(calls), found.window["reads"], found.window["writes"]) == (
        6400,
        reads,
        6400 - reads,
    )
    unit = 8 if "groups" in way else 1
    assert stats.binomtest(reads // unit, 6400 // unit, 0.7).pvalue > 0.001
    assert sum(found.latencies["read_lat"].counts) * unit == reads
    assert sum(found.timeline.counts) == 6400
    written = Counter(block for call, block in calls if call == "write")
    assert stats.chisquare([written[block] for block in range(BLOCKS)]).pvalue > 0.001


@pytest.mark.parametrize("way", WAYS)
def test_no_io_is_issued_before_it_is_due(here, way):
    trial = Trial(here, way, rate=2000, ios=800, threads=2)
    found = trial.parse(subprocess.check_output(trial.command, text=True))
    step, counts, seconds, _ = found.timeline
    # Each thread's first I/O, or group, is due at once. A busy machine can only make them late.
    due = 2000 * step * np.arange(1, len(counts) + 1) + 2 * 8
    assert (np.cumsum(counts) <= due).all() and sum(counts) == 800
    # So the last was due this long after the start, and was done within the longest latency.
    last_due = (800 - 2 * 8) / 2000
    assert last_due <= seconds < last_due + found.metrics["read_lat_max_us"] / 1e6 + 0.35


@pytest.mark.parametrize("way", WAYS)
def test_a_stall_shows_in_the_latency_of_all_that_fell_due_during_it(here, way):
    passed = {} if way == "reads" else {"fio.thread": 1}
    trial = Trial(here, way, rate=1000, ios=1000, **passed)
    with subprocess.Popen(trial.command, stdout=subprocess.PIPE, text=True) as process:
        while _bytes_read(process.pid) < 100 * 4096:
            time.sleep(0.005)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        process.send_signal(signal.SIGCONT)
        found = trial.parse(process.communicate()[0])
    # Over a tenth of them waited 0.3 s or more. Timed from their issue, at most 16 would have.
    assert found.metrics["read_lat_p90_us"] > 300_000
    assert found.metrics.get("read_clat_p90_us", np.inf) > 300_000
    assert "0 " * 40 in " ".join(map(str, found.timeline.counts))


def _bytes_read(pid):
    with open(f"/proc/{pid}/io") as counters:  # noqa: PTH123
        return int(dict(line.split(": ") for line in counters)["rchar"])


def test_reads_writes_only_when_it_is_told_twice(here):
    refused = here.program("reads", "--read-share=70", "--ios=10", here.target, check=False)
    assert refused.exit_code == 2 and "--overwrite" in refused.stderr
    assert here.reads("--verify=stamp", "--rw=read", "--ios=2000")["verified"] == 2000


def test_a_timeline_widens_its_steps_and_loses_nothing(here):
    found = here.reads("--engine=psync", "--rate=100", "--ios=530", "--threads=2")
    assert found["timeline"]["step_ns"] >= 20e6 and sum(found["timeline"]["counts"]) == 530
    assert len(found["timeline"]["counts"]) <= 512


def test_the_log_of_a_stock_fio_gives_the_timeline_that_ours_reports(here, tmp_path):
    cell = fio.resolve(
        {"directory": "/", "size": 1 << 20, "runtime": 1.5, "ramp": 0.2, "rate": 500}
    )
    site = Site(f"{here.prefix}/bin/fio", (here.target,), 1 << 20, False, 1, scratch=str(tmp_path))
    printed = here.host.run(fio.command(cell, site)).stdout
    files = {log.name: log.read_text() for log in tmp_path.iterdir()}
    ours = fio.parse(cell, Output(0, printed, "")).timeline
    stock = json.dumps(
        {k: v for k, v in json.loads(printed).items() if k not in ("window", "timeline")}
    )
    logged = fio.parse(cell, Output(0, stock, "", files)).timeline
    assert logged.seconds == pytest.approx(ours.seconds, rel=0.05)
    assert sum(logged.counts) == pytest.approx(sum(ours.counts), rel=0.15)


@pytest.mark.parametrize("engine", ["libaio", "threads"])
@pytest.mark.parametrize("form", ["version 2", "version 3", "blktrace"])
def test_a_trace_is_replayed_at_its_times(here, tmp_path, engine, form):
    reads = [(block * 4096, 1000 + 400_000 * (block >= 50)) for block in range(100)]
    if form == "blktrace":
        text = blktrace(*((READ, offset // 512, 4096, time * 1000) for offset, time in reads))
    elif form == "version 3":
        lines = ["1 f add", "1 f open", *(f"{time} f read {offset} 4096" for offset, time in reads)]
        text = iolog(3, *lines)
    else:
        lines = [f"f read {offset} 4096" for offset, _ in reads]
        text = iolog(2, "f add", "f open", *lines[:50], "f wait 400000 0", *lines[50:])
    found = replayed(here, tmp_path / "trace", text, engine=engine)
    step, counts, seconds, _ = found.timeline
    assert sum(counts) == 100 and sum(counts[: int(0.39 / step)]) <= 50 and seconds >= 0.4


def replayed(here, trace, text, **given):
    trace.write_bytes(text)
    cell = fio.resolve({"directory": "/", "trace": str(trace), "engine": "libaio"} | given)
    also = {str(trace): str(trace)}
    site = Site(f"{here.prefix}/bin/fio", (here.target,), 1 << 20, False, 1, also=also)
    return fio.parse(cell, here.host.run(fio.command(cell, site)))


def iolog(version, *lines):
    return "\n".join([f"fio version {version} iolog", *lines, ""]).encode()


def test_skipped_entries_keep_their_time(here, tmp_path):
    lines = (f"{n * 4000} f {'write' if n % 10 else 'read'} 0 4096" for n in range(101))
    text = iolog(3, "0 f add", "0 f open", *lines)
    found = replayed(here, tmp_path / "trace", text, **{"fio.replay_skip": "write"})
    assert sum(found.timeline.counts) == 11 and found.timeline.seconds >= 0.4


def test_gaps_below_a_microsecond_add_up(here, tmp_path):
    text = blktrace(*((READ, 0, 4096, 1 + 900 * n) for n in range(4001)))
    found = replayed(here, tmp_path / "trace", text, engine="nil", **{"fio.replay_time_scale": 1})
    assert found.timeline.seconds >= 0.36


def test_a_log_may_close_its_file_and_open_it_again(here, tmp_path):
    text = iolog(2, "f add", *["f open", *["f read 0 4096"] * 70, "f close"] * 5)
    assert sum(replayed(here, tmp_path / "trace", text).latencies["read_lat"].counts) == 350


def test_plan_knows_what_our_fio_does(here):
    def listed(flag):
        lines = here.program("fio", flag, check=False).stdout.splitlines()
        return {line.partition(":")[0].strip() for line in lines if ":" in line}

    assert {name for name in listed("--cmdhelp=all") if not names.is_known(name)} == {
        "hugepage-size"
    }
    for engine, options in names.BY_ENGINE.items():
        assert listed(f"--enghelp={engine}") == options
    for option, choices in words.CHOICES.items():
        said = here.program("fio", f"--cmdhelp={option}").stdout.partition("valid values")[2]
        assert set(re.findall(r"(?m)^ *: (\S+)", said)) == set(choices), option
