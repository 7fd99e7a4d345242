"""Where the package finds its data, and keeps its cache and what must outlast that."""

import os
from pathlib import Path

import platformdirs

DEFAULT_PREFIX = "/opt/hitchhike"
"""Where a provisioned host has our tools."""


def data(folder: str) -> Path:
    """Return a folder such as `kernel` or `apps`: inside a wheel, or beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    bundled = package / "_data"
    return (bundled if bundled.is_dir() else package.parent) / folder


def cache() -> Path:
    """Return the directory of downloads and builds. Everything in it can be made again."""
    chosen = os.environ.get("HITCHHIKE_CACHE") or platformdirs.user_cache_dir("hitchhike")
    return Path(chosen).expanduser().resolve()


def work() -> Path:
    """Return the directory of what users edit, and nobody could make again."""
    return platformdirs.user_data_path("hitchhike").resolve()


def located(text: str | Path, folder: Path = Path()) -> str:
    """Return a path that a user wrote, relative to a folder, as an absolute one."""
    # Not resolve(): the path may be on another machine, where our links mean nothing.
    return os.path.normpath(folder.absolute() / os.path.expanduser(text))  # noqa: PTH111
