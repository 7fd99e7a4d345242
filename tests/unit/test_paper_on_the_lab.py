"""Modelled verdicts, the lab's checks and what a testbed can decide, on invented runs."""

import json
import shutil

import made_up
import pytest
from made_up_paper import Server

from hitchhike.experiment import plan, schema
from hitchhike.operations import reproduce
from hitchhike.operations.reproduce import Choice, conclude
from hitchhike.operations.where import Where
from hitchhike.results import paper
from hitchhike.results.paper import catalog, checks, manifest, report, standing

UNTESTABLE = "not testable here"
REFERENCE = catalog.load().reference


def invent(step, measure, **changes):
    found = plan.make(schema.load(step.file), counted=step.counted)
    names = ("name", "workload", "axes", "repeat", "counted", "modelled")
    given = {name: getattr(found, name) for name in names} | {"hosts": ["lab"], "emulated": True}
    run = made_up.make(step.directory, found.cells, measure, **given | changes)
    (run.path / "hosts/lab").mkdir(parents=True)
    facts = {"lab": True, "drives": {"ssd0": {"model": "QEMU NVMe Ctrl"}}}
    (run.path / "hosts/lab/provenance.json").write_text(json.dumps(facts))


def sound_lab(cell, _):
    ordinary = cell["engine"] in ("libaio", "io_uring-fixed")
    return {
        "instructions_per_io": REFERENCE.instructions[cell["filesystem"]][cell["engine"]],
        "fast_path_share": 0 if ordinary else 1,
        "ios_done": 100,
        "verified": 100 if cell["verify"] else None,
    }


def on_the_lab(out, *figures, server=None, lab=sound_lab, quick=False):
    def measure(cell, _):
        if cell["engine"] in ("spdk", "io_uring-sqpoll"):
            return {"record": {"status": "skipped", "reason": "it needs what the lab lacks"}}
        return (server or Server()).measure(cell, 1)

    prepared = reproduce.prepare(Where(), Choice(figures, quick), out)
    for step in prepared.steps:
        if not step.figures:
            invent(step, lab)
        elif not step.counted:
            invent(step, measure)
    return prepared


def test_the_lab_decides_the_claims_that_it_foresaw_and_marks_each_verdict(tmp_path):
    foreseen = on_the_lab(tmp_path / "out", server=Server(most_iops=1e9)).prospects
    whole = paper.read(tmp_path / "out")
    verdicts = paper.judge(whole)
    assert [v.word != UNTESTABLE for v in verdicts] == [not each.obstacle for each in foreseen]
    assert sum(not each.obstacle for each in foreseen) >= 30
    words = [line[0].rstrip(" ⁰¹²³⁴⁵⁶⁷⁸⁹") for line in report.table(verdicts).lines]
    assert set(words) == {"holds (modelled)", "differs (modelled)", "holds", UNTESTABLE}
    assert words.count("holds") == 1  # Equation 1, which is arithmetic.
    opening = paper.blocks(whole, verdicts, [])[0]
    assert all(w in opening for w in ("cache misses", "MMIO", "lock contention", "several CPUs"))


def test_no_claim_about_threads_or_to_which_the_drive_was_fitted_gets_a_verdict(tmp_path):
    on_the_lab(tmp_path / "out", "9d", "10b", "12b", "14")
    found = paper.judge(paper.read(tmp_path / "out"))
    assert {(v.word, bool(v.ours)) for v in found} == {(UNTESTABLE, False)}
    assert {v.reasons[0] for v in found} == set(catalog.load().beyond_model.values())


def test_a_model_reproduces_nothing_and_a_claim_that_differs_there_fails_nothing(tmp_path):
    on_the_lab(tmp_path / "like", "eq1")
    like = paper.read(tmp_path / "like")
    assert paper.title(like, paper.judge(like)).endswith("on a model: 2 of 2 claims hold")
    on_the_lab(tmp_path / "slow", "eq1", server=Server(slowdown=2))
    found = conclude(tmp_path / "slow")
    rows = json.loads((tmp_path / "slow/verdicts.json").read_text())
    assert [(r["verdict"], r["modelled"]) for r in rows] == [("holds", False), ("differs", True)]
    assert found.succeeded


def test_the_limit_of_the_papers_own_drive_excuses_no_modelled_claim(tmp_path):
    on_the_lab(tmp_path / "out", "10a", server=Server(most_iops=2e6))
    libaio = paper.judge(paper.read(tmp_path / "out"))[0]
    assert libaio.word == "differs" and libaio.per_core.startswith("3.5")


