"""What the controller and a host's agent leave each other, as JSON files."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from hitchhike.model import files
from hitchhike.model.errors import InputError

UNIT = "hitchhike-run.service"
RECEIPT = "detached.json"
CRASHED = "crashed"
"""In the host's folder, if an agent that is no service has ended with an error."""


def removal(folder: str) -> str:
    """Return the line that removes the service, if it is still that of the run in this folder."""
    unit = f"/etc/systemd/system/{UNIT}"
    remove = (
        f"systemctl --quiet --no-reload disable {UNIT}; rm -f {unit} {Path(folder).parent}/owner"
    )
    return f"if grep -qsF {folder} {unit}; then {remove}; systemctl daemon-reload; fi"


@dataclass
class Receipt:
    """In the controller's directory, until all is fetched."""

    inventory: str | None = None
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each host's `folder`, and its `runs` within the controller's directory."""

    @classmethod
    def read(cls, top: Path) -> Self:
        path = top / RECEIPT
        try:
            return cls(**json.loads(path.read_bytes())) if path.is_file() else cls()
        except (ValueError, TypeError) as error:
            raise InputError(f"damaged: {error}", "Restore it.", place=str(path)) from None

    def save(self, top: Path) -> None:
        if self.hosts:
            files.write(top / RECEIPT, json.dumps(asdict(self), indent=2))
        else:
            (top / RECEIPT).unlink()


@dataclass(frozen=True)
class Order:
    """What to do, in order.json."""

    owner: str
    host: dict[str, Any]
    """The name, prefix, devices and variables of its HostSpec."""
    terms: dict[str, Any]
    """The guard's."""
    runs: list[dict[str, Any]]
    """For each folder of runs/: what is `staged`, the `kernels` by name, built or failed, and
    whether it `retries` the trials that did not succeed before."""
    began_on: str
    """The release of the kernel to end on."""
    until: float | None
    """The time of day after which no trial should end."""
    service: bool


@dataclass
class State:
    """How far the agent is, in state.json."""

    phase: Literal["starting", "running", "finished", "cancelled", "failed"] = "starting"
    ending: Literal["finished", "cancelled", "failed"] | None = None
    """The phase that comes once the host is back on its own kernel."""
    error: str | None = None
    pid: int | None = None
    tried: dict[str, int] = field(default_factory=dict)
    """For each kernel, the trials that were on record when it was last booted."""
    failed: list[str] = field(default_factory=list)
    """The kernels that are not to be booted again."""
    starts: list[int] = field(default_factory=list)
    """The trials on record at each of the last starts."""
    written: list[str] = field(default_factory=list)
    """The identities of the drives that the guard has let us take over."""

    @property
    def over(self) -> bool:
        return self.phase not in ("starting", "running")

    def save(self, folder: Path) -> None:
        files.write(folder / "state.json", json.dumps(asdict(self)))
