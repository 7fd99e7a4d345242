import csv
import gzip
import json
import os
import re
import subprocess
import tarfile
import unicodedata
from html import escape
from urllib.parse import quote, quote_plus

import pytest

from hitchhike.model.errors import RefusedError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import Output, Record, Trial
from hitchhike.operations.export import export
from hitchhike.results import html, report, rows, rundir
from hitchhike.results.writer import Writer

NAMES = [
    *("gpu/box 7", "quasar", "cs.example.edu", "wombat", "zoë", "kiwi", "Jo Doe", "builder9"),
    *("192.0.2.77", "198.51.100.9", "2001:db8::42", "52:54:00:ab:cd:ef"),
    *("S64FNE0R", "nvme-ACME_X1", "eui.0025388b91b2c3d4", "Jan  5 10:00:00 CET", "Umbrella"),
]
"""Each of these is somewhere in the run, and must be nowhere in an anonymous archive."""
RAW = """Linux version 6.12.1 (ci@builder9) #3 SMP PREEMPT Mon Jan  5 10:00:00 CET 2026
QUASAR opened /dev/disk/by-id/nvme-ACME_X1_S64FNE0R for kiwi, eui.0025388b91b2c3d4
peers 198.51.100.9:22 and 2001:db8::42, link 52:54:00:ab:cd:ef, at 0000:01:00.0 CONFIG_QQ=y
{"max": 12.5, "note": "ran as\\nkiwi"}
"""


def run_of(path, hosts=("gpu/box 7", "wombat"), users=("kiwi",)):
    patch = path.parent / "change.patch"
    patch.write_text("From: Jo Doe <jo@cs.example.edu>\n\n+/* Umbrella */\n")
    binary = path.parent / "bench"
    binary.write_bytes(b"\x7fELF\0" + gzip.compress(b"kiwi"))
    cells = [{"engine": "libaio", "directory": f"/home/zoë/{name}"} for name in "ab"]
    plan = Plan("on-wombat", "fio", 2, cells, ["directory"], [0, 0])
    inputs = {"quasar/change.patch": patch, "bench": binary}
    source = "name: on-wombat # by kiwi\n".encode("utf-16")
    shards = {host: [0, 1] for host in hosts}
    with Writer.create(path, source, plan, list(hosts), shards=shards, inputs=inputs) as writer:
        for host in hosts:
            identity = {"hostnames": ["quasar.cs.example.edu"], "users": users}
            identity |= {"addresses": ["192.0.2.77"], "serials": ["S64FNE0R"]}
            drive = {"serial": "S64FNE0R", "id": "nvme-ACME_X1_S64FNE0R", "model": "ACME X1"}
            writer.add_host(host, {"identity": identity, "drives": {"ssd0": drive}})
            for trial in (Trial(cell, repeat) for cell in (0, 1) for repeat in (1, 2)):
                raw = writer.add_output(host, trial, ["ssh", "kiwi@quasar"], Output(0, RAW, ""))
                metrics = {"iops": 10.0 * trial.repeat + trial.cell, "read_lat_max_us": 3.0}
                notes = [f"on host {host}"]
                writer.add_record(
                    Record(host, *trial, "ok", False, None, True, metrics, notes, raw)
                )
    return rundir.read(path)


def unpack(archive):
    subprocess.run(["tar", "xf", archive], cwd=archive.parent, check=True)
    folder = archive.with_name(archive.name.removesuffix(".tar.gz"))
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    return folder


def figures(run):
    return [{k: v for k, v in row.items() if isinstance(v, float)} for row in rows.cells(run)]


def test_an_unpacked_archive_gives_the_same_show_and_report(cli, tmp_path):
    run = run_of(tmp_path / "run")
    printed = cli("export", "run", "--out", "far/away.tar.gz").stdout
    subprocess.run(["sha256sum", "--check"], input=printed.encode(), cwd=tmp_path, check=True)
    moved = unpack(tmp_path / "far/away.tar.gz")
    assert cli("show", moved).stdout == cli("show", "run").stdout
    pages = {html.page("", report.blocks(one)) for one in (run, rundir.read(moved))}
    assert len(pages) == 1
    with (moved / "trials.csv").open() as file:
        assert [float(row["iops"]) for row in csv.DictReader(file)] == [10, 20, 11, 21] * 2
    assert (moved / "inputs/bench").read_bytes() == (tmp_path / "bench").read_bytes()


