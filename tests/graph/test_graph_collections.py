"""Graphs as their collections publish them, and files that only look like edge lists."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from graphs import DATA, read_edges

# Numbered from 1. Vertex 5, where a file counts it, has no edge.
LISTED = [(2, 1), (3, 2), (3, 3), (4, 2)]
MIRRORED = sorted({*LISTED, *((d, s) for s, d in LISTED)})
ROWS = "".join(f"{s} {d}\n" for s, d in LISTED)
BOTH_WAYS = "".join(f"{s} {d}\n" for s, d in MIRRORED)
BANNER = "%%MatrixMarket matrix coordinate"
SYMMETRIC = f"{BANNER} pattern symmetric\n% a comment, with commas\n5 5 4\n{ROWS}"
KONECT = f"% sym unweighted\n% 4 5 5\n{ROWS}"
SNAP = f"# Undirected graph: g.txt\n# Nodes: 4 Edges: 4\n# FromNodeId ToNodeId\n{ROWS}"


def tagged(tag, tail=""):
    return "".join(f"{tag} {s} {d}{tail}\n" for s, d in LISTED)


def save(graph, text, name="edges"):
    (graph.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def converted(graph, text, *options, name="edges"):
    """Return the vertices and the sorted edges, in the file's own ids."""
    graph.call("convert", save(graph, text, name), "g.gr.index", "--overwrite", *options)
    graph.call("bfs", "g.gr.index", "--engine=psync", "--budget=3M", "--output=answer")
    ids = [int(line.split()[0]) for line in (graph.folder / "answer").read_text().splitlines()]
    return ids, sorted((ids[s], ids[d]) for s, d in read_edges(graph.folder / "g.gr.index"))


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (f"{BANNER} pattern general\n5 5 4\n{ROWS}", LISTED),
        (SYMMETRIC, MIRRORED),
        (f"{BANNER} real skew-symmetric\n\n5 5 4\n{tagged('', ' -1.5e-3')}", MIRRORED),
        (f"{BANNER} complex hermitian\n5 5 4\n{tagged('', ' 1 0')}", MIRRORED),
        (f"{BANNER} pattern symmetric\n5 5 7\n{BOTH_WAYS}", MIRRORED),
        (SYMMETRIC.removeprefix("%"), MIRRORED),
        (SYMMETRIC.removeprefix("%%"), MIRRORED),
        ("\n  " + SYMMETRIC.upper(), MIRRORED),
        (SYMMETRIC.replace("MatrixMarket", " Matrix Market"), MIRRORED),
        (KONECT, MIRRORED),
        (f"% asym posweighted\n% 4 5 5\n{tagged('', ' .5 1200000000')}", LISTED),
        (f"c 9th challenge\nc\np sp 5 4\nc 5 nodes\n{tagged('a', ' 803')}", LISTED),
        (f"p max 5 4\nn 1 s\nn 4 t\n{tagged('a', ' 7')}", LISTED),
        (f"c colouring\np edge 5 4\n{tagged('e')}", MIRRORED),
        (f"p tw 5 4\n{ROWS}", MIRRORED),
        (f"5 7\n{BOTH_WAYS}", MIRRORED),
    ],
    ids=range(16),
)
def test_a_file_numbered_from_one_has_the_vertices_that_it_states(graph, text, edges):
    assert converted(graph, text) == ([1, 2, 3, 4, 5], edges)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_what_scipy_writes(graph, symmetry):
    matrix = scipy.sparse.random(60, 60, 0.02, random_state=1)
    matrix = matrix + matrix.T if symmetry == "symmetric" else matrix
    scipy.io.mmwrite(graph.folder / "m.mtx", matrix, symmetry=symmetry)
    ids, edges = converted(graph, (graph.folder / "m.mtx").read_bytes())
    assert (len(ids), edges) == (60, sorted(map(tuple, np.argwhere(matrix.toarray()) + 1)))
    components, _ = scipy.sparse.csgraph.connected_components(matrix, connection="weak")
    assert graph.report("wcc", "g.gr.index")["components"] == components


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        (SNAP, [], MIRRORED),
        (SNAP, ["--undirected"], MIRRORED),
        (SYMMETRIC, ["--undirected", "--vertices=9"], MIRRORED),
        (SNAP.replace("Edges: 4", "Edges: 7"), [], MIRRORED),
        (SNAP.replace(ROWS, BOTH_WAYS), [], MIRRORED),
        (f"# Directed graph (each unordered pair of nodes is saved once)\n{ROWS}", [], LISTED),
        (f"# undirected: false\n{ROWS}", [], LISTED),
        (f"% Matrix Market files were the source\n{ROWS}", [], LISTED),
        ("% sym positive\n1 2\n2 1\n", [], [(1, 2), (1, 2), (2, 1), (2, 1)]),
        ("% sym unweighted\n0 1\n", [], [(0, 1), (1, 0)]),
        ("4 3\n0 1\n1 2\n2 3\n", ["--columns=1,2"], [(0, 1), (1, 2), (2, 3), (4, 3)]),
        ("a,b\n4,3\n0,1\n1,2\n2,3\n", [], [(0, 1), (1, 2), (2, 3), (4, 3)]),
        ("2 3\n0 1\n1 2\n2 0\n", [], [(0, 1), (1, 2), (2, 0), (2, 3)]),
    ],
    ids=range(13),
)
def test_no_edge_is_lost_or_doubled(graph, text, options, edges):
    assert converted(graph, text, *options)[1] == edges


def test_a_dimacs_file_is_not_taken_for_galois(graph):
    text = f"p sp 4 4\n{tagged('a', ' 1')}"
    assert converted(graph, text, name="USA-road.gr")[1] == LISTED


