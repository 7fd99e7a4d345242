"""The kernel developer's git tree: the series as commits, and back again."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path

from hitchhike.builds import cache, kernel, patches, sources, system
from hitchhike.model import files, paths, progress
from hitchhike.model.errors import BuildError, RefusedError

# Both in the tree: the unpatched source, and the last commit known to be in kernel/patches.
_BASE, _EXPORTED = "base", "refs/hitchhike/exported"
_SERIES_KEY = ".git/hitchhike-series"
_COMMITTER = ("-c", "user.name=Hitchhike", "-c", "user.email=hitchhike@localhost")


def _patches() -> Path:
    return paths.data("kernel") / "patches"


def _location() -> Path:
    """Return this checkout's tree. Two checkouts must not export each other's work."""
    checkout = hashlib.sha256(bytes(_patches())).hexdigest()[:8]
    tree = paths.work() / "trees" / f"linux-{checkout}"
    tree.parent.mkdir(parents=True, exist_ok=True)
    cached = paths.cache() / "trees" / tree.name
    with cache.locked(tree.name):
        if cached.is_dir() and cached.resolve() != tree.resolve():
            _rescue(cached, tree)
    return tree


def _rescue(cached: Path, tree: Path) -> None:
    """Move a tree out of the cache, where earlier releases kept it."""
    spares = (tree.with_name(f"{tree.name}-from-cache-{number}") for number in count(1))
    target = next(path for path in chain([tree], spares) if not os.path.lexists(path))
    try:
        cached.rename(target)
    except OSError:  # They are on two file systems.
        partial = tree.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        with progress.step("Moving the kernel tree out of the cache"):
            system.output(["cp", "-a", cached.resolve(), partial])
            system.output(["sync", "--file-system", partial])
            partial.rename(target)
            system.output(["rm", "-rf", cached])
    if (target / ".git/worktrees").is_dir():
        _git(target, "worktree", "repair")
    progress.say(f"The kernel tree in {cached} has moved to {target}.")


def _git(tree: Path, *arguments: str | Path) -> str:
    return system.output(["git", "-c", "gc.auto=0", *arguments], cwd=tree)


def _existing() -> Path:
    if not (tree := _location()).is_dir():
        raise RefusedError("there is no kernel tree yet", "Make one with: make kernel-tree")
    return tree


def _series_key() -> str:
    return cache.digest(*patches.series(_patches()))


def _unfinished(tree: Path) -> bool:
    rebasing = any((tree / ".git" / name).exists() for name in ("rebase-apply", "rebase-merge"))
    return rebasing or bool(_git(tree, "status", "--porcelain"))


def _mark_exported(tree: Path) -> None:
    _git(tree, "update-ref", _EXPORTED, "HEAD")
    files.write(tree / _SERIES_KEY, _series_key())


def apply() -> Path:
    """Return the tree with the series applied. Work that was not exported is never dropped."""
    system.require("sources", "tree")
    tree = _location()
    with cache.locked(tree.name):
        if not tree.is_dir():
            _create(tree)
        if (tree / _SERIES_KEY).read_text() == _series_key():
            return tree
        if _unfinished(tree) or len(set(_git(tree, "rev-parse", "HEAD", _EXPORTED).split())) > 1:
            raise RefusedError(
                "kernel/patches has changed, and the tree holds work that was not exported",
                f"Keep that work on a branch, then: git -C {tree} switch --detach {_EXPORTED}",
                place=str(tree),
            )
        _keep_branch(tree)
        _git(tree, "checkout", "--quiet", "-B", "hitchhike", _BASE)
        files.write(tree / _SERIES_KEY, cache.digest())
        _git(tree, "update-ref", _EXPORTED, "HEAD")
        if series := patches.series(_patches()):
            try:
                _git(tree, *_COMMITTER, "am", "--quiet", "--3way", *series)
            except BuildError as error:
                # The conflict's resolution is then what export() should write.
                files.write(tree / _SERIES_KEY, _series_key())
                raise BuildError(
                    error.cause, f"Resolve it in {tree}, run `git am --continue`, and export."
                ) from None
        _mark_exported(tree)
    return tree


def _keep_branch(tree: Path) -> None:
    """Give a name to commits that only our branch has, before that is reset."""
    others = ("--not", _EXPORTED, "--exclude=hitchhike", "--branches")
    tip = _git(tree, "rev-list", "-1", "--ignore-missing", "refs/heads/hitchhike", *others).strip()
    if tip:
        _git(tree, "branch", f"kept-{tip[:12]}", tip)
        progress.say(f"Commits that were not exported are now on the branch kept-{tip[:12]}.")


def _create(tree: Path) -> None:
    pristine = sources.linux()
    partial = tree.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    with progress.step("Importing Linux into git"):
        system.output(["cp", "-a", "--reflink=auto", pristine, partial])
        _git(partial, "init", "--quiet", "--initial-branch=hitchhike")
        # Debian's .gitignore hides the whole top level, and with it any new file's directory.
        ignore = partial / ".gitignore"
        ignore.write_text("".join(x for x in ignore.read_text().splitlines(True) if x != "/*\n"))
        _git(partial, "-c", "core.looseCompression=0", "add", "--force", ".")
        _git(partial, *_COMMITTER, "commit", "--quiet", "--message", "Linux, unpatched")
        _git(partial, "tag", _BASE)
        _git(partial, "update-ref", _EXPORTED, "HEAD")
        (partial / _SERIES_KEY).write_text(cache.digest())
    partial.rename(tree)


def export() -> list[Path]:
    """Write the tree's commits to kernel/patches. The same commits give the same bytes."""
    tree = _existing()
    with cache.locked(tree.name):
        _export(tree, _patches())
    return patches.series(_patches())


