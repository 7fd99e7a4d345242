"""The `kernel` axis on a provisioned server, with the controller there and without it."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hitchhike
from hitchhike.hosts.host import HELD
from hitchhike.model import kconfig
from hitchhike.results import rundir

pytestmark = pytest.mark.slow

# Without fault.kind on its command line, this variant is a sound kernel.
EXPERIMENT = f"""
    repeat: %d
    kernels: {{other: {{patches: {Path(__file__).with_name("fault.patch")}}}}}
    params: {{ios: 4096, size: 16MiB, engine: hitchhike-uring}}
    matrix: {{kernel: [%s]}}
"""


def test_a_detached_run_over_two_kernels_outlives_its_controller(
    cli, experiment, provisioned, tmp_path
):
    home = provisioned.run("uname -r")
    path = experiment(EXPERIMENT % (2, "hitchhike, other"), "reads")
    command = [sys.executable, "-m", "hitchhike", "run", path, "-i", provisioned.inventory]
    command += ["--detach", "--out=out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as controller:
        assert controller.stdout.readline() == "out\n"
        controller.kill()
    assert not rundir.read(tmp_path / "out").records

    def phase():
        # While the host reboots it is unreachable, and the exit code is 1.
        status = [sys.executable, "-m", "hitchhike", "status", "out", "--format=json"]
        (host,) = json.loads(subprocess.run(status, cwd=tmp_path, stdout=subprocess.PIPE).stdout)
        print(host)
        return host["phase"]

    deadline = time.monotonic() + 2400
    while (found := phase()) != "finished":
        assert found not in ("failed", "stopped") and time.monotonic() < deadline
        time.sleep(20)
    cli("fetch", "out")

    frame = hitchhike.load(tmp_path / "out")
    trials = list(zip(frame.kernel, frame["repeat"], frame.status, strict=True))
    assert sorted(trials) == [(k, n, "ok") for k in ("hitchhike", "other") for n in (1, 2)]
    assert (frame.fast_path_share > 0.9).all()
    kernels = rundir.read(tmp_path / "out").provenance("server")["kernels"]
    assert all(found["kernel"].startswith(found["release"]) for found in kernels.values())
    assert kernels["hitchhike"]["release"] == home != kernels["other"]["release"]
    left = (
        "uname -r; ls /etc/systemd/system | grep hitchhike-run; ls -A /var/lib/hitchhike/detached"
    )
    assert provisioned.run(left) == home


def test_a_server_ends_on_the_kernel_that_it_began_with(cli, experiment, provisioned, tmp_path):
    home = provisioned.run("uname -r")
    path = experiment(EXPERIMENT % (1, "other"), "reads")
    cli("run", path, "-i", provisioned.inventory, "--out=out")
    result = rundir.read(tmp_path / "out")
    assert [record.status for record in result.records] == ["ok"]
    assert not result.provenance("server")["kernels"]["other"]["kernel"].startswith(f"{home} ")
    assert provisioned.run("uname -r") == home


def test_a_stock_kernel_is_the_same_but_for_the_series(cli, experiment, provisioned, tmp_path):
    text = (
        "params: {ios: 4096, size: 16MiB, engine: io_uring}\nmatrix: {kernel: [stock, hitchhike]}"
    )
    cli("run", experiment(text, "reads"), "-i", provisioned.inventory, "--out=out")
    result = rundir.read(tmp_path / "out")
    assert {record.status for record in result.records} == {"ok"}
    kernels = result.provenance("server")["kernels"]
    stock, ours = kernels["stock"], kernels["hitchhike"]
    assert "-stock-" in stock["kernel"]
    assert (stock["hitchhike_series"], ours["hitchhike_series"]) == (False, True)
    configs = [provisioned.run(f"cat /boot/config-{one['release']}") for one in (stock, ours)]
    plain, patched = (kconfig.parse(config).items() for config in configs)
    assert all("HITCHHIKE" in name for name, _ in plain ^ patched)
    assert not provisioned.run(f"ls {HELD} 2>/dev/null || true")
