"""A VM that stands in for a fresh server: it boots through GRUB, reboots, and keeps its disks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import server_image
from server_image import PLAIN, Installation

from hitchhike.builds import system
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import HostSpec, from_variables
from hitchhike.lab import hardware, images, qemu
from hitchhike.model import progress
from hitchhike.model.errors import CommandError, HostError

NAME = "server"
_BOOT_SECONDS = 900
_OVMF = (
    *("-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd"),
    *("-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd"),
)


class _Power(threading.Thread):
    """Starts a new QEMU for each boot.

    One that is reset keeps the code that it translated for the last kernel. GRUB's writes over
    those pages can then crawl at a few hundred bytes a second.
    """

    def __init__(self, command: list[str], console: Path) -> None:
        super().__init__(daemon=True)
        self._command, self._console = command, console
        self._cut = threading.Event()
        self.boots_again = True
        self.pid = 0

    def run(self) -> None:
        while self.boots_again:
            with qemu.start(self._command, self._console) as process:
                self.pid = process.pid
                while process.poll() is None and not self._cut.wait(0.2):
                    pass
                process.terminate()  # Not SIGKILL: QEMU has the overlays to finish writing.
            if process.returncode:
                return

    def cut(self) -> None:
        self.boots_again = False
        self._cut.set()
        self.join()


@dataclass(frozen=True)
class Server:
    variables: dict[str, Any]
    """Its entry in an Ansible inventory."""
    console: Path
    power: _Power

    @property
    def spec(self) -> HostSpec:
        return from_variables(NAME, self.variables)

    def wait(self, after: str = "") -> None:
        """Return once it answers over SSH, with a boot id other than this."""
        deadline = time.monotonic() + _BOOT_SECONDS
        while self.power.is_alive() and time.monotonic() < deadline:
            with suppress(HostError, CommandError), connect(self.spec) as host:
                if host.read("/proc/sys/kernel/random/boot_id").strip() != after:
                    return
            time.sleep(2)
        raise HostError(f"the server VM did not boot:\n{system.tail(self.console, 12)}")

    def power_off(self) -> None:
        self.power.boots_again = False
        with suppress(HostError, CommandError), connect(self.spec) as host:
            host.run(["systemctl", "--no-block", "poweroff"], root=True)
        self.power.join(_BOOT_SECONDS)


def create(folder: Path, origin: Path | None = None, installation: Installation = PLAIN) -> Path:
    """Make disks in a folder: a fresh server's, or overlays on those of one that is off."""
    bases = {"root": server_image.build(installation) / "disk.img"} | dict.fromkeys(
        hardware.DRIVES, images.drive()
    )
    for name, base in bases.items():
        backing = ["-F", "qcow2", "-b", f"{origin}/{name}.qcow2"] if origin else []
        options = backing or ["-F", "raw", "-b", str(base)]
        system.output(["qemu-img", "create", "-f", "qcow2", *options, folder / f"{name}.qcow2"])
    return folder


@contextmanager
def running(
    folder: Path, installation: Installation = PLAIN, *, swapped: bool = False, **changes: Any
) -> Iterator[Server]:
    """Boot from the disks in a folder. With `swapped`, the NVMe drives trade slots.

    `changes` are to QEMU's machine.
    """
    port, console = qemu.free_port(), folder / "console.log"
    console.write_text("")
    machine = replace(_machine(folder, swapped), **changes)
    if installation.uefi:
        system.require("uefi")
        machine = replace(machine, more=_OVMF)
    power = _Power(qemu.command(machine, port), console)
    keys = server_image.build(installation)
    variables = hardware.variables(keys, server_image.USER, port, folder)
    power.start()
    try:
        server = Server(variables, console, power)
        with progress.step("Booting the server VM"):
            server.wait()
        yield server
    finally:
        power.cut()


def _machine(folder: Path, swapped: bool) -> qemu.Machine:
    devices = {"root": "virtio-blk-pci,bootindex=0"}
    for name in sorted(hardware.DRIVES, reverse=swapped):
        devices[name] = f"nvme,serial={hardware.DRIVES[name]}"
    disks = [
        qemu.Disk(name, folder / f"{name}.qcow2", device, "qcow2", keeps_writes=True)
        for name, device in devices.items()
    ]
    return qemu.Machine(NAME, disks=tuple(disks))
