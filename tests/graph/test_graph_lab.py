"""The program on our kernel and an NVMe drive."""

import json
from pathlib import Path

import pytest
from graphs import DATA, SMALL, STOCK_ENGINES, assert_expected

HITCHHIKE_ENGINES = ["hitchhike-aio", "hitchhike-uring", "hitchhike-uring-iopoll"]
PROGRAM, FOLDER = "/tmp/graph-under-test", "/tmp/graph-drive"


@pytest.fixture(scope="module")
def in_lab(lab, graph_binary):
    """Calls the program on a new ext4, which has a copy of the sample graph that nobody synced."""
    device = lab.resolve("ssd1").path
    lab.put(graph_binary, PROGRAM)
    lab.run(["mkfs.ext4", "-qF", "-E", "nodiscard", "-J", "size=8", device])
    lab.run(f"mkdir -p {FOLDER} && mount {device} {FOLDER}")
    try:
        for path in [*DATA.glob("*.index"), *DATA.glob("*.adj.*")]:
            lab.put(path, f"{FOLDER}/{path.name}")
        yield lambda *arguments: json.loads(lab.run([PROGRAM, *arguments], timeout=600).stdout)
    finally:
        lab.run(f"until umount {FOLDER}; do sleep 0.2; done", timeout=300)
        lab.run(["rm", PROGRAM])


def fast_reads(report):
    counters = report["window"]["hitchhike"]
    return counters["fast_segments"] - counters["redone_segments"]


@pytest.mark.parametrize("stripes", [1, 2])
@pytest.mark.parametrize("engine", [*HITCHHIKE_ENGINES, *STOCK_ENGINES, "io_uring-iopoll"])
def test_sample_graph(in_lab, engine, stripes):
    options = [f"{FOLDER}/{SMALL.name}", f"--engine={engine}", f"--stripes={stripes}"]
    reports = [in_lab(algorithm, *options) for algorithm in ("bfs", "wcc")]
    assert_expected(*reports)
    for report in reports:
        # Lone reads too: the first round of this BFS has only one.
        assert fast_reads(report) == (report["reads"] if engine in HITCHHIKE_ENGINES else 0)


def test_full_batches_give_the_answers_of_another_machine_and_engine(in_lab, graph):
    graph.call("generate", "rmat14", "g.gr.index")
    in_lab("generate", "rmat14", f"{FOLDER}/g.gr.index", "--stripes=2")
    for algorithm, engine in (("pagerank", "hitchhike-aio"), ("bc", "hitchhike-uring")):
        options = ["--tolerance=0.2", "--workers=3", "--depth=8", "--merge=4"]
        report = in_lab(algorithm, f"{FOLDER}/g.gr.index", f"--engine={engine}", *options)
        expected = graph.report(algorithm, "g.gr.index", "--engine=psync", *options)
        assert report["checksum"] == expected["checksum"]
        assert fast_reads(report) > 0.9 * report["reads"]
        assert report["reads"] > 2 * report["window"]["hitchhike"]["batches"]


@pytest.mark.parametrize(
    ("engine", "harm", "message"),
    [
        (
            "hitchhike-uring",
            "truncate -s 100 victim.gr.adj.1.0",
            "offset 100: the file has been cut",
        ),
        ("libaio", "xfs_io -x -c 'shutdown -f' .", "offset 0: read failed: Input/output error"),
        (
            "hitchhike-aio",
            "xfs_io -x -c 'shutdown -f' .",
            "offset 0: read failed: Input/output error",
        ),
    ],
    ids=["short read", "error, libaio", "error, hitchhike-aio"],
)
def test_failed_reads_end_the_run(in_lab, lab, engine, harm, message):
    in_lab("generate", "uran8", f"{FOLDER}/victim.gr.index", "--overwrite")
    script = Path(__file__).with_name("harm.sh").read_text()
    command = [PROGRAM, "bfs", "victim.gr.index", f"--engine={engine}"]
    done = lab.run(["sh", "-c", script, "harm", FOLDER, harm, *command], check=False)
    lab.run(f"until umount {FOLDER}; do sleep 0.2; done", timeout=300)
    lab.run(["mount", lab.resolve("ssd1").path, FOLDER])
    assert (done.exit_code, done.stdout) == (1, "")
    assert f"victim.gr.adj.1.0: {message}" in done.stderr
