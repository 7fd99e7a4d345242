"""Sentences on the cells of a run that did not get all that the fast path has to give."""

from collections import defaultdict
from collections.abc import Sequence

from hitchhike.model import engines
from hitchhike.results import cells, fast_path
from hitchhike.results.cells import Result
from hitchhike.results.fast_path import Cause, Symptom


def sentences(results: Sequence[Result]) -> list[str]:
    """Return one for each cause, with the cells that it struck."""
    struck: dict[Cause, list[tuple[Result, Symptom]]] = defaultdict(list)
    for result in filter(_means_to_use_it, results):
        for symptom in fast_path.symptoms(_shares(result)):
            struck[symptom.cause].append((result, symptom))
    titles = cells.titles(results) if struck else {}
    return [_sentence(cases, titles) for cases in struck.values()]


def _means_to_use_it(result: Result) -> bool:
    if engines.asks_for_fast_path(result.cell):
        return True
    # The counters are the whole host's, so a stock engine's may move too.
    return engines.of(result.cell) is None and bool(result.values("reads_per_batch"))


def _shares(result: Result) -> dict[str, float]:
    names = ["fast_path_share", *filter(fast_path.is_column, cells.measured([result]))]
    return {name: sum(found) / len(found) for name in names if (found := result.values(name))}


def _sentence(cases: list[tuple[Result, Symptom]], titles: dict[Result, str]) -> str:
    shares = sorted(symptom.share for _, symptom in cases)
    span = " to ".join(dict.fromkeys(map(fast_path.percent, (shares[0], shares[-1]))))
    where, text = cells.listed([titles[result] for result, _ in cases]), cases[0][1].sentence(span)
    return f"{where}: {text}" if where else text
