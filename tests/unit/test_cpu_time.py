"""Busy time, and the windows and hosts for which it cannot be told."""

import re
import shlex
import subprocess
from dataclasses import replace

import pytest
from made_up import make

from hitchhike.collectors import Sample, cpu, diskstats
from hitchhike.model.trial import Measurement
from hitchhike.results import cells, tables
from hitchhike.runner import other_work, outside
from hitchhike.runner.window import TIMED, metrics, notes

TICK = 10**7


def sample(before, after, seconds=10):
    return Sample(before, after, seconds, None, (), False)


def sampled(cpus, ticks, date=10 * 10**9):
    names = "".join(f"cpu{number} 0\n" for number in range(cpus))
    before = f"{names}date=5\ncpu  0 0 0 0 0 0 0 0\nuptime 7.00\n"
    return outside.window(sample(before, f"date={5 + date}\ncpu  {ticks}\nuptime 17.00\n"))


def test_interrupts_that_are_in_no_column_are_busy_time():
    window = sampled(2, "200 0 800 450 50 0 20 0")
    assert metrics(Measurement({}, window), TIMED)["cpu_cores"] == 1.5
    assert "hitchhike" not in window  # This kernel has no counters, and the clock is none.


def test_the_clocks_hundredths_are_not_multiplied_by_the_cpus():
    window = sampled(200, "0 0 1000 199180 0 0 0 0", date=10_009_000_000)
    assert window["busy_ns"] == 10**10


def test_a_date_that_was_set_meanwhile_does_not_stretch_the_window():
    assert sampled(1, "0 0 0 1000 0 0 0 0", date=3600 * 10**9)["elapsed_ns"] == 10**10


@pytest.mark.parametrize(
    ("elapsed", "busy", "resolution", "expected", "why"),
    [
        (50, 25, TICK, (0.5, 200), None),
        (49, 25, TICK, (None, None), "too short"),
        (100, 2, TICK, (0.02, None), "iops_per_core is empty"),
        (100, 0, TICK, (0, None), "iops_per_core is empty"),
        (4, 1, 1, (0.25, 400), None),
    ],
)
def test_too_few_ticks_give_no_figure_and_a_reason(elapsed, busy, resolution, expected, why):
    window = {"elapsed_ns": elapsed * TICK, "busy_ns": busy * TICK}
    measured = Measurement({"iops": 100}, window | {"busy_resolution_ns": resolution})
    found = metrics(measured, TIMED)
    assert (found["cpu_cores"], found["iops_per_core"]) == expected
    assert [why in note for note in notes(measured)] == ([True] if why else [])


def test_the_cpu_collector_leaves_empty_what_the_kernel_does_not_time():
    def stat(irq):
        return f"cpu  100 0 300 500 0 {irq} 100 0\ncpu0 100 0 300 500 0 {irq} 100 0\n"

    timed, sampled = (sample("cpu  0\ncpu0 0\n", stat(irq)) for irq in (50, 0))
    assert cpu.metrics(timed)["cpu_irq_cores"] == 0.15 and not cpu.notes(timed)
    assert cpu.metrics(sampled) == cpu.metrics(timed) | {"cpu_irq_cores": None}
    assert "CONFIG_IRQ_TIME_ACCOUNTING" in cpu.notes(sampled)[0]
    short = replace(timed, seconds=0.49)
    assert cpu.metrics(short) == dict.fromkeys(cpu.METRICS) and cpu.notes(short)


def test_other_drives_count_only_for_a_program_that_names_no_storage():
    before, after = (f"259 0 nvme3n1 {n} 0 0 0 0 0 0 0 0 0 0\n" for n in (0, 70))
    assert diskstats.metrics(sample(before, after))["disk_read_iops"] is None
    assert diskstats.metrics(replace(sample(before, after), any_drive=True))["disk_read_iops"] == 7


def test_a_programs_own_count_goes_before_the_block_layers():
    measured = Measurement({}, {"reads": 70, "writes": 0}, ios=5000)
    assert metrics(measured, TIMED)["ios_done"] == 5000


SHELL = 30
HOST = {1: ("systemd", 0), 20: ("sshd", 1), SHELL: ("sh", 20), 40: ("a (b) c", 1)}


