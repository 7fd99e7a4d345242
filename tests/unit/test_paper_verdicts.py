"""The verdicts and the report, on invented runs of the paper's own experiment files."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from made_up_paper import Server, planned

from hitchhike.model.errors import RefusedError
from hitchhike.operations import report as reporting
from hitchhike.operations.reproduce import conclude
from hitchhike.results import paper
from hitchhike.results.paper import catalog, report
from hitchhike.results.stats import Estimate

EVERY = catalog.experiments(catalog.load().figure)
UNTESTABLE = "not testable here"


def verdict(whole, figure, words):
    [found] = [v for v in paper.judge(whole) if v.claim.figure == figure and words in v.claim.says]
    return found


def words(whole, figure):
    return [v.word for v in paper.judge(whole) if v.claim.figure == figure]


@pytest.fixture(scope="module")
def like_the_papers(tmp_path_factory):
    return Server().run(tmp_path_factory.mktemp("paper"), *EVERY)


def test_every_claim_about_the_papers_server_is_judged_on_one_like_it(like_the_papers):
    verdicts = paper.judge(like_the_papers)
    assert {v.claim.figure for v in verdicts} == {figure.id for figure in catalog.load().figure}
    untested = {v.claim.says.partition(":")[0] for v in verdicts if v.word == UNTESTABLE}
    assert untested == {"PM1743", "PM9A3"}
    for figure in ("9b", "9c", "10a", "10b", "10c", "10d", "14", "15", "eq1"):
        assert set(words(like_the_papers, figure)) == {"holds"}, figure


def test_ours_is_in_the_papers_accounting_with_like_for_like_beside_it(like_the_papers):
    found = verdict(like_the_papers, "10a", "libaio")
    assert found.ours[0].value == pytest.approx(3.5, rel=0.02)
    assert found.ours[0].low < found.ours[0].value < found.ours[0].high
    assert found.like_for_like["per-read"][0].value == pytest.approx(1.25 / 0.607, rel=0.02)


def test_saturation_is_the_fewest_threads_near_the_drives_best(like_the_papers):
    assert [e.value for e in verdict(like_the_papers, "12b", "Two threads").ours] == [2]
    assert [e.value for e in verdict(like_the_papers, "12b", "take six").ours] == [5, 4]
    assert verdict(like_the_papers, "10b", "Cores").ours[0].value == pytest.approx(0.75)


def test_each_chart_has_one_cell_to_a_point(like_the_papers):
    for figure in like_the_papers.figures:
        charts = paper.figure(like_the_papers, figure.id)
        assert len(charts) == sum(not drawing.counted for drawing in figure.charts)
        for chart in charts:
            places = [tuple(point.cell.values()) for point in chart.layout.points]
            assert len(places) == len(set(places)) > 1, chart


def test_a_slow_hitchhike_differs(tmp_path):
    whole = Server(slowdown=1.6).run(tmp_path, "fig10a", "fig14", "fig15", "eq1")
    assert {word for figure in ("10a", "14", "15") for word in words(whole, figure)} == {"differs"}
    assert words(whole, "eq1") == ["holds", "differs"]


def test_every_pair_must_hold_and_a_best_case_needs_one(tmp_path):
    whole = Server(slowdown=1.13).run(tmp_path, "fig14")
    assert words(whole, "14") == ["differs", "holds"]
    assert any("without fig14-real" in note for note in verdict(whole, "14", "best").reasons)


@pytest.mark.parametrize("slowdown, word", [(1.15, "holds"), (1.22, "differs")])
def test_the_tolerance_is_the_bound(tmp_path, slowdown, word):
    assert verdict(Server(slowdown=slowdown).run(tmp_path, "fig10a"), "10a", "libaio").word == word


def test_a_figure_that_just_misses_has_the_digits_to_show_it(like_the_papers):
    found = verdict(like_the_papers, "10a", "libaio")
    claim = found.claim.model_copy(update={"paper": 2, "tolerance": 0})
    table = report.table([replace(found, claim=claim, ours=[Estimate(1.9999)])], detailed=True)
    line = dict(zip(table.headings, table.lines[0], strict=True))
    assert (line["ours"], line["holds at"]) == ("1.9999x", "≥ 2.0000x")


def test_an_interval_across_the_bound_is_pointed_out(tmp_path):
    whole = Server(slowdown=1.18, noise=0.05).run(tmp_path, "fig10a")
    assert "across the bound" in verdict(whole, "10a", "libaio").reasons[-1]


def test_where_the_drive_is_the_limit_iops_a_core_stand_beside_the_claim(tmp_path):
    whole = Server("PM9A3", most_iops=875e3).run(tmp_path, "fig10a", "fig12a", "fig09b")
    found = verdict(whole, "10a", "libaio")
    assert (found.word, found.reasons) == (UNTESTABLE, ["The drive is the limit, not the CPU."])
    assert found.per_core.startswith("3.5")
    # Level figures on a full drive show nothing.
    assert verdict(whole, "9b", "Merge 64").word == UNTESTABLE
    # The paper has claims of its own for this drive, and they alone are judged.
    assert words(whole, "12a") == [UNTESTABLE] * 7 + ["holds"] * 3


def test_a_slower_size_of_the_papers_drive_is_held_to_its_own_limit(tmp_path):
    small = Server("PM9A3", most_iops=550e3)
    alone = verdict(small.run(tmp_path, "fig12a"), "12a", "PM9A3: reaches")
    assert alone.word == UNTESTABLE and "Figure 10a" in alone.reasons[0]
    assert words(small.run(tmp_path, "fig10a"), "12a")[-3:] == [UNTESTABLE, UNTESTABLE, "holds"]


def test_a_hitchhike_that_leaves_that_drive_idle_differs(tmp_path):
    whole = Server("PM9A3", most_iops=875e3, slowdown=3).run(tmp_path, "fig10a", "fig12a")
    assert words(whole, "12a")[-3:] == ["differs"] * 3


def test_no_claim_differs_while_it_is_unknown_whether_the_drive_was_the_limit(tmp_path):
    server = Server(most_iops=875e3, changes={"cpu_cores": None, "iops_per_core": None})
    found = verdict(server.run(tmp_path, "fig10a"), "10a", "libaio")
    assert found.word == UNTESTABLE and "too few trials have CPU figures" in found.reasons[0]


def test_another_drive_tests_ratios_and_no_absolute_figure(tmp_path):
    whole = Server("other", most_iops=4e6).run(tmp_path, "fig10b")
    assert words(whole, "10c") == [UNTESTABLE, *["holds"] * 4]
    assert "H5300" in verdict(whole, "10c", "sqpoll").reasons[0]


@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"record": {"emulated": True}}, "emulated"),
        ({"record": {"filled": False}}, "not filled"),
        ({"record": {"status": "failed", "reason": "fio exited with 1"}}, "fio exited with 1"),
        ({"fast_path_share": 0.4}, "40% of Hitchhike's reads"),
    ],
)
def test_figures_that_cannot_be_trusted_give_no_verdict(tmp_path, changes, reason):
    found = verdict(Server(changes=changes).run(tmp_path, "fig10a"), "10a", "libaio")
    assert found.word == UNTESTABLE and reason in found.reasons[0]
    assert bool(found.ours) == (reason == "emulated")


def test_a_claim_needs_values_from_most_trials(tmp_path):
    class Crashing(Server):
        def measure(self, cell, jitter):
            seen[cell["engine"], cell["accounting"]] += 1
            if cell["engine"] == "libaio" and seen["libaio", cell["accounting"]] > 1:
                return {"record": {"status": "failed", "reason": "it crashed"}}
            return super().measure(cell, jitter)

    seen = Counter()
    whole = Crashing().run(tmp_path, "fig10a")
    assert words(whole, "10a") == [UNTESTABLE, "holds", "holds", "holds"]
    assert "only 1 of its 3 finished trials" in verdict(whole, "10a", "libaio").reasons[0]


def test_a_chart_of_ratios_leaves_out_what_cannot_be_judged(tmp_path):
    whole = Server(changes={"fast_path_share": 0.4}).run(tmp_path, "fig14")
    (chart,) = paper.figure(whole, "14")
    assert {point.cell["engine"] for point in chart.layout.points} == {"libaio"}
    assert "only 40% of Hitchhike's reads" in chart.caption


@pytest.mark.parametrize(
    ("server", "given", "title"),
    [
        (Server(), {}, ": Figure 10a reproduced"),
        (Server(), {"spdk": False}, ": 3 of 4 claims hold, 1 not testable here"),
        (Server(slowdown=1.6), {}, ": 0 of 4 claims hold, 4 differ"),
    ],
)
def test_the_title_follows_the_verdicts(tmp_path, server, given, title):
    whole = server.run(tmp_path, "fig10a", **given)
    assert paper.title(whole, paper.judge(whole)).endswith(title)


def test_arithmetic_alone_reproduces_nothing(tmp_path):
    whole = Server().run(tmp_path, "eq1", emulated=True)
    assert words(whole, "eq1") == ["holds", UNTESTABLE]
    assert paper.title(whole, paper.judge(whole)).endswith(
        ": no measured claim could be tested here"
    )


def test_a_quick_run_on_hardware_gives_figures_and_no_verdict(tmp_path):
    found = verdict(Server().run(tmp_path, "fig10a", name="fig10a.quick"), "10a", "libaio")
    assert found.word == UNTESTABLE and found.ours


def test_a_missing_engine_costs_only_its_own_claims(tmp_path):
    whole = Server().run(tmp_path, "fig10a", "fig09c", spdk=False)
    assert words(whole, "10a") == ["holds", "holds", "holds", UNTESTABLE]
    assert "your own SPDK" in verdict(whole, "10a", "spdk").reasons[0]
    assert "your own SPDK" in verdict(whole, "11b", "mean").reasons[0]
    assert verdict(whole, "11b", "mean").word == "holds"


def test_a_claim_waits_for_all_of_its_cells(tmp_path):
    whole = Server().run(tmp_path, "fig15", only=lambda cell, n: n == 1 and cell["ycsb"] != "F")
    assert words(whole, "15") == [UNTESTABLE, UNTESTABLE, "holds"]
    assert verdict(whole, "15", "on D").reasons == ["One trial per cell, so no interval."]


def test_each_host_has_its_own_verdicts_unless_they_divided_the_cells(tmp_path):
    both = Server().run(tmp_path / "both", "fig09b", hosts=("a", "b"))
    assert [v.site.name for v in paper.judge(both)] == ["a", "a", "b", "b"]
    cells = list(range(len(planned("fig09b").cells)))
    shards = {"a": cells[::2], "b": cells[1::2]}
    divided = Server().run(tmp_path / "divided", "fig09b", hosts=("a", "b"), shards=shards)
    assert [(v.site.name, v.word) for v in paper.judge(divided)] == [("a, b", "holds")] * 2


def test_report_runs_nothing_and_writes_verdicts_page_and_pdfs(cli, tmp_path):
    Server(slowdown=1.25).run(tmp_path / "run", "fig10a", spdk=False)
    shown = cli("reproduce", "--report", "run").stdout
    assert "3.50x" in shown and "differs: 3, not testable here: 1" in shown
    assert "mulated" not in shown
    rows = json.loads((tmp_path / "run/verdicts.json").read_text())
    assert [row["verdict"] for row in rows] == ["differs"] * 3 + [UNTESTABLE]
    page = (tmp_path / "run/report.html").read_text()
    assert "data:image/svg+xml" in page and "reproduced" not in page
    assert "0 of 4 claims hold, 3 differ, 1 not testable here</title>" in page
    assert (tmp_path / "run/figures/figure-10a-iops.pdf").read_bytes().startswith(b"%PDF")


def test_the_sample_has_instruction_ratios_beside_untestable_claims(monkeypatch):
    monkeypatch.delenv("HITCHHIKE_RUNS", raising=False)
    whole = paper.chosen_or_sample()
    found = verdict(whole, "10a", "libaio")
    assert found.word == UNTESTABLE
    assert found.savings["paper"][0] > found.savings["per-read"][0] > 1
    assert "Emulated" in report.overview(whole)._repr_html_()


def test_a_conclusion_follows_no_link_and_keeps_others_files(tmp_path):
    (tmp_path / "run").mkdir()
    Server().run(tmp_path / "run", "fig09a")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").write_text("mine")
    (tmp_path / "run/figures").symlink_to("../mine")
    (tmp_path / "run/verdicts.json").symlink_to("../mine/notes")
    conclude(tmp_path / "run")
    conclude(tmp_path / "run")
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["mine"]
    (tmp_path / "run/verdicts.json").write_text('[{"claim": "mine"}]')
    with pytest.raises(RefusedError, match="did not make"):
        conclude(tmp_path / "run")


def test_the_report_command_takes_a_reproduction(tmp_path):
    whole = Server().run(tmp_path, "fig09a")
    whole.manifest.save(tmp_path)
    [page] = reporting.write(tmp_path)
    assert "Batches of 32 match the best" in page.read_text()
