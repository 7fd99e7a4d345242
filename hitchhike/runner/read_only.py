"""Having the kernel refuse writes to a drive that a user's program is only to read."""

from collections.abc import Iterator
from contextlib import contextmanager

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.guard import usage
from hitchhike.hosts.host import Host
from hitchhike.model.errors import RefusedError


def check(host: Host, drive: Drive) -> None:
    """Refuse a drive whose other users would have their writes fail."""
    host.require_root(f"to make {drive.path} read-only")
    if not _is_so(host, drive):
        _refuse_if_used(host, drive)


def _refuse_if_used(host: Host, drive: Drive) -> None:
    if uses := usage(host, drive).uses:
        raise RefusedError(
            f"this would make the drive read-only, and it is in use: {'; '.join(uses[:3])}",
            "Choose another: `hitchhike devices -i INVENTORY` lists them.",
            place=f"{host.name}: {drive.path}",
        )


@contextmanager
def held(host: Host, drive: Drive) -> Iterator[None]:
    if _is_so(host, drive):
        yield
        return
    _refuse_if_used(host, drive)
    undo = ["blockdev", "--setrw", drive.path]
    with host.undoing(f"make {drive.path} writable again", undo, root=True):
        host.run(["blockdev", "--setro", drive.path], root=True)
        yield


def _is_so(host: Host, drive: Drive) -> bool:
    return host.run(["blockdev", "--getro", drive.path], root=True).stdout.strip() == "1"
