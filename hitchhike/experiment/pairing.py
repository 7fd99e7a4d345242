"""Which cell is held against which: cells pair up on the axes that a selector does not name.

They pair as they were asked for. Where an engine's limit made one cell of several, it has the
partners of them all.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from hitchhike.model.engines import CAPPED, is_capped, stands_for
from hitchhike.model.trial import Cell, applies


class Entry(NamedTuple):
    number: int
    """That of its cell in the plan."""
    cell: Cell
    asked: list[Cell]
    """The cell with each set of values that its engine capped, or just the cell."""


def select(entries: Sequence[Entry], selector: Cell) -> list[Entry]:
    """Return the cells that have these values or were asked for with them, each as it matches."""
    wanted, found = selector.items(), []
    for entry in entries:
        ran = entry.cell.items()
        forms = [form for form in entry.asked if wanted <= form.items()] or [
            form for form in entry.asked if all(v in ran or v in form.items() for v in wanted)
        ]
        if forms:
            found.append(entry._replace(asked=forms))
    return found


class _Lookup(NamedTuple):
    """The numbers of cells, by their values of some parameters."""

    names: list[str]
    numbers: dict[tuple[object, ...], list[int]]

    def key(self, cell: Cell) -> tuple[object, ...]:
        return tuple([cell[name] for name in self.names])


class _Index:
    """Finds the cells that equal another wherever one of some parameters applies to both."""

    def __init__(self, names: list[str], members: list[tuple[int, Cell]]) -> None:
        self._names = names
        # One index for each way in which parameters fail to apply, of which there are few.
        self._shapes: dict[tuple[str, ...], list[tuple[int, Cell]]] = defaultdict(list)
        for member in members:
            self._shapes[self._shape(member[1])].append(member)
        self._lookups = cache(self._make_lookups)

    def _shape(self, cell: Cell) -> tuple[str, ...]:
        return tuple([name for name in self._names if applies(cell, name)])

    def _make_lookups(self, own: tuple[str, ...]) -> list[_Lookup]:
        lookups = []
        for shape, members in self._shapes.items():
            lookup = _Lookup([name for name in shape if name in own], {})
            for number, member in members:
                lookup.numbers.setdefault(lookup.key(member), []).append(number)
            lookups.append(lookup)
        return lookups

    def equal(self, cell: Cell) -> list[int]:
        found: list[int] = []
        for lookup in self._lookups(self._shape(cell)):
            found += lookup.numbers.get(lookup.key(cell), ())
        return found


class Partners:
    """The cells that a selector picks, ready to be looked up by any other cell."""

    def __init__(self, entries: Sequence[Entry], selector: Cell, axes: Collection[str]) -> None:
        free, chosen = [name for name in axes if name not in selector], select(entries, selector)
        self.picked = {entry.number: entry.cell for entry in chosen}
        self._asked = _Index(free, [(e.number, form) for e in chosen for form in e.asked])
        self._sizes = [name for name in free if name in CAPPED]
        limited = [
            (number, cell | dict.fromkeys(capped))
            for number, cell in self.picked.items()
            if (capped := [name for name in self._sizes if is_capped(cell, name)])
        ]
        self._limited = _Index(free, limited)

    def of(self, *forms: Cell) -> list[int]:
        return list(dict.fromkeys(number for form in forms for number in self._of(form)))

    def _of(self, form: Cell) -> list[int]:
        """For want of an equal, take a cell whose engine would give the same if asked for more."""
        return self._asked.equal(form) or [
            number
            for number in self._limited.equal(form)
            if all(
                None in (form[name], self.picked[number][name])
                or stands_for(self.picked[number], name, form[name])
                for name in self._sizes
            )
        ]


def baselines(entries: Sequence[Entry], partners: Partners) -> list[int | None]:
    """Return each cell's one partner. A cell with none or with several has no baseline."""

    def partner(entry: Entry) -> int | None:
        if entry.number in partners.picked:
            return entry.number
        found = partners.of(*entry.asked)
        if len(found) > 1:
            found = partners.of(entry.cell)  # The one at its true depth, if there is one.
        return found[0] if len(found) == 1 else None

    return list(map(partner, entries))


def unpaired(
    entries: Sequence[Entry], of: Cell, against: Cell, found: Collection[tuple[int, int]]
) -> list[int]:
    """Return the cells that `of` picks and that none of the pairs holds against a partner."""
    accounted = {entry.number for entry in select(entries, against)} | {one for one, _ in found}
    return [entry.number for entry in select(entries, of) if entry.number not in accounted]


def pairs(
    entries: Sequence[Entry], of: Cell, against: Cell, axes: list[str]
) -> list[tuple[int, int]]:
    """Return every cell that `of` picks with each of its partners."""
    close = Partners(entries, against, axes)
    # For `of: {engine: psync, depth: 1}`, which has no partner at its own depth.
    far = Partners(entries, against, [name for name in axes if name not in of])
    return [
        (entry.number, other)
        for entry in select(entries, of)
        if entry.number not in close.picked
        for other in close.of(*entry.asked) or far.of(*entry.asked)
    ]