def census(seconds, times=None, born=None, *, user=0, kernel=True):
    """`times` has own and reaped ticks by pid, and `born` more processes: name, parent and tick."""
    lines = [f"{seconds}", f"cpu  {user} 0 0 0 0 0 0 0"]
    table = {pid: (*entry, 0) for pid, entry in HOST.items()} | (born or {})
    for pid, (name, parent, start) in (table | ({2: ("kthreadd", 0, 0)} if kernel else {})).items():
        own, reaped = (times or {}).get(pid, (0, 0))
        flags = 0x208040 if pid == 2 else 0x400100
        fields = f"{parent} 1 1 0 -1 {flags} 0 0 0 0 0 {own} {reaped} 0 20 0 1 0 {start} 9 9"
        lines.append(f"{pid} ({name}) S {fields}")
    return other_work.parse("\n".join(lines))


def note(after, *, busy=1, adopt=None, before=None):
    others = other_work.between(before or census(100), after, {SHELL}, adopt)
    return (said := others.note(busy)) and f"{others.cores:.2f} cores: {said}"


@pytest.mark.parametrize(
    ("times", "words"),
    [
        ({SHELL: (5, 1000), 20: (200, 0), 2: (900, 0)}, None),
        ({40: (1000, 0)}, "1.00 cores"),
        ({40: (1000, 0)}, "busy with other work, most of it under a (b) c"),
        ({40: (0, 500)}, "0.50 cores"),
        ({20: (0, 500)}, "under sshd"),
        ({1: (0, 500)}, "under systemd"),
        ({40: (50, 0)}, None),
        ({40: (51, 0)}, "0.05 cores"),
    ],
)
def test_others_are_neither_our_children_nor_the_kernel(times, words):
    found = note(census(110, times))
    assert words in found if words else found is None


def test_what_is_tolerated_follows_the_trials_own_load():
    after = census(110, {40: (30, 0)})
    assert note(after, busy=0.05) and not note(after, busy=1)
    assert not note(census(110, {40: (20, 0)}), busy=0.03)
    assert not note(census(100.5, {40: (3, 0)}), busy=0.1)


def test_a_process_that_ends_brings_only_its_last_ticks():
    before = census(100, {50: (9000, 0)}, {50: ("cc1", 40, 0)})
    assert note(census(110, {40: (0, 9010)}), before=before) is None


@pytest.mark.parametrize("adopt", [None, 99.5])
def test_one_that_ends_unwaited_for_hides_no_other(adopt):
    before = census(100, {50: (9000, 0)}, {50: ("old", 40, 0)})
    assert "1.00 cores" in note(census(110, {40: (1000, 0)}), before=before, adopt=adopt)


def test_a_table_says_once_that_the_host_was_busy(tmp_path):
    def measure(_, repeat):
        others = other_work.between(census(100), census(110, {40: (repeat * 500, 0)}), {SHELL})
        return {"iops": 5, "other_work_cores": others.cores, "record": {"notes": [others.note(1)]}}

    results = cells.gather(
        make(tmp_path / "run", [{"engine": "libaio"}], measure, metrics=["iops"])
    )
    (said,) = tables.summary(results).notes
    assert "busy with other work" in said
    (more,) = tables.others(results)
    assert more.headings[-1] == "other work\ncores" and more.lines[0][-1].startswith("1 ±")


def test_a_server_is_the_trials_only_if_the_trial_started_it():
    def after(tick):
        return census(110, {51: (1000, 0)}, {50: ("db", 1, tick), 51: ("worker", 50, 10500)})

    assert note(after(9950), adopt=99.5) is None
    assert "worker" in note(after(9949), adopt=99.5) and "worker" in note(after(9950))


def test_in_a_container_hidden_work_shows_in_the_hosts_user_time():
    def hidden(user):
        after = census(110, {SHELL: (0, 300)}, user=user, kernel=False)
        return note(after, before=census(100, kernel=False))

    assert hidden(300) is None and re.fullmatch("1.00 cores: .* other work", hidden(1300))


def test_this_machines_processes_are_read_by_a_plain_shell(tmp_path):
    odd = tmp_path / "a) S 1 \\n"
    odd.symlink_to("/bin/sh")
    line = f"{other_work._LINE}; echo $$ >&2"
    done = subprocess.run(["sh", "-c", shlex.join([str(odd), "-c", line])], capture_output=True)
    found = other_work.parse(done.stdout.decode(errors="replace"))
    assert found.processes[int(done.stderr)].name == odd.name
    assert len(list(found.lineage(int(done.stderr)))) > 1
