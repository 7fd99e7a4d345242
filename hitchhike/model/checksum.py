"""The checksum of a file of any size."""

import hashlib
from pathlib import Path


def sha256(path: Path) -> str:
    """Return what `sha256sum` would print for a file, without its name."""
    # Not file_digest(): build hosts run this too, and Ubuntu 22.04 has Python 3.10.
    total = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            total.update(chunk)
    return total.hexdigest()
