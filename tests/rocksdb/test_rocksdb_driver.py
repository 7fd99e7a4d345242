"""The benchmark driver, and the `rocksdb` workload on it."""

import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import hitchhike
from hitchhike.workloads import rocksdb as workload

SAMPLE = Path(__file__).parent.parent / "data" / "rocksdb" / "version-1"


@pytest.fixture
def driver(rocksdb_prefix, tmp_path):
    """Returns the report, or the message of a call that is to fail."""

    def call(*arguments, code=0):
        words = [rocksdb_prefix / "bin" / "rocksdb", *arguments]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stderr
        assert not (code and done.stdout)
        return done.stderr if code else json.loads(done.stdout)

    return call


def test_every_engine_makes_the_same_reads(driver):
    assert driver("load", "db", "--records=100001", "--files=3") == {"records": 100001, "files": 3}
    reports = [
        driver("get", "db", f"--engine={engine}", "--operations=1001", "--cache=0")
        for engine in ("posix", "libaio", "io_uring")
    ]
    assert len({(report["requests"], report["multi_reads"]) for report in reports}) == 1
    for report in reports:
        assert report["found"] == 1001
        assert 900 < report["window"]["reads"] <= 1001
        assert 8 < report["requests"] / report["multi_reads"] <= 32
        latency = report["latency_ns"]
        assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["max"]
        assert latency["max"] <= report["window"]["elapsed_ns"]


def test_threads_share_the_operations(driver):
    driver("load", "db", "--records=1000")
    assert driver("get", "db", "--operations=100", "--threads=3", "--batch=7")["found"] == 100


def test_a_cache_that_holds_the_database_is_filled_before_the_window(driver):
    driver("load", "db", "--records=20000")
    assert driver("get", "db", "--operations=2000", "--cache=8MiB")["window"]["reads"] < 20


@pytest.mark.parametrize("engine", ["posix", "io_uring"])
def test_a_damaged_block_gives_no_report(driver, tmp_path, engine):
    driver("load", "db", "--records=1000")
    (table,) = tmp_path.glob("db/*.sst")
    with table.open("r+b") as file:
        file.seek(8300)
        file.write(b"damage")
    assert f"{table.name} offset 8192" in driver("get", "db", f"--engine={engine}", code=1)


def test_a_database_of_version_1_still_opens(driver, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "db")
    assert driver("get", "db", "--operations=100")["found"] == 100


def test_other_peoples_folders_are_left_alone(driver, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "db", ignore=shutil.ignore_patterns("BENCHMARK"))
    before = sorted(tmp_path.glob("db/*"))
    assert "not empty" in driver("load", "db", code=2)
    assert "not a database that 'rocksdb load'" in driver("get", "db", code=2)
    assert sorted(tmp_path.glob("db/*")) == before


def test_a_folder_has_one_driver_at_a_time(driver, tmp_path):
    (tmp_path / "new").mkdir()
    shutil.copytree(SAMPLE, tmp_path / "db")
    for command, name in (("load", "new"), ("get", "db")):
        before = sorted(tmp_path.rglob("*"))
        other = os.open(tmp_path / name, os.O_RDONLY)
        fcntl.flock(other, fcntl.LOCK_EX)
        assert f"{name} is in use" in driver(command, name, code=2)
        os.close(other)
        assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--engine=uring", "unknown backend 'uring'"),
        ("--engine=io_uring-fixed", "cannot fill RocksDB's buffers"),
        ("--batch=0", "--batch cannot be '0'"),
        ("--records=5", "get takes no --records"),
    ],
)
def test_bad_options(driver, tmp_path, option, message):
    shutil.copytree(SAMPLE, tmp_path / "db")
    assert message in driver("get", "db", option, code=2)


def test_a_batch_is_no_larger_than_a_threads_share_of_the_keys():
    assert workload.resolve({"operations": 100, "threads": 3})["batch"] == 34


def test_a_local_run(cli, experiment, tmp_path):
    text = """
        params: {directory: ., records: 50000, operations: 640, cache: 64k}
        matrix: {engine: [posix, io_uring, io_uring-fixed]}
    """
    cli("run", experiment(text, "rocksdb"), "--local", "--out", "out")
    frame = hitchhike.load(tmp_path / "out").set_index("engine")
    assert frame.status["io_uring-fixed"] == "skipped"
    ran = frame.loc[["posix", "io_uring"]]
    assert (ran.found == 640).all() and (ran.requests_per_multiread > 16).all()
    assert (ran.ops_per_second > 0).all() and (ran.lat_p99_us >= ran.lat_p50_us).all()


@pytest.mark.slow
def test_a_run_in_the_lab(cli, experiment, tmp_path):
    text = """
        params: {records: 100000, operations: 3200, filesystem: xfs}
        matrix: {engine: [posix, libaio, hitchhike-aio, hitchhike-uring, auto-aio]}
    """
    cli("run", experiment(text, "rocksdb"), "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    assert (frame.found == 3200).all()
    assert set(frame.engine[frame.fast_path_share < 0.9]) == {"posix", "libaio"}
