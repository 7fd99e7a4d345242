"""Which cell is held against which: cells pair up on the axes that a selector does not name."""

from collections import defaultdict
from collections.abc import Collection

from hitchhike.model.engines import at_most_depth, stands_for
from hitchhike.model.trial import Cell

_CAPPED_AT_DEPTH = ("batch", "reap")


def select(cells: list[Cell], selector: Cell) -> list[int]:
    exact = [index for index, cell in enumerate(cells) if selector.items() <= cell.items()]
    return exact or _standing_for(cells, selector)


def _standing_for(cells: list[Cell], selector: Cell) -> list[int]:
    """Return the cells that have these values, or whose engine goes no deeper."""
    return [
        index
        for index, cell in enumerate(cells)
        if all(stands_for(cell, name, value) for name, value in selector.items())
    ]


def _as_asked(cell: Cell, depth: int | None) -> Cell:
    """Return a cell at a depth that it stands for, less the values that its own depth capped."""
    if depth in (None, cell.get("depth")):
        return cell
    unknown = {name: None for name in _CAPPED_AT_DEPTH if cell.get(name) == cell["depth"]}
    return cell | unknown | {"depth": depth}


class Partners:
    """The cells that a selector picks, ready to be looked up by any other cell."""

    def __init__(self, cells: list[Cell], selector: Cell, axes: Collection[str]) -> None:
        self._cells = cells
        self._free = [name for name in axes if name not in selector]
        self.picked = set(chosen := _standing_for(cells, selector))
        by_depth = chosen if "depth" in self._free else []
        self._depths = sorted({cells[index]["depth"] for index in by_depth} - {None})
        self._limits = {cells[i]["depth"] for i in by_depth if at_most_depth(cells[i])}
        # One index for each way in which parameters fail to apply, of which there are few.
        self._shapes: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index in chosen:
            self._shapes[self._shape(cells[index])].append(index)
        self._indexes: dict[object, dict[tuple[object, ...], list[int]]] = {}

    def _shape(self, cell: Cell) -> tuple[str, ...]:
        return tuple(name for name in self._free if cell[name] is not None)

    def of(self, cell: Cell) -> list[int]:
        """Return the cell's partners. One that goes no deeper pairs with any greater depth too."""
        if (found := self._equal(cell)) or not self._depths or cell["depth"] is None:
            return found
        for limit in sorted(limit for limit in self._limits if limit < cell["depth"]):
            capped = {n: min(cell[n], limit) for n in _CAPPED_AT_DEPTH if cell.get(n)}
            equal = self._equal(cell | capped | {"depth": limit})
            found += [index for index in equal if at_most_depth(self._cells[index])]
        if at_most_depth(cell):
            for depth in (depth for depth in self._depths if depth > cell["depth"]):
                found += self._equal(_as_asked(cell, depth))
        return found

    def _equal(self, cell: Cell) -> list[int]:
        """Return the picked cells that equal this one wherever a parameter applies to both."""
        own = self._shape(cell)
        found: list[int] = []
        for shape, members in self._shapes.items():
            shared = [name for name in shape if name in own]
            if (shape, own) not in self._indexes:
                index = self._indexes[shape, own] = {}
                for member in members:
                    values = tuple(self._cells[member][name] for name in shared)
                    index.setdefault(values, []).append(member)
            found += self._indexes[shape, own].get(tuple(cell[name] for name in shared), ())
        return found


def baselines(cells: list[Cell], partners: Partners) -> list[int | None]:
    """Return each cell's one partner. A cell with none or with several has no baseline."""

    def partner(index: int, cell: Cell) -> int | None:
        if index in partners.picked:
            return index
        found = partners.of(cell)
        return found[0] if len(found) == 1 else None

    return [partner(index, cell) for index, cell in enumerate(cells)]


def unpaired(
    cells: list[Cell], of: Cell, against: Cell, found: Collection[tuple[int, int]]
) -> list[int]:
    """Return the cells that `of` picks and that none of the pairs holds against a partner."""
    accounted = {*_standing_for(cells, against), *(index for index, _ in found)}
    return [index for index in select(cells, of) if index not in accounted]


def pairs(cells: list[Cell], of: Cell, against: Cell, axes: list[str]) -> list[tuple[int, int]]:
    """Return every cell that `of` picks with each of its partners."""
    close = Partners(cells, against, axes)
    # For `of: {engine: psync, depth: 1}`, which has no partner at its own depth.
    far = Partners(cells, against, [name for name in axes if name not in of])
    return [
        (index, other)
        for index in select(cells, of)
        if index not in close.picked
        for other in close.of(_as_asked(cells[index], of.get("depth"))) or far.of(cells[index])
    ]
