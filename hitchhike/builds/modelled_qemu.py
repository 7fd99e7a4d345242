"""The QEMU that has the modelled drive: Debian's source with the series in qemu/patches."""

import shutil
import tempfile
from pathlib import Path

from hitchhike.builds import cache, patches, sources, system
from hitchhike.model import paths

_TARGET = "x86_64"
_PROGRAM = f"qemu-system-{_TARGET}"
_CONFIGURE = (
    f"--target-list={_TARGET}-softmmu",
    "--without-default-features",
    *("--without-default-devices", f"--with-devices-{_TARGET}=hitchhike"),
    *("--enable-tcg", "--enable-slirp", "--enable-plugins", "--enable-linux-io-uring"),
    *("--enable-fdt=system", "--with-git-submodules=ignore"),
    *("--disable-werror", "--disable-debug-info", "--disable-qom-cast-debug"),
    "--disable-install-blobs",
)


def series() -> list[Path]:
    return patches.series(paths.data("qemu") / "patches")


def build() -> Path:
    """Return the program, built if need be, or the one that HITCHHIKE_MODELLED_QEMU names."""
    if named := system.named_file("HITCHHIKE_MODELLED_QEMU", "a QEMU"):
        return named
    system.require("sources", "lab", "model")
    archive = sources.qemu_tarball()

    def make(directory: Path, log: Path) -> None:
        # configure refuses a space in a path, and the cache's may have one.
        with tempfile.TemporaryDirectory(prefix="hitchhike-qemu-") as scratch:
            tree, objects = Path(scratch, "source"), Path(scratch, "objects")
            tree.mkdir()
            objects.mkdir()
            sources.unpack(archive, tree, log)
            patches.apply(series(), tree, archive, log)
            system.run([tree / "configure", *_CONFIGURE], log, cwd=objects)
            system.run(["ninja", system.jobs(), _PROGRAM], log, cwd=objects)
            shutil.copy(objects / _PROGRAM, directory)

    compiler = system.output(["gcc", "--version"])
    key = cache.digest(archive.parent.name, *series(), *_CONFIGURE, compiler)
    title = "Building QEMU with the modelled drive (a few minutes the first time)"
    return cache.entry("modelled-qemu", key, title, make) / _PROGRAM
