"""The lab machine as a QEMU command line."""

import ctypes
import errno
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hitchhike.builds import kernel, system
from hitchhike.hosts import iommu
from hitchhike.hosts.host import LAB_MARK
from hitchhike.lab import images
from hitchhike.model.units import GIB, MIB

DRIVES = {"ssd0": "HITCHHIKE-SSD0", "ssd1": "HITCHHIKE-SSD1"}
"""Each drive's name in the inventory, and its serial number."""

MEMORY = 1 * GIB
MOST_MEMORY, MOST_CPUS = 4 * GIB, 8
"""How far a run may enlarge its machine."""

_KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1",
    "root=/dev/vda rootfstype=ext4 rw init=/usr/sbin/lab-init",
    "ip=10.0.2.15::10.0.2.2:255.255.255.0:lab:eth0:off",
    "nvme.poll_queues=1",
    # A busy controller makes the guest doubt its TSC and its timer interrupt. The clocks that it
    # would fall back on cost hundreds of instructions more a reading.
    "tsc=reliable no_timer_check",
    LAB_MARK,
)


@dataclass(frozen=True)
class Machine:
    kernel: Path
    root: Path
    tools: Path
    drive: Path
    counted: bool = False
    cpus: int = 1
    memory: int = MEMORY
    tracers: Path | None = None
    iommu: str = "off"
    plugin: str | None = None
    """The value of -plugin, from `profiler.option`."""


def build(
    image: Path | str = "lab", *, counted: bool = False, cpus: int = 1, tools: Collection[str] = ()
) -> Machine:
    """Build what is missing of a machine that boots a kernel flavor, or a given bzImage."""
    system.require("sources", "apps", "lab")
    path = image if isinstance(image, Path) else kernel.build(image)
    return Machine(path, images.root(), images.tools(*tools), images.drive(), counted, cpus)


def _has_kvm() -> bool:
    """Return whether KVM works. Some sandboxes have /dev/kvm on a CPU that cannot use it."""
    if not re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
        return False
    try:
        os.close(os.open("/dev/kvm", os.O_RDWR))
    except OSError:
        return False
    return True


def _has_io_uring() -> bool:
    """Return whether this machine allows io_uring. Containers and some distributions do not."""
    io_uring_setup = 425
    ctypes.CDLL(None, use_errno=True).syscall(io_uring_setup, 1, None)
    return ctypes.get_errno() == errno.EFAULT


def _processor(machine: Machine) -> list[str]:
    if machine.counted:
        # One busy nanosecond is then one instruction. Without ERMS the kernel copies by words,
        # not with a `rep movsb` that would count once a byte.
        return ["-accel", "tcg", "-smp", "1", "-cpu", "max,-erms", "-icount", "shift=0,sleep=on"]
    accelerator, model = ("kvm", "host") if _has_kvm() else ("tcg", "max,-erms")
    if machine.plugin:  # Under KVM it would see no instruction, and it takes no locks.
        accelerator, model = "tcg,thread=single", "max,-erms"
    # Before 8.1, QEMU drops the memory barriers of a machine that can have only one CPU. Its I/O
    # thread can then miss NVMe's shadow doorbell, and the reads time out. nr_cpus hides the spare.
    cpus = f"{machine.cpus},maxcpus={max(2, machine.cpus)}"
    return ["-accel", accelerator, "-smp", cpus, "-cpu", model]


def _drive(name: str, image: Path, device: str) -> list[str]:
    # snapshot=on keeps writes in a file that QEMU unlinks at once, so no crash can leave it.
    drive = f"id={name},if=none,format=raw,snapshot=on,file={str(image).replace(',', ',,')}"
    # Serves a cached read inline, where the default would wake a thread for it.
    drive += ",aio=io_uring" * _has_io_uring()
    return ["-drive", drive, "-device", f"{device},drive={name}"]


def command(machine: Machine, port: int) -> list[str]:
    """Return the command that boots the machine, with its console on stdout."""
    words = ["qemu-system-x86_64", "-machine", "q35", "-m", f"{machine.memory // MIB}M"]
    words += _processor(machine)
    if machine.plugin:
        words += ["-plugin", machine.plugin]
    words += ["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
    words += ["-name", "hitchhike-lab,debug-threads=on"]
    arguments = [*_KERNEL_ARGUMENTS, f"nr_cpus={machine.cpus}"]
    if machine.iommu != "off":
        words += ["-device", "intel-iommu"]  # It translates only for the devices that follow it.
        arguments.append(iommu.KERNEL_ARGUMENTS[machine.iommu])
    words += ["-serial", "stdio", "-device", "virtio-rng-pci"]
    words += ["-kernel", str(machine.kernel), "-append", " ".join(arguments)]
    words += ["-netdev", f"user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22"]
    words += ["-device", "virtio-net-pci,netdev=net,romfile="]
    words += _drive("root", machine.root / "root.ext2", "virtio-blk-pci")
    words += _drive("tools", machine.tools, "virtio-blk-pci")
    for name, serial in DRIVES.items():
        words += _drive(name, machine.drive, f"nvme,serial={serial}")
    if machine.tracers:
        words += _drive("tracers", machine.tracers, "virtio-blk-pci")
    return words


def put_drives_first(pid: int) -> None:
    """Let the guest run only while QEMU has no I/O to serve, so that its drives answer at once.

    Otherwise a polling engine's count is mostly its spinning, and every engine's depends on how
    the controller's load happens to split completions among interrupts.
    """
    cpus = sorted(os.sched_getaffinity(0))
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # Worker threads come and go.
            os.sched_setaffinity(int(thread.name), {cpus[pid % len(cpus)]})
            if "TCG" in (thread / "comm").read_text():
                os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
