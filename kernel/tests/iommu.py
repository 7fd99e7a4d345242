"""A machine with an IOMMU, and a drive under each kind of domain."""

import uuid

import drives
from controllers import unbound
from drives import MIB, namespace
from rigs import Rig

LAZY, ALSO_LAZY = namespace("lazy"), namespace("lazy2")
STRICT, PASSTHROUGH, UNTRUSTED = namespace("strict"), namespace("pt"), namespace("untrusted")
DOMAINS = {LAZY: "DMA-FQ", ALSO_LAZY: "DMA-FQ", STRICT: "DMA", PASSTHROUGH: "identity"}

# Each of those drives fails reads of BAD. Random reads keep below it.
GOOD, BAD = 16 * MIB, 24 * MIB

PORT_SLOT = 0x10


def _aml_block(opcode, body):
    length = len(body) + 2
    return opcode + bytes([0x40 | length & 0xF, length >> 4]) + body


def _aml_package(*elements):
    return _aml_block(b"\x12", bytes([len(elements)]) + b"".join(elements))


def _external_port_table():
    """Return an SSDT's body that marks a root port as firmware marks a Thunderbolt port."""
    guid = uuid.UUID("efcc06cc-73ac-4bc3-bff0-76143807c389").bytes_le
    flag = _aml_package(b"\x0dExternalFacingPort\0", b"\x01")
    dsd = b"\x08_DSD" + _aml_package(_aml_block(b"\x11", b"\x0a\x10" + guid), _aml_package(flag))
    # QEMU names a device after its slot and function.
    port = f"S{PORT_SLOT << 3:02X}_".encode()
    return _aml_block(b"\x10", b"\\\x2f\x03_SB_PCI0" + port + dsd)


def _devices(folder):
    table = folder / "external.aml"
    table.write_bytes(_external_port_table())
    devices = ["-device", "intel-iommu", "-acpitable", f"sig=SSDT,data={table}"]
    devices += ["-device", f"pcie-root-port,id=external,chassis=1,addr={PORT_SLOT:#x}"]
    for disk in (*DOMAINS, UNTRUSTED):
        bus = "bus=external" if disk == UNTRUSTED else "bus=pcie.0"
        devices += drives.nvme(disk, drives.stamped(folder / f"{disk.name}.img"), bus, bad=[BAD])
    return devices


def domain(vm, disk):
    return vm.run(f"cat {disk.pci}/iommu_group/type")


def set_domain(vm, disk, kind):
    with unbound(vm, disk) as device:
        vm.run(f"echo {kind} >{device}/iommu_group/type")


def _prepare(vm):
    for disk, kind in DOMAINS.items():
        if domain(vm, disk) != kind:
            set_domain(vm, disk, kind)


# iommu=soft keeps the bounce pool that a larger machine has anyway. An untrusted drive needs it.
IOMMU = Rig(_devices, (*DOMAINS, UNTRUSTED), "intel_iommu=on iommu.strict=0 iommu=soft", _prepare)
