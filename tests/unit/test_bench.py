"""The files and the verdicts of `make bench`, which must be able to fail."""

import runpy
from pathlib import Path

import made_up
import pytest

from hitchhike.operations.plan import preview
from hitchhike.runner.job import Job

BENCH = runpy.run_path(Path(__file__).parents[2] / "scripts/bench.py")


def judged(tmp_path, name, measure):
    """Judge a file's own plan, with `measure(cell, repeat)` on top of figures that just pass."""
    plan = preview(BENCH["FILES"][name]).plan

    def figures(cell, repeat):
        way = cell.get("engine") or cell.get("reader", "")
        ordinary = way in ("libaio", "posix", "memmap") or way.startswith("io_uring")
        ordinary |= not way and not cell.get("auto_merge")
        cost = 1000 if ordinary or name in ("off", "lone", "library") else 125
        found = {"instructions_per_io": cost, "instructions_per_op": cost, "fast_path_share": 1}
        found |= {"io_cpu_share": 0.5, "checksum": 7, "ios_done": 9, "peak_memory_mib": 20}
        found |= {"held_share": 0}
        return found | (measure(cell, repeat) or {})

    given = {key: getattr(plan, key) for key in ("name", "workload", "repeat", "axes", "expect")}
    return BENCH["judge"](made_up.make(tmp_path / "run", plan.cells, figures, **given))


def where(figures, **wanted):
    return lambda cell, _: wanted.items() <= cell.items() and dict(figures)


@pytest.mark.parametrize("name", sorted(BENCH["FILES"]))
def test_every_cell_can_run_on_the_lab(name):
    assert not any(needs.skip for needs in Job(preview(BENCH["FILES"][name]).plan).needs)


@pytest.mark.parametrize(
    ("name", "wanted", "metric", "last_good", "first_bad"),
    [
        (
            "raw",
            {"engine": "hitchhike-uring", "filesystem": "none"},
            "instructions_per_io",
            125,
            126,
        ),
        ("raw", {"engine": "hitchhike-aio"}, "fast_path_share", 0.99, 0.98),
        ("raw", {"engine": "auto-aio"}, "fast_path_share", 0.9, 0.89),
        ("raw", {"engine": "hitchhike-aio"}, "instructions_per_io", 125, None),
        ("raw", {"engine": "auto-aio"}, "instructions_per_io", 294, 295),
        ("raw", {"engine": "auto-uring"}, "instructions_per_io", 263, 264),
        ("files", {"way": "aio", "auto_merge": True}, "instructions_per_io", 400, 401),
        ("files", {"way": "hitchhike-aio"}, "fast_path_share", 0.99, 0.98),
        ("flags", {"way": "uring-hipri", "auto_merge": True}, "fast_path_share", 0.9, 0.89),
        ("few", {"depth": 15, "auto_merge": "hold"}, "instructions_per_io", 1050, 1051),
        ("few", {"depth": 15, "auto_merge": "hold"}, "held_share", 0, 0.001),
        ("fio-defaults", {"auto_merge": "hold"}, "instructions_per_io", 800, 801),
        ("postgresql", {"auto_merge": "hold"}, "instructions_per_io", 943, 944),
        ("postgresql", {"auto_merge": "hold"}, "fast_path_share", 0.9, 0.89),
        ("lone", {"engine": "hitchhike-uring"}, "instructions_per_io", 1100, 1101),
        ("off", {"kernel": "hitchhike", "iommu": "lazy"}, "instructions_per_io", 1020, 1021),
        (
            "sweep",
            {"engine": "libaio", "auto_merge": True, "bs": 512},
            "instructions_per_io",
            1000,
            1001,
        ),
        ("scattered", {"engine": "libaio", "auto_merge": True}, "instructions_per_io", 1000, 1001),
        ("library", {"engine": "io_uring-fixed", "depth": 1}, "instructions_per_io", 1100, 1101),
        ("graph", {"engine": "hitchhike-aio"}, "instructions_per_io", 400, 401),
        ("graph", {"engine": "hitchhike-aio", "merge": 32}, "checksum", 7, 8),
        ("btree", {"engine": "io_uring", "batch": 8}, "instructions_per_op", 168, 167),
        ("btree", {"records": 5242880}, "peak_memory_mib", 20, 20.1),
        ("rocksdb", {"engine": "posix", "files": 1}, "instructions_per_op", 138, 137),
        ("rows", {"reader": "open_array", "row_bytes": 400}, "instructions_per_op", 200, 201),
        ("rows", {"reader": "open_array", "row_bytes": 36864}, "fast_path_share", 0.99, 0.98),
    ],
)
def test_each_bound_is_where_it_says(tmp_path, name, wanted, metric, last_good, first_bad):
    assert judged(tmp_path / "good", name, where({metric: last_good}, **wanted))
    assert not judged(tmp_path / "bad", name, where({metric: first_bad}, **wanted))


