"""Run directories as pandas DataFrames."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hitchhike.results import rows, rundir

_OUTCOME = ("host", "repeat", "status", "reason", "emulated", "filled")


def load_trials(directories: Sequence[str | os.PathLike[str]]) -> pd.DataFrame:
    runs = [rundir.read(Path(directory)) for directory in directories]
    parameters = dict.fromkeys(name for run in runs for name in run.plan.cells[0])
    metrics = dict.fromkeys(name for run in runs for name in rows.metric_names(run))
    frame = pd.DataFrame(
        [row | {"run": str(run.path)} for run in runs for row in rows.trials(run)],
        columns=[*parameters, *_OUTCOME, *metrics, "notes", "run"],
    )
    # A column with no value at all would be of objects, and break arithmetic.
    return frame.astype(dict.fromkeys(metrics, "float64"))
