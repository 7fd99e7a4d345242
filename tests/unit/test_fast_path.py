"""From the kernel's counters to columns, and from those to a cause and a remedy."""

import json
import re
from pathlib import Path

import pytest
from made_up import make

import hitchhike
from hitchhike.model.trial import Measurement
from hitchhike.results import cells, diagnosis, fast_path
from hitchhike.runner.window import TIMED, metrics

ROOT = Path(__file__).parents[2]
READS = 1000
OURS = {"engine": "hitchhike-uring"}


def measured(fast=READS, batches=20, **more):
    counters = {"batches": batches, "fast_segments": fast, "redone_segments": 0}
    counters |= {"fallback_scheduler": 0, "fallback_length": 0} | more
    counters["fallback_segments"] = sum(n for name, n in counters.items() if "fallback" in name)
    window = {"reads": READS, "writes": 0, "hitchhike": counters}
    return metrics(Measurement({"iops": 5e5}, window), TIMED)


def said(tmp_path, cell, metrics):
    run = make(tmp_path / "run", [cell], lambda *_: dict(metrics), metrics=["iops"])
    return diagnosis.sentences(cells.gather(run))


def test_each_counter_becomes_a_share_of_all_reads():
    found = measured(600, fallback_length=100, redone_segments=50, worker_segments=250)
    assert found["fast_path_share"] == 0.55 and found["reads_per_batch"] == 35
    assert found["fallback_length_share"] == 0.1 and found["fallback_scheduler_share"] == 0
    assert found["redone_share"] == 0.05 and found["worker_share"] == 0.25


def test_what_a_kernel_does_not_count_is_null_and_a_new_reason_gets_a_column(tmp_path):
    metrics = measured(900, fallback_weather=100)
    assert "fallback_weather" in said(tmp_path, OURS, metrics)[0]
    frame = hitchhike.load(tmp_path / "run")
    assert (frame.fallback_weather_share == 0.1).all()
    lacking = ["fallback_volume_share", "premapped_share", "worker_share", "unpolled_share"]
    assert frame[lacking].isna().all(axis=None)
    assert measured(0, batches=0)["reads_per_batch"] is None


@pytest.mark.parametrize("directory", ["format-1/timed", "format-2"])
def test_older_runs_have_the_columns_and_no_diagnosis(cli, directory):
    path = ROOT / "tests/data" / directory
    assert hitchhike.load(path)[list(fast_path.COLUMNS)].isna().all(axis=None)
    assert "because" not in cli("show", path).stdout


@pytest.mark.parametrize(
    ("family", "known"), [("fallback", fast_path.REASONS), ("unmerged", fast_path.PASSED_OVER)]
)
def test_the_table_has_every_reason_that_the_kernel_documents(family, known):
    table = (ROOT / "docs/kernel.md").read_text().partition(f"| `{family}_` |")[2].split("\n\n")[0]
    documented = set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE))
    assert documented and documented <= known.keys()


@pytest.mark.parametrize(
    ("cell", "metrics", "words"),
    [
        (OURS, measured(0, fallback_scheduler=READS), "100% .* I/O scheduler; write `none`"),
        (OURS, measured(750, fallback_volume=250, worker_segments=260), "25% .* chunk size"),
        (OURS, measured(redone_segments=300), "30% .* kernel log"),
        (OURS, measured(worker_segments=800), "80% of reads cost about double"),
        (OURS, measured(unpolled_segments=READS), "100% of reads completed by interrupt"),
        ({"engine": "auto-aio"}, measured(0, batches=0), "100% of reads never reached"),
        ({"auto_merge": True}, measured(5), "99.5% of reads never reached"),
        ({"auto_merge": True}, measured(0, unmerged_alone=READS), "100% .* auto_merge: hold"),
        ({"auto_merge": "hold"}, measured(700, unmerged_ordered=300), "30% .* linked"),
        ({"auto_merge": True}, measured(0, unmerged_mood=READS), "counts as unmerged_mood"),
        ({"n": 1}, measured(0, fallback_length=READS), "32 KiB or less"),
    ],
)
def test_a_symptom_gets_one_sentence(tmp_path, cell, metrics, words):
    (sentence,) = said(tmp_path, cell, metrics)
    assert re.search(words, sentence)


@pytest.mark.parametrize(
    ("cell", "metrics"),
    [
        (OURS, measured(995, fallback_length=5)),
        ({"engine": "libaio"}, measured(0, batches=0)),
        ({"auto_merge": False}, measured(0, batches=0)),
        (OURS, {"iops": 1.0, "fast_path_share": None}),
    ],
)
def test_nothing_is_said_of_a_healthy_cell_or_a_baseline(tmp_path, cell, metrics):
    assert said(tmp_path, cell, metrics) == []


def test_show_and_the_report_say_it_once_and_keep_the_columns_for_programs(cli, tmp_path):
    def measure(cell, _):
        return measured(READS - cell["long"], fallback_length=cell["long"])

    some = [OURS | {"long": long} for long in (0, 200, 500, 900)]
    make(tmp_path / "run", some, measure, metrics=["iops"])
    sentence = "long=200 and 2 more cells: 20% to 90% of reads missed the fast path"
    table = cli("show", "run").stdout
    assert table.count("because") == 1 and sentence in table
    assert "fallback" not in table and "per batch" not in table
    assert sentence in (tmp_path / cli("report", "run").stdout.strip()).read_text()
    rows = json.loads(cli("show", "run", "--format", "json").stdout)
    assert [row["fallback_length_share"] for row in rows] == pytest.approx([0, 0.2, 0.5, 0.9])