def test_an_anonymous_archive_has_the_figures_and_none_of_the_names(cli, tmp_path):
    run = run_of(tmp_path / "run")
    (run.path / "report.html").write_text("a figure, in which names cannot be found")
    done = cli("export", "run", "--out", "paper.tar.gz", "--anonymize", "--remove", "umbrella")
    assert "report.html" in done.stderr and "inputs/bench" in done.stderr
    everything = gzip.decompress((tmp_path / "paper.tar.gz").read_bytes()).lower()
    spellings = [s for n in NAMES for s in (n, json.dumps(n)[1:-1], rundir.host_folder(n)[6:])]
    assert [s for s in spellings if s.lower().encode() in everything] == []
    with tarfile.open(tmp_path / "paper.tar.gz") as tar:
        assert {(m.uname, m.gname, m.uid, m.mtime) for m in tar} == {("", "", 0, 0)}
    moved = rundir.read(unpack(tmp_path / "paper.tar.gz"))
    assert moved.hosts == ["host-01", "host-02"] and not moved.missing
    assert figures(moved) == figures(run)
    assert "on-host-02" in moved.text("experiment.yaml")
    assert moved.provenance("host-01")["drives"]["ssd0"]["model"] == "ACME X1"
    for record in moved.records:
        assert "at 0000:01:00.0" in (moved.raw(record) / "stdout").read_text()


def test_names_that_are_ordinary_words_do_not_break_the_run(tmp_path):
    run = run_of(tmp_path / "run", hosts=("fio", "ok", "1"), users=("max", "engine", "qq"))
    (run.path / "hosts/fio/cell0-repeat1/stderr").write_text("I am\nmax\n")
    export(run.path, tmp_path / "paper.tar.gz", anonymize=True)
    moved = rundir.read(unpack(tmp_path / "paper.tar.gz"))
    assert moved.hosts == ["host-01", "host-02", "host-03"] and moved.plan.workload == "fio"
    assert figures(moved) == figures(run)
    assert (moved.path / "hosts/host-01/cell0-repeat1/stderr").read_text() == "I am\nuser-01\n"
    assert 'CONFIG_QQ=y\n{"max": 12.5' in (moved.raw(moved.records[0]) / "stdout").read_text()


def test_a_folder_of_runs_is_one_archive_even_with_a_torn_journal(tmp_path):
    (tmp_path / "all").mkdir()
    for name in ("first", "second"):
        with (run_of(tmp_path / "all" / name).path / "journal.jsonl").open("a") as journal:
            journal.write('{"host": "wom')
    export(tmp_path / "all", tmp_path / "paper.tar.gz", anonymize=True)
    found = rundir.find(unpack(tmp_path / "paper.tar.gz"))
    assert [len(rundir.read(path).records) for path in found] == [8, 8]


def test_an_archive_is_never_overwritten(tmp_path):
    (tmp_path / "old.tar.gz").write_text("precious")
    with pytest.raises(RefusedError):
        export(run_of(tmp_path / "run").path, tmp_path / "old.tar.gz")
    assert (tmp_path / "old.tar.gz").read_text() == "precious"


def anonymous(run, *remove):
    export(run.path, run.path.with_name("paper.tar.gz"), anonymize=True, remove=remove)
    return rundir.read(unpack(run.path.with_name("paper.tar.gz")))


def test_every_spelling_of_a_name_goes_and_the_text_around_it_stays(tmp_path):
    name, run = "Universität & Zürich", run_of(tmp_path / "run")
    spellings = [
        *(name.upper(), unicodedata.normalize("NFD", name), name.replace(" ", "_")),
        *(json.dumps(name)[1:-1], json.dumps(json.dumps(name)[1:-1])[1:-1], ascii(name)[1:-1]),
        *(quote(name), quote_plus(name), quote(quote(name)), repr(name.encode())[2:-1]),
        *(
            escape(name),
            "Universit&auml;t &amp; Z&#252;rich",
            "".join(f"&#x{ord(c):x};" for c in name),
        ),
        "Universit\\303\\244t & Z\\303\\274rich",
    ]
    lines = "".join(f"at%20{spelling}\\u00e9\r\n" for spelling in spellings)
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")
    for encoding in encodings:
        (run.path / "inputs" / encoding).write_bytes(lines.encode(encoding))
    (run.path / "inputs" / f"{quote(name)}.txt").write_bytes(f"é {name}".encode("latin-1"))
    (run.path / "inputs" / f"{name}.txt").write_text("\x1b[1mkiwi\x1b[0m nvme-OTHER_2TB_PHLJ9150_1")
    moved = anonymous(run, name).path / "inputs"
    for encoding in encodings:
        expected = "at%20name-01\\u00e9\r\n" * len(spellings)
        assert (moved / encoding).read_bytes() == expected.encode(encoding)
    assert (moved / "name-01.txt").read_bytes() == "é name-01".encode("latin-1")
    other = (moved / "name-01-2.txt").read_text()
    assert re.fullmatch(r"\x1b\[1muser-\d+\x1b\[0m nvme-OTHER_2TB_serial-\d+_1", other)


