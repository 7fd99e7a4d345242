"""The bridge under its five kinds of fault. The scenes are in bridge/scenes.c."""

import re
import socket
import subprocess

import bridging
import pytest
from bridging import CHECKING, SANITIZERS, SOURCES, Stage, failing_lab
from places import STRICT, call, counting, on_drive

slow = pytest.mark.slow
ORDER = [
    *("reusing", "copying", "sweeping", "forking", "spawning", "leaving", "handing_over"),
    *("sleeping", "signalling", "shutting", "interrupting", "refilling", "scrimping"),
    *("idling", "polling", "abandoning", "confining", "aliasing"),
]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture(
    scope="module", params=["release", *(pytest.param(kind, marks=slow) for kind in SANITIZERS)]
)
def built(request, apps_prefix, tmp_path_factory):
    return bridging.build(request.param, tmp_path_factory.mktemp("bridge"), apps_prefix)


@pytest.fixture(scope="module", params=["here", "lab", pytest.param("stock_lab", marks=slow)])
def stage(request, built):
    machine = request.getfixturevalue(request.param)
    if request.param == "here":
        made = Stage.set_up(machine.host, built, machine.folder)
        yield made
        made.host.run(["rm", "-r", made.prefix])
        return
    with on_drive(machine, "ext4") as drive:
        yield Stage.set_up(machine, built, drive.folder)


@pytest.fixture
def guest(stage):
    if not stage.host.in_lab:
        pytest.skip("it changes the machine")
    return stage


def play(stage, *scenes, **how):
    """Play them, and hold the bridge's counts against the kernel's where that has any."""
    with counting(stage.host) as moved:
        counts, said = stage.play(*scenes, **how)
    if stage.host.facts.series:
        assert moved["fast_segments"] >= 0.9 * counts["transfers"] + 0.7 * counts["reads_joined"]
    return counts, said


def queued_and_batched(counts, least):
    """The slower the machine is, the more of them does the watchdog send by hand."""
    return counts["sendfiles_queued"] > least and counts["transfers"] > 0


def test_the_scenes_hold_without_the_bridge(stage):
    scenes = stage.scenes("mix", "stalling", "locking", "reading", *ORDER)
    stage.host.run([*CHECKING, *scenes], timeout=900)


@pytest.mark.parametrize(
    ("seed", "options"),
    [(1, []), (2, ["--zero-copy"]), (3, ["--p99=300us"]), (4, ["--all"]), (5, ["--batch=1"])],
)
def test_1_each_peer_gets_the_bytes_of_any_mix_of_calls(stage, seed, options):
    counts, said = play(stage, "mix", seed=seed, options=options)
    assert queued_and_batched(counts, 100) and counts["writes_queued"] > 50 and not said
    assert counts["files_adopted"] > 20 and counts["files_reopened"] and not counts["resets"]
    assert bool(counts["ring_calls"]) <= (options == ["--all"])


def test_1_threads_share_files(stage):
    counts, _ = play(stage, "threads")
    assert queued_and_batched(counts, 300) and not counts["resets"]


@pytest.mark.parametrize("options", [[], ["--all"]], ids=["plain", "linked"])
def test_2_a_truncate_resets_that_connection(stage, options):
    counts, _ = play(stage, "truncating", options=options)
    assert counts["resets"] == 2


@pytest.mark.parametrize("flavor", ["lab", pytest.param("stock", marks=slow)])
def test_2_a_read_error_resets_that_connection(built, tmp_path, flavor):
    (tmp_path / "root/files").mkdir(parents=True)
    # A write near the bad block would fail too, as the VM copies its neighbours.
    for name in "3.after", "3.bad", "3.before":
        (tmp_path / "root/files" / name).write_bytes(b"P" * (256 << 10))
    image = tmp_path / "image"
    call("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", tmp_path / "root", image, "32M")
    block = int(call("debugfs", "-R", "bmap /files/3.bad 2", image))
    with failing_lab(flavor, image, block * 4096) as host:
        host.run(["mount", host.resolve("ssd1").path, "/mnt"])
        stage = Stage.set_up(host, built, "/mnt")
        for options in [], ["--all"]:
            assert stage.play("unreadable", options=options)[0]["resets"] == 2
        assert flavor == "stock" or host.counters()["redone_segments"]


def test_3_peers_that_stall_or_reset_hold_up_no_other(stage):
    counts, _ = play(stage, "stalling")
    assert counts["refusals"] and counts["resets"] <= 1


@pytest.mark.parametrize("scene", ORDER)
def test_4_what_is_queued_keeps_its_place(stage, scene):
    counts, said = play(stage, scene)
    assert counts["sendfiles_queued"] >= 2 and not counts["resets"] and not said
    assert counts["transfers_by_hand"] or scene != "sleeping"


def test_4_a_lock_is_neither_dropped_nor_kept(stage):
    counts, said = play(stage, "locking")
    assert (counts["sendfiles_queued"], counts["sendfiles_passed"]) == (1, 2)
    assert said.count("that the program locks are not bridged") == 1


