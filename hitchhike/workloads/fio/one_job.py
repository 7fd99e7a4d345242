"""One of fio's jobs, as a cell: what it may be, what it needs, and its options.

A job file's section or a trace is such a cell too, which may have neither `runtime` nor `ios`.
"""

import math
from dataclasses import replace

from hitchhike.model.engines import ENGINES
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Cell, Needs, Site
from hitchhike.workloads import _params, _ring, _traffic
from hitchhike.workloads.fio import logs, pass_through, reports, traffic
from hitchhike.workloads.fio.job import engines, names, ranges

PLUGIN = "spdk_plugin"
# Options that count or place fio's I/O units, with the parameter that does so for single reads.
_OF_UNITS = dict.fromkeys(("rate_iops", "rate_iops_min"), "rate")
_OF_UNITS |= {"random_distribution": "distribution"}
_OF_UNITS |= dict.fromkeys(("iodepth_batch", "iodepth_low"), "batch or merge")
_OF_UNITS |= dict.fromkeys(("iodepth_batch_complete_min", "iodepth_batch_complete_max"), "reap")
_OF_UNITS |= dict.fromkeys(("thinktime_blocks", "ba", "percentage_random", *names.BLOCK_SIZES), "")
_MOST_PERCENTILES = 20


def resolve(defaults: Cell, given: Cell) -> Cell:
    cell = _params.resolve(defaults, given)
    if passed := pass_through.of(cell):
        cell |= engines.implied_batches(cell, passed) | traffic.implied(cell, given, passed)
    cell = _ring.resolve(cell | engines.implied_ring(cell, passed))
    if _params.writes(cell) and _traffic.mode(cell) not in _traffic.MIXES:
        _check_needs_no_reads(cell)
    if passed:
        pass_through.check_together(cell)
        engines.check_options(cell, passed)
        _percentile_list(passed)
    if engines.grouped(cell):
        _check_groups(cell, passed)
    if engines.refills(cell) and passed.get("verify"):
        cell["reap"] = _ring.group(cell)  # Its data must stay in the unit's own buffer.
    if passed.keys() & names.BLOCK_SIZES:
        cell["bs"] = None
    if passed or (cell["size"] and cell["threads"] > 1):
        _jobs(cell).check()
    return cell


def _check_needs_no_reads(cell: Cell) -> None:
    if ENGINES[cell["engine"]].merges or engines.grouped(cell):
        raise ValueError(
            f"rw: {cell['rw']} has no reads, and Hitchhike engines and grouped accounting are for "
            "reads\nExclude those cells, or mix reads and writes with read_share."
        )


def _check_groups(cell: Cell, passed: dict[str, object]) -> None:
    group = _ring.group(cell)
    if cell["rw"] not in ("randread", "randrw") and cell["depth"] % group:
        raise ValueError(
            "grouped sequential reads need whole groups\nMake depth a multiple of merge and batch."
        )
    if cell["size"] and cell["size"] < group * cell["bs"]:
        raise ValueError(
            "size is less than one group of reads\nRaise it, or lower merge and batch."
        )
    if passed.get("verify") and (_params.writes(cell) or _traffic.theta(cell)):
        raise ValueError(
            "fio's verify keeps each group in one piece, so it cannot go with writes or zipf\n"
            "Use `accounting: per-read`."
        )
    wrong = passed.keys() & (
        _OF_UNITS if group > 1 else {"random_distribution", *names.BLOCK_SIZES}
    )
    if passed.get("random_distribution") == "random":
        wrong.discard("random_distribution")
    if wrong:
        instead = f"Set {ours} instead, or use" if (ours := _OF_UNITS[min(wrong)]) else "Use"
        raise ValueError(
            f"fio's {min(wrong)} would apply to whole groups, not to reads\n"
            f"{instead} `accounting: per-read`."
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
    options = pass_through.of(cell)
    any_build = engines.native(cell) and not ENGINES[cell["engine"]].needs_series
    any_build = any_build and not (traffic.needs_our_build(cell) or logs.wanted(options))
    sized = cell if cell["bs"] else cell | {"bs": math.gcd(*pass_through.block_sizes(cell))}
    found = _ring.needs(cell, _params.needs(sized, "fio", any_build=any_build))
    if found.storage.driver == "spdk":
        # Our fio is static, and can load no plugin. SPDK sets its first thread's affinity itself.
        found = replace(found, tool="spdk_fio", also=(PLUGIN,), pins_itself=True)
    refusal = engines.refusal(cell) or traffic.refusal(cell)
    if not (options or found.storage.writes or refusal):
        return found
    raw = bool(found.storage.devices) and found.storage.filesystem == "none"
    storage = replace(
        found.storage,
        size=_jobs(cell).drive_length() if raw else _jobs(cell).file_length(),
        writes=found.storage.writes or not pass_through.only_read(options),
        trims="trim" in cell["rw"] or pass_through.may_unmap(options),
    )
    skip = found.skip or refusal
    return replace(found, storage=storage, skip=skip, leaves_files=logs.wanted(options))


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


def percentiles(passed: dict[str, object]) -> list[float]:
    """Return those that get columns: ours, and the ones that `percentile_list` adds."""
    asked = str(passed.get("percentile_list", "")).split(":")
    return sorted({*reports.PERCENTILES, *map(float, filter(None, asked))})


def _percentile_list(passed: dict[str, object]) -> str:
    if len(wanted := percentiles(passed)) > _MOST_PERCENTILES:
        raise ValueError(
            f"with ours that makes {len(wanted)} percentiles, and fio takes {_MOST_PERCENTILES}\n"
            "List fewer. Any other can be had from the histograms afterwards."
        )
    return ":".join(map(str, wanted))


def options(cell: Cell, site: Site) -> dict[str, object]:
    # A path relative to the folder needs no escaping.
    paths = [path.removeprefix(f"{site.folder}/") for path in site.paths]
    passed = pass_through.of(cell)
    found: dict[str, object] = {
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
        **engines.options_of(cell),
        **traffic.options(cell),
        **_length(cell),
    }
    if len(site.paths) > 1:
        # By default fio changes drive with each read, and only one drive's reads can be merged.
        found["file_service_type"] = f"roundrobin:{_ring.group(cell)}"
    if cell["engine"] == "spdk":
        found["ioengine"] = site.also.get(PLUGIN)
        found |= {"cpus_allowed": site.cpus} if site.cpus else {}
    found |= passed | logs.options(passed, site) | {"percentile_list": _percentile_list(passed)}
    if cell["trace"]:
        found |= {"read_iolog": site.also[cell["trace"]], "replay_redirect": paths[0]}
    else:
        found |= _places(cell, site)
    if any(name.startswith("verify") for name in found):
        found["verify_state_save"] = 0  # Or fio leaves a file wherever it runs.
    return found


def _length(cell: Cell) -> dict[str, object]:
    if cell["ios"] and not cell["trace"]:
        each = -(-cell["ios"] // cell["threads"])
        size = each * max(pass_through.block_sizes(cell))
        return {"io_size": size} if cell["bs"] else {"io_size": size, "number_ios": each}
    if cell["runtime"]:
        runtime, ramp = (f"{round(cell[name] * 1000)}ms" for name in ("runtime", "ramp"))
        return {"time_based": 1, "runtime": runtime, "ramp_time": ramp}
    return {}
