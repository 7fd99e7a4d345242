"""The patched liburing and libaio: the paper's names work, and nothing else has changed."""

import os

import pytest
from places import APPS, HERE, STRICT, call, compile_static, counting, pkg_config, unpack

LIBRARIES = ["liburing", "libaio"]
libraries = pytest.mark.parametrize("library", LIBRARIES)


@pytest.fixture(scope="module")
def programs(apps_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    built = {
        name: compile_static(APPS / name / "example.c", folder, apps_prefix, name, name=name)
        for name in LIBRARIES
    }
    return built | {
        "cases": compile_static(HERE / "paper_names.c", folder, apps_prefix, *LIBRARIES)
    }


@pytest.fixture(scope="module")
def unpatched(tmp_path_factory):
    """A prefix with both libraries as their authors released them."""
    folder = tmp_path_factory.mktemp("unpatched")
    uring, aio, prefix = unpack("liburing", folder), unpack("libaio", folder), folder / "prefix"
    call("./configure", f"--prefix={prefix}", cwd=uring)
    call("make", "-j2", "install", cwd=uring)
    call("make", "-j2", "install", f"prefix={prefix}", cwd=aio)
    return prefix


@libraries
def test_the_example_rides_the_fast_path(drive, programs, library):
    with counting(drive.host) as moved:
        output = drive.host.run([drive.install(programs[library]), drive.target])
    offsets = [i * 101 % 256 * 4096 for i in range(64)]
    assert output.stdout.splitlines() == [f"offset {n} result 4096 word {n}" for n in offsets]
    assert (moved["batches"], moved["fast_segments"], moved["redone_segments"]) == (1, 64, 0)


@libraries
def test_the_example_gets_a_clean_error_on_a_stock_kernel(stock, programs, library):
    output = stock.host.run([stock.install(programs[library]), stock.target], check=False)
    assert (output.exit_code, output.stdout) == (1, "")
    assert "no Hitchhike support" in output.stderr


@pytest.mark.parametrize("case", ["uring", "aio", "uring-files", "aio-files"])
def test_every_form_of_request_rides_the_fast_path(drive, programs, case):
    with counting(drive.host) as moved:
        output = drive.host.run([drive.install(programs["cases"]), case, drive.target])
    assert moved["fast_segments"] == int(output.stdout) > 0


@pytest.mark.parametrize("case", ["uring-misuse", "aio-misuse"])
def test_a_malformed_request_reads_nothing(drive, programs, case):
    with counting(drive.host) as moved:
        drive.host.run([drive.install(programs["cases"]), case, drive.target])
    assert not any(moved.values())


@pytest.mark.parametrize(
    ("file", "added"),
    [
        ("liburing.so.2", {"io_uring_get_hite", "io_uring_put_hite", "LIBURING_HITCHHIKE_1"}),
        ("liburing-ffi.so.2", {"io_uring_get_hite", "io_uring_put_hite", "LIBURING_HITCHHIKE_1"}),
        ("libaio.so.1", {"io_submit_hit", "LIBAIO_HITCHHIKE_1"}),
    ],
)
def test_symbols_are_only_added(apps_prefix, unpatched, file, added):
    def symbols(prefix):
        lines = call("nm", "-D", "--defined-only", prefix / "lib" / file).splitlines()
        return {line.split()[-1] for line in lines}

    ours, theirs = symbols(apps_prefix), symbols(unpatched)
    assert theirs <= ours
    assert {symbol.partition("@")[0] for symbol in ours - theirs} == added


def test_a_program_built_on_either_runs_on_the_other(here, apps_prefix, unpatched, tmp_path):
    layouts = set()
    for built, run in [(unpatched, apps_prefix), (apps_prefix, unpatched)]:
        program = tmp_path / "client"
        flags = ["-D_GNU_SOURCE", f"-I{built}/include", f"-L{built}/lib", "-luring", "-laio"]
        call("gcc", *STRICT, HERE / "stock_client.c", *flags, "-o", program)
        environment = os.environ | {"LD_LIBRARY_PATH": f"{run}/lib"}
        assert call("ldd", program, env=environment).count(f"{run}/lib/") == 2
        layouts.add(call(program, here.target, env=environment))
    assert len(layouts) == 1


def test_the_headers_go_together_in_cplusplus(apps_prefix, tmp_path):
    (tmp_path / "all.cc").write_text(
        "#include <hitchhike.h>\n#include <libaio.h>\n#include <liburing.h>\n#include <cstdio>\n"
        "int main() { hitchhiker hit; hitchhiker_init(&hit, 1); puts(hitchhike_backend_name(0)); }"
    )
    flags = [*pkg_config(apps_prefix, "hitchhike"), f"-Wl,-rpath,{apps_prefix}/lib"]
    call("g++", "-std=c++17", *STRICT, "all.cc", *flags, "-o", "all", cwd=tmp_path)
    assert call(tmp_path / "all") == "hitchhike-uring\n"


def test_both_libraries_carry_the_same_struct(apps_prefix):
    include = apps_prefix / "include"
    copies = [include / "liburing/hitchhiker.h", include / "libaio-hitchhiker.h"]
    assert copies[0].read_text() == copies[1].read_text()


@pytest.mark.parametrize("page", ["io_uring_get_hite", "io_submit_hit"])
def test_the_man_page_is_installed_and_sound(apps_prefix, page):
    path = apps_prefix / f"share/man/man3/{page}.3"
    assert call("sh", "-c", 'groff -man -ww -z "$0" 2>&1', path) == ""
    assert page in call("groff", "-man", "-Tascii", "-P-cbou", path)
