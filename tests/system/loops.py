"""Loop devices of this machine, as the drives of an inventory."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from hitchhike.model.units import MIB


def sh(line):
    return subprocess.check_output(line, shell=True, text=True).strip()


class Loops:
    def __init__(self, folder):
        self.folder = folder
        self.stack = ExitStack()
        self.files = {}

    def new(self, size=16 * MIB):
        file = self.folder / f"disk{len(self.files)}"
        with file.open("wb") as image:
            image.write(b"precious" * 128)
            image.truncate(size)
        path = self.attach(file)
        self.files[path] = file
        return path

    def attach(self, backing, *options):
        command = ["losetup", "--find", "--show", "--partscan", *options, backing]
        made = subprocess.run(command, capture_output=True, text=True)
        if made.returncode:
            pytest.skip(f"no loop device: {made.stderr}")
        self.stack.callback(sh, f"losetup -d {made.stdout}")
        return made.stdout.strip()

    def partitions(self, path):
        """Give a drive two, with no table."""
        sh(f"addpart {path} 1 2048 8192; addpart {path} 2 10240 8192")
        return f"{path}p1", f"{path}p2"

    def hold(self, line):
        """Keep a process going that has run this line of shell, or printed a line by itself."""
        process = subprocess.Popen(
            ["sh", "-ec", f"{line}\necho; read -r _"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.stack.enter_context(process)
        assert process.stdout.readline()
        return process

    def contents(self, path):
        sh(f"blockdev --flushbufs {path}")
        return hash(Path(self.files[path]).read_bytes())
