"""Kernel packages for servers. Object trees are kept, so that a small patch rebuilds little."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hitchhike.builds import cache, kconfig, patches, server_config, sources, system, trees
from hitchhike.model import paths
from hitchhike.model.errors import RefusedError
from hitchhike.model.units import GIB, MIB

_ENVIRONMENT = {
    # These end up in the kernel log, which people publish with results.
    "KBUILD_BUILD_USER": "hitchhike",
    "KBUILD_BUILD_HOST": "server",
    "KDEB_PKGVERSION": "1-1",
    "KDEB_CHANGELOG_DIST": "unstable",
    "KDEB_COMPRESS": "zstd",
    "DEB_BUILD_PROFILES": "pkg.linux-upstream.nokernelheaders pkg.linux-upstream.nokerneldbg",
}
_TREE_KEY = "build/.tree-key"


@dataclass(frozen=True)
class Recipe:
    base: str
    """The configuration to start from, as text."""
    options: Mapping[str, str] = field(default_factory=dict)
    series: bool = True
    patches: Sequence[Path] = ()
    source: Path | None = None


def release(package: Path) -> str:
    """Return the `uname -r` of a package that `build` made."""
    return package.name.removeprefix("linux-image-").partition("_")[0]


def build(recipe: Recipe) -> Path:
    """Return the linux-image package for a recipe, built if need be."""
    system.require("sources", "kernel", "deb")
    if not recipe.source:
        return _build(recipe, None)
    with cache.locked("user-linux"):
        return _build(recipe, _snapshot(recipe.source))


def _build(recipe: Recipe, pristine: Path | None) -> Path:
    ours = patches.series(paths.data("kernel") / "patches") if recipe.series else []
    applied = [*ours, *recipe.patches]
    wanted = server_config.options(recipe.options, series=recipe.series)
    draft = server_config.draft(recipe.base, wanted)
    key = cache.digest(pristine or sources.linux_key(), draft, *applied)
    if not pristine and not (cache.folder("server-kernel") / key).is_dir():
        sources.linux()  # A step of its own, before the build's progress line starts.

    def make(directory: Path, log: Path) -> None:
        source = pristine or sources.linux()
        tree = _tree(source, cache.digest(draft, str(recipe.series)), log)
        if pristine:
            trees.mirror(pristine, tree, log)
        patches.sync(tree, source, applied, log)
        configure(tree, draft, log)
        server_config.verify((tree / "build/.config").read_text(), wanted, recipe.options)
        _require_room(tree)
        name = "hitchhike" if recipe.series else "stock"
        for stale in tree.glob("linux-*_1-1_*"):
            stale.unlink()
        run_make(tree, log, f"LOCALVERSION=-{name}-{key[:8]}", "bindeb-pkg")
        package = next(p for p in tree.glob("linux-image-*.deb") if "-dbg_" not in p.name)
        shutil.move(package, directory / package.name)
        shutil.copyfile(tree / "build/.config", directory / "config")

    title = "Building the server's kernel"
    return next(cache.entry("server-kernel", key, title, make).glob("*.deb"))


def run_make(tree: Path, log: Path, *arguments: str) -> None:
    command = ["make", system.jobs(), "ARCH=x86_64", "O=build", *arguments]
    system.run(command, log, cwd=tree, env=_ENVIRONMENT)


def configure(tree: Path, draft: str, log: Path) -> None:
    """Bring .config to what Kconfig makes of a draft. It is replaced only if that changes it."""
    (tree / "build").mkdir(exist_ok=True)
    new, config = tree / "build/draft.config", tree / "build/.config"
    new.write_text(draft)
    run_make(tree, log, f"KCONFIG_CONFIG={new.name}", "olddefconfig")
    if not config.exists() or kconfig.parse(config.read_text()) != kconfig.parse(new.read_text()):
        new.replace(config)


def _require_room(tree: Path) -> None:
    """Refuse now what would fill the disk in an hour. The estimate is on the generous side."""
    modules = (tree / "build/.config").read_text().count("=m\n")
    needed = GIB if (tree / "build/vmlinux").exists() else 2 * GIB + modules * MIB
    if (free := shutil.disk_usage(tree).free) < needed:
        raise RefusedError(
            f"{paths.cache()} has {free / GIB:.1f} GiB free, and this needs {needed / GIB:.1f}",
            "Set hitchhike_build_dir to a larger file system, or name a hitchhike_build_host.",
        )


def _tree(pristine: Path, key: str, log: Path) -> Path:
    """Return the object tree for one configuration, seeded from the last one used.

    Trees take turns at one path. At another, objtool would be rebuilt, and every object after it.
    """
    home = cache.folder(f"objects/{pristine.name}/server")
    current, wanted, seed = home / "current", home / key, pristine
    if current.is_dir():
        last = _key_of(current)
        if last == key:
            return current
        if last and not (home / last).exists():
            seed = current.rename(home / last)
        else:
            shutil.rmtree(current)
    if not wanted.is_dir():
        trees.clone(seed, wanted, log)
    (wanted / "build").mkdir(exist_ok=True)
    (wanted / _TREE_KEY).write_text(key)
    return wanted.rename(current)


def _key_of(tree: Path) -> str | None:
    """Return the configuration that a tree was built for, unless the note of that is damaged."""
    note = tree / _TREE_KEY
    key = note.read_text(errors="replace") if note.is_file() else ""
    return key if re.fullmatch("[0-9a-f]{16}", key) else None


def _snapshot(source: Path) -> Path:
    """Return a clean copy of a user's tree, which may arrive at a new path each time."""
    copy = cache.folder(f"user-linux/{cache.digest(source.name)}")
    trees.mirror(source, copy, cache.folder("logs") / "user-linux.log")
    return copy
