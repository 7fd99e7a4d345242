"""What a host remembers about its drives from run to run, a line to a file."""

import uuid
from collections.abc import Iterable
from urllib.parse import quote

from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host

_FOLDER = "/var/lib/hitchhike"


def path(kind: str, key: str) -> str:
    return f"{_FOLDER}/{kind}/{quote(key, safe='')[-200:]}"


def read(host: Host, file: str) -> str:
    line = '[ ! -e "$1" ] || cat "$1"'
    return host.run(["sh", "-c", line, "sh", file], root=host.has_root).stdout.strip()


def write(host: Host, file: str, text: str) -> None:
    line = (
        'umask 022 && mkdir -p "${1%/*}" && printf "%s\\n" "$2" >"$1.partial" && '
        'sync "$1.partial" && mv "$1.partial" "$1" && sync "${1%/*}"'
    )
    host.run(["sh", "-c", line, "sh", file, text], root=True)


def new_file_system(host: Host, drives: Iterable[Drive]) -> str:
    """Record a file system that we are about to make on these drives, and return its UUID."""
    chosen = str(uuid.uuid4())
    for drive in drives:
        write(host, path("made", drive.identity), chosen)
    return chosen


def seal_file_system(host: Host, drives: Iterable[Drive], made: str) -> None:
    """Record its superblock as we leave it. Whoever mounts it for writing changes that."""
    for drive in drives:
        write(host, path("made", drive.identity), f"{made} {_superblock(host, drive)}")


def is_our_file_system(host: Host, drive: Drive, found: str) -> bool:
    """Return whether we made the one with this UUID here, and nobody has used it since."""
    made, _, seal = read(host, path("made", drive.identity)).partition(" ")
    return bool(made) and made == found and (not seal or seal == _superblock(host, drive))


def _superblock(host: Host, drive: Drive) -> str:
    line = 'dd if="$1" bs=4096 count=1 iflag=direct status=none | cksum'
    return host.run(["sh", "-c", line, "sh", drive.path], root=host.has_root).stdout.strip()
