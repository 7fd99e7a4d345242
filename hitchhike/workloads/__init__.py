"""Workloads. Each module or package here without an underscore is one, as is a user's own module.

docs/workloads.md has the interface. What a workload's author needs can be imported from here.
"""

from hitchhike.model.errors import TrialError
from hitchhike.model.histogram import Histogram
from hitchhike.model.metrics import Metric
from hitchhike.model.timeline import Timeline
from hitchhike.model.trial import Cell, Measurement, Needs, Output, Program, Site, Storage
from hitchhike.workloads._common import Params as CommonParams
from hitchhike.workloads._loading import Workload, load, names
from hitchhike.workloads._types import (
    Count,
    Devices,
    Duration,
    Filesystem,
    Index,
    Location,
    Size,
    Switch,
    devices,
    one_of,
)

__all__ = [
    "Cell",
    "CommonParams",
    "Count",
    "Devices",
    "Duration",
    "Filesystem",
    "Histogram",
    "Index",
    "Location",
    "Measurement",
    "Metric",
    "Needs",
    "Output",
    "Program",
    "Site",
    "Size",
    "Storage",
    "Switch",
    "Timeline",
    "TrialError",
    "Workload",
    "devices",
    "load",
    "names",
    "one_of",
]
