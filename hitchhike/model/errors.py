"""The errors that users see: a cause, a place and a remedy, and never a traceback."""

import difflib
from collections.abc import Iterable

from hitchhike.model.text import shown
from hitchhike.model.trial import Output


class HitchhikeError(Exception):
    """Something failed for a reason outside this package."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "", *, place: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        head = f"{self.place}: {self.cause}" if self.place else self.cause
        return "\n  ".join([*shown(head).splitlines(), *shown(self.remedy).splitlines()])


class InputError(HitchhikeError):
    """A file, flag or directory that the user gave is wrong."""

    exit_code = 2


class RefusedError(HitchhikeError):
    """The request is well formed, but unsafe or impossible on this machine."""

    exit_code = 2


class BuildError(HitchhikeError):
    """A download or a build failed."""


class HostError(HitchhikeError):
    """A host cannot be reached, or was lost."""


class CommandError(HitchhikeError):
    """A command on a host failed or missed its deadline. The host is still there."""


class DeadlineError(CommandError):
    """A command was stopped at its deadline."""

    def __init__(self, cause: str, output: Output, *, place: str) -> None:
        super().__init__(cause, place=place)
        self.output = output


class KernelError(HitchhikeError):
    """A kernel of the `kernel` axis did not build or boot. Others still may."""


class TrialError(HitchhikeError):
    """A workload's output shows that it did not do what was asked."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return a remedy for a misspelt name: the nearest choice, or else all of them."""
    names = list(choices)
    if near := difflib.get_close_matches(str(word).lower(), names, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names)}."
