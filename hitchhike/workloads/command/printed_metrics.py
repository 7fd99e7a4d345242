"""The metrics in what a user's own program printed."""

import re
from collections.abc import Iterator
from typing import Any

from hitchhike.model import json_objects
from hitchhike.model.errors import TrialError
from hitchhike.model.trial import OUTCOME, Cell, Measurement, Output
from hitchhike.workloads import _terminal
from hitchhike.workloads.command import printed_numbers

_ASKS_FOR_ESCAPES = re.compile(r"\x1b|\\x1[bB]|\\033")
# Each metric is a column, and a program may list every sample that it took.
_MOST_WITH_LISTS, _LONG = 5000, 16
_NUMERIC = "0123456789.,"
_PLAIN_NUMBERS = "Have the program print plain numbers, as most do under LC_ALL=C."


def measurement(metrics: dict[str, str] | str, cell: Cell, output: Output) -> Measurement:
    """`metrics` is names with their patterns, or `json`."""
    if isinstance(metrics, dict):
        return _by_patterns(metrics, output)
    return _from_json(_terminal.plain(output.stdout), cell)


def _by_patterns(patterns: dict[str, str], output: Output) -> Measurement:
    raw = [output.stdout, output.stderr]
    plain = [_terminal.plain(text) for text in raw]
    words = {
        name: _words(name, pattern, raw if _ASKS_FOR_ESCAPES.search(pattern) else plain)
        for name, pattern in patterns.items()
    }
    marks_of_all = printed_numbers.decimal_marks(word for name in words for word in words[name])
    metrics: dict[str, float | None] = {}
    notes = []
    for name, matched in words.items():
        word = matched[-1]  # Programs print their progress before their result.
        marks = printed_numbers.decimal_marks(matched) or marks_of_all
        if printed_numbers.has_doubtful_comma(word) and len(marks) != 1:
            if other := printed_numbers.first_decimal_comma("\n".join(plain)):
                raise TrialError(
                    f"the metric '{name}' matched '{word}', whose comma may be a decimal one, "
                    f"as the output also has '{other}'",
                    _PLAIN_NUMBERS,
                )
            notes.append(f"the comma in the metric '{name}' was taken to mark thousands")
        metrics[name] = printed_numbers.read(word, decimal_comma=marks == {","})
        if metrics[name] is None:
            raise TrialError(f"the metric '{name}' matched '{word}', which is not a number")
    return Measurement(metrics, notes=notes)


def _words(name: str, pattern: str, texts: list[str]) -> list[str]:
    """Return all that a pattern captures in the first text that it matches."""
    compiled = re.compile(pattern, re.MULTILINE)
    group = compiled.groupindex.get(name, min(1, compiled.groups))
    for text in texts:
        if matches := list(compiled.finditer(text)):
            _check_whole(name, matches[-1], group)
            return [match[group] or "" for match in matches]
    raise TrialError(f"the metric '{name}' matched nothing: no output has {pattern}")


def _check_whole(name: str, match: re.Match[str], group: int) -> None:
    """Refuse the 12 of 12,345, unless the pattern itself goes on over the comma."""
    if not match[group]:
        return
    start, end = match.span(group)
    before = match.string[:start].rpartition("\n")[2]
    after = match.string[end:].partition("\n")[0]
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
