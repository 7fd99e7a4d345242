"""Job files, traces and the shape of the I/O: what `plan` makes of them, and gives to fio."""

from pathlib import Path

import pytest
from traces import COMPLETE, DISCARD, READ, blktrace

from hitchhike.experiment import plan, schema
from hitchhike.model.errors import InputError
from hitchhike.model.trial import Site
from hitchhike.model.units import GIB, MIB
from hitchhike.runner.job import Job
from hitchhike.workloads import fio

WANTED = Path(__file__).parents[1] / "data/wanted"
LOG = "fio version 2 iolog\n/dev/sdz add\n/dev/sdz open\n"


@pytest.fixture
def cell_of(experiment, tmp_path):
    def make(params, text=None):
        if text is not None:
            (tmp_path / "f").write_bytes(text if isinstance(text, bytes) else text.encode())
        return plan.make(schema.load(experiment(f"params: {{{params}}}"))).cells[0]

    return make


def jobs(cell):
    """Return the options of each job, as fio is given them."""
    also = {cell["trace"]: "/copy"}
    site = Site(
        "fio", ("/a",), fio.needs(cell).storage.size or GIB, False, 1, also=also, scratch="/s"
    )
    found = []
    for name, _, value in (word[2:].partition("=") for word in fio.command(cell, site)[1:]):
        if name == "name":
            found.append({})
        if found:
            found[-1][name] = value
    return found


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("direct-wrong-reason", "always direct.*workload: command"),
        ("fio-typo-overwrites", r":4: fio has no option.*Did you mean 'random_distribution'"),
        ("grouped-rate-64x", "whole groups.*Set rate"),
        ("grouped-zipf-fails-late", "whole groups.*Set distribution"),
    ],
)
def test_what_cannot_run_is_refused_by_plan(file, said):
    with pytest.raises(InputError, match=f"(?s){said}"):
        plan.make(schema.load(WANTED / f"{file}.yaml"))


@pytest.mark.parametrize(
    ("params", "rw", "share", "writes"),
    [
        ("read_share: 70%", "randrw", 70, True),
        ("read_share: 100", "randread", 100, False),
        ("rw: rw", "rw", 50, True),
        ("rw: randrw, fio: {rwmixwrite: 10}", "randrw", 90, True),
        ("rw: randwrite", "randwrite", 0, True),
    ],
)
def test_the_share_of_reads_is_the_true_one(cell_of, params, rw, share, writes):
    cell = cell_of(params)
    assert (cell["rw"], cell["read_share"], fio.needs(cell).storage.writes) == (rw, share, writes)


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ("rw: randread, read_share: 70", "applies to no cell"),
        ("rw: read, distribution: 'zipf:1'", "applies to no cell"),
        ("section: a", "Set job"),
        ("read_share: 0.7", "like 70"),
        ("distribution: zipf", "like zipf:0.99"),
        ("distribution: 'zipf:0,99'", "like zipf:0.99"),
        ("rate: 0", "above zero"),
        ("rate: 10, fio: {rate_iops: 10}", "Keep one"),
        ("rate: 10, fio: {gtod_reduce: 1}", "when it is due"),
        ("read_share: 70, fio: {rwmixread: 60}", "Keep one"),
        ("engine: hitchhike-aio, rw: randwrite", "has no reads"),
        ("engine: libaio, fio: {hipri: 1}", "cannot take hipri"),
        ("engine: hitchhike-uring, fio: {fixedbufs: 1}", "Set registered_buffers"),
        ("fio: {random_distribution: 'zipf:1.0'}", "cannot take"),
        ("fio: {rate_process: poison}", "Did you mean 'poisson'"),
        ("fio: {percentile_list: '99,9'}", "like 99:99.99"),
        ("fio: {write_iops_log: 'a b'}", "cannot name a log"),
    ],
)
def test_a_shape_that_cannot_be_had_is_refused(cell_of, params, said):
    with pytest.raises(InputError) as raised:
        cell_of(params)
    assert said in str(raised.value)


def test_cells_with_and_without_a_rate_each_have_their_own_baseline(experiment):
    text = "matrix: {rate: [100, max], engine: [libaio, io_uring]}\nbaseline: {engine: libaio}"
    assert plan.make(schema.load(experiment(text))).baselines == [0, 0, 2, 2]


