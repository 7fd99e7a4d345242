"""Which of fio's engines does a cell's I/O, and with which options."""

from hitchhike.model.engines import ENGINES
from hitchhike.model.trial import Cell
from hitchhike.model.units import MIB
from hitchhike.workloads import _ring, _types
from hitchhike.workloads.fio import pass_through
from hitchhike.workloads.fio.job import names

# What fio's own engines need besides. A character device has no page cache, and refuses O_DIRECT.
_NATIVE_OPTIONS: dict[str, dict[str, object]] = {
    "io_uring_cmd": {"cmd_type": "nvme", "direct": 0},
    "spdk": {"thread": 1},
}
# The ring options that those engines have, by fio's names for them.
_RING_SWITCHES = {
    "fixedbufs": "registered_buffers",
    "registerfiles": "registered_files",
    "hipri": "iopoll",
    "sqthread_poll": "sqpoll",
    "force_async": "force_async",
}
_PINNING = frozenset(("cpus_allowed", "cpumask", "numa_cpu_nodes"))
# While a group's slowest read is out, its unit is held. So many times the depth keep a queue full.
_SPARE_UNITS = 8
_MOST_UNIT_BYTES = 256 * MIB


def grouped(cell: Cell) -> bool:
    return bool(cell["accounting"] == "grouped")


def refills(cell: Cell) -> bool:
    """Return whether a group's places are refilled before all of it has completed."""
    ordinary = grouped(cell) and not ENGINES[cell["engine"]].merges
    return ordinary and cell["reap"] is not None and cell["reap"] < _ring.group(cell)


def native(cell: Cell) -> bool:
    """Return whether one of fio's own engines does the I/O, and not ours."""
    return not grouped(cell) and ENGINES[cell["engine"]].fio is not None


def implied_ring(cell: Cell, passed: dict[str, object]) -> Cell:
    """Return the ring options that fio's own engine will have, whatever the cell leaves out."""
    if not native(cell):
        return {}
    ring: Cell = {name: bool(passed[x]) for x, name in _RING_SWITCHES.items() if x in passed}
    if "sqthread_poll_cpu" in passed and isinstance(passed["sqthread_poll_cpu"], int):
        ring["sqpoll_cpu"] = passed["sqthread_poll_cpu"]
    if ring.get("sqpoll", cell["sqpoll"]) and cell["registered_files"] is None:
        ring.setdefault("registered_files", True)
    return ring


def implied_batches(cell: Cell, passed: dict[str, object]) -> Cell:
    """Return the sizes that fio's own options give to submissions and waits."""
    depth = cell["depth"]
    sizes = {name: value for name, value in passed.items() if isinstance(value, int)}
    found: Cell = {}
    if "iodepth_batch" in sizes:
        most = min(sizes["iodepth_batch"] or depth, depth)
        if cell["merge"]:
            merge = min(most, cell["merge"])
            found |= {"merge": merge, "groups": -(-depth // merge)}
        elif ENGINES[cell["engine"]].batches:
            found["batch"] = most
    if "iodepth_batch_complete_min" in sizes:
        found["reap"] = sizes["iodepth_batch_complete_min"]
    if "iodepth_low" in sizes:
        reap = found.get("reap", cell["reap"])
        found["reap"] = max(depth - sizes["iodepth_low"], reap if isinstance(reap, int) else 1)
    return found


def check_options(cell: Cell, passed: dict[str, object]) -> None:
    """Raise ValueError if the cell's engine would not take an option."""
    if cell["engine"] == "spdk":
        return
    theirs = str(ENGINES[cell["engine"]].fio) if native(cell) else "hitchhike"
    lacking = (passed.keys() & names.OF_ENGINES) - names.BY_ENGINE.get(theirs, frozenset())
    if not native(cell) and passed.get("io_submit_mode") == "offload":
        lacking.add("io_submit_mode")
    if lacking:
        ours = _RING_SWITCHES.get(min(lacking))
        raise ValueError(
            f"{cell['engine']} runs on fio's engine {theirs}, which cannot take {min(lacking)}\n"
            f"{f'Set {ours} instead, or exclude' if ours else 'Exclude'} those cells."
        )


def refusal(cell: Cell) -> str | None:
    if cell["engine"] == "liburing":
        return "is a loop of the reads client\nUse `workload: reads`."
    if grouped(cell) and (cell["engine"] == "spdk" or len(_types.devices(cell)) > 1):
        return "cannot group its reads with spdk or over several drives\nUse per-read accounting."
    if cell.get("cpus") and (pins := sorted(pass_through.of(cell).keys() & _PINNING)):
        return f"is pinned by both cpus and fio's {pins[0]}\nKeep one."
    if not native(cell):
        return None
    remedy = "Use `workload: reads`, or `accounting: grouped`."
    if lacking := sorted(_ring.changes(cell).keys() & {"taskrun", "max_workers"}):
        return f"sets {lacking[0]}, which fio's own engine has no option for\n{remedy}"
    if cell["sqpoll"] and not cell["registered_files"]:
        return f"needs registered files for sqpoll in fio's own engine\n{remedy}"
    return None


def _engine(cell: Cell) -> dict[str, object]:
    engine = ENGINES[cell["engine"]]
    if native(cell):
        options = {"ioengine": engine.fio, **_NATIVE_OPTIONS.get(str(engine.fio), {})}
        options |= {x: 1 for x, name in _RING_SWITCHES.items() if cell[name]}
        if cell["sqpoll_cpu"] is not None:
            options["sqthread_poll_cpu"] = cell["sqpoll_cpu"]
        return options
    ours: dict[str, object] = {
        "ioengine": "hitchhike",
        "hitchhike_backend": engine.backend,
        "hitchhike_merge": cell["merge"],
        "hitchhike_ring": _ring.text(cell),
        "hitchhike_max_workers": cell["max_workers"],
    }
    return {name: value for name, value in ours.items() if value}


def options_of(cell: Cell) -> dict[str, object]:
    options, depth, group = _engine(cell), cell["depth"], _ring.group(cell)
    if grouped(cell):
        units = -(-depth // group)
        options |= {"hitchhike_bs": cell["bs"], "bs": group * cell["bs"]}
        options |= {"iodepth": units, "hitchhike_depth": depth}
        if refills(cell):
            room = max(units + 1, _MOST_UNIT_BYTES // (group * cell["bs"]))
            options |= {"iodepth": min(_SPARE_UNITS * units, room), "hitchhike_reap": cell["reap"]}
        elif (least := -(-(cell["reap"] or 1) // group)) > 1:
            options |= {"iodepth_batch_complete_min": least, "iodepth_batch_complete_max": units}
        return options
    if cell["bs"]:
        options["bs"] = cell["bs"]
    if ENGINES[cell["engine"]].synchronous:
        return options
    return options | {
        "iodepth": depth,
        "iodepth_batch_submit": group,
        "iodepth_batch_complete_min": cell["reap"],
        "iodepth_batch_complete_max": depth,
    }
