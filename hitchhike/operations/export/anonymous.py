"""A copy of some runs, with the names replaced in their files and in their paths."""

import getpass
import json
import re
import shutil
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from hitchhike.model import progress
from hitchhike.model.text import decode_exactly
from hitchhike.model.trial import SET_UP_FAILED
from hitchhike.operations.export.anonymity import Scrubber
from hitchhike.privacy import identifiers, secrecy
from hitchhike.results import rundir

# Their text is encoded or drawn, so a name in it cannot be found.
_OPAQUE = (".html", ".htm", ".pdf", ".svg", ".ipynb")
_RAW = (rundir.STDOUT, rundir.STDERR)
_LOGIN = re.compile(r"""\bansible_(?:ssh_)?(host|user)["']?\s*[:=]\s*["']?([\w.:-]+)""")


class Anonymous:
    def __init__(
        self, directory: Path, files: list[Path], remove: Sequence[str], left_out: Iterable[Path]
    ) -> None:
        """`left_out` are the secret files. An inventory among them has more names."""
        runs = [rundir.read(path) for path in rundir.find(directory)]
        self._directory = directory
        self._runs = {run.path.relative_to(directory) for run in runs}
        self._files = files
        self.scrubber = scrubber = Scrubber()
        self._hosts = {host: scrubber.host(host) for run in runs for host in run.hosts}
        self._folders = {Path(rundir.host_folder(h)).name: new for h, new in self._hosts.items()}
        for run in runs:
            scrubber.learn_run(run)
        scrubber.learn("host", [socket.gethostname()])
        with suppress(KeyError, OSError, RuntimeError):  # A container's user may have no name.
            scrubber.learn("user", [getpass.getuser()])
            if len(Path.home().parts) > 2:
                scrubber.learn("/home", [Path.home()])
        for file in files:
            scrubber.learn("user", identifiers.home_owners(_read(directory / file)[0]))
        for path in left_out:
            for kind, name in _LOGIN.findall(_read(path)[0]):
                scrubber.learn(kind, {name} - {"127.0.0.1"})
        scrubber.demand(remove)

    def copy_to(self, copy: Path) -> None:
        opaque = {}
        for file in self._files:
            text, encoding = _read(self._directory / file)
            if file.suffix.lower() in _OPAQUE or ("\0" in text and file.name not in _RAW):
                opaque[str(file)] = "it cannot be searched for names"
                continue
            target = unused(copy / self._path(file))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(self._scrub(file, text).encode(encoding, "surrogateescape"))
            shutil.copymode(self._directory / file, target)
        secrecy.tell(opaque, "the archive")
        if columns := self.scrubber.telling_columns():
            progress.say(
                f"These columns keep their names, though a host's or a user's is in them: "
                f"{', '.join(columns)}. --remove renames them."
            )

    def _path(self, path: Path) -> Path:
        parts = []
        for before, part in zip(("", *path.parts), path.parts, strict=False):
            if before == rundir.HOSTS and part in self._folders:
                parts.append(self._folders[part])
            elif rundir.is_layout(part):
                parts.append(part)
            else:
                parts.append(self.scrubber.text(part).replace("/", ""))
        return Path(*parts)

    def _scrub(self, file: Path, text: str) -> str:
        own = file.name if file.parent in self._runs else None
        if own == rundir.JOURNAL:
            # The last piece is empty, or half a record.
            return "".join(f"{self._record(_parse(line))}\n" for line in text.split("\n")[:-1])
        if own == rundir.HEADER:
            return json.dumps(self._header(_parse(text)), indent=2)
        if own == rundir.PLAN or file == Path(rundir.REPRODUCTION):
            with suppress(ValueError):
                return json.dumps(self.scrubber.data(_parse(text)))
        if file.match(f"{rundir.HOSTS}/*/{rundir.PROVENANCE}") and file.parents[2] in self._runs:
            with suppress(ValueError):
                found = {key: value for key, value in _parse(text).items() if key != "identity"}
                return json.dumps(self.scrubber.data(found), indent=2)
        return self.scrubber.output(text) if file.name in _RAW else self.scrubber.text(text)

    def _header(self, header: dict[str, Any]) -> dict[str, Any]:
        hosts = {"hosts": [self._hosts[host] for host in header["hosts"]]}
        shards = {self._hosts[h]: cells for h, cells in (header.get("shards") or {}).items()}
        return {**self.scrubber.data(header), **hosts, "shards": shards or None, "anonymized": True}

    def _record(self, record: dict[str, Any]) -> str:
        host = self.scrubber.host(record["host"])
        scrubbed = self.scrubber.data(record) | {"host": host}
        if reason := scrubbed.get("reason"):  # An error begins with its place.
            place = rf"^({SET_UP_FAILED})?{re.escape(record['host'])}(?=: )"
            scrubbed["reason"] = re.sub(place, rf"\g<1>{host}", reason)
        if record.get("raw"):
            scrubbed["raw"] = self._path(Path(record["raw"])).as_posix()
        return json.dumps(scrubbed)


def unused(path: Path) -> Path:
    """Return a path, with a number in its name if that is taken."""
    others = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in count(2))
    return next(other for other in others if not other.exists()) if path.exists() else path


def _parse(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff"))


def _read(path: Path) -> tuple[str, str]:
    return decode_exactly(path.read_bytes())
