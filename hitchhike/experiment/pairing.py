"""Which cell is held against which: cells pair up on the axes that a selector does not name."""

from collections import defaultdict
from collections.abc import Collection

from hitchhike.model.trial import Cell


def select(cells: list[Cell], selector: Cell) -> list[int]:
    return [index for index, cell in enumerate(cells) if selector.items() <= cell.items()]


class Partners:
    """The cells that a selector picks, ready to be looked up by any other cell."""

    def __init__(self, cells: list[Cell], selector: Cell, axes: Collection[str]) -> None:
        self._cells = cells
        self._free = [name for name in axes if name not in selector]
        self.picked = set(chosen := select(cells, selector))
        # One index for each way in which parameters fail to apply, of which there are few.
        self._shapes: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index in chosen:
            self._shapes[self._shape(cells[index])].append(index)
        self._indexes: dict[object, dict[tuple[object, ...], list[int]]] = {}

    def _shape(self, cell: Cell) -> tuple[str, ...]:
        return tuple(name for name in self._free if cell[name] is not None)

    def of(self, cell: Cell) -> list[int]:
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
    accounted = {*select(cells, against), *(index for index, _ in found)}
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
        for other in close.of(cells[index]) or far.of(cells[index])
    ]
