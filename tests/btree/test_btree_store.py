"""The store on this machine: its answers, its format, and what it does with damage."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from btree_support import (
    PAGE,
    SAMPLES,
    STOCK,
    TALL,
    crc32c,
    hashed_key,
    patch,
    read_keys,
    read_page,
    reseal,
)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("engine", STOCK)
def test_it_agrees_with_a_map_as_it_grows_from_nothing(btree, engine, threads):
    cache = threads << 18
    report = btree("stress", engine=engine, threads=threads, cache=cache, operations=30_000)
    assert report["height"] == 3
    assert report["pages"] * PAGE > 2 * cache


@pytest.mark.parametrize(("threads", "tasks"), [(1, 1), (1, 126), (4, 126)])
def test_it_agrees_with_a_map_when_inner_pages_do_not_fit(btree, threads, tasks):
    options = TALL | {"cache": threads << 18, "threads": threads, "tasks": tasks}
    report = btree("stress", **options, operations=3000 * threads, seed=threads + tasks)
    assert report["height"] > 5


@pytest.mark.parametrize(
    ("records", "page_fill", "height"),
    [(1, 100, 1), (31, 100, 1), (32, 100, 2), (7905, 100, 2), (7906, 100, 3), (28, 1, 5)],
)
def test_a_loaded_store_has_every_record(btree, records, page_fill, height):
    btree("load", records=records, page_fill=page_fill)
    found = btree("check")
    assert (found["records"], found["updated"], found["height"]) == (records, 0, height)
    assert btree.path.stat().st_size == found["pages"] * PAGE
    assert btree("run", operations=300, distribution="zipfian")["operations"] == 300


@pytest.mark.parametrize(
    ("version", "order", "records", "updated", "pages"),
    [(1, "ordered", 109, 17, 6), (2, "hashed", 88, 15, 7)],
)
def test_a_store_of_each_version_opens_and_runs(btree, version, order, records, updated, pages):
    shutil.copy(SAMPLES / f"version-{version}.btree", btree.path)
    found = btree("check")
    assert (found["records"], found["updated"], found["pages"]) == (records, updated, pages)
    for ycsb in "ABCDEF":
        report = btree("run", ycsb=ycsb, operations=500, cache="256k")
    assert report["insert_order"] == order
    assert report["records"] == btree("check")["records"] > records + 40


@pytest.mark.parametrize(("options", "key"), [({}, hashed_key), ({"insert_order": "ordered"}, int)])
def test_the_format_is_as_documented(btree, options, key):
    assert crc32c(b"123456789") == 0xE3069283
    btree("load", records=100, **options)
    records = btree("run", ycsb="E", operations=400)["records"]
    assert records > 124  # a leaf has split
    assert read_keys(btree.path) == sorted(map(key, range(records)))


def test_a_store_in_another_order_is_not_reused(btree):
    btree("load", records=100, insert_order="ordered")
    assert not btree("load", records=100, overwrite=True, reuse=True)["reused"]


@pytest.mark.parametrize("byte", [0, 4, 8, 16, 1375, 1376, 2736, PAGE - 1])
@pytest.mark.parametrize("page", [0, 2, 5])
def test_a_flipped_bit_is_named(btree, page, byte):
    btree("load", records=100)
    patch(btree.path, page * PAGE + byte, bytes([read_page(btree.path, page)[byte] ^ 0x10]))
    if (page, byte) == (0, 8):
        assert f"{btree.path} is not a B-tree store" in btree.fails(2, "check")
        return
    message = f"{btree.path}: the page at offset {page * PAGE} has a bad checksum"
    assert message in btree.fails(1, "run", operations=1000)


def test_a_page_from_elsewhere_or_from_an_earlier_store_is_named(btree):
    btree("load", records=100)
    earlier = read_page(btree.path, 2)
    btree("load", records=100, overwrite=True)
    patch(btree.path, 2 * PAGE, earlier)
    assert "offset 8192 has a bad checksum" in btree.fails(1, "check")
    patch(btree.path, 2 * PAGE, read_page(btree.path, 3))
    assert "offset 8192 belongs somewhere else" in btree.fails(1, "check")


@pytest.mark.parametrize(
    ("page", "offset", "data", "code", "message"),
    [
        (0, 4, b"\3", 2, "has format version 3"),
        (0, 56, b"\2", 1, "offset 0 names no order of keys"),
        (0, 32, b"\77", 1, "offset 0 describes no tree"),
        (0, 48, b"\145", 1, "has 100 records, and its superblock at offset 0 says 101"),
        (2, 6, b"\40", 1, "offset 8192 has too many keys"),
        (2, 300, b"wrong", 1, "the record with key 31 is wrong"),
        (5, 2048, b"\100", 1, "offset 20480 has a bad link"),
        (5, 2048, b"\101", 1, "the read at offset 131072 failed"),
    ],
)
def test_nonsense_under_a_good_checksum_is_named(btree, page, offset, data, code, message):
    btree("load", records=100, insert_order="ordered")
    patch(btree.path, page * PAGE + offset, data)
    reseal(btree.path, page)
    assert message in btree.fails(code, "check")


def test_a_truncated_store_is_named(btree):
    btree("load", records=100)
    os.truncate(btree.path, 5 * PAGE + 512)
    assert f"{btree.path} is truncated: it ends at offset 20992" in btree.fails(1, "check")
    assert not btree("load", records=100, overwrite=True, reuse=True)["reused"]


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split("read_bytes:")[1].split()[0])


@contextmanager
def running(btree, **options):
    """Yield a run that would last for minutes, once its queue has done some I/O."""
    btree("load", records=20_000)
    words = btree.words("run", runtime=600, cache="256k", **options)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            while bytes_read(run.pid) < 4 << 20:
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.01)
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("engine", STOCK)
def test_a_read_that_fails_is_named(btree, engine):
    with running(btree, engine=engine) as run:
        os.truncate(btree.path, PAGE)
        out, message = run.communicate(timeout=600)
    assert (run.returncode, out) == (1, "")
    assert f"{btree.path}: the read at offset " in message


def test_a_store_that_was_not_closed_is_refused_until_it_is_loaded_again(btree):
    with running(btree, ycsb="A"):
        assert f"{btree.path} is in use" in btree.fails(2, "load", records=1, overwrite=True)
    assert f"{btree.path} was not closed" in btree.fails(2, "run", operations=1)
    assert not btree("load", records=20_000, overwrite=True, reuse=True)["reused"]
    assert btree("check")["updated"] == 0


def test_killing_a_reader_or_refusing_an_engine_leaves_the_store_alone(btree):
    with running(btree, ycsb="C"):
        pass
    assert "nonesuch" in btree.fails(2, "run", ycsb="A", engine="nonesuch")
    assert btree("load", records=20_000, overwrite=True, reuse=True)["reused"]
    assert not btree("load", records=20_001, overwrite=True, reuse=True)["reused"]


def test_an_interrupted_run_closes_the_store(btree):
    with running(btree, ycsb="A") as run:
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=600) == 130
    assert btree("check")["updated"] > 0


@pytest.mark.parametrize("engine", ["nil", "nonesuch"])
def test_an_engine_that_cannot_read_never_writes(btree, engine):
    btree("load", records=1000)
    before = btree.path.read_bytes()
    assert engine in btree.fails(2, "run", ycsb="A", engine=engine, operations=100)
    assert engine in btree.fails(2, "stress", overwrite=True, engine=engine)
    assert engine in btree.fails(2, "check", engine=engine)
    assert btree.path.read_bytes() == before
    assert list(btree.path.parent.iterdir()) == [btree.path]


@contextmanager
def loading(btree, **options):
    """Yield a load that is stopped in the middle."""
    partial = btree.path.with_name(f".{btree.path.name}.partial")
    with subprocess.Popen(btree.words("load", records=10**8, **options)) as load:
        try:
            while not (partial.exists() and partial.stat().st_size):
                assert load.poll() is None
                time.sleep(0.001)
            load.send_signal(signal.SIGSTOP)
            yield load
        finally:
            load.kill()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_store_is_replaced_only_by_a_whole_one_and_by_one_writer(btree, ending):
    btree("load", records=100)
    with loading(btree, overwrite=True) as load:
        assert "another process is writing" in btree.fails(2, "load", records=1, overwrite=True)
        load.send_signal(ending)
        load.send_signal(signal.SIGCONT)
        assert load.wait() == -ending
    assert btree("check")["records"] == 100
    btree("load", records=7, overwrite=True)
    assert list(btree.path.parent.iterdir()) == [btree.path]


def test_a_new_store_has_one_writer_and_no_name_until_it_is_whole(btree):
    with loading(btree):
        assert "another process is writing" in btree.fails(2, "load", records=1)
        assert not btree.path.exists()


def test_a_store_that_is_being_changed_is_refused_to_a_second_run(btree):
    with running(btree, ycsb="A"):
        assert "is in use" in btree.fails(2, "run", ycsb="A", operations=1)


def test_a_store_behind_a_link_stays_there_and_keeps_its_mode(btree, tmp_path):
    btree("load", records=100)
    elsewhere = btree.path.rename(tmp_path / "elsewhere")
    elsewhere.chmod(0o640)
    btree.path.symlink_to(elsewhere)
    btree("load", records=3, overwrite=True, insert_order="ordered")
    assert (read_keys(elsewhere), elsewhere.stat().st_mode & 0o777) == ([0, 1, 2], 0o640)


def test_other_files_are_left_alone(btree):
    btree.path.write_text("precious")
    assert "--overwrite" in btree.fails(2, "load", records=1)
    assert "--overwrite" in btree.fails(2, "stress")
    assert "not a B-tree store" in btree.fails(2, "run", ycsb="A")
    assert "256 KiB a thread" in btree.fails(2, "stress", overwrite=True, cache="4k")
    assert btree.path.read_text() == "precious"


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("walk", {}, "unknown command 'walk'"),
        ("load", {}, "needs --records"),
        ("load", {"records": -1}, "a whole number from 1"),
        ("load", {"records": 1, "reuse": True}, "--overwrite"),
        ("check", {"records": 1}, "check takes no --records"),
        ("check", {}, "cannot open"),
        ("run", {"depth": 1}, "unknown option '--depth=1'"),
        ("run", {"ycsb": "G"}, "A, B, C, D, E, F"),
        ("run", {"cache": "1X"}, "--cache cannot be '1X'"),
        ("run", {"runtime": "nan"}, "--runtime cannot be 'nan'"),
        ("run", {"merge": 129}, "from 1 to 128"),
    ],
)
def test_bad_arguments_are_refused(btree, command, options, message):
    assert message in btree.fails(2, command, **options)
    assert not btree.path.exists()
