"""Invented runs of the paper's experiments, on a server whose speeds a test can choose."""

import json
import random
from dataclasses import dataclass, field
from functools import cache

import made_up

from hitchhike.experiment import plan, schema
from hitchhike.results import paper, rundir
from hitchhike.results.paper import catalog

MODELS = {"H5300": "DAPUSTOR DPHV5104T0", "PM9A3": "SAMSUNG MZQL2960HCJR", "other": "ACME 1"}
# Microseconds of CPU a read, chosen to give the paper's single-thread figures.
RAW = {"libaio": 1.25, "io_uring": 1.1, "io_uring-fixed": 0.92, "io_uring_cmd": 0.77, "spdk": 0.5}
RAW |= {"io_uring-iopoll": 0.625, "io_uring-sqpoll": 0.77, "io_uring_cmd-iopoll": 0.5}
FILE = {"libaio": 1.625, "io_uring": 1.44, "io_uring-fixed": 1.19, "io_uring-iopoll": 0.94}


@cache
def planned(name):
    return plan.make(schema.load(catalog.load().folder / f"{name}.yaml"))


@dataclass
class Server:
    drive: str = "H5300"
    most_iops: float = 2.8e6
    slowdown: float = 1
    """Of Hitchhike."""
    noise: float = 0.003
    changes: dict = field(default_factory=dict)
    """For a trial's metrics, or under `record` for its record."""

    def cost(self, cell):
        raw = cell["filesystem"] == "none"
        if not cell["merge"]:
            return (RAW if raw else FILE)[cell["engine"]]
        own = (0.345 if raw else 0.61) + 0.75 / cell["merge"]
        return self.slowdown * own + 0.25 * (cell["accounting"] == "per-read")

    def reads(self, cell, jitter):
        cost, threads = self.cost(cell) * jitter, cell["threads"]
        flying = threads * cell["depth"]
        iops = min(1e6 * threads / cost, self.most_iops * 4096 / cell["bs"] * jitter, flying / 6e-5)
        if cell.get("traced"):
            return {"submit_ns_per_io": 400 * cost, "irq_ns_per_io": 300 * cost}
        polls = "poll" in cell["engine"] or cell["engine"] == "spdk"
        cores = threads if polls else iops * cost / 1e6
        factors = {"min": 0.2, "mean": 1, "p99": 2, "max": 9}
        found = {f"read_lat_{n}_us": f * 1e6 * flying / iops for n, f in factors.items()}
        found |= {"iops": iops, "bandwidth_mib_s": iops * cell["bs"] / 2**20}
        return found | {"cpu_cores": cores, "iops_per_core": iops / cores}

    def measure(self, cell, jitter):
        ours = cell["engine"].startswith("hitchhike")
        if "bs" in cell:
            found = self.reads(cell, jitter)
        elif "graph" in cell:
            saved = 0.65 if cell["algorithm"] == "pagerank" else 0.33
            found = {"seconds": 50 * jitter * (self.slowdown * (1 - saved) if ours else 1)}
        else:
            gain = {"A": 1.18, "D": 1}.get(cell["ycsb"], 1.33)
            found = {"ops_per_second": 4e5 * jitter * (gain / self.slowdown if ours else 1)}
        return found | {"fast_path_share": float(ours)} | self.changes

    def run(self, folder, *names, only=lambda cell, repeat: True, spdk=True, **given):
        """Add runs of some experiments to a folder, and read it."""
        dice = random.Random(1)

        def measure(cell, repeat):
            if cell["engine"] == "spdk" and not spdk:
                return {"record": {"status": "skipped", "reason": "spdk needs your own SPDK"}}
            return self.measure(cell, dice.gauss(1, self.noise)) if only(cell, repeat) else None

        for name in names:
            real = planned(name)
            known = {key: getattr(real, key) for key in ("name", "workload", "axes", "baselines")}
            run = made_up.make(folder / name, real.cells, measure, **known | given)
            for host in run.hosts:
                facts = {"cpu": "Xeon", "drives": {"ssd0": {"model": MODELS[self.drive]}}}
                (place := run.path / rundir.host_folder(host)).mkdir(parents=True)
                (place / "provenance.json").write_text(json.dumps(facts))
        return paper.read(folder)
