"""Where the whole host's CPU time went, in cores."""

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts import proc
from hitchhike.hosts.devices import Drive
from hitchhike.model.metrics import Metric

_STATES = {"user": ("user", "nice"), "system": ("system",), "irq": ("irq", "softirq")}
_STATES |= {"steal": ("steal",)}
METRICS = {
    "cpu_user_cores": Metric("User CPU", "cores", "lower", "user\ncores"),
    "cpu_system_cores": Metric("System CPU", "cores", "lower", "system\ncores"),
    "cpu_irq_cores": Metric("Interrupt CPU", "cores", "lower", "irq\ncores"),
    "cpu_steal_cores": Metric("Stolen CPU", "cores", "lower", "stolen\ncores"),
    "busiest_cpu": Metric("Busiest CPU", "share of its time", None, "busiest\nCPU"),
}
WHOLE_HOST = True


def probe(drives: tuple[Drive, ...]) -> Probe:
    return Probe(start="grep ^cpu /proc/stat", stop="grep ^cpu /proc/stat")


def notes(sample: Sample) -> list[str]:
    if _too_short(sample):
        return ["the cpu collector's columns are empty: it needs a window of half a second"]
    if not _times_interrupts(sample):
        return ["cpu_irq_cores is empty: the kernel lacks CONFIG_IRQ_TIME_ACCOUNTING"]
    return []


def _too_short(sample: Sample) -> bool:
    return sample.seconds * proc.TICKS_A_SECOND < proc.FEWEST_TICKS


def _times_interrupts(sample: Sample) -> bool:
    """A kernel that only samples at each tick never finds itself in another interrupt's handler."""
    return proc.cpu_ticks(sample.after)["cpu"]["irq"] > 0


def metrics(sample: Sample) -> dict[str, float | None]:
    if _too_short(sample):
        return dict.fromkeys(METRICS)
    before, after = proc.cpu_ticks(sample.before), proc.cpu_ticks(sample.after)
    change = {name: after[name] - before[name] for name in after.keys() & before.keys()}
    total, ticks = change.pop("cpu"), sample.seconds * proc.TICKS_A_SECOND
    found: dict[str, float | None] = {
        f"cpu_{name}_cores": sum(total[state] for state in states) / ticks
        for name, states in _STATES.items()
    }
    if not _times_interrupts(sample):
        found["cpu_irq_cores"] = None
    idlest = min(cpu["idle"] + cpu["iowait"] for cpu in change.values())
    return found | {"busiest_cpu": max(0, 1 - idlest / ticks)}
