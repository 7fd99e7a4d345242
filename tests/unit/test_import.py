import json
import re
from pathlib import Path

import pytest

from hitchhike.model.errors import InputError, RefusedError
from hitchhike.model.trial import Output
from hitchhike.operations.importing import import_fio
from hitchhike.results import rows, rundir
from hitchhike.workloads.fio.reports import parse, values

OUTPUTS = Path(__file__).parents[1] / "data/fio-outputs"
CASES = json.loads((OUTPUTS / "expected.json").read_text())
PLAIN = OUTPUTS / "plain_randread.json"
IMPORTS = OUTPUTS / "imports"
ROWS = json.loads((IMPORTS / "expected.json").read_text())


@pytest.fixture
def imported(tmp_path):
    """Imports one file with these contents, and returns its trials."""

    def run(contents):
        text = json.dumps(contents) if isinstance(contents, dict) else contents
        (tmp_path / "output").write_bytes(text.encode() if isinstance(text, str) else text)
        return rows.trials(import_fio([tmp_path / "output"], tmp_path / "run"))

    return run


@pytest.fixture
def report():
    return json.loads(PLAIN.read_text())


@pytest.mark.parametrize("name", CASES)
def test_real_output_through_the_command(cli, tmp_path, name):
    case, failed = CASES[name], CASES[name]["expected"] == "failed"
    (tmp_path / "stderr").write_text(case["stderr"])
    given = ("--exit-code", case["exit_code"], "--stderr", "stderr")
    cli("import", OUTPUTS / name, "--out", "run", *given, code=int(failed))
    run = rundir.read(tmp_path / "run")
    (row,) = rows.trials(run)
    expected = {"iops": None} if failed else case["expected"]
    assert row["status"] == ("failed" if failed else "ok")
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert (run.raw(run.records[0]) / "stdout").read_text() == (OUTPUTS / name).read_text()


@pytest.mark.parametrize("name", ROWS)
def test_every_form_and_release(tmp_path, name):
    run = import_fio([IMPORTS / name], tmp_path / "run")
    assert {record.status for record in run.records} == {"ok"}
    assert not run.missing
    for row, expected in zip(rows.cells(run), ROWS[name], strict=True):
        for column, right in expected.items():
            allowed = right if isinstance(right, list) else [right]
            near = [pytest.approx(x, rel=0.01) if isinstance(x, float) else x for x in allowed]
            assert row[column] in near, column


def test_files_are_repeats_only_if_told_and_with_the_same_options(tmp_path):
    files = [PLAIN, OUTPUTS / "lat_percentiles_only.json", OUTPUTS / "gtod_reduce_no_latency.json"]
    apart = rows.cells(import_fio(files, tmp_path / "apart"))
    assert [(row["n"], row["file"]) for row in apart] == [(1, str(file)) for file in files]
    run = import_fio(files, tmp_path / "run", separate=False)
    found = [(row["iops_n"], row["fio.gtod_reduce"]) for row in rows.cells(run)]
    assert found == [(2, None), (1, "1")]
    assert not run.missing


def test_a_stock_fio_counts_its_own_reads(report):
    output, done = Output(0, PLAIN.read_text(), ""), report["jobs"][0]["read"]["total_ios"]
    assert parse(output).ios == pytest.approx(done, rel=0.001)
    assert parse(output, read_size=512).ios == pytest.approx(8 * done, rel=0.001)


def test_sections_and_releases_are_never_repeats(tmp_path):
    run = import_fio([IMPORTS / "named-sections.json"], tmp_path / "sections", separate=False)
    assert [row["job"] for row in rows.cells(run)] == ["cold", "warm"]
    (tmp_path / "newer").write_text(re.sub(r"fio-3\.\d+", "fio-3.99", PLAIN.read_text()))
    run = import_fio([PLAIN, tmp_path / "newer"], tmp_path / "releases", separate=False)
    assert run.plan.axes == ["fio_version"]


def test_options_become_parameters_in_fios_units(imported, report):
    report["global options"] = {"fixedbufs": "1", "registerfiles": "1", "bs": "1M"}
    report["jobs"][0]["job options"] |= {"ioengine": "io_uring", "size": "4GiB"}
    (row,) = imported(report)
    assert (row["engine"], row["bs"], row["depth"]) == ("io_uring-fixed", 4096, 4)
    assert row["size"] == 4 * 10**9


def test_a_synchronous_engine_says_that_it_ran_at_depth_one(imported):
    (row,) = imported((OUTPUTS / "note_before_json_iodepth_capped.txt").read_text())
    assert (row["depth"], row["achieved_depth"]) == (1, 1) and "not 32" in row["notes"]


def test_extremes_are_over_all_jobs(imported):
    text = (OUTPUTS / "numjobs2_no_group_reporting.json").read_text()
    jobs = [job["read"]["lat_ns"] for job in json.loads(text)["jobs"]]
    (row,) = imported(text)
    assert row["read_lat_min_us"] == min(job["min"] for job in jobs) / 1000
    assert row["read_lat_max_us"] == max(job["max"] for job in jobs) / 1000
    assert (row["threads"], row["write_lat_min_us"]) == (2, None)


