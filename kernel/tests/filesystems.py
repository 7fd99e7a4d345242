"""A drive with ext4 or XFS on it, for the tests that ask for `mounted`."""

from functools import partial

import drives
import pytest
from drives import DISK, FILE_BASE
from rigs import Rig

FILE = "/mnt/file"


def formatted_drive(filesystem, folder):
    return drives.nvme(DISK, drives.formatted(folder / "drive.img", filesystem))


KINDS = [
    pytest.param(name, marks=pytest.mark.rig(Rig(partial(formatted_drive, name))))
    for name in drives.FILESYSTEMS
]


def mount(vm, filesystem):
    vm.run(f"mount -t {filesystem} {DISK} /mnt")


def unmount(vm):
    # This fails for good if a batch has kept a file.
    vm.wait_until("umount /mnt")


def fill(vm, *ranges, path=FILE, **options):
    vm.hht("fill", path, *(f"{at}:{n}" for at, n in ranges), **{"base": FILE_BASE, **options})
