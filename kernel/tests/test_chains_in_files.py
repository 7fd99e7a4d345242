"""Chains on ext4 and XFS, whose blocks can move (chain faults 1 and 2)."""

import pytest
from chains import (
    RINGS,
    chase,
    computing,
    each_place,
    finish_wandering,
    handed_back,
    path,
    ran_in,
    start_wandering,
    wander,
)
from drives import FILE_BASE, KIB, MIB, PAGE
from filesystems import FILE, KINDS, fill
from jobs import hht_line

pytestmark = [pytest.mark.usefixtures("mounted"), each_place]

TWIN, NEIGHBOUR = f"{FILE}.twin", f"{FILE}.neighbour"

RENEWED = "!sleep 1.1"
"""A copy of the extents in which a chain has found a gap is kept for a second."""


@pytest.fixture(
    params=[
        pytest.param(*kind.values, marks=pytest.mark.rig(computing(*kind.marks[0].args)))
        for kind in KINDS
    ]
)
def filesystem(request):
    return request.param


def then(*words, **options):
    """Return a word for `chase` that runs hht between two requests."""
    return f"!{hht_line(*words, **{'base': FILE_BASE, **options})} >/dev/null"


def chase_file(vm, place, *words):
    return chase(vm, FILE, *words, place=place, base=FILE_BASE, oracle="pread")


def test_a_file_of_many_extents(vm, place):
    assert vm.hht("scatter", FILE, size=MIB, length=8 * KIB, base=FILE_BASE) >= 128
    for via in RINGS:
        wander(vm, FILE, place, via=via, base=FILE_BASE, count=32)


@pytest.mark.slow
def test_the_host_takes_over_after_the_drives_last_extent(vm, place):
    assert vm.hht("scatter", FILE, size=2100 * PAGE, length=PAGE, base=FILE_BASE) >= 2100
    results, moved = chase_file(vm, place, path(0, 2099 * PAGE, PAGE))
    assert results == [["finished 3"]]
    assert moved["chain_host_steps"] == (3 if place == "host" else 1)


def test_1_holes_and_the_end_of_the_file(vm, place):
    fill(vm, (0, 16 * PAGE))
    vm.hht("punch", FILE, f"{2 * PAGE}:{PAGE}")
    vm.hht("unwrite", FILE, f"{4 * PAGE}:{PAGE}")
    vm.run(f"truncate -s {8 * PAGE + 100} {FILE} && sync")
    stops = [2 * PAGE, 4 * PAGE, 8 * PAGE, 9 * PAGE]
    results, moved = chase_file(vm, place, *(path(0, at) for at in stops), path(0, 8 * PAGE - 512))
    assert results == [[*["back 1"] * 4, "finished 2"]]
    assert handed_back(moved) == {"extent": 2, "range": 2}


def test_a_file_that_grows_or_is_filled_is_followed(vm, place):
    fill(vm, (0, PAGE), (2 * PAGE, PAGE))
    hole, end = path(0, PAGE), path(0, 3 * PAGE)
    words = [hole, RENEWED, then("fill", FILE, f"{PAGE}:{PAGE}"), hole, end]
    results, _ = chase_file(vm, place, *words, then("fill", FILE, f"{3 * PAGE}:{PAGE}"), end)
    assert results == [["back 1"], ["finished 2", "back 1"], ["finished 2"]]


def test_blocks_that_writeback_allocates_are_found(vm, place):
    fill(vm, (0, 2 * PAGE), buffered=True)
    results, moved = chase_file(vm, place, "!sync", path(0, PAGE), RENEWED, path(0, PAGE))
    assert results[1] == ["finished 2"]
    assert handed_back(moved).keys() <= {"extent"}


def test_2_blocks_that_go_between_requests_are_not_read(vm, place):
    fill(vm, (0, MIB))
    chain, rest = path(0, MIB // 2, MIB - PAGE), f"{PAGE}:{MIB - PAGE}"
    take_them = ["!sync", then("fill", NEIGHBOUR, f"0:{8 * MIB}", base=1 << 59)]
    write_again = then("fill", FILE, rest)
    # The size is the same at each request, so only the count of waits can tell.
    words = [chain, then("punch", FILE, rest), *take_them, chain, write_again, RENEWED, chain]
    words += [f"!truncate -s {PAGE} {FILE}", *take_them, write_again, chain]
    results, moved = chase_file(vm, place, *words)
    assert results == [["finished 3"], ["back 1"], ["finished 3"], ["finished 3"]]
    assert handed_back(moved) == {"extent": 1}


def test_2_a_file_that_is_defragmented_is_followed(vm, place):
    fill(vm, (0, MIB))
    chain = path(0, MIB // 2, MIB - PAGE)
    results, moved = chase_file(vm, place, chain, then("defragment", FILE, NEIGHBOUR), chain)
    assert results == [["finished 3"]] * 2
    ran_in(place, moved, 6)


@pytest.mark.slow
def test_2_blocks_go_while_chains_run(vm, place, filesystem):
    for name in (FILE, TWIN):
        fill(vm, (0, MIB), path=name)
    options = {"base": FILE_BASE, "size": MIB}
    jobs = start_wandering(vm, FILE, place, RINGS[:1] * 2, oracle="own", **options)
    with vm.counting() as moved:
        vm.hht("perforate", FILE, NEIGHBOUR, batches=8, length=256 * KIB, **options)
        for _ in range(3):
            vm.hht("defragment", FILE, NEIGHBOUR, base=FILE_BASE)
        clones = vm.hht("churn", FILE, TWIN, NEIGHBOUR, batches=6, **options)
    finish_wandering(jobs)
    assert "extent" in handed_back(moved)
    # Copy on write moves blocks with no wait, so such a file has no chains.
    assert bool(clones) == ("file" in handed_back(moved)) == (filesystem == "xfs")
