"""The backends on drives unlike the lab's own, in a VM with a few more."""

import json

import pytest
from places import ALL, LAB_PREFIX, PASSTHROUGH, Place, call

from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, qemu, vm

BAD_OFFSET = 5 * 4096
CONTROLLERS = {
    "failing": "",
    "metadata": "-device nvme-ns,drive=metadata,ms=8,mset=1",
    # Behind a multipath head, with an id that is not 1 and commands of 32 KiB at most.
    "shared": "-device nvme-ns,drive=shared,nsid=3,"
    "logical_block_size=4096,physical_block_size=4096",
}


def arguments(reads, folder):
    words = ["-device", "nvme-subsys,id=subsystem"]
    rules = folder / "rules"
    rules.write_text(f'[inject-error]\nevent = "read_aio"\nsector = "{BAD_OFFSET // 512}"\n')
    for name, namespace in CONTROLLERS.items():
        call(reads, "--fill", "--size=16M", folder / name)
        file = f"blkdebug:{rules}:{folder / name}" if name == "failing" else folder / name
        controller = f"nvme,serial={name}" + ("" if namespace else f",drive={name}")
        controller += ",subsys=subsystem,mdts=3" * (name == "shared")
        words += ["-drive", f"id={name},if=none,format=raw,file={file}", "-device", controller]
        words += namespace.split()
    return words


@pytest.fixture(scope="module")
def odd(apps_prefix, tmp_path_factory):
    """Each of those drives by name."""
    extra = arguments(apps_prefix / "bin/reads", tmp_path_factory.mktemp("drives"))
    command = qemu.command
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(qemu, "command", lambda *given: command(*given) + extra)
        with vm.running(hardware.build()) as spec, connect(spec) as host:
            patch.undo()
            serials = host.run("cd /sys/block && grep . nvme?n?/device/serial").stdout
            yield {
                line.partition(":")[2].strip(): Place(
                    host, LAB_PREFIX, "/tmp", f"/dev/{line.partition('/')[0]}"
                )
                for line in serials.splitlines()
            }


@pytest.mark.parametrize("backend", ALL)
def test_an_error_of_the_drive_reaches_the_caller(odd, backend):
    drive = odd["failing"]
    # Neighbours that the block layer has merged would fail together.
    drive.host.write(f"/sys/block/{drive.target.removeprefix('/dev/')}/queue/nomerges", "2")
    flags = ["--engine", backend, "--rw=read", "--ios=8", "--verify=stamp"]
    output = drive.program("reads", *flags, drive.target, check=False)
    assert output.exit_code == 1
    assert f"the read at offset {BAD_OFFSET} failed" in output.stderr


def test_pass_through_refuses_a_format_with_metadata(odd):
    drive = odd["metadata"]
    found = json.loads(drive.program("reads", "--probe", drive.generic).stdout)["backends"]
    assert all("metadata" in found[backend]["reason"] for backend in PASSTHROUGH)


@pytest.mark.parametrize("backend", PASSTHROUGH)
def test_pass_through_on_a_shared_namespace(odd, backend):
    drive = odd["shared"]
    for path in (drive.target, drive.generic):
        flags = ["--engine", backend, "--bs=100k", "--depth=8", "--ios=40", "--verify=stamp"]
        assert json.loads(drive.program("reads", *flags, path).stdout)["verified"] == 40
    small = drive.program("reads", "--engine", backend, "--bs=512", drive.target, check=False)
    assert "multiple of the drive's block size" in small.stderr


def test_a_multipath_namespace_is_mapped_through_sysfs(odd):
    place = odd["shared"]
    drive = place.host.resolve(place.target)
    assert (drive.serial, drive.nsid, drive.generic) == ("shared", 3, place.generic)
    # The head has no scheduler and no controller. Its hidden path has both.
    (queue,) = drive.queues
    assert f"/{drive.pci}/nvme/" in queue and drive.name not in queue
    assert drive.scheduler == "none" and "mq-deadline" in drive.schedulers
