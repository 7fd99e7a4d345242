"""hitchhike_transfer. The cases, in which a peer checks every byte, are in bridge/transfers.c."""

import os

import manual
import pytest
from bridging import SOURCES, failing_lab
from places import (
    ALL,
    ANYWHERE,
    HITCHHIKE,
    PASSTHROUGH,
    call,
    compile_sanitized,
    compile_static,
    counting,
    on_drive,
)

SCENES = ["mix", "even", "ending", "stalling", "waiting", "resetting", "recalling", "misuse"]
FLAGS = {"plain": "-", "linked": "l", "zero-copy": "z"}
each_flag = pytest.mark.parametrize("flags", FLAGS.values(), ids=FLAGS)


@pytest.fixture(scope="module")
def sanitized(apps_prefix, tmp_path_factory):
    return compile_sanitized(SOURCES / "transfers.c", tmp_path_factory.mktemp("asan"), apps_prefix)


@pytest.fixture(scope="module")
def program(apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfers")
    return compile_static(SOURCES / "transfers.c", folder, apps_prefix, "hitchhike")


def play(host, program, *words):
    if host.run(["test", "-e", "/tmp/transfers"], check=False).exit_code:
        host.put(program, "/tmp/transfers")
    host.run(["/tmp/transfers", *words], timeout=600)


@each_flag
@pytest.mark.parametrize("backend", ANYWHERE)
def test_every_byte_arrives_under_sanitizers(here, sanitized, backend, flags):
    call("setarch", "-R", sanitized, backend, flags, here.target, *SCENES, timeout=300)


@pytest.mark.parametrize("drive", ["ext4"], indirect=True)
@pytest.mark.parametrize(
    ("backend", "flags"), [*((backend, "l") for backend in HITCHHIKE), (HITCHHIKE[1], "z")]
)
def test_the_reads_take_the_fast_path_up_to_a_ragged_end(drive, program, backend, flags):
    with counting(drive.host) as moved:
        play(drive.host, program, backend, flags, drive.target, "mix", "even")
    assert moved["fast_segments"] > max(500, 1.5 * moved["batches"])
    assert moved["fallback_segments"] == moved["fallback_extent"] < moved["fast_segments"] / 50
    play(drive.host, program, backend, flags, drive.target, *SCENES[2:])


@pytest.mark.parametrize("drive", ["raw"], indirect=True)
def test_the_other_backends(drive, program):
    # The first one writes the drive for those that cannot.
    for backend in sorted(set(ALL) - {*ANYWHERE, *HITCHHIKE, *PASSTHROUGH}) + PASSTHROUGH:
        target = drive.generic if backend in PASSTHROUGH else drive.target
        play(drive.host, program, backend, "l", target, "even", "stalling", "waiting")


def test_a_stock_kernel(stock_lab, program):
    with on_drive(stock_lab, "xfs") as drive:
        for flags in FLAGS.values():
            play(stock_lab, program, "auto", flags, drive.target, "even", "ending", "resetting")


@pytest.mark.parametrize("flavor", ["lab", pytest.param("stock", marks=pytest.mark.slow)])
def test_2_a_read_error_fails_one_socket(program, tmp_path, flavor):
    image = tmp_path / "image"
    call(program, "psync", "-", image, "misuse")  # It writes the image.
    os.truncate(image, 16 << 20)
    with failing_lab(flavor, image, (512 + 4) << 10) as host:
        for backend in ["io_uring", "libaio", *HITCHHIKE[:2] * (flavor == "lab")]:
            for flags in FLAGS.values():
                play(host, program, backend, flags, host.resolve("ssd1").path, "unreadable")
        assert flavor == "stock" or host.counters()["redone_segments"] >= 12


@pytest.mark.parametrize("example", manual.examples("c", "transfers.md"))
def test_the_example_in_the_manual(apps_prefix, here, tmp_path, example):
    (tmp_path / "cat.c").write_text(example)
    (tmp_path / "text").write_text("0123456789" * 1000)
    built = compile_static(tmp_path / "cat.c", tmp_path, apps_prefix, "hitchhike")
    assert call(built, tmp_path / "text") == "bytes 4093 to 4100: 34567890\n"
