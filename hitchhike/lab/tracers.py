"""Debian's bpftrace for the lab. With LLVM it outweighs the root, so it has a disk of its own."""

from pathlib import Path

from hitchhike.builds import cache
from hitchhike.hosts import shell
from hitchhike.hosts.host import Host
from hitchhike.lab import images
from hitchhike.lab.qemu import Disk

# bpftrace crashes where there is no /bin/sh.
_PACKAGES = ("bpftrace", "linux-libc-dev", "dash")


def disk() -> Disk:
    """Return an image of the packages and all that they depend on, unpacked."""

    def make(directory: Path, log: Path) -> None:
        trim = ("extract", 'cd "$1" && rm -rf usr/share && mkdir -p dev proc sys tmp')
        images.bootstrap(directory / "root.ext2", _PACKAGES, log, variant="extract", hooks=[trim])

    key = cache.digest(Path(__file__), Path(images.__file__))
    entry = cache.entry("lab-tracers", key, "Fetching bpftrace for the lab", make)
    return Disk("tracers", entry / "root.ext2")


def install(host: Host) -> None:
    """Put bpftrace on the PATH of a lab machine that was booted with the disk."""
    host.run(shell.script(__file__, "tracers"))
