"""Reproducing the paper, in two halves that share only a directory.

`prepare` writes the experiment files and returns the steps, which `go_through` runs round by round,
or `hand_over` has the hosts run. `conclude` makes the report from whatever runs there are.
"""

from hitchhike.operations.reproduce.conclusion import conclude
from hitchhike.operations.reproduce.preparation import Choice, Prepared, Step, prepare
from hitchhike.operations.reproduce.rounds import go_through, hand_over

__all__ = ["Choice", "Prepared", "Step", "conclude", "go_through", "hand_over", "prepare"]
