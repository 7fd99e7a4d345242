from dataclasses import replace

import pytest
from made_up import make, matrix

from hitchhike.cli._tables import print_run
from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError
from hitchhike.model.plan import Expectation
from hitchhike.operations.run import succeeded
from hitchhike.results import expectations

SKIPPED = {"record": {"status": "skipped", "reason": "no poll queues"}}
FAILED = {"record": {"status": "failed", "reason": "it crashed"}}


def run_of(path, theirs, ours, hosts=("node0",), **bounds):
    def measure(cell, _):
        found = {"theirs": theirs, "ours": ours}[cell["engine"]]
        return found and dict(found)

    expect = [Expectation("iops", {}, {}, [(1, 0)], **bounds)]
    return make(
        path / "run", matrix(engine=["theirs", "ours"]), measure, expect=expect, hosts=hosts
    )


@pytest.mark.parametrize(
    ("theirs", "ours", "bounds", "holds", "finding"),
    [
        ({"iops": 10}, {"iops": 20}, {"at_least": 2}, True, "2.00x"),
        ({"iops": 10}, {"iops": 19}, {"at_least": 2}, False, "1.90x"),
        ({"iops": 10}, {"iops": 31}, {"at_least": 2, "at_most": 3}, False, "3.10x"),
        ({"iops": 10}, {"iops": 0}, {"at_most": 0}, True, "0.00x"),
        ({"iops": 0}, {"iops": 1}, {"at_least": 2}, True, "1 against 0"),
        ({"iops": 0}, {"iops": 0}, {"at_least": 2}, False, "0 against 0"),
        ({"iops": 0.2}, {"iops": 0.3}, {"at_least": 1.5}, True, ": 1.50x"),
        ({"iops": 0.1}, {"iops": 0.3}, {"at_least": 3, "at_most": 3}, True, ": 3.00x"),
        ({"iops": 1e4}, {"iops": 14999}, {"at_least": 1.5}, False, ": 1.4999x"),
        ({"iops": 1e3}, {"iops": 1501}, {"at_most": 1.5}, False, ": 1.501x"),
        ({"iops": 1e3}, {"iops": 1504}, {"at_least": 1.503}, True, ": 1.504x"),
        ({"iops": 1}, {"iops": 1}, {"at_least": 1.0000001}, False, "at least 1.0000001x"),
        ({"iops": 10**19}, {"iops": 10**19 + 1}, {"at_most": 1}, False, f"1.{1:019}x"),
    ],
)
def test_verdicts(tmp_path, theirs, ours, bounds, holds, finding):
    (outcome,) = expectations.check(run_of(tmp_path, theirs, ours, **bounds))
    assert outcome.holds is holds
    assert finding in outcome.description


@pytest.mark.parametrize(
    ("theirs", "ours", "finding"),
    [
        (SKIPPED, {"iops": 1}, "for engine=theirs, it was skipped: no poll queues"),
        (SKIPPED, SKIPPED, "it was skipped: no poll queues"),
        ({"iops": 1}, FAILED, "its trials failed: it crashed"),
        ({"iops": 1}, {"iops": None}, "iops was not measured"),
        ({"iops": 1}, None, "no trial has run yet"),
    ],
)
def test_what_cannot_be_judged_says_why_and_fails_the_run(tmp_path, theirs, ours, finding):
    run = run_of(tmp_path, theirs, ours, at_most=2)
    (outcome,) = expectations.check(run)
    assert (outcome.verdict, outcome.finding) == ("cannot be judged", finding)
    assert not outcome.holds and not succeeded(run)


def test_a_cell_with_no_partner_is_refused_by_the_plan(experiment):
    text = """
        command: {run: 'echo {v} {n}'}
        matrix: {v: [old, new], n: [1, 2]}
        exclude: [{v: old, n: 2}]
        expect: [{metric: wall_seconds, of: %s, against: {v: old}, at_least: 2}]
    """
    for of in ("{v: new}", "{}"):
        with pytest.raises(InputError, match=r"yaml:6: the cell v=new n=2 has no partner"):
            plan.make(schema.load(experiment(text % of, "command")))
    narrowed = plan.make(schema.load(experiment(text % "{v: new, n: 1}", "command")))
    assert narrowed.expect[0].pairs == [(1, 0)]


def test_a_stored_cell_with_no_partner_cannot_be_judged(tmp_path):
    cells = [{"v": "old", "n": 1}, {"v": "new", "n": 1}, {"v": "new", "n": 2}]
    expect = [Expectation("iops", {"v": "new"}, {"v": "old"}, [(1, 0)], 1)]
    run = make(tmp_path / "run", cells, lambda *_: {"iops": 1}, expect=expect)
    run = replace(run, method=1)  # Later ones' plans have no such cell.
    assert [o.verdict for o in expectations.check(run)] == ["holds", "cannot be judged"]


def test_each_host_is_judged_and_shown(tmp_path, capsys):
    run = run_of(tmp_path, {"iops": 1}, {"iops": 1}, hosts=["a", "b"], at_least=2)
    print_run(run)
    shown = capsys.readouterr().out
    for host in "ab":
        assert f"Does not hold: iops of engine=ours on {host} is at least 2x that of" in shown


def test_traced_twins_are_not_held_to_a_time(tmp_path):
    def measure(cell, _):
        return {"syscalls": 1} if cell["traced"] else {"iops": 1}

    cells = matrix(traced=[False, True], engine=["theirs", "ours"])
    expect = [Expectation(name, {}, {}, [(1, 0), (3, 2)], 1) for name in ("iops", "syscalls")]
    outcomes = expectations.check(make(tmp_path / "run", cells, measure, expect=expect))
    assert [(o.pair, o.holds) for o in outcomes] == [((1, 0), True), ((3, 2), True)]
