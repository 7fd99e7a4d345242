"""YCSB on this machine: the mixes, the distributions, and what a run reports."""

import pytest
from btree_support import PAGE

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

    assert miss_rate(size // 4) == pytest.approx(0.75, abs=0.03)
    assert miss_rate(size // 2) == pytest.approx(0.5, abs=0.03)
    assert miss_rate(size * 11 // 10) == 0
    # Simulated on these keys, LRU misses 0.41, and a cache that ignores use (FIFO) 0.45.
    assert miss_rate(size // 4, distribution="zipfian") == pytest.approx(0.41, abs=0.02)
    assert miss_rate(size // 4, ycsb="D") < 0.2


@pytest.mark.parametrize(("distribution", "exponent"), [("uniform", 0), ("zipfian", 0.99)])
def test_as_many_keys_are_hit_as_the_distribution_predicts(btree, distribution, exponent):
    records, operations = 50_000, 20_000
    btree("load", records=records)
    btree("run", ycsb="A", distribution=distribution, operations=operations, cache="64M")
    updates = operations  # half of the measured operations, and of as many before them
    weights = [rank**-exponent for rank in range(1, records + 1)]
    total = sum(weights)
    expected = sum(1 - (1 - weight / total) ** updates for weight in weights)
    assert btree("check")["updated"] == pytest.approx(expected, rel=0.05)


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
