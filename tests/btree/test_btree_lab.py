"""The store on our kernel and an NVMe drive."""

from dataclasses import replace

import pytest
from btree_support import HITCHHIKE, STOCK, TALL, fast_path_share


@pytest.mark.parametrize("engine", [*STOCK, "io_uring-iopoll", *HITCHHIKE])
def test_every_engine_agrees_with_a_map(lab_btree, engine):
    before = lab_btree.host.counters()["fast_segments"]
    options = TALL | {"records": 500, "operations": 800, "overwrite": True}
    report = lab_btree("stress", engine=engine, **options)
    assert report["engine"] == engine
    if engine in HITCHHIKE:
        assert fast_path_share(report) > 0.9
        # The window has only the last pass, which changes nothing.
        fast = lab_btree.host.counters()["fast_segments"] - before
        assert fast - report["window"]["reads"] > 500


def test_threads_share_the_fast_path_among_their_writes(lab_btree):
    lab_btree("load", records=60_000, overwrite=True)
    options = {"engine": "hitchhike-uring", "threads": 2, "cache": "2M"}
    report = lab_btree("run", ycsb="A", distribution="uniform", operations=3000, **options)
    assert fast_path_share(report) > 0.9
    assert report["window"]["writes"] > 500
    assert report["window"]["reads"] / report["window"]["hitchhike"]["batches"] > 16
    assert lab_btree("check")["updated"] > 1000


def test_a_drive_is_not_overwritten_unasked_or_overfilled(lab_btree):
    lab_btree("load", records=100, overwrite=True)
    assert "--overwrite" in lab_btree.fails(2, "load", records=1)
    assert "has only" in lab_btree.fails(2, "load", records=10**8, overwrite=True)
    assert lab_btree("check")["records"] == 100
    missing = replace(lab_btree, path="/dev/nvme9n9")
    assert "does not exist" in missing.fails(2, "load", records=1)