def says_once(said, why):
    return len(said.splitlines()) == 1 and re.search(
        f"^hitchhike-bridge: .*unbridged: .*{why}", said
    )


def test_5_io_uring_is_forbidden(guest):
    guest.host.run(["sysctl", "kernel.io_uring_disabled=2"])
    try:
        counts, said = guest.play("mix", "forking")
    finally:
        guest.host.run(["sysctl", "kernel.io_uring_disabled=0"])
    assert says_once(said, "io_uring is not available") and not counts["sendfiles_queued"]


def test_5_little_memory_may_be_locked(guest):
    guest.host.run(["chmod", "-R", "a+rwX", guest.folder])
    counts, said = guest.play("mix", "forking", before=["prlimit", "--memlock=65536", *NOBODY])
    assert says_once(said, "ulimit -l") and not counts["sendfiles_queued"]

    # Debian's default has room for one thread's buffers. The others do without registering.
    counts, said = guest.play("threads", before=["prlimit", f"--memlock={8 << 20}", *NOBODY])
    assert queued_and_batched(counts, 300) and not said


def test_5_the_files_are_in_memory(guest):
    guest.host.run("mkdir -p /dev/shm && mount -t tmpfs none /dev/shm && mkdir /dev/shm/files")
    try:
        counts, said = Stage(guest.host, guest.prefix, "/dev/shm").play("mix")
    finally:
        guest.host.run(["umount", "/dev/shm"])
    assert says_once(said, "in memory") and not counts


def test_5_a_static_program(stage):
    launcher = stage.bridge()
    done = stage.host.run([*launcher, launcher[0], "--help"])
    assert says_once(done.stderr, "linked statically") and done.stdout.startswith("Usage:")


@pytest.mark.parametrize("is_stdin_too", [False, True])
@pytest.mark.parametrize("speaker", ["launcher", "library"])
def test_5_it_speaks_to_a_journal_and_not_to_a_peer(here, built, speaker, is_stdin_too):
    stage = Stage.set_up(here.host, built, here.folder)
    program = [stage.bridge()[0], "--help"] if speaker == "launcher" else stage.scenes("locking")
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile() as lines:
        stdin = theirs if is_stdin_too else subprocess.DEVNULL
        words = [*CHECKING, *stage.bridge(), *program]
        subprocess.run(words, stdin=stdin, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
        theirs.shutdown(socket.SHUT_WR)
        said = lines.read()
    here.host.run(["rm", "-r", stage.prefix])
    assert said.count("hitchhike-bridge: ") == (0 if is_stdin_too else 1)


def test_urgent_sockets_come_first(guest):
    counts, _ = play(guest, "urgent", seed=4850, options=["--urgent=4850"])
    assert (counts["transfers_urgent"], counts["sendfiles_queued"]) == (1, 21)


def test_direct_reads_of_threads_are_joined_where_that_pays(stage):
    counts, said = play(stage, "reading")
    assert counts["reads_joined"] + counts["reads_alone"] >= 24 * 60
    if stage.host.facts.series:
        assert counts["reads_joined"] and not said
    else:
        assert not counts["reads_joined"] and len(said.splitlines()) <= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--files", "."], "name the program after --"),
        (["--files", ".", "true"], "name the program after --"),
        (["--", "true"], "--files is missing"),
        (["--files", "absent", "--", "true"], "--files absent: No such file"),
        (["--files", "text", "--", "true"], "is not a folder"),
        (["--files", ".", "--p99", "300", "--", "true"], "written like 500ns, 70us or 4ms"),
        (["--files", ".", "--urgent", "65536", "--", "true"], "from 1 to 65535"),
        (["--files", ".", "--stats", "text", "--", "true"], "holds something else"),
        (["--files", ".", "--", "./absent"], "cannot run ./absent"),
    ],
)
def test_bad_input_is_refused(here, tmp_path, words, message):
    (tmp_path / "text").write_text("precious")
    launcher = bridging.apps.build("hitchhike-bridge") / bridging.LAUNCHER
    done = here.host.run([str(launcher), *words], check=False, folder=str(tmp_path))
    assert done.exit_code == 2 and message in done.stderr
    assert (tmp_path / "text").read_text() == "precious"


@pytest.mark.parametrize(
    ("target", "fixed", "gaps", "drive", "batch", "missed"),
    [
        (300, 0, (20, 20), 100, 9, 0),
        (300, 128, (20, 20), 100, 128, 100),
        (100_000, 0, (20, 20), 100, 128, 0),
        (300, 0, (20, 60), 100, 4, 2),
        (300, 0, (20, 20), 1000, 2, 100),  # Overload: smaller batches would not help.
    ],
)
def test_the_batch_follows_the_target(tmp_path, target, fixed, gaps, drive, batch, missed):
    call("gcc", *STRICT, SOURCES / "windows.c", "-o", tmp_path / "windows")
    assert call(tmp_path / "windows", target, fixed, *gaps, drive) == f"{batch} {missed}\n"
