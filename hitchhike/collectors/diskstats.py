"""The block layer's own account of the drives, to hold against the workload's."""

from hitchhike.collectors import Probe, Sample
from hitchhike.hosts.devices import Drive
from hitchhike.model.metrics import Metric, timed
from hitchhike.model.units import MIB

METRICS = {
    "disk_read_iops": Metric("Block-layer reads", "IOPS", None, "disk read\nIOPS"),
    "disk_write_iops": Metric("Block-layer writes", "IOPS", None, "disk write\nIOPS"),
    "disk_read_mib_s": Metric("Block-layer reads", "MiB/s", None, "disk read\nMiB/s"),
    "disk_write_mib_s": Metric("Block-layer writes", "MiB/s", None, "disk write\nMiB/s"),
    "disk_merges_per_second": timed("Block-layer merges", "per second", None, "disk\nmerges/s"),
    "disk_read_await_us": timed("Block-layer read time", "µs", "lower", "disk read\nawait us"),
}


def probe(drives: tuple[Drive, ...]) -> Probe:
    return Probe(start="cat /proc/diskstats", stop="cat /proc/diskstats")


def metrics(sample: Sample) -> dict[str, float | None]:
    disk = sample.disk_change()
    if not disk.reads + disk.writes:
        return dict.fromkeys(METRICS)  # Pass-through, SPDK and iostats=0 go uncounted.
    return {
        "disk_read_iops": disk.reads / sample.seconds,
        "disk_write_iops": disk.writes / sample.seconds,
        "disk_read_mib_s": disk.read_sectors * 512 / MIB / sample.seconds,
        "disk_write_mib_s": disk.write_sectors * 512 / MIB / sample.seconds,
        "disk_merges_per_second": (disk.read_merges + disk.write_merges) / sample.seconds,
        "disk_read_await_us": disk.read_ms * 1000 / disk.reads if disk.reads else None,
    }
