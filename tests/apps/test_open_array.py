"""`hitchhike.open_array` against NumPy, on this machine's kernel and on ours."""

import io
import json
import os
import pickle
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import manual
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from places import ALL, ANYWHERE, APPS, HERE, HITCHHIKE, PASSTHROUGH, call, on_drive

import hitchhike
from hitchhike.arrays import library
from hitchhike.builds import cache
from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, images, vm
from hitchhike.lab.qemu import Disk
from hitchhike.model.errors import InputError

CUBE = np.arange(11 * 4 * 3, dtype=">i2").reshape(11, 4, 3)


@pytest.fixture(scope="module", autouse=True)
def this_build(apps_prefix):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HITCHHIKE_PREFIX", str(apps_prefix))
        yield


def saved(folder, array, name="data.npy"):
    np.save(folder / name, array)
    return hitchhike.open_array(folder / name)


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("cube"), CUBE)


def indices(size):
    number = st.integers(-size - 1, size)
    shapes = numpy_st.array_shapes(min_dims=0, max_dims=2, min_side=1, max_side=3)
    return st.one_of(
        number,
        st.builds(slice, st.none() | number, st.none() | number, st.none() | number.filter(bool)),
        st.lists(number, max_size=3),
        numpy_st.arrays(st.sampled_from(["i1", ">i4", "i8"]), shapes, elements=number),
        numpy_st.arrays("u8", shapes, elements=st.integers(0, size)),
        numpy_st.arrays(bool, st.sampled_from([size, size, size - 1, 0])),
    )


@given(indices(11), st.lists(indices(3) | st.sampled_from([None, ...]), max_size=2))
def test_an_index_gives_what_it_gives_in_numpy(cube, first, rest):
    key = (first, *rest) if rest else first
    try:
        expected = CUBE[key]
    except (IndexError, DeprecationWarning):
        with pytest.raises(IndexError):
            cube[key]
        return
    found = cube[key]
    assert type(found) is type(expected)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    "key",
    [
        1.0,
        [0.5],
        True,
        None,
        ...,
        "x",
        1 << 70,
        np.array([2**64 - 1], "u8"),
        CUBE > 3,
        np.True_,
        np.zeros(0),
        np.zeros((0, 4), bool),
    ],
)
def test_what_chooses_no_rows_is_refused(cube, key):
    with pytest.raises(IndexError):
        cube[key]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(300, dtype="u2"),
        np.zeros((0, 5)),
        np.zeros((5, 0)),
        np.array(["a", "größe"]),
        np.array([(1, [2.5, 3.5])] * 3, [("名", "i1"), ("pair", ">f8", 2)]),
        np.array(["2027-01-02", "NaT"], "datetime64[D]"),
        np.asfortranarray(np.arange(5).reshape(5, 1)),
    ],
    ids=lambda array: f"{array.dtype.kind}{array.shape}",
)
@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_what_numpy_saves_comes_back(tmp_path, array):
    ours = saved(tmp_path, array)
    for name in ("shape", "dtype", "ndim", "size", "nbytes"):
        assert getattr(ours, name) == getattr(array, name)
    for found, expected in ((np.asarray(ours), array), (ours[::-1], array[::-1])):
        np.testing.assert_array_equal(found, expected, strict=True)
    assert [row.tobytes() for row in ours] == [row.tobytes() for row in array]


def test_a_narrow_index_reaches_far_rows(tmp_path):
    array = np.arange(30_000).reshape(300, 100)
    key = np.array([-1, 127, -128], "i1")
    np.testing.assert_array_equal(saved(tmp_path, array)[key], array[key])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"dtype": ">i2"}, CUBE.ravel()),
        ({"dtype": ">i2", "shape": 5}, CUBE.ravel()[:5]),
        ({"dtype": ">i2", "shape": (-1, 4, 3)}, CUBE),
        ({"dtype": (">i2", 3), "shape": [-1, 4], "offset": 24}, CUBE[1:]),
    ],
)
def test_a_raw_file(tmp_path, options, expected):
    CUBE.tofile(tmp_path / "raw")
    ours = hitchhike.open_array(tmp_path / "raw", **options)
    for each in (ours, pickle.loads(pickle.dumps(ours))):
        np.testing.assert_array_equal(each[:], expected, strict=True)


