"""What a machine is booted with. Tests that name the same rig share one boot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import drives
from drives import DISK, MIB, Disk
from machine import Machine

from hitchhike.builds import kernel
from hitchhike.lab import qemu
from hitchhike.model.drive_models import Figures


@dataclass(frozen=True, eq=False)
class Rig:
    devices: Callable[[Path], list[str]]
    """Writes the images to a folder, and returns QEMU's arguments."""
    disks: Sequence[Disk] = (DISK,)
    append: str = ""
    prepare: Callable[[Machine], None] | None = None
    flavor: str | None = None
    drive: Figures | None = None
    """The model of every NVMe drive, unless --drive-model names one."""


def one_drive(folder):
    return drives.nvme(DISK, drives.stamped(folder / "plain.img"))


SLICED = drives.namespace("sliced")
SLICES = tuple(SLICED.partition(n) for n in (1, 2, 3))
"""Partitions that tests may write to."""


def plain_drives(folder):
    image = drives.partitioned(folder / "sliced.img", *((n * MIB, 8 * MIB) for n in (1, 9, 17)))
    return [*one_drive(folder), *drives.nvme(SLICED, image)]


PLAIN = Rig(plain_drives, (DISK, SLICED, *SLICES))
BOUNCING = Rig(one_drive, append="swiotlb=256,force")


class Bench:
    """Keeps one machine running, for as long as tests ask for the same rig."""

    def __init__(self, flavor, initramfs, folders, drive=None):
        self._drive = drive
        self._flavor, self._initramfs, self._folders = flavor, initramfs, folders
        self._rig = self._machine = self._folder = None

    def machine(self, rig):
        if rig is not self._rig:
            self.shut_down()
            self._boot(rig)
            self._machine.find(*rig.disks)
            if rig.prepare:
                rig.prepare(self._machine)
            self._rig = rig
        return self._machine

    def shut_down(self):
        if self._machine:
            self._machine.close()
            for image in self._folder.glob("*.img"):
                image.unlink()
        self._rig = self._machine = None

    def _boot(self, rig, tries=3):
        flavor = rig.flavor or self._flavor
        image, cpus = kernel.build(flavor), 3 if flavor == "debug" else 2
        append = f"nvme.poll_queues=2 {rig.append}"
        self._folder = self._folders.mktemp("vm")
        devices = rig.devices(self._folder)
        self._machine = Machine(
            self._folder, image, self._initramfs, devices, append, cpus, self._drive or rig.drive
        )
        try:
            self._machine.wait_for_boot()
        except AssertionError as error:
            if tries == 1 or not qemu.ran_stale_code(self._machine.hardware, str(error)):
                raise
            self.shut_down()
            self._boot(rig, tries - 1)
