"""rows.py memmap|open_array FILE ROW_BYTES ROWS: reads random rows, as a data loader would."""

import mmap
import sys
from functools import partial
from pathlib import Path

import numpy as np

import hitchhike

BATCH = 1024


def main(reader: str, path: Path, row_bytes: int, rows: int) -> None:
    shape = (path.stat().st_size // row_bytes, row_bytes // 8)
    if reader == "memmap":
        mapped = np.memmap(path, "<u8", "r", shape=shape)
        mapped.base.madvise(mmap.MADV_RANDOM)
        read = partial(np.take, np.asarray(mapped), axis=0)  # Its cheapest way.
    else:
        read = hitchhike.open_array(path, dtype="<u8", shape=shape).__getitem__
    first, *batches = np.random.default_rng(1).integers(shape[0], size=(1 + rows // BATCH, BATCH))
    read(first)

    print("ready")
    ends = [read(batch)[:, -1].copy() for batch in batches]
    print(f"rows={len(batches) * BATCH}")

    # Each word of the file holds its own offset.
    if not np.array_equal(ends, (np.array(batches) + 1) * row_bytes - 8):
        sys.exit("the rows are wrong")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
