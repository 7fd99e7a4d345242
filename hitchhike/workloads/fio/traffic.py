"""`distribution`, `read_share` and `rate` as fio's options, and beside those that pass through."""

from hitchhike.model.trial import Cell
from hitchhike.workloads import _traffic

RIVALS = {
    "distribution": ("random_distribution", "softrandommap"),
    "read_share": ("rwmixread", "rwmixwrite"),
    "rate": ("rate", "rate_iops", "rate_process", "thinktime", "thinkcycles", "latency_target"),
}
"""The options that say in fio's way what each of these parameters says."""

_UNTIMED = ("gtod_reduce", "disable_lat")


def implied(cell: Cell, given: Cell, passed: dict[str, object]) -> Cell:
    """Return what fio's own options make of the columns, or raise ValueError if both are set."""
    ours = {"distribution": _traffic.theta(cell), "rate": cell["rate"]}
    ours["read_share"] = given.get("read_share") is not None
    for name in filter(ours.get, ours):
        if rival := next((option for option in RIVALS[name] if option in passed), None):
            raise ValueError(f"both {name} and fio's {rival} are set\nKeep one.")
    if _traffic.theta(cell) and passed.get("norandommap") == 0:
        raise ValueError("zipf reads blocks again, which a random map forbids\nKeep one.")
    if cell["rate"]:
        check_timed("rate", passed)
    found: Cell = {}
    if passed.get("random_distribution", "random") != "random":
        found["distribution"] = None
    if _traffic.mode(cell) in _traffic.MIXES:
        if "rwmixread" in passed:
            found["read_share"] = passed["rwmixread"]
        writes = passed.get("rwmixwrite")
        if isinstance(writes, int) and found.setdefault("read_share", 100 - writes) + writes != 100:
            raise ValueError("fio's rwmixread and rwmixwrite do not add up to 100\nKeep one.")
    return found


def check_timed(what: str, passed: dict[str, object]) -> None:
    """Raise ValueError if fio could not time the I/Os from when they are due."""
    against = [name for name in _UNTIMED if passed.get(name)]
    against += ["io_submit_mode"] if passed.get("io_submit_mode") == "offload" else []
    if against:
        raise ValueError(
            f"{what} times each I/O from when it is due, which fio's {against[0]} prevents\n"
            "Keep one."
        )


def needs_our_build(cell: Cell) -> bool:
    return bool(cell["rate"] or cell["trace"] or _traffic.theta(cell))


def refusal(cell: Cell) -> str | None:
    if cell["engine"] == "spdk" and needs_our_build(cell):
        return (
            "runs in a fio of your own, which lacks our rate, zipf and trace\n"
            "Use fio's rate_iops and random_distribution for every engine."
        )
    return None


def options(cell: Cell) -> dict[str, object]:
    found: dict[str, object] = {}
    if theta := _traffic.theta(cell):
        found["hitchhike_zipf"] = theta
    if _traffic.mode(cell) in _traffic.MIXES:
        found["rwmixread"] = cell["read_share"]
    if cell["rate"]:
        found["hitchhike_rate"] = f"{cell['rate'] / cell['threads']:.9f}"
    elif cell["trace"] and cell["on_time"]:
        found["hitchhike_on_time"] = 1
    return found