def npy(array, save=np.save):
    save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "options", "said"),
    [
        (b"", {}, "not a .npy"),
        (npy(CUBE, np.savez), {}, "Unpack a .npz"),
        (npy(CUBE)[:-1], {}, "must be whole"),
        (npy(CUBE)[:6], {}, "must be whole"),
        (npy(CUBE)[:40], {}, "must be whole"),
        (npy(CUBE).replace(b"}", b"{"), {}, "must be whole"),
        (npy(np.array([{}])), {}, "Python objects"),
        (npy(np.asfortranarray(CUBE)), {}, "Fortran order"),
        (npy(np.float32(1)), {}, "no rows"),
        (npy(CUBE), {"dtype": ">i2"}, "header is no data"),
        (npy(CUBE), {"shape": 3}, "Give dtype too"),
        (bytes(10), {"dtype": "f4"}, "no whole number of rows"),
        (bytes(10), {"dtype": "u1", "shape": (3, 4)}, "takes 12"),
        (bytes(10), {"dtype": "u1", "shape": (2, -1)}, "first number"),
        (bytes(10), {"dtype": "u1", "offset": -1}, "Correct offset"),
        (bytes(16), {"dtype": object}, "fixed size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, contents, options, said):
    (tmp_path / "data").write_bytes(contents)
    with pytest.raises(InputError, match=said) as refusal:
        hitchhike.open_array(tmp_path / "data", **options)
    assert refusal.value.place == str(tmp_path / "data")


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="neither a file nor a drive"):
        hitchhike.open_array(tmp_path / "pipe")


def test_a_file_that_has_shrunk_gives_no_made_up_rows(tmp_path):
    ours = saved(tmp_path, CUBE)
    os.truncate(ours.path, ours.path.stat().st_size - 1)
    np.testing.assert_array_equal(ours[:-1], CUBE[:-1])
    with pytest.raises(OSError, match=r"shorter.*data\.npy"):
        ours[[0, -1]]


def test_a_pickle_opens_in_another_process_and_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("data.npy", CUBE)
    (tmp_path / "pickle").write_bytes(pickle.dumps(hitchhike.open_array("data.npy")))
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[[-1, 2], 0, 0].tolist())"
    said = call(sys.executable, "-c", code, tmp_path / "pickle", cwd="/")
    assert said == f"{CUBE[[-1, 2], 0, 0].tolist()}\n"


def test_many_arrays_and_threads_leave_no_descriptor_open(tmp_path):
    def read(number):
        return [int(array[number, 0, 0]) for array in arrays]

    library.load()
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    arrays = [saved(tmp_path, CUBE + shift, f"{shift}.npy") for shift in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(read, range(11)))
        assert len(os.listdir("/proc/self/fd")) <= before + len(arrays) + 2 * 4  # noqa: PTH208
    assert found == [list(range(12 * row, 12 * row + 40)) for row in range(11)]
    arrays.clear()
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


def test_a_traceback_keeps_no_queue_of_an_ended_thread(tmp_path):
    ours = saved(tmp_path, CUBE)
    os.truncate(ours.path, 128)
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    with ThreadPoolExecutor(1) as pool:
        failed = pool.submit(ours.__getitem__, 3)
    assert isinstance(failed.exception(), OSError)
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


def test_reads_go_on_after_any_number_of_interruptions(cube, monkeypatch):
    def interrupted(*arguments):
        add_file(*arguments)
        raise KeyboardInterrupt

    add_file = library.load().hitchhike_add_file
    with monkeypatch.context() as patch:
        patch.setattr(library.load(), "hitchhike_add_file", interrupted)
        for _ in range(20):
            with pytest.raises(KeyboardInterrupt):
                cube[0]
    np.testing.assert_array_equal(cube[2], CUBE[2])


