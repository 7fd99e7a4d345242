"""The kernel developer's git tree: the series as commits, and back again."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from hitchhike.builds import cache, kernel, patches, sources, system
from hitchhike.model import paths, progress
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
    return cache.folder("trees") / f"linux-{checkout}"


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
    (tree / _SERIES_KEY).write_text(_series_key())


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
        _git(tree, "checkout", "--quiet", "-B", "hitchhike", _BASE)
        (tree / _SERIES_KEY).write_text(cache.digest())
        _git(tree, "update-ref", _EXPORTED, "HEAD")
        if series := patches.series(_patches()):
            try:
                _git(tree, *_COMMITTER, "am", "--quiet", "--3way", *series)
            except BuildError as error:
                # The conflict's resolution is then what export() should write.
                (tree / _SERIES_KEY).write_text(_series_key())
                raise BuildError(
                    error.cause, f"Resolve it in {tree}, run `git am --continue`, and export."
                ) from None
        _mark_exported(tree)
    return tree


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
    tree, target = _existing(), _patches()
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
        names = sorted(path.name for path in Path(scratch).iterdir())
        stale = [old for old in patches.series(target) if old.name not in names]
        shutil.copytree(scratch, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
    target.chmod(target.parent.stat().st_mode)
    (target / "series").write_text("".join(f"{name}\n" for name in names))
    for old in stale:
        old.unlink()
    _mark_exported(tree)
    return patches.series(target)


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
