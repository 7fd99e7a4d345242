"""`--set`, `--only` and `--repeat`, and the plan of a run that is extended."""

import pytest

from hitchhike.experiment import changes, plan, schema
from hitchhike.experiment.changes import Changes
from hitchhike.model.errors import InputError, RefusedError
from hitchhike.runner import shards

TEXT = """
    params: {bs: 4k}
    matrix: {engine: [libaio, hitchhike-uring], depth: [16, 256]}
    baseline: {engine: libaio}
"""


@pytest.fixture
def planned(experiment):
    def make(text, *settings, only=(), repeat=None, earlier=None):
        found = changes.applied(schema.load(experiment(text)), Changes(settings, only, repeat))
        return plan.make(found, earlier=earlier)

    return make


def column(found, *names):
    return [
        tuple(cell[name] for name in names) if names[1:] else cell[names[0]] for cell in found.cells
    ]


def test_set_replaces_an_axis_in_its_place_or_makes_one(planned):
    found = planned(TEXT, "ENGINE=io_uring,libaio", "bs= 8k, 16 KiB", "runtime=2s", repeat=3)
    assert found.axes == ["engine", "depth", "bs"] and found.trials == 24
    assert column(found, "engine", "depth", "bs")[:2] == [
        ("io_uring", 16, 8192),
        ("io_uring", 16, 16384),
    ]
    assert set(column(found, "runtime")) == {2}
    assert found.changes[-2:] == ["--set runtime=2s", "--repeat 3"]


def test_set_reaches_the_entries_of_include_and_adds_no_cell_beside_them(planned):
    found = planned("include: [{engine: libaio, bs: 4k}, {engine: psync}]", "bs=8k,16k")
    assert column(found, "engine", "bs") == [
        (e, bs) for e in ("libaio", "psync") for bs in (8192, 16384)
    ]


def test_set_takes_lists_and_fios_options(planned):
    found = planned(TEXT, "device=[ssd0,ssd1],ssd0", "fio.rate_iops=1e3", only=["depth=16"])
    assert set(column(found, "device", "fio.rate_iops")) == {("ssd0,ssd1", 1000), ("ssd0", 1000)}


def test_only_keeps_the_cells_to_which_a_parameter_does_not_apply(planned):
    found = planned(TEXT, only=["merge=64"])
    assert column(found, "engine", "depth") == [
        ("libaio", 16),
        ("libaio", 256),
        ("hitchhike-uring", 256),
    ]
    assert found.baselines == [0, 1, 1]


def test_what_names_cells_that_flags_took_away_is_left_out_aloud(planned, capsys):
    text = TEXT + "    expect: [{metric: iops, of: {engine: hitchhike-uring}, at_least: 1}]\n"
    found = planned(text, only=["engine=hitchhike-uring"])
    assert found.baselines == [None, None] and not found.expect
    assert capsys.readouterr().err.count("Left out of this run") == 2


@pytest.mark.parametrize(
    ("settings", "only", "said"),
    [
        (["depth"], [], "sets nothing"),
        (["depth=8,"], [], "has no value"),
        (["dept=8"], [], "Did you mean 'depth'"),
        (["depth=deep"], [], "--set depth=deep"),
        (["device=[ssd0"], [], "YAML"),
        (["groups=2"], [], "with --set groups=2"),
        ([], ["depth=8"], "They have 16, 256"),
        ([], ["depth=16", "merge=64", "engine=hitchhike-uring"], "no cell has"),
    ],
)
def test_a_flag_that_means_nothing_is_refused(planned, settings, only, said):
    with pytest.raises(InputError) as raised:
        planned(TEXT, *settings, only=only)
    assert said in str(raised.value)


def test_an_extended_plan_keeps_its_numbers_and_pairs_old_cells_with_new(planned):
    old = planned(TEXT, only=["engine=hitchhike-uring"], repeat=3)
    new = planned(TEXT, "depth=64,256", earlier=old)
    assert new.cells[:2] == old.cells and new.repeat == 3
    added = [("libaio", 64), ("libaio", 256), ("hitchhike-uring", 64)]
    assert column(new, "engine", "depth")[2:] == added and new.baselines == [None, 3, 2, 3, 2]


@pytest.mark.parametrize("axis", ["bs=4k,8k", "auto_merge=false,true", "rate=max,1000"])
def test_a_fixed_parameter_may_become_an_axis(planned, axis):
    old = planned(TEXT)
    new = planned(TEXT, axis, earlier=old)
    assert len(new.cells) == 8 and len({tuple(cell) for cell in new.cells}) == 1
    assert all(was.items() <= now.items() for was, now in zip(old.cells, new.cells, strict=False))
    assert all(new.cells[index]["engine"] == "libaio" for index in new.baselines)


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("bs=8k", "bs was 4KiB, and is 8KiB"),
        ("runtime=1s", "runtime was 30s, and is 1s"),
        ("merge=8", "merge was 16, and is 8"),
        ("fio.nice=1", "fio.nice was unset, and is 1"),
        ("kernel=stock,hitchhike", "kernel was unset, and is stock"),
    ],
)
def test_a_change_that_no_column_would_show_is_refused_by_name(planned, setting, said):
    with pytest.raises(RefusedError, match=said):
        planned(TEXT, setting, earlier=planned(TEXT))


def test_new_cells_go_to_the_host_that_has_their_baseline(planned):
    kinds, old = {"a": 1, "b": 1}, planned(TEXT)
    taken = shards.divide(old, [1] * 4, kinds)
    new = planned(TEXT, "engine=libaio,io_uring", "depth=16,256,512", earlier=old)
    divided = shards.divide(new, [1] * len(new.cells), kinds, taken)
    assert sorted(divided["a"] + divided["b"]) == list(range(8))
    for host, cells in divided.items():
        assert {*taken[host], *(new.baselines[cell] for cell in cells)} <= set(cells)
