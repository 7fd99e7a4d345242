"""What git knows of a user's source folder: what it ignores, its commits and its changes."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from hitchhike.model.errors import InputError

_SUBMODULE = "160000"
# A hook of git's may have started us, with these set for another repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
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
    if (folder / ".git").exists():
        return True
    with suppress(InputError):
        return bool(_names(folder, "ls-files"))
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


def uncommitted(folder: Path, kept: Collection[str]) -> bytes:
    """Return how a checkout differs from its commit. It shows the lines of `kept` files only."""
    diff = ("diff", "HEAD", "--relative", "--no-renames", "--no-ext-diff", "--no-textconv")
    diff_shown = (
        *diff,
        "--no-color",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--irreversible-delete",
    )
    changed = _names(folder, *diff, "--name-only")
    shown = [name for name in changed if name in kept or not (folder / name).is_file()]
    starts = range(0, len(shown), _PATHS_A_CALL)
    parts = [_git(folder, *diff_shown, "--", *shown[n : n + _PATHS_A_CALL]) for n in starts]
    new = [
        name
        for name in _names(folder, "ls-files", "--others", "--exclude-standard")
        if name in kept
    ]
    return b"".join([*(os.fsencode(f"Not yet added to git: {name}\n") for name in new), *parts])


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
