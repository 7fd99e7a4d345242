"""The metrics in what a user's own program printed."""

import re
import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hitchhike.model import json_objects
from hitchhike.model.errors import TrialError
from hitchhike.model.text import plain
from hitchhike.model.trial import OUTCOME, Cell, Measurement, Output
from hitchhike.workloads.command import printed_numbers

_ASKS_FOR_ESCAPES = re.compile(r"\x1b|\\x1[bB]|\\033")
# Each metric is a column, and a program may list every sample that it took.
_MOST_WITH_LISTS, _LONG = 5000, 16
_NUMERIC = "0123456789.,"
_PLAIN_NUMBERS = "Have the program print plain numbers, as most do under LC_ALL=C."
_OF_ALL: dict[str, Callable[[list[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": sum,
}

Patterns = Mapping[str, str | Mapping[str, str]]
"""For each metric a pattern, or its `pattern` and `take`."""


def measurement(metrics: Patterns | str, cell: Cell, output: Output) -> Measurement:
    """`metrics` may be `json`."""
    if isinstance(metrics, str):
        return _from_json(plain(output.stdout), cell)
    return _by_patterns(metrics, output)


@dataclass
class _Matches:
    words: list[str]
    taken: list[str]
    """Those that the metric is made of."""
    take: str


def _by_patterns(patterns: Patterns, output: Output) -> Measurement:
    found = {name: _matches(name, how, output) for name, how in patterns.items()}
    marks_of_all = printed_numbers.decimal_marks(w for each in found.values() for w in each.words)
    metrics: dict[str, float | None] = {}
    notes = []
    for name, matches in found.items():
        marks = printed_numbers.decimal_marks(matches.words) or marks_of_all
        doubtful = next(filter(printed_numbers.has_doubtful_comma, matches.taken), None)
        if doubtful and len(marks) != 1:
            _check_no_decimal_comma(name, doubtful, output)
            notes.append(f"the comma in the metric '{name}' was taken to mark thousands")
        numbers = [_number(name, word, decimal_comma=marks == {","}) for word in matches.taken]
        metrics[name] = _OF_ALL[matches.take](numbers) if numbers[1:] else numbers[0]
    return Measurement(metrics, notes=notes)


def _check_no_decimal_comma(name: str, word: str, output: Output) -> None:
    if other := printed_numbers.first_decimal_comma(plain(f"{output.stdout}\n{output.stderr}")):
        raise TrialError(
            f"the metric '{name}' matched '{word}', whose comma may be a decimal one, "
            f"as the output also has '{other}'",
            _PLAIN_NUMBERS,
        )


def _number(name: str, word: str, *, decimal_comma: bool) -> float:
    if (number := printed_numbers.read(word, decimal_comma=decimal_comma)) is None:
        raise TrialError(f"the metric '{name}' matched '{word}', which is not a number")
    return number


def _matches(name: str, how: str | Mapping[str, str], output: Output) -> _Matches:
    """Return what a metric's pattern captures in stdout, or if nothing, in stderr."""
    if isinstance(how, str):  # Programs print their progress, and after the window their result.
        pattern, take, searched = how, "last", output
    else:
        pattern, take, searched = how["pattern"], how["take"], output.inside or output
    compiled = re.compile(pattern, re.MULTILINE)
    group = compiled.groupindex.get(name, min(1, compiled.groups))
    for raw in (searched.stdout, searched.stderr):
        text = raw if _ASKS_FOR_ESCAPES.search(pattern) else plain(raw)
        if matches := list(compiled.finditer(text)):
            taken = {"last": matches[-1:], "first": matches[:1]}.get(take, matches)
            for match in taken:
                _check_whole(name, match, group)
            words = [match[group] or "" for match in matches]
            return _Matches(words, [match[group] or "" for match in taken], take)
    where = "" if searched is output else " inside the window"
    raise TrialError(f"the metric '{name}' matched nothing: no output{where} has {pattern}")


def _check_whole(name: str, match: re.Match[str], group: int) -> None:
    """Refuse the 12 of 12,345, unless the pattern itself goes on over the comma."""
    if not match[group]:
        return
    start, end = match.span(group)
    before = match.string[match.string.rfind("\n", 0, start) + 1 : start]
    line_end = match.string.find("\n", end)
    after = match.string[end : None if line_end < 0 else line_end]
    head, tail = before.rstrip(_NUMERIC), after.lstrip(_NUMERIC)
    if not head and not tail:
        return  # A line of nothing but numbers and commas is a row of CSV.
    left = before.removeprefix(head) if start == match.start() else ""
    right = after.removesuffix(tail).rstrip(".,") if end == match.end() else ""
    whole = left + match[group] + right
    if "," in left + right and printed_numbers.is_separated(whole):
        raise TrialError(
            f"the metric '{name}' matched only '{match[group]}' of '{whole}'",
            r"Capture all of it with ([\d.,]+). If those are two numbers, match the comma too.",
        )


def _from_json(text: str, cell: Cell) -> Measurement:
    last: dict[str, Any] | None = {}
    place = 0
    for found in json_objects.find(text):
        place, last = found
    if last is None:
        line = text.count("\n", 0, place) + 1
        raise TrialError(f"the last JSON object, on line {line} of stdout, is malformed or cut off")
    notes = []
    if len(numbers := dict(_numbers(last))) > _MOST_WITH_LISTS:
        numbers = dict(_numbers(_without_long_lists(last)))
        notes.append(f"lists of over {_LONG} items are no metrics here, as there would be too many")
    if not numbers:
        raise TrialError("the command printed no JSON object with a number in it")
    # Programs echo their parameters. Those columns keep what the experiment gave.
    taken = {*cell, *OUTCOME}
    metrics: dict[str, float | None] = {n: numbers[n] for n in numbers if n not in taken}
    for name in numbers:
        if name in taken:
            metrics.setdefault(f"metric_{name}", numbers[name])
    return Measurement(metrics, notes=notes)


def _without_long_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_long_lists(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [] if len(value) > _LONG else [_without_long_lists(inner) for inner in value]
    return value


def _numbers(document: dict[str, Any] | list[Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    """Yield each number under its path. The items of a list are numbered from 0."""
    for name, value in document.items() if isinstance(document, dict) else enumerate(document):
        if isinstance(value, dict | list):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            number = printed_numbers.exact(value)
            if number is not None:
                yield f"{prefix}{name}", number
