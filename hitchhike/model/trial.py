"""What flows between the layers, from a plan to the record of a trial."""

from dataclasses import dataclass, field
from typing import Any, Literal

Cell = dict[str, Any]
"""Every parameter of a workload, in bytes and seconds. One that does not apply is None."""

Status = Literal["ok", "failed", "skipped"]


@dataclass(frozen=True)
class Plan:
    """An experiment with its matrix expanded."""

    name: str
    workload: str
    repeat: int
    cells: list[Cell]
    axes: list[str]
    """The parameters that the experiment varies."""
    baselines: list[int | None]
    """For each cell, the index of the cell that it is compared with."""
    counted: bool = False
    """Whether trials count instructions instead of measuring time."""

    @property
    def trials(self) -> int:
        return len(self.cells) * self.repeat


@dataclass(frozen=True)
class Storage:
    """What a trial reads: a drive, a file on a drive that we format, or a file in a directory."""

    device: str | None
    directory: str | None
    filesystem: str
    size: int | None
    writes: bool
    """Whether the workload itself writes."""
    random: bool

    @property
    def destructive(self) -> bool:
        return self.writes or self.filesystem != "none"


@dataclass(frozen=True)
class Needs:
    """What a workload asks of a host for one cell. The runner provides it."""

    storage: Storage
    tool: str
    block_size: int
    seconds: float
    """About how long the trial runs."""
    timed: bool = True
    """Whether a clock ends the trial. If a count does, `seconds` is only a guess."""
    any_build: bool = False
    """Whether a distribution's build of the tool will do."""
    series: bool = False
    """Whether the kernel must have the Hitchhike series."""
    auto_merge: bool = False
    poll_queues: bool = False


@dataclass(frozen=True)
class Site:
    """Where the runner has put what a trial needs."""

    tool: str
    path: str
    size: int
    stamped: bool
    """Whether each 8-byte word at `path` holds its own offset."""
    seed: int


@dataclass(frozen=True)
class Output:
    """What a command left behind."""

    exit_code: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Measurement:
    """What a workload read from its output."""

    metrics: dict[str, float | None]
    window: dict[str, Any] | None = None
    """The host's counters over the measured window, if the tool reports them."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    """The outcome of one trial: a line of the journal."""

    host: str
    cell: int
    repeat: int
    status: Status
    emulated: bool
    reason: str | None = None
    filled: bool | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
