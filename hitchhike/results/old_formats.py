"""What the plans of earlier formats lack, or say in another way."""

import json
from dataclasses import replace
from pathlib import Path

from hitchhike.model.metrics import Metric
from hitchhike.model.plan import Plan


def with_meanings(plan: Plan) -> Plan:
    """Describe the metrics of the applications and collectors that there were. This never grows."""
    known = json.loads(Path(__file__).with_name("format2_metrics.json").read_bytes())
    found = known["collectors"] if plan.collect else {}
    if plan.workload != "command" and "module" not in plan.definition:
        found |= known["applications"]
    return replace(plan, meanings={name: Metric(*entry) for name, entry in found.items()})


def blank_unseen_file_systems(plan: Plan) -> None:
    """For a `directory`, `none` stood for a file system that was not looked at."""
    for cell in plan.cells:
        if cell.get("directory") and cell.get("filesystem") == "none":
            cell["filesystem"] = None