def test_an_impossible_latency_is_null_with_a_note(imported):
    (row,) = imported((OUTPUTS / "sqpoll_bogus_clat.json").read_text())
    assert (row["engine"], row["read_clat_max_us"]) == ("io_uring-sqpoll", None)
    assert "exceeds" in row["notes"]


def test_trims_count_as_io(imported, report):
    (job,) = report["jobs"]
    job["job options"]["rw"] = "randtrim"
    job["read"], job["trim"] = job["trim"], job["read"]
    (row,) = imported(report)
    assert (row["iops"], row["trim_iops"], row["read_iops"]) == (99812.187812, 99812.187812, 0)


def test_jobs_that_ran_in_turn_are_not_summed(imported, report):
    report["jobs"].append(report["jobs"][0] | {"groupid": 1, "job options": {"iodepth": "8"}})
    assert [row["iops"] for row in imported(report)] == [99812.187812] * 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_around_the_report_and_its_encoding_do_not_matter(imported, encoding):
    text = f"fio: {{a note}}\n{PLAIN.read_text()}\nRun status {{group 0}}\n".replace("\n", "\r\n")
    assert imported(text.encode(encoding))[0]["iops"] == 99812.187812


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-99], lambda text: f"fio: pid=7, got signal=9\n{text}"]
)
def test_a_report_cut_short_or_of_a_dead_worker_is_a_failed_trial(imported, damage):
    assert imported(damage(PLAIN.read_text()))[0]["status"] == "failed"


@pytest.mark.parametrize("text", ["", "read: IOPS=99.8k", '{"jobs": [{}]}', '{"jobs": 3}'])
def test_what_is_not_fios_output_is_refused_and_leaves_nothing(imported, tmp_path, text):
    with pytest.raises(InputError, match="output-format=json"):
        imported(text)
    assert not (tmp_path / "run").exists()


def test_a_run_is_never_overwritten(imported, report):
    imported(report)
    with pytest.raises(RefusedError):
        imported(report)


@pytest.mark.parametrize(
    ("text", "kb_base", "size"),
    [
        *[(text, "1024", 8192) for text in ("8k", "8KB", "8Ki", "0x2000", "8192b")],
        ("8KiB", "1024", 8000),
        ("8KiB", "1000", 8192),
        ("8k", "1000", 8000),
        ("50%", "1024", None),
        ("8k", None, None),
    ],
)
def test_sizes_are_fios(text, kb_base, size):
    assert values.size(text, kb_base) == size


def test_times_are_fios():
    texts = ("30", "2m", "500ms", "1d", "5sec")
    assert list(map(values.seconds, texts)) == [30, 120, 0.5, 86400, 5e-6]


NORMAL_OF_FIO_2 = """\
old: (g=0): rw=randread, bs=8K-8K/8K-8K/8K-8K, ioengine=libaio, iodepth=32
...
fio-2.16
Starting 2 processes

old: (groupid=0, jobs=2): err= 0: pid=7: Mon Jan  2 10:00:00 2017
  read : io=1600.0MB, bw=163840KB/s, iops=20480, runt= 10000msec
    clat (msec): min=1, max=4, avg= 3.10, stdev= 1.10
     lat (msec): min=1, max=4, avg= 3.12, stdev= 1.10
    clat percentiles (usec):
     | 99.00th=[ 4768], 99.50th=[ 4832]
  cpu          : usr=1.00%, sys=9.00%, ctx=9, majf=0, minf=9
     issued    : total=r=204800/w=0/d=0, short=r=0/w=0/d=0, drop=r=0/w=0/d=0

Run status group 0 (all jobs):
"""


def test_the_normal_form_of_fio_2(imported):
    (row,) = imported(NORMAL_OF_FIO_2)
    assert (row["bs"], row["depth"], row["threads"]) == (8192, 32, 2)
    assert (row["iops"], row["bandwidth_mib_s"], row["read_clat_p99_us"]) == (20480, 160, 4768)


def test_the_histograms_of_fio_2_are_by_index(imported):
    report = json.loads((IMPORTS / "fio-2.16.json").read_text())
    report["jobs"][0]["read"]["clat"]["bins"] = {"0": 0, "200": 299, "FIO_IO_U_PLAT_BITS": 6}
    report["jobs"] *= 2
    assert imported(report)[0]["read_clat_p99_us"] == 290


def test_normal_output_cut_short_is_a_failed_trial(imported):
    assert imported((IMPORTS / "normal.txt").read_text()[:-400])[0]["status"] == "failed"


def test_a_terse_line_cut_short_is_refused(imported):
    with pytest.raises(InputError, match="line 1 is cut short"):
        imported((IMPORTS / "terse-v3.txt").read_text()[:700])


