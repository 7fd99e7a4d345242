"""A kernel that has Hitchhike, and a policy that denies io_uring commands, as SELinux's may."""

import json

import pytest
from places import HERE, compile_reads


@pytest.fixture(scope="module")
def reads(lab, apps_prefix, tmp_path_factory):
    """Runs `reads`, linked with deny_commands.c, on the lab's ssd0."""
    folder, wrapper = tmp_path_factory.mktemp("denied"), HERE / "deny_commands.c"
    program = compile_reads(folder, apps_prefix, wrapper, "io_uring_queue_init_params")
    lab.put(program, "/tmp/denied-reads")
    drive = lab.resolve("ssd0").path
    return lambda *words: lab.run(["/tmp/denied-reads", *words, drive], check=False)


@pytest.mark.parametrize("engine", ["hitchhike-uring", "hitchhike-uring-iopoll"])
def test_the_denial_is_named_and_not_blamed_on_the_kernel(reads, engine):
    output = reads("--engine", engine, "--ios=100")
    assert output.exit_code == 2
    assert "Permission denied" in output.stderr and "io_uring { cmd }" in output.stderr
    assert "CONFIG_HITCHHIKE" not in output.stderr


def test_auto_still_gets_the_fast_path(reads):
    report = json.loads(reads("--ios=128", "--verify=stamp").stdout)
    assert report["engine"] == "hitchhike-aio"
    assert report["window"]["hitchhike"]["fast_segments"] == 128
