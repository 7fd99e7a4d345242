"""What libhitchhike costs per read, over the same loop written directly on liburing."""

import json
import sys
import tempfile
from pathlib import Path

from hitchhike.cli import _tables
from hitchhike.operations.run import new_directory, run
from hitchhike.results import rows

AT_MOST = 100
"""Instructions that the library may add to a read."""

_ENGINES = ("liburing", "io_uring-fixed", "nil")
# A lone read bears all that is paid once a call. It also takes a whole round trip through QEMU.
_SHAPES = ({"depth": 256, "batch": 64, "ios": 100_000}, {"depth": 1, "batch": 1, "ios": 5_000})


def _measure(out: Path) -> dict[tuple[int, str], float]:
    """Return the instructions per read of each depth and engine that could be measured."""
    cells = [shape | {"engine": engine} for shape in _SHAPES for engine in _ENGINES]
    experiment = {"version": 1, "name": "library", "workload": "reads", "repeat": 5}
    experiment |= {"params": {"device": "ssd0", "bs": "4k"}, "include": cells}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "library.yaml")
        file.write_text(json.dumps(experiment, indent=2))
        result = run(file, out=out, count_instructions=True)
    # Noise only adds: whenever the emulated drive is late, the guest pays for a sleep.
    least: dict[tuple[int, str], float] = {}
    for row in rows.trials(result):
        if row["instructions_per_io"] is not None:
            key, cost = (row["depth"], row["engine"]), float(row["instructions_per_io"])
            least[key] = min(cost, least.get(key, cost))
    return least


def main(out: Path) -> bool:
    """Count into the new run directory `out`, print the table, and return whether all is met."""
    costs = _measure(out)
    lines = []
    for shape in _SHAPES:
        direct, library, nil = (costs.get((shape["depth"], engine)) for engine in _ENGINES)
        added = None if direct is None or library is None else library - direct
        verdict = "NOT MEASURED" if added is None else "ok" if added <= AT_MOST else "MISSED"
        figures = ["-" if x is None else f"{x:,.0f}" for x in (direct, library, added, nil)]
        case = f"{shape['depth']} in flight, batches of {shape['batch']}"
        lines.append([case, *figures, f"adds at most {AT_MOST}", verdict])

    print("Instructions per 4 KiB random read, emulated, in the cheapest of five trials.\n")
    headings = ["case", "liburing", "io_uring-fixed", "added", "nil", "target", "verdict"]
    _tables.print_table(headings, lines, ["case", "target", "verdict"])
    return all(line[-1] == "ok" for line in lines)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]) if sys.argv[1:] else new_directory("library")) else 1)
