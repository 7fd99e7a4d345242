"""Programs from conda-forge, for the tests that need another version than Debian's."""

import shutil

from hitchhike.builds import system

AVAILABLE = shutil.which("micromamba") is not None
MISSING = "needs micromamba, for conda-forge"


def install(prefix, packages, log):
    create = ["micromamba", "create", "-y", "--always-copy", "-c", "conda-forge"]
    system.run([*create, "-p", prefix, *packages], log)
