"""The verdicts of `make bench`, which must be able to fail."""

import json
import runpy
from pathlib import Path

import pytest

from hitchhike.operations.plan import preview
from hitchhike.runner.job import Job

BENCH = runpy.run_path(Path(__file__).parents[2] / "scripts/bench.py")


@pytest.mark.parametrize(
    ("group", "cost", "share", "verdict"),
    [
        ("raw", 125, 1, "ok"),
        ("raw", 126, 1, "MISSED"),
        ("raw", 100, 0.98, "OFF THE FAST PATH"),
        ("raw", None, None, "NOT MEASURED"),
        ("sweep", 1000, 1, "ok"),
        ("sweep", 1001, 1, "MISSED"),
        ("off", 1019, 0, "ok"),
        ("off", 1021, 0, "MISSED"),
    ],
)
def test_a_cost_against_a_thousand(group, cost, share, verdict):
    case = next(case for case in BENCH["CASES"] if case.group == group)
    subject = {"instructions_per_io": cost, "fast_path_share": share}
    assert BENCH["judge"](case, subject, {"instructions_per_io": 1000})[-1] == verdict


def test_the_cheapest_trial_counts_unless_one_failed():
    trials = [{"instructions_per_io": cost, "fast_path_share": cost / 10} for cost in (7, 5, 6)]
    assert BENCH["cheapest"](trials) == trials[1]
    assert BENCH["cheapest"]([*trials, {}])["instructions_per_io"] is None


def test_each_point_is_a_cell_of_its_own_that_can_run(tmp_path):
    points = {point for case in BENCH["CASES"] for point in (case.subject, case.against)}
    cells = [point.cell() for point in points if point.kernel == "lab" and not point.accounting]
    file = tmp_path / "bench.yaml"
    file.write_text(json.dumps({"version": 1, "workload": "reads", "include": cells}))
    all_needs = Job(preview(file).plan).needs
    assert len(all_needs) == len(cells) and not any(needs.skip for needs in all_needs)