def test_a_quick_verdict_on_fewer_points_says_so(tmp_path):
    on_the_lab(tmp_path / "out", "9a", "10a", quick=True)
    batches, libaio, *_ = paper.judge(paper.read(tmp_path / "out"))
    assert (batches.reasons, libaio.reasons) == (["Judged on the few points of a quick run."], [])


def test_modelled_and_emulated_runs_in_one_folder_are_judged_apart(tmp_path):
    step = on_the_lab(tmp_path / "out", "10a").steps[1]
    shutil.move(step.directory, tmp_path / "out/modelled")
    invent(step, lambda cell, _: Server().measure(cell, 1), modelled=False)
    whole = paper.read(tmp_path / "out")
    words = {v.site.basis: v.word for v in paper.judge(whole) if "libaio" in v.claim.says}
    assert words == {"modelled": "holds", "emulated": UNTESTABLE}
    assert len({site.name for site in whole.sites}) == 2


def test_one_that_began_with_emulated_times_goes_on_with_them(tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "reproduction.json").write_text('{"format": 1, "scale": "quick", "figures": ["9a"]}')
    prepared = reproduce.prepare(Where(), Choice(), out, resume=True)
    assert not any("drive_model" in step.file.read_text() for step in prepared.steps[1:])
    assert {each.obstacle for each in prepared.prospects} == {standing.EMULATED}


def where(engine, verify, **changes):
    def lab(cell, repeat):
        found = sound_lab(cell, repeat)
        if (cell["engine"], cell["filesystem"], cell["verify"]) == (engine, "ext4", verify):
            found |= {k: v(found[k]) if callable(v) else v for k, v in changes.items()}
        return found

    return lab


@pytest.mark.parametrize(
    ("lab", "failing", "said"),
    [
        (sound_lab, None, ""),
        (where("libaio", False, instructions_per_io=lambda n: n * 1.14), None, ""),
        (where("libaio", True, record={"status": "failed", "reason": "bad data"}), 0, "bad data"),
        (where("libaio", True, verified=99), 0, "999 blocks compared, of 1,000"),
        (where("auto-uring", True, fast_path_share=0.98), 1, "98% at least, with auto-uring"),
        (where("hitchhike-aio", True, fast_path_share=None), 1, "was not measured"),
        (where("hitchhike-uring", False, instructions_per_io=lambda n: n * 1.16), 2, "+16.0%"),
        (where("libaio", False, instructions_per_io=lambda n: n * 0.8), 2, "-20.0%"),
    ],
)
def test_each_check_can_fail_and_then_fails_the_reproduction(tmp_path, lab, failing, said):
    on_the_lab(tmp_path / "out", "9a", lab=lab, quick=True)
    found = conclude(tmp_path / "out")
    stored = json.loads((tmp_path / "out/checks.json").read_text())
    assert [row["word"] for row in stored] == [
        "failed" if number == failing else "passed" for number in range(3)
    ]
    assert found.succeeded == (failing is None)
    assert said in found.checks[failing or 0].finding


def test_checks_that_have_not_all_run_have_not_passed(tmp_path):
    on_the_lab(tmp_path / "out", "9a", lab=lambda c, n: None if c["verify"] else sound_lab(c, n))
    assert {check.word for check in checks.judge(paper.read(tmp_path / "out"))} == {"not run yet"}


def test_a_reproduction_keeps_the_reference_of_its_release(tmp_path):
    on_the_lab(out := tmp_path / "out", "9a")
    stored = manifest.read(out)
    stored.reference.instructions["none"]["libaio"] *= 2
    stored.save(out)
    assert checks.judge(paper.read(out))[2].word == "failed"


def test_a_run_that_is_only_named_as_the_checks_is_not_the_papers(tmp_path):
    on_the_lab(out := tmp_path / "out", "9a")
    assert paper.read(out).checked
    (out / "reproduction.json").unlink()
    whole = paper.read(out)
    assert whole.checked is None
    assert not any(run.plan.name.startswith("checks") for run in whole.runs)


def test_the_reference_has_every_cell_that_is_counted():
    found = plan.make(schema.load(catalog.load().folder / "checks.yaml"))
    assert {(cell["filesystem"], cell["engine"]) for cell in found.cells} == {
        (filesystem, engine) for filesystem, own in REFERENCE.instructions.items() for engine in own
    }


def test_a_claim_shows_the_figure_that_decides_it_with_the_others_behind(tmp_path):
    found = paper.judge(Server().run(tmp_path, "fig14"))
    summary, detailed = report.table(found), report.table(found, detailed=True)
    every, best = (line[summary.headings.index("ours")] for line in summary.lines)
    assert every.startswith("33% less") and best.startswith("65% less")
    assert {line[detailed.headings.index("all pairs")] for line in detailed.lines} == {
        "33% to 65% less"
    }