def test_stated_vertices_that_no_edge_names_take_no_memory(graph):
    text = f"{BANNER} pattern general\n4000000000 4000000000 2\n1 2\n2 7\n"
    assert converted(graph, text) == ([1, 2, 7], [(1, 2), (2, 7)])


def cells(text, delimiter):
    """Return it as a spreadsheet saves it: every row is as wide as the widest."""
    rows = [line.replace(",", "").split() for line in text.splitlines()]
    width = max(map(len, rows))
    return "".join(delimiter.join(row + [""] * (width - len(row))) + "\r\n" for row in rows)


SAVED = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "empty rows": lambda text: "\n" + text.replace("\n", " \n,,\n"),
    "title": lambda text: f"Friends, by year\n\n{text}",
    "commas": lambda text: cells(text, ","),
    "semicolons": lambda text: cells(text, ";"),
    "tabs": lambda text: cells(text, "\t"),
    "quoted": lambda text: "".join(
        '"' + '","'.join(line.split()) + '"\n' for line in text.splitlines()
    ),
    "no-break spaces": lambda text: text.replace("sym u", "sym\xa0u").replace("x c", "x\xa0c"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved(graph, way):
    for text in (SYMMETRIC, KONECT, SNAP, f"p edge 5 4\n{tagged('e')}"):
        assert converted(graph, SAVED[way](text))[1] == MIRRORED


def archive(kind):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr("g.mtx", SYMMETRIC)
    else:
        with tarfile.open(fileobj=buffer, mode=f"w:{kind}") as file:
            file.add(DATA / "expected.json", "g/g.mtx")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{BANNER} pattern general\n4 3 4\n{ROWS}", "edges:2: the matrix is not square"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n0\n0\n1\n", "dense array"),
        (f"{BANNER} pattern\n5 5 4\n{ROWS}", "one of general, symmetric"),
        (f"{BANNER} pattern general\n{ROWS}", "edges:2: '2 1' is not a Matrix Market file's line"),
        (f"{BANNER} pattern general\n", "line of sizes"),
        (
            SYMMETRIC.removesuffix("4 2\n"),
            "edges:3: this line counts 4 entries, but",
        ),
        (SYMMETRIC + "5 1\n", "counts 4 entries, but the file has 5"),
        (SYMMETRIC.replace("4 2", "6 2"), "edges:7: '6 2' has a vertex outside the 1 to 5"),
        (SYMMETRIC.replace("4 2", "4 0"), "outside the 1 to 5"),
        (f"5 5 4\n{ROWS}", "Matrix Market banner"),
        (f"% bip unweighted\n% 4 4 3\n{ROWS}", "bipartite"),
        ("% sym dynamic\n1 2 +1 5\n1 2 -1 6\n", "remove an edge"),
        (KONECT.removesuffix("4 2\n"), "edges:2: this line counts 4 edges, but the file has 3"),
        (SNAP.removesuffix("4 2\n"), "cut short"),
        (f"p sp 5 9\n{tagged('a', ' 1')}", "cut short"),
        ("% a ring\n4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS graph"),
        ("4 2\n2\n1 4\n\n2\n", "METIS graph"),
        ("3 3 1\n2 7 3 8\n1 7 3 9\n1 8 2 9\n", "METIS graph"),
        ("3 3 011 2\n5 5 2 7 3 8\n5 5 1 7 3 9\n5 5 1 8 2 9\n", "METIS graph"),
        ("8 17\n2 3 4 5 6 8\n1 3\n1 2 4 6 7 8\n", "adjacency lists"),
        ("0 1 2 3\n1 2\n2 3 0\n", "adjacency lists"),
        ("0,1,1\n1,0,0\n1,0,0\n", "adjacency matrix"),
        ("4 3\n0 1\n1 2\n2 3\n", "edges:1: '4 3' passes for an edge"),
        ("4 3\n0 1 5\n1 2 5\n2 3 5\n", "the counts of the vertices and the edges"),
        (f"7 5\n{BOTH_WAYS}", "the counts of the vertices and the edges"),
        (f"5\n{ROWS}", "one number"),
        (archive("gz"), "tar archive"),
        (archive("bz2"), "bzip2"),
        (archive("zip"), "zip archive"),
        (bz2.compress(ROWS.encode()), "bunzip2"),
        (lzma.compress(ROWS.encode()), "unxz"),
        (ROWS.encode("utf-16-le"), "UTF-16"),
        (gzip.compress((DATA / "small.gr").read_bytes()[:999]), "Galois graph must be unpacked"),
    ],
    ids=range(33),
)
def test_what_would_give_another_graph_is_refused(graph, text, message):
    assert message in graph.error("convert", save(graph, text), "g.gr.index")
    assert [path.name for path in graph.folder.iterdir()] == ["edges"]


@pytest.mark.parametrize("algorithm", ["bfs", "bc"])
def test_the_default_start_is_the_first_vertex_with_an_edge(graph, algorithm):
    report = graph.report(algorithm, graph.make(LISTED))
    assert (report["start"], report["reached"]) == (2, 2)


def test_a_stored_graph_numbered_from_one_opens_and_converts(graph):
    shutil.copytree(DATA / "from-one-1", graph.folder / "old")
    graph.call("convert", "old/ring.gr.index", "g.gr.index")
    for index in ("old/ring.gr.index", "g.gr.index"):
        report = graph.report("bc", index, "--start=3")
        assert (report["vertices"], report["start"], report["levels"]) == (3, 3, [1, 1, 1])
        assert "1 to 3" in graph.error("bfs", index, "--start=4")
