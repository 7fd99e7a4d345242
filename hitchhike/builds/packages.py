"""The lists of Debian packages. The build role runs this file too, so it imports none of ours."""

from collections.abc import Collection
from pathlib import Path


def needed(purposes: Collection[str], apps: Path) -> dict[str, str]:
    """Return the packages for these purposes, each with the file or program that shows it."""
    found = {}
    for listing in (Path(__file__).with_name("packages.txt"), *sorted(apps.glob("*/packages.txt"))):
        for line in listing.read_text().splitlines():
            if not line.startswith("#"):
                package, needed_for, sign = line.split()
                if set(purposes) & set(needed_for.split(",")):
                    found[package] = sign
    return found
