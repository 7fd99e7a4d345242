"""Calling the program, and reading its files without it."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

from hitchhike.hosts.host import Host

PAGE = 4096
SAMPLES = Path(__file__).parent.parent / "data" / "btree"
STOCK = ["psync", "libaio", "io_uring", "io_uring-fixed"]
HITCHHIKE = ["hitchhike-aio", "hitchhike-uring", "hitchhike-uring-iopoll"]

# A tall tree of nearly empty pages in the least cache, so that inner pages are evicted too.
TALL = {"records": 1500, "page_fill": 2, "cache": "256k"}


@dataclass
class Btree:
    """The program on a host, and the path of a store there."""

    host: Host
    program: str
    path: str | Path

    def words(self, command, **options):
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
        ]
        return [self.program, command, *flags, str(self.path)]

    def __call__(self, command, **options):
        done = self.host.run(self.words(command, **options), check=False, timeout=900)
        assert (done.exit_code, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def fails(self, code, command, **options):
        """Return the message of a command that ends with this code and no result."""
        done = self.host.run(self.words(command, **options), check=False, timeout=900)
        assert (done.exit_code, done.stdout) == (code, ""), done.stderr
        return done.stderr


def fast_path_share(report):
    window = report["window"]
    counters = window["hitchhike"]
    return (counters["fast_segments"] - counters["redone_segments"]) / window["reads"]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def ycsb_hash(number):
    """Return YCSB's hash of a number, and whether it was negative before YCSB dropped its sign."""
    value = 0xCBF29CE484222325
    for byte in number.to_bytes(8, "little"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return min(value, 2**64 - value), value >> 63


def hashed_key(number):
    value, negative = ycsb_hash(number)
    return 2 * value + negative


def read_page(path, number):
    return path.read_bytes()[number * PAGE :][:PAGE]


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def reseal(path, number):
    salt = struct.unpack_from("<I", read_page(path, 0), 20)[0] if number else 0
    patch(path, number * PAGE, struct.pack("<I", crc32c(read_page(path, number)[4:]) ^ salt))


def read_keys(path):
    return list(read_versions(path))


def read_versions(path):
    """Return a store's keys and their records' versions, by the description in docs/btree.md."""
    data = path.read_bytes()
    superblock = read_page(path, 0)
    crc, version, magic, _, salt, height, _, root = struct.unpack_from("<II8sIIIIQ", superblock)
    assert (crc, version, magic) == (crc32c(superblock[4:]), 2, b"HHBTREE\n")

    def walk(number, level):
        page = data[number * PAGE :][:PAGE]
        crc, found_level, count, found_number = struct.unpack_from("<IHHQ", page)
        assert (crc ^ salt, found_level, found_number) == (crc32c(page[4:]), level, number)
        if level:
            links = struct.unpack_from(f"<{count + 1}Q", page, 2048)
            return [entry for link in links for entry in walk(link // 2, level - 1)]
        keys = list(struct.unpack_from(f"<{count}Q", page, 16))
        values = [struct.unpack_from("<QQ", page, 264 + 120 * i) for i in range(count)]
        assert keys == [key for key, _ in values]
        return values

    return dict(walk(root, height - 1))
