"""Prepares what trials work on: drives or a volume, new file systems, or a scratch folder."""

import glob
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from hitchhike.hosts import records
from hitchhike.hosts.devices import Drive, lookup
from hitchhike.hosts.guard import LABEL, Guard, Named
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import CommandError
from hitchhike.model.trial import Storage
from hitchhike.model.units import MIB, format_size
from hitchhike.runner import fill, read_only, spdk, volume
from hitchhike.runner.fill import Filling

# No discard, which would empty the drive, and nothing left to initialise during a trial.
_MKFS = {
    "ext4": ["mkfs.ext4", "-q", "-F", "-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0"],
    "xfs": ["mkfs.xfs", "-q", "-f", "-K"],
}
_UUID_OPTION = {"ext4": "-U", "xfs": "-muuid="}
_FILE = "data"


class Target:
    """One block's storage, from set-up to its removal."""

    def __init__(self, host: Host, guard: Guard, storage: Storage, tools: dict[str, str]) -> None:
        self._host = host
        self._guard = guard
        self._storage = storage
        self._tools = tools
        self.drives: list[Drive] = []
        """Those that the kernel has, the one under a scratch folder aside."""
        self.volume: Drive | None = None
        self.layout: volume.Layout | None = None
        self._assembly = ExitStack()
        """Removes the volume."""
        self.folder: str | None = None
        self.paths: list[str] = []
        self.size = storage.size or 0
        self.stamped = False
        self.filled: bool | None = None
        self.fillings: dict[str, Filling] = {}
        self.root = False
        """Whether it takes root to use it."""
        self.notes: list[str] = []

    @contextmanager
    def provided(self) -> Iterator[None]:
        storage = self._storage
        with self._assembly, ExitStack() as stack:
            if storage.directory:
                self._use([stack.enter_context(self._scratch(storage.directory))])
            elif storage.filesystem != "none":
                self.root = True
                self._use([stack.enter_context(self._mounted(*each)) for each in self._emptied()])
            elif storage.devices:
                self._raw()
                if storage.read_only and not storage.destructive:
                    for drive in self.drives:
                        stack.enter_context(read_only.held(self._host, drive))
            if storage.driver == "spdk":
                drives, self.drives = self.drives, []
                self.paths = [stack.enter_context(spdk.lent(self._host, d)) for d in drives]
            yield

    @property
    def renews(self) -> bool:
        """Whether its trials write to raw drives, so that each must pass the guard itself."""
        writes = self._storage.writes or self._storage.dataset is not None
        return writes and self._storage.filesystem == "none" and bool(self.drives)

    def renew(self) -> None:
        """Before each trial. A volume is made anew, as its drives are in use while it stands."""
        storage = self._storage
        if self.renews:
            self._assembly.close()
            self._raw()
            for name, drive in zip(storage.devices, self.drives, strict=True):
                # What a program of its own format leaves unwritten, it never reads either.
                left = Filling() if storage.trims or storage.dataset else self.fillings[name]
                fill.remember(self._host, drive, replace(left, stamped=False))
            self.stamped = False

    def claim_named(self, words: Collection[str], folder: str | None = None) -> None:
        """Pass the other drives that a user's program may reach by the guard."""
        own = [*self.drives, *filter(None, [self.volume])] if self._storage.destructive else []
        found = self._guard.named(self._host, words, folder=folder, root=self.root, besides=own)
        hand_over(self._host, self._guard, found)

    def _raw(self) -> None:
        storage, host = self._storage, self._host
        find = self._guard.claim if storage.destructive else Host.resolve
        self.drives = [find(host, name) for name in storage.devices]
        self.root = storage.destructive or not all(drive.readable for drive in self.drives)
        if self.root:
            host.require_root(f"to open {self.drives[0].path}")
        layout = volume.Layout(storage.volume, self.drives) if storage.volume else None
        room = layout.size if layout else min(drive.size for drive in self.drives)
        self.notes = []
        if storage.dataset:
            self.size, self.filled = room, True
        else:
            self.size = storage.size or room
            self._fill(layout)
        self.paths = [self._assemble(layout).path] if layout else [d.path for d in self.drives]

    def _fill(self, layout: volume.Layout | None) -> None:
        """Fill the drives themselves, even under a volume, so that each record is of its drive."""
        sizes = [self.size] * len(self.drives)
        if layout:
            sizes = [max(share, MIB) for share in layout.shares(self.size)]
        self.fillings = dict(map(self._filled, self._storage.devices, self.drives, sizes))
        self.filled = all(filling.size for filling in self.fillings.values())
        in_place = layout is None or layout.keeps_offsets(self.size)
        self.stamped = in_place and all(filling.stamped for filling in self.fillings.values())

    def _assemble(self, layout: volume.Layout) -> Drive:
        self.layout = layout
        self.volume = self._assembly.enter_context(volume.made(self._host, layout))
        return self.volume

    def _filled(self, name: str, drive: Drive, size: int) -> tuple[str, Filling]:
        host, wanted = self._host, self._storage.fill
        if not self._storage.overwrites and (objection := self._guard.objection(host, name)):
            return name, self._as_it_is(name, size, objection)
        found = fill.recall(host, drive, size)
        if wanted == "steady" and not found.steady:
            return name, fill.precondition(host, name, self._guard.claim(host, name), self._tools)
        if wanted == "never" and not found.size:
            found = self._as_it_is(name, size, "fill is false")
        elif not found.size:
            found = fill.fill(host, name, self._guard.claim(host, name), size, self._tools)
        return name, found

    def _as_it_is(self, name: str, size: int, why: str) -> Filling:
        """Return what is known of a drive that we do not fill. Trims outdate the user's word."""
        if lookup(self._host.spec, name).filled and not self._storage.trims:
            self.notes.append(f"{name} counts as filled, as the inventory says `filled: true`")
            return Filling(size, declared=True)
        self.notes.append(_unfilled(name, why))
        return Filling()

    @contextmanager
    def _scratch(self, directory: str) -> Iterator[str]:
        made = self._host.run(["mktemp", "-d", f"{directory}/hitchhike.XXXXXX"], check=False)
        if made.exit_code:
            raise CommandError(
                f"cannot make a scratch folder: {made.stderr.strip()}",
                "Name a directory that exists on the host and that you can write.",
                place=self._host.name,
            )
        folder = made.stdout.removesuffix("\n")
        with self._host.undoing(f"remove {folder}", ["rm", "-rf", "--one-file-system", folder]):
            yield folder

    def _emptied(self) -> Iterator[tuple[str, Drive]]:
        """Yield what to format, with its name. Each drive is claimed only as its turn comes."""
        host, storage = self._host, self._storage
        for name in storage.devices:
            drive = self._guard.claim(host, name)
            if storage.fill == "steady" and not fill.recall(host, drive, drive.size).steady:
                fill.precondition(host, name, drive, self._tools)
            self.drives.append(drive)
            fill.remember(host, drive, Filling())
            if not storage.volume:
                yield name, drive
        if storage.volume:
            joined = self._assemble(volume.Layout(storage.volume, self.drives))
            yield f"the {storage.volume} volume", joined

    @contextmanager
    def _mounted(self, name: str, drive: Drive) -> Iterator[str]:
        host, kind = self._host, self._storage.filesystem
        # A volume's file system shows on the drives beneath it.
        holders = self.drives if self._storage.volume else [drive]
        with records.new_file_system(host, holders) as uuid:
            with progress.step(f"Formatting {host.name}: {name} as {kind}"):
                mkfs = [*_MKFS[kind], _UUID_OPTION[kind] + uuid, "-L", LABEL, drive.path]
                host.run(mkfs, root=True, timeout=1800)
            folder = host.run(["mktemp", "-d", "/run/hitchhike.XXXXXX"], root=True).stdout.strip()
            with host.undoing(f"unmount {folder}", volume.script("unmount", folder), root=True):
                host.run(["mount", "-t", kind, "-onoatime", drive.path, folder], root=True)
                yield folder

    def _use(self, folders: list[str]) -> None:
        self.folder, self.filled = folders[0], True
        self._upload(folders[0])
        if self._storage.dataset:
            self.paths = folders
            return
        # Every block of the file: holes and unwritten extents never reach the drive.
        self.paths = [f"{folder}/{_FILE}" for folder in folders]
        length = -(-self.size // MIB) * MIB
        for path in self.paths:
            with progress.step(f"Writing a file of {format_size(self.size)}"):
                write = fill.write_command(path, length, self._tools, exists=False)
                if self._storage.extents:  # The tools then include `reads`.
                    write.append(f"--extents={self._storage.extents}")
                self._host.run(write, root=self.root, timeout=fill.deadline(length))
        self.stamped = "reads" in self._tools and not self._storage.writes

    def _upload(self, folder: str) -> None:
        if not (patterns := self._storage.uploads):
            return
        with progress.step(f"Copying {Path(patterns[0]).name} to the drive on {self._host.name}"):
            if self._host.spec.local or not local_files(patterns[:1]):
                files = host_files(self._host, patterns)
                self._host.run(["cp", "-L", "--", *files, folder], root=self.root, timeout=86400)
                return
            for file in local_files(patterns):
                self._host.put(file, f"{folder}/{file.name}", root=self.root)

    def settle(self) -> None:
        """Else the data, the journal and the metadata would be written back during a trial."""
        if self.folder:
            self._host.run(["sync", "--file-system", *self.paths], root=self.root, timeout=3600)


def hand_over(host: Host, guard: Guard, found: Collection[Named]) -> None:
    """Claim drives for a user's program, which may do anything to what they were filled with."""
    for device in dict.fromkeys(named.device for named in found):
        fill.remember(host, guard.claim(host, device, wipe=False), Filling())


def _unfilled(name: str, why: str) -> str:
    return f"{name} was not filled, as {why}: unwritten blocks read too fast"


def local_files(patterns: tuple[str, ...]) -> list[Path]:
    return sorted({Path(name) for pattern in patterns for name in glob.glob(pattern)})  # noqa: PTH207


def host_files(host: Host, patterns: tuple[str, ...]) -> list[str]:
    finds = (
        shlex.join(["find", "-L", _unescaped(folder), "-maxdepth", "1", "-name", name, "-print0"])
        for folder, _, name in (pattern.rpartition("/") for pattern in patterns)
    )
    return sorted(set(host.run("; ".join(finds), check=False).stdout.split("\0")) - {""})


def _unescaped(folder: str) -> str:
    return re.sub(r"\[(.)\]", r"\1", folder) or "/"
