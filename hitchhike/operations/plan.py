"""Validating an experiment file, and saying what running it would do."""

import re
from dataclasses import dataclass
from pathlib import Path

from hitchhike.experiment import changes, exclusions, schema
from hitchhike.experiment import plan as planner
from hitchhike.experiment.changes import Changes
from hitchhike.hosts import devices
from hitchhike.model import paths
from hitchhike.model.plan import Plan
from hitchhike.operations import inputs
from hitchhike.operations.versions import Versions
from hitchhike.runner import schedule
from hitchhike.runner.job import Job

_IN_DEV = re.compile(r"/dev/(?:[\w.*?/-]|:(?!/))*[\w*?]")
_NO_DRIVE = re.compile(r"/dev/(shm|hugepages|mqueue|cpu|net|vfio|dri|kvm|fuse|console|log)\b")


@dataclass(frozen=True)
class Preview:
    plan: Plan
    seconds: float | None
    """For one host. Nobody knows that of a user's own program."""
    overwrites: list[str]
    """The devices whose contents would be lost, and the drives that a program's words name."""
    fills: list[str]
    """The others, which are overwritten too if they have `erase: true` and are not yet filled."""


def locate(file: Path) -> Path:
    """Return an experiment file. A name that is no file here may be one that we ship."""
    if file.is_file() or file.is_absolute() or file.suffix:
        return file
    shipped = paths.data("experiments") / f"{file}.yaml"
    return shipped if shipped.is_file() else file


def likely_drives(words: set[str]) -> set[str]:
    """Return the words that look like drives, as far as can be told with no host to ask."""
    found = {word for word in words if _IN_DEV.fullmatch(word) and not _NO_DRIVE.match(word)}
    # The names under /dev/disk may have colons, which elsewhere divide a list.
    whole = {word for word in found if ":" not in word or word.startswith("/dev/disk/")}
    found = whole - {word.partition(":")[0] for word in whole if ":" in word}
    return found | set(devices.on_controller(word for word in words if "*" not in word))


def _check_sources(job: Job, file: Path) -> None:
    """Refuse one that has no end or is too large, an unknown commit, or a patch that fails."""
    if job.sources:
        with Versions(inputs.secrets(file, None, [])) as versions:
            for source in job.sources:
                versions.of(source)


def preview(file: Path, changed: Changes = changes.NONE) -> Preview:
    experiment = changes.applied(schema.load(locate(file)), changed)
    job = Job(planner.make(experiment))
    exclusions.warn(experiment)
    _check_sources(job, file)
    needs = {index: needs for index, needs in enumerate(job.needs) if not job.ruled_out(needs)}
    storages = {cell.storage for cell in needs.values()}
    written = {d for storage in storages for d in storage.overwrites}
    filled = {d for storage in storages for d in storage.fills if not d.startswith("/")}
    words = {
        word for i, each in needs.items() for word in job.workload.mentions(job.plan.cells[i], each)
    }
    written |= likely_drives(words)
    predictable = all(each.predictable for each in needs.values())
    seconds = schedule.seconds(needs, job.plan.repeat) if predictable else None
    return Preview(job.plan, seconds, sorted(written), sorted(filled - written))
