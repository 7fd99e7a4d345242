"""The controller's own tools: checking that they are there, and running them."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from hitchhike.builds import packages
from hitchhike.model import paths, progress
from hitchhike.model.errors import BuildError, InputError, RefusedError

Command = Sequence[str | Path]


def search_path() -> str:
    """Return PATH with the sbin folders, which Debian leaves out for ordinary users."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def named_file(variable: str, what: str) -> Path | None:
    """Return the file that an environment variable names in place of a build, if it is set."""
    if not (value := os.environ.get(variable)):
        return None
    if not Path(value).is_file():
        raise InputError(f"no such file: {value}", f"Name {what}, or unset it.", place=variable)
    return Path(value).resolve()


def require(*purposes: str) -> None:
    """Refuse to go on without the packages that packages.txt lists for these purposes."""
    boots = not {"kernel", "lab"}.isdisjoint(purposes)
    if platform.system() != "Linux" or (boots and platform.machine() != "x86_64"):
        raise RefusedError(
            "builds need Linux, and kernels and the lab VM need Debian or Ubuntu on x86-64",
            "From this machine, run on other hosts with -i INVENTORY.",
        )
    missing = [
        package
        for package, sign in packages.needed(purposes, paths.data("apps")).items()
        if not (Path(sign).exists() if "/" in sign else shutil.which(sign, path=search_path()))
    ]
    if missing:
        raise RefusedError(
            f"system packages are missing: {', '.join(missing)}",
            f"On Debian or Ubuntu, install them with: sudo apt-get install {' '.join(missing)}",
        )


def tied(command: Command, signal: str = "TERM") -> list[str]:
    """Return a command that gets a signal when the calling thread ends, even by SIGKILL."""
    return ["setpriv", "--pdeathsig", signal, *map(str, command)]


def jobs() -> str:
    """Return make's flag for using every CPU that we may."""
    return f"-j{len(os.sched_getaffinity(0))}"


def run(
    command: Command, log: Path, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> None:
    """Run a build step with its output appended to a log."""
    progress.command(command)
    # An outer make's flags and jobserver must not reach ours.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    with log.open("a", errors="backslashreplace") as output:
        print("$", shlex.join(map(str, command)), file=output, flush=True)
        process = subprocess.Popen(
            tied(command),
            cwd=cwd,
            env={**inherited, "PATH": search_path(), "LC_ALL": "C", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        try:
            process.wait()
        except BaseException:
            # Not SIGKILL: make and mmdebstrap clean up after themselves when asked to stop.
            process.terminate()
            process.wait()
            raise
    if process.returncode:
        raise failure(Path(command[0]).name, tail(log, 2000), log)


def failure(what: str, said: str, log: Path, place: str = "") -> BuildError:
    """Return the error of a build: its compiler's first complaints, or else its last lines."""
    lines = said.strip().splitlines()
    errors = [line for line in lines if "error:" in line.lower()][:5] or lines[-8:]
    return BuildError(
        "\n".join([f"{what} failed:", *errors]), f"The whole log is {log}", place=place
    )


def output(command: Command, *, cwd: Path | None = None) -> str:
    """Return what a quick command prints."""
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise BuildError(f"{shlex.join(map(str, command))} failed: {done.stderr.strip()}")
    return done.stdout


def tail(log: Path, lines: int = 1) -> str:
    """Return the last lines of a log, which need not exist yet."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - 200 * (lines + 5)))
            return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:]).strip()
    except FileNotFoundError:
        return ""
