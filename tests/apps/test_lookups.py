"""The programs that ship with a step: `lookups`, and `btree get`."""

import json

import pytest
from places import call

from hitchhike.builds import apps
from hitchhike.workloads import lookups as workload

KERNEL_PLACES = ["host", "device", "select"]


@pytest.fixture(scope="module")
def programs():
    return apps.build("btree", "lookups") / "bin"


@pytest.fixture(scope="module")
def in_lab(computing_lab, programs):
    for name in ("btree", "lookups"):
        computing_lab.put(programs / name, f"/tmp/{name}")
    drive = computing_lab.resolve("ssd1").path

    def run(name, *words):
        return json.loads(computing_lab.run([f"/tmp/{name}", *words, drive], timeout=600).stdout)

    return run


def steps(report):
    counters = report["window"]["hitchhike"]
    assert (
        counters["chain_host_steps"] + counters["chain_device_steps"] == report["window"]["reads"]
    )
    return counters["chain_host_steps"], counters["chain_device_steps"]


@pytest.mark.parametrize(
    ("name", "load", "look"),
    [
        ("lookups", ["--levels=3", "--fanout=31"], ["run", "--operations=500"]),
        ("lookups", ["--levels=4", "--fanout=3"], ["run", "--operations=200", "--range=20"]),
        ("btree", ["--records=20000"], ["get", "--operations=300"]),
        ("btree", ["--records=500", "--page-fill=2"], ["get", "--operations=300"]),
    ],
    ids=["get", "range", "btree", "tall btree"],
)
def test_every_place_finds_what_pread_finds(in_lab, name, load, look):
    in_lab(name, "load", "--overwrite", *load)
    right = in_lab(name, *look, "--place=library", "--engine=psync")
    assert not any(right["window"]["hitchhike"].values())
    for place in KERNEL_PLACES:
        found = in_lab(name, *look, f"--place={place}")
        assert found["checksum"] == right["checksum"]
        assert found["window"]["reads"] == right["window"]["reads"]
        assert tuple(map(bool, steps(found))) == (place != "device", place != "host")


def refusal(here, *words):
    done = here.host.run(list(map(str, words)), check=False)
    assert not done.stdout
    return done.exit_code, done.stderr


def test_an_index_is_as_large_as_planned_and_is_not_overwritten(here, programs, tmp_path):
    load = [programs / "lookups", "load", "--levels=3", "--fanout=7", index := tmp_path / "index"]
    call(*load)
    assert index.stat().st_size == workload.index_size({"levels": 3, "fanout": 7})
    code, said = refusal(here, *load)
    assert code == 2 and "--overwrite" in said
    assert "records at most" in refusal(here, *load[:2], "--levels=32", tmp_path / "other")[1]


def test_a_damaged_index_gives_no_figures(here, programs, tmp_path):
    call(programs / "lookups", "load", "--levels=2", index := tmp_path / "index")
    run = [programs / "lookups", "run", "--operations=2000", index]
    assert json.loads(call(*run))["found"] == 2000
    whole = index.read_bytes()
    first_number, second_leaf = 4096 + 11 * 512 + 16, 4096 + 2 * 512
    for at, code, cause in (first_number, 1, "wrong"), (second_leaf, 1, "wrong"), (0, 2, "not an"):
        index.write_bytes(whole[:at] + b"damaged!" + whole[at + 8 :])
        found, said = refusal(here, *run)
        assert found == code and cause in said


def test_a_damaged_btree_page_is_named(here, programs, tmp_path):
    call(programs / "btree", "load", "--records=2000", store := tmp_path / "store")
    get = [programs / "btree", "get", "--operations=2000", store]
    whole, report = store.read_bytes(), json.loads(call(*get))
    assert report["window"]["reads"] == 2000 * report["height"] == 4000
    root = int.from_bytes(whole[32:40], "little") * 4096
    # A leaf's value, and a key of the root that leads chains to a sound but wrong leaf.
    for page, within in (4096, 1000), (root, 16):
        store.write_bytes(whole[: page + within] + bytes(8) + whole[page + within + 8 :])
        code, said = refusal(here, *get)
        assert code == 1 and f"offset {page} has a bad checksum" in said
