"""Ranked tables, from invented figures."""

from hitchhike.model.plan import Plan
from hitchhike.model.trial import Record
from hitchhike.results import cells, ranking, report, rundir
from hitchhike.results.rundir import Run


def ranked(tmp_path, figures, metric="iops", stored=None):
    """`figures` pairs each cell with its repeats' values, or with the status of its one trial."""
    planned = [cell for cell, _ in figures]
    baselines = [None] * len(planned)
    plan = Plan("made-up", "reads", 3, planned, list(planned[0]), baselines, rank=[metric])
    records = []
    for index, (_, values) in enumerate(figures):
        if isinstance(values, str):
            records.append(Record("node", index, 1, values, False, "why"))
            continue
        for repeat, value in enumerate(values, 1):
            metrics = {stored or metric: value}
            records.append(Record("node", index, repeat, "ok", False, metrics=metrics))
    if not (found := ranking.asked(cells.gather(Run(tmp_path, ["node"], plan, records)))):
        return [], None
    (table,) = found
    words = sum(heading in table.left for heading in table.headings) - 1
    return [" ".join(line[:words]) for line in table.lines], table


def test_engines_compete_at_each_depth_and_near_ones_share_a_place(tmp_path):
    lines, table = ranked(
        tmp_path,
        [
            ({"engine": "a", "depth": 1, "merge": None}, [50, 51, 49]),
            ({"engine": "b", "depth": 1, "merge": None}, "skipped"),
            ({"engine": "c", "depth": 1, "merge": 1}, [100, 104, 96]),
            ({"engine": "d", "depth": 1, "merge": None}, [99, 103, 95]),
            ({"engine": "a", "depth": 8, "merge": None}, [400, 401, 399]),
            ({"engine": "c", "depth": 8, "merge": 4}, [200, 201, 199]),
            ({"engine": "c", "depth": 8, "merge": 8}, "failed"),
        ],
    )
    assert lines == [
        *("1 1= c 1", "1 1= d -", "1 3 a -", "1 skipped b -"),
        *("8 1 a -", "8 2 c 4", "8 failed c 8"),
    ]
    assert table.lines[2][table.headings.index("vs\nfirst")].startswith("0.50x (")


def test_a_cost_ranks_lowest_first_and_one_repeat_makes_no_tie(tmp_path):
    figures = [({"depth": 1}, [20.1]), ({"depth": 2}, [20]), ({"depth": 4}, [90])]
    assert ranked(tmp_path, figures, "read_clat_p99_us")[0] == ["1 2", "2 1", "3 4"]


def test_a_counted_run_is_ranked_by_its_instructions(tmp_path):
    figures = [({"engine": "a"}, [4000]), ({"engine": "b"}, [1000])]
    lines, table = ranked(tmp_path, figures, stored="instructions_per_io")
    assert lines == ["1 b", "2 a"]
    assert table.notes == ["Ranked by instructions_per_io, lowest first."]


def test_traced_twins_and_empty_runs_take_no_place(tmp_path):
    figures = [({"engine": name, "traced": False}, [n]) for n, name in enumerate("ab", 1)]
    figures += [({"engine": name, "traced": True}, [None]) for name in "ab"]
    assert ranked(tmp_path, figures)[0] == ["1 b", "2 a"]
    lines, table = ranked(tmp_path, [({"engine": "a"}, "failed")])
    assert (lines, table.notes) == ([], ["Not ranked by iops: no trial gave a value of it."])


def test_run_show_and_report_end_in_the_ranking(cli, experiment, tmp_path):
    text = """
        command: {run: "echo score={n}", metrics: {score: 'score=(\\d+)'}}
        matrix: {n: [2, 30, 10]}
        rank: %s
    """
    wrong = cli("plan", experiment(text % "scor", "command"), code=2)
    assert "experiment.yaml:5" in wrong.stderr and "'score'" in wrong.stderr
    shown = cli("run", experiment(text % "score", "command"), "--local", "--out", "run").stdout
    lines = [line.split()[:2] for line in shown.partition("\nrank")[2].splitlines()[2:5]]
    assert lines == [["1", "30"], ["2", "10"], ["3", "2"]]
    assert cli("show", "run").stdout == shown
    assert "Ranked by score" in str(report.blocks(rundir.read(tmp_path / "run")))
