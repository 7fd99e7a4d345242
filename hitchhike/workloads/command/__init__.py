"""The `command` workload: a user's own program, as the experiment's `command` section has it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, create_model

from hitchhike.model.errors import TrialError, suggest
from hitchhike.model.trial import (
    Cell,
    Lines,
    Measurement,
    Needs,
    Output,
    Program,
    Site,
    Source,
    Storage,
)
from hitchhike.model.units import MIB
from hitchhike.workloads import _params, _types
from hitchhike.workloads._mentions import PLACEHOLDER
from hitchhike.workloads.command import printed_metrics
from hitchhike.workloads.command.template import Template, as_word

SUPPLIED = ("repeat", "seed", "kernel", "auto_merge")
"""Placeholders that declare no parameter: the runner or every workload has these."""
# What has no value until a trial begins, with one of its kind.
_OF_A_TRIAL = {"device": "/dev/...", "directory": "/...", "repeat": 1, "seed": 1}
_DEADLINE = 3600
_BY_LINES = ("env", "PYTHONUNBUFFERED=1", "stdbuf", "-oL")
_NO_LIBRARY = "error while loading shared libraries"


def _as_written(text: str) -> object:
    """Return a number if it prints as that very text, so that it can be an axis of a plot."""
    with suppress(ValueError):
        number = int(text) if "." not in text else float(text)
        if str(number) == text and not text.endswith(".0"):
            return number
    return text


class Params(BaseModel):
    device: _types.Devices | None = None
    directory: _types.Location | None = None
    filesystem: _types.Filesystem = "none"
    size: _types.Size | None = None


class Command:
    def __init__(
        self,
        run: str,
        source: str | None = None,
        build: str | None = None,
        setup: str | None = None,
        cleanup: str | None = None,
        metrics: printed_metrics.Patterns | str | None = None,
        timeout: float | None = None,
        sources: Mapping[str, Mapping[str, Any]] | None = None,
        window: Mapping[str, str] | None = None,
        keep: Sequence[str] = (),
        readonly: bool = False,
        packages: Sequence[str] = (),
        memory: int | None = None,
    ) -> None:
        lines = {"run": run, "setup": setup, "cleanup": cleanup, "build": build}
        self._templates = {key: Template(line) for key, line in lines.items() if line}
        self._source = source
        self._sources = {
            name: Source(given["path"], name, given["commit"], tuple(given["patches"]))
            for name, given in (sources or {}).items()
        }
        self._metrics = metrics or {}
        self._timeout = timeout
        self._keep = keep
        self._readonly = readonly
        self._needs = Needs(
            block_size=0,
            seconds=10,
            predictable=False,
            window=Lines(*((window or {}).get(edge, "") for edge in ("from", "to"))),
            packages=tuple(packages),
            lab_memory=memory,
        )
        """What is the same in every cell."""
        self._used = [name for template in self._templates.values() for name in template.names]
        declared: dict[str, Any] = {
            name: (Annotated[Any, BeforeValidator(_as_written)], None)
            for name in self._used
            if name not in (*SUPPLIED, *Params.model_fields)
        }
        if self._sources:
            declared["source"] = (
                Annotated[str, _types.one_of("source", self._sources)] | None,
                None,
            )
        self.Params = create_model("Params", __base__=Params, **declared)
        names = list(self._metrics) if isinstance(self._metrics, dict) else []
        self.METRICS = () if metrics == "json" else (*names, "wall_seconds")
        self.HEADLINE = min(4, len(names) or 1)
        self._defaults = self.Params().model_dump()

    def resolve(self, given: Cell) -> Cell:
        cell = self._defaults | given
        if _types.in_files(cell) or "device" in self._used:
            _types.place(cell)
        folder = _types.in_files(cell)
        if folder and "device" in self._used:
            cell["size"] = cell["size"] or _params.FILE_SIZE
        if "directory" in self._used and not folder:
            raise ValueError("{directory} has no value\nSet directory, or set filesystem.")
        if self._sources and not (cell["source"] or self._source):
            if len(self._sources) > 1:
                names = ", ".join(self._sources)
                raise ValueError(f"no source is chosen\nAdd `source: [{names}]` to the matrix.")
            cell["source"] = next(iter(self._sources))
        self._check_kept(cell)
        for key, template in self._templates.items():
            for name in template.names:
                try:
                    _check(key, template, name, cell)
                except ValueError as error:
                    raise ValueError(f"in command.{key}, {error}") from None
        return cell

    def _check_kept(self, cell: Cell) -> None:
        known = {name for name, value in _planned(cell).items() if value is not None}
        known |= {"repeat", "seed", *(["directory"] if _types.in_files(cell) else [])}
        for name in (n.lower() for pattern in self._keep for n in PLACEHOLDER.findall(pattern)):
            if name and name not in known:
                raise ValueError(
                    f"in command.keep, {{{name}}} has no value\n{suggest(name, known)}"
                )

    def needs(self, cell: Cell) -> Needs:
        folder = _types.in_files(cell)
        read_only = self._readonly and bool(cell["device"]) and not folder
        storage = Storage(
            **_types.place_of(cell),
            size=cell["size"] if folder or cell["device"] else None,
            # We cannot know what the program does with what it is handed.
            writes=bool(folder or cell["device"]) and not read_only,
            read_only=read_only,
            dataset="command" if folder and "device" not in self._used else None,
        )
        deadline = self._timeout or _DEADLINE + (cell["size"] or 0) / MIB
        build = self._templates.get("build")
        version = self._sources.get(cell["source"]) if self._sources else None
        source = version.path if version else self._source
        program = Program(source, build.script(_planned(cell)) if build else None, version)
        threads = cell.get("threads")
        return replace(
            self._needs,
            storage=storage,
            program=program,
            deadline=deadline,
            threads=max(1, threads) if isinstance(threads, int) else 1,
        )

    def before(self, cell: Cell, site: Site) -> list[list[str]]:
        return self._commands("setup", cell, site)

    def command(self, cell: Cell, site: Site) -> list[str]:
        words = self._commands("run", cell, site)[0]
        # Not always: the library that stdbuf preloads keeps a sanitized program from starting.
        held_back = any(self._needs.window) and self._templates["run"].has_pipeline
        return [*_BY_LINES, *words] if held_back else words

    def after(self, cell: Cell, site: Site) -> list[list[str]]:
        return self._commands("cleanup", cell, site)

    def kept(self, cell: Cell, site: Site) -> list[str]:
        """Return the patterns of the files to keep. A placeholder's value is no pattern."""
        values = self._values(cell, site)

        def literal(found: re.Match[str]) -> str:
            if not found["name"]:
                return found[0].replace("{{", "{").replace("}}", "}")
            return re.sub(r"[*?[]", r"[\g<0>]", as_word(values[found["name"].lower()]))

        return [PLACEHOLDER.sub(literal, pattern) for pattern in self._keep]

    def _commands(self, name: str, cell: Cell, site: Site) -> list[list[str]]:
        template = self._templates.get(name)
        return [["sh", "-ec", template.script(self._values(cell, site))]] if template else []

    def _values(self, cell: Cell, site: Site) -> Cell:
        files = "device" in self._used
        return _planned(cell) | {
            "device": ",".join(site.paths),
            "directory": ",".join(p.rpartition("/")[0] if files else p for p in site.paths),
            "size": cell["size"] or site.size,
            "repeat": site.seed,
            "seed": site.seed,
        }

    def parse(self, cell: Cell, output: Output) -> Measurement:
        if output.exit_code:
            said = (output.stderr.strip() or output.stdout.strip()).splitlines()[-4:]
            raise TrialError(
                "\n".join([f"the command exited with {output.exit_code}", *said]),
                "List its package under `packages`." if _NO_LIBRARY in output.stderr else "",
            )
        found = printed_metrics.measurement(self._metrics, cell, output)
        return replace(found, operations=round(found.metrics.get("operations") or 0) or None)


def _check(key: str, template: Template, name: str, cell: Cell) -> None:
    """Raise ValueError if a placeholder would not have its value."""
    template.check_place(name)
    of_the_drive = name == "size" and cell["device"] and not cell["size"]
    if name in _OF_A_TRIAL or of_the_drive:
        if key == "build":
            raise ValueError(
                f"{{{name}}} has no value until a trial begins\nUse it in setup or run."
            )
        template.check_value(name, _OF_A_TRIAL.get(name, 1))
    elif (value := _planned(cell)[name]) is not None:
        template.check_value(name, value)
    else:
        raise ValueError(
            f"{{{name}}} has no value\nGive it one under params or matrix, "
            f"or write {{{{{name}}}}} to pass the braces on."
        )


def _planned(cell: Cell) -> Cell:
    """Return the values that are known before a trial."""
    merging = cell.get("auto_merge") or False
    return cell | {"kernel": cell.get("kernel") or "", "auto_merge": merging}
