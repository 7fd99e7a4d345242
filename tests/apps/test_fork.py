"""Queues across a fork. The checks are in fork.c."""

import pytest
from places import ALL, ANYWHERE, HERE, HITCHHIKE, call, compile_static, counting


@pytest.fixture(scope="module")
def program(apps_prefix, tmp_path_factory):
    return compile_static(
        HERE / "fork.c", tmp_path_factory.mktemp("fork"), apps_prefix, "hitchhike"
    )


@pytest.mark.parametrize("backend", [*ANYWHERE, "nil"])
def test_a_child_is_refused_and_opens_its_own(here, program, backend):
    assert int(call(program, backend, here.target, timeout=600)) > 0


@pytest.mark.parametrize("backend", [backend for backend in ALL if backend not in ANYWHERE])
def test_parent_and_child_keep_the_fast_path(drive, program, backend):
    with counting(drive.host) as moved:
        done = drive.host.run([drive.install(program), backend, drive.target], timeout=600)
    expected = int(done.stdout) if backend in HITCHHIKE else 0
    assert (moved["fast_segments"], moved["redone_segments"]) == (expected, 0)
