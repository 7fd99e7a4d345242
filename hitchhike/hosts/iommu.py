"""The IOMMU mode that is in force, which the kernel's arguments and configuration only hint at."""

from collections import Counter
from collections.abc import Collection

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host

# By the type of an IOMMU group. Groups of other types are not the kernel's to map for.
_MODES = {"none": "off", "DMA-FQ": "lazy", "DMA": "strict", "identity": "passthrough"}
KERNEL_ARGUMENTS = {
    "off": "intel_iommu=off amd_iommu=off",
    "lazy": "intel_iommu=on iommu.passthrough=0 iommu.strict=0",
    "strict": "intel_iommu=on iommu.passthrough=0 iommu.strict=1",
    "passthrough": "intel_iommu=on iommu.passthrough=1",
}
"""What boots Linux in each mode."""


def mode(host: Host, drives: Collection[Drive]) -> str:
    """Return the drives' mode, or their modes with commas between if they differ.

    Where no drive is on the PCI bus, it is the mode that most of the host's devices have.
    """
    if found := {_MODES[d.iommu_type] for d in drives if d.iommu_type in _MODES}:
        return ",".join(sorted(found))
    types = Counter(kind for kind in host.facts.iommu_types if kind in _MODES)
    return _MODES[types.most_common(1)[0][0]] if types else "off"
