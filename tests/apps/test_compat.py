"""`make test-compat`: other people's tests must not notice the series, merging or holding.

liburing's tests, libaio's harness and fio's verify run in four lab VMs, on the NVMe drive.
The first two are linked with our patched libraries, which they thereby test as well.
"""

import re
import shlex
import time
from dataclasses import dataclass, field

import pytest
from places import call, make_command, on_drive

from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm

pytestmark = pytest.mark.slow

KERNELS = {
    "stock": ("stock", None),
    "series": ("lab", 0),
    "merging": ("lab", 1),
    "holding": ("lab", 2),
}
OURS = list(KERNELS)[1:]
SECONDS = 300
KERNEL_TROUBLE = re.compile(r"WARNING:|BUG:|Oops|Call Trace|blocked for more|nvme.*timeout")

# liburing's tests are chosen by name. A test of these that is given a path reads that instead.
LIBURING_NAMES = re.compile(r"read|write|rw|link|poll|fixed|fsync")
LIBURING_LEFT_OUT = re.compile(r"^(xfail_|thread-)")
LIBURING_ON_RAW = [
    *("read-write", "iopoll", "iopoll-leak", "iopoll-overflow", "read-before-exit"),
    *("ringbuf-read", "sq-poll-dup", "sq-poll-share"),
]

# These race a kernel thread or time a sleep, and on a busy host sometimes lose on any kernel.
# They alone get more tries: a rare failure of any other may be a bug of ours.
RACY = {"liburing read-mshot", "liburing sqpoll-exec", "liburing sqpoll-sleep"}
RACY_TRIES = 5

# What the harness's Makefile prepares. Cases 8 and 10 want small file systems of their own.
LIBAIO_SET_UP = (
    "mkdir testdir testdir.ext2 testdir.enospc"
    " && for f in ro:400 wo:200 rw:600; do"
    " echo test > testdir/${f%:*}file && chmod ${f#*:} testdir/${f%:*}file; done"
    " && truncate -s 10M ext2.img && mkfs.ext4 -qF -b 4096 ext2.img"
    " && mount -o loop ext2.img testdir.ext2"
    " && mount -o loop -t ext4 libaio/harness/ext2-enospc.img testdir.enospc"
)

# Under emulation, 100,000 aio contexts take many minutes, and so do ten passes over most of memory.
LIBAIO_SCALED = {14: ("SIZE 768*", "SIZE 96*"), 18: ("i < 1000;", "i < 50;")}

FIO_ENGINES = {
    "libaio": "--ioengine=libaio",
    "io_uring": "--ioengine=io_uring",
    "io_uring-fixed": "--ioengine=io_uring --fixedbufs --registerfiles",
}
FIO_JOBS = {
    "4k": "--rw=randwrite --bs=4k",
    "mixed-sizes": "--rw=randwrite --bsrange=512-64k",
    "mixed-with-writes": "--rw=randrw --bs=4k --verify_backlog=128",
    "one-by-one": "--rw=randwrite --bs=4k --iodepth_batch=1 --iodepth_batch_complete=1",
}
FIO = (
    "fio --name=verify --direct=1 --size=10m --verify=crc32c --verify_fatal=1"
    " --verify_state_save=0 --iodepth=64 --iodepth_batch=16 --iodepth_batch_complete_min=16"
)


@dataclass
class Run:
    """What one kernel did. Keys name a check, with its suite first."""

    exit_codes: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    merged: dict = field(default_factory=dict)
    held: int = 0
    log: str = ""


@dataclass
class Suites:
    archive: object
    liburing: list
    libaio: list


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compat")
    call(*make_command(folder), "libraries")
    objects = folder / "objects"
    uring = sorted(
        path.stem
        for path in (objects / "liburing/test").glob("*.c")
        if LIBURING_NAMES.search(path.stem) and not LIBURING_LEFT_OUT.search(path.stem)
    )
    aio = sorted((path.stem for path in (objects / "libaio/harness/cases").glob("*.t")), key=int)
    files = [f"liburing/test/{name}.t" for name in uring]
    make = ["make", "-j2", "CC=gcc -static -s"]
    call(*make, "-C", objects / "liburing/test", "CFLAGS=-O1", *(f"{name}.t" for name in uring))
    for case, (released, scaled) in LIBAIO_SCALED.items():
        source = objects / f"libaio/harness/cases/{case}.t"
        assert released in source.read_text()
        source.write_text(source.read_text().replace(released, scaled))
    call(*make, "-C", objects / "libaio/harness", "CFLAGS=-O2 -I../src")
    files += [f"libaio/harness/cases/{name}.p" for name in aio]
    # sqpoll-exec runs exec-target.t from the current directory.
    call(*make, "-C", objects / "liburing/test", "CFLAGS=-O1", "exec-target.t")
    files += ["liburing/test/exec-target.t", "libaio/harness/ext2-enospc.img"]
    call("tar", "-cf", folder / "suites.tar", "-C", objects, *files)
    return Suites(folder / "suites.tar", uring, aio)


