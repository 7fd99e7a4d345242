"""A fio job file, as the parameters of its jobs. Its values mean what they do to fio."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hitchhike.model.engines import ENGINES
from hitchhike.model.errors import InputError, suggest
from hitchhike.model.text import decode
from hitchhike.model.trial import Cell
from hitchhike.workloads.fio import named_file, pass_through, traffic
from hitchhike.workloads.fio.job import names
from hitchhike.workloads.fio.reports import values

_MOST_BYTES = 1_000_000
_MOST_JOBS = 64
_VARIABLE = re.compile(r"\$[{a-z]")
# The experiment supplies the target, and how the report is made.
_DROPPED = (
    *("filename", "directory", "filename_format", "allow_file_create", "create_on_open", "unlink"),
    *("create_serialize", "name", "description", "group_reporting", "new_group", "stonewall"),
    *("kb_base", "unit_base", "unified_rw_reporting", "lat_percentiles", "clat_percentiles"),
)
_LENGTH = ("time_based", "runtime", "ramp_time", "io_size", "number_ios", "loops")
_PARAMETERS = {
    "ioengine": "engine",
    "rw": "rw",
    "bs": "bs",
    "iodepth": "depth",
    "numjobs": "threads",
    "size": "size",
    "filesize": "size",
}
# A parameter that the experiment gives stands in place of these.
_REPLACED = traffic.RIVALS | {
    "engine": ("ioengine", *sorted(names.OF_ENGINES)),
    "rw": ("rw",),
    "bs": ("bs", *names.BLOCK_SIZES),
    "depth": ("iodepth",),
    "groups": ("iodepth",),
    "threads": ("numjobs",),
    "size": ("size", "filesize"),
    "batch": ("iodepth_batch",),
    "merge": ("iodepth_batch",),
    "reap": ("iodepth_batch_complete_min", "iodepth_low"),
    "runtime": ("time_based", "runtime", "io_size", "number_ios", "loops"),
    "ramp": ("ramp_time",),
    "ios": _LENGTH,
}
_ENGINES = {str(engine.fio): name for name, engine in reversed(ENGINES.items()) if engine.fio}


class _Line(NamedTuple):
    text: str
    place: str


class Section(NamedTuple):
    name: str
    options: dict[str, _Line]
    """With those of the `[global]` sections before it, each by its full and first name."""


def read(path: str) -> list[list[Section]]:
    """Return a file's jobs. Those that run together are in one list."""
    cause = "this is not a job file of 1 MB or less"
    with named_file.reading(path, _MOST_BYTES, cause, "Name one.") as changed:
        return _read(path, changed)


@lru_cache(maxsize=64)
def _read(path: str, _changed: int) -> list[list[Section]]:
    shared: dict[str, _Line] = {}
    sections: list[Section] = []
    current = None
    for number, whole in enumerate(decode(Path(path).read_bytes(), path).split("\n"), 1):
        line, place = re.split("[;#]", whole)[0].strip(), f"{path}:{number}"
        if heading := re.fullmatch(r"\[(.+)\]", line):
            current = shared if heading[1] == "global" else dict(shared)
            if current is not shared:
                sections.append(Section(heading[1], current))
        elif line and current is None:
            raise InputError("this is in no section", "Is it a job file of fio's?", place=place)
        elif line and current is not None:
            name, _, text = (part.strip() for part in line.partition("="))
            current[_option(name, place)] = _Line(text, place)
    if not 0 < len(sections) <= _MOST_JOBS:
        cause = f"it has {len(sections)} jobs, and a trial takes 1 to {_MOST_JOBS}"
        raise InputError(cause, "Each job is a section such as [reads].", place=path)
    phases: list[list[Section]] = []
    for section in sections:
        if not phases or _is_on(section.options.get("stonewall")):
            phases.append([])
        phases[-1].append(section)
    return phases


def _option(name: str, place: str) -> str:
    if name.startswith("include "):
        raise InputError("a job file must be whole", "Put the included lines here.", place=place)
    if not names.is_known(name):
        raise InputError(names.complaint(name), place=place)
    return names.meant(name)[0]


def _is_on(line: _Line | None) -> bool:
    return line is not None and line.text != "0"


def chosen(path: str, name: str | None) -> list[Section]:
    """Return the jobs of one trial: all of them, or those that run with the named one."""
    phases = read(path)
    if name is None and len(phases) > 1:
        firsts = ", ".join(phase[0].name for phase in phases)
        raise ValueError(
            f"the jobs of {Path(path).name} run in turn, and a trial is of jobs that run together\n"
            f"Add `section: [{firsts}]` to the matrix."
        )
    for phase in phases:
        if name is None or any(section.name == name for section in phase):
            return phase
    known = [section.name for phase in phases for section in phase]
    raise ValueError(f"{Path(path).name} has no section '{name}'\n{suggest(name, known)}")


