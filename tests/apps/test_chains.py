"""hitchhike_bind and hitchhike_chase. The cases, which hold them against pread, are in chains.c."""

import manual
import pytest
from places import (
    ALL,
    ANYWHERE,
    HERE,
    LAB_PREFIX,
    Place,
    call,
    compile_sanitized,
    compile_static,
    compile_step,
    counting,
    on_drive,
)

from hitchhike.hosts.host import connect
from hitchhike.lab import hardware, vm
from hitchhike.model.drive_models import Model

CASES = ["sound", "damaged", "limits", "growing", "misuse"]
CHAINING = ["hitchhike-uring", "hitchhike-uring-iopoll"]
HEAD = "#include <hitchhike.h>\n{}\nint f(struct hitchhike_step *s) {{ {} }}\n"
IMPURE = {
    "refers to something outside itself": ("int total;", "return total++ & 1;"),
    "makes a call": ("", "return ((long (*)(void))5)() & 1;"),
    "invalid access to memory": ("", "return ((const char *)s->block)[4096] & 1;"),
    "32768 instructions": ("", 'for (int i = 0; i < 99999; i++) __asm__ volatile(""); return 0;'),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("chains")


@pytest.fixture(scope="module")
def step(apps_prefix, folder):
    return compile_step(HERE / "maze.h", folder, apps_prefix)


@pytest.fixture(scope="module")
def sanitized(apps_prefix, tmp_path_factory):
    return compile_sanitized(HERE / "chains.c", tmp_path_factory.mktemp("asan"), apps_prefix)


@pytest.fixture(scope="module")
def chase(apps_prefix, folder, step):
    """Runs the program on a lab VM, and returns the place that it took and the reason."""
    program, hosts = compile_static(HERE / "chains.c", folder, apps_prefix, "hitchhike"), []

    def run(drive, backend, place, *cases, step_name="/tmp/maze.o"):
        if drive.host not in hosts:
            drive.host.put(program, "/tmp/chains")
            drive.host.put(step, "/tmp/maze.o")
            hosts.append(drive.host)
        words = ["/tmp/chains", backend, place, step_name, drive.target, *cases]
        return drive.host.run(words, timeout=600).stdout.splitlines()

    return run


@pytest.mark.parametrize("backend", ANYWHERE)
def test_the_library_runs_steps_under_sanitizers(here, sanitized, step, backend):
    said = call(sanitized, backend, "auto", step, here.target, *CASES, timeout=300)
    assert said == f"library\n{backend} cannot have the kernel run steps\n"


@pytest.mark.parametrize("backend", [backend for backend in ALL if backend not in ANYWHERE])
def test_the_library_runs_steps_on_the_other_backends(drive, chase, backend):
    with counting(drive.host) as moved:
        assert chase(drive, backend, "library", "damaged")[0] == "library"
    assert moved["chains"] == 0
    assert (moved["fast_segments"] > 500) == backend.startswith("hitchhike")


@pytest.mark.parametrize("drive", ["raw", "ext4", "xfs"], indirect=True)
@pytest.mark.parametrize("backend", CHAINING)
def test_the_kernel_runs_steps(drive, chase, backend):
    with counting(drive.host) as moved:
        assert chase(drive, backend, "host", "sound")[0] == "host"
    assert moved["chain_host_steps"] > 3 * moved["chains"] > 300
    assert moved["chain_back"] == 0

    with counting(drive.host) as moved:
        assert chase(drive, backend, "auto", *CASES[1:])[0] == "select"
    assert all(moved[f"chain_back_{reason}"] for reason in ("alignment", "range", "steps"))
    assert moved["chain_device_steps"] == 0


@pytest.mark.parametrize("place", ["device", "select"])
def test_the_drive_runs_steps(computing_lab, chase, place):
    with on_drive(computing_lab, "ext4") as drive, counting(computing_lab) as moved:
        assert chase(drive, CHAINING[0], place, *CASES)[0] == place
    assert moved["chain_device_steps"] > 10 * moved["chain_host_steps"] or place == "select"
    assert moved["chain_device_steps"] > 500


def test_a_chain_whose_state_the_drive_has_lost_starts_again(chase):
    slow = hardware.modelled(hardware.build(), Model("latency=10ms"))
    with vm.running(slow) as spec, connect(spec) as host, counting(host) as moved:
        drive = Place(host, LAB_PREFIX, "/tmp", host.resolve("ssd1").path)
        chase(drive, CHAINING[0], "device", "reset")
    assert moved["chain_canceled"] == 1


def test_a_place_that_does_not_work_is_refused(drive, chase):
    assert chase(drive, CHAINING[0], "device") == ["EOPNOTSUPP", "this drive cannot run steps"]
    assert chase(drive, "libaio", "host")[0] == "EOPNOTSUPP"


def test_a_stock_kernel_gives_the_same_answers(stock_lab, chase):
    with on_drive(stock_lab, "raw") as drive:
        assert chase(drive, "auto", "auto", *CASES)[0] == "library"
        assert chase(drive, "auto", "host")[0] == "EOPNOTSUPP"


def test_another_user_runs_a_pinned_step(drive, chase):
    drive.host.run("mount -t bpf bpf /sys/fs/bpf")
    try:
        with counting(drive.host) as moved:
            pinned = "/tmp/maze.o:/sys/fs/bpf/maze"
            assert chase(drive, CHAINING[0], "host", "sound", step_name=pinned)[0] == "host"
    finally:
        drive.host.run("umount /sys/fs/bpf")
    assert moved["chain_host_steps"] > 300


@pytest.mark.parametrize("cause", IMPURE)
def test_a_step_that_the_kernel_cannot_run_is_explained(drive, chase, apps_prefix, tmp_path, cause):
    (tmp_path / "wrong.c").write_text(HEAD.format(*IMPURE[cause]))
    wrong = drive.install(compile_step(tmp_path / "wrong.c", tmp_path, apps_prefix))
    for place, outcome in ("host", "EINVAL"), ("auto", "library"):
        taken, why = chase(drive, CHAINING[0], place, step_name=wrong)
        assert taken == outcome and cause in why


def test_a_file_that_is_no_step_is_refused(drive, chase, step):
    drive.host.run("cat >/tmp/cut.o", data=step.read_bytes()[:-10])
    for name in ("/tmp/cut.o", "/dev/null", "/tmp/chains"):
        said = chase(drive, CHAINING[0], "host", step_name=name)
        assert said == ["EINVAL", "the step is not a whole eBPF object"]


def test_the_example_in_the_manual(drive, apps_prefix, tmp_path):
    step_source, program_source = (each.values[0] for each in manual.examples("c", "steps.md"))
    (tmp_path / "list.c").write_text(step_source)
    compile_step(tmp_path / "list.c", tmp_path, apps_prefix)
    named = program_source.replace('"list.bpf.o"', f'"{tmp_path}/list.bpf.o"')
    (tmp_path / "main.c").write_text(named)
    program = compile_static(tmp_path / "main.c", tmp_path, apps_prefix, "hitchhike")
    with counting(drive.host) as moved:
        said = drive.host.run([drive.install(program), drive.target]).stdout
    assert said == "10 steps at the place select: the sum is 55\n"
    assert moved["chain_host_steps"] == 10
