"""Every kind of verdict passes the one gate."""

import pytest
from made_up import make

from hitchhike.model.plan import Expectation
from hitchhike.results import (
    cells,
    comparison,
    expectations,
    html,
    plots,
    ranking,
    report,
    rows,
    tables,
)

OURS = {"engine": "hitchhike-uring"}
AUTO = {"engine": "auto-uring", "batch": 64, "rw": "randread"}
FAILED = {"record": {"status": "failed", "reason": "it crashed"}}
SKIPPED = {"record": {"status": "skipped", "reason": "no poll queues"}}
EMPTY, UNFILLED = {"iops": None}, {"record": {"filled": False}}


def run_of(path, cell, trials, side=1):
    """Return a run of a baseline and a faster cell. `trials` change those of the one at `side`."""
    some = [dict.fromkeys(cell) | {"engine": "libaio"}, cell]

    def measure(own, repeat):
        changes = trials[repeat - 1] if own is some[side] else {}
        usual = {"iops": 100 * (1 + 2 * (own is cell)) + repeat}
        return None if changes is None else usual | changes

    expect = [Expectation("iops", {}, {}, [(1, 0)], at_least=2)]
    given = {"expect": expect, "rank": ["iops"], "baselines": [0, 0], "metrics": ["iops"]}
    return make(path, some, measure, repeat=len(trials), axes=["engine"], **given)


def share(fast, **missed):
    return [{"fast_path_share": fast} | {f"{name}_share": n for name, n in missed.items()}] * 3


@pytest.mark.parametrize(
    ("cell", "trials", "side", "reason"),
    [
        (OURS, [{}, *[EMPTY] * 4], 1, "only 1 of its 5 finished trials gave a value of iops"),
        (OURS, [{}, {}, FAILED, FAILED], 1, "only 2 of its 4 finished trials"),
        (OURS, [{}, FAILED, {"iops": float("nan")}], 0, "and 1 failed: it crashed"),
        (OURS, [UNFILLED] * 3, 1, "the drive was not filled"),
        (OURS, [{}, {}, UNFILLED], 0, "the drive was not filled"),
        (OURS, share(0.899), 1, "only 89% of Hitchhike's reads took the fast path"),
        (AUTO, share(0), 1, "only 0% of Hitchhike's reads"),
        (AUTO, share(0.7, fallback_dirty=0.1, redone=0.1), 1, "20% of its reads were merged, and"),
        ({"engine": None, "auto_merge": True}, share(0, fallback_scheduler=1), 1, "100% of its"),
    ],
)
def test_no_verdict_of_any_kind_and_each_says_why(tmp_path, cell, trials, side, reason):
    run = run_of(tmp_path / "run", cell, trials, side)
    results = cells.gather(run)
    assert results[1].ratio("iops") is None and results[side].mean("iops")

    row, summary = rows.cells(run)[1], tables.summary(results)
    assert row["iops_ratio"] is None and reason in row["not_judged"]
    assert summary.lines[1][summary.headings.index("vs\nbaseline")] == "not judged"

    (outcome,) = expectations.check(run)
    assert (outcome.holds, outcome.judged, outcome.ratio) == (False, False, None)
    assert reason in outcome.finding

    (ranks,) = ranking.asked(results)
    assert [line[0] for line in ranks.lines] == ["1", "not judged"]

    both = comparison.compare(run_of(tmp_path / "sound", cell, [{}] * 3), run)
    pair, (compared,) = both.rows(["iops"])[side], both.tables(["iops"])
    assert (pair["iops_ratio"], pair["iops_verdict"]) == (None, "not judged")

    for table in (summary, ranks, compared):
        assert any(note.startswith("Not judged") and reason in note for note in table.notes)
    assert plots.chart(results, x="engine", y="iops").marks


@pytest.mark.parametrize(
    ("cell", "trials"),
    [
        (OURS, [{}, {}, {}, FAILED, EMPTY]),
        (OURS, [{}, None, None]),
        (OURS, [{}, SKIPPED, SKIPPED]),
        (OURS, [{"record": {"filled": True}}] * 3),
        (OURS, share(0.9, fallback_extent=0.1)),
        (OURS, share(None)),
        ({"engine": "io_uring"}, share(0, fallback_file=1)),
        ({"engine": "nil"}, [UNFILLED] * 3),
        (AUTO | {"batch": 1}, share(0)),
        (AUTO | {"force_async": True}, share(0)),
        (AUTO | {"rw": "randrw"}, share(0.4)),
        ({"engine": None, "auto_merge": True}, share(0.3, fallback_length=0.01)),
    ],
)
def test_what_is_sound_unknown_or_not_claimed_is_judged(tmp_path, cell, trials):
    run = run_of(tmp_path / "run", cell, trials)
    row = rows.cells(run)[1]
    assert row["iops_ratio"] == pytest.approx(3, rel=0.03) and row["not_judged"] is None
    assert [outcome.holds for outcome in expectations.check(run)] == [True]
    assert [line[0] for line in ranking.asked(cells.gather(run))[0].lines] == ["1", "2"]


def test_leaving_the_fast_path_is_itself_a_finding(tmp_path):
    first, second = (run_of(tmp_path / str(n), OURS, share(n)) for n in (1, 0.2))
    row = comparison.compare(first, second).rows()[1]
    assert (row["fast_path_share_verdict"], row["iops_verdict"]) == ("worse", "not judged")


def test_instructions_are_held_to_the_trials_that_counted_them(tmp_path):
    def counting(cell, repeat):
        return dict(FAILED) if cell == OURS and repeat > 1 else {"instructions_per_io": 9}

    timed = run_of(tmp_path / "timed", OURS, [{}] * 3)
    counted = make(tmp_path / "counted", timed.plan.cells, counting, counted=True)
    row = rows.cells(timed, counted)[1]
    assert row["iops_ratio"] and row["instructions_saving"] is None
    assert (row["n"], row["instructions_per_io_n"]) == (3, 1)


def test_the_report_gives_no_verdict_either(tmp_path):
    run = run_of(tmp_path / "run", OURS, share(0.5))
    page = html.page("", report.blocks(run))
    assert "cannot be judged" in page and page.count(">not judged<") == 2
    assert "only 50% of Hitchhike" in page and "2.96x" not in page and ">holds<" not in page


def test_n_counts_values_and_not_trials(tmp_path):
    trials = [{"other": 1}, EMPTY | {"other": 1}, EMPTY | {"other": 1}, FAILED]
    run = run_of(tmp_path / "run", OURS, trials)
    row, table = rows.cells(run)[1], tables.summary(cells.gather(run))
    assert (row["n"], row["iops_n"], row["other_n"], row["failed"]) == (1, 1, 3, 1)
    assert [line[table.headings.index("n")] for line in table.lines] == ["4", "1"]
    assert rows.cells(run_of(tmp_path / "none", OURS, [EMPTY] * 3))[1]["n"] == 0
