"""The reads client: what it measures, what it catches and what it refuses."""

import hashlib
import struct
from pathlib import Path

import pytest
from places import ALL, ANYWHERE, HITCHHIKE, TARGET_SIZE, call, counting


def test_fill_stamps_every_word(here):
    data = Path(here.target).read_bytes()
    assert len(data) == TARGET_SIZE
    words = TARGET_SIZE // 8
    assert struct.unpack(f"<{words}Q", data) == tuple(range(0, TARGET_SIZE, 8))


def test_the_version_is_that_of_the_library(here):
    version = Path(here.prefix, "lib/pkgconfig/hitchhike.pc").read_text().split("Version: ")[1]
    assert here.program("reads", "--version").stdout.split()[-1] == version.split()[0]


def test_the_engines_are_those_of_the_manual(here):
    listed = here.program("reads", "--list-engines").stdout.split()
    assert sorted(listed) == sorted([*ALL, "nil", "liburing"])


@pytest.mark.parametrize("engine", [*ANYWHERE, "liburing"])
@pytest.mark.parametrize("verify", ["stamp", "pread"])
def test_it_makes_exactly_the_reads_asked_for(here, engine, verify):
    result = here.reads(
        *("--engine", engine, "--verify", verify, "--ios=1001", "--threads=3"),
        *("--depth=50", "--batch=16", "--bs=8KiB"),
    )
    assert (result["engine"], result["bs"]) == (engine, 8192)
    assert result["reads"] == result["verified"] == result["window"]["reads"] == 1001
    assert (result["depth"], result["batch"]) == ((1, 1) if engine == "psync" else (50, 16))


@pytest.mark.parametrize("engine", HITCHHIKE)
@pytest.mark.parametrize("flags", [[], ["--no-register"]], ids=["registered", "unregistered"])
def test_every_read_rides_the_fast_path(drive, engine, flags):
    result = drive.reads("--engine", engine, "--ios=6400", "--verify=stamp", "--size=8M", *flags)
    moved = result["window"]["hitchhike"]
    assert result["verified"] == moved["fast_segments"] == 6400
    assert (moved["batches"], moved["redone_segments"]) == (100, 0)
    assert result["registered_buffers"] == ("uring" in engine and not flags)


@pytest.mark.parametrize(("reap", "batch"), [(1, 16), (7, 16), (40, 16), (50, 3), (99, 50)])
def test_reap_and_batch_sizes_are_independent(here, reap, batch):
    result = here.reads(
        f"--reap={reap}", f"--batch={batch}", "--depth=50", "--ios=1001", "--verify=stamp"
    )
    assert result["reads"] == result["verified"] == 1001


def test_a_small_reap_keeps_hitchhike_requests_whole(drive):
    result = drive.reads("--engine=hitchhike-uring", "--reap=5", "--ios=1280")
    moved = result["window"]["hitchhike"]
    assert (moved["batches"], moved["fast_segments"]) == (20, 1280)


@pytest.mark.parametrize("engine", ["hitchhike-uring", "hitchhike-aio"])
@pytest.mark.parametrize("depth", [128, 100], ids=["full requests", "a short request"])
def test_latencies_add_up_to_the_time_that_the_slots_were_busy(drive, engine, depth):
    result = drive.reads("--engine", engine, f"--depth={depth}", "--ios=12800")
    latency, window = result["read_latency_ns"], result["window"]
    assert sum(latency["bins"]) == window["hitchhike"]["fast_segments"] == 12800
    # Little's law. A slot is idle only before its first read and after its last.
    in_flight = latency["mean"] * 12800 / window["elapsed_ns"]
    assert depth / 2 < in_flight <= depth


