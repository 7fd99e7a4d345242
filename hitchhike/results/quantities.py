"""What an axis may show: a metric, or how it stands to the baseline's, under its column's name."""

from collections.abc import Sequence

from hitchhike.model.metrics import Metric
from hitchhike.results import cells, rows
from hitchhike.results.cells import Result
from hitchhike.results.stats import Estimate

RATIO = "_ratio"
_SAVED = {column: metric for metric, column in rows.SAVINGS.items()}


def behind(name: str) -> str:
    """Return the metric that a name would be a ratio of. Any other name stands for itself."""
    return _SAVED.get(name) or name.removesuffix(RATIO)


def metric(results: Sequence[Result], name: str) -> str:
    """Return the metric that a quantity rests on. A user's own `write_ratio` is itself."""
    own = behind(name) == name or any(name in result.reported for result in results)
    return name if own else behind(name)


def estimate(result: Result, name: str, metric: str) -> Estimate | None:
    if name == metric:
        return result.mean(metric)
    return result.saving(metric) if name in _SAVED else result.ratio(metric)


def meaning(results: Sequence[Result], name: str) -> Metric:
    own = metric(results, name)
    found = cells.meaning(results, own)
    if own == name:
        return found
    if name in _SAVED:
        return Metric(f"{found.title}, times fewer than the baseline", better="higher")
    return Metric(f"{found.title} relative to baseline", better=found.better)
