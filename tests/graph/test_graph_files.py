"""Opening, converting and generating graphs, and what damaged files lead to."""

import gzip
import os
import struct

import numpy as np
import pytest
from graphs import DATA, EXPECTED, SMALL, assert_expected, read_edges

EDGE_BYTES = 4 * EXPECTED["edges"]
TRIANGLE = [[0, 1], [1, 2], [2, 0]]


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def check_sample(graph, index, *options):
    assert_expected(graph.report("bfs", index, *options), graph.report("wcc", index, *options))


@pytest.mark.parametrize("source", ["small.gr", "small.edges.txt", "small.gr.index"])
@pytest.mark.parametrize("budget", ["1G", "24k"])
def test_conversion_gives_the_sample_files(graph, source, budget):
    graph.call("convert", DATA / source, "new.gr.index", f"--budget={budget}")
    for kind in ("gr", "tgr"):
        index, edges = (f"{kind}.{end}" for end in ("index", "adj.1.0"))
        assert (graph.folder / f"new.{index}").read_bytes() == (
            DATA / f"small.{index}"
        ).read_bytes()
        new, old = (
            (graph.folder / f"new.{edges}").read_bytes(),
            (DATA / f"small.{edges}").read_bytes(),
        )
        # What follows the last edge is arbitrary.
        assert (len(new), new[:EDGE_BYTES]) == (len(old), old[:EDGE_BYTES])


def test_conversion_to_two_stripes_gives_the_sample_files(graph):
    graph.call("convert", DATA / "small.gr", "new.gr.index", "--stripes=2")
    assert np.array_equal(read_edges(graph.folder / "new.gr.index", 2), read_edges(SMALL, 2))
    assert (graph.folder / "new.gr.adj.2.1").read_bytes() == (
        DATA / "small.gr.adj.2.1"
    ).read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        b"# Directed graph\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n",
        b"\xef\xbb\xbfnode_1,id2\r\n0,1\r\n1, 2\r\n,\r\n\r\n2 ,0",
        b'% weights\r"0";"1";0.5\r  1 2 7 # why\r2 0\r',
        b"0.000e+00 1.000e+00\n1.0 2.0\n20e-1 0\n",
        gzip.compress(b"0 1\n1 2\n") + gzip.compress(b"2 0\n"),
    ],
    ids=["snap", "spreadsheet", "loose", "numpy", "gzip"],
)
def test_edge_list_dialects(graph, text):
    (graph.folder / "edges").write_bytes(text)
    graph.call("convert", "edges", "g.gr.index")
    assert read_edges(graph.folder / "g.gr.index").tolist() == TRIANGLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"0 1\r\n\r\n2\r\n", "edges:3: '2' is not an edge"),
        (b"-1 2\n0 1\n", "edges:1: "),
        (b"0 1.5\n", "edges:1: "),
        (b"0,,1\n", "edges:1: "),
        (b"0 1\nfrom to\n", "edges:2: "),
        (b"0 99999999999999999999999\n", "whole numbers below 2^64"),
        (b"0,1\n#N/A,2\n", "edges:2: "),
        (b"year,when,citing,cited\n1,2,0,1\n", "--columns"),
        (b"# nothing\n", "no edges"),
        (b"%%MatrixMarket matrix\n3 3 1\n1 2\n", "Matrix Market"),
        ("0 1\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"0 1\n" * 1000)[:-6], "edges: offset "),
    ],
    ids=range(12),
)
def test_bad_edge_lists_leave_nothing_behind(graph, text, message):
    (graph.folder / "edges").write_bytes(text)
    assert message in graph.error("convert", "edges", "g.gr.index")
    assert [path.name for path in graph.folder.iterdir()] == ["edges"]


def test_undirected_doubles_all_but_loops(graph):
    index = graph.make([(0, 1), (1, 1)], "--undirected")
    assert read_edges(index).tolist() == [[0, 1], [1, 0], [1, 1]]


def test_a_graph_is_replaced_only_on_request_and_then_wholly(graph, small):
    assert "--overwrite" in graph.error("generate", "rmat4", small)
    check_sample(graph, small)
    graph.call("generate", "rmat4", small, "--overwrite", "--stripes=3")
    assert sorted(path.name for path in small.parent.glob("*.adj.*")) == [
        f"small.{kind}.adj.3.{number}" for kind in ("gr", "tgr") for number in range(3)
    ]


def test_a_missing_transpose_is_made_by_converting_in_place(graph, small):
    for path in small.parent.glob("*.tgr.*"):
        path.unlink()
    assert "small.tgr.index: bc needs this transpose" in graph.error("bc", small)
    graph.call("convert", small, small, "--overwrite")
    check_sample(graph, small)


def test_published_names_and_an_unpadded_last_page(graph, small):
    small.with_suffix(".adj.1.0").unlink()
    for number in (0, 1):
        small.with_suffix(f".adj.2.{number}").rename(small.with_suffix(f".adj.{number}"))
    transpose = (small.parent / "small.tgr.adj.1.0").rename(small.parent / "small.tgr.adj.0")
    os.truncate(transpose, EDGE_BYTES)
    check_sample(graph, small)
    assert graph.report("bfs", small)["stripes"] == 2


