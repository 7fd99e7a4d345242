import os
import shlex
import subprocess
from pathlib import Path

import pytest

from hitchhike.builds import apps


@pytest.fixture(scope="session")
def rocksdb_prefix():
    return apps.build("rocksdb")


@pytest.fixture(scope="session")
def compile_with_plugin(rocksdb_prefix, tmp_path_factory):
    """Builds a program as the manual says: static, or else with the shared plugin."""

    def build(*sources, static=False, flags=()):
        libraries = subprocess.check_output(
            ["pkg-config", "--cflags", "--libs", *["--static"] * static, "hitchhike-rocksdb"],
            env=os.environ | {"PKG_CONFIG_LIBDIR": f"{rocksdb_prefix}/lib/pkgconfig"},
            text=True,
        )
        if any(source.name == "plugin.cpp" for source in sources):
            # A second copy would register itself under the same name.
            libraries = libraries.replace("-lhitchhike-rocksdb", "-lhitchhike")
        program = tmp_path_factory.mktemp("rocksdb") / sources[0].stem
        linking = ["-static", "-s"] if static else []
        command = ["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", *sources, "-o", program]
        subprocess.run([*command, *linking, *shlex.split(libraries), *flags], check=True)
        return program

    return build


@pytest.fixture(scope="session")
def plugin_checks(compile_with_plugin):
    return compile_with_plugin(Path(__file__).with_name("plugin_checks.cpp"), static=True)
