"""What git knows of a user's source folder: what it ignores, its commits and its changes."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hitchhike.model.errors import InputError

_SUBMODULE = "160000"
# A hook of git's may have started us, with these set for another repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_DIFF = ("diff", "HEAD", "--relative", "--no-renames", "--no-ext-diff", "--no-textconv")
_PATHS_A_CALL = 500


def _git(folder: Path, *words: str | Path, **variables: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(folder), *words]
    try:
        done = subprocess.run(
            command, env=environment | variables, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        raise InputError("this takes git", "Install it.", place=str(folder)) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise InputError(f"git failed here: {said}", place=str(folder))
    return done.stdout


def _names(folder: Path, *words: str) -> list[str]:
    return os.fsdecode(_git(folder, *words, "-z")).split("\0")[:-1]


def is_checkout(folder: Path) -> bool:
    """Return whether a folder is the top of a working tree, or has files that one tracks."""
    with suppress(InputError):
        return bool(_names(folder, "ls-files")) or (folder / ".git").exists()
    return False


def ignored(folder: Path) -> set[Path]:
    """Return the files and folders that git ignores in a checkout, those of submodules aside."""
    listing = ("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return {folder / name for name in _names(folder, *listing)}


def commit(folder: Path, name: str = "HEAD") -> str | None:
    """Return the hash that a name stands for, if it stands for any."""
    with suppress(InputError):
        found = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return found.decode().strip()
    return None


def changed(folder: Path) -> list[str]:
    """Return the tracked files that differ from the commit."""
    return _names(folder, *_DIFF, "--name-only")


def untracked(folder: Path) -> list[str]:
    return _names(folder, "ls-files", "--others", "--exclude-standard")


def committed(folder: Path, name: str) -> bytes:
    """Return a file as the commit has it. One that it lacks is empty."""
    with suppress(InputError):
        return _git(folder, "cat-file", "blob", f"HEAD:./{name}")
    return b""


def diff(folder: Path, names: Sequence[str]) -> bytes:
    """Return how these files differ from the commit. A deleted one's lines are not shown."""
    words = (*_DIFF, "--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--irreversible-delete")
    starts = range(0, len(names), _PATHS_A_CALL)
    return b"".join(_git(folder, *words, "--", *names[n : n + _PATHS_A_CALL]) for n in starts)


def export(folder: Path, name: str, target: Path) -> None:
    """Write a folder as it is in a commit, with the submodules that are checked out."""
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    tree = _git(folder, "rev-parse", f"{name}:./").decode().strip()
    target.mkdir(parents=True, exist_ok=True)
    # Not `git archive`, which leaves out what a project does not want in its releases.
    with tempfile.TemporaryDirectory() as scratch:
        index = f"{scratch}/index"
        _git(top, "read-tree", "--no-sparse-checkout", tree, GIT_INDEX_FILE=index)
        _git(top, "checkout-index", "--all", f"--prefix={target}/", GIT_INDEX_FILE=index)
    for path, inner in _submodules(top, tree):
        if (folder / path / ".git").exists():
            if not commit(folder / path, inner):
                cause = f"this submodule lacks the commit {inner}"
                raise InputError(cause, "Run `git fetch` in it.", place=str(folder / path))
            export(folder / path, inner, target / path)


def _submodules(top: Path, tree: str) -> Iterator[tuple[str, str]]:
    for entry in os.fsdecode(_git(top, "ls-tree", "-r", "-z", tree)).split("\0"):
        about, _, path = entry.partition("\t")
        if about.startswith(_SUBMODULE):
            yield path, about.split()[2]
