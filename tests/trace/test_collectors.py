"""The perf, timing and bpftrace collectors, on what those tools really printed."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import hitchhike
from hitchhike.collectors import Sample, _script, bpftrace, perf, timing
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Output
from hitchhike.runner.watch import Watch

DATA = Path(__file__).parents[1] / "data/collectors"
# No machine that recorded these had hardware counters.
SOFTWARE = {"page-faults": "faults", "page-faults:k": "kernel_faults", "cycles": "cycles"}


def recorded(name, ios):
    files = (DATA / f"{name}.{part}" for part in ("before", "after"))
    return Sample(*(f.read_text() if f.exists() else "" for f in files), 1, ios, (), False)


def test_perf_divides_counts_and_leaves_what_is_unsupported_null(monkeypatch):
    monkeypatch.setattr(perf, "EVENTS", SOFTWARE)
    found = perf.metrics(recorded("perf", 1000))
    assert found == {
        **{"faults": 93.873, "kernel_faults": 0},
        **{"cycles": None, "perf_instructions_per_cycle": None},
    }


def test_perf_adds_up_two_kinds_of_core():
    shown = {
        **{"cpu_core/cycles/": 600, "cpu_atom/cycles/": 400, "instructions": 1500},
        **{"cpu_core/cycles/k": 300, "cpu_atom/cycles:k/": 200},
    }
    text = "".join(f"{count},,{event},1000,100.00,,\n" for event, count in shown.items())
    found = perf.metrics(Sample("", text, 1, 10, (), False))
    assert found["perf_cycles_per_io"] == 100 and found["perf_kernel_cycles_per_io"] == 50
    assert found["perf_instructions_per_cycle"] == 1.5


def beside(probe, *command):
    watch = Watch({"it": probe}, 0)
    done = subprocess.run(
        watch.wrap(command), capture_output=True, text=True, start_new_session=True, timeout=120
    )
    assert watch.unwrap(Output(done.returncode, done.stdout, done.stderr)).exit_code == 0
    return watch.sample("it", 1, (), False)


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_perf_is_started_and_stopped_and_its_failure_hangs_nothing(monkeypatch):
    monkeypatch.setattr(perf, "EVENTS", SOFTWARE)
    with pytest.raises(TrialError, match="nonsense"):
        perf.metrics(beside(_script.probe("perf", "-e", "nonsense"), "true"))
    if subprocess.run(
        ["perf", "stat", "-e", "page-faults:k", "true"], capture_output=True
    ).returncode:
        pytest.skip("perf may not count the kernel here")
    with subprocess.Popen([sys.executable, "-c", "while True: b'x' * (40 << 20)"]) as busy:
        try:
            probe = _script.probe("perf", "-p", str(busy.pid), "-e", ",".join(SOFTWARE))
            assert perf.metrics(beside(probe, "sleep", "0.5"))["faults"] > 0
        finally:
            busy.kill()


def test_the_lab_has_no_counters_and_its_ordinary_kernel_no_tracing(lab):
    assert "no performance counters" in perf.obstacle(lab)
    assert "CONFIG_FUNCTION_PROFILER" in timing.obstacle(lab)
    assert "CONFIG_BPF_EVENTS" in bpftrace.obstacle(lab)


@pytest.mark.skipif(
    any(Path("/sys/bus/event_source/devices").glob("*/events/cpu?cycles")),
    reason="this machine has counters",
)
def test_without_counters_perf_is_null_with_the_reason(cli, experiment, tmp_path):
    path = experiment("command: {run: sleep 0.1}\ncollect: [perf]", "command")
    cli("run", path, "--local", "--out", "run")
    trial = hitchhike.load(tmp_path / "run").iloc[0]
    assert trial.status == "ok" and "perf was not collected: " in trial.notes
    assert all(math.isnan(trial[name]) for name in perf.METRICS)


def test_timing_takes_the_windows_share_of_every_cpu():
    sample = recorded("timing", 20000)
    found, probes = timing.metrics(sample), 313 * (64352 / 302)
    assert found == {
        "submit_ns_per_io": pytest.approx((7327144 - 1818 - probes) / 20000),
        "irq_ns_per_io": pytest.approx((3606357 - probes) / 20000),
        "probe_ns_per_io": pytest.approx(2 * probes / 20000),
    }
    two_cpus = replace(sample, before=sample.before * 2, after=sample.after * 2, ios=40000)
    assert timing.metrics(two_cpus) == pytest.approx(found)
    assert timing.metrics(replace(sample, ios=None)) == dict.fromkeys(timing.METRICS)


def test_no_interrupt_is_zero_only_on_an_nvme_drive():
    def irq(name):
        sample = replace(recorded("timing-polled", 20000), drives=(SimpleNamespace(name=name),))
        return timing.metrics(sample)["irq_ns_per_io"]

    assert irq("nvme0n1") == 0 and irq("sda") is None


def test_a_profiler_that_did_not_start_fails_the_trial():
    sample = replace(recorded("timing", 20000), before="the kernel's function tracer is in use\n")
    with pytest.raises(TrialError, match="in use"):
        timing.metrics(sample)


def test_bpftrace_tells_a_count_of_none_from_a_missing_tracepoint():
    sample = recorded("bpftrace", 10000)
    found = bpftrace.metrics(sample)
    assert found["syscalls_per_io"] == 2.0761 and found["context_switches_per_io"] == 0.323
    assert found["task_work_per_io"] == found["ipis_per_io"] == found["workers_started"] == 0
    older = "".join(x for x in sample.before.splitlines(True) if "tracepoint:ipi:" not in x)
    assert bpftrace.metrics(replace(sample, before=older)) == found | {"ipis_per_io": None}


def test_task_work_is_empty_beside_a_polling_thread():
    sample = recorded("bpftrace", 10000)
    polled = replace(sample, after=f"{sample.after}@polling_threads: 1\n")
    assert bpftrace.metrics(polled) == bpftrace.metrics(sample) | {"task_work_per_io": None}
    assert "polling thread" in bpftrace.notes(polled)[0] and not bpftrace.notes(sample)


@pytest.mark.parametrize("said", ["@edges: 1\n@syscalls: 5\n", "bpftrace exited with 139\n"])
def test_bpftrace_that_missed_part_of_the_window_fails_the_trial(said):
    with pytest.raises(TrialError, match=said.splitlines()[-1]):
        bpftrace.metrics(replace(recorded("bpftrace", 10000), after=said))
