"""Our tools and libraries, built on the controller. The programs are static, so they travel."""

import shutil
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from hitchhike.builds import cache, sources, system
from hitchhike.model import paths
from hitchhike.model.errors import HitchhikeError, InputError, suggest

BASE_TOOLS = ("fio", "reads")
# What apps/Makefile builds. Other folders and tarballs are built only when they are asked for.
_UPSTREAM = ("fio", "liburing", "libaio")
_BASE_FOLDERS = (*_UPSTREAM, "common", "libhitchhike", "reads")


def applications() -> list[str]:
    """Return the folders of apps/ that CMake builds. Each installs a program of its own name."""
    return sorted(path.parent.name for path in paths.data("apps").glob("*/CMakeLists.txt"))


def build(*tools: str) -> Path:
    """Return a prefix with fio, reads and the libraries, and the applications among `tools`."""
    parts = [_base()]
    parts += [_application(name, parts[0]) for name in applications() if name in tools]
    if len(parts) == 1:
        return parts[0]

    def make(directory: Path, log: Path) -> None:
        system.run(["cp", "-al", *(f"{part}/." for part in parts), directory], log)

    key = cache.digest(*(part.name for part in parts))
    return cache.entry("apps-joined", key, "Gathering the tools", make)


def archive(wanted: Sequence[str], optional: Collection[str]) -> tuple[Path, list[str]]:
    """Return a tarball of the prefix with these applications, and why any is left out."""
    for name in set(wanted) - set(applications()):
        raise InputError(f"unknown application '{name}'", suggest(name, applications()))
    _base()
    chosen, notes = [], []
    for name in wanted:
        try:
            build(name)
            chosen.append(name)
        except HitchhikeError as error:
            if name not in optional:
                raise
            notes.append(f"{name} is left out: {error}")
    prefix = build(*chosen)

    def pack(directory: Path, log: Path) -> None:
        contents = sorted(path.name for path in prefix.iterdir())
        tar = ["tar", "--mode=a+rX,go-w", "-czf", str(directory / "tools.tar.gz")]
        system.run([*tar, *contents], log, cwd=prefix)

    entry = cache.entry("server-tools", prefix.name, "Packing the tools", pack)
    return entry / "tools.tar.gz", notes


def _base() -> Path:
    system.require("sources", "apps")
    tarballs = {name: sources.tarball(name) for name in _UPSTREAM}
    folder = paths.data("apps")
    inputs = [folder / name for name in ("Makefile", *_BASE_FOLDERS)]

    def make(directory: Path, log: Path) -> None:
        # make cannot handle a space in a path, and the cache's may have one.
        with tempfile.TemporaryDirectory(prefix="hitchhike-apps-") as name:
            scratch = Path(name)
            shutil.copytree(folder, scratch / "apps")
            variables = [f"O={scratch}/objects", f"PREFIX={scratch}/prefix"]
            for project, tarball in tarballs.items():
                (scratch / tarball.name).symlink_to(tarball)
                variables.append(f"{project.upper()}_TARBALL={scratch / tarball.name}")
            system.run(["make", "-C", scratch / "apps", system.jobs(), *variables, "install"], log)
            system.run(["cp", "-a", f"{scratch}/prefix/.", directory], log)

    compiler = system.output(["gcc", "--version"])
    key = cache.digest(*inputs, compiler, *(t.parent.name for t in tarballs.values()))
    return cache.entry("apps", key, "Building fio, reads and the libraries (about a minute)", make)


def _application(name: str, base: Path) -> Path:
    system.require("cmake", name)
    folder = paths.data("apps") / name

    def make(directory: Path, log: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="hitchhike-apps-") as objects:
            options = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={base}"]
            system.run(["cmake", "-S", folder, "-B", objects, *options], log)
            system.run(["cmake", "--build", objects, system.jobs()], log)
            system.run(["cmake", "--install", objects, "--prefix", directory], log)

    return cache.entry(f"app-{name}", cache.digest(folder, base.name), f"Building {name}", make)
