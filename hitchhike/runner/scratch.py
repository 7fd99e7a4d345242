"""A folder on the host for what a trial's command writes besides its output."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hitchhike.hosts.host import Host
from hitchhike.model.units import MIB, format_capacity

_MOST_BYTES = 256 * MIB


@contextmanager
def folder(host: Host, *, root: bool) -> Iterator[str]:
    made = host.run(["mktemp", "-d", "/var/tmp/hitchhike-trial.XXXXXX"], root=root).stdout.strip()
    with host.undoing(f"remove {made}", ["rm", "-rf", "--one-file-system", made], root=root):
        yield made


def files(host: Host, path: str, notes: list[str], *, root: bool) -> dict[str, str]:
    """Return a folder's text files, as far as a trial has room for them."""
    listing = host.run(
        ["find", path, "-maxdepth", "1", "-type", "f", "-printf", r"%s %f\0"], root=root
    )
    entries = (entry.partition(" ") for entry in listing.stdout.split("\0") if entry)
    names = fitting({name: int(size) for size, _, name in entries}, notes)
    return {n: host.run(["cat", f"{path}/{n}"], root=root, timeout=3600).stdout for n in names}


def fitting(sizes: Mapping[str, int], notes: list[str]) -> Iterator[str]:
    """Yield the files that a trial has room for, smallest first, and add a note for each other."""
    room = _MOST_BYTES
    for size, name in sorted((size, name) for name, size in sizes.items()):
        if (room := room - size) < 0:
            notes.append(
                f"{name} was not kept: a trial keeps {format_capacity(_MOST_BYTES)} of files"
            )
        else:
            yield name