def _export(tree: Path, target: Path) -> None:
    if _unfinished(tree):
        raise RefusedError(
            "the tree has uncommitted changes or an unfinished rebase",
            "Commit them, amending the patch that they belong to.",
            place=str(tree),
        )
    if (tree / _SERIES_KEY).read_text() != _series_key():
        raise RefusedError(
            "kernel/patches has changed since it was applied; exporting would undo that",
            "Run `make kernel-tree` first.",
        )
    with tempfile.TemporaryDirectory() as scratch:
        _git(
            tree,
            *("format-patch", "--quiet", "--zero-commit", "--no-signature", "--no-numbered"),
            *("--no-signoff", "--no-thread", "--no-cover-letter", "--abbrev=12", "--no-renames"),
            *("--diff-algorithm=myers", "--src-prefix=a/", "--dst-prefix=b/", "-o", scratch, _BASE),
        )
        written = {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
    listing = "".join(f"{name}\n" for name in written).encode()
    earlier = patches.series(target)
    # No file takes its name before all are written, and the first to be opened is the last.
    with ExitStack() as stack:
        for name, contents in {"series": listing, **written}.items():
            ours = name == "series" or target / name in earlier
            file = stack.enter_context(files.writing(target / name, replace=ours))
            file.write(contents)
            file.flush()
    for old in earlier:
        if old.name not in written:
            old.unlink()
    _mark_exported(tree)


def build(flavor: str) -> Path:
    """Return a bzImage of the tree as it stands, with uncommitted edits and new files."""
    tree = _existing()
    _git(tree, "add", "--intent-to-add", ".")
    with tempfile.TemporaryDirectory() as scratch:
        diff = Path(scratch) / "tree.patch"
        plain = ("--no-ext-diff", "--no-color", "--src-prefix=a/", "--dst-prefix=b/")
        _git(tree, "diff", *plain, f"--output={diff}", _BASE)
        return kernel.build(flavor, [diff])


def checkpatch() -> bool:
    """Run the kernel's style checker on the series, and return whether it was quiet."""
    series = patches.series(_patches())
    if not series:
        raise BuildError("the series is empty", place=str(_patches()))
    linux = sources.linux()
    command: list[str | Path] = [linux / "scripts/checkpatch.pl", f"--root={linux}", "--quiet"]
    command += ["--no-signoff", "--show-types", "--ignore=FILE_PATH_CHANGES", *series]
    return subprocess.run(command, cwd=linux).returncode == 0
