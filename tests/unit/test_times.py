"""The latencies and timelines that trials keep, and the percentiles that come from them."""

import json
from collections import Counter
from pathlib import Path

import made_up
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hitchhike
from hitchhike.model import histogram
from hitchhike.model.errors import InputError
from hitchhike.model.histogram import Histogram
from hitchhike.model.plan import Expectation
from hitchhike.model.timeline import Timeline
from hitchhike.results import cells, expectations, histograms, plots, timelines
from hitchhike.workloads.fio import logs
from hitchhike.workloads.fio.reports import figures
from hitchhike.workloads.fio.reports.report import Flow, Job, Latency

DATA = Path(__file__).parents[1] / "data"


@given(
    st.lists(st.integers(1, 10**11), min_size=1, max_size=50), st.sampled_from([1, 50, 99.9, 100])
)
def test_a_percentile_is_within_half_a_bin_of_the_true_one(values, rank):
    found = Histogram.of(Counter(values))
    true = np.percentile(values, rank, method="inverted_cdf")
    counts = histograms.Counts(found.first, np.array(found.counts))
    assert counts.percentiles([rank]) == [pytest.approx(true / 1000, rel=1 / 127)]


@pytest.mark.parametrize(
    ("name", "rank"), [("p05", 5), ("p10", 10), ("p9995", 99.95), ("p100", 100)]
)
def test_a_percentiles_name_has_two_digits_before_the_point(name, rank):
    assert (histogram.statistic(rank), histogram.rank(name[1:])) == (name, rank)


@pytest.fixture
def stalled(tmp_path):
    """In one of the first cell's three trials, 2% of the reads took 100 ms, and not 0.1."""

    def sample(cell, repeat):
        slow = 20 if (cell["depth"], repeat) == (1, 2) else 0
        return [10**5] * (1000 - slow) + [10**8] * slow

    same = Expectation("read_lat_p99_us", {"depth": 1}, {"depth": 2}, [(0, 1)], at_most=1.1)
    return made_up.with_times(tmp_path / "run", made_up.matrix(depth=[1, 2]), sample, expect=[same])


def test_a_cells_percentile_is_of_all_its_reads_and_no_mean(stalled, cli):
    first, _ = cells.gather(stalled)
    assert np.mean(first.values("read_lat_p99_us")) > 30_000
    assert first.mean("read_lat_p99_us").value == pytest.approx(100, rel=0.01)
    assert expectations.check(stalled)[0].holds
    row = json.loads(cli("show", "run", "--format=json").stdout)[0]
    assert row["read_lat_p99_us"] == pytest.approx(100, rel=0.01)


def test_any_percentile_can_be_asked_for_afterwards(stalled, cli):
    assert cells.gather(stalled)[0].mean("read_lat_p995_us").value == pytest.approx(1e5, rel=0.01)
    table = cli("show", "run", "--metric=read_lat_p995_us", "--trials").stdout
    assert "p99.5" in table and table.count("100,139") == 1
    assert "no trial has measured" in cli("show", "run", "--metric=write_lat_p95_us", code=2).stderr
    assert "p99.5" in cli("compare", "run", "run", "--metric=read_lat_p995_us").stdout


def test_a_percentile_beyond_fios_last_bin_is_empty(tmp_path):
    bins = {1000: 80, 17_112_760_320: 20}
    latency = Latency(100, 5e9, 1000, 27e9, {50.0: 1000, 90.0: 17_112_760_320}, bins)
    found = figures.measure([Job("a", 0, 0, {"read": Flow(30, 100, 409600, latency, latency)})])
    assert [found.metrics[f"read_lat_{name}_us"] for name in ("p50", "p90", "p99")] == [
        1,
        None,
        None,
    ]
    assert "17 s" in found.notes[0] and found.latencies["read_lat"].counts[-1] == 20

    def sample(_, repeat):
        return [1000] * 80 + [histogram.BEYOND if repeat == 1 else 1000] * 20

    run = made_up.with_times(tmp_path / "run", [{"depth": 1}], sample)
    (result,) = cells.gather(run)
    assert result.mean("read_lat_p90_us").value < 2 and result.mean("read_lat_p95_us") is None
    assert hitchhike.latencies(run.path).latency_us.max() == np.inf
    assert plots.chart([result], kind="cdf").render("svg")


