"""The parameters that every workload has: the boot, the host's settings, pinning and storage.

Each is a column only if the experiment names it. A workload's own parameter hides one of these.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator

from hitchhike.hosts.iommu import KERNEL_ARGUMENTS
from hitchhike.model import drive_models
from hitchhike.model.drive_models import Model
from hitchhike.model.engines import HOLD
from hitchhike.model.trial import DRIVE_SETTINGS, HOST_SETTINGS, Cell, Needs, Storage
from hitchhike.model.units import format_size, parse_count, parse_cpus
from hitchhike.workloads._types import Count, Duration, Index, Switch, bounded, one_of, switch_or

VOLUMES = ("none", "linear", "stripe", "raid0")
_LEAST_EXTENT = 4096
_MOST_HOLD_US = 1_000_000
# For estimates and deadlines only: the instructions that QEMU runs in a real nanosecond.
_EMULATION_SPEED = 0.02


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
    iommu: Annotated[str, one_of("iommu", KERNEL_ARGUMENTS)] | None = None
    drive_model: Annotated[str, BeforeValidator(drive_models.canonical)] | None = None
    cpu_speed: Annotated[float, BeforeValidator(drive_models.parse_cpu_speed)] | None = None
    auto_merge: Annotated[bool | str, switch_or(HOLD, "way of merging")] | None = None
    hold_us: Annotated[int, bounded(parse_count, _MOST_HOLD_US)] | None = None
    premap: Switch | None = None
    volume: Annotated[str, one_of("volume", VOLUMES)] | None = None
    extents: Count | None = None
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


def has_volume(cell: Cell) -> bool:
    return cell.get("volume") not in (None, "none")


def resolve(given: Cell, own: Needs) -> Cell:
    """Blank what does not apply to a cell whose workload has these needs."""
    cell = dict(given)
    fast_path = own.series or cell.get("auto_merge")
    if "premap" in cell and own.registered is not None and not (own.registered and fast_path):
        cell["premap"] = None
    if has_volume(cell):
        _check_volume(cell["volume"], own.storage)
    if cell.get("extents"):
        cell["extents"] = _extents(cell["extents"], own.storage)
    if cell.get("auto_merge") != HOLD:
        if own.auto_merge and "auto_merge" in cell:
            cell["auto_merge"] = None
        if "hold_us" in cell:
            cell["hold_us"] = None
    if cell.get("precondition") and cell.get("fill") is False:
        raise ValueError("precondition fills the drive, and fill is false\nRemove one.")
    if not own.storage.devices or own.storage.driver != "kernel":
        cell |= {name: None for name in DRIVE_SETTINGS if name in cell}
    if not own.storage.devices:
        cell |= {name: None for name in ("fill", "precondition") if name in cell}
    return cell


def _check_volume(kind: str, storage: Storage) -> None:
    if not storage.devices:
        raise ValueError(
            f"volume: {kind} is made of drives, and none is named\nSet device, and no directory."
        )
    if kind != "linear" and len(storage.devices) < 2:
        raise ValueError(
            f"volume: {kind} needs two drives or more, and device is only {storage.devices[0]}\n"
            "Write it like `device: [ssd0, ssd1]`, or use `volume: linear`."
        )


def _extents(count: int, storage: Storage) -> int | None:
    """Return the count, or None if the runner writes no file for this storage."""
    if storage.dataset or not (storage.directory or storage.filesystem != "none"):
        return None
    if count * _LEAST_EXTENT > (size := storage.size or 0):
        raise ValueError(
            f"a file of {format_size(size)} has room for {size // _LEAST_EXTENT} extents, "
            f"not {count}\nLower extents, or raise size."
        )
    return count


def _refusal(kind: str, own: Needs) -> str | None:
    if own.generic or own.storage.driver != "kernel":
        return "needs a raw drive, not a volume\nLeave out volume."
    if own.poll_queues and kind == "raid0":
        return "polls, which md does not support\nUse `volume: stripe`."
    return None


def needs(cell: Cell, names: Collection[str], own: Needs) -> Needs:
    """Add what those of these parameters that a cell has ask for."""
    given = {name: cell[name] for name in cell.keys() & names if cell[name] is not None}
    if not given:
        return own
    changes: dict[str, Any] = {
        "kernel": given.get("kernel"),
        "iommu": given.get("iommu"),
        "premap": given.get("premap"),
        "traced": given.get("traced", False),
        "deadline": given.get("timeout", own.deadline),
        "settings": tuple((name, _text(given[name])) for name in HOST_SETTINGS if name in given),
    }
    if given.get("auto_merge"):
        changes |= {"auto_merge": given["auto_merge"], "hold_us": given.get("hold_us")}
        changes["series"] = True
    if chosen := {name: given[name] for name in Model._fields if name in given}:
        changes["model"] = model = Model(**chosen)
        if own.timed:  # Its seconds are modelled ones.
            changes |= {"seconds": own.seconds * model.cpu_speed / _EMULATION_SPEED, "timed": False}
    storage: dict[str, Any] = {"extents": given["extents"]} if "extents" in given else {}
    if given.get("precondition") or given.get("fill") is False:
        storage["fill"] = "steady" if given.get("precondition") else "never"
    if has_volume(given):
        storage["volume"] = given["volume"]
        changes["skip"] = own.skip or _refusal(given["volume"], own)
    if storage:
        changes["storage"] = replace(own.storage, **storage)
    if pin := given.get("cpus"):
        threads = cell.get("threads")
        threads = max(threads, own.threads) if isinstance(threads, int) else own.threads
        changes |= {"pin": pin, "threads": threads}
        changes["cpus"] = own.cpus if pin == "auto" else max(own.cpus, parse_cpus(pin)[-1] + 1)
    return replace(own, **changes)


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)
