"""Copies of kernel trees, made so that `make` rebuilds only what differs."""

import os
import shutil
from pathlib import Path

from hitchhike.builds import cache, patches, system

# Kbuild refuses to build apart from a tree that has the first three.
_NOT_SOURCE = (
    *("/.config", "/include/config", "/arch/*/include/generated", "/include/generated"),
    *("/.git", "/build", f"/{patches.MANIFEST}", "*.o", "*.a", "*.cmd"),
)


def clone(model: Path, tree: Path, log: Path) -> None:
    """Make a tree like another, with its objects if it has any."""
    partial = tree.with_name(f"{tree.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    source = [path for path in model.iterdir() if path.name != "build"]
    system.run(["cp", "-al", *source, partial], log)
    if (model / "build").is_dir():
        # Not links: compilers write in place.
        system.run(["cp", "-a", "--reflink=auto", model / "build", partial], log)
        _relocate(partial / "build/tools", model, tree)
    partial.rename(tree)


def _relocate(tools: Path, old: Path, new: Path) -> None:
    """Only tools/ records absolute paths. If objtool were rebuilt, every object would follow."""
    for path in (*tools.rglob(".*.cmd"), *tools.rglob(".*.d")):
        times = path.stat()
        path.write_bytes(path.read_bytes().replace(bytes(old), bytes(new)))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def mirror(source: Path, tree: Path, log: Path) -> None:
    """Bring a copy of the user's own tree up to date. Theirs is never written to."""
    system.require("mirror")
    # patches.sync() sees to the patched files, and would have to patch them anew each time.
    patched = [f"/{name}" for name in patches.patched(tree)]
    excluded = [f"--exclude={pattern}" for pattern in (*_NOT_SOURCE, *patched)]
    # By contents and without times, so that a file is new to make exactly when it has changed.
    system.run(["rsync", "-rlp", "--checksum", "--delete", *excluded, f"{source}/", tree], log)


def fingerprint(source: Path) -> str:
    """Return a key that changes whenever a file of the tree does, without reading the files."""
    found = []
    for folder, folders, names in os.walk(source):
        folders[:] = sorted(name for name in folders if name != ".git")
        for name in sorted(names):
            status = os.lstat(f"{folder}/{name}")
            found.append(f"{folder}/{name} {status.st_size} {status.st_mtime_ns}")
    return cache.digest("\n".join(found).encode(errors="surrogateescape"))
