"""A workload of one's own: how fast dd reads the start of a drive."""

import re

from pydantic import BaseModel

from hitchhike.workloads import Cell, Measurement, Needs, Output, Site, Size, Storage, TrialError

METRICS = ("mib_per_second",)
BETTER = {"mib_per_second": "higher"}


class Params(BaseModel):
    device: str = "ssd0"
    bs: Size = 4096
    size: Size = 16 << 20


def needs(cell: Cell) -> Needs:
    # With writes=False the drive needs no `erase: true`, so the command must only read.
    storage = Storage(devices=(cell["device"],), size=cell["size"], writes=False, random=False)
    return Needs(storage, tool="dd", block_size=cell["bs"], seconds=5)


def command(cell: Cell, site: Site) -> list[str]:
    sizes = [f"bs={cell['bs']}", f"count={site.size // cell['bs']}"]
    return ["env", "LC_ALL=C", site.tool, f"if={site.path}", "of=/dev/null", "iflag=direct", *sizes]


def parse(cell: Cell, output: Output) -> Measurement:
    summary = re.search(r"^(\d+) bytes .* copied, (\S+) s", output.stderr, re.MULTILINE)
    if output.exit_code or not summary:
        raise TrialError(f"dd failed: {output.stderr.strip()}")
    return Measurement({"mib_per_second": int(summary[1]) / float(summary[2]) / (1 << 20)})
