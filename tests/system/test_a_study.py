"""A researcher's own study on the lab VM: workloads, the loop of runs, and what trials keep."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hitchhike

WANTED = Path(__file__).parents[1] / "data/wanted"
SHORT = "device: ssd1, size: 32MiB, runtime: 300ms, ramp: 50ms, depth: 64"


@pytest.fixture
def run(cli, inventory, tmp_path):
    """Runs a file on the lab, and returns the cells that `show` gives."""
    shutil.copytree(WANTED, tmp_path, dirs_exist_ok=True)

    def run(file, *flags, out="run"):
        cli("run", file, "-i", inventory(), "--yes", "--out", out, *flags)
        return json.loads(cli("show", out, "--format", "json").stdout)

    return run


def percentile(rows, rank):
    rows = rows.groupby("latency_us")["count"].sum()
    return rows.index[np.searchsorted(rows.cumsum(), rows.sum() * rank / 100)]


def test_a_mix_takes_the_fast_path_and_its_histograms_agree_with_fio(run, tmp_path):
    rows = run(
        "mix-70-30-refused.yaml", "--set=device=ssd1", "--set=size=32MiB", "--set=runtime=200ms"
    )
    assert len(rows) == 8 and all(row["n"] == 2 for row in rows)
    for row in rows:
        share = row["read_iops"] / row["iops"]
        assert share == pytest.approx(row["read_share"] / 100, abs=0.06)
        assert row["fast_path_share"] >= 0.99 or row["engine"] != "hitchhike-uring"
    keys = ["engine", "rw", "fio.random_distribution"]
    trials = hitchhike.load(tmp_path / "run").set_index([*keys, "repeat"])
    for kind, column in (("total", "lat"), ("completion", "clat")):
        found = hitchhike.latencies(tmp_path / "run", kind=kind)
        for (*trial, direction), own in found.groupby([*keys, "repeat", "direction"]):
            for name, rank in (("p50", 50), ("p99", 99), ("p999", 99.9)):
                fios = trials.loc[tuple(trial), f"{direction}_{column}_{name}_us"]
                assert percentile(own, rank) == pytest.approx(fios, rel=1 / 64)
        for row in rows:
            own = found[(found[keys] == [row[key] for key in keys]).all(axis=1)]
            assert row[f"read_{column}_p99_us"] == percentile(own[own.direction == "read"], 99)
    for trial, own in hitchhike.timeline(tmp_path / "run").groupby([*keys, "repeat"]):
        done = (own.iops * np.diff(own.seconds, prepend=0)).sum()
        assert done == pytest.approx(trials.loc[trial, "ios_done"], abs=256)


@pytest.mark.parametrize("workload", ["fio", "reads"])
def test_hitchhike_takes_zipf_a_mix_and_a_rate_together(run, experiment, workload):
    accountings = "accounting: [per-read, grouped]" if workload == "fio" else ""
    text = f"""
        params: {{{SHORT}, merge: 8, batch: 8, distribution: "zipf:0.99", read_share: 70}}
        matrix:
          engine: [io_uring-fixed, hitchhike-uring, hitchhike-aio]
          rate: [800, max]
          {accountings}
        baseline: {{engine: io_uring-fixed}}
    """
    for row in run(experiment(text, workload)):
        assert row["rw"] == "randrw" and row["write_iops"] > 0 and row["iops_ratio"] > 0
        assert row["fast_path_share"] >= 0.99 or row["engine"] == "io_uring-fixed"
        if row["rate"]:
            assert row["iops"] < 800 * 1.1 and row["cpu_cores"] is None


def test_a_job_file_runs_on_our_target_with_each_engine(run, experiment, tmp_path):
    text = """
        params: {device: ssd1, job: jobs/db.fio, runtime: 300ms}
        matrix: {engine: [io_uring, hitchhike-uring]}
    """
    plain, ours = run(experiment(text))
    for row in (plain, ours):
        assert [row[name] for name in ("rw", "read_share", "depth", "size")] == [
            "randrw",
            70,
            64,
            64 << 20,
        ]
        assert row["read_iops"] > row["write_iops"] > 0
    assert (plain["batch"], ours["merge"]) == (32, 32) and ours["fast_path_share"] >= 0.99
    assert len(list(tmp_path.glob("run/hosts/lab/cell*/ts_iops.1.log"))) == 2
    (kept,) = tmp_path.glob("run/inputs/files/*")
    assert kept.read_bytes() == (WANTED / "jobs/db.fio").read_bytes()


def test_a_trace_is_replayed_on_our_target(run, tmp_path):
    rows = run("trace-replay-refused.yaml", "--set=engine=io_uring,hitchhike-uring,psync")
    assert [row["ios_done"] for row in rows] == [300] * 3
    assert (
        hitchhike.latencies(tmp_path / "run").groupby("engine")["count"].sum().tolist() == [300] * 3
    )
    assert rows[1]["fast_path_share"] == 1 and rows[1]["reads_per_batch"] > 32


def test_fios_log_is_kept_with_the_trial(run, guest, tmp_path):
    run("iops-log-refused.yaml")
    (log,) = tmp_path.glob("run/hosts/lab/cell0-repeat1/ts_iops.1.log")
    assert log.read_text().count("\n") >= 2 and not guest.run("ls /var/tmp").stdout.count(
        "hitchhike"
    )


def test_fios_own_percentiles_are_columns(run, cli):
    (row,) = run("p9999-dropped.yaml")
    assert row["read_clat_p9999_us"] >= row["read_clat_p999_us"] > 0
    assert "p99.99" in cli("show", "run").stdout


def test_the_reads_that_a_batch_really_had_are_given(run):
    (row,) = run("merge-column-vs-achieved.yaml")
    assert row["merge"] == 64 and row["reads_per_batch"] < 32


def test_numbers_inside_lists_are_metrics(run):
    for row in run(
        "metrics-json-drops-lists.yaml", "--set=device=ssd1", "--only=ioengine=hitchhike"
    ):
        assert row["jobs.0.read.iops"] > row["jobs.0.write.iops"] > 0


def test_a_ratio_is_plotted(run, cli, tmp_path):
    run("plot-ratio.yaml", "--set=runtime=100ms")
    cli("report", "run", "--pdf", "figures")
    names = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert names == ["1-iops_ratio-by-bs.pdf", "2-read_lat-cdf.pdf", "3-iops-time.pdf"]
