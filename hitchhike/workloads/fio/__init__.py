"""The `fio` workload: from a cell to fio's command line."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from hitchhike.model.engines import ENGINES
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site
from hitchhike.workloads import _params, _ring, _types
from hitchhike.workloads.fio import pass_through, reports
from hitchhike.workloads.fio.job import engines, names, numbers, ranges

_MODES = (
    *("randread", "read", "randwrite", "write", "randrw", "rw"),
    *("readwrite", "trim", "randtrim", "trimwrite", "randtrimwrite"),
)
# Options that count or place fio's I/O units.
_OF_UNITS = {
    *("rate_iops", "rate_iops_min", "thinktime_blocks", "ba", "percentage_random"),
    *("iodepth_batch", "iodepth_batch_complete_min", "iodepth_batch_complete_max", "iodepth_low"),
}


class Params(_ring.RingParams, _params.IoParams):
    rw: Annotated[str, _types.one_of("rw", _MODES)] = "randread"
    accounting: Annotated[str, _types.one_of("accounting", ("per-read", "grouped"))] = "per-read"


METRICS = ("iops", "read_clat_p99_us")
COUNTED = _ring.COUNTED
_PLUGIN = "spdk_plugin"
_DEFAULTS = Params().model_dump()


def option(name: str, text: str) -> tuple[str, object]:
    """Check an entry of the `fio` parameter, and return the parameter and value that it sets."""
    if name in ("rw", "readwrite"):
        # The `rw` column must tell the truth, and the guards go by it.
        mode, colon, step = text.lower().partition(":")
        step = numbers.spelled(step) if colon else ""
        return "rw", Params.model_validate({"rw": mode}).rw + colon + step
    return pass_through.PREFIX + name, pass_through.check(name, text)


def resolve(given: Cell) -> Cell:
    cell = _params.resolve(_DEFAULTS, given)
    if passed := pass_through.of(cell):
        cell |= engines.implied_batches(cell, passed)
    cell = _ring.resolve(cell | engines.implied_ring(cell, passed))
    if _params.writes(cell) and (ENGINES[cell["engine"]].merges or engines.grouped(cell)):
        raise ValueError(
            f"rw: {cell['rw']} writes, but Hitchhike engines and grouped accounting only read\n"
            "Exclude those cells."
        )
    if passed:
        pass_through.check_together(cell)
    if engines.grouped(cell):
        _check_groups(cell, passed)
    if engines.refills(cell) and passed.get("verify"):
        cell["reap"] = _ring.group(cell)  # Its data must stay in the unit's own buffer.
    if passed.keys() & names.BLOCK_SIZES:
        cell["bs"] = None
    if passed or (cell["size"] and cell["threads"] > 1):
        _jobs(cell).check()
    return cell


def _check_groups(cell: Cell, passed: dict[str, object]) -> None:
    group = _ring.group(cell)
    if cell["rw"] != "randread" and cell["depth"] % group:
        raise ValueError(
            "grouped sequential reads need whole groups\nMake depth a multiple of merge and batch."
        )
    if cell["size"] and cell["size"] < group * cell["bs"]:
        raise ValueError(
            "size is less than one group of reads\nRaise it, or lower merge and batch."
        )
    if wrong := sorted(passed.keys() & (names.BLOCK_SIZES | (_OF_UNITS if group > 1 else set()))):
        raise ValueError(
            f"fio's {wrong[0]} would apply to whole groups, not to reads\n"
            "Use `accounting: per-read`."
        )


def _jobs(cell: Cell) -> ranges.Jobs:
    passed = pass_through.of(cell)
    # In step over the same blocks, jobs would be served from the drive's cache. Writers that
    # verify would find each other's data.
    shares = not cell["rw"].startswith("rand") or bool(
        _params.writes(cell) and passed.get("verify")
    )
    unit = max(pass_through.block_sizes(cell))
    unit *= _ring.group(cell) if engines.grouped(cell) else 1
    return ranges.Jobs(cell["threads"], cell["size"], unit, shares, passed)


def needs(cell: Cell) -> Needs:
    # Only our build has our engine, and reads the kernel's counters over the measured window.
    any_build = engines.native(cell) and not ENGINES[cell["engine"]].needs_series
    sized = cell if cell["bs"] else cell | {"bs": math.gcd(*pass_through.block_sizes(cell))}
    found = _ring.needs(cell, _params.needs(sized, "fio", any_build=any_build))
    if found.storage.driver == "spdk":
        # Our fio is static, and can load no plugin. SPDK sets its first thread's affinity itself.
        found = replace(found, tool="spdk_fio", also=(_PLUGIN,), pins_itself=True)
    options = pass_through.of(cell)
    if not (options or found.storage.writes or engines.refusal(cell)):
        return found
    raw = bool(found.storage.devices) and found.storage.filesystem == "none"
    storage = replace(
        found.storage,
        size=_jobs(cell).drive_length() if raw else _jobs(cell).file_length(),
        writes=found.storage.writes or not pass_through.only_read(options),
        trims="trim" in cell["rw"] or pass_through.may_unmap(options),
    )
    return replace(found, storage=storage, skip=found.skip or engines.refusal(cell))


def _places(cell: Cell, site: Site) -> dict[str, object]:
    """Return the options that keep each job within its targets."""
    jobs, targets = _jobs(cell), len(site.paths)
    if jobs.in_zones:
        return {"size": (cell["size"] or site.size) * targets}
    try:
        found = jobs.within(site.size)
    except ValueError as error:
        raise TrialError(str(error)) from None
    places = {"offset": found.offset, "offset_increment": found.increment}
    kept = {name: value for name, value in places.items() if value or name in jobs.options}
    return {"size": found.size * targets, **kept}


def mentions(cell: Cell) -> Collection[object]:
    """Return the values that may name a drive besides the cell's own."""
    return pass_through.of(cell).values()


