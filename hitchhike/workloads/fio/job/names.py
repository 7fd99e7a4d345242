"""The options of fio 3.39 and its engines for local drives, by the kind of value they take."""

from difflib import get_close_matches
from functools import cache


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PER_DIRECTION = _set("""
    rate rate_min rate_iops rate_iops_min ba percentage_random max_latency cmdprio cmdprio_class
    cmdprio_hint cmdprio_percentage
""")
"""With commas, these have a value each for reads, writes and trims."""
PLACES = _set("offset offset_increment zoneskip")
"""Bytes, a percentage of the file, or zones."""
NUMBERS = (PER_DIRECTION - {"max_latency"}) | _set("""
    iodepth_batch iodepth_batch_complete_min iodepth_batch_complete_max iodepth_low offset_align
    num_range openfiles fsync fdatasync write_barrier iomem_align verify_interval verify_offset
    verify_async verify_backlog verify_backlog_batch trim_percentage trim_backlog
    trim_backlog_batch replay_scale replay_align replay_time_scale max_open_zones
    job_max_open_zones rwmixread rwmixwrite nice prio prioclass priohint thinkcycles
    thinktime_blocks rate_cycle cpumask log_entries log_avg_msec log_hist_msec log_hist_coarseness
    log_compression bwavgtime iopsavgtime buffer_compress_percentage buffer_compress_chunk
    dedupe_percentage dedupe_working_set_percentage significant_figures gtod_cpu cgroup_weight uid
    gid flow flow_id flow_sleep sqthread_poll_cpu nonvectored uncached force_async md_per_io_size
    apptag apptag_mask hipri_percentage randseed zonesize zonecapacity zonerange lockmem
    job_start_clock_id log_alternate_epoch_clock_id
""")
SECONDS = _set("""
    startdelay thinktime_iotime steadystate_duration steadystate_ramp_time
    steadystate_check_interval
""")
"""Times whose bare number is seconds."""
MICROSECONDS = _set("thinktime thinktime_spin max_latency latency_target latency_window")
BLOCK_SIZES = _set("bssplit bsrange")
SWITCHES = _set("""
    unique_filename serialize_overlap bs_is_seq_rand randrepeat softrandommap atomic overwrite
    do_verify verify_fatal experimental_verify verify_state_load verify_write_sequence
    verify_header_seed trim_verify_zero read_iolog_chunked replay_no_stall read_beyond_wp
    ignore_zone_limits fdp rate_ignore_thinktime latency_run invalidate create_serialize
    create_fsync pre_read end_fsync fsync_on_close per_job_logs log_offset log_prio log_issue_time
    log_store_compressed log_alternate_epoch block_error_percentiles scramble_buffers dedupe_global
    clat_percentiles lat_percentiles slat_percentiles disk_util gtod_reduce disable_lat
    disable_clat disable_slat disable_bw_measurement error_dump cgroup_nodelete readfua writefua
    nowait pi_act deac libaio_vectored norandommap exitall exitall_on_error stonewall new_group
    thread group_reporting zero_buffers refill_buffers hipri fixedbufs registerfiles sqthread_poll
    userspace_reap
""")
_WORDS = _set("""
    description wait_for dp_scheme pi_chk cmdprio_bssplit lockfile rw_sequencer io_submit_mode
    random_generator random_distribution file_service_type fallocate fadvise_hint clocksource mem
    verify verify_pattern verify_async_cpus replay_skip zonemode dataplacement plid_select plids
    thinktime_blocks_type rate_process sync write_hint cpus_allowed cpus_allowed_policy
    numa_cpu_nodes numa_mem_policy exit_what log_window_value log_compression_cpus buffer_pattern
    dedupe_mode continue_on_error ignore_error write_mode verify_mode cmd_type sync_file_range
    merge_blktrace_scalars merge_blktrace_iters zone_reset_threshold zone_reset_frequency
    latency_percentile percentile_list
""")
LOGS = _set("write_bw_log write_lat_log write_iops_log write_hist_log")
_OF_BOTH = _set("nowait cmdprio cmdprio_class cmdprio_hint cmdprio_percentage cmdprio_bssplit")
_OF_RINGS = _OF_BOTH | _set("""
    hipri readfua writefua write_mode verify_mode fixedbufs registerfiles sqthread_poll
    sqthread_poll_cpu nonvectored uncached force_async cmd_type md_per_io_size pi_act pi_chk apptag
    apptag_mask deac
""")
BY_ENGINE = {
    "libaio": _OF_BOTH | _set("userspace_reap libaio_vectored"),
    "io_uring": _OF_RINGS,
    "io_uring_cmd": _OF_RINGS,
}
"""The options that fio's engines bring. Its others bring none."""
OF_ENGINES = _set("hipri_percentage").union(*BY_ENGINE.values())

