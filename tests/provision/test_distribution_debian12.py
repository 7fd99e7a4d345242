"""The default path: Debian 12 with its kernel for real machines, and an IOMMU.

The tests follow on each other. The first builds that kernel's configuration.
"""

import json
import re
import shutil
from types import SimpleNamespace

import build_host
import pytest
import server
import steps
from server_image import Installation

from hitchhike.builds import apps, debian
from hitchhike.hosts.host import connect
from hitchhike.lab import qemu
from hitchhike.model import kconfig
from hitchhike.operations import machines
from hitchhike.operations.run import Request, run

pytestmark = pytest.mark.slow

GENERIC = Installation(kernel="linux-image-amd64")
COSTS = """
    repeat: 3
    params: {iommu: "%s", depth: 256, merge: 64, batch: 64, ios: 100000}
    matrix: {filesystem: [none, ext4], engine: [io_uring-fixed, hitchhike-uring]}
"""
LOOKUPS = """
    repeat: 1
    params: {device: ssd0, levels: 3, operations: 500}
    matrix: {filesystem: [none, ext4, xfs], place: [library, host, select]}
"""


def name_mirrors_as_cloud_images_do(root):
    (root / "etc/apt/mirrors").mkdir()
    (root / "etc/apt/mirrors/debian.list").write_text(f"{debian.mirror()}\n")
    (root / "etc/apt/mirrors/security.list").write_text(f"{debian.mirror(security=True)}\n")
    (root / "etc/apt/sources.list").write_text(
        "deb mirror+file:///etc/apt/mirrors/debian.list bookworm main\n"
        "deb mirror+file:///etc/apt/mirrors/debian.list bookworm-updates main\n"
        "deb mirror+file:///etc/apt/mirrors/security.list bookworm-security main\n"
    )


@pytest.fixture(scope="module")
def site(boot_with_builder, tmp_path_factory):
    disks = server.create(tmp_path_factory.mktemp("server"), installation=GENERIC)
    root = build_host.unpack(tmp_path_factory.mktemp("builder"), "bookworm")
    name_mirrors_as_cloud_images_do(root)
    assert not (root / "usr/bin/gcc").exists() and not (root / "usr/bin/sudo").exists()
    with build_host.running(root, "debian12") as builder:

        def boot(iommu="lazy", **options):
            return boot_with_builder(disks, GENERIC, builder, iommu=iommu, **options)

        yield SimpleNamespace(boot=boot)
    shutil.rmtree(root)


def test_one_provision_with_default_variables(site, cli, experiment):
    with site.boot() as box:
        site.stock, site.before = box.run("uname -r"), box.run(steps.BOOT)
        assert "IOMMU mode is lazy" in cli("doctor", *steps.on_server(box), code=1).stdout
        done = cli("provision", *steps.on_server(box))
        print(done.stderr)
        release = box.run("uname -r")
        assert "-hitchhike-" in release and done.stdout == f"server: provisioned, on {release}\n"
        objects = re.search(r"built, of ([\d,]+) objects", done.stderr)[1]
        assert 2000 < int(objects.replace(",", "")) < 6000

        config = kconfig.parse(box.run(f"cat /boot/config-{release}"))
        assert [config[name] for name in ("BLK_DEV_NVME", "EXT4_FS", "XFS_FS")] == ["m"] * 3
        assert "IOMMU mode is lazy" in cli("doctor", *steps.on_server(box)).stdout
        assert box.run("ls /opt/hitchhike/bin").split() == sorted(
            [*apps.BASE_TOOLS, *apps.applications()]
        )
        steps.check_the_fast_path(box, cli, experiment)
        steps.check_a_second_provision(box, cli)
        box.vm.power_off()


def costs(file, out):
    """Return the instructions per read of each file system and engine, in its cheapest trial."""
    result, found = run(Request(file, out, counted=True)), {}
    for record in result.records:
        cell = result.plan.cells[record.cell]
        assert record.status == "ok", record.reason
        assert not cell["merge"] or record.metrics["fast_path_share"] >= 0.99
        trials = found.setdefault((cell["filesystem"], cell["engine"]), [])
        trials.append(record.metrics["instructions_per_io"])
    return {key: min(trials) for key, trials in found.items()}


@pytest.mark.parametrize("iommu", ["lazy", "off"])
def test_the_gain_is_within_a_fifth_of_the_labs(site, experiment, tmp_path, monkeypatch, iommu):
    file = experiment(COSTS % iommu, "reads")
    lab = costs(file, tmp_path / "lab")
    with site.boot(iommu, icount=qemu.COUNTING) as box:
        box.run("systemctl is-system-running --wait || true")
        qemu.put_drives_first(box.vm.power.pid)
        monkeypatch.setattr(
            machines, "of", lambda job, *_: [machines.Server(box.spec, job.plan, None)]
        )
        theirs = costs(file, tmp_path / "server")
        box.vm.power_off()

    shares = []
    for filesystem in ("none", "ext4"):
        gains = []
        for name, found in (("lab", lab), ("Debian's", theirs)):
            plain, ours = (found[filesystem, e] for e in ("io_uring-fixed", "hitchhike-uring"))
            gains.append(plain / ours)
            print(
                f"{name}, IOMMU {iommu}, {filesystem}: {plain:,.0f}, {ours:,.0f}, {gains[-1]:.1f}x"
            )
        shares.append(gains[1] / gains[0])
    assert all(0.8 <= share <= 1.2 for share in shares)


def test_the_driver_runs_every_step_of_a_chain(site, cli, experiment):
    file = experiment(LOOKUPS, "lookups")
    with site.boot() as box:
        cli("run", file, *steps.on_server(box), "--out", "run")
        with connect(box.spec) as host:
            counters = host.counters()
        box.vm.power_off()

    rows = json.loads(cli("show", "run", "--trials", "--format", "json").stdout)
    assert [row["found"] for row in rows] == [500] * 9
    assert len({row["checksum"] for row in rows}) == 1
    # QEMU's own drive runs no steps, so `select` leaves them all to the host.
    chained = sum(row["ios_done"] for row in rows if row["place"] != "library")
    assert counters["chain_host_steps"] >= chained == 6 * 500 * 4
    assert counters["chain_device_steps"] == counters["chain_back"] == 0


def test_a_rollback_restores_the_machine(site, cli):
    with site.boot() as box:
        steps.check_a_rollback(box, cli, site.stock, site.before)