def given(section: Section, experiment: Cell) -> Cell:
    """Return a job as an experiment would give it. What `experiment` gives comes first."""
    replaced = {option for name in experiment for option in _REPLACED.get(name, ())}
    replaced |= pass_through.of(experiment).keys()
    base = section.options.get("kb_base", _Line("1024", "")).text
    found = _defaults(section, experiment)
    for option, line in section.options.items():
        # A variable in place of a parameter leaves it to the experiment, or to our default.
        left_open = option in _PARAMETERS and _VARIABLE.search(line.text)
        if option == "filename" and re.search(r"(?<!\\):", line.text):
            cause = "this job has several files, and we supply the target"
            raise InputError(cause, "Name one, and list drives under device.", place=line.place)
        if left_open:
            found.pop(_PARAMETERS[option], None)
        elif option not in replaced and option not in _DROPPED:
            try:
                found |= _translated(option, line.text, base)
            except ValueError as error:
                raise InputError(str(error), place=line.place) from None
    return _with_length(found, experiment) | experiment


def _defaults(section: Section, experiment: Cell) -> Cell:
    """Return fio's defaults, where they are not ours."""
    found: Cell = {"engine": "psync", "rw": "read", "depth": 1}
    if "groups" in experiment:
        del found["depth"]
    engine = section.options.get("ioengine")
    # Engines that the experiment compares all get our batch, or Hitchhike alone would have one.
    if "engine" not in experiment and not (engine and _VARIABLE.search(engine.text)):
        found["batch"] = 1
    if experiment.get("distribution", "uniform") == "uniform":
        found["fio.norandommap"] = 0
    if "fio.offset_increment" not in experiment:
        found["fio.offset_increment"] = 0
    return found


def _translated(option: str, text: str, base: str) -> Cell:
    if _VARIABLE.search(text):
        raise ValueError(f"{option} has a variable\nWrite its value, or set it in the experiment.")
    if option in ("direct", "buffered") and (text != "0") == (option == "direct"):
        return {}
    if option == "nrfiles" and text == "1":
        return {}
    if option == "ioengine":
        if text not in _ENGINES:
            raise ValueError(f"we have no engine for fio's {text}\nSet engine in the experiment.")
        return {"engine": _ENGINES[text]}
    if option == "rw":
        return dict([pass_through.mode(text)])
    if option in _PARAMETERS:
        return {_PARAMETERS[option]: _number(option, text, base)}
    if option in _LENGTH:
        return {f"fio.{option}": _of_length(option, text, base)}
    if option == "wait_for":
        raise ValueError("a trial is of jobs that run together\nUse stonewall, and set section.")
    if option in names.LOGS:
        text = text.rpartition("/")[2] or "fio"
    elif option in names.SWITCHES and not text:
        text = "1"
    elif option in names.NUMBERS or option in names.PLACES or option in names.BLOCK_SIZES:
        # In bytes, as a size in an experiment is binary however it is spelt.
        text = re.sub(r"\d+[kmgtp]i?b?\b", lambda n: str(values.size(n[0], base)), text.lower())
    return {f"fio.{option}": pass_through.check(option, text)}


def _number(option: str, text: str, base: str) -> int:
    found = values.size(text, base)
    if not found or (option == "bs" and found % 512):
        kind = "one multiple of 512" if option == "bs" else "one number above zero"
        raise ValueError(
            f"{option}={text} is not {kind}\n"
            f"Correct it, or set {_PARAMETERS[option]} in the experiment."
        )
    return found


def _of_length(option: str, text: str, base: str) -> float:
    if option == "time_based":
        return text != "0"
    found = values.seconds(text) if "time" in option else values.size(text, base)
    if found is None:
        raise ValueError(f"cannot read {option}={text}\nWrite a whole number, with fio's units.")
    return found


def _with_length(found: Cell, experiment: Cell) -> Cell:
    """A job that a clock does not end keeps fio's own options for its length."""
    own = {option: found.pop(f"fio.{option}", 0) for option in _LENGTH}
    if "ios" in experiment:
        return found
    if "runtime" in experiment or (own["time_based"] and own["runtime"]):
        return found | {"runtime": own["runtime"], "ramp": float(own["ramp_time"])}
    own |= {"time_based": 0, "ramp_time": experiment.get("ramp", own["ramp_time"])}
    for option in filter(own.get, own):
        found[f"fio.{option}"] = (
            f"{round(own[option] * 1000)}ms" if "time" in option else own[option]
        )
    return found | {"runtime": None, "ramp": None}