def test_sequential_reads_go_in_order_and_wrap(here, tmp_path):
    """The nth read is the first to meet a wrong word in block n."""
    path = tmp_path / "file"
    here.program("reads", "--fill", "--size=400k", path)
    flags = ["--rw=read", "--depth=8", "--batch=4", "--verify=stamp"]
    here.program("reads", *flags, "--ios=333", "--threads=3", path)
    with path.open("r+b") as file:
        file.seek(77 * 4096)
        file.write(b"CORRUPT!")
    here.program("reads", *flags, "--ios=77", path)
    failed = here.program("reads", *flags, "--ios=78", path, check=False)
    assert f"wrong data in the block at offset {77 * 4096}" in failed.stderr


@pytest.mark.parametrize("engine", ["hitchhike-uring", "io_uring_cmd"])
def test_several_drives_share_the_reads(drive, engine):
    """Each drive's count is of sectors, which pass-through commands leave alone."""
    paths = [drive.host.resolve("ssd0").path, drive.target]

    def sectors():
        stats = [f"/sys/block/{path.removeprefix('/dev/')}/stat" for path in paths]
        return [int(drive.host.read(stat).split()[2]) for stat in stats]

    before = sectors()
    flags = ["--engine", engine, "--ios=1280", "--size=8M", "--verify=stamp"]
    result = drive.reads(*flags, paths[0])
    moved = [after - start for start, after in zip(before, sectors(), strict=True)]
    assert result["verified"] == 1280
    assert moved == [640 * 8 if engine in HITCHHIKE else 0] * 2


def test_wrong_data_is_blamed_on_the_right_target(here, tmp_path):
    zeros = tmp_path / "zeros"
    zeros.write_bytes(bytes(1 << 20))
    output = here.program("reads", "--verify=stamp", here.target, zeros, check=False)
    assert output.stderr.startswith(f"reads: {zeros}: wrong data")


def test_fill_stamps_only_the_first_bytes_of_a_drive(drive):
    size = (9 << 20) + 1000
    drive.host.run(f"dd if=/dev/zero of={drive.target} bs=1M count=11 oflag=direct")
    try:
        drive.program("reads", "--fill", "--overwrite", "--size", size, drive.target)
        found = drive.host.run(f"head -c 11M {drive.target} | md5sum").stdout.split()[0]
    finally:
        drive.program("reads", "--fill", "--overwrite", "--size=11M", drive.target)
    expected = struct.pack(f"<{size // 8}Q", *range(0, size, 8)).ljust(11 << 20, b"\0")
    assert found == hashlib.md5(expected).hexdigest()


def test_a_remainder_makes_a_shorter_group(drive):
    result = drive.reads("--engine=hitchhike-uring", "--depth=100", "--merge=64", "--ios=100")
    assert result["window"]["hitchhike"]["batches"] == 2


def test_the_window_leaves_out_the_ramp(drive):
    with counting(drive.host) as moved:
        result = drive.reads("--engine=hitchhike-uring", "--threads=3", "--ramp=.3", "--runtime=.3")
    window = result["window"]
    assert 0 < window["reads"] == window["hitchhike"]["fast_segments"] < moved["fast_segments"]
    assert window["elapsed_ns"] >= 0.29e9


def test_busy_time_is_that_of_proc_stat_unrounded(drive):
    window = drive.reads("--engine=psync", "--ios=3000")["window"]
    ticks = window["cpu_ticks"]
    idle = (ticks["idle"] + ticks["iowait"]) * 10**9 // window["ticks_per_second"]
    assert (window["cpus"], window["busy_resolution_ns"]) == (1, 1)
    assert window["busy_ns"] == pytest.approx(window["elapsed_ns"] - idle, abs=2e7)


def test_a_stock_kernel_has_no_counters(stock):
    assert "hitchhike" not in stock.reads("--ios=10")["window"]


@pytest.mark.parametrize("engine", ["io_uring", "io_uring_cmd", "liburing", *HITCHHIKE])
def test_verify_catches_a_corrupted_block(drive, engine):
    drive.corrupt(5 * 4096 + 1000)
    try:
        arguments = ["--engine", engine, "--size=64k", "--ios=500", "--verify=stamp"]
        output = drive.program("reads", *arguments, drive.target, check=False)
    finally:
        drive.program("reads", "--fill", "--overwrite", "--size=64k", drive.target)
    assert (output.exit_code, output.stdout) == (1, "")
    assert "wrong data in the block at offset 20480: byte 1000 " in output.stderr


