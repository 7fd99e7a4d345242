"""Ids that may mean another drive. Loop devices pose as NVMe drives, in a private /dev and /sys."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from loops import Loops, sh

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a loop device takes root")

WRITE = "params: {fill: false}\ncommand: {run: 'echo lost | dd of={device} conv=fsync'}"
ENTER = """
mount --bind tree/sys/block /sys/block; mount --bind tree/sys/number /sys/dev/block
mount -t tmpfs none dev; cp -a tree/dev/. /dev/null /dev/urandom /dev/fd dev; mount --bind dev /dev
mount --bind state /var/lib
"""


class Server:
    def __init__(self, folder, loops, file):
        self.folder, self.loops, self.file = folder, loops, file
        self.drives = [loops.new(), loops.new()]
        sh(f"mkdir {folder}/dev {folder}/state")

    def boot(self, *namespaces):
        """Each is a kernel name, a serial number, a namespace's number and one of the drives."""
        tree = self.folder / "tree"
        sh(f"rm -rf {tree}; mkdir -p {tree}/sys/block {tree}/sys/number {tree}/dev/disk/by-id")
        for name, serial, nsid, index in namespaces:
            number = sh(f"cat /sys/block/{self.drives[index].removeprefix('/dev/')}/dev")
            disk = tree / "sys" / serial / name
            (disk / "queue").mkdir(parents=True)
            facts = {"dev": number, "nsid": nsid, "size": 32768, "../serial": serial}
            for file, value in (facts | {"queue/logical_block_size": 512}).items():
                (disk / file).write_text(f"{value}\n")
            (disk / "device").symlink_to("..")
            (tree / "sys/block" / name).symlink_to(disk)
            (tree / "sys/number" / number).symlink_to(disk)
            sh(f"cp -a {self.drives[index]} {tree}/dev/{name}")
            for link in (f"nvme-M_{serial}", f"nvme-M_{serial}_{nsid}"):
                sh(f"ln -sf ../../{name} {tree}/dev/disk/by-id/{link}")

    def call(self, *arguments, **devices):
        host = {"ansible_connection": "local", "hitchhike_devices": devices}
        (self.folder / "i.json").write_text(json.dumps({"all": {"hosts": {"me": host}}}))
        command = shlex.join([sys.executable, "-m", "hitchhike", *arguments, "-i", "i.json"])
        return subprocess.run(
            ["unshare", "-m", "sh", "-ec", f"{ENTER} mkdir -m 1777 /dev/shm; {command}"],
            cwd=self.folder,
            env=os.environ | {"HOME": str(self.folder), "HITCHHIKE_CACHE": f"{self.folder}/cache"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def write(self, id_, *flags):
        """Return the drives that a run has changed, and what it said."""
        before = [self.loops.contents(drive) for drive in self.drives]
        done = self.call("run", str(self.file), *flags, ssd0={"id": id_, "erase": True})
        changed = [
            n for n, drive in enumerate(self.drives) if self.loops.contents(drive) != before[n]
        ]
        assert done.returncode == (0 if changed else 2), done.stderr
        return changed, done.stderr


@pytest.fixture
def server(experiment, tmp_path):
    loops = Loops(tmp_path)
    with loops.stack:
        yield Server(tmp_path, loops, experiment(WRITE, "command"))


def test_only_an_id_with_the_namespace_reaches_a_drive_that_has_several(server, tmp_path):
    server.boot(("nvme0n1", "SN_2", 1, 0), ("nvme0n2", "SN_2", 2, 1))
    (tmp_path / "mine").symlink_to("/dev/disk/by-id/nvme-M_SN_2")
    for id_ in ("SN_2", f"{tmp_path}/mine", "/dev/nvme0n1"):
        changed, said = server.write(id_, "--yes")
        assert not changed and "namespaces" in said
    ids = [row["id"] for row in json.loads(server.call("devices", "--format=json").stdout)]
    assert ids == ["nvme-M_SN_2_1", "nvme-M_SN_2_2"]
    assert server.write(ids[0])[0] == [0]


def test_a_kernel_name_is_confirmed_once_and_refused_after_the_drives_swap(server):
    server.boot(("nvme0n1", "A", 1, 0), ("nvme1n1", "B", 1, 1))
    assert "listed by a kernel name" in server.write("/dev/nvme0n1")[1]
    assert server.write("/dev/nvme0n1", "--yes")[0] == [0]
    server.boot(("nvme0n1", "B", 1, 1), ("nvme1n1", "A", 1, 0))
    changed, said = server.write("/dev/nvme0n1", "--yes")
    assert not changed and "was another drive" in said