def test_stripes_in_several_folders(graph, small):
    folders = [graph.folder / name for name in "abc"]
    for folder in folders:
        folder.mkdir()
    options = [f"--folder={folder}" for folder in folders]
    assert "a/small.gr.adj.3.0: this stripe" in graph.error("bfs", small, *options)
    graph.call("stripe", small, *options)
    assert {path.name for path in folders[2].iterdir()} == {"small.gr.adj.3.2", "small.tgr.adj.3.2"}
    check_sample(graph, small, *options)


def test_generators(graph):
    def edges(name, *options):
        graph.call("generate", name, "g.gr.index", "--overwrite", *options)
        return read_edges(graph.folder / "g.gr.index")

    for name, shares in (("rmat12", [0.57, 0.19, 0.19, 0.05]), ("uran12", [0.25] * 4)):
        found = edges(name)
        assert len(found) == 16 << 12
        for bit in range(12):
            quadrants = np.bincount((found >> bit & 1) @ [2, 1]) / len(found)
            np.testing.assert_allclose(quadrants, shares, atol=0.01)
        assert np.array_equal(found, edges(name, "--budget=64k"))
        assert not np.array_equal(found, edges(name, "--seed=2"))


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("small.gr.index", 0),
        ("small.gr.index", 9000),
        ("small.gr.adj.2.0", 36864),
        ("small.gr.adj.2.1", 36860),
        ("small.tgr.adj.1.0", EDGE_BYTES - 1),
    ],
)
def test_truncated_files(graph, small, name, size):
    os.truncate(small.parent / name, size)
    assert f"{name}: offset {size}: the file ends" in graph.error("wcc", small, "--stripes=2")


@pytest.mark.parametrize(
    ("name", "offset", "value", "blamed"),
    [
        ("small.gr.index", 0, 1, 0),
        ("small.gr.index", 20, 1, 16),
        ("small.gr.index", 24, 19451, 24),
        ("small.gr.index", 48, 7, 48),
        ("small.gr.index", 1088, 7, 40),
        ("small.gr.adj.2.1", 8200, 2003, 8200),
        ("small.tgr.adj.1.0", 70000, 2**32 - 1, 70000),
    ],
)
def test_inconsistent_files(graph, small, name, offset, value, blamed):
    patch(small.parent / name, offset, struct.pack("<I", value))
    assert f"{name}: offset {blamed}: " in graph.error("wcc", small, "--stripes=2")


@pytest.mark.parametrize("workers", [1, 4])
def test_a_bad_edge_stops_a_round_with_reads_in_flight(graph, workers):
    graph.call("generate", "uran16", "g.gr.index", "--stripes=2")
    (graph.folder / "g.gr.seal").unlink()  # or the damage would be found before the round
    patch(graph.folder / "g.gr.adj.2.1", 500_000, struct.pack("<I", 1 << 16))
    options = [f"--workers={workers}", "--depth=8", "--batch=4"]
    assert "g.gr.adj.2.1: offset 500000: " in graph.error("pagerank", "g.gr.index", *options)


def test_a_stripe_or_transpose_of_another_graph(graph):
    for name, options in (("g", []), ("twin", ["--seed=2"]), ("big", ["--degree=32"])):
        graph.call("generate", "uran10", f"{name}.gr.index", *options)
    for other, message in (("twin", "is not in the transpose"), ("big", "g.tgr.index: offset 24")):
        for end in ("index", "adj.1.0"):
            (graph.folder / f"{other}.tgr.{end}").rename(graph.folder / f"g.tgr.{end}")
        assert message in graph.error("bc", "g.gr.index")
    (graph.folder / "big.gr.adj.1.0").rename(graph.folder / "g.gr.adj.1.0")
    assert "g.gr.adj.1.0: offset 65536: " in graph.error("bfs", "g.gr.index")


@pytest.mark.parametrize(("offset", "value"), [(0, 2), (40, 1), (32 + 8 * 2003, 2003)])
def test_inconsistent_galois_files(graph, small, offset, value):
    patch(small.with_suffix(""), offset, struct.pack("<I", value))
    message = graph.error("convert", small.with_suffix(""), "g.gr.index")
    assert f"small.gr: offset {offset}: " in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dfs"], "unknown command 'dfs'"),
        (["bfs", "--start=2003"], "0 to 2002"),
        (["bfs", "--workers=0"], "--workers cannot be '0'"),
        (["bfs", "--budget=1M"], "Give it 3 MiB"),
        (["bfs", "--budget=lots"], "--budget cannot be"),
        (["bfs", "--engine=uring"], "unknown backend"),
        (["bfs", "--engine=nil"], "nil"),
        (["bfs", "--seed=1"], "bfs takes no --seed"),
        (["bfs", "--colour"], "unknown option '--colour'"),
        (["generate", "rmat32"], "unknown generator"),
    ],
)
def test_bad_arguments(graph, small, arguments, message):
    assert message in graph.error(*arguments, small)
