"""Starting SPDK's fio. Like the real plugin, the stand-in loads only into a program that is fio."""

import json
import subprocess

import pytest

from hitchhike.operations.run import Request, run
from hitchhike.operations.where import Where

FIO = """#include <stdio.h>
int fio_debug;
int main(int argc, char **argv) {
    printf("%d", fio_debug);
    while (*++argv)
        printf(" %s", *argv);
}
"""
PLUGIN = """extern int fio_debug;
__attribute__((constructor)) static void loaded(void) { fio_debug = 7; }
"""
# The fio workload, but with no drive to lend.
WORKLOAD = """
from dataclasses import replace
from pydantic import BaseModel
from hitchhike.workloads import Measurement, Storage, fio

class Params(BaseModel):
    pass

CELL = fio.resolve({"engine": "spdk", "ramp": 0})
environment = fio.environment

def needs(cell):
    return replace(fio.needs(CELL), storage=Storage(writes=False))

def command(cell, site):
    return fio.command(CELL, replace(site, paths=("drive",), size=1 << 30))

def parse(cell, output):
    return Measurement({"exit_code": output.exit_code}, ios=1234)
"""


@pytest.mark.parametrize(("params", "pins"), [("{}", []), ("{cpus: 0}", ["--cpus_allowed=0"])])
def test_only_fio_gets_the_plugin_and_pins_itself(experiment, tmp_path, params, pins):
    built = {"fio": (FIO, "-rdynamic"), "plugin": (PLUGIN, "-shared")}
    for name, (source, kind) in built.items():
        compiler = ["gcc", "-xc", "-fPIC", kind, "-o", tmp_path / name, "-"]
        subprocess.run(compiler, input=source, text=True, check=True)
    assert subprocess.run(["true"], env={"LD_PRELOAD": tmp_path / "plugin"}).returncode == 127

    host = {f"hitchhike_spdk_{name}": str(tmp_path / name) for name in built}
    inventory = tmp_path / "inventory.json"
    hosts = {"here": host | {"ansible_connection": "local"}}
    inventory.write_text(json.dumps({"all": {"hosts": hosts}}))
    (tmp_path / "mine.py").write_text(WORKLOAD)
    path = experiment(f"params: {params}", "./mine.py")
    result = run(Request(path, tmp_path / "out"), Where(inventory))
    (record,) = result.records
    assert (record.metrics["exit_code"], record.metrics["ios_done"]) == (0, 1234), record.reason
    loaded, *options = (result.raw(record) / "stdout").read_text().split()
    assert loaded == "7" and f"--ioengine={tmp_path / 'plugin'}" in options
    assert [option for option in options if "cpus" in option] == pins
    assert "taskset" not in (result.raw(record) / "command").read_text()
