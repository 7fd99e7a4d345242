"""The `fio` workload: from a cell to fio's command line."""

from dataclasses import replace
from typing import Annotated

from hitchhike.model.engines import ENGINES
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site
from hitchhike.model.units import MIB
from hitchhike.workloads import _fio_output, _params, _pass_through, _ring, _types

_MODES = (
    *("randread", "read", "randwrite", "write", "randrw", "rw"),
    *("readwrite", "trim", "randtrim", "trimwrite", "randtrimwrite"),
)
_URING: dict[str, object] = {"ioengine": "io_uring"}
# A character device has no page cache, and refuses O_DIRECT.
_COMMANDS = {"ioengine": "io_uring_cmd", "cmd_type": "nvme", "direct": 0}
# The backends for which fio has an engine of its own.
_NATIVE: dict[str, dict[str, object]] = {
    "psync": {"ioengine": "psync"},
    "posix-aio": {"ioengine": "posixaio"},
    "libaio": {"ioengine": "libaio"},
    "io_uring": _URING,
    "io_uring-fixed": _URING,
    "io_uring-iopoll": _URING,
    "io_uring-sqpoll": _URING,
    "io_uring_cmd": _COMMANDS,
    "io_uring_cmd-iopoll": _COMMANDS,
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
# While a group's slowest read is out, its unit is held. So many times the depth keep a queue full.
_SPARE_UNITS = 8
_MOST_UNIT_BYTES = 256 * MIB


class Params(_ring.RingParams, _params.IoParams):
    rw: Annotated[str, _types.one_of("rw", _MODES)] = "randread"
    accounting: Annotated[str, _types.one_of("accounting", ("per-read", "grouped"))] = "per-read"


METRICS = ("iops", "read_clat_p99_us")
COUNTED = _ring.COUNTED
_DEFAULTS = Params().model_dump()


def option(name: str, text: str) -> tuple[str, object]:
    """Check an entry of the `fio` parameter, and return the parameter and value that it sets."""
    if name in ("rw", "readwrite"):
        # The `rw` column must tell the truth, and the guards go by it.
        mode, colon, step = text.lower().partition(":")
        return "rw", Params.model_validate({"rw": mode}).rw + colon + step
    return _pass_through.PREFIX + name, _pass_through.check(name, text)


def resolve(given: Cell) -> Cell:
    cell = _params.resolve(_DEFAULTS, given)
    cell = _ring.resolve(cell | _implied(cell))
    if _params.writes(cell) and (ENGINES[cell["engine"]].merges or _grouped(cell)):
        raise ValueError(
            f"rw: {cell['rw']} writes, but Hitchhike engines and grouped accounting only read\n"
            "Exclude those cells."
        )
    if _grouped(cell) and cell["rw"] != "randread" and cell["depth"] % _ring.group(cell):
        raise ValueError(
            "grouped sequential reads need whole groups\nMake depth a multiple of merge and batch."
        )
    if _grouped(cell) and cell["size"] and cell["size"] < _ring.group(cell) * cell["bs"]:
        raise ValueError(
            "size is less than one group of reads\nRaise it, or lower merge and batch."
        )
    if _refills(cell) and "verify" in _pass_through.of(cell):
        return cell | {"reap": _ring.group(cell)}  # Its data must stay in the unit's own buffer.
    return cell


def _grouped(cell: Cell) -> bool:
    return bool(cell["accounting"] == "grouped")


def _refills(cell: Cell) -> bool:
    """Return whether a group's places are refilled before all of it has completed."""
    ordinary = _grouped(cell) and not ENGINES[cell["engine"]].merges
    return ordinary and cell["reap"] is not None and cell["reap"] < _ring.group(cell)


def _native(cell: Cell) -> bool:
    """Return whether one of fio's own engines does the I/O, and not ours."""
    return not _grouped(cell) and ENGINES[cell["engine"]].backend in _NATIVE


def _implied(cell: Cell) -> Cell:
    """Return the ring options that fio's own engine will have, whatever the cell leaves out."""
    if not _native(cell):
        return {}
    passed = _pass_through.of(cell)
    ring: Cell = {name: bool(passed[x]) for x, name in _RING_SWITCHES.items() if x in passed}
    if "sqthread_poll_cpu" in passed and isinstance(passed["sqthread_poll_cpu"], int):
        ring["sqpoll_cpu"] = passed["sqthread_poll_cpu"]
    if (cell | ring)["sqpoll"] and cell["registered_files"] is None:
        ring.setdefault("registered_files", True)
    return ring


def _refusal(cell: Cell) -> str | None:
    if cell["engine"] == "liburing":
        return "is a loop of the reads client\nUse `workload: reads`."
    if _grouped(cell) and (cell["engine"] == "spdk" or len(_types.devices(cell)) > 1):
        return "cannot group its reads with spdk or over several drives\nUse per-read accounting."
    if not _native(cell):
        return None
    remedy = "Use `workload: reads`, or `accounting: grouped`."
    if lacking := sorted(_ring.changes(cell).keys() & {"taskrun", "max_workers"}):
        return f"sets {lacking[0]}, which fio's own engine has no option for\n{remedy}"
    if cell["sqpoll"] and not cell["registered_files"]:
        return f"needs registered files for sqpoll in fio's own engine\n{remedy}"
    return None


def needs(cell: Cell) -> Needs:
    # Only our build has our engine, and reads the kernel's counters over the measured window.
    any_build = _native(cell) and not ENGINES[cell["engine"]].needs_series
    found = _ring.needs(cell, _params.needs(cell, "fio", any_build=any_build))
    options = _pass_through.of(cell)
    if not (options or found.storage.writes or _refusal(cell)):
        return found
    storage = replace(
        found.storage,
        writes=found.storage.writes or not _pass_through.only_read(options),
        trims="trim" in cell["rw"] or _pass_through.may_unmap(options),
    )
    if storage.devices and storage.filesystem == "none" and _pass_through.move_range(options):
        storage = replace(storage, size=None)  # So that all of the drive is filled.
    return replace(found, storage=storage, skip=found.skip or _refusal(cell))


def command(cell: Cell, site: Site) -> list[str]:
    options: dict[str, object] = {
        "output-format": "json+",
        "eta": "never",
        "name": "trial",
        "filename": ":".join(path.replace(":", r"\:") for path in site.paths),
        "allow_file_create": 0,
        # Plain bytes, because fio reads GiB as 10^9.
        "size": (cell["size"] or site.size) * len(site.paths),
        "rw": cell["rw"],
        "direct": 1,
        "numjobs": cell["threads"],
        "group_reporting": 1,
        "norandommap": 1,
        "random_generator": "tausworthe64",
        "randseed": site.seed,
        "lat_percentiles": 1,
        "percentile_list": ":".join(map(str, _fio_output.PERCENTILES.values())),
        **_engine_options(cell),
    }
    if len(site.paths) > 1:
        # By default fio changes drive with each read, and only one drive's reads can be merged.
        options["file_service_type"] = f"roundrobin:{_ring.group(cell)}"
    if cell["ios"]:
        options["io_size"] = -(-cell["ios"] // cell["threads"]) * cell["bs"]
    else:
        options["time_based"] = 1
        options["runtime"] = f"{round(cell['runtime'] * 1000)}ms"
        options["ramp_time"] = f"{round(cell['ramp'] * 1000)}ms"
    if cell["engine"] == "spdk":
        options["ioengine"] = site.plugin
    options |= _pass_through.of(cell)
    if any(name.startswith("verify") for name in options):
        options["verify_state_save"] = 0  # Or fio leaves a file wherever it runs.
    guard = [] if needs(cell).storage.writes else ["--readonly"]
    return [site.tool, *guard, *(f"--{name}={value}" for name, value in options.items())]


def _engine(cell: Cell) -> dict[str, object]:
    backend = ENGINES[cell["engine"]].backend
    if _native(cell):
        options = _NATIVE[backend] | {x: 1 for x, name in _RING_SWITCHES.items() if cell[name]}
        if cell["sqpoll_cpu"] is not None:
            options["sqthread_poll_cpu"] = cell["sqpoll_cpu"]
        return options
    ours: dict[str, object] = {
        "ioengine": "hitchhike",
        "hitchhike_backend": backend,
        "hitchhike_merge": cell["merge"],
        "hitchhike_ring": _ring.text(cell),
        "hitchhike_max_workers": cell["max_workers"],
    }
    return {name: value for name, value in ours.items() if value}


def _engine_options(cell: Cell) -> dict[str, object]:
    options, depth, group = _engine(cell), cell["depth"], _ring.group(cell)
    if _grouped(cell):
        units = -(-depth // group)
        options |= {"hitchhike_bs": cell["bs"], "bs": group * cell["bs"]}
        options |= {"iodepth": units, "hitchhike_depth": depth}
        if _refills(cell):
            room = max(units + 1, _MOST_UNIT_BYTES // (group * cell["bs"]))
            options |= {"iodepth": min(_SPARE_UNITS * units, room), "hitchhike_reap": cell["reap"]}
        elif (least := -(-(cell["reap"] or 1) // group)) > 1:
            options |= {"iodepth_batch_complete_min": least, "iodepth_batch_complete_max": units}
        return options
    if cell["engine"] == "psync":
        return options | {"bs": cell["bs"]}
    return options | {
        "bs": cell["bs"],
        "iodepth": depth,
        "iodepth_batch_submit": group,
        "iodepth_batch_complete_min": cell["reap"],
        "iodepth_batch_complete_max": depth,
    }


def parse(cell: Cell, output: Output) -> Measurement:
    found = _fio_output.parse(output, read_size=cell["bs"] if _grouped(cell) else None)
    metrics = dict(found.metrics)
    if cell["engine"] == "psync":
        metrics["achieved_depth"] = 1
    elif _refills(cell):
        metrics["achieved_depth"] = None  # The slowest reads of groups say nothing of the rest.
    elif in_flight := metrics["achieved_depth"]:
        metrics["achieved_depth"] = in_flight / cell["threads"]
    return replace(found, metrics=metrics, notes=found.notes + _params.engine_notes(cell))
