"""Nothing is overwritten, half written, or taken for part of a graph that it is not part of."""

import resource
import shutil
import signal
import subprocess

import pytest
from graphs import DATA

from hitchhike.model import files

FOLDERS = ["--folder=a", "--folder=b"]


def chain(cut=None):
    """Cutting it changes one destination, and no degree."""
    return [(v, 0 if v == cut else v + 1) for v in range(5000)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unseal(folder):
    """Leave the files as a release without seals wrote them."""
    for path in folder.glob("*.seal"):
        path.unlink()


def cut_short(graph, *arguments):
    """Run a command whose files cannot grow beyond 16 KiB."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 10, 16 << 10))

    words = [graph.path, *arguments]
    done = subprocess.run(words, cwd=graph.folder, capture_output=True, preexec_fn=limit)
    assert (done.returncode, done.stdout) == (1, b"")


@pytest.fixture
def striped(graph):
    for name in "ab":
        (graph.folder / name).mkdir()
    graph.make(chain())
    graph.call("stripe", "g.gr.index", *FOLDERS)
    return graph


@pytest.mark.parametrize("sealed", [True, False])
def test_stripes_of_an_earlier_graph_are_refused_until_they_are_made_anew(striped, sealed):
    striped.make(chain(cut=10), "--overwrite")
    if not sealed:
        unseal(striped.folder)
    before = contents(striped.folder)
    for command in ("bfs", "wcc", "stripe"):
        assert "does not hold the edges" in striped.error(command, "g.gr.index", *FOLDERS)
    assert contents(striped.folder) == before
    striped.call("stripe", "g.gr.index", *FOLDERS, "--overwrite")
    assert striped.report("bc", "g.gr.index", *FOLDERS)["reached"] == 11


def test_a_lost_stripe_is_made_again_but_another_graphs_is_kept(striped):
    (striped.folder / "b/g.gr.adj.2.1").unlink()
    striped.call("stripe", "g.gr.index", *FOLDERS)
    (striped.folder / "b/g.gr.adj.2.1").unlink()
    striped.make(chain(cut=10), "--overwrite")
    before = contents(striped.folder)
    assert "a/g.gr.adj.2.0 exists" in striped.error("stripe", "g.gr.index", *FOLDERS)
    assert contents(striped.folder) == before


@pytest.mark.parametrize("copy", [shutil.copyfile, shutil.copy2])
def test_a_copied_graph_opens_and_a_stripe_copied_over_its_own_does_not(graph, copy):
    graph.make(chain(cut=10))
    graph.make(chain(cut=20), name="other")
    (graph.folder / "copy").mkdir()
    for path in graph.folder.glob("g.*gr.*"):
        copy(path, graph.folder / "copy" / path.name)
    assert graph.report("bfs", "copy/g.gr.index")["reached"] == 11
    copy(graph.folder / "other.gr.adj.1.0", graph.folder / "copy/g.gr.adj.1.0")
    assert "does not hold the edges" in graph.error("bfs", "copy/g.gr.index")
    assert "does not hold the edges" in graph.error("convert", "copy/g.gr.index", "new.gr.index")


def test_an_index_of_another_graph_is_refused(graph):
    graph.make([(0, 1), (1, 2)])
    graph.make([(0, 1), (0, 2)], name="other").replace(graph.folder / "g.gr.index")
    assert "not the index that g.gr.seal was made for" in graph.error("bfs", "g.gr.index")


def test_a_sealed_and_renumbered_graph_of_version_1_still_opens(graph):
    index = shutil.copytree(DATA / "sealed-1", graph.folder / "data") / "ids.gr.index"
    graph.call("wcc", index, "--output=answer")
    low, high = 5, 2**64 - 1
    labels = {low: low, 10**12: low, 2**63: 2**63, high: 2**63}
    assert (graph.folder / "answer").read_text() == "".join(
        f"{vertex}\t{label}\n" for vertex, label in labels.items()
    )


@pytest.mark.parametrize("held", ["g.gr.index", "g.tgr.index", "g.gr.adj.1.0"])
def test_a_second_writer_is_refused(graph, held):
    graph.make(chain(cut=10))
    path = graph.folder / held
    with files.writing(path) as file:
        message = graph.error("generate", "rmat4", "g.gr.index", "--overwrite")
        file.write(path.read_bytes())
    assert "another process is writing" in message
    assert graph.report("bc", "g.gr.index")["reached"] == 11


def test_of_writers_that_race_a_whole_graph_is_left(graph):
    seeds = range(4)
    checksums = []
    for seed in seeds:
        graph.call("generate", "rmat12", f"{seed}.gr.index", f"--seed={seed}")
        checksums.append(graph.report("bc", f"{seed}.gr.index")["checksum"])
    words = [graph.path, "generate", "rmat12", "g.gr.index"]
    writers = [subprocess.Popen([*words, f"--seed={seed}"], cwd=graph.folder) for seed in seeds]
    codes = [writer.wait() for writer in writers]
    assert sorted(codes) == [0, 2, 2, 2]
    assert graph.report("bc", "g.gr.index")["checksum"] == checksums[codes.index(0)]


def test_a_write_that_fails_leaves_the_earlier_graph_and_answer(graph):
    graph.make(chain(cut=10))
    graph.call("bfs", "g.gr.index", "--output=answer")
    before = contents(graph.folder)
    cut_short(graph, "generate", "rmat10", "g.gr.index", "--overwrite")
    cut_short(graph, "bfs", "g.gr.index", "--start=4990", "--output=answer")
    assert contents(graph.folder) == before


@pytest.mark.parametrize(
    "output",
    ["g.txt", "tabs.txt", "edited", "link", "a", "g.gr.index", "g.tgr.seal", "g.gr.adj.2.1"],
)
def test_output_replaces_nothing_but_an_earlier_answer(graph, output):
    graph.make([(0, 1), (1, 2)], "--stripes=2")  # The second stripe is empty.
    graph.call("bfs", "g.gr.index", "--output=edited")
    shutil.copyfile(graph.folder / "edited", graph.folder / "tabs.txt")
    with (graph.folder / "edited").open("a") as file:
        file.write("# my notes\n")
    (graph.folder / "link").symlink_to("g.txt")
    (graph.folder / "a").mkdir()
    before = contents(graph.folder)
    assert output in graph.error("bfs", "g.gr.index", f"--output={output}")
    assert contents(graph.folder) == before


def test_output_to_an_empty_file_an_earlier_answer_and_a_stream(graph):
    graph.make([(0, 1)])
    answer = graph.folder / "answer"
    answer.touch()
    for start, expected in ((0, "0\t0\n1\t1\n"), (1, "0\t-1\n1\t0\n")):
        graph.call("bfs", "g.gr.index", f"--start={start}", "--output=answer")
        assert answer.read_text() == expected
    assert graph.call("bfs", "g.gr.index", "--output=/dev/stderr").stderr == "0\t0\n1\t1\n"
