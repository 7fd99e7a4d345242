"""Entries of `exclude` that drop nothing, which is more often a slip than meant."""

from hitchhike import workloads
from hitchhike.experiment.schema import Experiment
from hitchhike.model import progress
from hitchhike.model.trial import Cell
from hitchhike.results import labels


def warn(experiment: Experiment) -> None:
    if not experiment.exclude:
        return
    fixed = workloads.load(experiment.workload, experiment.definition).defaults | experiment.params
    has_matrix = bool(experiment.matrix) or not experiment.include
    for entry in experiment.exclude:
        if not (has_matrix and _matches(entry, fixed, experiment.matrix)):
            named = labels.settings(entry)
            progress.say(
                f"Warning: {experiment.places['exclude']}: exclude drops nothing for {named}\n"
                "  No combination of params and matrix has that. It does not apply to include."
            )


def _matches(entry: Cell, fixed: Cell, matrix: list[list[Cell]]) -> bool:
    """No two axes set one parameter, so each can be held against the entry by itself."""
    left = dict(entry)
    for axis in matrix:
        wanted = {name: left.pop(name) for part in axis for name in part if name in left}
        if not any(wanted.items() <= (fixed | part).items() for part in axis):
            return False
    return left.items() <= fixed.items()
