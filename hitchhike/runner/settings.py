"""Kernel settings that hold for a while and are then put back."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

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


def no_scheduler(host: Host, drive: Drive) -> AbstractContextManager[None]:
    """A scheduler shuts the fast path, and makes the baselines dearer than they need be."""
    return _changed(host, f"{drive.queue}/scheduler", drive.scheduler or "none", "none")


def auto_merge(host: Host, on: bool) -> AbstractContextManager[None]:
    """Set transparent merging. Off matters too: a host that has it on would merge the baseline."""
    if "auto_merge" not in host.facts:
        return nullcontext()
    return _changed(host, _AUTO_MERGE, host.read(_AUTO_MERGE).strip(), str(int(on)))
