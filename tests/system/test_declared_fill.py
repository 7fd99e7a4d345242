"""A drive that a run may not fill gets verdicts only on the user's word."""

import json
import os

import pytest
from loops import Loops

from hitchhike.hosts import records
from hitchhike.operations.run import Request, run, succeeded
from hitchhike.operations.where import Where
from hitchhike.results import rows

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a loop device takes root")

READER = """
from pydantic import BaseModel
from hitchhike.workloads import Count, Measurement, Needs, Storage

METRICS = ("bytes",)

class Params(BaseModel):
    blocks: Count = 1

def needs(cell):
    return Needs(Storage(("ssd0",), writes=False))

def command(cell, site):
    return ["sh", "-c", f"head -c {512 * cell['blocks']} {site.path} | wc -c"]

def parse(cell, output):
    return Measurement({"bytes": int(output.stdout)})
"""
EXPERIMENT = """
    matrix: {blocks: [1, 2]}
    baseline: {blocks: 1}
    expect: [{metric: bytes, at_least: 2}]
"""


@pytest.mark.parametrize("declared", [False, True])
def test_verdicts_follow_the_inventory(declared, experiment, monkeypatch, tmp_path):
    monkeypatch.setattr(records, "_FOLDER", tmp_path / "records")
    (tmp_path / "reader.py").write_text(READER)
    loops, inventory = Loops(tmp_path), tmp_path / "hosts.json"
    with loops.stack:
        devices = {"ssd0": {"id": (drive := loops.new()), "filled": declared}}
        host = {"ansible_connection": "local", "hitchhike_devices": devices}
        inventory.write_text(json.dumps({"all": {"hosts": {"me": host}}}))
        before = loops.contents(drive)
        done = run(
            Request(experiment(EXPERIMENT, "./reader.py"), tmp_path / "out"), Where(inventory)
        )
        assert loops.contents(drive) == before
    row = rows.cells(done)[1]
    assert (row["bytes"], row["bytes_ratio"]) == (1024, 2 if declared else None)
    assert succeeded(done) == row["filled"] == declared
    assert done.provenance("me")["drives"]["ssd0"]["filled_declared"] == declared
    assert ("counts as filled" if declared else "was not filled") in row["notes"]
