"""Sends our build code and its inputs to the host that the task is delegated to, and runs it.

With `stamp_only`, it touches no host: it returns the stamp, a hash of those inputs, and the
packages that the build needs. This runs in any Ansible's Python, and imports nothing of ours.
"""

import hashlib
import json
import os
import runpy
import shlex
import sys
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase

from ansible import constants

_DATA = Path(__file__).resolve().parents[4]
_PACKAGE = _DATA.parent if _DATA.name == "_data" else _DATA / "hitchhike"
_PURPOSES = {"kernel": {"kernel", "deb"}, "tools": {"apps", "cmake"}}
_SOURCES = [f"HITCHHIKE_{name}_SOURCE" for name in ("LINUX", "FIO", "LIBURING", "LIBAIO")]
_MIRRORS = ["HITCHHIKE_DEBIAN_MIRROR", "HITCHHIKE_DEBIAN_SECURITY_MIRROR"]
_PROGRESS_SECONDS = 15

Request = dict[str, Any]


def _wanted(name: str) -> bool:
    return Path(name).name not in (".git", "__pycache__") and not name.endswith((".o", ".ko"))


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if _wanted(child.name) and not child.is_symlink():
            yield from _files(child)


def _inputs(request: Request) -> list[Path]:
    if request["what"] == "tools":
        return [_DATA / "apps"]
    own = [*request["patches"], *([request["source"]] if request["source"] else [])]
    return [_DATA / "kernel/patches", _DATA / "kernel/configs/server.config", *map(Path, own)]


def _stamp(request: Request) -> str:
    settings = {name: value for name, value in request.items() if name not in ("patches", "source")}
    sources = _SOURCES[:1] if request["what"] == "kernel" else _SOURCES[1:]
    total = hashlib.sha256(
        json.dumps([settings, *map(os.getenv, sources)], sort_keys=True).encode()
    )
    for top in _inputs(request):
        for file in _files(top):
            total.update(bytes(file.relative_to(top)) + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()[:16]


def _packages(purposes: set[str]) -> list[str]:
    needed = runpy.run_path(str(_PACKAGE / "builds/packages.py"))["needed"]
    return list(needed(purposes, _DATA / "apps"))


def _needs(request: Request) -> dict[str, list[str]]:
    purposes = {"builder", "sources", "mirrors", *_PURPOSES[request["what"]]}
    names = request.get("applications", [])
    if names == "all":
        names = [path.parent.name for path in _DATA.glob("apps/*/CMakeLists.txt")]
    return {"packages": _packages(purposes), "optional_packages": _packages(set(names))}


def _bundle(archive: Path, request: Request, *, local: bool) -> dict[str, str]:
    """Write the archive, and return the environment to run it in."""
    members = {f"hitchhike/{part}": _PACKAGE / part for part in ("__init__.py", "builds", "model")}
    members |= {part: _DATA / part for part in ("apps", "kernel/patches", "kernel/configs")}
    environment = {name: os.environ[name] for name in _SOURCES + _MIRRORS if os.getenv(name)}

    def carry(path: str) -> str:
        if local:
            return os.fspath(Path(path).absolute())
        name = f"inputs/{len(members)}/{Path(path).name}"
        members[name] = Path(path).resolve()
        return name

    for variable in environment.keys() & _SOURCES:
        location, mark, checksum = environment[variable].partition("#sha256=")
        if "://" not in location:
            environment[variable] = carry(location) + mark + checksum
    if request["what"] == "kernel":
        request = request | {"patches": [carry(patch) for patch in request["patches"]]}
        request["source"] = request["source"] and carry(request["source"])
    members["request.json"] = archive.with_name("request.json")
    members["request.json"].write_text(json.dumps(request))
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for name, path in members.items():
            tar.add(path, name, filter=lambda member: member if _wanted(member.name) else None)
    return environment


class ActionModule(ActionBase):
    TRANSFERS_FILES = False
    _VALID_ARGS = frozenset(("request", "stamp_only", "folder", "fetch"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        request = dict(arguments["request"])
        if request["what"] == "kernel":
            if not isinstance(request["options"], dict):
                raise AnsibleActionFail("hitchhike_kernel_config must be like {HZ_1000: y}")
            request["options"] = {str(key): str(value) for key, value in request["options"].items()}
        try:
            if arguments.get("stamp_only"):
                return {"stamp": _stamp(request), **_needs(request)}
            return self._build(request, arguments["folder"], arguments["fetch"])
        except OSError as error:
            raise AnsibleActionFail(f"{error.filename}: {error.strerror}") from None
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir, force=True)

    def _build(self, request: Request, folder: str, fetch: bool) -> dict[str, Any]:
        local = self._connection.transport == "local"
        remote = self._make_tmp_path()
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "bundle.tar.gz")
            environment = _bundle(archive, request, local=local)
            self._transfer_file(str(archive), f"{remote}/{archive.name}")
        environment |= {"HITCHHIKE_CACHE": folder} if folder else {}
        command = ["env", *(f"{name}={value}" for name, value in environment.items())]
        command += [
            sys.executable if local else "/usr/bin/python3",
            "-m",
            "hitchhike.builds.server",
        ]
        line = f"{{ tar -xzf {archive.name} && {shlex.join(command)} request.json; }} 2>said"
        with self._relaying(f"{remote}/said"):
            done = self._shell(f"cd {shlex.quote(remote)} && {line}")
        if done["rc"]:
            said = self._last(f"{remote}/said", 15) or done["stderr"]
            raise AnsibleActionFail(f"the build did not run:\n{said}")
        answer: dict[str, Any] = json.loads(done["stdout"].splitlines()[-1])
        if "error" in answer:
            return {"failed": True, "msg": answer["error"], "exit_code": answer["exit_code"]}
        if fetch and not local:
            home = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)  # Ansible removes it.
            copy = f"{home}/{Path(answer['path']).name}"
            self._connection.fetch_file(answer["path"], copy)
            answer["path"] = copy
        return answer | {"warnings": answer.get("notes", [])}

    def _shell(self, line: str) -> dict[str, Any]:
        return dict(self._low_level_execute_command(line, sudoable=False))

    def _last(self, path: str, lines: int) -> str:
        return str(self._shell(f"tail -n {lines} {shlex.quote(path)}")["stdout"]).strip()

    @contextmanager
    def _relaying(self, path: str) -> Iterator[None]:
        """Show a file's last line whenever it changes. Ansible has no output before a task ends."""
        over = threading.Event()

        def relay() -> None:
            shown = ""
            while not over.wait(_PROGRESS_SECONDS):
                with suppress(AnsibleError):
                    if (line := self._last(path, 1)) not in ("", shown):
                        self._display.display(f"progress: {line}")
                        shown = line

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
        thread.join()
