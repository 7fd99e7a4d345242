"""Building a user's program in a folder that lasts, so that an edit rebuilds only what it touches.

The build must give what one from nothing would. Where that is in doubt, it starts from nothing.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from hitchhike.builds import system
from hitchhike.hosts import shell
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import BuildError, DeadlineError
from hitchhike.runner import user_source

MOST_SECONDS = 4 * 3600

_UNIT = re.compile(r".*\.(c|cc|cpp|cxx|cu|s|f90)", re.IGNORECASE)
_HEADER = re.compile(r".*\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|tpp)", re.IGNORECASE)
_PROSE = re.compile(r".*\.(md|rst)", re.IGNORECASE)
# Or `mkdir build && cd build && ...` would fail the second time.
_AGAIN = 'mkdir() { command mkdir -p "$@"; }; '

KeepLog = Callable[[str], Path]
"""Stores a build's output with the run, and returns where."""


def script(*arguments: str) -> list[str]:
    return shell.script(__file__, "program", *arguments)


def seal(host: Host, folder: str, key: str, files: Mapping[str, str] | None = None) -> None:
    """Note that a folder holds the build of a source with this hash, and these files' digests."""
    contents = json.dumps({"key": key, "files": files or {}})
    host.run(script("seal", folder), data=contents.encode(), timeout=600)


def held(host: Host, folder: str) -> dict[str, Any]:
    """Return what `seal` noted, or nothing if the folder has changed since."""
    sealed = host.run(script("sealed", folder), check=False, timeout=600)
    return {} if sealed.exit_code else dict(json.loads(sealed.stdout))


@dataclass
class Workshop:
    """A folder on a host, and how a program is built there."""

    host: Host
    folder: str
    line: str | None
    environment: dict[str, str]
    keep_log: KeepLog

    def provide(self, source: Path | None, key: str) -> None:
        """Have the folder hold the build of a source with this hash, or raise BuildError."""
        earlier = held(self.host, self.folder)
        if earlier.get("key") == key:
            if self.line:
                self.keep_log(self.host.read(f"{self.folder}.log"))
            return
        files = user_source.digests(source)
        made = self._update(source, files, earlier["files"]) if earlier.get("files") else None
        if made is None:
            made = self._build_whole(source)
        # Sources that the build has changed are no longer what the digests say.
        seal(self.host, self.folder, key, {} if made & files.keys() else files)

    def _build_whole(self, source: Path | None) -> set[str]:
        self.host.run(script("unpack", self.folder), data=user_source.archive(source), timeout=600)
        return self._build()

    def _update(
        self, source: Path | None, files: dict[str, str], earlier: dict[str, str]
    ) -> set[str] | None:
        """Build on top of an earlier version, and return what that made, or None if it won't do."""
        if earlier.keys() - files.keys():
            return None
        edited = {name for name in files if files[name] != earlier.get(name)}
        code = [name for name in edited if self.line and not _PROSE.fullmatch(name)]
        objects = {name for name in _names(self._listing()) if name.endswith(".o")}
        signs = [self._signs(PurePath(name), objects) for name in code]
        if not all(signs):
            return None
        update, packed = script("update", self.folder), user_source.archive(source, only=edited)
        if self.host.run(update, data=packed, check=False, timeout=600).exit_code:
            return None
        with suppress(BuildError):
            made = self._build(_AGAIN)
            if all(made & some for some in signs):
                return made
        return None

    def _signs(self, path: PurePath, objects: set[str]) -> set[str]:
        """Return the objects of which one must be made again, if the build heeds a file's edit.

        For most files there is no telling: make does not see new flags, CMake keeps the old default
        of an option, and many a Makefile does not know of its headers.
        """
        if _UNIT.fullmatch(path.name):
            own = (f"{path.stem}.o", f"{path.name}.o")
            return {name for name in objects if PurePath(name).name in own}
        return objects if _HEADER.fullmatch(path.name) and path.name in self._tracked else set()

    @cached_property
    def _tracked(self) -> set[str]:
        """The names of the program's own files that the build's dependency files list."""
        said = self.host.run(script("dependencies", self.folder), check=False, timeout=600).stdout
        paths = map(PurePath, said.split())
        return {p.name for p in paths if p.is_relative_to(self.folder) or not p.is_absolute()}

    def _build(self, prelude: str = "") -> set[str]:
        """Return the files that the build has made, changed or removed, or raise BuildError."""
        if not self.line:
            return set()
        words = ["sh", "-ec", f"{prelude}exec 2>&1\n{self.line}"]
        command, before = shell.with_environment(self.environment, words), self._listing()
        with progress.step(f"Building your program on {self.host.name}"):
            try:
                done = self.host.run(command, check=False, timeout=MOST_SECONDS, folder=self.folder)
            except DeadlineError as error:
                done = error.output
        said = done.stdout + done.stderr
        log = self.keep_log(said)
        if done.exit_code:
            raise system.failure("the build", said, log, self.host.name)
        self.host.write(f"{self.folder}.log", said)
        return _names(before ^ self._listing())

    def _listing(self) -> set[str]:
        listing = ["find", self.folder, "!", "-type", "d", "-printf", r"%s@%T@ %P\0"]
        return set(self.host.run(listing, timeout=600).stdout.split("\0"))


def _names(listing: Iterable[str]) -> set[str]:
    return {entry.partition(" ")[2] for entry in listing}