def fio_checks(place, filesystem):
    for engine, engine_options in FIO_ENGINES.items():
        for job, job_options in FIO_JOBS.items():
            command = f"{FIO} --filename={place.target} {engine_options} {job_options}"
            yield f"fio {engine} {job} on {filesystem}", command


def checks(host, suites):
    """Yield the name and command of each check, with the drive set up for it meanwhile."""
    with on_drive(host, "raw") as place:
        for name in LIBURING_ON_RAW:
            yield f"liburing {name} on raw", f"/root/liburing/test/{name}.t {place.target}"
        yield from fio_checks(place, "raw")

    with on_drive(host, "ext4") as place:
        inside = f"cd {place.folder} && "
        host.run(f"{inside}ln -s /root/libaio /root/liburing/test/exec-target.t .")
        for name in suites.liburing:
            yield f"liburing {name}", f"{inside}/root/liburing/test/{name}.t"
        host.run(inside + LIBAIO_SET_UP)
        for name in suites.libaio:
            yield f"libaio {name}", f"{inside}libaio/harness/cases/{name}.p"
        host.run(f"{inside}umount testdir.ext2 testdir.enospc")
        yield from fio_checks(place, "ext4")


def run_check(host, command):
    # Into a file: a child that a test leaves behind would hold a pipe open.
    limited = f"timeout -k 10 {SECONDS} sh -c {shlex.quote(command)} </dev/null >/tmp/out 2>&1"
    line = f"{limited}; code=$?; tail -n 20 /tmp/out; exit $code"
    return host.run(line, check=False, timeout=2 * SECONDS)


def run_all(label, suites):
    flavor, merging = KERNELS[label]
    run = Run()
    with vm.running(hardware.build(flavor, cpus=2)) as spec, connect(spec) as host:
        host.run("tar -xf - -C /root", data=suites.archive.read_bytes(), timeout=600)
        # syzkaller's programs count on 0x20000000 being free. On any kernel they crash in about
        # one run of 100, when a random heap lies there.
        host.write("/proc/sys/kernel/randomize_va_space", "1")
        if merging is not None:
            host.write("/proc/sys/fs/hitchhike_auto", str(merging))

        def fast_segments():
            return 0 if merging is None else host.counters()["fast_segments"]

        for name, command in checks(host, suites):
            for _ in range(RACY_TRIES if name in RACY else 1):
                before, started = fast_segments(), time.monotonic()
                output = run_check(host, command)
                run.exit_codes[name], run.outputs[name] = output.exit_code, output.stdout
                run.merged[name] = fast_segments() - before
                outcome = f"exit {output.exit_code:<4} merged {run.merged[name]:<6}"
                print(f"{label:8} {name:45} {outcome} {time.monotonic() - started:.0f} s")
                if output.exit_code == 0:
                    break
        run.held = 0 if merging is None else host.counters()["held_segments"]
        run.log = host.run(["dmesg"]).stdout
    return run


@pytest.fixture(scope="module")
def runs(suites):
    print()
    return {label: run_all(label, suites) for label in KERNELS}


def of_suite(values, suite):
    return {name: value for name, value in values.items() if name.split()[0] == suite}


@pytest.mark.parametrize("label", OURS)
@pytest.mark.parametrize("suite", ["liburing", "libaio", "fio"])
def test_outcomes_are_those_of_the_stock_kernel(runs, suite, label):
    stock, ours = runs["stock"], runs[label]
    differences = [
        f"{name}: exit {ours.exit_codes[name]}, stock {code}\n"
        f"{ours.outputs[name]}stock:\n{stock.outputs[name]}"
        for name, code in of_suite(stock.exit_codes, suite).items()
        if ours.exit_codes[name] != code
    ]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(("suite", "skipped"), [("liburing", 77), ("libaio", 3), ("fio", None)])
def test_the_checks_pass_on_the_stock_kernel(runs, suite, skipped):
    """Equal failures, or timeouts, would prove nothing."""
    stock = runs["stock"]
    codes = of_suite(stock.exit_codes, suite)
    assert not {name: stock.outputs[name] for name in codes if codes[name] not in (0, skipped)}
    assert list(codes.values()).count(0) > 0.9 * len(codes)


def test_merging_happened_only_when_switched_on(runs):
    assert not any(runs["series"].merged.values())
    assert runs["merging"].held == 0 < runs["holding"].held
    for label in ("merging", "holding"):
        merged = runs[label].merged
        for name, count in of_suite(merged, "fio").items():
            assert bool(count) == (label == "holding" or "one-by-one" not in name), (label, name)
        for name in ("read-write", "read-write on raw", "iopoll on raw"):
            assert merged[f"liburing {name}"] > 0, (label, name)


@pytest.mark.parametrize("label", OURS)
def test_the_kernel_logged_no_trouble(runs, label):
    assert not KERNEL_TROUBLE.search(runs[label].log), runs[label].log
