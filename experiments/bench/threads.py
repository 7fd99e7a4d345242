"""Debian's fio with threads that each wait for one direct read, under the bridge or not."""

import re
from typing import Literal

from pydantic import BaseModel

from hitchhike.model.trial import Lines
from hitchhike.workloads import Cell, Count, Measurement, Needs, Output, Site, Storage, TrialError

METRICS = ()
BRIDGE = "hitchhike-bridge"
_SIZE = 256 << 20


class Params(BaseModel):
    bridge: Literal["none", "plain", "all"] = "none"
    readers: Count = 32
    ios: Count = 64_000


def needs(cell: Cell) -> Needs:
    return Needs(
        Storage(devices=("ssd0",), filesystem="ext4", size=_SIZE, writes=False),
        tool="/usr/bin/fio",  # Ours is static, so nothing can be preloaded into it.
        also=(BRIDGE, "lib/libhitchhike-bridge.so"),
        packages=("fio",),
        window=Lines(opens="^Starting", closes="groupid="),
        seconds=cell["ios"] / 2000,
    )


def command(cell: Cell, site: Site) -> list[str]:
    options = [
        *("--name=threads", f"--filename={site.path}", f"--size={_SIZE}", "--readonly"),
        *("--ioengine=psync", "--direct=1", "--rw=randread", "--norandommap", "--gtod_reduce=1"),
        *("--thread", f"--numjobs={cell['readers']}", "--group_reporting", "--eta=never"),
        f"--number_ios={cell['ios'] // cell['readers']}",
    ]
    if cell["bridge"] == "none":
        return [site.tool, *options]
    everything = ["--all"] if cell["bridge"] == "all" else []
    return [site.also[BRIDGE], f"--files={site.folder}", *everything, "--", site.tool, *options]


def parse(cell: Cell, output: Output) -> Measurement:
    issued = re.search(r"issued rwts: total=(\d+)", output.stdout)
    if output.exit_code or not issued:
        raise TrialError(f"fio failed: {output.stderr.strip()}")
    return Measurement({}, ios=int(issued[1]))
