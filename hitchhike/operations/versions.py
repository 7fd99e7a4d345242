"""The versions of a user's program: each as a folder of files, with a note of where it is from."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from hitchhike.model import progress
from hitchhike.model.errors import InputError
from hitchhike.model.text import decode_loosely
from hitchhike.model.trial import Source
from hitchhike.operations import inputs
from hitchhike.privacy import secrecy
from hitchhike.privacy.secrecy import Secrets
from hitchhike.results.rundir import COMMIT_SUFFIX, DIFF_SUFFIX
from hitchhike.runner import checkouts
from hitchhike.runner.job import Job


@dataclass
class Version:
    folder: Path
    files: dict[str, Path]
    """Those that a run may keep, by their names in it."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why it may not keep each of the others."""
    notes: dict[str, bytes] = field(default_factory=dict)
    """What git says of it, by the suffix of the file that is to lie beside the run's copy."""


class Versions(ExitStack):
    """Makes them. Those that are no folder of the user's last as long as this does."""

    def __init__(self, known: Secrets) -> None:
        super().__init__()
        self.known = known

    def scratch(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hitchhike-source-")))

    def of(self, source: Source) -> Version:
        found = self._of_commit(source) if source.commit else self._as_it_stands(Path(source.path))
        if not source.patches:
            return found
        folder = self.scratch() / "patched"
        inputs.copy(found.files, folder)
        for patch in source.patches:
            _apply(Path(patch), folder, source)
            files, secret = inputs.sifted(folder, self.known)
            for name, kind in secret.items():
                cause = f"it makes {name} a file that no run may keep ({kind})"
                raise InputError(cause, "Take that out of the patch.", place=patch)
        return Version(folder, files, found.left_out, found.notes)

    def _as_it_stands(self, folder: Path) -> Version:
        found = Version(folder, *inputs.sifted(folder, self.known, heeding_git=True))
        if not checkouts.is_checkout(folder):
            if (folder / ".git").exists():
                progress.say(f"Warning: git cannot read {folder}, so nothing counts as ignored")
        elif commit := checkouts.commit(folder):
            found.notes[COMMIT_SUFFIX] = f"{commit}\n".encode()
            if diff := self._uncommitted(found):
                found.notes[DIFF_SUFFIX] = diff
        return found

    def _uncommitted(self, version: Version) -> bytes:
        """Return a checkout's changes. The lines are those of files that are and were no secret."""
        folder, scratch = version.folder, self.scratch()
        before = {name: scratch / str(n) / name for n, name in enumerate(checkouts.changed(folder))}
        for name, path in before.items():
            path.parent.mkdir(parents=True)
            path.write_bytes(checkouts.committed(folder, name))
        hidden = self.known.sift(scratch, before).keys() | (before.keys() & version.left_out.keys())
        lines = [f"Changed, and not shown as it is secret: {name}\n" for name in sorted(hidden)]
        new = (name for name in checkouts.untracked(folder) if name in version.files)
        lines += [f"Not yet added to git: {name}\n" for name in new]
        shown = [name for name in before if name not in hidden]
        return os.fsencode("".join(lines)) + checkouts.diff(folder, shown)

    def _of_commit(self, source: Source) -> Version:
        checkout = Path(source.path)
        if not (commit := checkouts.commit(checkout, str(source.commit))):
            raise InputError(
                f"git finds no commit '{source.commit}' here, for the source '{source.name}'",
                "Name a checkout, and a branch, tag or hash that it has fetched.",
                place=source.path,
            )
        checkouts.export(checkout, commit, folder := self.scratch())
        _check_links(folder, source)
        notes = {COMMIT_SUFFIX: f"{commit}\n".encode()}
        return Version(folder, *inputs.sifted(folder, self.known), notes)


def gather(job: Job, versions: Versions, kept: Mapping[Source, Version]) -> dict[Source, Version]:
    """Return each of a job's sources, and say what is left out of those that are not yet `kept`."""
    found = dict(kept)
    for source in (source for source in job.sources if source not in kept):
        found[source] = versions.of(source)
        secrecy.tell(found[source].left_out, f"the copy of {source.path}")
    return found


def frozen(
    job: Job, versions: Versions, sources: Mapping[Source, Version]
) -> tuple[Job, dict[str, Path]]:
    """Return the job with copies that no later edit can reach, and all that its run is to keep."""
    copies, kept = {}, job.named_inputs()
    for source, name in job.sources.items():
        copies[source] = copy = versions.scratch() / "files"
        inputs.copy(sources[source].files, copy)
        kept |= {f"{name}/{file}": copy / file for file in sources[source].files}
        for suffix, note in sources[source].notes.items():
            kept[name + suffix] = copy.with_suffix(suffix)
            kept[name + suffix].write_bytes(note)
    return replace(job, copies=copies) if copies else job, kept


def _check_links(folder: Path, source: Source) -> None:
    """Refuse a link to something beside a commit's folder, which the export does not have."""
    for link in filter(Path.is_symlink, folder.rglob("*")):
        target = link.readlink()
        if not (
            target.is_absolute()
            or Path(os.path.normpath(link.parent / target)).is_relative_to(folder)
        ):
            raise InputError(
                f"in {source.commit}, the link {link.relative_to(folder)} leads out of this folder",
                "Name a folder that has its target too.",
                place=source.path,
            )


def _apply(patch: Path, folder: Path, source: Source) -> None:
    command = ["patch", "-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch", "-i", str(patch)]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise InputError("applying this takes `patch`", "Install it.", place=str(patch)) from None
    if done.returncode:
        said = decode_loosely(done.stdout + done.stderr).strip().splitlines()[-6:]
        raise InputError(
            "\n".join([f"it does not apply to the source '{source.name}':", *said]),
            "Make it in that folder, with `git diff --relative`.",
            place=str(patch),
        )
