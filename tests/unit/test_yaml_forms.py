"""Experiment files mean the same in every form that YAML and editors give them."""

import pytest

from hitchhike.experiment import exclusions, plan, schema
from hitchhike.model.errors import InputError


@pytest.fixture
def cells(experiment):
    def planned(text):
        found = plan.make(schema.load(experiment(text))).cells
        return [(cell["bs"], cell["depth"], cell["threads"]) for cell in found]

    return planned


def test_own_keys_beat_merged_ones_and_earlier_anchors_later_ones(cells):
    text = """
        params: {engine: libaio}
        include:
          - &small {bs: 8k, depth: 2}
          - &wide {bs: 16k, threads: 3}
          - &deeper {<<: *small, depth: 4}
          - {DEPTH: 5, <<: *small}
          - <<: [*deeper, *wide]
          - <<: [*wide, {depth: 7}]
    """
    assert cells(text) == [
        *((8192, 2, 1), (16384, 256, 3), (8192, 4, 1)),
        *((8192, 5, 1), (8192, 4, 3), (16384, 7, 3)),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("params: {<<: small}", "takes a mapping"),
        ("params:\n  <<:", "takes a mapping"),
        ("params: {<<: {bs: 8k}, <<: {depth: 2}}", "given twice"),
        ("params: {'<<': {bs: 8k}}", "unknown parameter"),
        ("params: &self {<<: *self}", "expands too far"),
        ("params:\n  <<:\n    depht: 2", r"yaml:5: unknown parameter 'depht'"),
        ("params: {ios: 100.000}", "may mean 100000 or 100"),
    ],
)
def test_what_cannot_be_meant_is_refused(cells, text, words):
    with pytest.raises(InputError, match=words):
        cells(text)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("matrix: {depth: [32, 64]}\nexclude: [{depth: 64}, {depth: 46}]", "depth=46"),
        ("matrix: {depth: [32, 64]}\nexclude: [{depth: 64, threads: 2}]", "depth=64 threads=2"),
        ("include: [{depth: 1}, {depth: 2}]\nexclude: [{depth: 2}]", "depth=2"),
        (
            "matrix: {depth: [1, 2], bs: [4k, 8k]}\nexclude: [{depth: 1, bs: 8192, threads: 1}]",
            None,
        ),
    ],
)
def test_an_exclude_that_drops_nothing_is_named(experiment, capsys, text, named):
    exclusions.warn(schema.load(experiment(text)))
    warnings = [line for line in capsys.readouterr().err.splitlines() if "Warning" in line]
    assert [line.partition("drops nothing for ")[2] for line in warnings] == [named] * bool(named)
