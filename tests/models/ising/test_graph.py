from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mpt.errors import InputError
from mpt.models.ising import edge_list
from mpt.models.ising.graph import Graph, format_graph, graph_from_matrix, read_graph

ROWS = "1 2 1.5\n3 2 -1e-3\n3 3 0.25\n1 4 2\n"
quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "g.txt"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(path)

    return read


def contents(graph):
    return graph.sites, graph.edges.tolist(), graph.weights.tolist(), graph.fields.tolist(), graph.base


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "4 4\n" + ROWS,
        "4 3 \n" + ROWS,
        "4 4 J\n" + ROWS,
        "4\n" + ROWS,
        "# vartype=SPIN\n" + ROWS,
        "A small glass\n\n4 4\ni j w\n" + ROWS + "\n# the end\n",
        "%%MatrixMarket matrix coordinate real general\n4 4 4\n" + ROWS,
        *(f"4 4\n{ROWS}".replace(" ", mark) for mark in ["\t", ",", ", ", ";", "   "]),
        *(f"4 4\n{ROWS}".replace("\n", end) for end in ["\r\n", "\r", "\n\n"]),
        "4;4;\n" + ROWS.replace(" ", ";").replace(".", ","),
        "\ufeffsource,target,weight\n" + ROWS.replace(" ", ","),
        ",i,j,w\n0,1,2,1.5\n1,3,2,-1e-3\n2,3,3,0.25\n3,1,4,2\n",
        "Target,Source,Type,Weight\n2,1,Undirected,1.5\n2,3,Undirected,-1e-3\n3,3,,0.25\n4,1,Undirected,2\n",
        "Made last year\n4 4 J\n" + ROWS,
        "Weight,From,To\n1.5,1,2\n-1e-3,3,2\n0.25,3,3\n2,1,4\n",
        "1.0e+00 2.0e+00 1.5\n3.0 2.0 -1e-3\n3 3 0.25\n1 4 2 # last",
        "1 2 {'weight': 1.5}\n3 2 {'weight': -0.001}\n3 3 {'weight': 0.25}\n1 4 {'weight': 2}\n",
    ],
)
def test_every_form_gives_the_same_graph(read, text):
    graph = read(text)
    assert contents(graph) == (4, [[0, 1], [2, 1], [0, 3]], [1.5, -1e-3, 2], [0, 0, 0.25, 0], 1)
    assert graph.edges.dtype == np.int32


@pytest.mark.parametrize(
    ("text", "sites", "edges", "base"),
    [
        ("0 1 1\n1 2 1\n", 3, [[0, 1], [1, 2]], 0),
        ("5 1\n0 1 1\n", 5, [[0, 1]], 0),
        ("5 1\n2 3 1\n", 5, [[1, 2]], 1),
        ("1 2 1\n2 6 1\n", 6, [[0, 1], [1, 5]], 1),
        ("1 2\n2 3\n1 3\n", 3, [[0, 1], [1, 2], [0, 2]], 1),
        ("3 3\n1 2\n2 3\n1 3\n", 3, [[0, 1], [1, 2], [0, 2]], 1),
        ("3 2\n1 2\n2 3\n", 3, [[0, 1], [1, 2]], 1),
        ("2 3\n1 2\n", 3, [[1, 2], [0, 1]], 1),
        ("0 1 {}\n", 2, [[0, 1]], 0),
    ],
)
def test_numbering_isolated_sites_and_missing_weights(read, text, sites, edges, base):
    assert contents(read(text)) == (sites, edges, [1] * len(edges), [0] * sites, base)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no edges"),
        ("a b 1\nb c 1\n", "no edges"),
        (ROWS + "\n2 1 1.5\n", "line 6: the edge 2 1 is already on line 1"),
        (ROWS + "3 3 1\n", "line 5: the field on site 3 is already on line 3"),
        ("4 5\n" + ROWS, "line 1: the header gives 5 edges, but the file lists 4"),
        ("4 9\n1 2\n3 4\n", "line 1: the header gives 9 edges"),
        ("3 4\n" + ROWS, "line 5: there is no site 4: the header on line 1"),
        ("2 2\n0 1 1\n1 2 1\n", "line 3: there is no site 2"),
        ("# vartype=BINARY\n" + ROWS, "line 1: these variables are 0 or 1"),
        ("c qbsolv\np qubo 0 4 1 3\n" + ROWS, "line 2: these variables are 0 or 1"),
        ("3 2\n1 2\n1 3\n", "line 1: this may be a header or an edge"),
        ("i,j,w\n3,1,n/a\n1,2,1\n", "line 2: 'n/a' is not a finite number"),
        ("i,j,w\n3,1,\n1,2,1\n", "line 2: a number is missing"),
        ("i,j,w\n1,2,\n2,3,\n", "line 2: a number is missing"),
        ("l 5 1\n" + ROWS, "line 1"),
        ("1 5 x\n" + ROWS, "line 1"),
        (ROWS + "2 4\n", "line 5: the number of columns is 2"),
        (ROWS + "2 4 nan\n", "line 5: 'nan' is not a finite number"),
        (ROWS + "2 4 1e200\n", "line 5: the weight"),
        (ROWS + "2.5 4 1\n", "line 5: a site must be a whole number"),
        (ROWS + "-1 4 1\n", "line 5: a site must be a whole number"),
        (ROWS + "1 99999999999 1\n", "line 5: .* to 10,000,000"),
        ("99999999999 4\n" + ROWS, "line 1: .* to 10,000,000"),
        ("1 2\n2 2\n", "line 2: .* needs a weight"),
        ("1 2 3 4\n2 3 4 5\n", "line 1: .* found 4 columns"),
    ],
)
def test_refusals_name_the_line(read, text, message):
    with pytest.raises(InputError, match=f"g.txt.*{message}"):
        read(text)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace("\n2000 ", "\n\n2000 "),
        lambda text: text.replace("\n2000 ", "\n# a remark\n2000 "),
    ],
)
def test_long_files_read_like_short_ones(read, save):
    ring = np.column_stack([np.arange(2500), np.roll(np.arange(2500), -1)]).astype(np.int32)
    graph = Graph(2500, ring, np.random.default_rng(1).normal(size=2500), np.zeros(2500), 1)
    assert contents(read(save(format_graph(graph)))) == contents(graph)
    text = save(format_graph(graph) + "2 1 1")
    with pytest.raises(InputError, match=f"line {len(text.splitlines())}: .* already on line 2;"):
        read(text)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(edge_list, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="2,000 lines are more than the limit of 100"):
        read("1 2 1\n" * 2000)


