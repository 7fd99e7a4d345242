"""YCSB on this machine: the mixes, the distributions, and what a run reports."""

import numpy as np
import pytest
from btree_support import PAGE, hashed_key, read_versions, ycsb_hash

from hitchhike.model.units import MIB

MIXES = {
    "A": {"read": 0.5, "update": 0.5},
    "B": {"read": 0.95, "update": 0.05},
    "C": {"read": 1},
    "D": {"read": 0.95, "insert": 0.05},
    "E": {"scan": 0.95, "insert": 0.05},
    "F": {"read": 0.5, "read_modify_write": 0.5},
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("ycsb", MIXES)
def test_each_workload_has_its_mix_and_leaves_a_whole_store(btree, ycsb, threads):
    btree("load", records=30_000)
    report = btree("run", ycsb=ycsb, threads=threads, cache="1M", operations=7001)
    assert report["operations"] == sum(report["mix"].values()) == 7001
    shares = {kind: count / 7001 for kind, count in report["mix"].items() if count}
    assert shares == pytest.approx(MIXES[ycsb], abs=0.02)
    found = btree("check")
    assert found["records"] == report["records"] >= 30_000 + report["mix"]["insert"]
    assert (found["updated"] > 0) == (ycsb in "ABF")
    if ycsb in "ABCF":
        assert (report["window"]["writes"] > 0) == (ycsb != "C")


def test_misses_follow_the_cache_and_the_distribution(btree):
    size = btree("load", records=128_000)["pages"] * PAGE

    def miss_rate(cache, **options):
        report = btree("run", cache=cache, tasks=8, operations=8000, **options)
        return report["window"]["reads"] / report["operations"]

    assert miss_rate(size // 4, distribution="uniform") == pytest.approx(0.75, abs=0.03)
    assert miss_rate(size // 2, distribution="uniform") == pytest.approx(0.5, abs=0.03)
    assert miss_rate(size * 11 // 10, distribution="uniform") == 0
    # Ranks over the records alone would miss 0.41.
    assert miss_rate(size // 4) == pytest.approx(0.58, abs=0.02)
    # The newest records lie all over the tree, unless the keys are in order.
    assert miss_rate(size // 4, ycsb="D") > 0.35
    btree("load", records=128_000, insert_order="ordered", overwrite=True)
    assert miss_rate(size // 4, ycsb="D") < 0.2


def test_the_hash_is_ycsbs():
    # The first keys of any YCSB load are user6284781860667377211 and user8517097267634966620.
    assert [ycsb_hash(n)[0] for n in (0, 1)] == [6284781860667377211, 8517097267634966620]


def shares_written(btree, records, **options):
    """Return each record's share of F's updates, each of which adds one to its version."""
    btree("load", records=records)
    btree("run", ycsb="F", tasks=1, operations=200_000, **options)
    versions = read_versions(btree.path)
    counts = np.array([versions[hashed_key(number)] for number in range(records)])
    return counts / counts.sum()


def test_zipfian_ranks_ten_billion_items_and_hashes_them(btree):
    records, ranks, zeta = 1000, 20_000, 26.46902820178302
    # YCSB hashes into one place more than there are records, and draws again if it hits that.
    expected = np.zeros(records + 1)
    for rank in range(ranks):
        expected[ycsb_hash(rank)[0] % (records + 1)] += (rank + 1) ** -0.99 / zeta
    expected = (expected + (1 - expected.sum()) / len(expected))[:records]
    found = shares_written(btree, records)
    assert list(np.argsort(-found)[:3]) == list(np.argsort(-expected)[:3])
    assert found.max() == pytest.approx(expected.max(), rel=0.04)
    assert np.abs(found - expected).sum() < 0.1  # chance alone gives 0.08


def test_latest_ranks_the_records_from_the_newest(btree):
    weights = np.arange(1, 1001) ** -0.99
    found = shares_written(btree, 1000, distribution="latest")[::-1]
    assert found[:2] == pytest.approx(weights[:2] / weights.sum(), rel=0.03)
    assert np.cumsum(found) == pytest.approx(np.cumsum(weights) / weights.sum(), abs=0.03)


def test_uniform_favours_no_record(btree):
    assert shares_written(btree, 100, distribution="uniform") == pytest.approx(0.01, rel=0.1)


def test_a_timed_run_lasts_at_least_its_runtime(btree):
    btree("load", records=1000)
    assert btree("run", runtime=0.2, ramp=0.05)["seconds"] >= 0.19


def test_latencies_are_consistent(btree):
    btree("load", records=30_000)
    report = btree("run", cache="1M", tasks=16, operations=5000, ramp=0.05)
    latency = report["latency_ns"]
    ordered = [latency[name] for name in ("p50", "p90", "p99", "p999", "max")]
    assert ordered == sorted(ordered)
    # A task is in one operation at a time.
    assert 0 < latency["mean"] * report["operations"] <= 16 * report["window"]["elapsed_ns"]
    lone = btree("run", operations=1)["latency_ns"]
    assert lone["p50"] == pytest.approx(lone["max"], rel=0.01)


@pytest.mark.parametrize("records", [524_288, pytest.param(5_242_880, marks=pytest.mark.slow)])
def test_memory_stays_within_the_cache_and_4_mib(btree, records):
    btree("load", records=records)
    for ycsb in "AE":
        report = btree("run", ycsb=ycsb, cache="16M", operations=records // 40)
        assert 16 * MIB < report["peak_memory"] <= 20 * MIB
