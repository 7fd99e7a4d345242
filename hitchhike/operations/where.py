"""Where a run happens."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from hitchhike.hosts import inventory as inventories
from hitchhike.hosts.guard import Confirm
from hitchhike.hosts.inventory import HostSpec
from hitchhike.model.errors import InputError


@dataclass(frozen=True)
class Where:
    """By default, on a lab VM of the run's own."""

    inventory: Path | None = None
    limit: str | None = None
    local: bool = False
    shard: bool = False
    confirm: Confirm | None = None
    """Asked before a drive with someone else's data is erased. Without it, that is refused."""
    become_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.inventory and self.local:
            raise InputError("--local and -i both choose hosts", "Give one of them.")
        if self.limit and not self.inventory:
            raise InputError("--limit chooses among an inventory's hosts", "Add -i INVENTORY.")
        if self.shard and not self.inventory:
            raise InputError("--shard divides among an inventory's hosts", "Add -i INVENTORY.")

    @property
    def own_lab(self) -> bool:
        return not (self.inventory or self.local)

    def specs(self) -> list[HostSpec]:
        """Return the hosts. The run's own lab VM is not among them, as it does not exist yet."""
        if self.inventory:
            return inventories.load(self.inventory, self.limit, self.become_password)
        if self.local:
            return [replace(inventories.LOCALHOST, become_password=self.become_password)]
        return []

    def check_outlives_us(self) -> None:
        if self.own_lab:
            lab = "hitchhike lab up; hitchhike lab inventory > lab.yaml"
            raise InputError(
                "--detach needs a host that outlives this command",
                f"Add -i INVENTORY. For the lab: {lab}",
            )


LAB = Where()
