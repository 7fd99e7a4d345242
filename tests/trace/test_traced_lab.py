"""The tracing collectors on the lab's tracing kernel, which CI does not build."""

import math

import pytest

import hitchhike
from hitchhike.collectors import timing
from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm
from hitchhike.model.errors import DeadlineError
from hitchhike.runner.watch import Watch

pytestmark = pytest.mark.slow


def twins(run, *names):
    frame = hitchhike.load(run)
    assert (frame.status == "ok").all()
    return (frame[frame.traced == side].set_index(list(names)) for side in (False, True))


def test_timing_divides_the_cost_of_a_read(cli, experiment, tmp_path):
    text = """
        params: {ios: 20000, depth: 64, batch: 64, size: 64MiB}
        matrix:
          filesystem: [none, ext4]
          engine: [libaio, io_uring-fixed, hitchhike-aio, hitchhike-uring]
        include:
          - {engine: io_uring-iopoll}
          - {engine: psync}
        collect: [timing]
    """
    cli("run", experiment(text, "reads"), "--count-instructions", "--out", "run")
    plain, traced = twins(tmp_path / "run", "filesystem", "engine")
    submit, irq = traced.submit_ns_per_io, traced.irq_ns_per_io
    for cell in submit.drop(["io_uring-iopoll", "psync"], level="engine").index:
        assert 0.6 < (submit[cell] + irq[cell]) / plain.instructions_per_io[cell] < 1.1, cell
        assert 0 < traced.probe_ns_per_io[cell] < 0.05 * (submit[cell] + irq[cell]), cell
    for filesystem in ("none", "ext4"):
        assert traced.fast_path_share[filesystem, "hitchhike-uring"] > 0.99
        assert submit[filesystem, "hitchhike-uring"] < submit[filesystem, "io_uring-fixed"] / 2
    assert submit["ext4", "libaio"] > submit["none", "libaio"]
    # Nothing interrupts a polled submission, so the other's interrupts were left out.
    assert irq["none", "io_uring-iopoll"] < 1
    assert submit["none", "io_uring-fixed"] == pytest.approx(
        submit["none", "io_uring-iopoll"], rel=0.1
    )
    assert math.isnan(submit["none", "psync"]) and irq["none", "psync"] > 0


def test_timing_restores_the_tracer_and_keeps_off_anothers():
    files = "options/sleep-time options/graph-time function_profile_enabled set_ftrace_filter"
    state = f"cd /sys/kernel/tracing && cat {files}"
    with vm.running(hardware.build("trace")) as spec, connect(spec) as host:
        assert timing.obstacle(host) is None
        before = host.run(state).stdout
        watch = Watch({"timing": timing.probe(())}, 0)
        with pytest.raises(DeadlineError) as stopped:
            host.run(["setsid", *watch.wrap(["sh", "-c", f"{state}; sleep 1d"])], timeout=20)
        assert watch.unwrap(stopped.value.output).stdout.startswith("0\n0\n1\n")
        assert host.run(state).stdout == before

        host.run("echo schedule >/sys/kernel/tracing/set_ftrace_filter")
        theirs = host.run(state).stdout
        assert "in use" in timing.obstacle(host)
        host.run(["setsid", *watch.wrap(["true"])])
        assert host.run(state).stdout == theirs


def test_bpftrace_counts_known_system_calls(cli, experiment, tmp_path):
    text = """
        command:
          run: dd if={device} of=/dev/null iflag=direct bs=4k count=10000
        params: {device: ssd0}
        collect: [bpftrace]
    """
    cli("run", experiment(text, "command"), "--out", "run")
    _, traced = twins(tmp_path / "run", "device")
    # One read and one write a block.
    assert traced.syscalls_per_io["ssd0"] == pytest.approx(2, rel=0.05)


def test_two_tracers_do_not_measure_each_other(cli, experiment, tmp_path):
    text = """
        params: {ios: 20000, size: 64MiB}
        matrix: {engine: [io_uring-fixed]}
        collect: %s
    """
    found = []
    for name, collect in (("alone", "[timing]"), ("both", "[timing, bpftrace]")):
        cli("run", experiment(text % collect, "reads"), "--count-instructions", "--out", name)
        _, traced = twins(tmp_path / name, "engine")
        found.append(traced.iloc[0])
    alone, both = found
    assert both.task_work_per_io == pytest.approx(1, rel=0.05)
    for metric in ("submit_ns_per_io", "irq_ns_per_io"):
        assert both[metric] == pytest.approx(alone[metric], rel=0.03)


def test_bpftrace_sees_the_window_alone_and_forced_async_starts_workers(cli, experiment, tmp_path):
    text = """
        params: {runtime: 2s, ramp: 2s, depth: 8}
        matrix:
          force_async: [false, true]
        include:
          - {engine: psync}
          - {engine: io_uring-sqpoll}
        collect: [bpftrace]
    """
    cli("run", experiment(text, "reads"), "--out", "run")
    plain, traced = twins(tmp_path / "run", "engine")
    assert traced.iops.isna().all() and plain.syscalls_per_io.isna().all()
    assert traced.syscalls_per_io["psync"] == pytest.approx(1, rel=0.05)
    inline, forced = (
        row for _, row in traced.loc["io_uring"].sort_values("force_async").iterrows()
    )
    assert inline.workers_started == 0 == inline.worker_requests_per_io
    assert forced.workers_started > 0 and forced.workers_per_io > 0
    assert forced.worker_requests_per_io == pytest.approx(1, rel=0.05)
    assert inline.task_work_per_io == pytest.approx(1, rel=0.05)
    assert math.isnan(traced.task_work_per_io["io_uring-sqpoll"])
    assert forced.context_switches_per_io > inline.context_switches_per_io
