"""The call stacks that the lab's QEMU counted (lab/plugin), with names for their addresses."""

import bisect
import re
import subprocess
from collections import Counter
from functools import cache, lru_cache
from pathlib import Path

from hitchhike.model.errors import TrialError

# What the profiler's folder holds.
TREE, KERNEL_SYMBOLS, TOOLS = "tree", "kallsyms", "tools"
MARK = "/run/hitchhike-mark"
"""In the guest. It opens and closes the window of a program that does not do so itself."""

KERNEL_SUFFIX = "_[k]"
_USER, _KERNEL = "[user]", f"[kernel]{KERNEL_SUFFIX}"
_KERNEL_START = 1 << 63
_FUNCTION = re.compile(r"^([0-9a-f]+) [tTwWi] ([^\t\n]+)", re.MULTILINE)


class _Symbols:
    """Functions by address, from text in the form of nm and /proc/kallsyms."""

    def __init__(self, listing: str) -> None:
        # Of several names for one address the plainest comes last, and stays.
        found = sorted(_FUNCTION.findall(listing), key=lambda entry: -_underscores(entry[1]))
        self._names = {int(address, 16): name for address, name in found if int(address, 16)}
        self._starts = sorted(self._names)

    def name(self, address: int) -> str | None:
        """Return None outside the listing. Its last entry is taken for the end of the code."""
        place = bisect.bisect_right(self._starts, address)
        return self._names[self._starts[place - 1]] if 0 < place < len(self._starts) else None


def _underscores(name: str) -> int:
    return len(name) - len(name.lstrip("_"))


@lru_cache(maxsize=1)
def _kernel_symbols(folder: Path) -> _Symbols:
    return _Symbols((folder / KERNEL_SYMBOLS).read_text())


def _tool_symbols(folder: Path, tool: str | None) -> _Symbols:
    """Our tools are static and have fixed addresses. Nothing tells where other programs lie."""
    if not tool or not (folder / TOOLS / tool).is_file():
        return _Symbols("")
    command = ["nm", "--demangle", "--defined-only", str(folder / TOOLS / tool)]
    return _Symbols(subprocess.run(command, capture_output=True, text=True).stdout)


def take(folder: Path, tool: str | None) -> Counter[tuple[str, ...]]:
    """Return the instructions of each stack in the last window, which is then forgotten."""
    try:
        lines = (folder / TREE).read_text().splitlines()
    except FileNotFoundError:
        raise TrialError(
            "the lab's profiler wrote nothing for this window", f"Is there room in {folder.parent}?"
        ) from None
    (folder / TREE).unlink()
    kernel, user = _kernel_symbols(folder), _tool_symbols(folder, tool)

    @cache
    def frame(address: int) -> str:
        if address < _KERNEL_START:
            return user.name(address) or _USER
        name = kernel.name(address)
        return name + KERNEL_SUFFIX if name else _KERNEL

    @cache
    def extended(stack: tuple[str, ...], name: str) -> tuple[str, ...]:
        is_same_lump = name in (_USER, _KERNEL) and stack[-1:] == (name,)
        return stack if is_same_lump else (*stack, name)

    stacks: list[tuple[str, ...]] = [()]
    counts: Counter[tuple[str, ...]] = Counter()
    for line in lines:
        parent, address, instructions = line.split()
        stacks.append(extended(stacks[int(parent)], frame(int(address, 16))))
        counts[stacks[-1]] += int(instructions)
    return +counts
