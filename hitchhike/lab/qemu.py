"""QEMU's command line, and starting it. Every VM, of the lab or of a test, is made here."""

import ctypes
import errno
import os
import re
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hitchhike.builds import system
from hitchhike.hosts import iommu
from hitchhike.model import progress
from hitchhike.model.drive_models import Figures
from hitchhike.model.units import GIB, MIB

PROGRAM = "qemu-system-x86_64"
BARE = ("-nodefaults", "-no-user-config", "-display", "none")
COUNTING = "shift=0,sleep=on"
"""The clock on which one busy nanosecond is one instruction."""
MODELLING = "shift=0,exact=on"
"""The same in our own QEMU, where no timer fires late and the speed can be set."""

_KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1",
    # A busy controller makes the guest doubt its TSC and its timer interrupt. The clocks that it
    # would fall back on cost hundreds of instructions more per reading.
    "tsc=reliable no_timer_check",
)


@dataclass(frozen=True)
class Disk:
    name: str
    image: Path
    device: str = "virtio-blk-pci"
    format: str = "raw"
    keeps_writes: bool = False


@dataclass(frozen=True)
class Machine:
    name: str
    kernel: Path | None = None
    """With none, the firmware boots from a disk."""
    initrd: Path | None = None
    arguments: tuple[str, ...] = ()
    """For the kernel."""
    disks: tuple[Disk, ...] = ()
    cpus: int = 1
    memory: int = GIB
    iommu: str = "off"
    icount: str | None = None
    """The value of -icount, for a clock that follows the instructions of one CPU."""
    cpu_speed: float | None = None
    """With `MODELLING`, the instructions per nanosecond once it has booted."""
    emulated: bool = False
    """Whether to do without KVM, where there is one."""
    plugin: str | None = None
    """The value of -plugin, from `profiler.option`."""
    console: str = "stdio"
    program: str = PROGRAM
    more: tuple[str, ...] = ()
    """Further words for QEMU."""


def version(program: str = PROGRAM) -> str:
    return system.output([program, "--version"]).splitlines()[0]


def modelled(drive: Figures, seed: int) -> dict[str, int]:
    """Return the properties that give an NVMe controller of our own QEMU these figures."""
    return {
        "model-link-ns": drive.link,
        "model-bandwidth": drive.bandwidth,
        "model-media-ns": drive.latency,
        "model-spread-ns": drive.spread,
        "model-channels": drive.channels,
        "model-cores": drive.cores,
        "model-step-ns": drive.step,
        "model-instruction-ps": round(1e6 / drive.core_speed) if drive.core_speed else 0,
        "model-seed": seed % 2**32,
    }


def escaped(value: object) -> str:
    """Return a value as it must stand among an option's others."""
    return str(value).replace(",", ",,")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def command(machine: Machine, ssh_port: int | None = None) -> list[str]:
    """Return the command that boots a machine. It ends when the guest reboots or panics."""
    words = [machine.program, "-machine", "q35", "-m", f"{machine.memory // MIB}M", *BARE]
    words += ["-name", f"hitchhike-{machine.name},debug-threads=on", "-no-reboot"]
    words += [*_processor(machine), "-serial", machine.console]
    if machine.program != PROGRAM:  # It comes without firmware.
        folders = system.output([PROGRAM, "-L", "help"]).splitlines()
        words += [word for folder in folders for word in ("-L", folder)]
    if machine.plugin:
        words += ["-plugin", machine.plugin]
    arguments = [*_KERNEL_ARGUMENTS, f"nr_cpus={machine.cpus}", *machine.arguments]
    if machine.iommu != "off":
        words += ["-device", "intel-iommu"]  # It translates only for the devices that follow it.
        arguments.append(iommu.KERNEL_ARGUMENTS[machine.iommu])
    if machine.kernel:
        words += ["-kernel", str(machine.kernel), "-append", " ".join(arguments)]
    if machine.initrd:
        words += ["-initrd", str(machine.initrd)]
    if ssh_port:
        forward = f"hostfwd=tcp:127.0.0.1:{ssh_port}-:22"
        words += ["-device", "virtio-rng-pci"]
        words += ["-netdev", f"user,id=net,restrict=on,ipv6=off,{forward}"]
        words += ["-device", "virtio-net-pci,netdev=net,romfile="]
    for disk in machine.disks:
        words += _disk(disk)
    return [*words, *machine.more]


def start(
    words: Sequence[str], log: Path, *, tied: bool = True, pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start a command from `command`. If it is tied, it ends when the calling thread does."""
    progress.command(words)
    with log.open("ab") as output:
        return subprocess.Popen(
            system.tied(words, "KILL") if tied else words,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=pass_fds,
            start_new_session=True,  # So that Ctrl-C leaves us a guest to clean up in.
        )


def ran_stale_code(machine: Machine, console: str) -> bool:
    """Return whether a boot died of QEMU's own fault, so that another is worth a try.

    With several CPUs, QEMU 7.2 now and then seems to run code that was just patched away.
    """
    return machine.cpus > 1 and "Oops: int3" in console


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


def _processor(machine: Machine) -> list[str]:
    # Without ERMS the kernel copies by words, not with a `rep movsb` that counts once per byte.
    accelerator, model = "tcg", "max,-erms"
    if machine.icount:
        return ["-accel", accelerator, "-smp", "1", "-cpu", model, "-icount", machine.icount]
    if machine.plugin:  # Under KVM it would see no instruction, and it takes no locks.
        accelerator = "tcg,thread=single"
    elif not machine.emulated and _has_kvm():
        accelerator, model = "kvm", "host"
    # Before 8.1, QEMU drops the memory barriers of a machine that can have only one CPU. Its I/O
    # thread can then miss NVMe's shadow doorbell, and the reads time out. nr_cpus hides the spare.
    cpus = f"{machine.cpus},maxcpus={max(2, machine.cpus)}"
    return ["-accel", accelerator, "-smp", cpus, "-cpu", model]


def _disk(disk: Disk) -> list[str]:
    options = [f"id={disk.name}", "if=none", f"format={disk.format}", f"file={escaped(disk.image)}"]
    # snapshot=on keeps writes in a file that QEMU unlinks at once, so no crash can leave it.
    options.append("cache=unsafe" if disk.keeps_writes else "snapshot=on")
    if _has_io_uring():
        options.append("aio=io_uring")  # Serves a cached read inline, and wakes no thread for it.
    return ["-drive", ",".join(options), "-device", f"{disk.device},drive={disk.name}"]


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
