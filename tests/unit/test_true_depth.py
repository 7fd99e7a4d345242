"""The column `depth` is the depth that ran."""

import pytest

from hitchhike.experiment import plan, schema


@pytest.mark.parametrize("workload", ["fio", "reads"])
@pytest.mark.parametrize(
    ("params", "depths"),
    [
        ("engine: psync", [1]),
        ("engine: posix-aio", [1]),
        ("engine: posix-aio, device: [ssd0, ssd1]", [2]),
        ("engine: posix-aio, device: [ssd0, ssd1], volume: stripe", [1]),
        ("engine: threads", [8, 64]),
        ("engine: threads, max_workers: 300", [8, 256, 300]),
        ("engine: spdk", [8, 192]),
        ("engine: spdk, device: [ssd0, ssd1]", [8, 256, 384]),
        ("engine: libaio", [8, 256, 512]),
    ],
)
def test_depths_beyond_an_engines_limit_are_one_cell(experiment, workload, params, depths):
    path = experiment(f"params: {{{params}}}\nmatrix: {{depth: [8, 256, 512]}}", workload)
    cells = plan.make(schema.load(path)).cells
    assert [cell["depth"] for cell in cells] == depths
    assert all(cell["batch"] <= cell["depth"] for cell in cells)
