"""Our tools and libraries, built on the controller. The programs are static, so they travel."""

import tempfile
from pathlib import Path

from hitchhike.builds import cache, sources, system
from hitchhike.model import paths


def build() -> Path:
    """Return a prefix with bin/fio, bin/reads, and the libraries under lib and include."""
    system.require("sources", "apps")
    tarballs = {name: sources.tarball(name) for name in sources.PINNED}
    folder = paths.data("apps")

    def make(directory: Path, log: Path) -> None:
        # make cannot handle a space in a path, and the cache's may have one.
        with tempfile.TemporaryDirectory(prefix="hitchhike-apps-") as name:
            scratch = Path(name)
            system.run(["cp", "-R", folder, scratch / "apps"], log)
            variables = [f"O={scratch}/objects", f"PREFIX={scratch}/prefix"]
            for project, tarball in tarballs.items():
                (scratch / tarball.name).symlink_to(tarball)
                variables.append(f"{project.upper()}_TARBALL={scratch / tarball.name}")
            system.run(["make", "-C", scratch / "apps", system.jobs(), *variables, "install"], log)
            system.run(["cp", "-a", f"{scratch}/prefix/.", directory], log)

    compiler = system.output(["gcc", "--version"])
    key = cache.digest(
        folder, compiler, Path(__file__), *(t.parent.name for t in tarballs.values())
    )
    return cache.entry("apps", key, "Building fio, reads and the libraries (about a minute)", make)
