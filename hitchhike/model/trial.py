"""What passes between a workload and the runner, from its needs to the record of a trial."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hitchhike.model.histogram import Histogram
from hitchhike.model.timeline import Timeline

if TYPE_CHECKING:
    from hitchhike.model.drive_models import Model

Cell = dict[str, Any]
"""Every parameter of a workload, in bytes and seconds. One that does not apply is None."""

Status = Literal["ok", "failed", "skipped"]

OUTCOME = ("host", "repeat", "status", "reason", "emulated", "filled", "notes", "run", "traced")
"""The columns that no parameter or metric may be named for."""

DRIVE_SETTINGS = (
    *("scheduler", "nomerges", "nr_requests", "rq_affinity", "iostats"),
    *("max_sectors_kb", "wbt_lat_usec"),
)
"""The parameters that set the files of these names in a drive's queue."""
HOST_SETTINGS = (*DRIVE_SETTINGS, "governor", "smt")

FIO_JOBS = "fio_jobs"
"""The column with what a job file or a trace says besides. It never tells two cells apart."""
_CHOSEN_WHEN_NONE = ("rate", "job", "trace")

SET_UP_FAILED = "set-up failed: "
"""What comes before the reason for which a trial never began."""
SEE_OUTPUT = "\n  Its output is in "
"""What leads from the reason for a failure to the trial's folder."""


def applies(cell: Cell, name: str) -> bool:
    """Return whether a parameter applies. In fio and reads, to have no `rate` is a choice too."""
    if cell.get(name) is not None:
        return True
    # A user's workload may have one of these names, which means what the user likes.
    return name in _CHOSEN_WHEN_NONE and {name, "read_share", "merge"} <= cell.keys()


class Trial(NamedTuple):
    cell: int
    """Its index in the plan."""
    repeat: int
    """From 1."""


@dataclass(frozen=True)
class Storage:
    """What a trial works on: drives, file systems that we make on them, or a scratch folder.

    Cells with equal storage share one set-up.
    """

    devices: tuple[str, ...] = ()
    directory: str | None = None
    filesystem: str = "none"
    size: int | None = None
    """Of the range or the file. With `dataset`, the room that it takes, if that is known."""
    writes: bool = True
    """Whether the workload itself may write. Only with False does it get drives unguarded."""
    random: bool = True
    dataset: str | None = None
    """Names the data that the workload makes itself. It then gets empty folders, and no fill."""
    uploads: tuple[str, ...] = ()
    """Absolute glob patterns of files to copy into the first folder: from the controller if the
    first pattern matches there, and else from the host."""
    trims: bool = False
    """Whether its writes may leave blocks unmapped, so that the drive needs filling again."""
    fill: Literal["never", "once", "steady"] = "once"
    driver: Literal["kernel", "spdk"] = "kernel"
    volume: str | None = None
    """The kind of volume that joins the drives. The workload then sees one device of `size`."""
    extents: int | None = None
    """The fewest extents that each file may have."""
    read_only: bool = False
    """Whether the kernel is to refuse writes to the drives, for a program that we cannot trust."""

    @property
    def destructive(self) -> bool:
        """Whether the drives are taken over, whatever state they are in."""
        changes = self.writes or self.dataset is not None or self.filesystem != "none"
        moves = self.driver != "kernel" or self.volume is not None
        return bool(self.devices) and (changes or moves)

    @property
    def overwrites(self) -> tuple[str, ...]:
        """The devices whose contents are lost for certain."""
        return self.devices if self.destructive or self.fill == "steady" else ()

    @property
    def fills(self) -> tuple[str, ...]:
        """The others, which are overwritten if they may be erased and are not yet filled."""
        return self.devices if self.fill == "once" and not self.destructive else ()


class Source(NamedTuple):
    """A version of a user's program: a folder as it stands or in a commit, and patches on top."""

    path: str
    name: str = ""
    """Its name under `sources`."""
    commit: str | None = None
    patches: tuple[str, ...] = ()


class Lines(NamedTuple):
    """Regular expressions for the lines of output that open and close the measured window."""

    opens: str = ""
    closes: str = ""


@dataclass(frozen=True)
class Program:
    """A user's own program, which the runner copies to each host and builds there once."""

    source: str | None = None
    """A folder on the controller."""
    build: str | None = None
    """A line of shell, run in the copy."""
    version: Source | None = None
    """What `source` stands for, if that is not just the folder itself."""

    @property
    def origin(self) -> Source | None:
        return self.version or (Source(self.source) if self.source else None)


