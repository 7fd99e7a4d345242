"""`collect: [profile]`, `show`'s diagnosis and `doctor`'s, with the real kernel and real perf."""

import pytest

import hitchhike
from hitchhike.collectors import profile
from hitchhike.hosts.host import connect
from hitchhike.hosts.inventory import LOCALHOST
from hitchhike.provision import eligibility, readiness


def test_a_counted_profile_adds_up_and_has_the_real_stacks(cli, experiment, tmp_path):
    text = """
        repeat: 1
        params: {device: ssd0, ios: 16384}
        matrix: {engine: [hitchhike-uring, io_uring-fixed]}
        include: [{engine: hitchhike-aio, bs: 64k, ios: 1024}]
        collect: [profile]
    """
    shown = cli("run", experiment(text, "reads"), "--count-instructions", "--out", "run").stdout
    trials = hitchhike.load(tmp_path / "run").set_index("engine")
    functions = hitchhike.profiles(tmp_path / "run")
    sums = functions.groupby("engine").self_per_io.sum()
    assert dict(sums) == pytest.approx(dict(trials.instructions_per_io), rel=0.02)

    stacks = hitchhike.profiles(tmp_path / "run", stacks=True).query("engine == 'io_uring-fixed'")

    def share(pattern):
        return stacks.share[stacks["stack"].str.contains(pattern)].sum()

    submitting = share(r"library_read_during;.*;do_syscall_64;.*io_submit_sqes;.*\bio_read\b")
    assert submitting > 0.3 and submitting == pytest.approx(share(r"\bio_read\b"), rel=1e-4)
    assert share(r"^\[interrupt\];.*nvme_irq") == share(r"\bnvme_irq\b") > 0.02

    assert trials.reads_per_batch["hitchhike-uring"] == 64
    assert trials.fallback_length_share["hitchhike-aio"] == 1
    assert shown.count("because") == 1 and "read 32 KiB or less" in shown


def test_any_command_is_profiled_between_the_same_edges(cli, experiment, tmp_path):
    text = """
        repeat: 1
        params: {device: ssd0}
        command: {run: "dd if={device} of=/dev/null iflag=direct bs=4k count=5000"}
        collect: [profile]
    """
    cli("run", experiment(text, "command"), "--count-instructions", "--out", "run")
    (counted,) = hitchhike.load(tmp_path / "run").instructions_per_io
    functions = hitchhike.profiles(tmp_path / "run").set_index("function")
    assert functions.self_per_io.sum() == pytest.approx(counted, rel=0.05)
    assert functions.self_per_io["[user]"] > 0 and functions.total_per_io["ksys_read"] > counted / 3


def test_perf_samples_a_local_run(cli, experiment, tmp_path):
    with connect(LOCALHOST) as host:
        if reason := profile.obstacle(host) if host.facts.is_root else "it needs root":
            pytest.skip(reason)
    text = """
        repeat: 1
        params: {directory: ., size: 4MiB, engine: psync, runtime: 1s, ramp: 200ms}
        collect: [profile]
    """
    cli("run", experiment(text, "reads"), "--local", "--out", "run")
    stacks = hitchhike.profiles(tmp_path / "run", stacks=True)
    assert set(stacks.unit) <= {"cycles", "ns"} and (stacks.share > 0).all()
    # Other tests may run beside this one, and their cost is not that of a read.
    if "the host was busy" in str(hitchhike.load(tmp_path / "run").notes[0]):
        assert stacks.self_per_io.isna().all()
    else:
        assert (stacks.self_per_io > 0).all()
    assert stacks["stack"].str.contains("^reads;.*pread.*;vfs_read").any()


def test_the_doctor_names_what_keeps_a_drive_and_its_reads_off_the_fast_path(lab):
    drive = lab.resolve("ssd1")
    assert not list(eligibility.reasons(lab, drive))
    scheduler = f"{drive.queues[0]}/scheduler"
    # Other tests have used this machine, and these reads must stand out among theirs.
    ios = 1000 + (lab.counters()["fast_segments"] + lab.counters()["fallback_segments"]) // 15
    with lab.undoing("restore the scheduler", f"echo none >{scheduler}"):
        lab.run(f"echo mq-deadline >{scheduler}")
        reads = ["/opt/hitchhike/bin/reads", "--engine=hitchhike-aio", f"--ios={ios}", drive.path]
        lab.run(reads, timeout=600)
        found = [f for f in readiness.examine(lab) if "I/O scheduler" in f.text]
    assert [finding.level for finding in found] == ["warning"] * 2
    assert "reads of ssd1" in found[0].text and "% of them missed" in found[1].text
    assert all("`none`" in finding.remedy for finding in found)


def test_the_doctor_looks_through_a_volume(lab):
    def reasons(path):
        return [(why, at.path) for why, at in eligibility.reasons(lab, lab.resolve(path))]

    below = lab.resolve("ssd1")
    scheduler, volume = f"{below.queues[0]}/scheduler", "/dev/mapper/doctor"
    undo = f"dmsetup remove --noudevsync doctor; echo none >{scheduler}"
    with lab.undoing("remove the volume", undo):
        lab.run(f"dmsetup create --noudevsync doctor --table '0 2048 linear {below.path} 0'")
        lab.run("dmsetup mknodes doctor")
        assert reasons(volume) == []
        lab.run(f"echo mq-deadline >{scheduler}")
        assert reasons(volume) == [("scheduler", below.path)]
    assert reasons("/dev/vda") == [("driver", "/dev/vda")]
