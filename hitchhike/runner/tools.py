"""Finds the programs that a plan needs on a host, or puts them there."""

import os
import platform
from collections.abc import Collection
from pathlib import Path

from hitchhike.builds import apps
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.checksum import sha256
from hitchhike.model.errors import RefusedError
from hitchhike.model.trial import Needs


def provide(host: Host, all_needs: Collection[Needs]) -> dict[str, str]:
    """Return each tool's path, and each file's. All cells get one build, so that they compare."""
    names = {name for needs in all_needs for name in needs.tools}
    # To write drives with, where the workload's own tool is none that can.
    storages = {needs.storage for needs in all_needs}
    names |= {"fio" for s in storages if s.fill == "steady" or s.driver != "kernel"}
    names |= {"reads" for storage in storages if storage.extents}
    ours, facts = set(filter(_is_ours, names)), host.facts
    found = {name: of_inventory(host, name) or _on_path(host, name) for name in names - ours}
    # `reads` also fills drives and files, if it is to be had without a build.
    for name in {*ours, "reads"} & facts.tools.keys():
        if not (name in ours and host.has_outdated_tools):
            found[name] = facts.tools[name]
    if ours and host.has_outdated_tools:
        progress.say(f"The tools in {host.spec.prefix} on {host.name} are of another release")
    any_fio = all(needs.any_build for needs in all_needs if needs.tool == "fio")
    if "fio" in ours - found.keys() and any_fio and (other := _other_fio(host)):
        found["fio"] = other
    if missing := ours - found.keys():
        found |= _build(host, {*missing, "reads"} - found.keys(), ours)
    files = {file for needs in all_needs for file in needs.files}
    return found | {file: _copy_of(host, Path(file)) for file in files}


def _copy_of(host: Host, file: Path) -> str:
    """Put a user's file where no edit of theirs reaches it, under a name that needs no escaping."""
    folder = f"{host.cache}/files"
    checksum = sha256(file)
    path = f"{folder}/{checksum[:16]}"
    if not _has_copy(host, file, checksum, path):
        with progress.step(f"Copying {file.name} to {host.name}"):
            host.run(["mkdir", "-p", folder])
            host.put(file, path)
    return path


def of_inventory(host: Host, name: str) -> str | None:
    """Return the path of a tool that the user has built, such as `hitchhike_spdk_fio`."""
    return host.spec.variables.get(f"hitchhike_{name}")


def reports_window(host: Host, name: str | None, path: str) -> bool:
    """Return whether a tool is our build, which measures its own window."""
    return name is not None and _is_ours(name) and path != _other_fio(host)


def _is_ours(name: str) -> bool:
    return name.startswith("lib/") or name in (*apps.BASE_TOOLS, *apps.applications())


def _other_fio(host: Host) -> str | None:
    found = host.facts.programs.get("fio")
    return None if found == host.facts.tools.get("fio") else found


def can_build_for(host: Host) -> bool:
    return host.facts.system == f"{platform.system()} {platform.machine()}"


def _on_path(host: Host, name: str) -> str:
    found = host.run(["sh", "-c", 'command -v "$0"', name], check=False).stdout.strip()
    if not found:
        raise RefusedError(f"{name} is not on the PATH", "Install it there.", place=host.name)
    return found


def _build(host: Host, names: set[str], wanted: set[str]) -> dict[str, str]:
    """A library among `names` may come with any application that is `wanted`."""
    if not can_build_for(host):
        raise RefusedError(
            f"{host.spec.prefix} lacks this release's tools, and this machine cannot build for it",
            "Run `hitchhike provision`, or set hitchhike_prefix.\n"
            "For stock engines, the host's own fio will do: sudo apt-get install fio",
            place=host.name,
        )
    prefix = apps.build(*wanted)
    built = {name: prefix / (name if "/" in name else f"bin/{name}") for name in names}
    if host.spec.local:
        return {name: str(path) for name, path in built.items()}
    if any("/" in name for name in names):  # Our libraries find each other in their own folder.
        built |= {f"lib/{path.name}": path for path in prefix.glob("lib/*.so.?")}
    folder = f"{host.cache}/tools/{prefix.name}"
    for name, path in built.items():
        if not _has_copy(host, path, sha256(path), f"{folder}/{name}"):
            with progress.step(f"Copying {name} to {host.name}"):
                host.run(["mkdir", "-p", f"{folder}/lib"])
                host.put(path, f"{folder}/{name}")
    return {name: f"{folder}/{name}" for name in names}


def _has_copy(host: Host, file: Path, checksum: str, path: str) -> bool:
    usable = "-x" if os.access(file, os.X_OK) else "-f"
    found = host.run(["sh", "-c", 'test "$1" "$0" && sha256sum <"$0"', path, usable], check=False)
    return found.stdout.startswith(checksum)
