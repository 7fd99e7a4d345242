"""The UDP block server, through the kernel's sockets or through AF_XDP. It needs root."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hitchhike.workloads import Cell, Count, Measurement, Needs, Output, Site, Storage, TrialError

METRICS = ()
SCRIPT = str(Path(__file__).with_name("udp.sh"))
_SIZE = 64 << 20


class Params(BaseModel):
    transport: Literal["sockets", "xdp"] = "sockets"
    operations: Count = 12_800


def needs(cell: Cell) -> Needs:
    storage = Storage(devices=("ssd0",), size=_SIZE, writes=False)
    return Needs(storage, tool="udp-blocks", files=(SCRIPT,), packages=("iproute2",), seconds=20)


def command(cell: Cell, site: Site) -> list[str]:
    options = [f"--size={_SIZE}", f"--operations={cell['operations']}"]
    if site.counted or not site.stamped:
        options.append("--unchecked")
    return ["sh", site.also[SCRIPT], site.tool, cell["transport"], site.path, *options]


def parse(cell: Cell, output: Output) -> Measurement:
    if output.exit_code:
        raise TrialError(output.stderr.strip())
    mode = json.loads(output.stderr.splitlines()[0])["mode"]
    return Measurement({}, json.loads(output.stdout)["window"], [f"the mode was {mode}"])
