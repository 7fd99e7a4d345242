"""Drive images, the QEMU arguments that attach them, and their names in the guest."""

import shutil
import struct
import subprocess
from array import array
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from os import SEEK_CUR

from hitchhike.builds import system

KIB = 1 << 10
MIB = 1 << 20
PAGE = 4096
SIZE = 32 * MIB
FORMATTED_SIZE = 320 * MIB  # The least that mkfs.xfs accepts.
FILESYSTEMS = ["ext4", "xfs"]

# Ways to submit: see guest/queue.c.
REQUESTS = ["uring", "uring-fixed", "uring-fixed-iopoll", "aio"]
MERGED = ["uring-auto", "uring-fixed-auto", "aio-auto"]
WAYS = REQUESTS + MERGED
FIXED = [via for via in WAYS if "fixed" in via]

# Added to the stamps of files, to tell them from those of the drive below.
FILE_BASE = 1 << 60


@dataclass(frozen=True)
class Disk:
    """A block device, under a name that guest/find-disk.sh knows. As a string, its node."""

    name: str

    def __str__(self):
        return f"/disks/{self.name}/node"

    @property
    def sys(self):
        return f"/disks/{self.name}/sys"

    @property
    def queue(self):
        return f"{self.sys}/queue"

    @property
    def controller(self):
        return f"{self.sys}/device"

    @property
    def pci(self):
        return f"{self.controller}/device"

    @property
    def serial(self):
        return self.name.rpartition("-")[0]

    def partition(self, number):
        return Disk(f"{self.name}p{number}")

    def path(self, controller_id):
        return Disk(f"{self.name}c{controller_id}")


def namespace(serial, nsid=1):
    return Disk(f"{serial}-{nsid}")


DISK = namespace("plain")
HEAD = namespace("dual")
PATHS = (HEAD.path(0), HEAD.path(1))


def stamped(path, size=SIZE, base=0):
    """Write an image in which each 64-bit word is `base` plus its own offset."""
    with path.open("wb") as image:
        for start in range(base, base + size, MIB):
            array("Q", range(start, start + MIB, 8)).tofile(image)
    return path


def partition_table(*partitions):
    """Return the end of an MBR, from byte 446 on, with these (offset, size) partitions."""
    entries = [struct.pack("<4xB3xII", 0x83, at // 512, n // 512) for at, n in partitions]
    return b"".join(entries).ljust(64, b"\0") + b"\x55\xaa"


def partitioned(path, *partitions):
    """Write a stamped image with those partitions."""
    with stamped(path).open("r+b") as image:
        image.seek(446)
        image.write(partition_table(*partitions))
    return path


def formatted(path, filesystem):
    """Write an image with an empty file system whose first free blocks hold stamps."""
    with stamped(path, 2 * SIZE).open("r+b") as image:
        image.truncate(FORMATTED_SIZE)
    options = {
        "ext4": ["-qF", "-b4096", "-Oinline_data", "-Enodiscard,lazy_itable_init=0"],
        "xfs": ["-qfK", "-mreflink=1"],
    }
    mkfs = shutil.which(f"mkfs.{filesystem}", path=system.search_path())
    subprocess.run([mkfs, *options[filesystem], path], check=True)
    return path


def deal_out(images, chunk, members):
    """Stripe images, one after the other, over new sparse ones, and delete them."""
    with ExitStack() as stack:
        files = [stack.enter_context(member.open("wb")) for member in members]
        turns = cycle(files)
        for image in images:
            with image.open("rb") as source:
                while data := source.read(chunk):
                    if data == bytes(chunk):
                        next(turns).seek(chunk, SEEK_CUR)
                    else:
                        next(turns).write(data)
            image.unlink()
        for file in files:
            file.truncate()


def backend(disk, image, bad=(), bad_once=()):
    """Return what QEMU keeps a disk's data in. It fails reads of the bad offsets."""
    rules = image.with_suffix(".blkdebug")
    rule = '[inject-error]\nevent = "read_aio"\niotype = "read"\nsector = "{}"\nonce = "{}"\n'
    lines = [rule.format(at // 512, "off") for at in bad]
    lines += [rule.format(at // 512, "on") for at in bad_once]
    rules.write_text("".join(lines))
    # Through blkdebug even without rules, for Machine.holding().
    file = f"blkdebug:{rules}:{image}"
    return ["-drive", f"id={disk.name},if=none,format=raw,cache=unsafe,file={file}"]


def nvme(disk, image, options="", **errors):
    """Return a controller with one namespace."""
    controller = f"nvme,serial={disk.serial},drive={disk.name},{options}".strip(",")
    return [*backend(disk, image, **errors), "-device", controller]


def nvme_with_format(disk, image, options):
    """Return the same, with options that only a namespace of its own can have."""
    devices = ["-device", f"nvme,serial={disk.serial}"]
    return [*backend(disk, image), *devices, "-device", f"nvme-ns,drive={disk.name},{options}"]


def virtio(disk, image):
    device = f"virtio-blk-pci,serial={disk.serial},drive={disk.name}"
    return [*backend(disk, image), "-device", device]


def two_paths(image):
    """Return the two controllers of PATHS, which share the namespace HEAD."""
    return [
        *backend(HEAD, image),
        *("-device", "nvme-subsys,id=subsystem,nqn=dual"),
        *("-device", f"nvme,serial={HEAD.serial},subsys=subsystem") * 2,
        *("-device", f"nvme-ns,drive={HEAD.name},nsid=1,shared=on"),
    ]


def pages(count, first=0, step=2 * PAGE):
    """Return segments for hht: by default every other page, so that no two can be merged."""
    return [f"{first + i * step}:{PAGE}" for i in range(count)]
