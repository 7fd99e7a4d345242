"""Kernel settings that hold for a while and are then put back."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import HitchhikeError

_AUTO_MERGE = "/proc/sys/fs/hitchhike_auto"


@contextmanager
def afterwards(what: str, undo: Callable[[], object]) -> Iterator[None]:
    """Undo a change when the block ends. A failure to is reported, and hides no earlier error."""
    try:
        yield
    finally:
        try:
            undo()
        except HitchhikeError as error:
            progress.say(f"Warning: could not {what}: {error}")


@contextmanager
def _changed(host: Host, path: str, old: str, new: str) -> Iterator[None]:
    if old == new:
        yield
        return
    host.require_root(f"to write '{new}' to {path}")
    with afterwards(f"write '{old}' back to {path}", lambda: host.write(path, old, root=True)):
        host.write(path, new, root=True)
        yield


@contextmanager
def queue(host: Host, drive: Drive, *, random: bool) -> Iterator[list[str]]:
    """Give a drive the settings under which ordinary reads are cheapest. Yields notes."""
    # Random reads never merge, and only writes are throttled, yet each read pays for the check.
    optional = [
        (name, old, new)
        for name, old, new in (
            ("nomerges", drive.nomerges, "2" if random else "0"),
            ("wbt_lat_usec", drive.wbt_lat_usec, "0"),
        )
        if old is not None and old != new
    ]
    notes = []
    if optional and not host.has_root:
        notes = [f"without root, {name} stayed {old}, not {new}" for name, old, new in optional]
        optional = []
    # Not optional: a scheduler shuts the fast path.
    changes = [("scheduler", drive.scheduler or "none", "none"), *optional]
    with ExitStack() as stack:
        for name, old, new in changes:
            stack.enter_context(_changed(host, f"{drive.queue}/{name}", old, new))
        yield notes


def auto_merge(host: Host, on: bool) -> AbstractContextManager[None]:
    """Set transparent merging. Off matters too: a host that has it on would merge the baseline."""
    if "auto_merge" not in host.facts:
        return nullcontext()
    return _changed(host, _AUTO_MERGE, host.read(_AUTO_MERGE).strip(), str(int(on)))
