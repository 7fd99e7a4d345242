"""`hitchhike tools`, and programs of a user's that are built against its prefix."""

import os
import re
import shutil

import pytest
from places import APPS, call, pkg_config

from hitchhike.operations import tools

EXAMPLE = APPS / "libhitchhike/example"
OTHERS = """
cmake_minimum_required(VERSION 3.18)
project(others C)
find_package(hitchhike REQUIRED)
foreach(name liburing libaio)
    add_executable(${name} ${APPS}/${name}/example.c)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(${name} hitchhike::${name})
endforeach()
add_executable(static ${APPS}/libhitchhike/example/sample.c)
target_link_libraries(static hitchhike::hitchhike_static -static)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and moved to another."""
    folder = tmp_path_factory.mktemp("tools")
    assert tools.install(folder / "first", []) == []
    return (folder / "first").rename(folder / "my tools")


def cmake(source, build, prefix, *options):
    call("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    call("cmake", "--build", build)


def libraries(program):
    """Return the folders from which a program loads libhitchhike, liburing and libaio."""
    found = re.findall(r"lib(?:hitchhike|uring|aio)\S* => (.*)/lib\S+ \(", call("ldd", program))
    return {os.path.normpath(folder) for folder in found}


def test_a_program_that_cmake_installed_still_finds_our_libraries(prefix, tmp_path):
    cmake(EXAMPLE, tmp_path / "build", prefix)
    call("cmake", "--install", tmp_path / "build", "--prefix", tmp_path)
    (tmp_path / "data").write_bytes(bytes(1 << 19) + b"x" * (1 << 19))
    assert call(tmp_path / "bin/sample", tmp_path / "data").startswith("32 of 64 blocks are empty")
    assert libraries(tmp_path / "bin/sample") == {f"{prefix}/lib"}


def test_the_other_targets(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(OTHERS)
    cmake(tmp_path, tmp_path / "build", prefix, f"-DAPPS={APPS}")
    for name in ("liburing", "libaio"):
        assert libraries(tmp_path / "build" / name) == {f"{prefix}/lib"}
    assert "64 blocks" in call(tmp_path / "build/static", prefix / "bin/fio")


@pytest.mark.parametrize(("version", "fits"), [("1", True), ("1.99", False), ("2", False)])
def test_cmake_takes_only_a_version_that_fits(prefix, tmp_path, version, fits):
    lines = ["cmake_minimum_required(VERSION 3.18)", "project(p NONE)"]
    lines += [f"find_package(hitchhike {version} QUIET)", 'message(STATUS "=${hitchhike_FOUND}=")']
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    said = call("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"={int(fits)}=" in said


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("hitchhike", EXAMPLE / "sample.c"),
        ("liburing", APPS / "liburing/example.c"),
        ("libaio", APPS / "libaio/example.c"),
    ],
    ids=["hitchhike", "liburing", "libaio"],
)
def test_pkg_config_leads_to_our_libraries_and_not_the_systems(prefix, tmp_path, package, source):
    call("gcc", source, *pkg_config(prefix, package), "-o", tmp_path / "program")
    assert libraries(tmp_path / "program") == {f"{prefix}/lib"}


def test_the_man_page_has_every_call(prefix):
    page = call(
        "groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", prefix / "share/man/man3/hitchhike.3"
    )
    calls = re.findall(r"\b(hitchhike_\w+)\(", (prefix / "include/hitchhike.h").read_text())
    assert {name.removesuffix("_sized") for name in calls} <= {*re.findall(r"\w+", page)}
    for name, section in re.findall(r"(io_\w+)\((\d)\)", page):
        assert (prefix / f"share/man/man{section}/{name}.{section}").exists()
    assert (prefix / "share/man/man1/fio.1").exists()


def test_a_second_install_replaces_ours_and_nobody_elses(cli, tmp_path):
    cli("tools", "--prefix", "mine", "--applications", "btree")
    (tmp_path / "mine/bin/theirs").touch()
    cli("tools", "--prefix", "mine", "--applications", "none")
    assert sorted(path.name for path in tmp_path.glob("mine/bin/*")) == ["fio", "reads", "theirs"]

    (tmp_path / "mine/bin/btree").write_text("theirs")
    refused = cli("tools", "--prefix", "mine", code=2)
    assert "would replace" in refused.stderr and "bin/btree" in refused.stderr
    assert (tmp_path / "mine/bin/btree").read_text() == "theirs"


def test_the_bridge_is_installed_unasked_and_finds_its_library(cli, tmp_path):
    cli("tools", "--prefix", "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    maps = call(moved / "bin/hitchhike-bridge", "--files", APPS, "--", "cat", "/proc/self/maps")
    assert f"{moved}/lib/libhitchhike-bridge.so" in maps


def test_bad_input(cli, tmp_path):
    shutil.copy(__file__, tmp_path / "file")
    assert "not a folder" in cli("tools", "--prefix", "file/below", code=2).stderr
    assert "'graph'" in cli("tools", "--prefix", "new", "--applications", "grph", code=2).stderr
    assert not (tmp_path / "new").exists()
