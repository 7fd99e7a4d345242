"""Run directories with invented figures, for testing what reads them."""

import itertools
import json
import random
from collections import Counter

import numpy as np

from hitchhike import collectors, workloads
from hitchhike.model.histogram import Histogram
from hitchhike.model.plan import Plan
from hitchhike.model.timeline import Timeline
from hitchhike.model.trial import Measurement, Output, Record, Trial
from hitchhike.results import rundir
from hitchhike.results.histograms import Counts
from hitchhike.results.writer import Writer
from hitchhike.runner.figures import times

APPLICATIONS = ("graph", "btree", "rocksdb")


def matrix(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def block_cells(**axes):
    """Cells as the fio workload resolves them: merge is capped, and only Hitchhike's."""
    unique = {}
    for cell in matrix(**axes):
        merges = cell["engine"].startswith("hitchhike")
        merge = min(cell.get("merge", 64), cell["depth"]) if merges else None
        cell |= {"merge": merge, "groups": merge and -(-cell["depth"] // merge)}
        cell |= {"batch": None if merges else min(32, cell["depth"])}
        unique[tuple(cell.values())] = cell
    return list(unique.values())


def make(path, cells, measure, *, hosts=("node0",), shards=None, emulated=False, **given):
    """`measure(cell, repeat)` returns metrics, a record's fields under `record`, or None."""
    fields = {"name": "made-up", "workload": "fio", "repeat": 3, "axes": list(cells[0])}
    plan = Plan(cells=cells, **fields | {"baselines": [None] * len(cells)} | given)
    known = workloads.load(plan.workload).meanings if plan.workload in APPLICATIONS else {}
    plan.meanings.update(known | collectors.meanings(plan.collect))
    Writer.create(path, b"version: 1\n", plan, list(hosts), shards=shards).close()
    with (path / "journal.jsonl").open("w") as journal:
        for host, repeat in itertools.product(hosts, range(1, plan.repeat + 1)):
            for index in shards[host] if shards else range(len(cells)):
                if (metrics := measure(cells[index], repeat)) is not None:
                    record = {"status": "ok", "emulated": emulated} | metrics.pop("record", {})
                    line = Record(host, index, repeat, metrics=metrics, **record)
                    journal.write(json.dumps(vars(line)) + "\n")
    return rundir.read(path)


def drive(seed=0):
    """A drive on which depth and merging help, up to a point."""
    noise = random.Random(seed)

    def measure(cell, _):
        most = 5e4 * (len(cell["engine"]) + (cell["merge"] or 0) ** 0.8)
        iops = most * cell["depth"] / (cell["depth"] + most / 12e3) * noise.gauss(1, 0.03)
        return {"iops": iops, "read_clat_p99_us": 2e6 * cell["depth"] / iops}

    return measure


def with_times(path, cells, sample, rates=None, **given):
    """A run whose trials kept `sample(cell, repeat)` as latencies in ns, and `rates` each 0.1 s."""
    fields = {"name": "made-up", "workload": "fio", "repeat": 3, "axes": list(cells[0])}
    fields |= {"baselines": [None] * len(cells), "metrics": ["iops", "read_lat_p99_us"]}
    plan = Plan(cells=cells, **fields | given)
    with Writer.create(path, b"version: 1\n", plan, ["node0"]) as writer:
        for repeat, index in itertools.product(range(1, plan.repeat + 1), range(len(cells))):
            latencies = Histogram.of(Counter(map(int, sample(cells[index], repeat))))
            own = rates(cells[index], repeat) if rates else [1000] * 10
            timeline = Timeline(0.1, [rate / 10 for rate in own], len(own) / 10)
            found = Measurement({}, latencies={"read_lat": latencies}, timeline=timeline)
            raw = writer.add_output(
                "node0", Trial(index, repeat), [], Output(0, "", ""), times(found)
            )
            metrics = {
                "iops": sum(own) / len(own),
                "read_lat_p99_us": Counts(latencies.first, np.array(latencies.counts)).percentiles(
                    [99]
                )[0],
            }
            writer.add_record(Record("node0", index, repeat, "ok", False, metrics=metrics, raw=raw))
    return rundir.read(path)
