"""How a claim's figures are written."""

from collections.abc import Sequence

from hitchhike.results import labels
from hitchhike.results.paper import columns
from hitchhike.results.paper.catalog import Claim
from hitchhike.results.stats import Estimate

_MOST_DIGITS = 6


def in_form(claim: Claim, ratio: Estimate) -> Estimate:
    """Return a ratio as the claim states it: 0.7 is 30% less, and 1.2 is 20% more."""
    if claim.form not in ("less", "more"):
        return ratio
    sign = 1 if claim.form == "more" else -1
    ends = sorted(sign * (end - 1) for end in (ratio.low, ratio.high) if end is not None)
    return Estimate(sign * (ratio.value - 1), *ends)


def paper(claim: Claim) -> str:
    return figures(claim, [Estimate(end) for end in claim.span])


def finer(claim: Claim, found: Sequence[Estimate]) -> int:
    """Return the further digits without which a figure that misses a bound would read as it."""
    missed = ((estimate.value, claim.accepted.missed(estimate.value)) for estimate in found)
    misses = [(value, bound) for value, bound in missed if bound is not None]

    def apart(more: int) -> bool:
        return all(_number(claim, v, more) != _number(claim, end, more) for v, end in misses)

    return next(filter(apart, range(_MOST_DIGITS)), _MOST_DIGITS)


def accepted(claim: Claim, more: int = 0) -> str:
    low, high = claim.accepted
    text = figures(claim, [Estimate(end) for end in (low, high) if end is not None], more)
    return text if claim.bound == "about" else f"{'≤' if low is None else '≥'} {text}"


def figures(claim: Claim, found: Sequence[Estimate], more: int = 0) -> str:
    """Write one figure with its interval, or the range of several, with `more` digits."""
    if not found:
        return ""
    values = sorted(estimate.value for estimate in found)
    text = " to ".join(dict.fromkeys(_number(claim, v, more) for v in (values[0], values[-1])))
    low, high = found[0].low, found[0].high
    spread = ""
    if len(found) == 1 and low is not None and high is not None and low != high:
        spread = f" ({_number(claim, low, more)} to {_number(claim, high, more)})"
    text += _unit(claim)
    return ("1 core" if text == "1 cores" else text) + spread


def times(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}x" for value in (min(values), max(values))))


def _number(claim: Claim, value: float, more: int) -> str:
    if claim.form != "times":
        return f"{value:z.{more}%}"
    if claim.against or claim.predicted:
        return f"{value:.{2 + more}f}x"
    if claim.metric == "iops":
        return f"{value / 1e6:.{2 + more}f} M" if value >= 1e6 else f"{value / 1e3:.{more}f} K"
    if more:
        return f"{value:,.{1 + more}f}"
    return labels.number(value) if value >= 10 else f"{round(value, 2):g}"


def _unit(claim: Claim) -> str:
    if claim.form in ("less", "more"):
        return f" {claim.form}"
    unit = "" if claim.against else columns.metric(claim.metric).unit
    return f" {unit}".rstrip()
