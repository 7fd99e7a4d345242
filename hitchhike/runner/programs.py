"""Puts a user's own program on a host, built only once, and gives each run a copy to work in."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hitchhike.builds import apps, cache, system
from hitchhike.hosts import shell
from hitchhike.hosts.host import Host
from hitchhike.model import paths, progress
from hitchhike.model.errors import BuildError, DeadlineError, HostError, RefusedError
from hitchhike.model.trial import Program
from hitchhike.runner import user_source as sources

_BUILD_SECONDS = 4 * 3600

KeepLog = Callable[[str], Path]
"""Stores a build's output with the run, and returns where."""


@dataclass(frozen=True)
class Installed:
    folder: str
    environment: dict[str, str]


def install(host: Host, program: Program, key: str, keep_log: KeepLog) -> Installed:
    """`key` is the program's hash. A host that has that build needs nothing from the controller."""
    prefix = _prefix(host, program)
    name = cache.digest(key, host.facts.hostname)  # Hosts may share a home folder.
    folder = f"{host.facts.home}/.cache/hitchhike/programs/{name}"
    if host.spec.local and not host.in_lab:
        folder = f"{paths.cache()}/programs/{name}"
    installed = Installed(folder, sources.search_paths(prefix) if prefix else {})
    if not host.run(_script("intact", folder), check=False).exit_code:
        return installed
    source = Path(program.source) if program.source else None
    # Under emulation a compiler would take many times as long, so the lab has none.
    here = host.in_lab
    if here and program.build:
        source = _build_here(source, program.build, key, keep_log)
    unpack = 'rm -rf "$0.sealed" "$0" && mkdir -p "$0" && tar -xC "$0"'
    host.run(["sh", "-c", unpack, folder], data=sources.archive(source), timeout=600)
    if program.build and not here:
        _build_there(host, installed, program.build, keep_log)
    host.run(_script("seal", folder), timeout=600)
    return installed


@contextmanager
def work_copy(host: Host, built: Installed, run: str) -> Iterator[Installed]:
    """Yield the copy that belongs to a run. It stays afterwards if its commands changed it."""
    name = f"work-{cache.digest(run, built.folder)}"
    made = host.run(_script("copy", built.folder, name), timeout=_BUILD_SECONDS)
    folder = made.stdout.removesuffix("\n")
    try:
        yield replace(built, folder=folder)
    finally:
        with suppress(HostError):
            kept = host.run(_script("tidy", built.folder, folder), check=False, timeout=600).stdout
            if kept and not host.in_lab:
                progress.say(f"What your commands wrote is in {folder} on {host.name}")


def _script(*arguments: str) -> list[str]:
    return shell.script(__file__, "program", *arguments)


def _prefix(host: Host, program: Program) -> str | None:
    if "reads" in host.facts.tools:
        return host.spec.prefix
    if host.spec.local and program.build:
        with suppress(RefusedError):  # This machine lacks what it takes to build them.
            return str(apps.build())
    return None


def _build_there(host: Host, installed: Installed, line: str, keep_log: KeepLog) -> None:
    command = shell.with_environment(installed.environment, ["sh", "-ec", f"exec 2>&1\n{line}"])
    with progress.step(f"Building your program on {host.name}"):
        try:
            done = host.run(command, check=False, timeout=_BUILD_SECONDS, folder=installed.folder)
        except DeadlineError as error:
            done = error.output
    log = keep_log(done.stdout + done.stderr)
    if done.exit_code:
        raise system.failure("the build", done.stdout + done.stderr, log, host.name)


def _build_here(source: Path | None, line: str, key: str, keep_log: KeepLog) -> Path:
    prefix = apps.build()

    def make(directory: Path, log: Path) -> None:
        sources.copy(sources.files(source) if source else {}, directory / "files")
        try:
            environment = sources.search_paths(str(prefix))
            system.run(["sh", "-ec", line], log, cwd=directory / "files", env=environment)
        except BuildError:
            said = log.read_text(errors="replace")
            raise system.failure("the build", said, keep_log(said)) from None
        shutil.copy(log, directory / "log")

    built = cache.entry(
        "lab-programs", cache.digest(key, prefix.name), "Building your program", make
    )
    keep_log((built / "log").read_text(errors="replace"))
    return built / "files"
