"""For a collector whose work on the host is a file of shell functions, scripts/NAME.sh.

The file defines NAME_obstacle, which prints a cause and a remedy or nothing, and a function for
each phase of a `Probe`. All collectors share a shell, so its variables begin with NAME too.
"""

import shlex
from pathlib import Path

from hitchhike.collectors import Probe
from hitchhike.hosts import shell
from hitchhike.hosts.host import Host

FOLDER = Path(__file__).with_name("scripts")
_SHARED = ("tracefs", "drive_perf")


def _call(name: str, function: str, arguments: tuple[str, ...]) -> str:
    definitions = (shell.script(__file__, file)[2] for file in (*_SHARED, name))
    return "\n".join([*definitions, shlex.join([f"{name}_{function}", *arguments])])


def obstacle(name: str, host: Host, *arguments: str) -> str | None:
    return host.run(_call(name, "obstacle", arguments), root=True).stdout.strip() or None


def probe(name: str, *arguments: str) -> Probe:
    """Return the probe, whose first phase takes the arguments."""
    return Probe(f"{name}_start", f"{name}_stop", _call(name, "arm", arguments), f"{name}_disarm")
