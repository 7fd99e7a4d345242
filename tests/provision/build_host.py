"""A freshly installed machine to build on: a chroot with its own sshd, on loopback.

It runs at full speed, which a VM without KVM does not. It has no compiler and no sudo.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from ssh_server import wait_for

from hitchhike.builds import cache, system
from hitchhike.lab import hardware, images, qemu

# Its mounts and processes are in namespaces of their own, and end with it.
_SERVE = """
    mount --rbind /dev root/dev
    mount -t proc proc root/proc
    mount --bind "$1" root/root/.cache/hitchhike
    exec chroot root /usr/sbin/sshd -De -f/dev/null -h/keys/host_key -oListenAddress=127.0.0.1:$2 \\
        -oAuthorizedKeysFile=/keys/client_key.pub -oStrictModes=no -oPasswordAuthentication=no \\
        '-oSubsystem=sftp internal-sftp'
"""


@dataclass(frozen=True)
class BuildHost:
    root: Path
    variables: dict[str, Any]
    """Its entry in an inventory. That names no user: ssh's default is root, as is ours."""


def unpack(folder: Path, suite: str, more: Sequence[str] = ()) -> Path:
    """Install Debian in a folder's `root`, and return that."""
    if os.getuid():
        pytest.fail("a chroot with an sshd needs root")
    packages = ["openssh-server", "python3", *more]

    def make(directory: Path, log: Path) -> None:
        images.bootstrap(directory / "root.tar", packages, log, suite=suite)

    key = cache.digest(suite, *packages, Path(images.__file__))
    archive = cache.entry("build-host", key, f"Installing {suite} to build on", make) / "root.tar"
    root = folder / "root"
    for name in ("keys", "run/sshd", "root/.cache/hitchhike"):
        (root / name).mkdir(parents=True)
    system.output(["tar", "-xf", archive, "-C", root, "--numeric-owner", "--exclude=./dev/*"])
    images.make_keys(root / "keys", folder / "keys.log")
    return root


@contextmanager
def running(root: Path, name: str) -> Iterator[BuildHost]:
    """Serve a root. Its cache is kept under that name, so only the first test compiles it all."""
    port, log = qemu.free_port(), root.parent / "sshd.log"
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", _SERVE, "sh"]
    command += [str(cache.folder(f"build-host-caches/{name}")), str(port)]
    variables = hardware.variables(root / "keys", "root", port, root.parent)
    del variables["ansible_user"], variables["hitchhike_devices"]
    with (
        log.open("w") as output,
        subprocess.Popen(system.tied(command, "KILL"), cwd=root.parent, stderr=output) as sshd,
    ):
        try:
            wait_for(lambda: "listening" in log.read_text() or sshd.poll() is not None)
            assert sshd.poll() is None, log.read_text()
            yield BuildHost(root, variables)
        finally:
            sshd.kill()
