"""Our fio: the hitchhike engine in both accountings, and the measured window."""

import shlex
from dataclasses import replace

import manual
import pytest
from places import ALL, ANYWHERE, HITCHHIKE, STOCK, counting

BLOCKS = 2048  # of 4 KiB in the 8 MiB that every job covers
ACCOUNTINGS = {
    "per-read": ["bs=4k", "iodepth=256", "iodepth_batch=64", "iodepth_batch_complete_min=64"],
    "grouped": ["hitchhike_bs=4k", "bs=256k", "iodepth=4"],
}
accountings = pytest.mark.parametrize("accounting", ACCOUNTINGS)


def engine(backend, accounting):
    return ["ioengine=hitchhike", f"hitchhike_backend={backend}", *ACCOUNTINGS[accounting]]


def single_reads(report):
    return sum(job["read"]["io_bytes"] for job in report["jobs"]) // 4096


@accountings
@pytest.mark.parametrize("backend", ALL)
def test_single_reads_are_counted(drive, backend, accounting):
    report, _ = drive.fio(*engine(backend, accounting), "rw=randread", "norandommap=1")
    moved = report["window"]["hitchhike"]
    assert report["window"]["reads"] == single_reads(report) == BLOCKS
    assert report["jobs"][0]["read"]["total_ios"] == BLOCKS // (
        64 if accounting == "grouped" else 1
    )
    expected = (BLOCKS, BLOCKS // 64) if backend in HITCHHIKE else (0, 0)
    assert (moved["fast_segments"], moved["batches"]) == expected


def test_it_writes_flushes_and_verifies_through_a_generic_device(drive):
    generic = replace(drive, target=drive.generic)
    job = [*engine("io_uring_cmd", "per-read"), "rw=randwrite", "size=1m", "verify=crc32c"]
    report, _ = generic.fio(*job, "fsync=100", "hitchhike_ring=taskrun=coop,force_async=1")
    assert report["window"]["reads"] == report["window"]["writes"] == 256
    drive.fio("ioengine=psync", "bs=4k", *job[-3:], "verify_only=1")


def test_it_tells_when_the_environment_chose_the_backend(here):
    fio = [f"{here.prefix}/bin/fio", "--name=job", f"--filename={here.target}", "--size=64k"]
    output = here.host.run(["env", "HITCHHIKE_BACKEND=threads", *fio, "--ioengine=hitchhike"])
    assert "HITCHHIKE_BACKEND is set: using threads" in output.stderr


@accountings
@pytest.mark.parametrize("backend", ["io_uring-fixed", *HITCHHIKE])
def test_verify_passes_then_catches_a_corrupted_block(drive, backend, accounting):
    job = [*engine(backend, accounting), "rw=randwrite", "size=2m", "verify=crc32c"]
    report, _ = drive.fio(*job)
    window = report["window"]
    assert window["reads"] == window["writes"] == single_reads(report) == 512
    assert window["hitchhike"]["fast_segments"] == (512 if backend in HITCHHIKE else 0)

    drive.fio(*job, "verify_only=1")
    drive.corrupt(77 * 4096 + 2000)
    report, output = drive.fio(*job, "verify_only=1", check=False)
    assert output.exit_code == 1
    assert report["jobs"][0]["error"] != 0
    assert "crc32c: verify failed" in output.stderr


@accountings
@pytest.mark.parametrize("backend", STOCK)
def test_it_verifies_what_a_stock_engine_wrote(here, backend, accounting):
    job = ["rw=randwrite", "verify=crc32c", "verify_interval=4k"]
    unit = "bs=256k" if accounting == "grouped" else "bs=4k"
    here.fio("ioengine=psync", unit, "do_verify=0", *job)
    report, _ = here.fio(*engine(backend, accounting), "verify_only=1", *job)
    assert single_reads(report) == BLOCKS


@pytest.mark.parametrize("backend", ANYWHERE)
def test_jobs_that_are_forked_beside_a_thread_have_queues_of_their_own(here, backend):
    """fio's own process has a queue by then, that of the job which is a thread."""
    job = [*engine(backend, "per-read"), "rw=randread", "size=1m", "iodepth=64"]
    shared = [f"filename={here.target}", "direct=1", *job]
    report, _ = here.fio(*job, "thread=1", "name=forked", *shared, "numjobs=2", "stonewall=1")
    assert [job["read"]["total_ios"] for job in report["jobs"]] == [256] * 3


def test_a_group_reads_scattered_blocks(drive):
    """Neighbours would be merged by the block layer, and the drive would see fewer reads."""
    stat = f"/sys/block/{drive.target.removeprefix('/dev/')}/stat"

    def commands(rw):
        before = int(drive.host.read(stat).split()[0])
        drive.fio(*engine("libaio", "grouped"), f"rw={rw}", "size=512m", "io_size=8m")
        return int(drive.host.read(stat).split()[0]) - before

    assert commands("randread") > 0.98 * BLOCKS
    assert commands("read") < 0.5 * BLOCKS


def test_a_remainder_makes_a_shorter_group(drive):
    job = [*engine("hitchhike-uring", "grouped"), "rw=randread", "norandommap=1"]
    report, _ = drive.fio(*job, "iodepth=2", "hitchhike_depth=100", "number_ios=2")
    moved = report["window"]["hitchhike"]
    assert single_reads(report) == report["window"]["reads"] == moved["fast_segments"] == 100
    assert moved["batches"] == 2


@pytest.mark.parametrize("threads", [[], ["thread=1"]], ids=["processes", "threads"])
def test_the_window_spans_all_jobs_and_leaves_out_the_ramp(drive, threads):
    job = [*engine("hitchhike-uring", "grouped"), "rw=randread", "norandommap=1", "numjobs=3"]
    # The rate keeps 600 groups from fitting into the ramp, and no clock ends the rest.
    bounds = ["ramp_time=300ms", "rate_iops=1000", "io_size=150m"]
    with counting(drive.host) as moved:
        report, _ = drive.fio(*job, *bounds, *threads)
    window = report["window"]
    in_window = window["hitchhike"]["fast_segments"]
    assert window["reads"] == pytest.approx(in_window, abs=3 * 64)
    assert 0 < in_window < moved["fast_segments"]


@pytest.mark.parametrize(
    "options",
    [
        ["ioengine=psync"],
        ["ioengine=libaio", "iodepth=16"],
        ["ioengine=libaio", "iodepth=4", "io_submit_mode=offload"],
        ["ioengine=io_uring", "iodepth=16", "fixedbufs=1", "registerfiles=1"],
    ],
    ids=["psync", "libaio", "offload", "io_uring"],
)
def test_stock_engines_report_the_window(here, options):
    report, _ = here.fio(*options, "rw=randread", "io_size=20m", "norandommap=1")
    assert report["window"]["reads"] == single_reads(report) == 5120
    assert report["window"]["writes"] == 0


@accountings
def test_mixed_io_on_several_files(here, tmp_path, accounting):
    files = ":".join(str(tmp_path / name) for name in "abc")
    flags = ["--name=job", f"--filename={files}", "--size=6m", "--direct=1", "--loops=2"]
    options = [*engine("io_uring-fixed", accounting), "rw=randrw", "verify=md5", "fsync=7"]
    output = here.program("fio", f"--aux-path={tmp_path}", *flags, *(f"--{o}" for o in options))
    assert "err= 0" in output.stdout


@accountings
def test_a_read_error_fails_the_job(drive, accounting):
    job = [*engine("hitchhike-uring", accounting), "rw=read", "offset=100"]
    report, output = drive.fio(*job, check=False)
    assert (output.exit_code, report["jobs"][0]["error"]) == (1, 22)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_scattered_group_names_the_read_that_failed(here, tmp_path, seed):
    """The file loses its last block after fio has taken its size."""
    shrink = f"exec_prerun=truncate -s {(BLOCKS - 1) * 4096} {tmp_path}/file"
    job = [*engine("libaio", "grouped"), "rw=randread", "io_size=1g", f"randseed={seed}", shrink]
    flags = ["--name=job", "--filename=file", "--size=8m", *(f"--{option}" for option in job)]
    command = shlex.join([f"{here.prefix}/bin/fio", *flags])
    output = here.host.run(f"cd {tmp_path} && {command}", check=False)
    assert output.exit_code == 1
    assert f"read offset={(BLOCKS - 1) * 4096}," in output.stderr


@pytest.mark.parametrize("backend", HITCHHIKE)
def test_a_stock_kernel_gives_a_cause_and_a_remedy(stock, backend):
    report, output = stock.fio(*engine(backend, "per-read"), "rw=randread", check=False)
    assert (output.exit_code, report["jobs"][0]["error"]) == (1, 95)
    assert f"{backend} needs Hitchhike support" in output.stderr
    assert "CONFIG_HITCHHIKE" in output.stderr
    assert "window" not in report


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["hitchhike_backend=uring"], "unknown backend 'uring'"),
        (["hitchhike_merge=129", "iodepth=8"], "merge is 129"),
        (["hitchhike_bs=12k"], "not one multiple"),
        (["bsrange=4k-64k"], "not one multiple"),
        (["hitchhike_depth=100"], "does not match iodepth"),
        (["hitchhike_depth=200", "rw=read"], "would skip blocks"),
        (["hitchhike_bs=0", "hitchhike_depth=4"], "needs hitchhike_bs"),
        (["random_distribution=zipf:1.2"], "Use hitchhike_zipf"),
        (["iodepth=1024"], "too many reads"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(here, options, cause):
    _, output = here.fio(*engine("libaio", "grouped"), "rw=randread", *options, check=False)
    assert output.exit_code == 1
    assert cause in output.stderr


@pytest.mark.parametrize("job", manual.examples("ini", "fio.md"))
def test_the_jobs_in_the_manual(drive, job):
    drive.host.write("/tmp/job.fio", job.replace("/dev/nvme0n1", drive.target) + "size=8m\n")
    with counting(drive.host) as moved:
        drive.program("fio", "/tmp/job.fio")
    assert (moved["fast_segments"], moved["batches"]) == (BLOCKS, BLOCKS // 64)