def test_verify_pread_catches_a_block_that_changes(drive):
    """Reads wait in the queue while another process keeps rewriting their block."""
    writer = f"dd if=/dev/urandom of={drive.target} bs=4k count=1 oflag=direct status=none"
    reader = f"reads --verify=pread --size=4k --runtime=600 {drive.target}"
    script = f"""
        going=$(mktemp)
        while [ -e $going ] && {writer}; do :; done &
        {reader}; status=$?
        rm $going; wait; exit $status
    """
    try:
        output = drive.host.run(script, check=False, timeout=900)
    finally:
        drive.restamp()
    assert output.exit_code == 1
    assert "wrong data in the block at offset 0" in output.stderr


def test_offsets_cover_the_target_and_follow_the_seed(here, tmp_path):
    """In a file of zeros every block is wrong, so the error names the first offset read."""
    zeros = tmp_path / "zeros"
    zeros.write_bytes(bytes(8 * 4096))

    def first_offset(seed):
        arguments = ["--engine=psync", "--verify=stamp", "--seed", seed, zeros]
        error = here.program("reads", *arguments, check=False).stderr
        return int(error.partition("at offset ")[2].partition(":")[0])

    offsets = [first_offset(seed) for seed in range(40)]
    assert set(offsets) == set(range(0, 8 * 4096, 4096))
    assert [first_offset(seed) for seed in range(5)] == offsets[:5]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--engine=uring"], "unknown backend 'uring'"),
        (["--depth=0"], "--depth cannot be"),
        (["--depth=-1"], "--depth cannot be"),
        (["--merge=129"], "--merge cannot be"),
        (["--ios=1.5"], "--ios cannot be"),
        (["--bs=4x"], "--bs cannot be"),
        (["--bs=1000"], "--bs is 1000"),
        (["--size=0"], "--size cannot be"),
        (["--size=99999999999T"], "--size cannot be"),
        (["--size=1G"], "has only"),
        (["--size=1k"], "do not hold one read"),
        (["--runtime=nan"], "--runtime cannot be"),
        (["--verify=yes"], "--verify cannot be 'yes'"),
        (["--dpeth=4"], "unknown option '--dpeth=4'"),
        (["--overwrite"], "only with --fill"),
        (["--fill", "--size=4k"], "exists"),
        (["--rw=write"], "--rw cannot be 'write'"),
        (["--reap=0"], "--reap cannot be"),
        (["--ring=sqpoll=1", "--ring=taskrun=defer"], "forbids"),
        (["--engine=liburing", "--rw=read"], "one ring and one loop"),
        (["--fill", "--overwrite", "--probe"], "do not go together"),
        (["--fill", "another"], "name one file"),
        (["another"], "cannot open another"),
    ],
)
def test_bad_input_gets_a_cause_and_a_remedy(here, arguments, cause):
    output = here.program("reads", *arguments, here.target, check=False)
    assert (output.exit_code, output.stdout) == (2, "")
    assert cause in output.stderr.splitlines()[0]
    assert len(output.stderr.splitlines()) == 2
    assert Path(here.target).stat().st_size == TARGET_SIZE


def test_only_files_and_block_devices_are_opened(here, tmp_path):
    call("mkfifo", tmp_path / "fifo")
    for path in (tmp_path, tmp_path / "fifo", tmp_path / "missing"):
        output = here.program("reads", path, check=False)
        assert output.exit_code == 2
        assert str(path) in output.stderr


@pytest.mark.parametrize("drive", ["ext4"], indirect=True)
def test_fill_spares_a_mounted_drive_and_invents_no_device(drive):
    for path, cause in [(drive.host.resolve("ssd1").path, "in use"), ("/dev/nvme9n1", "not exist")]:
        output = drive.program("reads", "--fill", "--overwrite", "--size=4k", path, check=False)
        assert output.exit_code == 2
        assert cause in output.stderr
