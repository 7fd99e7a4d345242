"""How a claim's figures are written."""

from collections.abc import Sequence

from hitchhike.results import labels, meanings
from hitchhike.results.paper.catalog import Claim
from hitchhike.results.stats import Estimate


def in_form(claim: Claim, ratio: Estimate) -> Estimate:
    """Return a ratio as the claim states it: 0.7 is 30% less, and 1.2 is 20% more."""
    if claim.form not in ("less", "more"):
        return ratio
    sign = 1 if claim.form == "more" else -1
    ends = sorted(sign * (end - 1) for end in (ratio.low, ratio.high) if end is not None)
    return Estimate(sign * (ratio.value - 1), *ends)


def paper(claim: Claim) -> str:
    return figures(claim, [Estimate(end) for end in claim.span])


def accepted(claim: Claim) -> str:
    low, high = claim.accepted
    text = figures(claim, [Estimate(end) for end in (low, high) if end is not None])
    return text if claim.bound == "about" else f"{'≤' if low is None else '≥'} {text}"


def figures(claim: Claim, found: Sequence[Estimate]) -> str:
    """Write one figure with its interval, or the range of several."""
    if not found:
        return ""
    values = sorted(estimate.value for estimate in found)
    text = " to ".join(dict.fromkeys(_number(claim, value) for value in (values[0], values[-1])))
    low, high = found[0].low, found[0].high
    spread = ""
    if len(found) == 1 and low is not None and high is not None and low != high:
        spread = f" ({_number(claim, low)} to {_number(claim, high)})"
    text += _unit(claim)
    return ("1 core" if text == "1 cores" else text) + spread


def times(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}x" for value in (min(values), max(values))))


def _number(claim: Claim, value: float) -> str:
    if claim.form != "times":
        return f"{round(value * 100)}%"
    if claim.against or claim.predicted:
        return f"{value:.2f}x"
    if claim.metric == "iops":
        return f"{value / 1e6:.2f} M" if value >= 1e6 else f"{value / 1e3:.0f} K"
    return labels.number(value) if value >= 10 else f"{round(value, 2):g}"


def _unit(claim: Claim) -> str:
    if claim.form in ("less", "more"):
        return f" {claim.form}"
    unit = "" if claim.against else meanings.ours(claim.metric).unit
    return f" {unit}".rstrip()
