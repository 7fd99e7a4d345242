"""Whether a source folder still has the program that a run began with.

The run goes on with its own copy in any case. So this only has to keep the user from believing
that an edit is being measured, and may pass over logs, notes and whatever else lies around.
"""

import filecmp
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePath

from hitchhike.model.text import decode_loosely
from hitchhike.privacy.secret_files import CODE

# Such a file is part of the program only if the program or its commands name it.
_BYSTANDER = re.compile(
    r"(?!cmakelists\.txt|requirements.*\.txt)"
    r"(.*\.(log|out|err|txt|md|rst|tex|bib|ipynb|html|pdf|png|jpe?g|svg|csv|tsv|xlsx|json|ya?ml"
    r"|gz|tgz|zip|sha256|o|d|pyc|bak|orig|sw[op]|tmp)|.*~|\..*|.*\blogs?\b[^.]*|.*\.log\.\d+"
    r"|out(put)?|typescript|readme|notes|todo|license|sha256sums)",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"\$\{?\w+\}?|\{\w*\}|%[sd]")
_WORD = re.compile(r"[\w.*?+-]+")
_MOST_READ = 1 << 20


class Comparison:
    def __init__(self, kept: Mapping[str, Path], folder: Path, commands: Iterable[str]) -> None:
        """`kept` is the run's copy of `folder`, and `commands` are what is run in it."""
        self._kept = kept
        self._folder = folder
        self._commands = list(commands)
        self.same = {name: folder / name for name in kept if _equal(kept[name], folder / name)}
        """The folder's files that are as they were."""

    def changes(self, now: Iterable[str], shown: str) -> Iterator[str]:
        """Describe what has changed. `now` names the folder's files, and `shown` the folder."""
        for name in sorted(self._kept.keys() - self.same.keys()):
            if self._is_named(name) or self._may_be_used(PurePath(name)):
                yield f"the file {shown}/{name} is not the one that it began with"
        for name in sorted(set(now) - self._kept.keys()):
            if PurePath(name).suffix.lower() in CODE and self._is_named(name):
                yield f"the file {shown}/{name} is new, and the program would use it"

    def _may_be_used(self, path: PurePath) -> bool:
        if path.suffix.lower() in CODE:
            return _is_reached(path, self._words)
        return not _BYSTANDER.fullmatch(path.name)

    def _is_named(self, name: str) -> bool:
        path = PurePath(name)
        if path.name in self._words:
            return True
        if path.suffix == ".log":  # A Makefile's `rm *.log` is no use of one.
            return False
        # Data is often read a folder at a time, but code is not.
        if path.suffix.lower() not in CODE and self._words.intersection(path.parts):
            return True
        globs = (word for word in self._words if re.fullmatch(r".*\*.*\.\w+", word))
        return any(fnmatchcase(path.name, glob) for glob in globs)

    @cached_property
    def _words(self) -> set[str]:
        """The words of the commands, of the files that they name, and so on."""
        waiting = dict(self._kept)
        texts, words = list(self._commands), set[str]()
        while texts:
            words.update(*(_WORD.findall(_VARIABLE.sub("*", text)) for text in texts))
            reached = [name for name in waiting if _is_reached(PurePath(name), words)]
            texts = [_text(waiting.pop(name)) for name in reached]
        return words


def _is_reached(path: PurePath, words: set[str]) -> bool:
    """Return whether a file is read, by its name or as builds and interpreters find their own."""
    if path.name in words:
        return True
    if path.name.lower() in ("makefile", "gnumakefile", "cmakelists.txt"):
        return bool(words & {"make", "cmake"})
    if path.suffix.lower() in (".py", ".sh", ".r", ".jl"):
        modules = {part for word in words for part in word.split(".")}
        return path.stem in ("setup", "__main__") or bool(modules & {path.stem, *path.parts})
    return path.suffix.lower() in CODE


def _equal(kept: Path, now: Path) -> bool:
    try:
        return now.is_file() and filecmp.cmp(kept, now, shallow=False)
    except OSError:
        return False


def _text(path: Path) -> str:
    """Return a file's text, without the lines that start a run: they name its log."""
    with path.open("rb") as file:
        lines = decode_loosely(file.read(_MOST_READ)).splitlines()
    return "\n".join(line for line in lines if "hitchhike run" not in line)
