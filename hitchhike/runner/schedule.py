"""The order of trials, and how long they take."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from hitchhike.model.trial import Needs, Storage
from hitchhike.model.units import MIB

_SECONDS_A_TRIAL = 1
_SECONDS_A_FORMAT = 5
_WRITE_RATE = 100 * MIB


@dataclass(frozen=True)
class Block:
    """Trials that share one prepared target."""

    storage: Storage
    trials: list[tuple[int, int]]
    """Cell index and repeat, from 1."""


def blocks(needs: Mapping[int, Needs], repeat: int) -> list[Block]:
    """Group cells by their storage, with what only reads first, while drives are still filled."""
    cells = defaultdict(list)
    for index, cell_needs in needs.items():
        cells[cell_needs.storage].append(index)
    return [
        # Each cell once before any twice, so that drift falls on all of them alike.
        Block(storage, [(index, n) for n in range(1, repeat + 1) for index in cells[storage]])
        for storage in sorted(cells, key=lambda storage: storage.destructive)
    ]


def seconds(needs: Mapping[int, Needs], repeat: int) -> float:
    """Estimate one host's time, with set-up but without builds."""
    total = repeat * sum(cell.seconds + _SECONDS_A_TRIAL for cell in needs.values())
    for storage in {cell.storage for cell in needs.values()}:
        formats = storage.filesystem != "none"
        if formats or storage.directory:
            total += (storage.size or 0) / _WRITE_RATE + formats * _SECONDS_A_FORMAT
    return total


def deadline(needs: Needs) -> float:
    """Return the seconds after which a trial counts as hung."""
    return 120 + needs.seconds * (1.1 if needs.timed else 20)
