"""What a host remembers about its drives from run to run, a line to a file."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host, script

_FOLDER = "/var/lib/hitchhike"


def path(kind: str, key: str) -> str:
    return f"{_FOLDER}/{kind}/{quote(key, safe='')[-200:]}"


def read(host: Host, file: str) -> str:
    line = '[ ! -e "$1" ] || cat "$1"'
    return host.run(["sh", "-c", line, "sh", file], root=host.has_root).stdout.strip()


def write(host: Host, file: str, text: str) -> None:
    host.run([*script("record"), "write", file, text], root=True)


@contextmanager
def new_file_system(host: Host, drives: Iterable[Drive]) -> Iterator[str]:
    """Record a file system that we are about to make on these drives, and yield its UUID.

    However the block ends, its superblock is recorded too. Mounting it for writing changes that.
    """
    chosen = str(uuid.uuid4())
    with ExitStack() as stack:
        for drive in drives:
            write(host, record := path("made", drive.identity), chosen)
            seal = [*script("record"), "seal", record, chosen, drive.path]
            stack.enter_context(host.undoing(f"record the state of {drive.path}", seal, root=True))
        yield chosen


def is_our_file_system(host: Host, drive: Drive, found: str) -> bool:
    """Return whether we made the one with this UUID here, and nobody has used it since."""
    made, _, seal = read(host, path("made", drive.identity)).partition(" ")
    return bool(made) and made == found and (not seal or seal == _superblock(host, drive))


def _superblock(host: Host, drive: Drive) -> str:
    command = [*script("record"), "superblock", drive.path]
    return host.run(command, root=host.has_root).stdout.strip()
