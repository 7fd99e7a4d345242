"""The CPU columns on a real host: the lab VM, where nothing runs that a test did not start."""

import pytest

import hitchhike
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where

SPIN = "sh -c 'while :; do :; done'"
COLUMNS = ["cpu_cores", "iops_per_core", "cpu_user_cores", "cpu_system_cores", "busiest_cpu"]


@pytest.fixture
def trial(experiment, inventory, tmp_path):
    def measure(text, workload, out="out"):
        run(Request(experiment(text, workload), tmp_path / out), Where(inventory()))
        (row,) = (row for _, row in hitchhike.load(tmp_path / out).iterrows())
        assert row.status == "ok", row.reason
        return row

    return measure


def test_a_busy_host_empties_the_cpu_columns_and_no_other(trial, guest):
    text = "params: {engine: psync, runtime: 1s, ramp: 0s, size: 8MiB}\ncollect: [cpu]"
    idle = trial(text, "reads", "idle")
    assert idle[COLUMNS].notna().all() and 0 < idle.cpu_cores <= 1, idle.notes
    pid = guest.run(f"{SPIN} >/dev/null 2>&1 & echo $!").stdout.strip()
    try:
        busy = trial(text, "reads", "busy")
    finally:
        guest.run(["kill", "-KILL", pid])
    assert busy[COLUMNS].isna().all() and busy.iops > 0 and busy.ios_done > 0
    assert "the host was busy" in busy.notes and "under sh" in busy.notes


def test_a_server_that_the_set_up_starts_is_part_of_the_trial(trial):
    text = f"""
        command:
          setup: setsid {SPIN} >/dev/null 2>&1 & echo $! >pid
          run: sleep 1
          cleanup: kill -KILL $(cat pid)
    """
    row = trial(text, "command")
    assert row.cpu_cores > 0.9, row.notes


def test_a_short_command_has_a_fine_time_and_no_cpu_figure(experiment, tmp_path):
    path = experiment("repeat: 3\ncommand: {run: sleep 0.034}", "command")
    run(Request(path, tmp_path / "out"), Where(local=True))
    frame = hitchhike.load(tmp_path / "out")
    assert (frame.wall_seconds >= 0.034).all()
    assert (frame.wall_seconds != frame.wall_seconds.round(3)).any()
    short = frame[frame.wall_seconds < 0.5]
    assert short.cpu_cores.isna().all() and short.notes.str.contains("CPU columns are empty").all()
