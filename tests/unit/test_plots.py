import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import block_cells, drive, make, matrix
from matplotlib.colors import to_hex

from hitchhike.experiment import plan, schema
from hitchhike.model.engines import ENGINES
from hitchhike.results import cells, palette, plots

TWO = ["libaio", "hitchhike-uring"]


def results(path, found, measure=None, **given):
    return cells.gather(make(path / "run", found, measure or drive(), **given))


def shape(chart, name):
    return [
        (panel.settings, [[point.cell[name] for point in line.points] for line in panel.lines])
        for panel in chart.layout.panels
    ]


@pytest.fixture
def sweep(tmp_path):
    found = block_cells(engine=TWO, depth=[4, 32, 256], merge=[16, 64])
    return results(tmp_path, found, axes=["engine", "depth", "merge"], emulated=True)


def test_a_leftover_axis_makes_panels_that_share_the_cells_it_does_not_bear_on(sweep):
    chart = plots.chart(sweep, x="depth", y="iops", series="engine")
    assert shape(chart, "merge") == [
        ({"merge": 16}, [[None] * 3, [4, 16, 16]]),
        ({"merge": 64}, [[None] * 3, [4, 32, 64]]),
    ]


def test_where_keeps_those_cells_too(sweep):
    chart = plots.chart(sweep, x="depth", y="iops", series="engine", where={"merge": 64})
    assert shape(chart, "merge") == [({}, [[None] * 3, [4, 32, 64]])]


def test_a_line_never_joins_two_kernels_or_hosts(tmp_path):
    found = [{"kernel": "stock", "depth": 1}, {"kernel": "mine", "depth": 2}]
    both = results(tmp_path, found, lambda *_: {"iops": 1}, hosts=["a", "b"])
    assert len(plots.chart(both, x="depth", y="iops").layout.panels) == 4


def test_hosts_that_shared_out_the_cells_make_one_line(tmp_path):
    shards = {"a": [0, 2], "b": [1]}
    found = matrix(depth=[1, 2, 4])
    both = results(tmp_path, found, lambda *_: {"iops": 1}, hosts=shards, shards=shards)
    chart = plots.chart(both, x="depth", y="iops")
    assert shape(chart, "depth") == [({}, [[1, 4, 2]])]
    assert "Changing with depth: host" in chart.caption


@settings(max_examples=40)
@given(
    st.sets(st.tuples(*[st.sampled_from([None, 1, 2, 4])] * 3), min_size=1, max_size=12),
    st.sampled_from([None, "merge", "threads"]),
)
def test_every_cell_is_drawn_and_no_two_share_a_point(values, series):
    names = ["depth", "merge", "threads"]
    found = [dict(zip(names, one, strict=True)) for one in sorted(values, key=str)]
    with tempfile.TemporaryDirectory() as folder:
        some = results(Path(folder), found, lambda *_: {"iops": 1}, repeat=1)
    layout = plots.chart(some, x="depth", y="iops", series=series).layout
    assert set(layout.points) == set(some)
    for line in (line for panel in layout.panels for line in panel.lines):
        assert len({point.cell["depth"] for point in line.points}) == len(line.points)


def test_a_figure_has_units_intervals_colours_and_its_mark(sweep):
    figure = plots.chart(sweep, x="depth", y="iops", series="engine").figure
    axes = figure.axes[0]
    assert (axes.get_ylabel(), axes.get_xscale()) == ("Throughput (IOPS)", "log")
    assert any("Emulated" in text.get_text() for text in figure.texts)
    for engine, drawn in zip(TWO, axes.containers, strict=True):
        assert to_hex(drawn.lines[0].get_color()).upper() == palette.engine(engine).colour
    mean = sweep[0].mean("iops")
    (_, low), (_, high) = axes.containers[0].lines[2][0].get_segments()[0]
    assert (low, high) == pytest.approx((mean.low, mean.high))


def test_a_curve_follows_its_parameter(sweep):
    chart = plots.chart(sweep[::-1], x="iops", y="read_clat_p99_us", series="engine")
    drawn = chart.figure.axes[0].containers[-1].lines[0]
    libaio = cells.select(sweep, engine="libaio")
    assert list(drawn.get_xdata()) == [result.mean("iops").value for result in libaio]


def test_one_repeat_draws_no_interval_and_real_figures_no_mark(tmp_path):
    some = results(tmp_path, block_cells(engine=TWO, depth=[1, 2]), repeat=1)
    figure = plots.charts(some)[0].figure
    assert not any(drawn.has_yerr for drawn in figure.axes[0].containers)
    assert not any("Emulated" in text.get_text() for text in figure.texts)


@pytest.mark.parametrize(
    ("axes", "x", "series"),
    [
        ({"engine": ["a"]}, "engine", None),
        ({"engine": ["a", "b"]}, "engine", None),
        ({"engine": ["a", "b"], "algorithm": ["bfs", "bc"]}, "algorithm", "engine"),
        ({"n": [1, 8], "kernel": ["stock", "mine"], "auto_merge": [False, True]}, "n", "kernel"),
        ({"threads": [1, 2], "depth": [1, 2]}, "depth", "threads"),
    ],
)
def test_default_plots_suit_the_axes(tmp_path, axes, x, series):
    some = results(
        tmp_path, matrix(**axes), lambda *_: {"seconds": 2}, metrics=["seconds"], workload="graph"
    )
    (chart,) = plots.charts(some)
    assert (chart.plot.x, chart.plot.series) == (x, series)
    assert chart.figure.axes[0].get_ylabel() == "Time (s)"


def test_a_legend_names_only_what_the_experiment_varies(tmp_path):
    found = [cell | {"sqpoll": cell["engine"] == "a"} for cell in matrix(engine="ab", depth=[1, 2])]
    some = results(tmp_path, found, lambda *_: {"iops": 1}, axes=["engine", "depth"])
    (legend,) = plots.charts(some)[0].figure.legends
    assert [text.get_text() for text in legend.texts] == ["a", "b"]


def test_the_nanoseconds_of_a_counted_run_are_called_instructions(tmp_path):
    some = results(tmp_path, matrix(n=[1, 2]), lambda *_: {"irq_ns_per_io": 9}, counted=True)
    figure = plots.chart(some, x="n", y="irq_ns_per_io").figure
    assert "instructions" in figure.axes[0].get_ylabel()


def test_every_engine_has_a_look_of_its_own():
    looks = [palette.engine(name) for name in (*ENGINES, "posix")]
    assert (
        len({look.colour for look in looks}) == len({look.marker for look in looks}) == len(looks)
    )


@pytest.mark.parametrize(("workload", "in_flight"), [("btree", "tasks"), ("graph", "depth")])
def test_a_cell_whose_merge_was_capped_is_on_each_panel(experiment, tmp_path, workload, in_flight):
    text = f"params: {{engine: hitchhike-uring}}\nmatrix: {{{in_flight}: [4, 64], merge: [16, 32]}}"
    made = plan.make(schema.load(experiment(text, workload)))
    some = results(tmp_path, made.cells, lambda *_: {"iops": 2}, axes=made.axes, workload=workload)
    panels = plots.chart(some, x=in_flight, y="iops").layout.panels
    drawn = {p.settings["merge"]: [r.cell[in_flight] for r in p.lines[0].points] for p in panels}
    assert drawn == {16: [4, 64], 32: [4, 64]}
