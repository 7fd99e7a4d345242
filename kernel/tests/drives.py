"""Drive images, and the QEMU arguments that attach them."""

import shutil
import struct
import subprocess
from array import array

from hitchhike.builds import system

MIB = 1 << 20
PAGE = 4096
SIZE = 32 * MIB
DISK = "/dev/nvme0n1"
QUEUE = "/sys/block/nvme0n1/queue"

# Ways to submit: see guest/queue.c.
REQUESTS = ["uring", "uring-fixed", "uring-fixed-iopoll", "aio"]
MERGED = ["uring-auto", "uring-fixed-auto", "aio-auto"]
WAYS = REQUESTS + MERGED

# Added to the stamps of files, to tell them from those of the drive below.
FILE_BASE = 1 << 60


def stamped(path, size=SIZE, base=0):
    """Write an image in which each 64-bit word is `base` plus its own offset."""
    with path.open("wb") as image:
        for start in range(base, base + size, MIB):
            array("Q", range(start, start + MIB, 8)).tofile(image)
    return path


def partitioned(path, *partitions):
    """Write a stamped image with an MBR of (offset, size) partitions."""
    with stamped(path).open("r+b") as image:
        image.seek(446)
        entries = [struct.pack("<4xB3xII", 0x83, at // 512, n // 512) for at, n in partitions]
        image.write(b"".join(entries).ljust(64, b"\0") + b"\x55\xaa")
    return path


def formatted(path, filesystem):
    """Write an image with an empty file system whose first free blocks hold stamps."""
    with stamped(path, 2 * SIZE).open("r+b") as image:
        image.truncate(320 * MIB)  # The least that mkfs.xfs accepts.
    options = {
        "ext4": ["-qF", "-b4096", "-Oinline_data", "-Enodiscard,lazy_itable_init=0"],
        "xfs": ["-qfK", "-mreflink=1"],
    }
    mkfs = shutil.which(f"mkfs.{filesystem}", path=system.search_path())
    subprocess.run([mkfs, *options[filesystem], path], check=True)
    return path


def failing(image, offsets, once=False):
    """Return the name under which QEMU fails reads of these offsets."""
    rules = image.with_suffix(".blkdebug")
    rule = '[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "{}"\nonce = "{}"\n'
    rules.write_text("".join(rule.format(at // 512, "on" if once else "off") for at in offsets))
    return f"blkdebug:{rules}:{image}"


def drive(image, name="d0"):
    return ["-drive", f"id={name},if=none,format=raw,cache=unsafe,file={image}"]


def nvme(image, options="", name="d0"):
    return [*drive(image, name), "-device", f"nvme,serial={name},drive={name},{options}".strip(",")]


def pages(count, first=0):
    """Return segments for hht: every other page, so that the block layer can merge none."""
    return [f"{first + 2 * i * PAGE}:{PAGE}" for i in range(count)]
