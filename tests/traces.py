"""Traces in blktrace's binary form."""

import struct


def blktrace(*events, order="<", device=1):
    """Each event is its action, sector, bytes and nanoseconds."""
    records = (
        struct.pack(
            order + "IIQQIIIIIHH", 0x65617407, 0, ns, sector, size, action, 0, device, 0, 0, 2
        )
        for action, sector, size, ns in events
    )
    return b"".join(record + b"xx" for record in records)


READ, WRITE, DISCARD, COMPLETE = 1 << 16 | 1, 2 << 16 | 1, 1 << 29 | 1, 2 << 16 | 8
