"""Finding a workload, and giving the rest of the package one view of it."""

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pydantic import BaseModel

from hitchhike.hosts.shell import with_environment
from hitchhike.model.errors import HitchhikeError, InputError, TrialError
from hitchhike.model.metrics import Better, declared
from hitchhike.model.plan import SCRIPTS
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Site
from hitchhike.model.units import GIB
from hitchhike.workloads import _common, _mentions
from hitchhike.workloads._types import devices

_REQUIRED = ("Params", "needs", "command", "parse")
_NOWHERE = "/nonexistent"


class Workload:
    """A workload's module, with defaults for what it leaves out and the common parameters added."""

    def __init__(
        self, module: Any, file: str | None = None, lines: dict[str, str] | None = None
    ) -> None:
        self._module = module
        self._lines = lines or {}
        """A `command`'s lines of shell, by their keys."""
        self._file = file
        """A user's, whose exceptions are their mistakes and not ours."""
        self.params: type[BaseModel] = module.Params
        self.defaults: Cell = self.params().model_dump()
        self.common = {*_common.Params.model_fields, "traced"} - self.defaults.keys()
        self.metrics: tuple[str, ...] = tuple(getattr(module, "METRICS", ()))
        self.meanings = declared(getattr(module, "METRICS", ()))
        self.headline = list(self.metrics[: getattr(module, "HEADLINE", 2)])
        self.better: dict[str, Better] = self._declared("BETTER", get_args(Better))
        self.units: dict[str, str] = self._declared("UNITS")
        self.counted: Cell = getattr(module, "COUNTED", {})
        self.must_apply: dict[str, str] = getattr(module, "MUST_APPLY", {})
        """Parameters whose every value some cell must have, each with the remedy."""
        self.aliases: dict[str, str] = getattr(module, "ALIASES", {})
        """Other names for parameters."""
        self.option: Callable[[str, str], tuple[str, object]] | None = getattr(
            module, "option", None
        )
        """Takes the entries of a parameter that has the workload's name, as `fio` has."""

    def _declared(self, name: str, choices: tuple[str, ...] = ()) -> dict[str, Any]:
        """Return a module's dictionary that has a word for some of its metrics."""
        found = getattr(self._module, name, {})
        if not isinstance(found, dict) or not all(
            type(w) is str for w in (*found, *found.values())
        ):
            raise TypeError(f"{name} must be a dict of metrics' names and text")
        for metric, word in found.items():
            if self.metrics and metric not in self.metrics:
                raise ValueError(f"{name} has '{metric}', which is not in METRICS")
            if choices and word not in choices:
                raise ValueError(f"{name} has '{word}', which is none of {', '.join(choices)}")
        return found

    def resolve(self, given: Cell) -> Cell:
        """Return the whole cell for these validated values, or raise ValueError."""
        common = {name: value for name, value in given.items() if name in self.common}
        own = {name: given[name] for name in given if name not in common} if common else given
        joined = self._joins(given)
        cell: Cell = self.defaults | own
        if hasattr(self._module, "resolve"):
            cell = self._planning(self._module.resolve, _one_device(own) if joined else own)
        if joined:
            cell = cell | {"device": given["device"]}
        if cell.get("directory") and self._file is None:
            cell = cell | {"filesystem": None}  # Only the host can tell which it is.
        if common:
            return cell | _common.resolve(common, self._own_needs(cell, joined))
        return cell

    def needs(self, cell: Cell) -> Needs:
        return _common.needs(cell, self.common, self._own_needs(cell, self._joins(cell)))

    def _own_needs(self, cell: Cell, joined: bool) -> Needs:
        found: Needs = self._planning(self._module.needs, self._seen(cell, joined))
        if joined and found.storage.devices:
            return replace(found, storage=replace(found.storage, devices=devices(cell)))
        return found

    def _joins(self, cell: Cell) -> bool:
        """Return whether a volume stands for the cell's devices. The module then sees only one."""
        ours = "volume" in self.common and _common.has_volume(cell)
        return ours and isinstance(cell.get("device"), str)

    def _seen(self, cell: Cell, joined: bool = False) -> Cell:
        """Return a cell as the module resolved it. To that, `filesystem` is one to be made."""
        if cell.get("directory") and self._file is None:
            cell = cell | {"filesystem": "none"}
        return _one_device(cell) if joined or self._joins(cell) else cell

    def command(self, cell: Cell, site: Site) -> list[str]:
        """Return a trial's command line, with its environment."""
        with self._blaming(TrialError):
            words = _words(self._module.command(self._seen(cell), site))
            environment = getattr(self._module, "environment", None)
            variables = environment(self._seen(cell), site) if environment else {}
            return with_environment(variables, words)

    def steps(self, hook: str, cell: Cell, site: Site) -> list[list[str]]:
        """Return the command lines of `prepare`, `before` or `after`."""
        if not hasattr(self._module, hook):
            return []
        with self._blaming(TrialError):
            return [_words(line) for line in getattr(self._module, hook)(self._seen(cell), site)]

    def kept(self, cell: Cell, site: Site) -> list[str]:
        """Return the patterns of the files that one of ours stores with each trial."""
        return self._ours("kept", self._seen(cell), site)

    def inputs(self, cell: Cell, needs: Needs) -> set[str]:
        """Return the user's files that a cell rests on."""
        return {*self._ours("inputs", cell), *needs.files}

    def _ours(self, hook: str, *arguments: object) -> list[Any]:
        """Return what a hook gives that only our own modules may have."""
        function = None if self._file else getattr(self._module, hook, None)
        return list(function(*arguments)) if function else []

    @property
    def starts_as_built(self) -> bool:
        """Whether a trial runs a line of shell, with no set-up that could install libraries."""
        return "run" in self._lines and "setup" not in self._lines

    def mentions(self, cell: Cell, needs: Needs, site: Site | None = None) -> set[str]:
        """Return the words by which a user's program may reach drives besides its storage.

        Without a `site`, that is as far as is known before the storage is there.
        """
        if self._lines:
            # What stands for these two is the runner's, and has passed the guard.
            values = {name: cell[name] for name in cell if name not in ("device", "directory")}
            values |= dict.fromkeys(("repeat", "seed"), site.seed if site else 1)
            found = (_mentions.in_line(line, values) for line in self._lines.values())
            return _mentions.with_those_in_dev(_mentions.words(values.values()).union(*found))
        if self._file is None:
            named = self._ours("mentions", cell)
            return _mentions.words(named) if named else set()
        built = self.build_mentions(cell, needs)
        if not needs.storage.writes:
            return built
        paths = (_NOWHERE,) * (len(needs.storage.devices) or 1)
        size, also = needs.storage.size or GIB, dict.fromkeys(needs.also, _NOWHERE)
        site = site or Site(needs.tool or "", paths, size, stamped=False, seed=1, also=also)
        lines = []
        # A module may insist on a real site. Its trials are checked with theirs.
        with suppress(HitchhikeError):
            lines.append(self.command(cell, site))
        for hook in ("prepare", "before", "after"):
            with suppress(HitchhikeError):
                lines += self.steps(hook, cell, site)
        return built | (_mentions.words([*cell.values(), *lines]) - {*site.paths})

    def build_mentions(self, cell: Cell, needs: Needs) -> set[str]:
        """Return those of its build alone."""
        line = self._lines.get("build") or (needs.program and needs.program.build)
        return _mentions.in_line(line, cell) if line else set()

    def parse(self, cell: Cell, output: Output) -> Measurement:
        with self._blaming(TrialError):
            found = self._module.parse(self._seen(cell), output)
            if not isinstance(found, Measurement):
                raise TypeError("parse() must return a Measurement")
            for name, value in (found.metrics | found.counts).items():
                if not isinstance(value, int | float | None):
                    raise TypeError(f"the metric '{name}' is not a number: {value!r}")
            return found

    def _planning(self, function: Callable[[Cell], Any], cell: Cell) -> Any:
        if self._file is None:
            return function(cell)
        with self._blaming(InputError, ValueError):
            return function(cell)

    @contextmanager
    def _blaming(self, kind: type[HitchhikeError], *passing: type[Exception]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._file is None or isinstance(error, (HitchhikeError, *passing)):
                raise
            raise _blame(kind, error, self._file) from None


def _one_device(cell: Cell) -> Cell:
    return cell | {"device": devices(cell)[0]}


def _words(line: object) -> list[str]:
    if not isinstance(line, list | tuple) or not line:
        raise TypeError(f"a command line is a list of words, not {line!r}")
    return [str(word) for word in line]


def _blame(kind: type[HitchhikeError], error: Exception, file: str) -> HitchhikeError:
    frames = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    line = error.lineno if isinstance(error, SyntaxError) else frames[-1] if frames else None
    return kind(
        f"{type(error).__name__}: {error}",
        "Correct the workload; docs/workloads.md has its interface.",
        place=f"{file}:{line}" if line else file,
    )


def names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [module.name for module in modules if module.name[0] != "_"]


def load(name: str, definition: dict[str, Any] | None = None) -> Workload:
    """Return one of ours, or the one that a plan's `definition` describes."""
    if definition and "module" in definition:
        return _from_file(definition["module"])
    module = importlib.import_module(f"{__package__}.{name}")
    if not definition:
        return Workload(module)
    lines = {key: definition[key] for key in SCRIPTS if definition.get(key)}
    return Workload(module.Command(**definition), lines=lines)


def _from_file(file: str) -> Workload:
    module = ModuleType(f"hitchhike_workload_{Path(file).stem}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # pydantic and dataclasses look it up there.
    try:
        # Not an import, which would leave a __pycache__ among the user's files.
        exec(compile(Path(file).read_bytes(), file, "exec"), vars(module))
        if missing := [name for name in _REQUIRED if not hasattr(module, name)]:
            raise AttributeError(f"it has no {', '.join(missing)}")
        return Workload(module, file)
    except Exception as error:
        raise _blame(InputError, error, file) from None
