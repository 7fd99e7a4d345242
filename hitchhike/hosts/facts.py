"""What is known of a host for one boot, from scripts/facts.sh."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from hitchhike.model.units import parse_cpus


@dataclass(frozen=True)
class Facts:
    """One that the host does not have is None, false or empty."""

    system: str
    """Such as `Linux x86_64`."""
    distribution: str | None
    hostname: str
    boot_id: str
    systemd: bool

    kernel: str
    """The release and the build, as `uname -rv` has them."""
    version: str
    """The line in /proc/version."""
    cmdline: str | None
    series: bool
    auto_merge: bool
    holds: bool
    premap: bool
    """Whether the kernel has our series, and each of its two sysctls."""
    iommu_types: list[str]

    cpu: str | None
    cpus: list[int]
    """Those that are online, and that we may use."""
    memory_kib: int
    governor: str | None
    governors: list[str]
    smt: str | None

    user: str
    is_root: bool
    home: str
    connection: list[str]
    """The addresses of both ends of SSH's connection."""
    locks: str
    """The folder of our lock files."""

    provisioned: str | None
    """The release of the kernel that `provision` made the default."""
    detached: str | None
    """The detached run that holds the host."""
    held: str | None
    """Who has rebooted the host, and has yet to take its lock again."""
    tools: dict[str, str]
    """The paths of our installed programs and libraries, by their names in `Needs`."""
    tools_method: str | None
    programs: dict[str, str]
    """The paths of fio, dmsetup and mdadm on the PATH."""

    @property
    def release(self) -> str:
        return self.kernel.split()[0]

    @property
    def switches_smt(self) -> bool:
        return self.smt in ("on", "off")

    @classmethod
    def parse(cls, said: Mapping[str, str]) -> Self:
        # The mask also has CPUs that are offline, as SMT's siblings may be.
        online = parse_cpus(said.get("online_cpus", said["allowed_cpus"]))
        return cls(
            system=said["system"],
            distribution=said.get("distribution"),
            hostname=said.get("hostname", ""),
            boot_id=said.get("boot_id", ""),
            systemd="systemd" in said,
            kernel=said["kernel"],
            version=said["version"],
            cmdline=said.get("cmdline"),
            series="series" in said,
            auto_merge="auto_merge" in said,
            holds="holds" in said,
            premap="premap" in said,
            iommu_types=said.get("iommu_types", "").split(),
            cpu=said.get("cpu"),
            cpus=[cpu for cpu in parse_cpus(said["allowed_cpus"]) if cpu in online],
            memory_kib=int(said["memory_kib"]),
            governor=said.get("governor"),
            governors=said.get("governors", "").split(),
            smt=said.get("smt"),
            user=said["user"],
            is_root=said["uid"] == "0",
            home=said.get("home", ""),
            connection=said.get("connection", "").split()[::2],
            locks=said.get("locks", ""),
            provisioned=said.get("provisioned"),
            detached=said.get("detached"),
            held=said.get("held"),
            tools=_starting("tool_", said),
            tools_method=said.get("tools_method"),
            programs=_starting("path_", said),
        )


def _starting(start: str, said: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(start): said[name] for name in said if name.startswith(start)}
