"""The lab's kernels: a bzImage of each flavor, and of each variant in an experiment."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hitchhike.builds import cache, kbuild, system, trees
from hitchhike.builds.kbuild import Recipe
from hitchhike.model import kconfig, paths
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.plan import KERNELS, Kernel

FLAVORS = {
    "lab": "the series, with lab.config",
    "stock": "the same source and configuration, with no patch",
    "off": "the series, with CONFIG_HITCHHIKE off",
    "debug": "the series, with lab.config and debug.config",
    "trace": "the series, with lab.config and trace.config",
}


def build(flavor: str = "lab", series: Sequence[Path] | None = None) -> Path:
    """Return a flavor's bzImage, built if need be, from our series or the given patches.

    HITCHHIKE_<FLAVOR>_KERNEL names an image to use instead of the one from our series.
    """
    if flavor not in FLAVORS:
        raise InputError(f"unknown kernel flavor '{flavor}'", suggest(flavor, FLAVORS))
    variable = f"HITCHHIKE_{flavor.upper()}_KERNEL"
    if series is None and (image := system.named_file(variable, "a bzImage")):
        return image
    return _build(flavor, _flavor(flavor, kbuild.our_series() if series is None else series))


def build_variant(name: str, kernel: Kernel, flavor: str = "lab") -> Path:
    """Return the bzImage for a value of the `kernel` axis, configured as that flavor is."""
    if kernel == KERNELS["hitchhike"]:
        return build(flavor)
    if kernel == KERNELS["stock"] and flavor == "lab":
        return build("stock")
    base = _flavor(flavor, kbuild.our_series() if kernel.series else [])
    options = base.options if kernel.series else _without_series(base.options)
    recipe = replace(
        base,
        patches=[*base.patches, *map(Path, kernel.patches)],
        options=kconfig.override(options, kernel.config),
    )
    if kernel.source:
        source = Path(kernel.source)
        recipe = replace(recipe, source=source, source_key=trees.fingerprint(source))
    like = "stock" if flavor == "lab" and not kernel.series else flavor
    return _build(f"{flavor}+{name}", recipe, like)


def _flavor(flavor: str, series: Sequence[Path]) -> Recipe:
    options = kbuild.fragment("lab")
    if flavor in ("debug", "trace"):
        options |= kbuild.fragment(flavor)
    if flavor in ("stock", "off"):
        options = _without_series(options)
    # For false alarms in Linux itself. A point release that no longer takes one has its own fix.
    fixes = sorted(paths.data("kernel").glob("debug-fixes/*.patch")) if flavor == "debug" else []
    return Recipe([] if flavor == "stock" else series, options, fixes=fixes)


def _without_series(options: Mapping[str, str]) -> dict[str, str]:
    return {name: "n" if name.startswith("HITCHHIKE") else v for name, v in options.items()}


def _build(name: str, recipe: Recipe, like: str | None = None) -> Path:
    """Each name has an object tree of its own, which starts as a copy of that of `like`."""

    def tree_for(pristine: Path, log: Path) -> Path:
        if recipe.source:
            return cache.folder(f"objects/{cache.digest(str(recipe.source))}") / name
        tree = cache.folder(f"objects/{pristine.name}") / name
        if not tree.is_dir():
            with cache.locked(f"kernel-{like or 'source'}"):
                model = tree.with_name(like) if like else pristine
                trees.clone(model if model.is_dir() else pristine, tree, log)
        return tree

    def produce(tree: Path, entry: Path, log: Path) -> None:
        kbuild.make(tree, log, "bzImage")
        shutil.copyfile(tree / "build/arch/x86/boot/bzImage", entry / "bzImage")

    title = f"Building the {name} kernel (several minutes the first time)"
    return kbuild.build(f"kernel-{name}", title, recipe, tree_for, produce) / "bzImage"
