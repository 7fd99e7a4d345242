"""The cells of a run that is extended: its own, under their numbers, and then the new ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from hitchhike.experiment.pairing import Entry
from hitchhike.model.errors import RefusedError
from hitchhike.model.plan import Plan
from hitchhike.model.trial import FIO_JOBS, Cell
from hitchhike.results import labels

# A cell that does not name these runs as one does that names them so.
_AS_UNSET = (("auto_merge", False), ("volume", "none"))


def _identity(cell: Cell) -> frozenset[tuple[str, object]]:
    return frozenset(item for item in cell.items() if item[1] is not None and item not in _AS_UNSET)


def unlisted(plan: Plan, alone: Plan) -> list[int]:
    """Return the cells of an extended plan that the experiment alone does not have."""
    listed = set(map(_identity, alone.cells))
    return [index for index, cell in enumerate(plan.cells) if _identity(cell) not in listed]


def joined(
    earlier: Plan,
    entries: Sequence[Entry],
    chosen: Sequence[Entry],
    axes: Sequence[str],
    make: Callable[[Cell], Entry],
) -> list[Entry]:
    """Return an earlier plan's cells, and after them the chosen ones that it lacks.

    The experiment need not list an earlier cell again, but must be able to `make` it from its
    values of the axes. Otherwise something has changed that no column would tell apart.
    """
    unused = {_identity(entry.cell): entry for entry in entries}
    blank = dict.fromkeys([*entries[0].cell, *earlier.cells[0]])
    found = []
    for cell in earlier.cells:
        entry = unused.pop(_identity(cell), None)
        found.append(entry or _made_again(cell, entries[0].cell, [*earlier.axes, *axes], make))
    found += [entry for entry in chosen if _identity(entry.cell) in unused]
    return [
        Entry(number, blank | entry.cell, [blank | form for form in entry.asked])
        for number, entry in enumerate(found)
    ]


def _made_again(cell: Cell, new: Cell, axes: Sequence[str], make: Callable[[Cell], Entry]) -> Entry:
    own = dict(_AS_UNSET) | cell
    unknown = [name for name in axes if name not in own and new.get(name) is not None]
    given = {name: own[name] for name in axes if name in own}
    if given.get("groups"):
        given.pop("depth", None)  # It follows.
    with suppress(ValueError):
        entry = make(given)
        if _identity(entry.cell) == _identity(cell) and not unknown:
            return entry
        new = entry.cell | {name: new[name] for name in unknown}
    raise RefusedError(
        "\n".join(["new trials would not be comparable with the run's own:", *_changes(cell, new)]),
        "Start a new run: its cells do not say what they had."
        if unknown
        else "Put that back, or start a new run. To add a value, list it beside the old one.",
    )


def _changes(old: Cell, new: Cell) -> Iterator[str]:
    def text(cell: Cell, name: str) -> str:
        return "unset" if cell.get(name) is None else labels.value(name, cell[name])

    for name in sorted({name for name, _ in _identity(old) ^ _identity(new)}):
        if name == FIO_JOBS:
            yield "the job file or the trace gives other jobs"
        else:
            yield f"{name} was {text(old, name)}, and is {text(new, name)}"
