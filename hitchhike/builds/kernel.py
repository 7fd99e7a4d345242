"""The lab's kernels. Each flavor keeps its object tree, so a changed patch rebuilds little."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from hitchhike.builds import cache, kconfig, patches, sources, system
from hitchhike.model import paths
from hitchhike.model.errors import BuildError, InputError, suggest

FLAVORS = {
    "lab": "the series, with lab.config",
    "stock": "the same source and configuration, with no patch",
    "off": "the series, with CONFIG_HITCHHIKE off",
    "debug": "the series, with lab.config and debug.config",
}

# These end up in the kernel log, which people publish with results.
_IDENTITY = {"KBUILD_BUILD_USER": "hitchhike", "KBUILD_BUILD_HOST": "lab"}


def build(flavor: str = "lab", series: Sequence[Path] | None = None) -> Path:
    """Return a flavor's bzImage, built if need be, from our series or the given patches.

    HITCHHIKE_<FLAVOR>_KERNEL names an image to use instead of the one from our series.
    """
    if flavor not in FLAVORS:
        raise InputError(f"unknown kernel flavor '{flavor}'", suggest(flavor, FLAVORS))
    if series is None:
        if image := _override(flavor):
            return image
        series = patches.series(paths.data("kernel") / "patches")
    applied = [] if flavor == "stock" else series
    # For false alarms in Linux itself. A point release that no longer takes one has its own fix.
    fixes = sorted(paths.data("kernel").glob("debug-fixes/*.patch")) if flavor == "debug" else []
    options = _options(flavor)
    system.require("sources", "kernel")
    compiler = system.output(["gcc", "--version"])
    key = cache.digest(
        sources.linux_key(), kconfig.render(options), compiler, Path(__file__), *fixes, *applied
    )
    if not (cache.folder(f"kernel-{flavor}") / key).is_dir():
        sources.linux()  # A step of its own, before the build's progress line starts.

    def make(directory: Path, log: Path) -> None:
        pristine = sources.linux()
        tree = cache.folder(f"objects/{pristine.name}") / flavor
        if not tree.is_dir():
            _create_tree(tree, pristine, log)
        needed = [fix for fix in fixes if patches.applies(fix, pristine)]
        patches.sync(tree, pristine, [*needed, *applied], log)
        _configure(tree, options, log)
        _make(tree, log, "bzImage")
        shutil.copyfile(tree / "build/arch/x86/boot/bzImage", directory / "bzImage")
        shutil.copyfile(tree / "build/.config", directory / "config")

    title = f"Building the {flavor} kernel (several minutes the first time)"
    return cache.entry(f"kernel-{flavor}", key, title, make) / "bzImage"


def _override(flavor: str) -> Path | None:
    variable = f"HITCHHIKE_{flavor.upper()}_KERNEL"
    if not (value := os.environ.get(variable)):
        return None
    if not Path(value).is_file():
        raise InputError(f"no such file: {value}", "Name a bzImage, or unset it.", place=variable)
    return Path(value).resolve()


def _options(flavor: str) -> dict[str, str]:
    configs = paths.data("kernel") / "configs"
    options = kconfig.parse((configs / "lab.config").read_text())
    if flavor == "debug":
        options |= kconfig.parse((configs / "debug.config").read_text())
    if flavor in ("stock", "off"):
        options = {k: "n" if k.startswith("HITCHHIKE") else v for k, v in options.items()}
    return options


def _make(tree: Path, log: Path, *arguments: str) -> None:
    command = ["make", system.jobs(), "ARCH=x86_64", "O=build", *arguments]
    system.run(command, log, cwd=tree, env=_IDENTITY)


def _create_tree(tree: Path, pristine: Path, log: Path) -> None:
    partial = tree.with_name(f"{tree.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    system.run(["cp", "-al", pristine, partial], log)
    partial.rename(tree)


def _configure(tree: Path, options: dict[str, str], log: Path) -> None:
    """Bring .config to tinyconfig plus the options. It is replaced only if that changes it."""
    (tree / "build").mkdir(exist_ok=True)
    draft, config = tree / "build/draft.config", tree / "build/.config"
    _make(tree, log, f"KCONFIG_CONFIG={draft.name}", "tinyconfig")
    tiny = {k: v for k, v in kconfig.parse(draft.read_text()).items() if k not in options}
    # Last, because the last member of a choice to be set wins.
    draft.write_text(kconfig.render(tiny | options))
    _make(tree, log, f"KCONFIG_CONFIG={draft.name}", "olddefconfig")
    if unmet := kconfig.unmet(options, kconfig.parse(draft.read_text())):
        raise BuildError(
            "\n".join(["the kernel's configuration is not what kernel/configs asks for:", *unmet]),
            f"Add what these options depend on. The result is {draft}",
        )
    if not config.exists() or config.read_bytes() != draft.read_bytes():
        draft.replace(config)