@st.composite
def graphs(draw):
    sites = draw(st.integers(1, 6))
    site, weight = st.integers(0, sites - 1), st.floats(-1e30, 1e30) | st.just(0.0)
    pairs = [(i, j) for i, j in draw(st.lists(st.tuples(site, site), unique_by=frozenset)) if i != j]
    weights, fields = (np.array([draw(weight) for _ in range(n)]) for n in (len(pairs), sites))
    return Graph(sites, np.array(pairs, np.int32).reshape(-1, 2), weights, fields, draw(st.integers(0, 1)))


@quick
@given(graph=graphs())
def test_a_written_graph_reads_back_exactly(read, graph):
    assert contents(read(format_graph(graph))) == contents(graph)


PIECES = [*'0123 \n\n,;\t.-#"', "1 2 3\n", "4 5\n", "e9", "nan", "inf", "w", "{}", "%%MatrixMarket\n"]


@settings(quick, max_examples=400)
@given(data=st.binary() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_bytes_give_a_graph_or_a_refusal(read, data):
    with suppress(InputError):
        graph = read(data)
        assert ((graph.edges >= 0) & (graph.edges < graph.sites)).all()
        assert (graph.edges[:, 0] != graph.edges[:, 1]).all()
        assert np.isfinite(graph.weights).all()
        assert graph.fields.shape == (graph.sites,)


MATRIX = np.array([[0.5, 1, -2, 0], [1, 0, 3, 0], [-2, 3, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.coo_array, sparse.csc_matrix])
@pytest.mark.parametrize("part", [np.array, np.triu, np.tril])
def test_symmetric_and_triangular_matrices_mean_the_same(form, part):
    expected = (4, [[0, 1], [0, 2], [1, 2]], [1, -2, 3], [0.5, 0, 0, 0], 0)
    assert contents(graph_from_matrix(form(part(MATRIX)))) == expected


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1], [2, 0]], r"entry \(0, 1\) is 1.0, but entry \(1, 0\) is 2.0"),
        ([[0, 1, 0], [0, 0, 0], [1, 0, 0]], "neither symmetric nor triangular"),
        ([[0, np.nan], [0, 0]], "finite"),
        ([[0, 1j], [0, 0]], "real numbers"),
        ([[0, 1, 2]], "square"),
        ([[0, 1], [2]], "one length"),
        (sparse.coo_array((10**9, 10**9)), "limit"),
    ],
)
def test_other_matrices_are_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        graph_from_matrix(matrix)
