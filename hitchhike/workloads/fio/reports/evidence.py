"""Holding a job's options against its figures."""

from hitchhike.workloads.fio.reports import values
from hitchhike.workloads.fio.reports.report import DIRECTIONS, MIXED, Job

_MODES = {
    "read": {"read"},
    "write": {"write"},
    "trim": {"trim"},
    "rw": {"read", "write"},
    "readwrite": {"read", "write"},
    "trimwrite": {"trim", "write"},
}
_ROUNDING = 0.02
_IN_PLACE_OF_BS = ("bssplit", "bsrange", "read_iolog")


def directions(job: Job) -> set[str]:
    """Return those that the job's `rw` asks for."""
    return _MODES.get(job.mode.removeprefix("rand"), set())


def denies_mode(job: Job) -> bool:
    asked, done = directions(job), job.flows.keys() - {MIXED}
    if not asked or not done:
        return False
    if "write" in asked and (job.has("verify") or not job.all_options):
        asked = asked | {"read"}
    return not done <= asked


def block_size(job: Job) -> int | None:
    """Return the one size that the options give to all of the job's I/O."""
    sizes = set(_block_sizes(job).values())
    return sizes.pop() if len(sizes) == 1 else None


def denies_block_size(job: Job) -> bool:
    # fio counts an I/O as it is issued, and its bytes as it completes.
    in_flight = (values.size(job.options.get("iodepth")) or 1) * (job.threads or 1)
    for direction, size in _block_sizes(job).items():
        flow = job.flows.get(direction)
        if flow and size and abs(flow.bytes / size - flow.ios) > flow.ios * _ROUNDING + in_flight:
            return True
    return False


def _block_sizes(job: Job) -> dict[str, int | None]:
    if any(name in job.options for name in _IN_PLACE_OF_BS) or job.has("bs_is_seq_rand"):
        return {}
    kb_base = job.options.get("kb_base", "1024")
    sizes = dict(
        zip(DIRECTIONS, values.block_sizes(job.option("bs", "4096"), kb_base), strict=True)
    )
    used = {sizes[direction] for direction in directions(job) or DIRECTIONS}
    sizes[MIXED] = used.pop() if len(used) == 1 else None
    return {direction: sizes[direction] for direction in job.flows or [MIXED]}
