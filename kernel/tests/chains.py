"""What the tests of chains share. They run hht's step, which follows a list of offsets."""

from dataclasses import replace

import pytest

from hitchhike.model.drive_models import Figures

PLACES = ["host", "device", "select"]
RINGS = ["uring-fixed", "uring-fixed-iopoll"]
# Steps that are quick enough for `select`, unless they have to wait for the one core.
COMPUTING = Figures(link=1000, latency=2200, channels=16, cores=1, step=1500)

each_place = pytest.mark.parametrize("place", PLACES)


def computing(rig):
    """Return the rig with drives that can run steps."""
    return replace(rig, drive=COMPUTING)


def path(*offsets):
    return ",".join(map(str, offsets))


def chase(vm, target, *words, **options):
    """Return the results of each request, and how the counters of chains moved."""
    with vm.counting() as moved:
        results = vm.hht("chase", target, *words, **{"via": RINGS[0], **options})
    return results, moved


def handed_back(moved):
    prefix = "chain_back_"
    return {name.removeprefix(prefix): n for name, n in moved.items() if name.startswith(prefix)}


def ran_in(place, moved, steps):
    """The counters show so many steps, where they were meant to run."""
    host, device = (moved.get(f"chain_{name}_steps", 0) for name in PLACES[:2])
    assert host + device == steps > 0
    if place == "select":
        assert device > 0
        assert host == moved.get("chain_declined", 0)
    else:
        assert (host if place == "host" else device) == steps


def wander(vm, target, place, **options):
    """Run and verify random chains, all of which must finish in their place."""
    with vm.counting() as moved:
        total = vm.hht("wander", target, place=place, **{"via": RINGS[0], "batches": 4, **options})
    assert total["finished"] == total["chains"] == moved["chains"]
    assert moved["fast_segments"] == total["steps"]
    ran_in(place, moved, total["steps"])
    return total, moved


def start_wandering(vm, target, place, rings=RINGS, **options):
    """Keep chains in flight on each of these rings."""
    options = {"depth": 2, "count": 16, "place": place, **options}
    jobs = [vm.start("wander", target, via=via, seed=n, **options) for n, via in enumerate(rings)]
    vm.wait_for_counter("chains", 100)
    return jobs


def finish_wandering(jobs):
    totals = [job.finish() for job in jobs]
    assert all(total["finished"] for total in totals)
    return totals