def test_other_threads_run_during_a_read(tmp_path):
    """Only a thread that runs inside the one call can see its rows half read."""
    ours, into = saved(tmp_path, np.ones(16 << 20, "u1")), np.zeros((4096, 4096), "u1")
    seen = threading.Event()

    def read():
        with ours.path.open("rb") as file, closing(library.Queue(file.fileno())) as queue:
            for _ in range(200):
                into[0, 0] = into[-1, -1] = 0
                queue.gather(file.fileno(), 128 + np.arange(4096) * 4096, 4096, into)
                if seen.is_set():
                    return

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        while not (reading.done() or seen.is_set()):
            if into.ravel()[[0, -1]].tolist() == [1, 0]:
                seen.set()
        reading.result()
    assert seen.is_set()


def test_the_library_is_found_or_built_or_its_lack_explained(cube, tmp_path):
    code = (
        "import hitchhike, sys\n"
        "try: print(hitchhike.open_array(sys.argv[1])[1, 0, 0])\n"
        "except Exception as error: print(error)"
    )

    def said(prefix):
        return call(sys.executable, "-c", code, cube.path, env=os.environ | prefix)

    assert said({"HITCHHIKE_PREFIX": ""}) == "12\n"
    assert "hitchhike tools --prefix" in said({"HITCHHIKE_PREFIX": str(tmp_path)})


def test_the_example_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = manual.blocks(manual.TODAY["rows.md"], "python")
    exec(example, names := {})
    batch = names["batch"]
    np.testing.assert_array_equal(batch, batch[:, :1] + np.arange(100))
    assert batch.shape == (1024, 100) and len(set(batch[:, 0])) > 900


def test_every_backend_of_this_machine(here, tmp_path):
    said = call(sys.executable, HERE / "array_checks.py", tmp_path, *ANYWHERE, "auto", timeout=300)
    assert list(json.loads(said)) == [*ANYWHERE, "auto"]


def debians_numpy():
    packages = ("python3-numpy", "python3-platformdirs")

    def make(directory, log):
        images.bootstrap(directory / "root.ext2", packages, log, variant="extract")

    entry = cache.entry("lab-numpy", cache.digest(*packages), "Fetching NumPy for the lab", make)
    return Disk("numpy", entry / "root.ext2")


@pytest.fixture(scope="module")
def lab_with_numpy():
    """A lab VM in which /tmp/python has NumPy and our package."""
    machine = hardware.build()
    machine = replace(machine, disks=(*machine.disks, debians_numpy()))
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for part in ("__init__.py", "arrays", "model"):
            tar.add(APPS.parent / "hitchhike" / part, f"hitchhike/{part}")
        tar.add(HERE / "array_checks.py", "array_checks.py")
    libraries = "/mnt/usr/lib/x86_64-linux-gnu"
    python = (
        "#!/bin/sh\nexport PYTHONPATH=/mnt/usr/lib/python3/dist-packages\n"
        f"export LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack:{libraries}\n"
        'exec python3 "$@"\n'
    )
    with vm.running(machine) as spec, connect(spec) as host:
        host.run("mount -t ext4 /dev/vdc /mnt && tar -xC /tmp", data=packed.getvalue())
        host.run("cat >/tmp/python && chmod +x /tmp/python", data=python.encode())
        yield host


@pytest.mark.parametrize(
    ("filesystem", "backends"),
    [("ext4", [b for b in ALL if b not in PASSTHROUGH]), ("raw", PASSTHROUGH)],
    ids=["file", "drive"],
)
def test_every_backend_of_the_lab(lab_with_numpy, filesystem, backends):
    with on_drive(lab_with_numpy, filesystem) as place:
        where = place.target if filesystem == "raw" else place.folder
        words = ["/tmp/python", "/tmp/array_checks.py", where, *backends, "auto"]
        fast = json.loads(place.host.run(words, timeout=900).stdout)
    merging = {*HITCHHIKE, "auto"} & fast.keys()
    assert {backend for backend, reads in fast.items() if reads} == merging
    assert min(fast[backend] for backend in merging) > 900
