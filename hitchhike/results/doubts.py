"""What tables and figures say of cells that are noisy, or that do not pass the gate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hitchhike.results import cells, gate, labels, stats
from hitchhike.results.cells import Result

_FLAGS = {
    "noisy": f"the repeats' standard deviation is above {stats.NOISY:.0%} of the mean",
    "few-values": "no more than half of the finished trials gave a value",
    "unfilled": f"{labels.UNFILLED}. In the inventory, give it `erase: true` so that it is filled, "
    "or `filled: true` if you know that it is",
    "off-fast-path": "too many reads missed the fast path for the figures to be Hitchhike's",
}
_MARKS = {
    "few-values": "Some points lack most trials.",
    "unfilled": "Drive not filled.",
    "off-fast-path": "Some points are off the fast path.",
}


def flags(results: Iterable[Result], metrics: Sequence[str]) -> list[str]:
    found: set[str] = set()
    for result in results:
        found.update(["noisy"] if result.noisy else [])
        found.update(o.kind for name in metrics for o in gate.objections(result, name))
    return [flag for flag in _FLAGS if flag in found]


def flag_notes(results: Iterable[Result], metrics: Sequence[str]) -> list[str]:
    """Explain the flags that these cells have."""
    return [f"{flag}: {_FLAGS[flag]}" for flag in flags(results, metrics)]


def marks(results: Iterable[Result], metrics: Sequence[str]) -> list[str]:
    """Return the warnings that a figure of these cells must carry."""
    return [_MARKS[flag] for flag in flags(results, metrics) if flag in _MARKS]


def sentences(refused: Iterable[tuple[Result, str]], titles: Mapping[Result, str]) -> list[str]:
    """Say why each of these cells' metrics was not judged, in one sentence for each reason."""
    struck: dict[str, dict[Result, None]] = defaultdict(dict)
    for result, metric in refused:
        if objection := gate.objection(result, metric):
            struck[objection.reason][result] = None
    return [
        ": ".join(filter(None, ["Not judged", cells.listed([titles[r] for r in some]), reason]))
        for reason, some in struck.items()
    ]
