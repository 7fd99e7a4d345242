"""A counted run joins the timed run of its experiment, though their defaults differ."""

import pytest
from made_up import make

from hitchhike.experiment import plan, schema
from hitchhike.results import cells


@pytest.mark.parametrize(
    ("workload", "axis", "reaps"),
    [
        *((workload, "", [None, 64, 64]) for workload in ("fio", "reads", "graph")),
        ("reads", ", reap: [1, 64]", [None, 1, 64, 1, 64]),
    ],
)
def test_each_timed_cell_has_its_instructions(experiment, tmp_path, workload, axis, reaps):
    text = f"matrix: {{engine: [psync, libaio, hitchhike-uring]{axis}}}"
    loaded = schema.load(experiment(text, workload))
    timed, counted = (
        make(
            tmp_path / str(counts),
            plan.make(loaded, counted=counts).cells,
            lambda *_: {"instructions_per_io": 1000},
            counted=counts,
        )
        for counts in (False, True)
    )
    results = cells.gather(timed, counted)
    assert [result.counted.index for result in results] == list(range(len(reaps)))
    assert [result.counted.cell["reap"] for result in results] == reaps
