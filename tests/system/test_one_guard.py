"""Every way of writing to a drive passes the guard. test_drive_guards.py has the NVMe drives."""

import json
import os
import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from loops import Loops, sh

from hitchhike.hosts import inventory, records
from hitchhike.hosts import usage as usages
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import DeviceSpec
from hitchhike.model.errors import HostError, RefusedError
from hitchhike.model.units import MIB
from hitchhike.operations.detached import start
from hitchhike.operations.reproduce import Choice, preparation, testbed
from hitchhike.operations.run import Request, prepared
from hitchhike.operations.where import Where
from hitchhike.runner.storage import Target

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a loop device takes root")

SUPERBLOCKS = Path(__file__).parents[1] / "data/superblocks"
MODULE = """
from pydantic import BaseModel
from hitchhike.workloads import Measurement, Needs, Storage

class Params(BaseModel):
    disk: str = "/dev/null"

def needs(cell):
    return Needs(Storage(%s))

def command(cell, site):
    return ["dd", "if=/dev/urandom", "count=1", "conv=fsync", f"of=%s"]

def parse(cell, output):
    return Measurement({"code": output.exit_code})
"""
MODULES = {
    "storage.py": ("('ssd0',), fill='never'", "{site.path}"),
    "dataset.py": ("('ssd0',), writes=False, dataset='mine'", "{site.path}"),
    "parameter.py": ("", "{cell['disk']}"),
    "literal.py": ("", "DRIVE"),
    "reader.py": ("('ssd0',), writes=False", "/dev/null"),
}
SMALL = "engine: psync, depth: 1, ios: 16, size: 1MiB"
WRITE = f"params: {{{SMALL}, rw: write, fill: false}}"
DD = "dd if=/dev/urandom count=1 conv=fsync"
WAYS = {
    "precondition": ("fio", f"params: {{{SMALL}, precondition: true}}"),
    "mkfs": ("reads", f"params: {{{SMALL}, filesystem: ext4}}"),
    "volume": ("reads", f"params: {{{SMALL}, volume: linear, fill: false}}"),
    "fio write": ("fio", WRITE),
    "fio trim": ("fio", f"params: {{{SMALL}, rw: trim, fill: false}}"),
    "fio verify": ("fio", f"params: {{{SMALL}, fill: false, fio: {{verify_pattern: 7}}}}"),
    "fio option": ("fio", f"params: {{{SMALL}, directory: ., fio: {{verify_pattern: DRIVE}}}}"),
    "device by path": ("fio", f"params: {{{SMALL}, rw: write, fill: false, device: DRIVE}}"),
    "btree": ("btree", "params: {records: 100}"),
    "graph": ("graph", "params: {graph: rmat4}"),
    "rocksdb": ("rocksdb", "params: {records: 100}"),
    "{device}": ("command", f"command: {{run: '{DD} of={{device}}'}}\nparams: {{fill: false}}"),
    "parameter": ("command", f"command: {{run: '{DD} {{x}}'}}\nmatrix: {{x: [of=DRIVE]}}"),
    "link": ("command", f"command: {{run: '{DD} of={{x}}'}}\nparams: {{x: 'FOLDER/a link'}}"),
    "run": ("command", f"command: {{run: '{DD} of=DRIVE'}}"),
    "setup": ("command", f"command: {{run: 'true', setup: '{DD} >DRIVE'}}"),
    "cleanup": ("command", f"command: {{run: 'true', cleanup: '{DD} of=DRIVE'}}"),
    "build": ("command", f"command: {{run: 'true', build: '{DD} of=DRIVE # FOLDER'}}"),
    "reads --fill": ("command", "command: {run: 'FOLDER/bin/reads --fill --overwrite DRIVE'}"),
    "module": ("./storage.py", ""),
    "module's dataset": ("./dataset.py", ""),
    "module's parameter": ("./parameter.py", "params: {disk: DRIVE}"),
    "module's literal": ("./literal.py", ""),
}
FILL = ("reads", f"params: {{{SMALL}}}")
USERS_OWN = [
    name for name, (workload, _) in WAYS.items() if workload == "command" or "." in workload
]