def test_parameters_columns_models_and_versions_stay(tmp_path):
    cell = {"codec": "zstd@3", "linux": "5.15.153.1", "lib": "11.2.0.4", "rw": "randread"}
    cell |= {"mode": "rw", "cpu": "epyc", "peer": "8.8.4.4"}
    facts = {"cpu": "AMD EPYC 7543", "kernel": "5.15.153.1-microsoft-standard-WSL2"}
    facts |= {
        "cmdline": "root=/dev/vda rw",
        "drives": {"d": {"model": "Samsung 990", "serial": "4711"}},
    }
    facts |= {"kernels": {"k": {"kernel": "6.1.0-18-amd64 #1 SMP Debian 6.1.76-1 (2024-02-01)"}}}
    said = "zstd@3 5.15.153.1 rw=randread AMD EPYC memcpy@plt 127.0.0.1 samsung_ops=1\n"
    plan = Plan("x", "command", 1, [cell], [], [None], metrics=["samsung_ops"])
    with Writer.create(tmp_path / "run", b"rw: randread\n", plan, ["epyc"]) as writer:
        writer.add_host("epyc", facts | {"identity": {"hostnames": ["samsung"], "users": ["rw"]}})
        output = Output(0, said, "rw@epyc:/home/rw USER=rw rw@box me@epyc on samsung, 8.8.4.4\n")
        raw = writer.add_output("epyc", Trial(0, 1), [], output, {})
        writer.add_record(Record("epyc", 0, 1, "ok", False, metrics={"samsung_ops": 1.0}, raw=raw))
    run = rundir.read(tmp_path / "run")
    moved = anonymous(run)
    assert rows.cells(moved) == [rows.cells(run)[0] | {"host": "host-01", "peer": "address-01"}]
    facts["drives"]["d"]["serial"] = "serial-01"
    assert moved.provenance("host-01") == facts
    assert moved.text("experiment.yaml") == "rw: randread\n"
    assert moved.text("hosts/host-01/cell0-repeat1/stdout") == said
    assert not re.search(r"rw|epyc|samsung|8\.8", moved.text("hosts/host-01/cell0-repeat1/stderr"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_run_that_an_editor_saved_is_anonymized_whatever_is_removed(tmp_path, encoding):
    run = run_of(tmp_path / "run")
    for name in ("run.json", "plan.json", "hosts/wombat/provenance.json"):
        (run.path / name).write_text((run.path / name).read_text(), encoding)
    moved = anonymous(run, "run", "cell", "ok", "iops", "host")
    assert figures(moved) == figures(run) and all(map(moved.raw, moved.records))


@pytest.mark.parametrize("flags", [[], ["--anonymize"]])
def test_the_secrets_that_an_earlier_release_stored_stay_out(cli, tmp_path, flags):
    run = run_of(tmp_path / "run")
    stored = {
        "ansible.cfg": "[defaults]\nvault_password_file = /old/project/word\n",
        "word": "open sesame\n",
        "racks/first": "spare7\n",
        "old.yaml": "all: {vars: {ansible_become_password: tr0ub4dor}}\n",
        "main.c": "int main;\n",
    }
    for name, text in stored.items():
        (run.path / "inputs/source" / name).parent.mkdir(exist_ok=True)
        (run.path / "inputs/source" / name).write_text(text)
    with Writer(run.path) as writer:
        writer.add_host("wombat", {"command": "hitchhike run x.yaml -i ../project/racks"})
        raw = writer.add_output("wombat", Trial(0, 1), [], Output(1, "", "tr0ub4dor: not found"))
        writer.add_record(Record("wombat", 0, 1, "failed", False, "tr0ub4dor: not found", raw=raw))
    said = cli("export", "run", "--out", "a.tar.gz", *flags).stderr
    assert all(name in said for name in stored if name != "main.c")
    assert os.listdir(unpack(tmp_path / "a.tar.gz") / "inputs/source") == ["main.c"]  # noqa: PTH208
    assert b"tr0ub4dor" not in gzip.decompress((tmp_path / "a.tar.gz").read_bytes())


def test_no_link_is_followed_and_no_file_of_the_users_is_lost(tmp_path):
    run, outside = run_of(tmp_path / "run"), tmp_path / "outside"
    outside.mkdir()
    (outside / "diary").write_text("dear diary")
    (run.path / "hosts/wombat/provenance.json").unlink()
    for name in ("trials.csv", "hosts/wombat/provenance.json", "notes"):
        (run.path / name).symlink_to(outside / "diary")
    (run.path / "more").symlink_to(outside)
    (run.path / "cells.csv").write_text("my own")
    export(run.path, tmp_path / "a.tar.gz")
    assert b"dear diary" not in gzip.decompress((tmp_path / "a.tar.gz").read_bytes())
    assert (outside / "diary").read_text() == "dear diary"
    first = unpack(tmp_path / "a.tar.gz")
    assert (first / "cells-2.csv").read_text() == "my own"
    export(first, tmp_path / "b.tar.gz")
    assert (unpack(tmp_path / "b.tar.gz") / "SHA256SUMS").read_text() == (
        first / "SHA256SUMS"
    ).read_text()
    (run.path / "plan.json").symlink_to((run.path / "plan.json").rename(outside / "plan.json"))
    with pytest.raises(RefusedError, match="this is a link"):
        export(run.path, tmp_path / "c.tar.gz")