def test_a_paced_cell_is_not_counted(experiment):
    job = Job(plan.make(schema.load(experiment("params: {rate: 100}")), counted=True))
    assert "polls" in job.ruled_out(job.needs[0])


def test_a_job_keeps_fios_defaults_and_units_on_our_target(cell_of):
    text = "; mine\n[a]\nfilename=/dev/sda\nsize=4MiB # decimal\nrate=1MiB\nwrite_bw_log=/etc/x\n"
    cell = cell_of("job: f", text)
    assert [cell[name] for name in ("engine", "rw", "depth", "size")] == [
        "psync",
        "read",
        1,
        4_000_000,
    ]
    assert not fio.needs(cell).storage.writes and cell["runtime"] is None
    (own,) = jobs(cell)
    assert (own["filename"], own["rate"], own["write_bw_log"]) == ("/a", "1000000", "/s/x")
    assert own["norandommap"] == "0" and not own.keys() & {"time_based", "runtime"}


@pytest.mark.parametrize("encode", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-16")])
def test_the_experiment_comes_before_the_job_file(cell_of, encode):
    text = "[a]\nioengine=io_uring\nfixedbufs\niodepth=8\niodepth_batch=2\nrw=randrw\nrwmixread=9\n"
    own = cell_of("job: f", encode(text + "time_based\nruntime=2m\n"))
    assert (own["registered_buffers"], own["batch"], own["read_share"], own["runtime"]) == (
        True,
        2,
        9,
        120,
    )
    cell = cell_of("job: f, engine: hitchhike-aio, depth: 32, merge: 16, read_share: 50, ios: 10")
    (own,) = jobs(cell)
    assert [own[name] for name in ("iodepth", "hitchhike_merge", "rwmixread")] == ["32", "16", "50"]
    assert not own.keys() & {"fixedbufs", "runtime"} and own["io_size"] == "40960"


def test_jobs_that_run_together_are_one_trial_with_the_needs_of_all(cell_of):
    text = """
        [global]
        ioengine=libaio
        runtime=5
        [front]
        rw=randread
        size=1m
        numjobs=3
        [back]
        rw=write
        bs=64k
        size=8m
        [later]
        stonewall
    """
    with pytest.raises(InputError, match=r"section: \[front, later\]"):
        cell_of("job: f", text)
    cell = cell_of("job: f, section: back, rate: 400")
    assert (cell["engine"], cell["rw"], cell["bs"], cell["rate"]) == ("libaio", None, None, 400)
    storage = fio.needs(cell).storage
    assert storage.writes and storage.size == 8 * MIB
    front, back = jobs(cell)
    assert (front["name"], front["numjobs"], front["size"], back["bs"]) == (
        "front",
        "3",
        str(MIB),
        "65536",
    )
    assert float(front["hitchhike_rate"]) == float(back["hitchhike_rate"]) == 100
    assert back["runtime"] == "5000ms" and "time_based" not in back
    assert not fio.needs(cell_of("job: f, section: later")).storage.writes


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "0 jobs"),
        ("rw=read", "f:1: this is in no section"),
        ("[a]\niodepth=4\nrww=read", "f:3: fio has no option 'rww'"),
        ("[a]\nexec_prerun=reboot", "f:2: fio's exec_prerun"),
        ("[a]\nread_iolog=x", "Set trace"),
        ("[a]\nfilename=/dev/a:/dev/b", "several files"),
        ("[a]\ndirect=0", "always direct"),
        ("[a]\nioengine=mmap", "Set engine"),
        ("[a]\nsize=50%", "set size"),
        ("[a]\nbs=4k,8k", "set bs"),
        ("[a]\nnice=${N}", "variable"),
        ("[a]\ninclude b.fio", "whole"),
        ("[a]\n[b]\nwait_for=a", "stonewall"),
        (b"[a]\n\xff\xfe\xfd", "f"),
    ],
)
def test_a_job_file_that_cannot_run_is_refused_at_its_line(cell_of, text, said):
    with pytest.raises(InputError) as raised:
        cell_of("job: f", text)
    assert said in str(raised.value)


