"""hitchhike_gather on every backend. The cases, which hold it against pread, are in gather.c."""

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

CASES = ["any", "shared", "long", "pending"]


@pytest.fixture(scope="module")
def sanitized(apps_prefix, tmp_path_factory):
    return compile_sanitized(HERE / "gather.c", tmp_path_factory.mktemp("asan"), apps_prefix)


@pytest.fixture(scope="module")
def in_guest(lab, apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    lab.put(compile_static(HERE / "gather.c", folder, apps_prefix, "hitchhike"), "/tmp/gather")
    return "/tmp/gather"


@pytest.mark.parametrize("backend", [*ANYWHERE, "auto"])
def test_rows_of_a_ragged_file_under_sanitizers(here, sanitized, backend):
    call(sanitized, backend, here.target, *CASES, "any", "any", "files", timeout=300)


def test_nil_moves_no_data(here, sanitized):
    call(sanitized, "nil", here.target, "nothing-moves", timeout=300)


def gather(drive, in_guest, backend, *cases):
    with counting(drive.host) as moved:
        drive.host.run([in_guest, backend, drive.target, *cases], timeout=600)
    return moved


@pytest.mark.parametrize("backend", [backend for backend in ALL if backend not in HITCHHIKE])
def test_rows_of_a_drive(drive, in_guest, backend):
    takes_any_file = backend not in (*PASSTHROUGH, "io_uring-iopoll")
    cases = ["any", "pending", "fork", *(["files"] if takes_any_file else [])]
    assert not any(gather(drive, in_guest, backend, *cases).values())


@pytest.mark.parametrize("drive", ["raw", "ext4", "xfs"], indirect=True)
@pytest.mark.parametrize("backend", HITCHHIKE)
def test_rows_take_the_fast_path(drive, in_guest, backend):
    moved = gather(drive, in_guest, backend, "any", "pending", "fork")
    # Only what touches the end of the target may miss it.
    assert moved["fast_segments"] > 10 * moved["fallback_segments"] > 0
    assert moved["fallback_segments"] == moved["fallback_range"]

    for case in ("shared", "long"):
        moved = gather(drive, in_guest, backend, case)
        assert (moved["fast_segments"], moved["fallback_segments"]) == (100, 0)
        assert moved["batches"] <= (2 if case == "shared" else 9)


@pytest.mark.parametrize("source", manual.examples("c", "rows.md"))
def test_the_example_in_the_manual(drive, apps_prefix, tmp_path, source):
    (tmp_path / "example.c").write_text(source)
    program = compile_static(tmp_path / "example.c", tmp_path, apps_prefix, "hitchhike")
    with counting(drive.host) as moved:
        assert drive.host.run([drive.install(program), drive.target]).stdout == "1000 rows\n"
    assert moved["fast_segments"] >= 1000
    assert moved["fallback_segments"] == 0
