"""Fallback reads into large registered buffers (fault 39)."""

import errno

from checks import counts
from drives import KIB, MIB, PAGE, SIZE

# The client's memory for one read has so many pages more than the read.
SPARE_PAGES = 4


def test_39_a_count_of_pages_that_wraps_round_to_one(vm):
    length = (65537 - SPARE_PAGES) * PAGE
    with vm.client(via="uring-fixed", count=1, length=length) as client:
        assert client.buffer_size == 65537 * PAGE
        with vm.counting() as moved:
            assert client.read(f"{MIB}:{48 * KIB}") == [48 * KIB]
    assert moved == counts(length=1)


def test_39_a_long_read_is_bounced_in_pieces(vm):
    # 8 bytes into a page, which an ordinary fixed read refuses.
    reads = {
        f"0:{2 * MIB}:8": 2 * MIB,
        f"{PAGE}:{2 * MIB + 512}:8": 2 * MIB + 512,
        f"{SIZE - MIB}:{3 * MIB}:8": MIB,
        f"{SIZE - MIB - PAGE}:{3 * MIB}:8": MIB + PAGE,
        f"0:{2 * MIB + 8}:8": -errno.EINVAL,
    }
    with vm.client(via="uring-fixed", count=1, length=3 * MIB) as client, vm.counting() as moved:
        for segment, result in reads.items():
            assert client.read(segment) == [result]
    assert moved == counts(batches=len(reads), length=len(reads))
