"""A cell whose engine goes no deeper stands for every greater depth."""

from made_up_paper import Server

from hitchhike.experiment import plan, schema
from hitchhike.model.plan import Plot
from hitchhike.results import panels
from hitchhike.results.paper import catalog, findings

MATRIX = "matrix: {engine: [psync, threads, libaio], depth: [8, 128, 256], batch: [128]}\n"


def planned(experiment, text):
    found = plan.make(schema.load(experiment(MATRIX + text)))
    return found, [f"{cell['engine']} {cell['depth']}" for cell in found.cells]


def test_as_a_baseline(experiment):
    found, names = planned(experiment, "baseline: {engine: psync}")
    assert names[:3] == ["psync 1", "threads 8", "threads 64"]
    assert found.baselines == [0] * 6
    found, names = planned(experiment, "baseline: {engine: threads}")
    assert [names[index] for index in found.baselines[3:]] == ["threads 8", *["threads 64"] * 2]
    found, names = planned(experiment, "baseline: {depth: 256, batch: 64}")
    assert names[found.baselines[1]] == "threads 64"


def test_in_an_expect(experiment):
    def pairs(of):
        text = f"expect: [{{metric: iops, of: {of}, against: {{engine: libaio}}, at_most: 1}}]"
        found, names = planned(experiment, text)
        return [f"{names[one]}: {names[other]}" for one, other in found.expect[0].pairs]

    assert pairs("{engine: threads}") == [
        *("threads 8: libaio 8", "threads 64: libaio 128", "threads 64: libaio 256")
    ]
    assert pairs("{engine: psync, depth: 256}") == ["psync 1: libaio 256"]


def test_spdk_stays_in_the_papers_claims_and_figures(tmp_path):
    results = Server().run(tmp_path, "fig09c").sites[0].timed["fig09c"]
    for figure in ("11a", "11b"):
        claim = next(claim for claim in catalog.load().claim if claim.figure == figure)
        deepest = findings.find(claim, results, claim.metric).pairs[-1]
        assert deepest.of.cell["depth"] >= 512
        assert (deepest.against.cell["engine"], deepest.against.cell["depth"]) == ("spdk", 192)
    points = panels.arrange(results, Plot("engine", "iops", where={"depth": [512]})).points
    assert {(r.cell["engine"] == "spdk", r.cell["depth"]) for r in points} == {
        (True, 192),
        (False, 512),
    }
