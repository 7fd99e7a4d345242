"""No read waits for the slowest of its batch: a place is filled again as soon as it is free."""

import pytest
from places import ANYWHERE, HERE, compile_reads

REFILLING = ["ioengine=hitchhike", "hitchhike_bs=4k", "bs=64k", "iodepth=24"]
REFILLING += ["hitchhike_depth=40", "hitchhike_reap=1"]


def test_reads_keeps_the_queue_full_by_default(here, apps_prefix, tmp_path):
    program = compile_reads(tmp_path, apps_prefix, HERE / "slow_drive.c", "hitchhike_reap")
    for engine in ("libaio", "io_uring-fixed", "threads"):
        words = [str(program), f"--engine={engine}", "--depth=100", "--ios=400", here.target]
        in_flight = list(map(int, here.host.run(words).stderr.split()))
        assert in_flight[:301] == [100] * 301


@pytest.mark.parametrize(("reap", "batch"), [(1, 1), (1, 16), (16, 16), (40, 16)])
def test_the_loop_without_the_library_takes_any_reap(here, reap, batch):
    sizes = [f"--reap={reap}", f"--batch={batch}", "--depth=50"]
    result = here.reads("--engine=liburing", *sizes, "--ios=1001", "--verify=stamp")
    assert result["reads"] == result["verified"] == 1001


@pytest.mark.parametrize("backend", ANYWHERE)
def test_refilled_groups_count_every_read_once(here, backend):
    report, _ = here.fio(*REFILLING, f"hitchhike_backend={backend}", "rw=randread")
    read = report["jobs"][0]["read"]
    assert (report["window"]["reads"], read["io_bytes"], read["total_ios"]) == (2048, 8 << 20, 128)
    assert 0 < read["clat_ns"]["max"] <= read["lat_ns"]["max"] < 60e9


def test_a_refilled_group_fails_with_any_of_its_reads(here):
    job = [*REFILLING, "hitchhike_backend=libaio", "rw=read", "offset=100"]
    report, output = here.fio(*job, check=False)
    assert (output.exit_code, report["jobs"][0]["error"]) == (1, 22)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("verify=md5", "only read, unverified"),
        ("iodepth=2", "that iodepth can fill"),
        ("hitchhike_depth=0", "that iodepth can fill"),
    ],
)
def test_what_cannot_be_refilled_is_refused(here, option, cause):
    _, output = here.fio(*REFILLING, "hitchhike_backend=libaio", "rw=read", option, check=False)
    assert output.exit_code == 1 and cause in output.stderr


@pytest.mark.parametrize(("given", "share"), [([], 100), (["iodepth_batch_submit=1"], 0)])
def test_a_plain_job_submits_whole_batches_unless_told_otherwise(here, given, share):
    job = ["ioengine=hitchhike", "hitchhike_backend=nil", "iodepth=256", "rw=randread"]
    report, _ = here.fio(*job, *given)
    submits = report["jobs"][0]["iodepth_submit"]
    assert submits["64"] + submits[">=64"] == share