@pytest.mark.parametrize(
    "saved",
    [
        lambda line: line.replace(";", ","),
        lambda line: line.replace(";", "\t"),
        lambda line: re.sub(r"(?<!fio-3)\.", ",", line),
        lambda line: "version;fio\n" + ";".join(f'"{x}"' for x in line.split(";")) + ";;",
    ],
)
def test_terse_output_from_a_spreadsheet(imported, saved):
    (row,) = imported(saved((IMPORTS / "terse-v3.txt").read_text().strip()))
    assert (row["iops"], row["read_clat_p99_us"]) == (598, 3260)


@pytest.mark.parametrize(("disk", "iops"), [("776", [1196]), ("777", [598, 598])])
def test_terse_lines_are_summed_only_if_of_one_report(imported, disk, iops):
    line = (IMPORTS / "terse-v3.txt").read_text()
    other = line.replace("216.58", "217.58").replace("vda;776", f"vda;{disk}")
    assert [row["iops"] for row in imported(line + other)] == iops


def test_a_clients_terse_totals_are_no_trial(imported):
    line = (IMPORTS / "terse-v3.txt").read_text()
    assert [row["iops"] for row in imported(line + line.replace("bench", "All clients"))] == [598]


def test_colours_from_a_terminal_do_not_matter(imported):
    text = (IMPORTS / "normal.txt").read_text().replace("\n", "\x1b[0m\r\n\x1b[32m")
    assert imported(text)[0]["read_clat_p99_us"] == 4293


def test_runs_in_different_forms_are_not_dropped(imported):
    with pytest.raises(InputError, match="a file each"):
        imported(PLAIN.read_text() + (IMPORTS / "normal.txt").read_text())


def forms(name):
    """Parts the output of a run in several forms. Its first line is fio's command."""
    text = (OUTPUTS / f"null-engine/{name}.txt").read_text()
    terse = re.compile(r"^\d;fio-.*\n", re.MULTILINE)
    reports = re.compile(r"^\{$.*?^\}$", re.MULTILINE | re.DOTALL)
    return {
        "json": "\n".join(reports.findall(text)),
        "normal": terse.sub("", reports.sub("", text)),
        "terse": "".join(terse.findall(text)),
        "all": text,
    }


@pytest.mark.parametrize("name", ["unified", "unified-both", "decimal-bits", "grouped", "interim"])
def test_the_three_forms_of_a_run_agree(tmp_path, name):
    found = {}
    for form, text in forms(name).items():
        (tmp_path / form).write_text(text)
        (found[form],) = rows.trials(import_fio([tmp_path / form], tmp_path / f"{form}.run"))
    for column in ("iops", "read_iops", "write_iops", "bandwidth_mib_s"):
        right = found["json"][column] and pytest.approx(found["json"][column], rel=0.01)
        assert [row[column] for row in found.values()] == [right] * 4
    for column in ("rw", "bs", "depth", "threads", "engine"):
        assert found["normal"][column] == found["json"][column] is not None
        assert found["terse"][column] is None


@pytest.mark.parametrize(("form", "second"), [("json", 2), ("normal", 1), ("terse", 1)])
def test_appended_runs_are_repeats_only_if_all_options_are_known(imported, form, second):
    assert [row["repeat"] for row in imported(forms("appended")[form])] == [1, second]


def test_an_interim_report_does_not_stand_in_for_a_cut_off_final_one(imported):
    assert [row["status"] for row in imported(forms("interim")["json"][:-900])] == ["failed"]


def test_jobs_that_end_at_different_times_give_all_the_io_over_all_the_time(imported):
    text = forms("uneven")["json"]
    milliseconds = max(job["read"]["runtime"] for job in json.loads(text)["jobs"])
    (row,) = imported(text)
    assert row["iops"] == pytest.approx(350_000 / milliseconds)
    assert (row["bs"], row["bs_by_job"], row["threads"]) == (None, "4096 + 8192", 2)


@pytest.mark.parametrize(("form", "threads"), [("json", None), ("normal", 4)])
def test_unlike_sections_reported_as_one(imported, form, threads):
    (row,) = imported(forms("unlike-sections")[form])
    assert (row["threads"], row["rw"], row["bs"]) == (threads, None, 4096)


def test_jobs_that_fio_summed_though_they_took_turns_have_no_rate(imported):
    (row,) = imported(forms("grouped-in-turn")["json"])
    assert (row["iops"], row["read_iops"]) == (None, None)


def test_an_alias_of_an_option_makes_no_other_cell(report, tmp_path):
    files = []
    for name in ("io_size", "io_limit"):
        job = report["jobs"][0]
        spelt = job | {"job options": job["job options"] | {name: "1m"}}
        files.append(tmp_path / f"{name}.json")
        files[-1].write_text(json.dumps(report | {"jobs": [spelt]}))
    (cell,) = import_fio(files, tmp_path / "run", separate=False).plan.cells
    assert "fio.io_limit" not in cell