@dataclass(frozen=True)
class Needs:
    """What a workload asks of a host for one cell. The runner provides it, or skips the cell."""

    storage: Storage = Storage()
    tool: str | None = None
    """One of our programs (fio, reads, an application), or else one on the host's PATH."""
    program: Program | None = None
    """If given, commands run in its folder."""
    also: tuple[str, ...] = ()
    """More tools, such as a server's client. One of our libraries is named `lib/NAME.so`."""
    files: tuple[str, ...] = ()
    """Files on the controller that it reads. The run keeps them, and `Site.also` has copies."""
    leaves_files: bool = False
    """Whether it gets `Site.scratch`, whose files are then stored with the trial."""
    paced: bool = False
    """Whether it polls the clock to issue its I/O on time, so that its CPU time is no cost."""
    block_size: int = 4096
    seconds: float = 1
    """About how long the trial runs."""
    timed: bool = False
    """Whether a clock ends the trial. If not, `seconds` is only a guess."""
    predictable: bool = True
    """False if `seconds` is not even that, and must not be shown."""
    ramp: float = 0
    """The seconds at its start that are not measured."""
    window: Lines = field(default_factory=Lines)
    deadline: float | None = None
    """The seconds after which it counts as hung, if `seconds` is no guide to that."""
    any_build: bool = False
    """Whether a distribution's build of the tool will do."""
    series: bool = False
    """Whether the kernel must have the Hitchhike series."""
    auto_merge: bool | str = False
    """As the parameter of that name: off, on, or `engines.HOLD`."""
    registered: bool | None = None
    """Whether it reads into buffers that are registered with io_uring, if that is known."""
    poll_queues: bool = False
    pins_itself: bool = False
    """Whether the tool takes `Site.cpus` itself, because it would undo an outer `taskset`."""
    generic: bool = False
    """Whether it wants the raw drive's NVMe character device, in place of the block device."""
    cpus: int = 1
    """The fewest CPUs that it can run on. The lab VM is given that many."""
    memory: int = 0
    """The bytes that it takes, if that is more than a few hundred MiB."""
    lab_memory: int | None = None
    """The bytes that the lab VM is to have, no more and no fewer."""
    packages: tuple[str, ...] = ()
    """Debian's, for the host or the lab's root."""
    lab_packages: tuple[str, ...] = ()
    """For the lab's root alone, since on a server they would start a service."""
    skip: str | None = None
    """Why no host can run this cell."""

    # The rest comes from the parameters that every workload has.
    kernel: str | None = None
    iommu: str | None = None
    model: "Model | None" = None
    """Of the lab's drives and CPU, if time is to be modelled."""
    hold_us: int | None = None
    premap: bool | None = None
    settings: tuple[tuple[str, str], ...] = ()
    """Of the drives and the CPUs, by the parameters' names."""
    pin: str | None = None
    """The CPUs to run on, or `auto` for `threads` of them near the drive."""
    threads: int = 1
    traced: bool = False
    runs: int = 1
    """How often a trial runs its command: once for each tracer, if it is traced."""

    @property
    def tools(self) -> tuple[str, ...]:
        return (self.tool, *self.also) if self.tool else self.also


@dataclass(frozen=True)
class Site:
    """Where the runner has put what a trial needs. Commands run in the first folder, if any."""

    tool: str
    paths: tuple[str, ...]
    """One for each device: the drive, the file, or for a dataset on a file system, the folder."""
    size: int
    stamped: bool
    """Whether each 8-byte word of the drives or files holds its own offset."""
    seed: int
    counted: bool = False
    """Whether the host's clock counts instructions."""
    also: dict[str, str] = field(default_factory=dict)
    """The path of each of `Needs.also` and `Needs.files`."""
    folder: str | None = None
    """The first folder, if the storage has any."""
    cpus: str | None = None
    """Those to run on, if the experiment chooses."""
    scratch: str | None = None
    """An empty folder, for `Needs.leaves_files` and for a distribution's build of the tool."""

    @property
    def path(self) -> str:
        return self.paths[0]


@dataclass(frozen=True)
class Output:
    """What a command left behind."""

    exit_code: int
    stdout: str
    stderr: str
    files: dict[str, str] = field(default_factory=dict)
    """Those in `Site.scratch`, by their names."""
    inside: "Output | None" = None
    """What it printed within the measured window, if it set an edge of that."""


@dataclass(frozen=True)
class Measurement:
    """What a workload read from its output."""

    metrics: dict[str, float | None]
    """Figures that rest on the clock. A counted run leaves them null."""
    window: dict[str, Any] | None = None
    """The host's counters over the measured window (apps/common/window.h), if the tool has them."""
    notes: list[str] = field(default_factory=list)
    counts: dict[str, float | None] = field(default_factory=dict)
    """Figures that mean the same under any clock."""
    operations: int | None = None
    """The workload's own operations in the window, for `instructions_per_op`."""
    ios: int | None = None
    """The reads and writes that it counted itself, for a tool that reports no window."""
    of_busy_time: tuple[str, ...] = ()
    """Those of its figures that rest on the host's busy time, and so on an idle host."""
    latencies: dict[str, Histogram] = field(default_factory=dict)
    """Each by how the names of its percentiles begin, such as `read_clat` or `lat`."""
    timeline: Timeline | None = None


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
    raw: str | None = None
    """The folder of its raw output, within the run directory."""
    iommu: str | None = None
    """The mode that the host had for the trial's drives."""
