"""The part of this package that a host needs to run trials by itself, with its dependencies."""

import importlib.metadata
import importlib.util
import sys
from pathlib import Path

import hitchhike
from hitchhike.builds import cache, system
from hitchhike.hosts.host import Host
from hitchhike.model import paths
from hitchhike.model.errors import BuildError, RefusedError
from hitchhike.runner import tools

_PURE = (
    *("annotated_types", "filelock", "platformdirs", "pydantic", "rich"),
    *("typing_extensions", "typing_inspection"),
)
_NATIVE = "pydantic_core"
_PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(11, 20)))


def python(host: Host) -> tuple[str, str]:
    """Return the path and the version of the host's first Python that is new enough."""
    ask = (
        "import sys; assert sys.version_info >= (3, 11); print(sys.executable, sys.version_info[1])"
    )
    names = [sys.executable] if host.spec.local else _PYTHONS
    search = ["sh", "-c", 'for name; do "$name" -Sc "$0" 2>/dev/null && break; done', ask, *names]
    path, _, minor = host.run(search, check=False).stdout.strip().rpartition(" ")
    if not path:
        raise RefusedError(
            "a detached run needs Python 3.11 or later on the host",
            "Install it there. On Ubuntu 22.04: sudo apt-get install python3.11",
            place=host.name,
        )
    return path, f"3.{minor}"


def files(host: Host, version: str) -> dict[str, Path]:
    """Return files and folders by their names in a folder for PYTHONPATH."""
    found = {path.name: path for path in map(_installed, _PURE)}
    ours = f"{sys.version_info[0]}.{sys.version_info[1]}"
    alike = version == ours and tools.can_build_for(host)
    found[_NATIVE] = (
        _installed(_NATIVE) if alike else _foreign(version, host.facts.system.split()[1])
    )
    for path in Path(hitchhike.__file__).parent.iterdir():
        if path.name != "_data":
            found[f"hitchhike/{path.name}"] = path
    # By these the runner knows our applications.
    for path in paths.data("apps").glob("*/CMakeLists.txt"):
        found[f"hitchhike/_data/apps/{path.parent.name}/{path.name}"] = path
    return found


def _installed(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)


def _foreign(version: str, machine: str) -> Path:
    """Fetch the one compiled dependency for another Python or another kind of machine."""
    wanted = f"{_NATIVE}=={importlib.metadata.version(_NATIVE)}"

    def make(directory: Path, log: Path) -> None:
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
        command += [f"--python-version={version}", f"--platform=manylinux2014_{machine}"]
        try:
            system.output([*command, f"--target={directory}", wanted])
        except BuildError as error:
            raise BuildError(
                error.cause, "The controller needs pip and its package index."
            ) from None

    key = cache.digest(wanted, version, machine)
    return (
        cache.entry("agent-python", key, f"Fetching {_NATIVE} for Python {version}", make) / _NATIVE
    )
