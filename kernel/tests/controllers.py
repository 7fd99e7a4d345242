"""Things to do to an NVMe controller. Each takes a disk that the controller serves."""

from contextlib import contextmanager

DRIVER = "/sys/bus/pci/drivers/nvme"
QUEUE_DEPTH = "/sys/module/nvme/parameters/io_queue_depth"
POLL_QUEUES = "/sys/module/nvme/parameters/poll_queues"
IO_TIMEOUT = "/sys/module/nvme_core/parameters/io_timeout"


def reset(vm, disk):
    vm.run(f"echo 1 >{disk.controller}/reset_controller")


def wait_until_live(vm, disk):
    vm.wait_until(f"grep -q live {disk.controller}/state")


def pci_address(vm, disk):
    return vm.run(f"readlink -f {disk.pci}").rpartition("/")[2]


@contextmanager
def unbound(vm, disk, *others):
    """Take the driver away, and yield the device's folder. Then find these disks again."""
    address = pci_address(vm, disk)
    vm.run(f"echo {address} >{DRIVER}/unbind")
    yield f"/sys/bus/pci/devices/{address}"
    vm.run(f"echo {address} >{DRIVER}/bind")
    vm.find(disk, *others)


@contextmanager
def removed(vm, disk, *others):
    """Take the device off the bus. Then find these disks again."""
    vm.run(f"echo 1 >{disk.pci}/remove")
    yield
    vm.run("echo 1 >/sys/bus/pci/rescan")
    vm.find(disk, *others)


def rebind(vm, *disks):
    with unbound(vm, *disks):
        pass


def rebind_with(vm, parameter, value, *disks):
    """Give a controller another module parameter until the test ends. It is cheaper than a boot."""
    vm.afterwards(rebind, vm, *disks)
    vm.set(parameter, value)
    rebind(vm, *disks)


def limit_tags(vm, tags, *disks):
    rebind_with(vm, QUEUE_DEPTH, tags + 1, *disks)


def _read_config(vm, disk):
    return bytes.fromhex(vm.run(f"od -An -v -tx1 -N256 {disk.pci}/config"))


def _write_config(vm, disk, offset, byte):
    vm.run(f"printf '\\{byte:03o}' | dd of={disk.pci}/config bs=1 seek={offset} conv=notrunc")


def stop_bus_mastering(vm, disk):
    """Without the driver's knowledge. The controller can then fetch no command."""
    _write_config(vm, disk, 4, _read_config(vm, disk)[4] & ~0x04)


@contextmanager
def interrupts_masked(vm, disk):
    """Without the driver's knowledge. All that it sends then stays in flight."""
    config = _read_config(vm, disk)
    capability = config[0x34]
    while config[capability] != 0x11:  # MSI-X
        capability = config[capability + 1]
    control = capability + 3
    _write_config(vm, disk, control, config[control] | 0x40)
    yield
    _write_config(vm, disk, control, config[control])
