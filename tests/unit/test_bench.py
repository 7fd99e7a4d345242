"""The verdicts of `make bench`, which must be able to fail."""

import runpy
from pathlib import Path

import pytest

BENCH = runpy.run_path(Path(__file__).parents[2] / "scripts/bench.py")


@pytest.mark.parametrize(
    ("group", "cost", "share", "verdict"),
    [
        ("raw", 250, 1, "ok"),
        ("raw", 251, 1, "MISSED"),
        ("raw", 100, 0.98, "OFF THE FAST PATH"),
        ("raw", None, None, "NOT MEASURED"),
        ("off", 1019, 0, "ok"),
        ("off", 1021, 0, "MISSED"),
    ],
)
def test_a_cost_against_a_thousand(group, cost, share, verdict):
    case = next(case for case in BENCH["CASES"] if case.group == group)
    subject = {"instructions_per_io": cost, "fast_path_share": share}
    assert BENCH["judge"](case, subject, {"instructions_per_io": 1000})[-1] == verdict
