"""The secrets that earlier releases stored with a run, which an archive must not pass on."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from hitchhike.model.text import decode_exactly
from hitchhike.privacy import secrecy, secret_files
from hitchhike.privacy.passwords import Passwords
from hitchhike.results import rundir
from hitchhike.results.rundir import Run


def find(directory: Path, runs: list[Run], names: list[Path]) -> tuple[dict[str, str], Passwords]:
    """Return which of a directory's files are secret, and why, and the passwords in them."""
    known = secrecy.Secrets()
    own = (*rundir.NEEDED, rundir.EXPERIMENT, rundir.HOSTS)
    ours = {run.path / name for run in runs for name in own}
    paths = {str(name): directory / name for name in names}
    others = {name: path for name, path in paths.items() if ours.isdisjoint((path, *path.parents))}
    for config in secrecy.configs(others):
        for path, kind in secrecy.named_in(config):
            known.add_copy(path, config.parent, kind)
    for run in runs:
        for path in _inventories(run):
            known.add_copy(path, run.path / rundir.INPUTS / rundir.SOURCE, secret_files.INVENTORY)
    return known.sift(directory, others), known.passwords


def _inventories(run: Run) -> Iterator[Path]:
    """Yield what a run was given with -i."""
    for host in run.hosts:
        with suppress(ValueError):
            words = shlex.split(str(run.provenance(host).get("command", "")))
            for before, word in pairwise(["", *words]):
                if re.fullmatch(r"-[yK]*i|--inventory", before):
                    yield Path(word)
                elif joined := re.fullmatch(r"(?:-[yK]*i|--inventory=)(.+)", word):
                    yield Path(joined[1])


def hide_passwords(copy: Run, passwords: Passwords) -> None:
    """Do to a copy of a run what `Writer` does as it writes one."""
    journal = copy.path / rundir.JOURNAL
    lines = journal.read_bytes().split(b"\n")
    for index, record in enumerate(rundir.journal(copy)):
        said = {"reason": record.reason, "notes": record.notes}
        if (hidden := passwords.hide_all(said)) != said:
            lines[index] = json.dumps(json.loads(lines[index]) | hidden).encode()
    journal.write_bytes(b"\n".join(lines))
    for host in copy.hosts:
        provenance = copy.provenance(host)
        if (hidden := passwords.hide_in_provenance(provenance)) != provenance:
            path = copy.path / rundir.host_file(host, rundir.PROVENANCE)
            path.write_text(json.dumps(hidden, indent=2))
    said_files = (f"*/{name}" for name in (rundir.STDOUT, rundir.STDERR, rundir.COMMAND))
    for pattern in (*said_files, "*.log"):
        for path in filter(Path.is_file, copy.path.glob(f"{rundir.HOSTS}/*/{pattern}")):
            text, encoding = decode_exactly(path.read_bytes())
            if (masked := passwords.hide(text)) != text:
                path.write_bytes(masked.encode(encoding, "surrogateescape"))
