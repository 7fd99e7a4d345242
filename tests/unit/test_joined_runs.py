"""The results of several runs, joined with `+`."""

import pytest
from made_up import block_cells, make

from hitchhike.results import cells, plots, ranking, tables

ENGINES = ["io_uring-fixed", "hitchhike-uring"]


@pytest.fixture(
    params=[
        ({"a": "one", "b": "two"}, ["one", "two"]),
        ({"before": "same", "after": "same"}, ["before", "after"]),
        ({"a/timed": "same", "b/timed": "same"}, ["a/timed", "b/timed"]),
    ],
    ids=["two experiments", "one experiment twice", "directories of one name"],
)
def joined(request, tmp_path, monkeypatch):
    """Two runs, the second three times as fast, and what each should be called."""
    names, expected = request.param
    monkeypatch.chdir(tmp_path)
    found = block_cells(engine=ENGINES, depth=[64, 256])
    plan = {"axes": ["engine", "depth"], "baselines": [0, 1, 0, 1], "metrics": ["iops"]}
    results = []
    for (folder, name), iops in zip(names.items(), (100, 300), strict=True):

        def measure(_, repeat, iops=iops):
            return {"iops": iops + repeat - 2}

        path = (tmp_path / folder).relative_to(tmp_path)
        results += cells.gather(make(path, found, measure, name=name, **plan))
    return results, expected


def test_no_line_joins_two_runs(joined):
    results, (first, second) = joined
    chart = plots.chart(results, x="depth", y="iops", series="engine")
    drawn = {
        panel.settings["run"]: [
            [point.mean("iops").value for point in line.points] for line in panel.lines
        ]
        for panel in chart.layout.panels
    }
    assert drawn == {first: [[100, 100]] * 2, second: [[300, 300]] * 2}


@pytest.mark.parametrize(
    "make_table",
    [
        tables.summary,
        tables.trials,
        lambda results: tables.means(results, ["iops"])[0],
        lambda results: ranking.table(results, "iops"),
    ],
    ids=["summary", "trials", "means", "ranking"],
)
def test_each_line_of_a_table_names_its_run(joined, make_table):
    results, expected = joined
    table = make_table(results)
    assert table.headings[0] == "run"
    assert list(dict.fromkeys(line[0] for line in table.lines)) == expected


def test_a_baseline_is_still_its_own(joined):
    results, _ = joined
    ratios = [line[-1] for line in tables.summary(results).lines if line[1] == ENGINES[0]]
    assert ratios == ["1.00x"] * 4


def test_no_two_cells_have_one_title(joined):
    results, _ = joined
    assert len(set(cells.titles(results).values())) == len(results)
