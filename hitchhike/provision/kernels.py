"""More kernels for a provisioned host, beside its default."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.plan import Kernel
from hitchhike.provision import playbooks


def install(inventory: Path, spec: HostSpec, kernel: Kernel, spared: Sequence[str] = ()) -> str:
    """Build and install a kernel unless the host has it, and return its `uname -r`.

    It shares the provisioned kernel's source and configuration. Nothing reboots. Where room is
    short, other variants are removed, but for the `spared` releases.
    """
    title = f"Installing a kernel on {spec.name}"
    variables = {"kernel_variant": asdict(kernel), "kernel_spared": list(spared)}
    outcome = playbooks.run("variant", inventory, [spec], title, variables=variables)[spec.name]
    if outcome.error:
        raise outcome.error
    return outcome.release
