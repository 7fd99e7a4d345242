"""What a user's program needs of a host: Debian packages, and shared libraries."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Collection
from pathlib import PurePath

from hitchhike.hosts import shell
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import RefusedError, TrialError
from hitchhike.runner.programs import Installed

_ABSENT = re.compile(r"^\s*(\S+) => not found$", re.MULTILINE)
_TOO_OLD = re.compile(r"([^/\s]+): version `([^']+)' not found")
_APT = "DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600"


def absent_packages(host: Host, wanted: Collection[str]) -> list[str]:
    """Return those that a host lacks, and refuse it if we would not install them there."""
    if not wanted:
        return []
    query = ["dpkg-query", "--show", r"--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    if (listed := host.run(query, check=False)).exit_code:
        cause = "`packages` are Debian's or Ubuntu's, and this host has no dpkg"
        raise RefusedError(cause, "Install them yourself, and leave that out.", place=host.name)
    lines = (line for line in listed.stdout.splitlines() if line.startswith("installed "))
    present = {word for line in lines for word in re.split(r"[ ,]+", line)[1:]}
    absent = [name for name in wanted if name not in present]
    if absent and host.spec.local and not host.in_lab:
        remedy = f"Run: sudo apt-get install {' '.join(absent)}"
        raise RefusedError("this machine lacks packages that `packages` lists", remedy)
    if absent:
        host.require_root(f"to install {', '.join(absent)}")
    return absent


def install_packages(host: Host, names: Collection[str]) -> None:
    if not names:
        return
    # A source that is out of reach fails the update, and may have nothing to do with these.
    line = (
        f"{_APT} update; {_APT} install -y --no-install-recommends --no-remove {shlex.join(names)}"
    )
    with progress.step(f"Installing {', '.join(names)} on {host.name}"):
        done = host.run(line, root=True, check=False, timeout=3600)
    if done.exit_code:
        raise RefusedError(
            "\n".join(["apt could not install `packages`:", *done.stderr.splitlines()[-4:]]),
            "Use a lab VM of the run's own." if host.in_lab else "Check their names there.",
            place=host.name,
        )


def check_libraries(host: Host, built: Installed, words: Collection[str]) -> None:
    """Raise TrialError if a program of the folder that these words name cannot be loaded."""
    if any("LD_LIBRARY_PATH" in word for word in words):
        return
    names = {PurePath(word).name for word in words}
    listing = host.run(["find", built.folder, "-type", "f", "-perm", "-u+x", "-printf", r"%P\0"])
    for program in (path for path in listing.stdout.split("\0") if PurePath(path).name in names):
        ldd = shell.with_environment({**built.environment, "LC_ALL": "C"}, ["ldd", f"./{program}"])
        done = host.run(ldd, check=False, folder=built.folder)
        if absent := _ABSENT.findall(done.stdout):
            cause = f"{program} needs {', '.join(absent)}, which {host.name} lacks"
            raise TrialError(cause, _how_to_get(absent))
        if old := _TOO_OLD.search(done.stdout + done.stderr):
            raise TrialError(
                f"{program} needs {old[2]}, and {old[1]} on {host.name} is older",
                "It was built on a later distribution. Link it statically.",
            )


def _how_to_get(libraries: list[str]) -> str:
    """This machine has them if it built the program, and may know their packages."""
    owners: set[str] = set()
    if shutil.which("dpkg-query"):
        search = ["dpkg-query", "--search", *(f"*/{library}" for library in libraries)]
        said = subprocess.run(search, capture_output=True, text=True, errors="replace").stdout
        owners = set(re.findall(r"^([a-z0-9][a-z0-9+.-]+)(?::\w+)?: /", said, re.MULTILINE))
    named = ", ".join(sorted(owners)) or "ITS PACKAGE"
    return f"Add `packages: [{named}]` to command, or link it statically."
