"""The options that pass through to fio: which are refused, and which are known only to read."""

import re

from hitchhike.model.trial import Cell
from hitchhike.model.units import parse_switch

PREFIX = "fio."
"""Before an option's name, this makes the name of its column."""

# fio takes any unique start of a name for the name, so these are refused by their starts too.
_OURS = {
    "engine": "ioengine",
    "rw": "rw readwrite",
    "bs": "bs blocksize",
    "depth": "iodepth",
    "threads": "numjobs",
    "size": "size filesize",
    "runtime": "runtime timeout time_based",
    "ramp": "ramp_time",
}
_OTHER_TARGETS = """
    filename filename_format directory opendir nrfiles allow_file_create create_on_open create_only
    unlink unlink_each_loop allow_mounted_write read_iolog replay_redirect write_iolog
    merge_blktrace_file write_bw_log write_lat_log write_iops_log write_hist_log exec_prerun
    exec_postrun cgroup profile ioscheduler verify_dump verify_state_save client server daemonize
    trigger output aux bandwidth remote donorname
"""
_OTHER_MEANING = """
    name direct buffered readonly section minimal eta debug showcmd help cmdhelp enghelp version
    crctest stats unified_rw_reporting kb_base unit_base
"""
_READ_ONLY = """
    random_distribution random_generator norandommap softrandommap randrepeat allrandrepeat randseed
    percentage_random rw_sequencer blockalign ba bssplit bsrange blocksize_range offset
    offset_increment offset_align zonerange zoneskip io_size io_limit number_ios loops startdelay
    rate rate_min rate_iops rate_iops_min rate_process rate_cycle rate_ignore_thinktime thinktime
    thinktime_spin thinktime_blocks thinktime_iotime latency_target latency_window latency_run
    latency_percentile max_latency iodepth_batch iodepth_batch_submit iodepth_batch_complete
    iodepth_batch_complete_min iodepth_batch_complete_max iodepth_low io_submit_mode thread
    file_service_type cpus_allowed cpus_allowed_policy cpumask numa_cpu_nodes numa_mem_policy nice
    prio prioclass cmdprio cmdprio_class cmdprio_percentage gtod_reduce gtod_cpu clocksource
    disable_lat disable_clat disable_slat disable_bw disable_bw_measurement clat_percentiles
    slat_percentiles lat_percentiles percentile_list group_reporting disk_util hipri fixedbufs
    registerfiles sqthread_poll sqthread_poll_cpu nonvectored force_async nowait userspace_reap
    invalidate fadvise_hint continue_on_error ignore_error exitall exitall_on_error mem iomem
    mem_align iomem_align lockmem steadystate ss steadystate_duration ss_dur steadystate_ramp_time
    ss_ramp description thinkcycles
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
_SAFE = frozenset((_READ_ONLY + _SHAPE_WRITES).split())


def check(name: str, text: str) -> str | int:
    """Return an option's value, or raise ValueError if fio must not be given it."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError(f"'{name}' is not a job option of fio\nWrite it like rate_iops: 1000.")
    if _among(name, "mem iomem") and ":" in text:
        raise ValueError(f"fio's {name} with a path writes to that path\nLeave the path out.")
    if name not in _SAFE:
        _check_name(name)
    if text.lower() in ("true", "false"):
        return int(parse_switch(text))
    return int(text) if re.fullmatch(r"0|[1-9][0-9]*", text) else text


def _among(name: str, names: str) -> bool:
    return any(other.startswith(name) for other in names.split())


def _check_name(name: str) -> None:
    if _among(name, _OTHER_TARGETS):
        raise ValueError(
            f"fio's {name} could reach a drive or a file that no guard has checked\n"
            "Name the target with device or directory."
        )
    for parameter, names in _OURS.items():
        if _among(name, names):
            raise ValueError(f"fio's {name} would make a column untrue\nSet {parameter} instead.")
    if _among(name, _OTHER_MEANING):
        raise ValueError(f"fio's {name} would change what the results mean\nRemove it.")


def of(cell: Cell) -> dict[str, object]:
    """Return the options that a cell passes through."""
    return {
        name.removeprefix(PREFIX): value
        for name, value in cell.items()
        if name.startswith(PREFIX) and value is not None
    }


def only_read(options: dict[str, object]) -> bool:
    """Return whether all are known to leave the drive as it is. Any other counts as a write."""
    return options.keys() <= _SAFE


def may_unmap(options: dict[str, object]) -> bool:
    """Return whether any may leave blocks unmapped, so that the drive needs filling again."""
    return any(_among(name, _UNMAPPING) for name in options.keys() - _SAFE)


def move_range(options: dict[str, object]) -> bool:
    return bool(options.keys() & {"offset", "offset_increment"})