def yes(_warning, _word):
    return True


@pytest.fixture
def loops(tmp_path):
    made = Loops(tmp_path)
    with made.stack:
        yield made


@pytest.fixture
def drive(loops):
    return loops.new()


@pytest.fixture
def listing(apps_prefix, monkeypatch, tmp_path):
    """Gives `--local` these devices, and a folder of its own for what it remembers of them."""
    monkeypatch.setattr(records, "_FOLDER", tmp_path / "records")
    monkeypatch.setenv("HITCHHIKE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "bin").mkdir()
    (tmp_path / "share").symlink_to(apps_prefix / "share")  # Or a run would build its own tools.
    for name in ("fio", "reads"):
        (tmp_path / "bin" / name).symlink_to(apps_prefix / "bin" / name)
    for name in ("btree", "graph", "rocksdb"):  # No test here lets these get as far as to run.
        (tmp_path / "bin" / name).symlink_to("/bin/false")

    def choose(erase=(), keep=()):
        devices = {f"ssd{n}": DeviceSpec(path, True) for n, path in enumerate(erase)}
        devices |= {f"ssd{n}": DeviceSpec(path) for n, path in enumerate(keep, len(erase))}
        spec = replace(inventory.LOCALHOST, prefix=str(tmp_path), devices=devices)
        monkeypatch.setattr(inventory, "LOCALHOST", spec)

    return choose


@pytest.fixture
def written(drive, experiment, tmp_path):
    """Writes an experiment for the drive."""
    (tmp_path / "a link").symlink_to(drive)
    for name, parts in MODULES.items():
        (tmp_path / name).write_text((MODULE % parts).replace("DRIVE", drive))

    def write(workload, text):
        return experiment(text.replace("DRIVE", drive).replace("FOLDER", str(tmp_path)), workload)

    return write


@pytest.fixture
def prepare(listing, tmp_path, written):
    numbers = count()

    def begin(workload="fio", text=WRITE, out=None, resume=False, confirm=None):
        request = Request(
            written(workload, text), out or tmp_path / f"out{next(numbers)}", resume=resume
        )
        return prepared(request, Where(local=True, confirm=confirm))

    return begin


@pytest.fixture
def run(prepare):
    def go(*experiment, **flags):
        with prepare(*experiment, **flags) as ready:
            return ready.run().records

    return go


@pytest.fixture
def refused(drive, loops, run):
    def check(words, *experiment, confirm=yes, **flags):
        before = loops.contents(drive)
        with pytest.raises(RefusedError, match=words):
            run(*experiment, confirm=confirm, **flags)
        assert loops.contents(drive) == before

    return check


@pytest.mark.parametrize("way", WAYS)
def test_no_way_writes_to_a_drive_that_is_kept(drive, listing, refused, way):
    listing(keep=[drive])
    refused("lacks `erase: true`", *WAYS[way])


# This machine may have no device mapper, and then skips a volume's cells. The lab has one.
@pytest.mark.parametrize("way", ["fill", *(way for way in WAYS if way != "volume")])
def test_each_way_is_checked_again_right_before_it_writes(drive, listing, loops, prepare, way):
    listing(erase=[drive])
    with prepare(*WAYS.get(way, FILL)) as ready:
        loops.attach(drive)
        before = loops.contents(drive)
        (record,) = ready.run().records
    assert record.status == "failed" and "backs the loop device" in record.reason
    assert loops.contents(drive) == before


@pytest.mark.parametrize("way", USERS_OWN)
def test_a_program_may_write_to_a_drive_that_may_be_erased(drive, listing, loops, run, way):
    listing(erase=[drive])
    before = loops.contents(drive)
    assert [record.status for record in run(*WAYS[way])] == ["ok"]
    assert loops.contents(drive) != before


def test_a_module_that_says_that_it_only_reads_needs_no_erase(drive, listing, run):
    listing(keep=[drive])
    assert run("./reader.py", "params: {disk: DRIVE}")[0].status == "ok"


def test_a_link_that_an_earlier_trial_made_is_followed(drive, listing, loops, run, tmp_path):
    listing(keep=[drive])
    (tmp_path / "name").write_text(drive)
    before = loops.contents(drive)
    lines = f"run: '{DD} of=x', cleanup: 'ln -sf $(cat FOLDER/name) x'"
    first, second = run("command", f"repeat: 2\ncommand: {{{lines}}}")
    assert first.status == "ok" and "lacks `erase: true`" in second.reason
    assert loops.contents(drive) == before


def test_a_name_that_the_shell_computes_stands_for_all_that_it_may_be(drive, listing, refused):
    listing()
    refused("may be any of", "command", f"command: {{run: '{DD} of=DRIVE$nothing'}}")


def test_a_pattern_within_a_folder_of_the_programs_names_no_drive(listing, run):
    listing()
    line = 'for f in "$PWD"/*/* */* dev/*; do :; done >/dev/null'
    assert run("command", f"command: {{run: '{line}'}}")[0].status == "ok"


def test_a_program_may_make_and_use_partitions_of_its_drive(drive, listing, run):
    listing(erase=[drive])
    setup = "delpart DRIVE 1 || true; addpart DRIVE 1 2048 $((2048 * {repeat}))"
    text = f"repeat: 3\ncommand: {{setup: '{setup}', run: '{DD} of=DRIVEp1 conv=nocreat'}}"
    assert [record.status for record in run("command", text)] == ["ok"] * 3


def test_signatures_are_wiped_only_past_the_guard(drive, listing, loops, prepare):
    sh(f"mkfs.ext4 -q -L old {drive}")
    listing(erase=[drive])
    with prepare(confirm=yes) as ready:
        sh(f"mkfs.ext4 -qF -L old {drive}")  # Another, however alike.
        assert "it now holds ext4 'old'" in ready.run().records[0].reason
    assert "ext4" in sh(f"wipefs {drive}")


def test_a_named_drive_keeps_its_file_system_for_the_program(drive, listing, refused, run):
    sh(f"mkfs.ext4 -q -L mine {drive}")
    listing(erase=[drive])
    reading = ("command", "command: {run: 'e2label DRIVE | grep mine'}")
    refused("holds ext4 'mine'", *reading, confirm=None)
    assert run(*reading, confirm=yes)[0].status == "ok"


def test_reproduce_and_a_detached_run_are_refused_alike(listing, loops, tmp_path, written):
    listing(erase=[large := loops.new(64 * MIB)], keep=[large])
    with pytest.raises(RefusedError, match="with it ssd1"):
        start.start(
            [Request(written("fio", WRITE), tmp_path / "out")], Where(local=True, confirm=yes)
        )
    with pytest.raises(RefusedError, match="with it ssd1"):
        hosts = Where(local=True, confirm=yes)
        preparation.prepare(hosts, Choice(figures=["15"], quick=True), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_erase_false_wins_under_any_name(drive, listing, loops, refused, run, tmp_path):
    first, second = loops.partitions(drive)
    twin = loops.attach(loops.files[drive])
    for erase, keep in (
        (drive, tmp_path / "a link"),
        (drive, first),
        (first, drive),
        (first, twin),
    ):
        listing(erase=[erase], keep=[str(keep)])
        refused("with it ssd1, which has `erase: false`")
    before = loops.contents(drive)
    (record,) = run(*FILL)
    assert not record.filled and "ssd1" in record.notes[0] and loops.contents(drive) == before
    listing(erase=[first], keep=[second, "ABSENT"])
    assert run()[0].status == "ok"


@pytest.mark.parametrize("limit", [None, "one"])
def test_erase_false_wins_over_another_name_of_the_host(drive, limit, listing, tmp_path, written):
    hosts = {
        name: {"hitchhike_devices": {"ssd0": {"id": drive, "erase": name == "one"}}}
        for name in ("one", "two")
    }
    file = tmp_path / "hosts.json"
    file.write_text(json.dumps({"all": {"hosts": hosts, "vars": {"ansible_connection": "local"}}}))
    run = prepared(Request(written(*WAYS["run"]), tmp_path / "out"), Where(file, limit=limit))
    with pytest.raises(RefusedError, match="with it ssd0 of the host two"), run:
        pass
    with testbed.surveyed(Where(file, limit=limit), ["ssd0"]) as found:
        guard = next(guard for host, guard in found.connected.items() if host.name == "one")
        assert guard.terms.kept == {drive: "ssd0 of the host two"}


def test_a_partition_that_may_be_erased_does_not_open_its_disk(drive, listing, loops, refused):
    listing(erase=loops.partitions(drive))
    refused("lacks `erase: true`", *WAYS["run"])


def test_a_mix_of_reads_and_writes_is_filled_once_and_trims_each_time(capfd, drive, listing, run):
    listing(erase=[drive])
    # The trims' first trial finds the drive filled.
    for params in ("rw: randrw, fio: {rwmixread: 70, fsync: 4}", "rw: trim"):
        run("fio", f"repeat: 2\nparams: {{{SMALL}, {params}}}")
        assert capfd.readouterr().err.count("Filling") == 1


def test_a_file_system_is_ours_by_our_record_until_someone_uses_it(
    drive, listing, refused, run, tmp_path
):
    listing(erase=[drive])
    sh(f"mkfs.ext4 -q -L hitchhike {drive}")
    refused("holds ext4 'hitchhike'", *FILL, confirm=None)
    assert run(*WAYS["mkfs"], confirm=yes)[0].status == "ok"
    assert run(*WAYS["mkfs"])[0].status == "ok"
    sh(f"unshare -m sh -c 'mount {drive} {tmp_path}/bin && touch {tmp_path}/bin/thesis'")
    refused("holds ext4 'hitchhike'", *FILL, confirm=None)


@pytest.mark.parametrize("cut_off", [False, True])
def test_so_is_one_that_an_interrupted_run_left(
    cut_off, drive, listing, monkeypatch, prepare, refused, tmp_path
):
    def interrupt(target):
        if cut_off:  # The host then cleans up by itself.
            with pytest.raises(HostError):
                target._host._shell(True).evaluate("exit")
        raise KeyboardInterrupt

    listing(erase=[drive])
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Target, "settle", interrupt)
        with prepare(*WAYS["mkfs"]) as ready:
            ready.run()
    with prepare(*FILL):
        pass
    sh(f"unshare -m sh -c 'mount {drive} {tmp_path}/bin && touch {tmp_path}/bin/thesis'")
    refused("holds ext4 'hitchhike'", *FILL, confirm=None)


def test_a_resumed_run_refuses_another_drive_under_the_same_name(
    drive, listing, loops, refused, run, tmp_path
):
    listing(erase=[drive, spare := loops.new()])
    (tmp_path / "x").symlink_to(spare)
    failing = ("command", f"command: {{run: '{DD} of=FOLDER/x; false'}}")
    run(*failing, out=tmp_path / "out")
    sh(f"ln -sf {drive} {tmp_path}/x")
    refused("identity was", *failing, out=tmp_path / "out", resume=True)


def test_a_name_keeps_its_drive_for_the_whole_run(drive, listing, loops, prepare, tmp_path):
    (tmp_path / "x").symlink_to(loops.new())
    listing(erase=[str(tmp_path / "x")])
    before = loops.contents(drive)
    with prepare() as ready:
        sh(f"ln -sf {drive} {tmp_path}/x")
        assert "now another drive" in ready.run().records[0].reason
    assert loops.contents(drive) == before


MAP = "import ctypes, os, sys; c = ctypes.CDLL(None); f = os.open(sys.argv[1], os.O_RDWR); "
MAP += "c.mmap(None, 4096, 3, 1, f, ctypes.c_long(0)); os.close(f)\n"
MAP += "print(flush=True); os.read(0, 1)"
MOUNT = "mkfs.ext4 -q %s; exec unshare -m sh -ec 'mount %s FOLDER/bin; echo; read -r _'"
HOLDS = {
    "exec 3<>DRIVE": "DRIVE is open in process",
    "exec 3<DRIVEp1": "DRIVEp1 is open in process",
    "exec 3<>TWIN": "TWIN, which is the same storage, is open",
    "exec 3<>FILE": "the file behind DRIVE is open",
    "cp -a DRIVE FOLDER/node; exec 3<>FOLDER/node; rm FOLDER/node": "DRIVE is open in process",
    f"exec {sys.executable} -c {shlex.quote(MAP)} DRIVE": "DRIVE is open in process",
    MOUNT % ("DRIVEp2", "DRIVEp2"): "DRIVEp2 is mounted in another namespace",
    MOUNT % ("TWIN", "TWIN"): "TWIN is mounted in another namespace",
    f"dd if={SUPERBLOCKS}/btrfs-of-two.bin of=DRIVE bs=64k seek=1": "one of 2 drives of a btrfs",
}


@pytest.fixture
def uses():
    with connect(inventory.LOCALHOST) as host:
        yield lambda path: "; ".join(usages.usage(host, host.resolve(path)).uses)


@pytest.mark.parametrize("line", HOLDS, ids=map(str, range(len(HOLDS))))
def test_a_drive_in_use_is_seen_however_it_is_held(
    drive, line, listing, loops, monkeypatch, tmp_path, uses
):
    def placed(text):
        for word, value in places.items():
            text = text.replace(word, str(value))
        return text

    loops.partitions(drive)
    file = loops.files[drive]
    places = {"DRIVE": drive, "TWIN": loops.attach(file), "FILE": file, "FOLDER": tmp_path}
    assert not uses(drive)
    loops.hold(placed(line))
    monkeypatch.setattr(usages, "_PAUSES", (0,))
    assert placed(HOLDS[line]) in uses(drive)


def test_a_partition_is_in_use_with_its_disk_and_not_with_its_neighbour(
    drive, listing, loops, monkeypatch, tmp_path, uses
):
    first, second = loops.partitions(drive)
    loops.hold((MOUNT % (second, second)).replace("FOLDER", str(tmp_path)))
    assert not uses(first)
    loops.hold(f"exec 3<>{drive}")
    monkeypatch.setattr(usages, "_PAUSES", (0,))
    assert "is open in process" in uses(first)


def test_a_brief_probe_and_a_lone_btrfs_are_no_use(drive, loops, monkeypatch, uses):
    sh(f"dd if={SUPERBLOCKS}/btrfs-alone.bin of={drive} bs=64k seek=1 status=none")
    probe = loops.hold(f"exec 3<{drive}")
    monkeypatch.setattr(usages.time, "sleep", lambda _: probe.stdin.closed or probe.communicate())
    assert not uses(drive) and probe.returncode is not None


@pytest.mark.parametrize("program", ["wipefs", "find", "perl"])
def test_a_drive_that_cannot_be_inspected_is_refused(
    drive, listing, monkeypatch, program, refused, tmp_path
):
    (tmp_path / "bin" / program).symlink_to("/bin/false")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    listing(erase=[drive])
    refused("cannot be inspected")


def test_an_xfs_of_ours_is_known_again(listing, loops, run):
    listing(erase=[loops.new(320 * MIB)])
    for _ in range(2):
        assert run("reads", f"params: {{{SMALL}, filesystem: xfs}}")[0].status == "ok"


def test_plan_names_the_drive_behind_a_link(cli, written, tmp_path):
    plan = json.loads(cli("plan", written(*WAYS["link"]), "--format=json").stdout)
    assert plan["overwrites"] == [f"{tmp_path}/a link"]


def test_a_drive_is_unmounted_though_a_server_is_slow_to_end(drive, listing, experiment, tmp_path):
    listing(erase=[drive])
    text = """
        command:
          setup: cd {directory}; mkfifo stop; (read -r _ < stop; sleep 1) &
          run: 'true'
          cleanup: echo > {directory}/stop
        params: {filesystem: ext4}
    """
    with prepared(
        Request(experiment(text, "command"), tmp_path / "out"), Where(local=True)
    ) as ready:
        assert [record.status for record in ready.run().records] == ["ok"]
    assert drive not in sh("findmnt -rno SOURCE").split()
