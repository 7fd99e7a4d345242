"""The plugin and its driver on other versions of RocksDB than Debian 12's."""

import subprocess

import conda_forge
import pytest

from hitchhike.builds import apps, cache, system
from hitchhike.model import paths
from hitchhike.model.errors import BuildError

SOURCE = paths.data("apps") / "rocksdb"


@pytest.mark.parametrize("version", ["6.11", "12.0"])
def test_one_that_is_not_supported_is_named(tmp_path, version):
    major, minor = version.split(".")
    (tmp_path / "rocksdb").mkdir()
    header = f"#define ROCKSDB_MAJOR {major}\n#define ROCKSDB_MINOR {minor}\n"
    (tmp_path / "rocksdb/version.h").write_text(header)
    options = [f"-DCMAKE_PREFIX_PATH={apps.build()}", f"-DROCKSDB_INCLUDE={tmp_path}"]
    with pytest.raises(
        BuildError, match=f"this is RocksDB {version}, and the plugin needs 7 to 11"
    ):
        system.run(["cmake", "-S", SOURCE, "-B", tmp_path / "build", *options], tmp_path / "log")


@pytest.mark.slow
@pytest.mark.skipif(not conda_forge.AVAILABLE, reason=conda_forge.MISSING)
@pytest.mark.parametrize("major", [8, 9, 10, 11])
def test_the_example_runs_and_the_driver_compiles(tmp_path, major):
    def fetch(directory, log):
        conda_forge.install(directory / "prefix", [f"rocksdb={major}"], log)

    theirs = cache.entry("other-rocksdb", str(major), "Fetching RocksDB", fetch) / "prefix"
    compiler = ["g++", "-std=c++20", "-Wall", "-Werror", f"-I{SOURCE}", f"-I{SOURCE}/../common"]
    for prefix in (apps.build(), theirs):
        compiler += [f"-isystem{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    driver = [SOURCE / name for name in ("database.cpp", "lookups.cpp", "main.cpp")]
    subprocess.run([*compiler, "-fsyntax-only", *driver], check=True)
    example = [SOURCE / "example.cpp", SOURCE / "plugin.cpp", "-lrocksdb", "-lhitchhike"]
    subprocess.run([*compiler, *example, "-o", tmp_path / "example"], check=True)
    said = subprocess.check_output([tmp_path / "example", tmp_path / "db"], text=True)
    assert said.startswith("value1 value500 value999 through ") and len(said.split()) == 5
