"""More kernels for a provisioned host, beside its default."""

from dataclasses import asdict
from pathlib import Path

from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.plan import Kernel
from hitchhike.provision import playbooks


def install(inventory: Path, spec: HostSpec, kernel: Kernel) -> str:
    """Build and install a kernel unless the host has it, and return its `uname -r`.

    It shares the provisioned kernel's source and configuration. Nothing reboots.
    """
    title = f"Installing a kernel on {spec.name}"
    variables = {"kernel_variant": asdict(kernel)}
    outcome = playbooks.run("variant", inventory, [spec], title, variables=variables)[spec.name]
    if outcome.error:
        raise outcome.error
    return outcome.release
