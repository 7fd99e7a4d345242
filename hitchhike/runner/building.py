"""Building a user's program in a folder that lasts, so that an edit rebuilds only what it touches.

The build must give what one from nothing would. Where that is in doubt, it starts from nothing.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PurePath

from hitchhike.builds import system
from hitchhike.hosts import shell
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import DeadlineError
from hitchhike.model.trial import Output
from hitchhike.runner import user_source

MOST_SECONDS = 4 * 3600

_UNIT = re.compile(r".*\.(c|cc|cpp|cxx|cu|s|rs|go|zig|f90)", re.IGNORECASE)
_HEADER = re.compile(r".*\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|tpp|def)", re.IGNORECASE)
# Make does not see a change of flags, and CMake keeps the old default of an option.
_RECIPE = re.compile(
    r"(gnu)?makefile.*|cmake(lists|presets).*|configure.*|meson.*|.*\.(mk|cmake)", re.IGNORECASE
)
# Or `mkdir build && cd build && ...` would be passed over the second time, and without failing.
_AGAIN = 'mkdir() { command mkdir -p "$@"; }; '

KeepLog = Callable[[str], Path]
"""Stores a build's output with the run, and returns where."""


def script(*arguments: str) -> list[str]:
    return shell.script(__file__, "program", *arguments)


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
        sealed = self.host.run(script("sealed", self.folder), check=False, timeout=600)
        held = {} if sealed.exit_code else json.loads(sealed.stdout)
        if held.get("key") == key:
            if self.line:
                self.keep_log(self.host.read(f"{self.folder}.log"))
            return
        files = user_source.digests(source)
        made = self._update(source, files, held["files"]) if held.get("files") else None
        if made is None:
            made = self._build_whole(source)
        # Sources that the build has changed are no longer what the digests say.
        contents = {"key": key, "files": {} if made & files.keys() else files}
        self.host.run(script("seal", self.folder), data=json.dumps(contents).encode(), timeout=600)

    def _build_whole(self, source: Path | None) -> set[str]:
        self.host.run(script("unpack", self.folder), data=user_source.archive(source), timeout=600)
        done, made = self._build()
        if done.exit_code:
            said = done.stdout + done.stderr
            raise system.failure("the build", said, self.keep_log(said), self.host.name)
        return made

    def _update(
        self, source: Path | None, files: dict[str, str], earlier: dict[str, str]
    ) -> set[str] | None:
        """Build on top of an earlier version, and return what that made, or None if it won't do."""
        edited = {name for name in files if files[name] != earlier.get(name)}
        if earlier.keys() - files.keys() or not all(map(self._would_be_noticed, edited)):
            return None
        packed = user_source.archive(source, only=edited)
        if self.host.run(
            script("update", self.folder), data=packed, check=False, timeout=600
        ).exit_code:
            return None
        done, made = self._build(_AGAIN)
        passed_over = self.line and not made and _has_code(edited)
        return None if done.exit_code or passed_over else made

    def _would_be_noticed(self, name: str) -> bool:
        base = PurePath(name).name
        if _HEADER.fullmatch(base):  # Many a Makefile does not know of its headers.
            return not self.host.run(script("tracks", self.folder, base), check=False).exit_code
        return not _RECIPE.fullmatch(base)

    def _build(self, prelude: str = "") -> tuple[Output, set[str]]:
        """Return the build's output, and the files that it has made, changed or removed."""
        if not self.line:
            return Output(0, "", ""), set()
        words = ["sh", "-ec", f"{prelude}exec 2>&1\n{self.line}"]
        command, before = shell.with_environment(self.environment, words), self._listing()
        with progress.step(f"Building your program on {self.host.name}"):
            try:
                done = self.host.run(command, check=False, timeout=MOST_SECONDS, folder=self.folder)
            except DeadlineError as error:
                done = error.output
        self.keep_log(done.stdout + done.stderr)
        self.host.write(f"{self.folder}.log", done.stdout + done.stderr)
        return done, {entry.partition(" ")[2] for entry in before ^ self._listing()}

    def _listing(self) -> set[str]:
        listing = ["find", self.folder, "!", "-type", "d", "-printf", r"%s@%T@ %P\0"]
        return set(self.host.run(listing, timeout=600).stdout.split("\0"))


def _has_code(names: Collection[str]) -> bool:
    return any(_UNIT.fullmatch(name) or _HEADER.fullmatch(name) for name in names)
