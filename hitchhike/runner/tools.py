"""Finds the programs that a plan needs on a host, or puts them there."""

import hashlib
import platform
from collections.abc import Collection
from pathlib import Path

from hitchhike.builds import apps
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import RefusedError
from hitchhike.model.trial import Needs


def provide(host: Host, all_needs: Collection[Needs]) -> dict[str, str]:
    """Return each tool's path. All cells get the same build, or they would not compare."""
    names = {needs.tool for needs in all_needs if needs.tool}
    names |= {"fio" for needs in all_needs if needs.storage.fill == "steady"}
    names |= {"reads" for needs in all_needs if needs.storage.extents}
    ours = names & {*apps.BASE_TOOLS, *apps.applications()}
    found = {name: _on_path(host, name) for name in names - ours}
    # `reads` also fills drives and files, if it is to be had without a build.
    for name in {*ours, "reads"}:
        installed = host.facts.get(f"tool_{name}")
        if installed and not (name in ours and host.has_outdated_tools):
            found[name] = installed
    if ours and host.has_outdated_tools:
        progress.say(f"The tools in {host.spec.prefix} on {host.name} are of another release")
    any_fio = all(needs.any_build for needs in all_needs if needs.tool == "fio")
    other_fio = host.facts.get("path_fio") not in (None, host.facts.get("tool_fio"))
    if "fio" in ours and "fio" not in found and any_fio and other_fio:
        found["fio"] = host.facts["path_fio"]
    if missing := ours - found.keys():
        found |= _build(host, {*missing, "reads"} - found.keys())
    return found


def reports_window(host: Host, name: str | None, path: str) -> bool:
    """Return whether a tool is our build, which measures its own window."""
    ours = name in (*apps.BASE_TOOLS, *apps.applications())
    return ours and (path != host.facts.get("path_fio") or path == host.facts.get("tool_fio"))


def can_build_for(host: Host) -> bool:
    return host.facts["system"] == f"{platform.system()} {platform.machine()}"


def _on_path(host: Host, name: str) -> str:
    found = host.run(["sh", "-c", 'command -v "$0"', name], check=False).stdout.strip()
    if not found:
        raise RefusedError(f"{name} is not on the PATH", "Install it there.", place=host.name)
    return found


def _build(host: Host, names: set[str]) -> dict[str, str]:
    if not can_build_for(host):
        raise RefusedError(
            f"{host.spec.prefix} lacks this release's tools, and this machine cannot build for it",
            "Run `hitchhike provision`, or set hitchhike_prefix.\n"
            "For stock engines, the host's own fio will do: sudo apt-get install fio",
            place=host.name,
        )
    prefix = apps.build(*names)
    if host.spec.local:
        return {name: str(prefix / "bin" / name) for name in names}
    folder = f"{host.facts['home']}/.cache/hitchhike/tools/{prefix.name}"
    for name in names:
        if not _has_copy(host, prefix / "bin" / name, f"{folder}/{name}"):
            with progress.step(f"Copying {name} to {host.name}"):
                host.run(["mkdir", "-p", folder])
                host.put(prefix / "bin" / name, f"{folder}/{name}")
    return {name: f"{folder}/{name}" for name in names}


def _has_copy(host: Host, program: Path, path: str) -> bool:
    found = host.run(["sh", "-c", 'test -x "$0" && sha256sum <"$0"', path], check=False)
    return found.stdout.startswith(hashlib.sha256(program.read_bytes()).hexdigest())
