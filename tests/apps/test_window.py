"""The arithmetic of apps/common/window.c, on a host that is larger than any here."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
COMMON = HERE.parents[1] / "apps/common"


def test_the_time_that_sampling_takes_is_not_multiplied_by_the_cpus(tmp_path):
    sources = [HERE / "window.c", COMMON / "window.c"]
    subprocess.run(["gcc", f"-I{COMMON}", *sources, "-o", tmp_path / "window"], check=True)
    lines = subprocess.check_output([tmp_path / "window"], text=True).splitlines()
    window = {name: int(value) for name, value in map(str.split, lines)}
    assert window["busy_ns"] == pytest.approx(window["elapsed_ns"]) == 10**9
