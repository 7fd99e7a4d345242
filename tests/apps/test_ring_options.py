"""Each ring option, as the kernel sees it."""

import pytest
from places import HERE, STRICT, call, pkg_config


def test_the_set_up_flags(drive, apps_prefix, tmp_path):
    flags = ["-D_GNU_SOURCE", "-static", "-s", "-Wl,--wrap=io_uring_queue_init_params"]
    libraries = pkg_config(apps_prefix, "--static", "hitchhike")
    call("gcc", *STRICT, *flags, HERE / "ring_flags.c", *libraries, "-o", tmp_path / "ring_flags")
    program = drive.install(tmp_path / "ring_flags")
    expected = {
        "": ["DEFER_TASKRUN"],
        "taskrun=interrupt": [],
        "taskrun=coop": ["COOP_TASKRUN"],
        "taskrun=defer,iopoll=1": ["DEFER_TASKRUN", "IOPOLL"],
        "sqpoll=1": ["SQPOLL"],
        "sqpoll=1,sqpoll_cpu=0": ["SQPOLL", "SQ_AFF"],
    }
    found = {ring: drive.host.run([program, ring, drive.target]).stdout for ring in expected}
    assert {ring: output.split() for ring, output in found.items()} == expected


def watch(drive, least_workers, *flags):
    """Return the words of watch.sh about a running `reads`."""
    script = drive.install(HERE / "watch.sh")
    reads = [f"{drive.prefix}/bin/reads", "--runtime=600", *flags, drive.target]
    return drive.host.run(["sh", script, str(least_workers), *reads], timeout=600).stdout.split()


def workers(words):
    return sum(word.startswith("iou-wrk") for word in words)


@pytest.mark.parametrize("engine", ["io_uring", "hitchhike-uring"])
@pytest.mark.parametrize(("files", "buffers"), [(0, 1), (1, 0)])
def test_files_and_buffers_register_apart(drive, engine, files, buffers):
    ring = f"--ring=registered_files={files},registered_buffers={buffers}"
    words = watch(drive, 0, "--engine", engine, ring)
    assert words[-4:] == ["UserFiles:", str(files), "UserBufs:", str(buffers)]


@pytest.mark.parametrize("engine", ["io_uring", "hitchhike-uring"])
def test_force_async_makes_workers_up_to_the_limit(drive, engine):
    flags = ["--engine", engine, "--depth=16", "--merge=2"]
    assert workers(watch(drive, 0, *flags)) == 0
    assert workers(watch(drive, 1, *flags, "--ring=force_async=1", "--max-workers=1")) == 1


def test_the_limit_holds_back_workers_that_would_be_made(drive):
    """Reads beyond the drive's tags put their workers to sleep, and the kernel makes more."""
    flags = ["--engine=io_uring", "--ring=force_async=1"]
    tags = f"/sys/block/{drive.target.removeprefix('/dev/')}/queue/nr_requests"
    before = drive.host.read(tags)
    drive.host.write(tags, "4")
    try:
        free = workers(watch(drive, 3, *flags))
        held = workers(watch(drive, 2, *flags, "--max-workers=2"))
    finally:
        drive.host.write(tags, before)
    assert free > held == 2
