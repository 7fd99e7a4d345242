"""The files that a user's program writes, and that its trial is to keep."""

import base64
from collections.abc import Sequence
from pathlib import PurePath

from hitchhike.hosts.host import Host
from hitchhike.model.trial import Output
from hitchhike.results.rundir import KEPT
from hitchhike.runner import scratch

# With IFS empty, a pattern is expanded and never split.
_LIST = r"""IFS=; for pattern; do for path in $pattern; do
[ ! -e "$path" ] || find -L "$path" -type f -printf '%s %T@ %p\0'; done; done"""


class Keeper:
    """Made before a trial, so that a file which an earlier one left is not taken for its own."""

    def __init__(self, host: Host, folder: str, patterns: Sequence[str], *, root: bool) -> None:
        self._host, self._folder, self._root = host, folder, root
        self._patterns = [each if each.startswith("/") else f"./{each}" for each in patterns]
        self._before = self._listing()

    def _listing(self) -> set[str]:
        return set(self._run(["sh", "-c", _LIST, "sh", *self._patterns]).stdout.split("\0")) - {""}

    def _run(self, command: list[str]) -> Output:
        run = self._host.run
        return run(command, check=False, root=self._root, folder=self._folder, timeout=3600)

    def take(self, notes: list[str], storage: str | None) -> dict[str, bytes]:
        """Return them by their names in the trial's folder. `storage` is its `{directory}`."""
        entries = (entry.split(" ", 2) for entry in self._listing() - self._before)
        if not (sizes := {path: int(size) for size, _, path in entries}):
            notes.append("no file was kept: the trial wrote none that `keep` names")
        found = {}
        for path in scratch.fitting(sizes, notes):
            if (read := self._run(["base64", path])).exit_code:
                notes.append(f"{path} was not kept: {read.stderr.strip()}")
            else:
                found[_name(path, storage)] = base64.b64decode(read.stdout)
        return found


def _name(path: str, storage: str | None) -> str:
    if storage and path.startswith(f"{storage}/"):  # Each trial may have another.
        path = f"directory/{path.removeprefix(storage)}"
    return str(PurePath(KEPT, *(part for part in path.split("/") if part not in ("", ".", ".."))))
