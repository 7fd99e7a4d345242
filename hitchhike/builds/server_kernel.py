"""Kernel packages for servers: the host's own configuration, our fragment, the user's options."""

import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hitchhike.builds import cache, kbuild, sources, system, trees, trimming
from hitchhike.builds.kbuild import Recipe
from hitchhike.model import kconfig, paths
from hitchhike.model.errors import BuildError, RefusedError
from hitchhike.model.units import GIB, MIB

_PACKAGING = {
    "KDEB_PKGVERSION": "1-1",
    "KDEB_CHANGELOG_DIST": "unstable",
    "KDEB_COMPRESS": "zstd",
    "DEB_BUILD_PROFILES": "pkg.linux-upstream.nokernelheaders pkg.linux-upstream.nokerneldbg",
}
_DEBUG_CHOICE = [
    f"DEBUG_INFO_{kind}" for kind in ("NONE", "DWARF_TOOLCHAIN_DEFAULT", "DWARF4", "DWARF5")
]
_TREE_KEY = "build/.tree-key"


def recipe(
    config: str,
    overrides: Mapping[str, str] | None = None,
    *,
    series: bool = True,
    patches: Sequence[Path] = (),
) -> Recipe:
    """Return the recipe that starts from the text of a host's .config."""
    base, ours, overrides = kconfig.parse(config), kbuild.fragment("server"), overrides or {}
    if base.get("FUNCTION_GRAPH_TRACER") == "y":
        # For the timing collector. Debian leaves it out, and it costs nothing while it is off.
        base["FUNCTION_PROFILER"] = "y"
    base = kconfig.override(base, _iommu_default(base))
    # Kconfig need not keep these: a key's name vanishes with the feature that would read it.
    for name in [name for name, value in ours.items() if value.startswith('"')]:
        base[name] = ours.pop(name)
    if not series:
        del ours["HITCHHIKE"]
    if any(name.startswith("DEBUG_INFO") and value == "y" for name, value in overrides.items()):
        del ours["DEBUG_INFO_NONE"]
        if not any(overrides.get(name) == "y" for name in _DEBUG_CHOICE):
            ours["DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT"] = "y"
    applied = [*kbuild.our_series(), *patches] if series else patches
    return Recipe(applied, kconfig.override(ours, overrides), base)


def _iommu_default(base: Mapping[str, str]) -> dict[str, str]:
    """Return what keeps Intel's IOMMU on or off as it is, in Debian's source and in others.

    Others have the switch INTEL_IOMMU_DEFAULT_ON. Debian makes it one of three choices, takes it if
    none is set, and of two takes the later.
    """
    on, but_for_graphics, off = (
        f"INTEL_IOMMU_DEFAULT_{state}" for state in ("ON", "ON_INTGPU_OFF", "OFF")
    )
    if base.get(but_for_graphics) == "y":
        return {on: "y", but_for_graphics: "y"}
    return {} if base.get(on) == "y" else {on: "n", off: "y"}


def build(
    wanted: Recipe, source: Path | None = None, loaded: Collection[str] | None = None
) -> Path:
    """Return the linux-image package for a recipe, of Debian's source or the user's.

    Given the modules that a host has `loaded`, it has no drivers for other hardware.
    """
    system.require("sources", "kernel", "deb")
    if not source:
        return _build(wanted, loaded)
    with cache.locked("user-linux"):
        # A user's tree may arrive at a new path each time, so a copy is known by its contents.
        copy = cache.folder(f"user-linux/{cache.digest(source.name)}")
        trees.mirror(source, copy, cache.folder("logs") / "user-linux.log")
        return _build(replace(wanted, source=copy, source_key=cache.digest(copy)), loaded)


def size(package: Path) -> str:
    """Return in words how much had to be compiled for a package."""
    return package.with_name("size").read_text()


def _build(wanted: Recipe, loaded: Collection[str] | None) -> Path:
    if loaded is not None:
        source = wanted.source or sources.linux()
        wanted = replace(wanted, base=trimming.trimmed(wanted.base or {}, loaded, source))
    name = "hitchhike" if set(kbuild.our_series()) <= set(wanted.patches) else "stock"
    configs = list(map(kconfig.render, (wanted.base or {}, wanted.options)))

    def tree_for(pristine: Path, log: Path) -> Path:
        return _tree(pristine, cache.digest(*configs), log)

    def produce(tree: Path, entry: Path, log: Path) -> None:
        if kconfig.parse((tree / "build/.config").read_text()).get("BLK_DEV_NVME", "n") == "n":
            raise BuildError("the kernel would have no NVMe driver", "Set BLK_DEV_NVME to y or m.")
        _require_room(tree)
        for stale in tree.glob("linux-*_1-1_*"):
            stale.unlink()
        version = f"LOCALVERSION=-{name}-{wanted.key()[:8]}"
        kbuild.make(tree, log, version, "bindeb-pkg", env=_PACKAGING)
        package = next(p for p in tree.glob("linux-image-*.deb") if "-dbg_" not in p.name)
        shutil.move(package, entry / package.name)
        (entry / "size").write_text(_size(tree / "build"))

    # `cache --prune` keeps the last of each title, so one for each configuration and variant.
    own = [patch.name for patch in wanted.patches if patch not in kbuild.our_series()]
    variant = cache.digest(*configs, *own, str(wanted.source))[:6]
    title = f"Building the server's kernel ({name}, variant {variant})"
    entry = kbuild.build("server-kernel", title, wanted, tree_for, produce)
    return next(entry.glob("*.deb"))


def _size(build: Path) -> str:
    """Count by Kbuild's lists: the tree may hold objects of other configurations too."""
    built_in = system.output(["ar", "t", "vmlinux.a"], cwd=build).split()
    order = build / "modules.order"
    modules = order.read_text().split() if order.exists() else []
    parts = sum(len((build / name).with_suffix(".mod").read_text().split()) for name in modules)
    return f"{len(built_in) + parts:,} objects and {len(modules):,} modules"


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
