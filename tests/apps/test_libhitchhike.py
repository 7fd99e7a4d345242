"""One conformance suite for every backend. The cases are in conformance.c."""

import pytest
from places import (
    ALL,
    APPS,
    HERE,
    HITCHHIKE,
    STOCK,
    STRICT,
    call,
    compile_static,
    counting,
    manual_blocks,
)

CASES = ["data", "eof", "errors", "full", "close", "never-wait", "signals", "files", "write"]
UNREGISTERED = [("hitchhike-uring", "unregistered")]


def registered(backends):
    return [(backend, "registered") for backend in backends]


@pytest.fixture(scope="module")
def sanitized(apps_prefix, tmp_path_factory):
    program = tmp_path_factory.mktemp("sanitized") / "conformance"
    flags = ["-D_GNU_SOURCE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    code = [HERE / "conformance.c", *APPS.glob("libhitchhike/*.c")]
    libraries = [apps_prefix / "lib/liburing.a", apps_prefix / "lib/libaio.a"]
    headers = ["-isystem", apps_prefix / "include"]
    call("gcc", *STRICT, *flags, *headers, *code, *libraries, "-o", program)
    return program


@pytest.fixture(scope="module")
def in_guest(lab, apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    program = compile_static(HERE / "conformance.c", folder, apps_prefix, "hitchhike")
    lab.put(program, "/tmp/conformance")
    return "/tmp/conformance"


@pytest.mark.parametrize("case", [*CASES, "options"])
@pytest.mark.parametrize("backend", STOCK)
def test_conformance_under_sanitizers(here, sanitized, backend, case):
    output = call(sanitized, case, backend, "registered", here.target, timeout=120)
    assert int(output) > 0 or case == "options"


def conform(drive, in_guest, backend, buffers, case):
    with counting(drive.host) as moved:
        good = int(drive.host.run([in_guest, case, backend, buffers, drive.target]).stdout)

    assert good > 0
    if backend not in HITCHHIKE:
        assert not any(moved.values())
    elif case in ("eof", "errors"):
        assert moved["fast_segments"] >= good
    elif case == "write" and drive.target.startswith(drive.folder):
        # A write in flight may hold the file's lock, or its extents.
        assert moved["fast_segments"] + moved["fallback_segments"] == good
    else:
        assert (moved["fast_segments"], moved["redone_segments"]) == (good, 0), moved


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("backend", "buffers"), registered(ALL) + UNREGISTERED)
def test_conformance_on_the_raw_drive(drive, in_guest, backend, buffers, case):
    conform(drive, in_guest, backend, buffers, case)


@pytest.mark.parametrize("drive", ["ext4", "xfs"], indirect=True)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("backend", "buffers"), registered(HITCHHIKE) + UNREGISTERED)
def test_conformance_on_a_file(drive, in_guest, backend, buffers, case):
    conform(drive, in_guest, backend, buffers, case)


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


def test_the_example_in_the_manual(drive, apps_prefix, tmp_path):
    (tmp_path / "example.c").write_text(manual_blocks("libhitchhike.md", "c")[0])
    program = compile_static(tmp_path / "example.c", tmp_path, apps_prefix, "hitchhike")
    with counting(drive.host) as moved:
        output = drive.host.run([drive.install(program), drive.target])
    assert output.stdout == "64 blocks through hitchhike-uring\n"
    assert moved["fast_segments"] == 64
