"""The options that pass through to fio: which are refused, and which are known only to read."""

import re
from functools import cache

from hitchhike.model.errors import suggest
from hitchhike.model.trial import Cell
from hitchhike.workloads.fio import logs
from hitchhike.workloads.fio.job import names, numbers, words

PREFIX = "fio."
"""Before an option's name, this makes the name of its column."""

MODES = (
    *("randread", "read", "randwrite", "write", "randrw", "rw"),
    *("readwrite", "trim", "randtrim", "trimwrite", "randtrimwrite"),
)

_READ_ONLY = """
    random_distribution random_generator norandommap softrandommap randrepeat randseed
    percentage_random rw_sequencer ba bssplit bsrange offset offset_increment offset_align zonerange
    zoneskip startdelay rate rate_min rate_iops rate_iops_min rate_process rate_cycle
    rate_ignore_thinktime thinktime thinktime_spin thinktime_blocks thinktime_iotime latency_target
    latency_window latency_run latency_percentile max_latency iodepth_batch
    iodepth_batch_complete_min iodepth_batch_complete_max iodepth_low io_submit_mode thread
    file_service_type cpus_allowed cpus_allowed_policy cpumask numa_cpu_nodes numa_mem_policy nice
    prio prioclass cmdprio cmdprio_class cmdprio_percentage gtod_reduce gtod_cpu clocksource
    disable_lat disable_clat disable_slat disable_bw_measurement clat_percentiles
    slat_percentiles lat_percentiles percentile_list group_reporting disk_util hipri fixedbufs
    registerfiles sqthread_poll sqthread_poll_cpu nonvectored force_async nowait userspace_reap
    invalidate fadvise_hint continue_on_error ignore_error exitall exitall_on_error mem
    iomem_align lockmem steadystate_duration steadystate_ramp_time description thinkcycles
    runtime ramp_time io_size number_ios loops replay_no_stall replay_time_scale replay_scale
    replay_align replay_skip log_avg_msec log_hist_msec log_hist_coarseness log_window_value
    log_offset log_prio log_issue_time log_entries log_alternate_epoch per_job_logs bwavgtime
    iopsavgtime significant_figures
"""
# These shape the writes that `rw` asks for, and cause none.
_SHAPE_WRITES = """
    rwmixread rwmixwrite refill_buffers scramble_buffers zero_buffers buffer_compress_percentage
    buffer_compress_chunk dedupe_percentage
"""
_UNMAPPING = """
    trim_percentage trim_backlog trim_backlog_batch zonemode zone_reset_threshold
    zone_reset_frequency write_mode deac
"""
_SAFE = frozenset((_READ_ONLY + _SHAPE_WRITES).split()) | names.LOGS


def mode(text: str) -> tuple[str, str]:
    """Return fio's rw as our parameter. That column must be true, and the guards go by it."""
    word, colon, step = text.strip().lower().partition(":")
    if word not in MODES:
        raise ValueError(f"unknown rw '{word}'\n{suggest(word, MODES)}")
    return "rw", word + colon + (numbers.spelled(step) if colon else "")


def check(name: str, text: str) -> str | int:
    """Return an option's value, or raise ValueError if fio must not be given it."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError(f"'{name}' is not a job option of fio\nWrite it like rate_iops: 1000.")
    option, *others = names.meant(name)
    if others:
        raise ValueError(
            f"to fio, '{name}' is the start of {option}, {others[0]} or more\nWrite it in full."
        )
    _check_name(option)
    if option == "mem" and ":" in text:
        raise ValueError(f"fio's {name} with a path writes to that path\nLeave the path out.")
    try:
        return (
            logs.name(text)
            if option in names.LOGS
            else words.check(option, numbers.value(option, text))
        )
    except ValueError as error:
        raise ValueError(f"fio's {name}: {error}") from None


def _check_name(name: str) -> None:
    if name in ("read_iolog", "replay_redirect"):
        raise ValueError(f"fio's {name} names a file that we supply\nSet trace in the experiment.")
    if name in names.OTHER_TARGETS:
        raise ValueError(
            f"fio's {name} could reach a drive or a file that no guard has checked\n"
            "Name the target with device or directory."
        )
    if name in names.OURS:
        raise ValueError(
            f"fio's {name} would make a column untrue\nSet {names.OURS[name]} instead."
        )
    if name in ("direct", "buffered"):
        raise ValueError(
            f"fio's {name} cannot be set: this workload's I/O is always direct\n"
            "Remove it. For buffered I/O, run fio with `workload: command`."
        )
    if name in names.OTHER_MEANING:
        raise ValueError(f"fio's {name} would change what the results mean\nRemove it.")


@cache  # A plan can have a million cells, all with the same columns.
def _options_among(columns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return the columns that pass through, each with its option."""
    passing = [column for column in columns if column.startswith(PREFIX)]
    return [(column, names.meant(column.removeprefix(PREFIX))[0]) for column in passing]


def of(cell: Cell) -> dict[str, object]:
    """Return the options that a cell passes through, each by its full and first name."""
    passing = _options_among(tuple(cell))
    return {option: cell[column] for column, option in passing if cell[column] is not None}


def check_together(cell: Cell) -> None:
    """Raise ValueError if fio would leave out one of a cell's options, or a part of one."""
    options = of(cell)
    given = [name for name in cell if name.startswith(PREFIX) and cell[name] is not None]
    if len(options) < len(given):
        meant = [names.meant(name.removeprefix(PREFIX)) for name in given]
        twins = [name for name, option in zip(given, meant, strict=True) if meant.count(option) > 1]
        raise ValueError(f"{twins[0]} and {twins[1]} are one option of fio\nKeep one.")
    # SPDK's plugin brings options of its own.
    if cell["engine"] != "spdk" and (unknown := [n for n in options if not names.is_known(n)]):
        raise ValueError(names.complaint(unknown[0]))
    if options.keys() >= names.BLOCK_SIZES:
        raise ValueError("both bssplit and bsrange are set\nKeep one.")
    if cell["rw"].partition(":")[0] not in ("read", "randread"):
        return
    for name in sorted(options.keys() & names.PER_DIRECTION):
        if str(options[name]).partition(",")[2].strip(","):
            raise ValueError(
                f"fio's {name}: what follows a comma in '{options[name]}' is for writes, and "
                f"rw: {cell['rw']} has none\nWrite one number, without commas."
            )


def block_sizes(cell: Cell) -> list[int]:
    """Return the sizes that a cell's I/O has, or the ends of their range."""
    if cell["bs"]:
        return [cell["bs"]]
    options = of(cell)
    return numbers.block_sizes(str(options.get("bssplit") or options["bsrange"]))


def only_read(options: dict[str, object]) -> bool:
    """Return whether all are known to leave the drive as it is. Any other counts as a write."""
    return options.keys() <= _SAFE


def may_unmap(options: dict[str, object]) -> bool:
    """Return whether any may leave blocks unmapped, so that the drive needs filling again."""
    return not options.keys().isdisjoint(_UNMAPPING.split())
