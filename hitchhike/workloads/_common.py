"""The parameters that every workload has: the kernel, the host's settings, pinning and filling.

Each is a column only if the experiment names it. A workload's own parameter hides one of these.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from hitchhike.model.trial import Cell, Needs
from hitchhike.model.units import parse_cpus
from hitchhike.workloads._types import Count, Duration, Index, Switch, one_of

DRIVE_SETTINGS = (
    *("scheduler", "nomerges", "nr_requests", "rq_affinity", "iostats"),
    *("max_sectors_kb", "wbt_lat_usec"),
)
HOST_SETTINGS = (*DRIVE_SETTINGS, "governor", "smt")
IOMMU_MODES = ("off", "lazy", "strict", "passthrough")


def _cpus(value: str) -> str:
    if value.lower() != "auto":
        parse_cpus(value)
    return "".join(value.lower().split())


def _positive(seconds: float) -> float:
    if not seconds:
        raise ValueError("no trial ends in no time\nWrite it like 10m.")
    return seconds


Word = Annotated[str, AfterValidator(str.lower)]


class Params(BaseModel):
    kernel: Word | None = None
    iommu: Annotated[str, one_of("iommu", IOMMU_MODES)] | None = None
    auto_merge: Switch | None = None
    cpus: Annotated[str, AfterValidator(_cpus)] | None = None
    timeout: Annotated[Duration, AfterValidator(_positive)] | None = None
    fill: Switch | None = None
    precondition: Switch | None = None
    scheduler: Word | None = None
    nomerges: Index | None = None
    nr_requests: Count | None = None
    rq_affinity: Index | None = None
    iostats: Switch | None = None
    max_sectors_kb: Count | None = None
    wbt_lat_usec: Index | None = None
    governor: Word | None = None
    smt: Switch | None = None


def resolve(given: Cell, own: Needs) -> Cell:
    """Blank what does not apply to a cell whose workload has these needs."""
    cell = dict(given)
    if own.auto_merge and "auto_merge" in cell:
        cell["auto_merge"] = None
    if cell.get("precondition") and cell.get("fill") is False:
        raise ValueError("precondition fills the drive, and fill is false\nRemove one.")
    if not own.storage.devices or own.storage.driver != "kernel":
        cell |= {name: None for name in DRIVE_SETTINGS if name in cell}
    if not own.storage.devices:
        cell |= {name: None for name in ("fill", "precondition") if name in cell}
    return cell


def needs(cell: Cell, names: Collection[str], own: Needs) -> Needs:
    """Add what those of these parameters that a cell has ask for."""
    given = {name: cell[name] for name in names if cell.get(name) is not None}
    if not given:
        return own
    changes: dict[str, Any] = {
        "kernel": given.get("kernel"),
        "iommu": given.get("iommu"),
        "traced": given.get("traced", False),
        "deadline": given.get("timeout", own.deadline),
        "settings": tuple((name, _text(given[name])) for name in HOST_SETTINGS if name in given),
    }
    if given.get("auto_merge"):
        changes |= {"auto_merge": True, "series": True}
    if given.get("precondition") or given.get("fill") is False:
        fill = "steady" if given.get("precondition") else "never"
        changes["storage"] = replace(own.storage, fill=fill)  # type: ignore[arg-type]
    if pin := given.get("cpus"):
        threads = cell.get("threads")
        changes |= {"pin": pin, "threads": threads if isinstance(threads, int) else own.threads}
        changes["cpus"] = own.cpus if pin == "auto" else max(own.cpus, parse_cpus(pin)[-1] + 1)
    return replace(own, **changes)


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)