OURS = {
    name: parameter
    for parameter, names in {
        "engine": "ioengine hitchhike_backend",
        "rw": "rw verify_only",
        "bs": "bs bs_unaligned",
        "depth": "iodepth hitchhike_depth",
        "merge": "hitchhike_merge",
        "reap": "hitchhike_reap",
        "accounting": "hitchhike_bs",
        "the ring options": "hitchhike_ring hitchhike_register hitchhike_max_workers",
        "threads": "numjobs",
        "size": "size filesize fill_device file_append",
        "runtime": "runtime time_based steadystate",
        "ios": "io_size number_ios loops",
        "ramp": "ramp_time",
        "rate": "hitchhike_rate hitchhike_on_time",
        "distribution": "hitchhike_zipf",
    }.items()
    for name in names.split()
}
"""Those that would make a parameter's column untrue, with that parameter."""
# These two sets have options of the program too, which it takes among a job's.
OTHER_TARGETS = _set("""
    filename filename_format directory opendir nrfiles allow_file_create create_on_open create_only
    unlink unlink_each_loop allow_mounted_write read_iolog replay_redirect write_iolog
    merge_blktrace_file exec_prerun exec_postrun
    cgroup profile ioscheduler verify_dump verify_state_save client server daemonize
    trigger output aux bandwidth remote donorname inflate
""")
OTHER_MEANING = _set("""
    name direct buffered readonly section minimal eta debug showcmd help cmdhelp enghelp version
    crctest stats unified_rw_reporting kb_base unit_base append terse status idle parse
    log_store_compressed read_iolog_chunked
""")

ALIASES = {
    "readwrite": "rw",
    "blocksize": "bs",
    "blocksize_range": "bsrange",
    "blocksize_unaligned": "bs_unaligned",
    "blockalign": "ba",
    "fileoffset": "offset",
    "io_limit": "io_size",
    "fill_fs": "fill_device",
    "nr_files": "nrfiles",
    "timeout": "runtime",
    "ratemin": "rate_min",
    "ratecycle": "rate_cycle",
    "iodepth_batch_submit": "iodepth_batch",
    "iodepth_batch_complete": "iodepth_batch_complete_min",
    "iomem": "mem",
    "mem_align": "iomem_align",
    "allrandrepeat": "randrepeat",
    "disable_bw": "disable_bw_measurement",
    "wait_for_previous": "stonewall",
    "data_placement": "dataplacement",
    "fdp_pli_select": "plid_select",
    "fdp_pli": "plids",
    "log_unix_epoch": "log_alternate_epoch",
    "log_max_value": "log_window_value",
    "ss": "steadystate",
    "ss_dur": "steadystate_duration",
    "ss_ramp": "steadystate_ramp_time",
    "ss_interval": "steadystate_check_interval",
}
_KINDS = (PLACES, NUMBERS, SECONDS, MICROSECONDS, BLOCK_SIZES, SWITCHES, LOGS, _WORDS)
_MEANT = ALIASES | {
    name: name for kind in (*_KINDS, OURS, OTHER_TARGETS, OTHER_MEANING) for name in kind
}


@cache
def meant(name: str) -> tuple[str, ...]:
    """Return the options that fio may take a name for: that of this name, or all that start so.

    One that we do not know, such as a plugin's, stands for itself.
    """
    if name in _MEANT:
        return (_MEANT[name],)
    longer = {option for other, option in _MEANT.items() if other.startswith(name)}
    return tuple(sorted(longer)) or (name,)


def is_known(name: str) -> bool:
    return len(found := meant(name)) == 1 and found[0] in _MEANT


def complaint(name: str) -> str:
    """Return the error for a name that is not known, with its remedy."""
    near = get_close_matches(name, _MEANT, n=1)
    remedy = f"Did you mean '{near[0]}'?" if near else "`fio --cmdhelp` lists them."
    return f"fio has no option '{name}'\n{remedy}"
