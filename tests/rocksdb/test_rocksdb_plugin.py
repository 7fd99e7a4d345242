"""The plugin against RocksDB's own file system: on this machine, our kernel and a stock one."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from hitchhike.model import paths

SOURCES = paths.data("apps") / "rocksdb"
PROGRAM, FOLDER = "/tmp/plugin-checks", "/tmp/rocksdb-drive"


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("backend", ["psync", "libaio", "io_uring", "threads", "posix-aio"])
def test_same_answers(plugin_checks, tmp_path, backend):
    assert run(plugin_checks, backend, tmp_path) == f"{backend}\n"


def test_a_truncated_table_gives_rocksdbs_own_error(plugin_checks, tmp_path):
    own, ours = run(
        plugin_checks, "auto", tmp_path, f"truncate -s 5000 {tmp_path}/*/*.sst"
    ).splitlines()
    assert own.startswith("Corruption")
    assert ours.replace("/ours/", "/own/") == own


def test_the_example(compile_with_plugin, tmp_path):
    output = run(compile_with_plugin(SOURCES / "example.cpp"), tmp_path / "db")
    assert output.startswith("value1 value500 value999 through ")
    assert output.split()[-1] in ("hitchhike-uring", "io_uring", "libaio")


@pytest.mark.slow
def test_under_sanitizers(compile_with_plugin, tmp_path):
    # Not TSan, which cannot see the atomic operations inside Debian's build of RocksDB.
    flags = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    checks = Path(__file__).with_name("plugin_checks.cpp")
    program = compile_with_plugin(checks, SOURCES / "plugin.cpp", flags=flags)
    for backend in ("libaio", "io_uring"):
        (tmp_path / backend).mkdir()
        assert run(program, backend, tmp_path / backend) == f"{backend}\n"


@pytest.fixture(scope="module")
def checks_in_lab(lab, plugin_checks):
    lab.put(plugin_checks, PROGRAM)
    yield lab
    lab.run(["rm", PROGRAM])


@contextmanager
def new_file_system(host):
    device = host.resolve("ssd1").path
    host.run(["mkfs.ext4", "-qF", "-E", "nodiscard", "-J", "size=8", device])
    host.run(f"mkdir -p {FOLDER} && mount {device} {FOLDER}")
    try:
        yield
    finally:
        host.run(f"until umount {FOLDER}; do sleep 0.2; done", timeout=300)


@pytest.mark.parametrize(
    ("backend", "chosen"),
    [
        ("auto", "hitchhike-uring"),
        pytest.param("hitchhike-aio", "hitchhike-aio", marks=pytest.mark.slow),
        pytest.param("hitchhike-uring-iopoll", "hitchhike-uring-iopoll", marks=pytest.mark.slow),
    ],
)
def test_same_answers_on_the_fast_path(checks_in_lab, backend, chosen):
    host = checks_in_lab
    with new_file_system(host):
        before = host.counters()
        assert host.run([PROGRAM, backend, FOLDER], timeout=600).stdout == f"{chosen}\n"
        moved = {name: value - before[name] for name, value in host.counters().items()}
    assert moved["fast_segments"] > max(1000, 10 * moved["fallback_segments"])


@pytest.mark.parametrize("backend", ["hitchhike-uring", "libaio"])
def test_read_errors_are_passed_on(checks_in_lab, backend):
    with new_file_system(checks_in_lab):
        done = checks_in_lab.run([PROGRAM, backend, FOLDER, f"xfs_io -x -c shutdown {FOLDER}"])
    own, ours = done.stdout.splitlines()
    assert own.startswith("IO error") and ours.startswith("IO error")
    assert ".sst: offset " in ours and ours.endswith("Input/output error")


def test_a_stock_kernel_gets_its_best_backend(stock_lab, plugin_checks):
    stock_lab.put(plugin_checks, PROGRAM)
    with new_file_system(stock_lab):
        refused = stock_lab.run([PROGRAM, "hitchhike-uring", FOLDER], check=False)
        assert refused.exit_code and "hitchhike-uring" in refused.stderr
        assert stock_lab.run([PROGRAM, "auto", FOLDER], timeout=600).stdout == "io_uring\n"
    stock_lab.run(["rm", PROGRAM])
