"""RocksDB's part of `make bench`: instructions per key, in a database of one table and of many."""

import json
import sys
import tempfile
from pathlib import Path

from hitchhike.cli import _tables
from hitchhike.operations.run import new_directory, run
from hitchhike.results import rows

AT_LEAST, AIM = 1.1, 1.3
MIN_SHARE = 0.9
SUBJECT, RIVALS = "hitchhike-uring", ("posix", "io_uring")
FILES = (1, 16, 64)
COST = "instructions_per_op"


def measure(out: Path) -> list[rows.Row]:
    experiment = {
        "version": 1,
        "name": "rocksdb",
        "workload": "rocksdb",
        "params": {"records": 1_000_000, "operations": 32_000, "batch": 64, "cache": "1MiB"},
        "matrix": {"files": FILES, "engine": [*RIVALS, SUBJECT]},
    }
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "bench.yaml")
        file.write_text(json.dumps(experiment, indent=2))
        return rows.cells(run(file, out=out, count_instructions=True))


def _line(subject: rows.Row, against: rows.Row) -> list[str]:
    saving, share = against[COST] / subject[COST], subject["fast_path_share"] or 0
    judged = subject["files"] == 1 and against["engine"] == "posix"
    verdict = "MISSED" if judged and saving < AT_LEAST else "ok"
    return [
        *(str(subject["files"]), f"{subject['requests_per_multiread']:.1f}"),
        *(f"{subject[COST]:,.0f}", f"{share:.3f}", against["engine"], f"{against[COST]:,.0f}"),
        f"{saving:.2f}x",
        f"at least {AT_LEAST:g}x, aim {AIM:g}x" if judged else "-",
        verdict if share > MIN_SHARE else "OFF THE FAST PATH",
    ]


def main(out: Path) -> bool:
    """Make the run under `out`, print its figures, and return whether they meet their targets."""
    found = {(row["files"], row["engine"]): row for row in measure(out / "rocksdb")}
    if any(row.get(COST) is None for row in found.values()):
        print(f"RocksDB: NOT MEASURED. See why with: hitchhike show --trials {out / 'rocksdb'}")
        return False
    lines = [_line(found[n, SUBJECT], found[n, rival]) for n in FILES for rival in RIVALS]
    print(f"RocksDB: instructions per key with {SUBJECT}, in MultiGets of 64, emulated.\n")
    headings = ["files", "reads a call", "cost", "fast path", "against", "cost", "result"]
    _tables.print_table([*headings, "target", "verdict"], lines, ["against", "target", "verdict"])
    return all(line[-1] == "ok" for line in lines)


if __name__ == "__main__":
    sys.exit(not main(new_directory("bench")))