def test_the_frames_have_each_trials_parameters(stalled):
    found = hitchhike.latencies(stalled.path)
    assert found.groupby(["depth", "repeat"])["count"].sum().tolist() == [1000] * 6
    assert found[found.latency_us > 1000][["depth", "repeat", "count"]].values.tolist() == [
        [1, 2, 20]
    ]
    line = hitchhike.timeline(stalled.path).query("depth == 2 and repeat == 3")
    assert line.seconds.tolist() == pytest.approx(np.arange(1, 11) / 10)
    assert line.iops.tolist() == pytest.approx([1000] * 10)


@pytest.mark.parametrize(
    ("counts", "seconds", "ends", "rates"),
    [
        ([5, 5, 1], 2.2, [1, 2.2], [5, 5]),
        ([5, 5, 4], 2.8, [1, 2, 2.8], [5, 5, 5]),
        ([5], 3, [1, 2, 3], [5, 0, 0]),
        ([1], 0.2, [0.2], [5]),
    ],
)
def test_a_last_step_that_is_cut_short_has_its_true_rate(counts, seconds, ends, rates):
    found = timelines.rates(Timeline(1, counts, seconds))
    assert (found.seconds.tolist(), found.rates.tolist()) == (ends, pytest.approx(rates))


def test_timelines_of_unlike_steps_meet_in_the_longer():
    found = timelines.side_by_side([Timeline(1, [1, 3, 5, 7], 4), Timeline(2, [2, 2, 2], 6)], 100)
    assert found.seconds.tolist() == [2, 4] and found.rates.tolist() == [[2, 6], [1, 1]]


def test_a_stock_fios_logs_are_added_up_with_their_gaps():
    reads = "100, 1000, 0, 0, 0\n100, 500, 1, 0, 0\n200, 1000, 0, 0, 0\n500, 2000, 0, 0, 0\n"
    files = {"timeline_iops.1.log": reads, "timeline_iops.2.log": "100, 100, 0, 0, 0\n"}
    assert logs.timeline(files, 0.5).counts == [160, 100, 0, 0, 200]


def test_imported_histograms_give_fios_own_percentiles(cli, tmp_path):
    (plus,) = [
        p
        for p in (DATA / "fio-outputs").glob("*.json")
        if '"bins"' in p.read_text(errors="replace")
    ][:1]
    cli("import", plus, "--out", "run")
    trial = hitchhike.load(tmp_path / "run").iloc[0]
    found = hitchhike.latencies(tmp_path / "run", kind="completion").query("direction == 'read'")
    place = np.searchsorted(found["count"].cumsum(), found["count"].sum() * 0.99)
    assert found.latency_us.iloc[place] == pytest.approx(trial.read_clat_p99_us, rel=1 / 64)


@pytest.mark.parametrize("load", [hitchhike.latencies, hitchhike.timeline])
def test_a_run_that_kept_none_says_so(load):
    with pytest.raises(InputError, match="no trial has kept"):
        load(DATA / "format-1/counted")


@pytest.mark.parametrize(
    "text", ["read_lat 5 1 x", "read_lat 9999 1", "read_lat 5 -1 2", "read_lat 5"]
)
def test_a_damaged_histogram_is_named(stalled, cli, text):
    (stalled.path / "hosts/node0/cell0-repeat1/latencies.txt").write_text(text)
    assert "cell0-repeat1/latencies.txt: damaged" in cli("show", "run", code=2).stderr


def test_no_link_is_followed_out_of_a_run(stalled, tmp_path):
    for name in ("cell0-repeat1", "cell0-repeat2/latencies.txt"):
        inside = stalled.path / "hosts/node0" / name
        inside.symlink_to(inside.rename(tmp_path / name.replace("/", "-")))
    assert set(hitchhike.latencies(stalled.path).query("depth == 1").repeat) == {3}
