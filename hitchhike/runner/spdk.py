"""Lending a drive to the user's own SPDK, and taking it back."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.runner import tools
from hitchhike.runner.settings import Held

_HUGE_PAGES = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
_PAGES = 1024


def obstacle(host: Host, drives: list[Drive]) -> str | None:
    paths = [tools.of_inventory(host, name) for name in ("spdk_plugin", "spdk_fio")]
    if not all(paths):
        return (
            "needs your own SPDK on the host\n"
            "Set hitchhike_spdk_plugin to its build/fio/spdk_nvme, "
            "and hitchhike_spdk_fio to the fio that it was built against."
        )
    for path in paths:
        if host.run(["test", "-f", str(path)], check=False).exit_code:
            return f"needs {path}, which {host.name} lacks\nCorrect the inventory."
    if not all(drive.pci for drive in drives):
        return (
            "takes a whole PCIe controller\nName a drive that is its controller's only namespace."
        )
    return None


@contextmanager
def lent(host: Host, drive: Drive) -> Iterator[str]:
    """Take a claimed drive from the kernel, and yield the plugin's name for it."""
    assert drive.pci
    rebind = shell.script(__file__, "rebind", drive.pci)
    group = shlex.quote(f"/sys/bus/pci/devices/{drive.pci}/iommu_group")
    isolated = not host.run(f"test -e {group}", check=False).exit_code
    memory = Held(host)
    pages = min(_PAGES, host.facts.memory_kib // 2048 // 4)
    try:
        if int(host.run(["cat", _HUGE_PAGES], check=False).stdout or 0) < pages:
            memory.set({_HUGE_PAGES: str(pages)})
        with host.undoing(f"give {drive.pci} back to the kernel", [*rebind, "nvme"], root=True):
            host.run([*rebind, "vfio-pci" if isolated else "uio_pci_generic"], root=True)
            yield f"trtype=PCIe traddr={drive.pci.replace(':', '.')} ns={drive.nsid}"
    finally:
        memory.release()
