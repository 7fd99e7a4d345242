"""The B-tree's part of `make bench`: instructions per operation, and peak memory at two sizes."""

import json
import sys
import tempfile
from pathlib import Path

from hitchhike.cli import _tables
from hitchhike.model.units import MIB
from hitchhike.operations.run import new_directory, run
from hitchhike.results import rows

AT_LEAST, AIM = 1.34, 2
MIN_SHARE = 0.9
RECORDS, CACHE_MIB, SLACK_MIB = 524_288, 16, 4
COST, SHARE = "instructions_per_op", "fast_path_share"

PARAMS = {
    "records": RECORDS,
    "cache": CACHE_MIB * MIB,
    "distribution": "uniform",
    "operations": 50_000,
    "tasks": 126,
    "merge": 64,
}
# The workload, the engine, what it is held against, and the least saving.
CASES = [
    ("C", "hitchhike-uring", "io_uring", AT_LEAST),
    ("C", "hitchhike-uring", "io_uring-fixed", None),
    ("C", "hitchhike-aio", "libaio", None),
    ("B", "hitchhike-uring", "io_uring", None),
    ("A", "hitchhike-uring", "io_uring", None),
]
BATCHES = (32, 126)
"""Each baseline runs with these, and its cheapest counts. The one with a target tries more."""
MORE_BATCHES = (8, 16, 64)


def _cells() -> list[dict[str, object]]:
    cells: list[dict[str, object]] = []
    for ycsb, engine, rival, floor in CASES:
        subject: dict[str, object] = {"ycsb": ycsb, "engine": engine}
        if subject not in cells:
            cells.append(subject)
        for batch in BATCHES + (MORE_BATCHES if floor else ()):
            cells.append({"ycsb": ycsb, "engine": rival, "batch": batch})
    return [*cells, {"ycsb": "A", "engine": "hitchhike-uring", "records": 10 * RECORDS}]


def measure(out: Path) -> list[rows.Row]:
    experiment = {"version": 1, "name": "btree", "workload": "btree", "params": PARAMS}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "bench.yaml")
        file.write_text(json.dumps(experiment | {"include": _cells()}, indent=2))
        return rows.cells(run(file, out=out / "btree", count_instructions=True))


def _cheapest(found: list[rows.Row], ycsb: str, engine: str) -> rows.Row:
    wanted = (ycsb, engine, RECORDS)
    return min(
        (row for row in found if (row["ycsb"], row["engine"], row["records"]) == wanted),
        key=lambda row: row[COST],
    )


def _costs(found: list[rows.Row]) -> list[list[str]]:
    lines = []
    for ycsb, engine, rival, floor in CASES:
        subject, against = _cheapest(found, ycsb, engine), _cheapest(found, ycsb, rival)
        saving, share = against[COST] / subject[COST], subject[SHARE] or 0
        verdict = "ok" if saving >= (floor or 0) else "MISSED"
        lines.append(
            [
                *(ycsb, engine, f"{subject[COST]:,.0f}", f"{subject['miss_rate']:.3f}"),
                *(f"{share:.3f}", rival, str(against["batch"]), f"{against[COST]:,.0f}"),
                f"{saving:.2f}x",
                f"at least {floor:g}x, aim {AIM:g}x" if floor else "-",
                verdict if share > MIN_SHARE else "OFF THE FAST PATH",
            ]
        )
    return lines


def _peaks(found: list[rows.Row]) -> list[list[str]]:
    lines = []
    for records in (RECORDS, 10 * RECORDS):
        peak = max(row["peak_memory_mib"] for row in found if row["records"] == records)
        verdict = "ok" if peak <= CACHE_MIB + SLACK_MIB else "MISSED"
        lines.append([f"{records:,}", f"{peak:.1f}", f"at most {CACHE_MIB + SLACK_MIB}", verdict])
    return lines


def main(out: Path) -> bool:
    """Make the run under `out`, print its figures, and return whether they meet their targets."""
    found = measure(out)
    if any(row.get(COST) is None for row in found):
        print(f"B-tree: NOT MEASURED. See why with: hitchhike show --trials {out / 'btree'}")
        return False
    costs, peaks = _costs(found), _peaks(found)
    print("B-tree: instructions per operation, emulated. They are not a speed-up on hardware.\n")
    headings = ["ycsb", "engine", "cost", "misses", "fast path", "against", "batch", "cost"]
    left = ["ycsb", "engine", "against", "target", "verdict"]
    _tables.print_table([*headings, "result", "target", "verdict"], costs, left)
    print()
    _tables.print_table(["records", "peak MiB", "target", "verdict"], peaks, left)
    return all(line[-1] == "ok" for line in costs + peaks)


if __name__ == "__main__":
    sys.exit(not main(new_directory("bench")))
