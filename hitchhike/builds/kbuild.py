"""Building Linux, for the lab and for servers alike. Object trees are kept, so little is redone."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hitchhike.builds import cache, patches, sources, system, trees
from hitchhike.model import kconfig, paths

# These end up in the kernel log, which people publish with results.
_IDENTITY = {"KBUILD_BUILD_USER": "hitchhike", "KBUILD_BUILD_HOST": "builder"}
_COMPILED = re.compile(rb"(?m)^  CC .*(?<!\.mod)\.o$")


@dataclass(frozen=True)
class Recipe:
    patches: Sequence[Path]
    options: Mapping[str, str]
    """What Kconfig must keep."""
    base: Mapping[str, str] | None = None
    """The configuration to start from, if not tinyconfig."""
    fixes: Sequence[Path] = ()
    """Patches that are applied only where they fit."""
    source: Path | None = None
    """A user's tree, in place of Debian's source."""
    source_key: str = ""
    """What changes whenever that tree does."""

    def key(self) -> str:
        return cache.digest(
            self.source_key or sources.linux_key(),
            *map(kconfig.render, (self.base or {}, self.options)),
            compiler(),
            *(Path(__file__), Path(kconfig.__file__)),
            *self.fixes,
            *self.patches,
        )


def our_series() -> list[Path]:
    return patches.series(paths.data("kernel") / "patches")


def fragment(name: str) -> dict[str, str]:
    """Return the options of a file in kernel/configs."""
    return kconfig.parse((paths.data("kernel") / f"configs/{name}.config").read_text())


def build(
    name: str,
    title: str,
    recipe: Recipe,
    tree_for: Callable[[Path, Path], Path],
    produce: Callable[[Path, Path, Path], None],
) -> Path:
    """Return the cache's entry for a recipe, with its `config`.

    `tree_for(pristine, log)` says where to build. `produce(tree, entry, log)` runs make there.
    """
    system.require("sources", "kernel")
    key = recipe.key()
    if not recipe.source and not (cache.folder(name) / key).is_dir():
        sources.linux()  # A step of its own, before the build's progress line starts.

    def make_entry(directory: Path, log: Path) -> None:
        pristine = recipe.source or sources.linux()
        tree = tree_for(pristine, log)
        prepare(tree, pristine, recipe, log)
        produce(tree, directory, log)
        shutil.copyfile(tree / "build/.config", directory / "config")

    return cache.entry(name, key, title, make_entry, status=_status)


def _status(log: Path) -> str:
    compiled = len(_COMPILED.findall(log.read_bytes()))
    return f"{compiled:,} objects so far: {' '.join(system.tail(log).split())}"


def compiler() -> str:
    """Return the compiler's version, as a kernel's CONFIG_CC_VERSION_TEXT has it."""
    return system.output(["gcc", "--version"]).splitlines()[0]


def make(tree: Path, log: Path, *arguments: str, env: Mapping[str, str] | None = None) -> None:
    command = ["make", system.jobs(), "ARCH=x86_64", "O=build", *arguments]
    system.run(command, log, cwd=tree, env={**_IDENTITY, **(env or {})})


def prepare(tree: Path, pristine: Path, recipe: Recipe, log: Path) -> None:
    """Bring a tree's sources and .config to the recipe. Only what differs is replaced."""
    if recipe.source:
        trees.mirror(recipe.source, tree, log)
    needed = [fix for fix in recipe.fixes if patches.applies(fix, pristine)]
    patches.sync(tree, pristine, [*needed, *recipe.patches], log)

    (tree / "build").mkdir(exist_ok=True)
    draft, config = tree / "build/draft.config", tree / "build/.config"
    if (base := recipe.base) is None:
        make(tree, log, f"KCONFIG_CONFIG={draft.name}", "tinyconfig")
        base = kconfig.parse(draft.read_text())
    draft.write_text(kconfig.render(kconfig.override(base, recipe.options)))
    make(tree, log, f"KCONFIG_CONFIG={draft.name}", "olddefconfig")
    final = kconfig.parse(draft.read_text())
    kconfig.verify(recipe.options, final)
    if not config.exists() or kconfig.parse(config.read_text()) != final:
        draft.replace(config)
