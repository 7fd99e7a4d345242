"""Which columns of an edge list count, and what becomes of its ids."""

import numpy as np
import pandas as pd
import pytest
from graphs import ALGORITHMS, awkward_edges, read_edges

EDGES = [[5, 7], [7, 9], [9, 5]]


def converted(graph, text, *options):
    (graph.folder / "edges").write_bytes(text.encode())
    graph.call("convert", "edges", "g.gr.index", *options)
    return read_edges(graph.folder / "g.gr.index").tolist()


def table(heading, row):
    rows = (row.format(n=n, s=s, d=d) for n, (s, d) in enumerate(EDGES))
    return "\n".join([heading, *rows])


def answers(graph, *arguments):
    report = graph.report(*arguments, "--output=answer")
    lines = (graph.folder / "answer").read_text().splitlines()
    return report, dict(line.split("\t") for line in lines)


@pytest.mark.parametrize("columns", [["src", "dst"], ["citing", "cited"], None])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_what_pandas_writes(graph, columns, separator):
    assert converted(graph, pd.DataFrame(EDGES, columns=columns).to_csv(sep=separator)) == EDGES


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("time,src,dst", "500{n},{s},{d}"),
        ("target,source", "{d},{s}"),
        ("target,source,", "{d},{s},{n}"),
        ("weight\tToNodeId\tFromNodeId", "0,5\t{d}\t{s}"),
        (",Unnamed: 0,a,b", "{n},{n},{s},{d}"),
        ('"","from","to"', '"{n}",{s},{d}'),
        ('"from" "to"', '"{n}" {s} {d}'),
        ("   src  dst", "{n}    {s}    {d}"),
        ("\ufeffWhen,Who,Source ID,Target ID\r", '2020-01-01 10:00,"Doe, J; Jr",{s},{d}\r'),
        ("note,source,target", "a;b,{s},{d}"),
        ("source_type,source_id,target_type,target_id", "1,{s},2,{d}"),
        ("id,node1,node2,since", "{n},{s},{d},1999"),
        ("userId,movieId,rating,timestamp", "{s},{d},4,1000"),
        ("t u v", "{n} {s} {d}"),
        ("v w", "{s} {d}"),
        ("id,parent", "{s},{d}"),
        ("dst,src,weight", "{d},{s},"),
        ("src\t\tdst", "{s}\t{d}"),
        ("src dst", "{s} {d} 0.5"),
        ("Who cites whom\n,citing,cited\nunit,paper,paper", "{n},{s},{d}"),
        ("Edges of my graph", "{s} {d}"),
        ("# time src dst", "{n} {s} {d}"),
        ("# sorted from low to high", "{s} {d} {n}"),
    ],
)
def test_the_heading_says_which_columns_count(graph, heading, row):
    assert converted(graph, table(heading, row)) == EDGES


@pytest.mark.parametrize("heading", ["batch,citing,cited", "src,dst", "time,weight,src"])
def test_columns_in_doubt_must_be_given(graph, heading):
    text = table(heading, "{n},{s},{d}")
    (graph.folder / "edges").write_text(text)
    assert "--columns" in graph.error("convert", "edges", "g.gr.index")
    assert converted(graph, text, "--columns=2,3") == EDGES


@pytest.mark.parametrize("far", [10**8, 4 * 10**9, 2**64 - 1])
def test_files_follow_the_vertices_that_exist(graph, far):
    (graph.folder / "edges").write_text(f"0 1\n1 {far}\n")
    assert graph.report("convert", "edges", "g.gr.index") == {"vertices": 3, "edges": 2}
    assert sum(path.stat().st_size for path in graph.folder.iterdir()) < 10_000
    assert answers(graph, "bfs", "g.gr.index")[1] == {"0": "0", "1": "1", str(far): "2"}


def test_ids_with_few_gaps_stay_the_vertices_numbers(graph):
    index = graph.make([(v, v + 3) for v in range(0, 150_000, 3)])
    assert read_edges(index)[-1].tolist() == [149_997, 150_000]


@pytest.mark.parametrize("rounded", ["6.745135105187831e+17", "1.23457E+11"])
def test_an_id_that_floating_point_has_rounded_is_refused(graph, rounded):
    (graph.folder / "edges").write_text(f"1 {rounded}\n")
    assert "is not an edge" in graph.error("convert", "edges", "g.gr.index")


def test_a_long_id_as_numpy_writes_it_is_exact(graph):
    assert len(converted(graph, f"1 {10**12 + 1:.18e}\n")) == 1
    assert list(answers(graph, "bfs", "g.gr.index")[1]) == ["1", str(10**12 + 1)]


@pytest.mark.parametrize(
    "row",
    ["1,001\t1,200", "12;1,200", "1,234,567 8", "1 001;1 200", "1.001;1.200", '"1,001",12'],
)
def test_thousands_separators_are_not_taken_for_delimiters(graph, row):
    (graph.folder / "edges").write_text(f"{row}\n{row}\n")
    assert "thousands separators" in graph.error("convert", "edges", "g.gr.index")


def test_ids_of_three_digits_are_not_taken_for_thousands(graph):
    text = "1,200\n1, 300,400\n1,500,a b\n1 600\t700\n"
    assert converted(graph, text) == [[1, 200], [1, 300], [1, 500], [1, 600]]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_first_row_with_an_empty_cell_is_no_heading(graph, delimiter):
    text = "time,src,dst\n,0,1\n7,1,2\n".replace(",", delimiter)
    assert converted(graph, text) == [[0, 1], [1, 2]]


def test_answers_are_in_the_users_ids(graph):
    edges, hub = awkward_edges(1, 6000)
    used, edges = np.unique(edges, return_inverse=True)
    edges, hub = edges.reshape(-1, 2), np.searchsorted(used, hub)
    # Small ids and huge ones, which a double would not tell apart.
    ids = [9 + 7 * v if v < 3000 else 2**63 + v for v in range(len(used))]
    graph.make(edges, name="dense")
    (graph.folder / "edges").write_text("".join(f"{ids[s]} {ids[d]}\n" for s, d in edges))
    graph.call("convert", "edges", "first.gr.index")
    graph.call("convert", "first.gr.index", "g.gr.index", "--stripes=2")

    for algorithm in ALGORITHMS:
        dense, expected = answers(graph, algorithm, "dense.gr.index", f"--start={hub}")
        report, found = answers(graph, algorithm, "g.gr.index", f"--start={ids[hub]}")
        if algorithm == "wcc":
            expected = {vertex: str(ids[int(label)]) for vertex, label in expected.items()}
        assert found == {str(ids[int(vertex)]): value for vertex, value in expected.items()}
        for name in {"start", "top_vertex"} & set(dense):
            assert report[name] == ids[dense[name]]
    assert graph.report("bfs", "g.gr.index")["start"] == ids[0]
    assert "no vertex 10 " in graph.error("bfs", "g.gr.index", "--start=10")
