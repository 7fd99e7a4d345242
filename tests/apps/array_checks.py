"""Seeded checks of open_array against NumPy, which need nothing else, so that a guest can run them.

    array_checks.py FOLDER_OR_STAMPED_DRIVE BACKEND...

Prints, for each backend, how many reads took the fast path.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np

import hitchhike

ROW_BYTES = (1, 400, 4096, 36 << 10, 1 << 20)
FORK = multiprocessing.get_context("fork")
STATS = Path("/sys/kernel/hitchhike/stats")


def pairs(place):
    """Return an array of ours, and one of NumPy's with the same rows, for each size of row."""
    stamps = np.arange(0, 3 << 20, 8, dtype="<u8").view("u1")
    found = []
    for length in ROW_BYTES:
        if place.is_dir():
            plain = np.random.default_rng(length).bytes((len(stamps) // length - 1) * length)
            theirs = np.frombuffer(plain, "u1").reshape(-1, length)
            with (place / f"{length}.npy").open("wb") as file:
                np.save(file, theirs)
                file.flush()
                os.fsync(file.fileno())
            found.append((hitchhike.open_array(place / f"{length}.npy"), theirs))
        else:
            theirs = stamps[3 : 3 + (len(stamps) // length - 1) * length].reshape(-1, length)
            ours = hitchhike.open_array(place, dtype="u1", shape=theirs.shape, offset=3)
            found.append((ours, theirs))
    return found


def compare(both, seed):
    random = np.random.default_rng(seed)
    for ours, theirs in both:
        count = len(theirs)
        some = random.integers(-count, count, min(200, count // 4 + 1))
        keys = [np.r_[some, some[:2], -1, 0], -1, slice(-2, None)]
        for key in keys:
            assert ours[key].tobytes() == theirs[key].tobytes(), (ours, key)
        for key in (count, [0, -count - 1]):
            try:
                ours[key]
            except IndexError:
                continue
            raise AssertionError((ours, key))


def compare_with_workers(both):
    """The workers inherit a queue that is in use, and the parent goes on with it."""
    compare(both, 1)
    workers = [FORK.Process(target=compare, args=(both[1:2], seed)) for seed in (2, 3)]
    for worker in workers:
        worker.start()
    compare(both[1:2], 4)
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


def fast_reads():
    words = STATS.read_text().split() if STATS.exists() else ["fast_segments", "0"]
    return int(words[words.index("fast_segments") + 1])


def main(place, *backends):
    both, found = pairs(Path(place)), {}
    for backend in backends:
        os.environ["HITCHHIKE_BACKEND"] = backend
        before = fast_reads()
        # A process has queues of its own, and so asks for the backend anew.
        child = FORK.Process(target=compare_with_workers, args=[both])
        child.start()
        child.join()
        assert child.exitcode == 0, backend
        found[backend] = fast_reads() - before
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
