"""usage: spare_queues.py WANTED ROOT_DEVICE...

Prints how many poll queues to ask for. They come out of each drive's total, and with more than half
of that, the engines that use interrupts would have to share too few. This runs on Python 3.9.
"""

import fcntl
import os
import re
import struct
import sys
from pathlib import Path

ROOT = Path(os.environ.get("HITCHHIKE_ROOT", "/"))  # For tests.

_ADMIN_COMMAND, _GET_FEATURES, _NUMBER_OF_QUEUES = 0xC0484E41, 0x0A, 7
# Linux's struct nvme_passthru_cmd: the opcode, dword 10, and the result.
_COMMAND = struct.Struct("B39xI24xI")


def is_local_and_live(controller: Path) -> bool:
    found = [(controller / name).read_text().strip() for name in ("transport", "state")]
    return found == ["pcie", "live"]


def offered(controller: Path) -> int:
    """Return how many I/O queues a controller says that it has, or 0 if it does not say."""
    command = bytearray(_COMMAND.pack(_GET_FEATURES, _NUMBER_OF_QUEUES, 0))
    try:
        with (ROOT / "dev" / controller.name).open("rb") as device:
            if fcntl.ioctl(device, _ADMIN_COMMAND, command):
                return 0
    except OSError:
        return 0
    result: int = _COMMAND.unpack(command)[-1]
    return min(result & 0xFFFF, result >> 16) + 1


def spare(controller: Path) -> int:
    in_use = int((controller / "queue_count").read_text()) - 1
    if (total := offered(controller)) > in_use:
        return total // 2
    # It may only repeat what Linux asked for, which grows with the poll queues. A number that is
    # known to be safe then stays, or each provisioning would raise it and reboot.
    polled = int((ROOT / "sys/module/nvme/parameters/poll_queues").read_text())
    return polled if 0 < polled <= in_use // 2 else in_use // 2


def disks(controller: Path) -> set[str]:
    """With multipath, nvme0c1n1 is a path to the disk nvme0n1."""
    return {re.sub(r"c\d+", "", path.name) for path in controller.glob("nvme*")}


def main(wanted: int, root_devices: list[str]) -> None:
    local = [one for one in ROOT.glob("sys/class/nvme/nvme*") if is_local_and_live(one)]
    # The setting is for all drives. A small one that only holds the system should not decide it.
    measured = [one for one in local if disks(one).isdisjoint(root_devices)] or local
    print(f"queues={max(1, min([wanted, *map(spare, measured)]))}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
