"""Ring options as parameters: from an experiment file to cells, commands and trials."""

import manual
import pytest

import hitchhike
from hitchhike import workloads
from hitchhike.experiment import plan, schema
from hitchhike.model.trial import Site

SITE = Site("tool", ("/dev/a",), 1 << 30, stamped=True, seed=1)
workload_names = pytest.mark.parametrize("workload", ["reads", "fio"])


def cell_of(workload, **given):
    return workloads.load(workload).resolve(given)


def needs(workload, **given):
    return workloads.load(workload).needs(cell_of(workload, **given))


def flags(workload, **given):
    return set(workloads.load(workload).command(cell_of(workload, **given), SITE))


def added(workload, engine, **given):
    return flags(workload, engine=engine, **given) - flags(workload, engine=engine)


@pytest.mark.parametrize("text", manual.examples("yaml", "ring-options.md"))
def test_the_example_in_the_manual(tmp_path, text):
    (tmp_path / "file.yaml").write_text(text)
    cells = plan.make(schema.load(tmp_path / "file.yaml")).cells
    skips = [workloads.load("reads").needs(cell).skip for cell in cells]
    assert len(cells) == 12
    assert [(c["taskrun"], c["sqpoll"]) for c, skip in zip(cells, skips, strict=True) if skip] == [
        ("coop", True),
        ("defer", True),
    ] * 2
    assert all("the kernel forbids" in skip for skip in skips if skip)


@workload_names
def test_an_option_that_does_not_apply_makes_no_cell(experiment, workload):
    text = """
        matrix:
          engine: [psync, libaio, threads, io_uring]
          force_async: [no, yes]
          sqpoll_cpu: [0, 1]
          max_workers: [2, 4]
          reap: [1, 2]
    """
    engines = [cell["engine"] for cell in plan.make(schema.load(experiment(text, workload))).cells]
    assert engines == ["psync", *["libaio"] * 2, *["threads"] * 4, *["io_uring"] * 8]


@workload_names
def test_a_cell_holds_its_engines_values_and_saying_them_changes_nothing(workload):
    said = {"registered_files": True, "registered_buffers": True, "taskrun": "defer", "reap": 1}
    said |= {"force_async": False, "iopoll": False, "sqpoll": False}
    assert cell_of(workload, engine="hitchhike-uring").items() >= said.items()
    assert not added(workload, "hitchhike-uring", **said)
    assert not any("ring=" in flag for flag in flags(workload, engine="io_uring"))


def test_each_option_reaches_the_command_line():
    given = {"registered_buffers": True, "force_async": True, "iopoll": True, "reap": 4}
    given |= {"sqpoll": True, "sqpoll_cpu": 0}
    assert added("reads", "io_uring", **given, max_workers=2) == {
        "--ring=registered_buffers=1,force_async=1,iopoll=1,sqpoll=1,sqpoll_cpu=0",
        *("--reap=4", "--max-workers=2"),
    }
    assert added("fio", "io_uring", **given) == {
        *("--fixedbufs=1", "--force_async=1", "--hipri=1", "--iodepth_batch_complete_min=4"),
        *("--sqthread_poll=1", "--sqthread_poll_cpu=0", "--registerfiles=1"),
    }
    assert added("fio", "hitchhike-uring", registered_files=False, taskrun="coop") == {
        "--hitchhike_ring=registered_files=0,taskrun=coop"
    }


@workload_names
def test_what_a_ring_needs_of_the_host(workload):
    assert needs(workload, iopoll=True).poll_queues
    assert not needs(workload, engine="libaio", iopoll=True).poll_queues
    assert needs(workload, sqpoll_cpu=5).cpus == 1
    assert needs(workload, engine="io_uring-sqpoll").cpus == 2
    assert needs(workload, sqpoll=True, sqpoll_cpu=5).cpus == 6


@pytest.mark.parametrize(
    ("workload", "given", "reason"),
    [
        ("reads", {"engine": "io_uring-fixed", "registered_buffers": False}, "engine io_uring."),
        ("reads", {"engine": "io_uring_cmd-iopoll", "iopoll": False}, "engine io_uring_cmd."),
        ("fio", {"engine": "io_uring-sqpoll", "taskrun": "coop"}, "COOP_TASKRUN"),
        ("fio", {"taskrun": "coop"}, "no option for"),
        ("fio", {"max_workers": 2}, "no option for"),
        ("fio", {"sqpoll": True, "registered_files": False}, "needs registered files"),
        ("fio", {"engine": "liburing"}, "workload: reads"),
        ("reads", {"engine": "liburing", "rw": "read"}, "uniformly and at full speed"),
    ],
)
def test_a_cell_that_cannot_run_is_skipped_with_the_reason(workload, given, reason):
    assert reason in needs(workload, **given).skip


def test_an_option_passed_through_to_fio_shows_in_its_column():
    assert cell_of("fio", **{"fio.hipri": 1})["iopoll"] is True


TUNED = """
    params: {ios: 512, size: 8MiB}
    include:
      - {engine: io_uring, registered_files: true, force_async: true, reap: 8}
      - {engine: io_uring, iopoll: true, sqpoll: true, sqpoll_cpu: 1}
      - {engine: hitchhike-uring, taskrun: coop, force_async: true, max_workers: 2, reap: 128}
      - {engine: hitchhike-uring, device: [ssd0, ssd1]}
      - {engine: io_uring_cmd, registered_buffers: false}
      - {engine: threads, max_workers: 4}
      - {engine: nil}
"""
ONLY = {
    "reads": "- {engine: hitchhike-aio, rw: read, verify: true}",
    "fio": "- {engine: io_uring_cmd, accounting: grouped, taskrun: interrupt, reap: 64}",
}


@workload_names
def test_tuned_cells_run_in_the_lab(cli, experiment, tmp_path, workload):
    cli("run", experiment(f"{TUNED}      {ONLY[workload]}\n", workload), "--out", "out")
    frame = hitchhike.load(tmp_path / "out")
    assert list(frame.status) == ["ok"] * 8
    assert list(frame.ios_done) == [512] * 8
    assert list(frame.fast_path_share) == list(frame.engine.str.startswith("hitchhike") * 1.0)