def environment(cell: Cell, site: Site) -> dict[str, str]:
    return {"LD_PRELOAD": site.also[_PLUGIN]} if _PLUGIN in site.also else {}


def command(cell: Cell, site: Site) -> list[str]:
    # A path relative to the folder needs no escaping.
    paths = [path.removeprefix(f"{site.folder}/") for path in site.paths]
    options: dict[str, object] = {
        "output-format": "json+",
        "eta": "never",
        "name": "trial",
        "filename": ":".join(path.replace(":", r"\:") for path in paths),
        "allow_file_create": 0,
        "rw": cell["rw"],
        "direct": 1,
        "numjobs": cell["threads"],
        "group_reporting": 1,
        "norandommap": 1,
        "random_generator": "tausworthe64",
        "randseed": site.seed,
        "lat_percentiles": 1,
        "percentile_list": ":".join(map(str, reports.PERCENTILES.values())),
        **engines.options_of(cell),
    }
    if len(site.paths) > 1:
        # By default fio changes drive with each read, and only one drive's reads can be merged.
        options["file_service_type"] = f"roundrobin:{_ring.group(cell)}"
    if cell["ios"]:
        each = -(-cell["ios"] // cell["threads"])
        options["io_size"] = each * max(pass_through.block_sizes(cell))
        if not cell["bs"]:
            options["number_ios"] = each
    else:
        options["time_based"] = 1
        options["runtime"] = f"{round(cell['runtime'] * 1000)}ms"
        options["ramp_time"] = f"{round(cell['ramp'] * 1000)}ms"
    if cell["engine"] == "spdk":
        options["ioengine"] = site.also.get(_PLUGIN)
        options |= {"cpus_allowed": site.cpus} if site.cpus else {}
    options |= pass_through.of(cell) | _places(cell, site)
    if any(name.startswith("verify") for name in options):
        options["verify_state_save"] = 0  # Or fio leaves a file wherever it runs.
    guard = [] if needs(cell).storage.writes else ["--readonly"]
    return [site.tool, *guard, *(f"--{name}={value}" for name, value in options.items())]


def parse(cell: Cell, output: Output) -> Measurement:
    found = reports.parse(output, read_size=cell["bs"] if engines.grouped(cell) else None)
    metrics = dict(found.metrics)
    if ENGINES[cell["engine"]].synchronous:
        metrics["achieved_depth"] = 1
    elif engines.refills(cell):
        metrics["achieved_depth"] = None  # The slowest reads of groups say nothing of the rest.
    elif in_flight := metrics["achieved_depth"]:
        metrics["achieved_depth"] = in_flight / cell["threads"]
    return replace(found, metrics=metrics, notes=found.notes + _params.engine_notes(cell))
