"""The real command against the real lab VM."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hitchhike
from hitchhike.builds import kernel
from hitchhike.lab import hardware
from hitchhike.model.engines import ENGINES


@pytest.fixture(scope="module", autouse=True)
def built():
    hardware.build()


# Those that read any file on one CPU. test_inventory_runs.py and tests/apps have the others.
BLOCK_ENGINES = [
    name
    for name, engine in ENGINES.items()
    if not (engine.generic or engine.sqpoll or name in ("spdk", "liburing", "nil"))
]


def test_the_demo_shows_hitchhike_on_the_fast_path(cli, tmp_path):
    table = cli("demo", "--out", "demo").stdout
    assert all(word in table for word in ("IOPS", "(emulated)", "instructions", "fast-path"))
    timed, counted = (
        hitchhike.load(tmp_path / "demo" / name).set_index("engine")
        for name in ("timed", "counted")
    )
    for frame in (timed, counted):
        assert frame.fast_path_share["hitchhike-uring"] >= 0.99
        assert (frame.fast_path_share.drop("hitchhike-uring") == 0).all()
    assert (timed.iops > 0).all() and timed.instructions_per_io.isna().all()
    assert counted.iops.isna().all() and counted.cpu_cores.isna().all()
    assert f"{counted.instructions_per_io['libaio']:,.0f}" in table


def test_every_engine_reads_right_data_on_every_file_system(cli, experiment, tmp_path):
    text = f"""
        params: {{size: 16MiB, ios: 2048, verify: true}}
        matrix:
          filesystem: [ext4, none, xfs]
          engine: {BLOCK_ENGINES}
    """
    cli("run", experiment(text, "reads"), "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    assert len(frame) == 3 * len(BLOCK_ENGINES) and (frame.verified == 2048).all()
    fast = frame.engine.str.startswith(("hitchhike", "auto"))
    assert (frame.fast_path_share[fast] > 0.9).all()
    assert (frame.fast_path_share[~fast] == 0).all()


def test_fio_drives_every_engine_in_both_accountings(cli, experiment, tmp_path):
    text = f"""
        params: {{ios: 2048, size: 4MiB}}
        matrix: {{accounting: [per-read, grouped], engine: {BLOCK_ENGINES}}}
    """
    cli("run", experiment(text), "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    assert len(frame) == 2 * len(BLOCK_ENGINES) and (frame.ios_done == 2048).all()
    fast = frame.engine.str.startswith(("hitchhike", "auto"))
    assert (frame.fast_path_share[fast] > 0.9).all()
    assert (frame.fast_path_share[~fast] == 0).all()
    assert list(frame.iops * 4096 / 2**20) == pytest.approx(list(frame.bandwidth_mib_s), rel=0.01)


def test_a_hitchhike_engine_on_a_stock_kernel(cli, experiment, tmp_path):
    env = {"HITCHHIKE_LAB_KERNEL": str(kernel.build("stock"))}
    alone = experiment("params: {engine: hitchhike-uring}")
    said = cli("run", alone, "--out", "out", code=2, env=env).stderr
    assert "needs the Hitchhike kernel" in said and "hitchhike provision" in said

    mixed = experiment("params: {ios: 512}\nmatrix: {engine: [libaio, hitchhike-uring]}")
    cli("run", mixed, "--out", "out", env=env)
    rows = json.loads(cli("show", "out", "--trials", "--format", "json").stdout)
    assert {row["engine"]: (row["status"], row["fast_path_share"]) for row in rows} == {
        "libaio": ("ok", None),
        "hitchhike-uring": ("skipped", None),
    }


def qemus(folder):
    """Return the QEMU processes that were started in a folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            ours = (process / "cwd").readlink() == folder
            if ours and (process / "comm").read_text().startswith("qemu"):
                found.append(process.name)
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("number", "code", "moment"),
    [
        (signal.SIGINT, 130, "boot"),
        (signal.SIGINT, 130, "trial"),
        (signal.SIGTERM, 130, "trial"),
        (signal.SIGKILL, -signal.SIGKILL, "trial"),
    ],
)
def test_no_qemu_outlives_a_stopped_run(experiment, tmp_path, number, code, moment):
    path = experiment("params: {ramp: 0s}\nmatrix: {runtime: [100ms, 1h]}")
    journal = tmp_path / "out/journal.jsonl"
    with subprocess.Popen(
        [sys.executable, "-m", "hitchhike", "run", path, "--out", "out"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        # A shell ignores SIGINT for its background jobs, and that is inherited.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            eventually(lambda: qemus(tmp_path))
            if moment == "trial":
                eventually(lambda: journal.exists() and journal.read_text())
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == code
    eventually(lambda: not qemus(tmp_path))
    if moment == "trial":
        assert list(hitchhike.load(tmp_path / "out").status) == ["ok"]


def test_no_qemu_outlives_an_error(cli, experiment, tmp_path):
    said = cli("run", experiment("params: {device: sdd0}"), code=2).stderr
    assert "Did you mean 'ssd0'?" in said
    (tmp_path / "bzImage").write_text("not a kernel")
    env = {"HITCHHIKE_LAB_KERNEL": "bzImage"}
    assert "did not boot" in cli("run", "quickstart", code=1, env=env).stderr
    assert not qemus(tmp_path) and not (tmp_path / "runs").exists()
