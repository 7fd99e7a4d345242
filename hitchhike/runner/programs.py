"""Puts a user's own program on a host, built only once, and gives each run a copy to work in."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hitchhike.builds import apps, cache
from hitchhike.hosts.host import Host, connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.model import progress
from hitchhike.model.errors import HostError, RefusedError
from hitchhike.model.trial import Program
from hitchhike.runner import user_source
from hitchhike.runner.building import MOST_SECONDS, KeepLog, Workshop, held, script, seal


@dataclass(frozen=True)
class Installed:
    folder: str
    environment: dict[str, str]


def install(host: Host, program: Program, key: str, keep_log: KeepLog) -> Installed:
    """`key` is the program's hash. A host that has that build needs nothing from the controller."""
    prefix = _prefix(host, program)
    environment = user_source.search_paths(prefix) if prefix else {}
    if host.in_lab and program.build:
        return Installed(_build_for_lab(host, program, key, keep_log), environment)
    # Hosts may share a home folder.
    folder = f"{host.cache}/programs/{_lineage(program, prefix or '', host.facts.hostname)}"
    Workshop(host, folder, program.build, environment, keep_log).provide(_source(program), key)
    return Installed(folder, environment)


def _source(program: Program) -> Path | None:
    return Path(program.source) if program.source else None


def _lineage(program: Program, *more: str) -> str:
    """Return a name that stays as the program's files are edited."""
    origin = program.origin
    return cache.digest(*((origin.path, origin.name) if origin else ()), program.build or "", *more)


def _build_for_lab(lab: Host, program: Program, key: str, keep_log: KeepLog) -> str:
    """Under emulation a compiler would take many times as long, so the lab has none."""
    prefix = apps.build()
    name = _lineage(program, prefix.name, "lab")
    folder = str(cache.folder("programs") / name)
    with cache.locked(f"program-{name}"), connect(LOCALHOST) as here:
        environment = user_source.search_paths(str(prefix))
        Workshop(here, folder, program.build, environment, keep_log).provide(_source(program), key)
        if held(lab, folder).get("key") == key:
            return folder
        # To the same path, by which a program may look for the libraries that were built with it.
        packed = user_source.archive(Path(folder))
    lab.run(script("unpack", folder), data=packed, timeout=600)
    seal(lab, folder, key)
    return folder


@contextmanager
def work_copy(host: Host, built: Installed, run: str) -> Iterator[Installed]:
    """Yield the copy that belongs to a run. It stays afterwards if its commands changed it."""
    name = f"work-{cache.digest(run, built.folder)}"
    made = host.run(script("copy", built.folder, name), timeout=MOST_SECONDS)
    folder = made.stdout.removesuffix("\n")
    try:
        yield replace(built, folder=folder)
    finally:
        with suppress(HostError):
            kept = host.run(script("tidy", built.folder, folder), check=False, timeout=600).stdout
            if kept and not host.in_lab:
                progress.say(f"What your commands wrote is in {folder} on {host.name}")


def _prefix(host: Host, program: Program) -> str | None:
    if "reads" in host.facts.tools:
        return host.spec.prefix
    if host.spec.local and program.build:
        with suppress(RefusedError):  # This machine lacks what it takes to build them.
            return str(apps.build())
    return None
