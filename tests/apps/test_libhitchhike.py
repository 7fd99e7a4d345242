"""One conformance suite for every backend. The cases are in conformance.c."""

import pytest
from places import ALL, APPS, HERE, HITCHHIKE, STOCK, STRICT, call, compile_static, counting

CASES = ["data", "eof", "errors", "full", "close", "never-wait", "signals", "files", "write"]
SETUPS = [(backend, "registered") for backend in ALL] + [("hitchhike-uring", "unregistered")]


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


@pytest.mark.parametrize("drive", ["raw", "ext4"], indirect=True)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("backend", "buffers"), SETUPS)
def test_conformance_in_the_lab(drive, in_guest, backend, buffers, case):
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
