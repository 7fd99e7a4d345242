"""What keeps reads of a drive off the fast path, as far as sysfs tells."""

from collections.abc import Iterator

from hitchhike.hosts import shell
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, fields

_TARGETS = {"linear", "striped"}


def reasons(host: Host, drive: Drive) -> Iterator[tuple[str, Drive]]:
    """Yield keys of `fast_path.REASONS`, each with the drive, or the one below it, at fault."""
    found = fields(host.run(shell.script(__file__, "layers", drive.node), root=host.has_root))
    if "lower" in found:
        targets = set(found.get("targets", "").split())
        if found.get("raid", "raid0") != "raid0" or not targets <= _TARGETS:
            yield "driver", drive
            return
        for path in found["lower"].split():
            yield from reasons(host, host.resolve(path))
    elif "pcie" not in found.get("transports", "").split():
        yield "driver", drive
    else:
        if found.get("metadata_bytes", "0") != "0" or found.get("zoned", "none") != "none":
            yield "format", drive
        if drive.scheduler not in (None, "none"):
            yield "scheduler", drive
