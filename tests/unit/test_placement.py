"""A run on a `directory` knows what that is on. The file systems here are real ones."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from hitchhike.hosts import mounts
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.model.errors import RefusedError
from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where
from hitchhike.results import comparison

PRINTS = "command: {run: 'echo n=1 {directory}', metrics: {n: 'n=(1)'}}\nrepeat: 2\n"


@pytest.fixture(scope="module")
def host():
    with connect(LOCALHOST) as connected:
        yield connected


@pytest.fixture
def mount(tmp_path):
    def mounted(name, *arguments):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        done = subprocess.run(["mount", *arguments, folder], capture_output=True, text=True)
        if done.returncode:
            pytest.skip(f"cannot mount: {done.stderr}")
        stack.callback(subprocess.run, ["umount", folder], check=True)
        return folder

    with ExitStack() as stack:
        yield mounted


def ext4_image(folder):
    if not shutil.which("mkfs.ext4"):
        pytest.skip("no mkfs.ext4")
    subprocess.run(["mkfs.ext4", "-q", folder / "image", "4M"], check=True, capture_output=True)
    return folder / "image"


def described(host, folder):
    found = mounts.placement(host, str(folder))
    return found.mount.filesystem, found.layers, found.media


def test_memory_is_called_so_under_any_layers(host, mount):
    memory = mount("a b", "-t", "tmpfs", "none")
    assert described(host, memory) == ("tmpfs", [], ["memory"])
    looped = mount("looped", "-o", "loop", ext4_image(memory))
    assert described(host, looped) == ("ext4", ["loop", "tmpfs"], ["memory"])
    for name in ("lowerdir", "upperdir", "workdir"):
        (memory / name).mkdir()
    options = ",".join(f"{name}={memory / name}" for name in ("lowerdir", "upperdir", "workdir"))
    overlay = mount("overlay", "-t", "overlay", "-o", options, "none")
    assert described(host, overlay) == ("overlay", ["tmpfs"], ["memory"])


def test_of_stacked_mounts_the_visible_one_counts(host, mount, tmp_path):
    mount("place", "-t", "tmpfs", "none")
    mount("place/inner", "-t", "tmpfs", "none")
    (mount("place", "-t", "ramfs", "none") / "inner").mkdir()
    (tmp_path / "link").symlink_to("place/inner")
    assert described(host, tmp_path / "link") == ("ramfs", [], ["memory"])
    assert mounts.placement(host, str(tmp_path / "absent")) is None


def test_a_mounts_options_name_nobody():
    line = "9 1 0:5 / /n rw,noatime shared:1 - nfs4 files.example.org:/ann rw,vers=4.2,"
    found = mounts.Mount.parse(line + "rsize=1048576,proto=tcp,addr=10.0.0.7,username=ann\n")
    assert found.filesystem == "nfs4" and not found.devices
    assert found.options == ["rw", "noatime", "vers=4.2", "rsize=1048576", "proto=tcp"]


def test_compare_says_that_one_run_was_in_memory(experiment, mount, tmp_path):
    folders = mount("ext4", "-o", "loop", ext4_image(tmp_path)), mount("ram", "-t", "tmpfs", "none")
    first, second = (
        run(Request(file, tmp_path / f"on-{folder.name}"), Where(local=True))
        for folder in folders
        for file in [experiment(f"{PRINTS}params: {{directory: {folder.name}}}", "command")]
    )
    assert first.placement("localhost", 0)["filesystem"] == "ext4"
    assert second.placement("localhost", 0) == {"filesystem": "tmpfs", "drive": "memory"}
    assert "the directory is in memory (tmpfs), and not on a drive" in second.records[0].notes
    lines = {tuple(line) for line in comparison.compare(first, second).differences().lines}
    assert ("directory.filesystem", "ext4", "tmpfs") in lines


def test_a_run_does_not_go_on_once_its_directory_is_on_something_else(experiment, mount, tmp_path):
    mount("scratch", "-t", "tmpfs", "none")
    file = experiment(PRINTS + "params: {directory: scratch}", "command")
    request, here = Request(file, tmp_path / "out", resume=True), Where(local=True)
    run(request, here)
    known = json.loads((tmp_path / "out/hosts/localhost/provenance.json").read_text())
    assert known["directories"][str(tmp_path / "scratch")]["drive"] == "memory"
    mount("scratch", "-t", "ramfs", "none")
    with pytest.raises(RefusedError, match="its file system was tmpfs, and is ramfs"):
        run(request, here)
