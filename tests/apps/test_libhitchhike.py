"""One conformance suite for every backend. The cases are in conformance.c."""

import json

import manual
import pytest
from places import (
    ALL,
    ANYWHERE,
    HERE,
    HITCHHIKE,
    PASSTHROUGH,
    call,
    compile_sanitized,
    compile_static,
    counting,
)

CASES = [
    "data",
    "eof",
    "errors",
    "full",
    "close",
    "never-wait",
    "signals",
    "files",
    "several",
    "write",
    "long",
]
ORDINARY = [backend for backend in [*ALL, "nil"] if backend not in HITCHHIKE]
MERGING = [*HITCHHIKE, "-u hitchhike-uring"]


@pytest.fixture(scope="module")
def sanitized(apps_prefix, tmp_path_factory):
    return compile_sanitized(HERE / "conformance.c", tmp_path_factory.mktemp("asan"), apps_prefix)


@pytest.fixture(scope="module")
def in_guest(lab, apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    program = compile_static(HERE / "conformance.c", folder, apps_prefix, "hitchhike")
    lab.put(program, "/tmp/conformance")
    return "/tmp/conformance"


def good_reads(output):
    counts = [int(word) for word in output.split()]
    assert counts
    assert all(counts)
    return counts


@pytest.mark.parametrize("backend", [*ANYWHERE, "nil"])
def test_conformance_under_sanitizers(here, sanitized, backend):
    output = call(sanitized, backend, here.target, *CASES, timeout=300)
    assert len(good_reads(output)) == len(CASES)


def test_bad_options_and_those_of_other_releases(here, sanitized):
    assert call(sanitized, "psync", here.target, "options", timeout=120) == "0\n"


def test_the_thread_pool_has_no_race(here, apps_prefix, tmp_path):
    program = compile_sanitized(HERE / "conformance.c", tmp_path, apps_prefix, "thread")
    cases = ["data", "full", "close", "never-wait", "write"]
    # ThreadSanitizer cannot lay out its memory under the widest address randomization.
    output = call("setarch", "-R", program, "threads", here.target, *cases, timeout=300)
    assert len(good_reads(output)) == len(cases)


def conform(drive, in_guest, backend, *cases):
    """Return each case's good reads, and how the kernel's counters moved."""
    with counting(drive.host) as moved:
        output = drive.host.run([in_guest, *backend.split(), drive.target, *cases], timeout=600)
    counts = good_reads(output.stdout)
    assert len(counts) == len(cases)
    return sum(counts), moved


@pytest.mark.parametrize("backend", ORDINARY)
def test_conformance_of_ordinary_backends(drive, in_guest, backend):
    _, moved = conform(drive, in_guest, backend, *CASES)
    assert not any(moved.values())


@pytest.mark.parametrize("way", ["io_uring_cmd-iopoll", "-u -r registered_files=0 io_uring_cmd"])
def test_conformance_on_the_generic_device(drive, in_guest, way):
    conform(drive, in_guest, f"-g {drive.generic} {way}", *CASES)


@pytest.mark.parametrize("drive", ["raw", "ext4", "xfs"], indirect=True)
@pytest.mark.parametrize("backend", MERGING)
def test_conformance_of_hitchhike_backends(drive, in_guest, backend):
    whole = ["data", "full", "close", "never-wait", "signals", "files"]
    on_file = drive.target.startswith(drive.folder)
    good, moved = conform(drive, in_guest, backend, *whole, *["write"] * (not on_file))
    assert (moved["fast_segments"], moved["redone_segments"]) == (good, 0), moved

    good, moved = conform(drive, in_guest, backend, "several")
    assert (moved["fast_segments"], moved["batches"]) == (good, 9), moved

    for case in ("eof", "errors"):
        good, moved = conform(drive, in_guest, backend, case)
        assert moved["fast_segments"] >= good
    # A long read is not for the fast path, and a write may hold the file's lock or extents.
    good, moved = conform(drive, in_guest, backend, "long", *["write"] * on_file)
    assert moved["fast_segments"] + moved["fallback_segments"] == good


@pytest.mark.parametrize(
    "ring",
    [
        "taskrun=interrupt,registered_files=0",
        "taskrun=coop,iopoll=1",
        "force_async=1,registered_buffers=0",
        "sqpoll=1,sqpoll_cpu=0,iopoll=1",
    ],
)
@pytest.mark.parametrize("backend", ["io_uring", "io_uring_cmd", "hitchhike-uring"])
def test_conformance_with_ring_options(drive, in_guest, backend, ring):
    cases = ("full", "close", "files", "several")
    good, moved = conform(drive, in_guest, f"-r {ring} {backend}", *cases)
    assert moved["fast_segments"] == (good if backend in HITCHHIKE else 0)


def probe(place, path):
    return json.loads(place.program("reads", "--probe", path).stdout)


def working(report):
    return {name for name, found in report["backends"].items() if found["works"]}


def test_the_probe_on_a_drive_and_its_generic_device(drive):
    block, generic = probe(drive, drive.target), probe(drive, drive.generic)
    assert block["backends"] == {name: {"works": True} for name in [*ALL, "nil"]}
    assert working(generic) == {*PASSTHROUGH, "nil"}
    assert "block device" in generic["backends"]["libaio"]["remedy"]

    flags = ["--getsize64", "--getss", "--getpbsz"]
    expected = map(int, drive.host.run(["blockdev", *flags, drive.target]).stdout.split())
    geometry = block["geometry"]
    assert [geometry[x] for x in ("size", "block_size", "physical_block_size")] == list(expected)
    assert 128 << 10 <= geometry["max_transfer"] < 3 << 19
    assert generic["geometry"] == geometry
    chosen = drive.program("reads", "--ios=9", "--verify=stamp", "--size=1M", drive.generic)
    assert json.loads(chosen.stdout)["engine"] == "io_uring_cmd"


def test_the_probe_gives_a_reason_for_each_refusal(stock):
    report = probe(stock, "/opt/hitchhike/bin/reads")
    assert working(report) == {*ANYWHERE, "nil"}
    reasons = {name: found.get("reason") for name, found in report["backends"].items()}
    assert "needs Hitchhike support" in reasons["hitchhike-aio"]
    assert "poll queues" in reasons["io_uring-iopoll"]
    assert "whole NVMe namespace" in reasons["io_uring_cmd"]


def test_the_probe_tells_of_the_slow_path(drive):
    found = probe(drive, "/dev/vda")["backends"]["hitchhike-uring"]
    assert found["works"]
    assert "off the fast path" in found["reason"]


def test_pass_through_stays_out_of_partitions_and_read_only_drives(drive, in_guest):
    drive.host.run(["addpart", drive.target, "1", "2048", "2048"])
    try:
        found = probe(drive, f"{drive.target}p1")
    finally:
        drive.host.run(["delpart", drive.target, "1"])
    assert found["geometry"]["size"] == 1 << 20
    assert working(found) == {*ALL, "nil"} - {*PASSTHROUGH}

    tail = f"dd if={drive.target} bs=1M skip=8 count=2 iflag=direct status=none | cksum"
    before = drive.host.run(tail).stdout
    drive.host.run(["blockdev", "--setro", drive.target])
    try:
        for way in ([], ["-g", drive.generic]):
            words = [in_guest, *way, "io_uring_cmd", drive.target, "write"]
            assert "is -9, not 4096" in drive.host.run(words, check=False).stderr
    finally:
        drive.host.run(["blockdev", "--setrw", drive.target])
    assert drive.host.run(tail).stdout == before


def test_the_environment_picks_a_backend_that_the_program_left_open(here):
    def reads(backend, *flags):
        words = ["env", f"HITCHHIKE_BACKEND={backend}", f"{here.prefix}/bin/reads", "--ios=9"]
        return here.host.run([*words, *flags, here.target], check=False)

    def engine(*arguments):
        return json.loads(reads(*arguments).stdout)["engine"]

    assert engine("threads") == "threads"
    assert engine("threads", "--engine=libaio") == engine("nonsense", "--engine=libaio") == "libaio"
    assert engine("") == engine("auto") == here.reads("--ios=9")["engine"]
    for backend in ("nonsense", "io_uring_cmd", "nil"):
        refused = reads(backend)
        assert refused.exit_code == 2
        assert refused.stderr.startswith("reads: HITCHHIKE_BACKEND: ")
        assert backend in refused.stderr


def test_auto_takes_hitchhike_only_for_the_fast_path(drive):
    chosen = drive.reads("--ios=100")
    assert (chosen["engine"], chosen["fast_path"]) == ("hitchhike-uring", True)

    scheduler = f"/sys/block/{drive.target.removeprefix('/dev/')}/queue/scheduler"
    drive.host.write(scheduler, "mq-deadline")
    try:
        chosen = drive.reads("--ios=100")
        named = drive.reads("--ios=100", "--engine=hitchhike-uring", "--verify=stamp", "--size=8M")
    finally:
        drive.host.write(scheduler, "none")
    assert chosen["engine"] == "io_uring-fixed"
    assert (named["engine"], named["fast_path"]) == ("hitchhike-uring", False)
    assert named["window"]["hitchhike"]["fallback_segments"] == named["verified"] == 100


@pytest.mark.parametrize(
    ("place", "engine"), [("drive", "hitchhike-aio"), ("stock", "libaio")], ids=["lab", "stock"]
)
def test_auto_does_without_io_uring(request, place, engine):
    place = request.getfixturevalue(place)
    place.host.write("/proc/sys/kernel/io_uring_disabled", "2")
    try:
        chosen = place.reads("--ios=100", "--verify=stamp", "--size=8M")
        named = place.program("reads", "--engine=io_uring", place.target, check=False)
    finally:
        place.host.write("/proc/sys/kernel/io_uring_disabled", "0")
    assert chosen["engine"] == engine
    assert named.exit_code == 2
    assert "io_uring_disabled" in named.stderr


def test_auto_on_a_stock_kernel(stock):
    assert stock.reads("--ios=100", "--verify=stamp", "--size=8M")["engine"] == "io_uring-fixed"
    assert stock.reads("--ios=100", "--no-register")["engine"] == "io_uring"


@pytest.mark.parametrize("backend", HITCHHIKE)
def test_a_named_backend_is_refused_on_a_stock_kernel(stock, backend):
    output = stock.program("reads", "--engine", backend, stock.target, check=False)
    assert (output.exit_code, output.stdout) == (2, "")
    cause, remedy = output.stderr.splitlines()
    assert f"{backend} needs Hitchhike support" in cause
    assert "CONFIG_HITCHHIKE" in remedy


def test_polling_is_refused_without_poll_queues(stock):
    output = stock.program("reads", "--engine=io_uring-iopoll", "/dev/vda", check=False)
    assert output.exit_code == 2
    assert "nvme.poll_queues" in output.stderr


def test_threads_never_run_on_different_engines(stock):
    """The limit on locked memory, which root is spared, holds the buffers of one thread only."""
    node = "/dev/readable"
    stock.host.run(f"rm -f {node} && cp -a {stock.target} {node} && chmod 444 {node}")
    as_nobody = "ulimit -l 1600 && setpriv --reuid=65534 reads --ios=10 --threads=2"

    mixed = stock.host.run(f"{as_nobody} {node}", check=False)
    assert mixed.exit_code == 2
    assert "different engines" in mixed.stderr
    named = stock.host.run(f"{as_nobody} --engine=io_uring-fixed {node}", check=False)
    assert named.exit_code == 2
    assert "ulimit -l" in named.stderr


@pytest.mark.parametrize("source", manual.examples("c", "libhitchhike.md"))
def test_the_example_in_the_manual(drive, apps_prefix, tmp_path, source):
    (tmp_path / "example.c").write_text(source)
    program = compile_static(tmp_path / "example.c", tmp_path, apps_prefix, "hitchhike")
    with counting(drive.host) as moved:
        output = drive.host.run([drive.install(program), drive.target])
    assert output.stdout == "64 blocks through hitchhike-uring\n"
    assert moved["fast_segments"] == 64
