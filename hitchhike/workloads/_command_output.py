"""The metrics in what a user's own program printed."""

import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hitchhike.model.errors import TrialError
from hitchhike.model.trial import Cell, Measurement, Output


def measurement(metrics: dict[str, str] | str, cell: Cell, output: Output) -> Measurement:
    """`metrics` is names with their patterns, or `json`."""
    if isinstance(metrics, dict):
        return Measurement({name: _find(name, metrics[name], output) for name in metrics})
    if numbers := dict(_numbers(_last_object(output.stdout))):
        return Measurement({**numbers})
    raise TrialError("the command printed no JSON object with a number in it")


def _find(name: str, pattern: str, output: Output) -> float:
    """Return the last match, as programs print their progress before their result."""
    for text in (output.stdout, output.stderr):
        if matches := list(re.finditer(pattern, text, re.MULTILINE)):
            last = matches[-1]
            word = last.groupdict().get(name) or last[min(1, last.re.groups)] or ""
            if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", word):
                word = word.replace(",", "")
            with suppress(ValueError):
                if math.isfinite(number := float(word)):
                    return number
            raise TrialError(f"the metric '{name}' matched '{word}', which is not a number")
    raise TrialError(f"the metric '{name}' matched nothing: no output has {pattern}")


def _last_object(text: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    decoder, start = json.JSONDecoder(), text.find("{")
    while start >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except ValueError:
            end = start + 1
        start = text.find("{", end)
    return found


def _numbers(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float) and abs(value) <= sys.float_info.max:
            yield prefix + name, float(value)
