"""A workload with a second tool, a library of ours and an environment, on hosts that lack them."""

import pytest

from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where

MODULE = """
from pydantic import BaseModel
from hitchhike.workloads import Measurement, Needs

Params = type("Params", (BaseModel,), {})

def needs(cell):
    return Needs(tool="sh", also=("reads", "lib/libhitchhike.so"))

def environment(cell, site):
    return {"LD_PRELOAD": site.also["lib/libhitchhike.so"]}

def command(cell, site):
    return [site.tool, "-c", 'grep libhitchhike /proc/$$/maps && "$0" --help', site.also["reads"]]

def parse(cell, output):
    return Measurement({}, counts={"exit_code": output.exit_code})
"""


@pytest.mark.parametrize(
    ("variables", "library"),
    [({}, "/opt/hitchhike/lib/"), ({"hitchhike_prefix": "/nowhere"}, "/.cache/hitchhike/tools/")],
)
def test_they_are_found_or_copied(experiment, inventory, tmp_path, variables, library):
    (tmp_path / "mine.py").write_text(MODULE)
    request = Request(experiment("repeat: 1", "./mine.py"), tmp_path / "out")
    result = run(request, Where(inventory(**variables)))
    (record,) = result.records
    assert record.metrics["exit_code"] == 0
    said = (result.raw(record) / "stdout").read_text()
    assert library in said and "--depth" in said
