"""Filling a drive, once. A block that was never written reads without touching the flash.

The host remembers each fill, and a few blocks are read to see that it is still there.
"""

import json
import statistics
from dataclasses import asdict, dataclass, replace

from hitchhike.hosts import records, shell
from hitchhike.hosts.devices import Drive
from hitchhike.hosts.host import Host
from hitchhike.model import progress
from hitchhike.model.errors import CommandError
from hitchhike.model.units import MIB, format_capacity
from hitchhike.workloads.fio import reports

_SAMPLES = 4
# Steady state as the SNIA Performance Test Specification has it.
_WINDOW, _MOST_ROUNDS, _RANGE, _DRIFT = 5, 25, 0.2, 0.1


@dataclass(frozen=True)
class Filling:
    size: int = 0
    """The bytes from the drive's start that are known to be written."""
    stamped: bool = False
    steady: bool = False
    declared: bool = False
    """Whether `size` rests on the inventory's word alone."""


def _file(drive: Drive) -> str:
    return records.path("drives", drive.identity)


def recall(host: Host, drive: Drive, size: int) -> Filling:
    """Return what can be relied on of the drive's first bytes."""
    last = max(0, size // 4096 - 1)
    offsets = [str(last * n // (_SAMPLES - 1) * 4096 + 8) for n in range(_SAMPLES)]
    command = shell.script(__file__, "sample", drive.path, _file(drive), *offsets)
    stored, *words = map(str.strip, host.run(command, root=not drive.readable).stdout.splitlines())
    stamped = words == offsets
    try:
        known = Filling(**json.loads(stored))
    except (ValueError, TypeError):
        return Filling()
    if stored == "{}":
        # Stamps speak for themselves: a lab drive's, or those from before the host was imaged anew.
        return Filling(size, stamped=True) if stamped else Filling()
    intact = stamped if known.stamped else words.count("0") * 2 < len(words)
    return known if intact and known.size >= size else Filling()


def remember(host: Host, drive: Drive, filling: Filling) -> None:
    """Store what we have written. A declaration lasts only as long as the inventory has it."""
    known = asdict(Filling() if filling.declared else filling)
    del known["declared"]
    records.write(host, _file(drive), json.dumps(known))


def deadline(size: int) -> float:
    return 300 + size / (2 * MIB)


def write_command(path: str, size: int, tools: dict[str, str], *, exists: bool) -> list[str]:
    """Return the command that writes every block. Only `reads` leaves stamps."""
    if "reads" in tools:
        overwrite = ["--overwrite"] if exists else []
        return [tools["reads"], "--fill", *overwrite, f"--size={size}", path]
    if "fio" in tools and exists:
        sizes = ["--bsrange=4k-1m" if size % MIB else "--bs=1m", f"--size={size}"]
        return _fio(tools, path, "--rw=write", "--end_fsync=1", *sizes)
    dd = ["dd", "if=/dev/urandom", f"of={path}", "bs=1M", f"count={size}", "status=none"]
    return [*dd, "iflag=fullblock,count_bytes", "conv=fsync,nocreat" if exists else "conv=fsync"]


def fill(host: Host, name: str, drive: Drive, size: int, tools: dict[str, str]) -> Filling:
    """Write a claimed drive's first bytes."""
    size = min(drive.size, -(-size // MIB) * MIB)
    remember(host, drive, Filling())
    with progress.step(f"Filling {format_capacity(size)} of {host.name}: {name}"):
        command = write_command(drive.path, size, tools, exists=True)
        host.run(command, root=True, timeout=deadline(size))
    remember(host, drive, done := Filling(size, stamped="reads" in tools))
    return done


def precondition(host: Host, name: str, drive: Drive, tools: dict[str, str]) -> Filling:
    """Write a claimed drive twice over, and then at random until its speed has settled."""
    for _ in range(2):
        filling = replace(fill(host, name, drive, drive.size, tools), stamped=False)
    remember(host, drive, filling)
    rates: list[float] = []
    # A round is a minute, or the drive's size if that is written sooner.
    options = ("--rw=randwrite", "--bs=4k", "--norandommap=1", "--runtime=60")
    while not is_steady(rates):
        if len(rates) == _MOST_ROUNDS:
            raise CommandError(
                f"its write speed had not settled after {_MOST_ROUNDS} rounds",
                "Run again, or leave precondition out.",
                place=f"{host.name}: {name}",
            )
        with progress.step(f"Preconditioning {host.name}: {name}, round {len(rates) + 1}"):
            command = _fio(tools, drive.path, *options, f"--randseed={len(rates) + 1}")
            report = host.run(command, root=True, timeout=600)
        rates.append(reports.parse(report).metrics["write_iops"] or 0.0)
    remember(host, drive, done := replace(filling, steady=True))
    return done


def is_steady(rates: list[float]) -> bool:
    if len(last := rates[-_WINDOW:]) < _WINDOW:
        return False
    mean, slope = statistics.fmean(last), statistics.linear_regression(range(_WINDOW), last).slope
    return max(last) - min(last) <= _RANGE * mean and abs(slope) * (_WINDOW - 1) <= _DRIFT * mean


def _fio(tools: dict[str, str], path: str, *options: str) -> list[str]:
    target = ["--filename=" + path.replace(":", r"\:"), "--allow_file_create=0", "--direct=1"]
    engine = ["--ioengine=libaio", "--iodepth=32", "--refill_buffers=1"]
    return [tools["fio"], "--output-format=json", "--name=fill", *target, *engine, *options]
