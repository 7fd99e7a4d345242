"""Dividing a plan's cells among like hosts."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from hitchhike.model.plan import Plan


def divide(
    plan: Plan,
    seconds: Sequence[float],
    kinds: Mapping[str, Hashable],
    taken: Mapping[str, list[int]] | None = None,
) -> dict[str, list[int]]:
    """Return each host's cells. The hosts of each kind cover the whole plan between them.

    A cell that a host has `taken` stays there, and draws those that are compared with it.
    """
    alike = defaultdict(list)
    for host, kind in kinds.items():
        alike[kind].append(host)
    bundles = sorted(_bundles(plan), key=lambda cells: -sum(seconds[cell] for cell in cells))
    shards = {host: set((taken or {}).get(host, ())) for host in kinds}
    for hosts in alike.values():
        load = dict.fromkeys(hosts, 0.0)
        for cells in bundles:
            holders = [host for host in hosts if not shards[host].isdisjoint(cells)]
            idlest = min(holders or hosts, key=load.__getitem__)
            shards[idlest].update(cells)
            load[idlest] += sum(seconds[cell] for cell in cells)
    return {host: sorted(cells) for host, cells in shards.items()}


def _bundles(plan: Plan) -> list[list[int]]:
    """Group the cells that are compared with each other: no ratio may span two hosts."""
    leader = list(range(len(plan.cells)))

    def find(cell: int) -> int:
        while leader[cell] != cell:
            leader[cell] = leader[leader[cell]]
            cell = leader[cell]
        return cell

    links = [(cell, other) for cell, other in enumerate(plan.baselines) if other is not None]
    for one, other in (*links, *(pair for entry in plan.expect for pair in entry.pairs)):
        leader[find(one)] = find(other)
    bundles = defaultdict(list)
    for cell in range(len(leader)):
        bundles[find(cell)].append(cell)
    return list(bundles.values())
