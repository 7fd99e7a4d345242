"""What two runs recorded differently, their figures aside."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from zlib import crc32

from hitchhike.model import method
from hitchhike.results import labels, provenance
from hitchhike.results.cells import Result
from hitchhike.results.rundir import COMMIT_SUFFIX, DIFF_SUFFIX, INPUTS, SOURCE, Run, source_folder
from hitchhike.results.tables import Table

_MOST_OPTIONS = 12
_Line = tuple[str, str, str]


def table(first: Run, second: Run, pairs: Sequence[tuple[Result, Result]]) -> Table:
    """Return what differs in the workloads, the parameters, the hosts and their kernel options."""
    lines = _differing(_workload(first), _workload(second))
    lines += _differing(*map(_parameters, zip(*pairs, strict=True)))
    hosts, notes = list(dict.fromkeys((one.host, other.host) for one, other in pairs)), []
    for one, other in hosts:
        found = _differing({"host": one}, {"host": other})
        found += _differing(*provenance.comparable(first.provenance(one), second.provenance(other)))
        configs = first.kernel_configs(one), second.kernel_configs(other)
        if len(options := _options(*configs)) > _MOST_OPTIONS:
            notes.append(f"{len(options):,} kernel options differ on {other}, in all.")
        where = f"{other}: " if len(hosts) > 1 else ""
        lines += [(where + name, a, b) for name, a, b in found + options[:_MOST_OPTIONS]]
    earlier, later = sorted((first.method, second.method))
    notes += [
        f"Since {'A' if first.method == earlier else 'B'}'s release, {change}."
        for change in method.since(earlier)
        if change not in method.since(later)
    ]
    if not lines and not notes:
        notes.append("Nothing recorded of the workloads, the parameters or the hosts differs.")
    return Table(["differs", "A", "B"], lines, ["differs", "A", "B"], notes)


def _workload(run: Run) -> dict[str, str]:
    """Return what says how a run's trials were made and read. Where its files lay does not."""
    plan, found = run.plan, {"workload": run.plan.workload}
    if plan.collect:
        found["collect"] = ", ".join(sorted(plan.collect))
    if plan.counted:
        found["counted"] = "true"
    if module := plan.definition.get("module"):
        if text := run.text(f"{INPUTS}/{PurePath(str(module)).name}"):
            found["workload's file"] = f"CRC {crc32(text.encode()):08x}"
    elif plan.workload == "command":
        for key, value in plan.definition.items():
            if key == "sources":
                found |= {f"source {name}": _commit(run, source_folder(name)) for name in value}
            elif key == "source":  # The provenance has a hash of its files.
                found |= {"source": commit} if (commit := _commit(run, SOURCE)) else {}
            elif isinstance(value, dict):
                found |= {f"command.{key}.{name}": str(entry) for name, entry in value.items()}
            else:
                found[f"command.{key}"] = str(value)
    return found | {f"units.{name}": unit for name, unit in plan.units.items()}


def _commit(run: Run, folder: str) -> str:
    commit = (run.text(f"{INPUTS}/{folder}{COMMIT_SUFFIX}") or "").strip()[:12]
    return f"{commit}, modified" if run.text(f"{INPUTS}/{folder}{DIFF_SUFFIX}") else commit


def _parameters(results: Sequence[Result]) -> dict[str, str]:
    values: dict[str, set[str]] = defaultdict(set)
    for result in results:
        for name, value in result.cell.items():
            if value is not None:
                values[name].add(labels.value(name, value))
    return {name: ", ".join(sorted(texts, key=_shortest_first)) for name, texts in values.items()}


def _shortest_first(text: str) -> tuple[int, str]:
    return len(text), text


def _options(left: dict[str, dict[str, str]], right: dict[str, dict[str, str]]) -> list[_Line]:
    def on(config: dict[str, str]) -> dict[str, str]:
        return {f"CONFIG_{name}": value for name, value in config.items() if value != "n"}

    if len(left) == len(right) == 1:
        return _differing(on(*left.values()), on(*right.values()))
    return [
        (f"{kernel} {name}".lstrip(), a, b)
        for kernel in left
        if kernel in right
        for name, a, b in _differing(on(left[kernel]), on(right[kernel]))
    ]


def _differing(one: dict[str, str], other: dict[str, str]) -> list[_Line]:
    names = (name for name in one | other if one.get(name) != other.get(name))
    return [(name, one.get(name, "-"), other.get(name, "-")) for name in names]