def test_the_cheapest_trial_counts_unless_one_failed(tmp_path):
    def second(figures):
        return lambda cell, repeat: cell["kernel"] == "hitchhike" and repeat == 2 and dict(figures)

    assert judged(tmp_path / "late", "off", second({"instructions_per_io": 2000}))
    assert not judged(tmp_path / "failed", "off", second({"record": {"status": "failed"}}))


@pytest.mark.parametrize(("cheap", "holds"), [({1, 2}, True), ({1, 2, 3}, False)])
def test_the_cost_of_holding_is_judged_by_the_median_trial(tmp_path, cheap, holds):
    def measure(cell, repeat):
        lucky = not cell["auto_merge"] and repeat in cheap
        return {"instructions_per_io": 900 if lucky else 1000}

    assert judged(tmp_path, "few", measure) == holds


def lookups(cell):
    """Figures with which each bound on chains holds, some of them only just."""
    cost = {"library": 2200, "host": 2000, "device": 1300}.get(cell["place"], 0)
    if cell["in_flight"] == 1 and cell["place"] == "library":
        cost = 4000
    speed = {"host": 100, "device": 50, "select": 95 if cell["padding"] else 110}
    return {
        "instructions_per_op": 740 if cell["levels"] == 3 else cost,
        "lat_mean_us": {"library": 161, "host": 115}.get(cell["place"], 100),
        "ops_per_second": speed.get(cell["place"], 1),
    }


@pytest.mark.parametrize(
    ("name", "wanted", "wrong"),
    [
        ("chains", {"place": "device"}, {"instructions_per_op": 1301}),
        ("chains", {"place": "library", "merge": 64}, {"instructions_per_op": 2199}),
        ("chains", {"engine": "psync"}, {"instructions_per_op": 3999}),
        ("chains", {"levels": 3}, {"instructions_per_op": 739}),
        ("chains", {"place": "device", "merge": 64}, {"checksum": 8}),
        ("chain-latency", {"engine": "psync"}, {"lat_mean_us": 160}),
        ("chain-latency", {"place": "select"}, {"lat_mean_us": 101}),
        ("selection", {"place": "device", "padding": 380, "in_flight": 4}, {"ops_per_second": 101}),
        ("selection", {"place": "select", "padding": 0}, {"ops_per_second": 109}),
    ],
)
def test_each_bound_on_chains_can_fail(tmp_path, name, wanted, wrong):
    def spoilt(cell, _):
        return lookups(cell) | (wrong if wanted.items() <= cell.items() else {})

    assert judged(tmp_path / "sound", name, lambda cell, _: lookups(cell))
    assert not judged(tmp_path / "spoilt", name, spoilt)


def requests(cell):
    """Figures with which each bound on the bridge only just holds."""
    unbridged = {4096: 1150, 32768: 1350}[cell["file_size"]] + 100 * (cell["setting"] == "threads")
    cost = 1000 if cell["bridge"] else unbridged
    if cell["connections"] == 1:
        cost = 1020 if cell["bridge"] else 1000
    if cell["bursts"] and not cell["batch"]:
        cost = 1150
    return {
        "instructions_per_op": cost,
        "ops_per_second": 130 if cell["bridge"] else 100,
        "windows_met": 0.5 if cell["batch"] else 0.9,
        "urgent_lat_p99_us": 100 if cell["classes"] else 200,
    }


@pytest.mark.parametrize(
    ("name", "wanted", "wrong"),
    [
        ("serve", {"setting": "directio", "file_size": 4096}, {"instructions_per_op": 1149}),
        ("serve", {"setting": "threads", "file_size": 32768}, {"instructions_per_op": 1349}),
        ("serve-alone", {"bridge": True}, {"instructions_per_op": 1021}),
        ("serve", {"setting": "sendfile"}, {"fast_path_share": 0.89}),
        ("serve-latency", {"bridge": False}, {"ops_per_second": 101}),
        ("serve-latency", {"bursts": True, "batch": None}, {"windows_met": 0.89}),
        ("serve-latency", {"batch": 128}, {"windows_met": 0.6}),
        ("serve-latency", {"batch": 128}, {"instructions_per_op": 999}),
        ("serve-latency", {"classes": True}, {"urgent_lat_p99_us": 101}),
    ],
)
def test_each_bound_on_the_bridge_can_fail(tmp_path, name, wanted, wrong):
    def spoilt(cell, _):
        return requests(cell) | (wrong if wanted.items() <= cell.items() else {})

    assert judged(tmp_path / "sound", name, lambda cell, _: requests(cell))
    assert not judged(tmp_path / "spoilt", name, spoilt)