def test_what_the_experiment_sets_stays_a_column_of_unlike_jobs(cell_of):
    text = "[a]\nioengine=libaio\nrw=randrw\n[b]\nnumjobs=3\n"
    cell = cell_of("job: f, depth: 8, read_share: 90, distribution: 'zipf:1', ios: 100", text)
    names = ("depth", "read_share", "distribution", "ios", "engine")
    assert [cell[name] for name in names] == [8, 90, "zipf:1", 100, None]
    mixed, sequential = jobs(cell)
    assert (mixed["iodepth"], mixed["hitchhike_zipf"], mixed["io_size"]) == ("8", "1", "102400")
    assert sequential["io_size"] == "102400" and "hitchhike_zipf" not in sequential


def test_a_trace_says_what_it_does_to_the_drive(cell_of):
    text = LOG + "/dev/sdz read 4096 8192\r\n/dev/sdz wait 500000 0\n/dev/sdz write 1048576 512\n"
    cell = cell_of("trace: f, runtime: 1s", text)
    assert [cell[name] for name in ("ios", "read_share", "bs", "runtime")] == [2, 50, None, None]
    needs = fio.needs(cell)
    assert (needs.storage.writes, needs.storage.size, needs.block_size) == (True, 2 * MIB, 512)
    assert needs.paced and needs.seconds == 0.5 and not needs.any_build
    (own,) = jobs(cell)
    assert (own["read_iolog"], own["replay_redirect"], own["hitchhike_on_time"]) == (
        "/copy",
        "/a",
        "1",
    )
    needs = fio.needs(cell_of("trace: f, fio: {replay_skip: write, replay_no_stall: 1}"))
    assert not needs.storage.writes and not needs.paced


@pytest.mark.parametrize("order", "<>")
def test_only_the_queued_requests_of_a_blktrace_count(cell_of, order):
    reads = [
        (READ, 8, 4096, 10**9),
        (COMPLETE, 1 << 30, 4096, 10**9),
        (READ, 4088, 4096, 3 * 10**9),
    ]
    needs = fio.needs(cell := cell_of("trace: f", blktrace(*reads, order=order)))
    assert (cell["ios"], cell["bs"], cell["size"], needs.seconds) == (2, 4096, 2 * MIB, 2)
    assert not needs.storage.writes
    storage = fio.needs(cell_of("trace: f", blktrace(*reads, (DISCARD, 0, 4096, 0)))).storage
    assert storage.writes and storage.trims


@pytest.mark.parametrize(
    ("params", "text", "said"),
    [
        ("", "0,R,4096", "neither"),
        ("", ("\ufeff" + LOG).encode(), "byte order mark"),
        ("", LOG, "no I/O"),
        ("", LOG + "/dev/sdy add\n", "f:4: it names"),
        ("", LOG + "/dev/sdz close\n/dev/sdz read 0 512\n", "not open"),
        ("", LOG + "/dev/sdz Write 0 512\n", "not an action"),
        ("", LOG + "/dev/sdz read -512 512\n", "whole number"),
        ("", LOG + "/dev/sdz\n", "cut short"),
        ("", LOG + "/dev/sdz read 100 512\n", "replay_align"),
        (", size: 1MiB", LOG + "/dev/sdz read 1048576 512\n", "replay_scale"),
        (", fio: {replay_align: 4k}", LOG + "/dev/sdz read 0 1000\n", "Round its lengths"),
        (", rw: randread", LOG + "/dev/sdz write 0 512\n", "replay_skip"),
        (", bs: 4k", LOG + "/dev/sdz read 0 512\n", "Leave out bs"),
        (", threads: 2", LOG + "/dev/sdz read 0 512\n", "one thread"),
        (", accounting: grouped", LOG + "/dev/sdz read 0 512\n", "no groups"),
        ("", blktrace((READ, 0, 512, 0)) + blktrace((READ, 0, 512, 0), device=2), "several drives"),
        ("", blktrace((READ, 0, 512, 0)) + bytes(48), "damaged"),
    ],
)
def test_a_trace_that_fio_would_misread_is_refused(cell_of, params, text, said):
    with pytest.raises(InputError) as raised:
        cell_of("trace: f" + params, text)
    assert said in str(raised.value)
