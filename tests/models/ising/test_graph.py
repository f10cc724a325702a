from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mpt.errors import InputError
from mpt.lattices.graph import Graph, format_graph, graph_from_matrix, read_graph

ROWS = "1 2 1.5\n3 2 -1e-3\n3 3 0.25\n1 4 2\n"
quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "g.txt"

    def read(content, repeated=None):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(path, repeated)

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
        ("1 2\n2 3\n1 3\n", 3, [[0, 1], [1, 2], [0, 2]], 1),
        ("3 3\n1 2\n2 3\n1 3\n", 3, [[0, 1], [1, 2], [0, 2]], 1),
        ("3 2\n1 2\n2 3\n", 3, [[0, 1], [1, 2]], 1),
        ("2 3\n1 2\n", 3, [[1, 2], [0, 1]], 1),
        ("0 1 {}\n", 2, [[0, 1]], 0),
    ],
)
def test_numbering_isolated_sites_and_missing_weights(read, text, sites, edges, base):
    assert contents(read(text)) == (sites, edges, [1] * len(edges), [0] * sites, base)


def terms(graph):
    """Each weight and field by the names of its sites."""
    names = graph.names()
    found = {
        " ".join(sorted(names[end] for end in edge)): w for edge, w in zip(graph.edges, graph.weights, strict=True)
    }
    return found | {name: field for name, field in zip(names, graph.fields, strict=True) if field}


PATH, BARE, NAMED = {"1 2": 0.5, "2 3": 0.7}, {"1 2": 1, "2 3": 1}, {"ann bob": 2, "bob cat": 1}
MARKET = "%%MatrixMarket matrix "
PROGRAMS = {
    "title with a comma": ("Couplings, run 1\n1;2;1.500\n2;3;-2.250\n", {"1 2": 1.5, "2 3": -2.25}),
    "title with a decimal comma": ("Couplings;at;2,5;K\n1;2;1.500\n2;3;-2.250\n", {"1 2": 1.5, "2 3": -2.25}),
    "notes with commas": ("i;j;w;note\n1;2;1.500;a, b\n2;3;-2.250\n", {"1 2": 1.5, "2 3": -2.25}),
    "pandas": (",0,1,2\n0,1,2,0.5\n1,2,3,0.7\n", PATH),
    "pandas without weights": (",0,1\n0,1,2\n1,2,3\n", BARE),
    "pandas saved twice": (",Unnamed: 0,weight,target,source\n0,0,0.5,2,1\n1,1,0.7,3,2\n", PATH),
    "pandas with other names": (",a,b,c\n0,1,2,0.5\n1,2,3,0.7\n", PATH),
    "pandas with an id": ("id,source,target\n0,1,2\n1,2,3\n", BARE),
    "weights first": ("w u v\n0.5 1 2\n0.7 2 3\n", PATH),
    "weights first, ends unknown": ("weight,a,b\n0.5,1,2\n0.7,2,3\n", PATH),
    "unknown weight": ("cost,to,from\n0.5,2,1\n0.7,3,2\n", PATH),
    "J beside j": ("J i j\n0.5 1 2\n0.7 2 3\n", PATH),
    "numpy": ("# weight i j\n5.0e-01 1.0e+00 2.0e+00\n7.0e-01 2.0e+00 3.0e+00\n", PATH),
    "R": ('"from" "to" "weight"\n"1" 1 2 0.5\n"2" 2 3 0.7\n', PATH),
    "Gephi": ("Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,0.5\n2,3,Undirected,1,,0.7\n", PATH),
    "two attributes": (
        "0 1 {'weight': 2.0, 'kind': 'a'}\n1 2 {'weight': -1.0}\n2 3 {'weight': 1.0}\n",
        {"0 1": 2, "1 2": -1, "2 3": 1},
    ),
    "attributes in any order": ("1 2 {'n': 3, 'weight': 0.5}\n2 3 {'kind': 'a'}\n", {"1 2": 0.5, "2 3": 1}),
    "numpy weights": ("0 1 {'weight': np.float64(0.5)}\n1 2 {'weight': np.float64(-1.5)}\n", {"0 1": 0.5, "1 2": -1.5}),
    "networkx with commas": ("1,2,{'weight': 0.5, 'n': 1}\n2,3,{'weight': 0.7}\n", PATH),
    "networkx names": ("ann bob {'weight': 2}\nbob cat {'weight': 1}\n", NAMED),
    "networkx grid": ("(0, 0) (1, 0) {}\n(0, 0) (0, 1) {}\n", {'"(0, 0)" "(1, 0)"': 1, '"(0, 0)" "(0, 1)"': 1}),
    "ncol": ("ann bob 2\nbob cat 1\n", NAMED),
    "names and remarks": ("ann bob 2  # close\nbob cat 1\n", NAMED),
    "names and numbers": ("ann 1\nbob 1\nbob 2\n", {"1 ann": 1, "1 bob": 1, "2 bob": 1}),
    "names under a title": ("Who knows whom\n\nann,bob,2\nbob,cat,1\n", NAMED),
    "names under names": ("My friends\nsource,target\nann,bob\nbob,cat\n", {"ann bob": 1, "bob cat": 1}),
    "sites called as columns": ("source,target,w\nsource,a,1\na,target,2\n", {"a source": 1, "a target": 2}),
    "dimers": ("a b\nc d\ne f\n", {"a b": 1, "c d": 1, "e f": 1}),
    "names like columns": ("u v\nv w\n", {"u v": 1, "v w": 1}),
    "names with spaces": ("node 100,node 200,1\nnode 200,Zoë,2\n", {'"node 100" "node 200"': 1, '"node 200" Zoë': 2}),
    "handles": ("@ann @bob\n@bob @cat\n", {'"@ann" "@bob"': 1, '"@bob" "@cat"': 1}),
    "long numbers": (f"{2**60} {2**60 + 1}\n{2**60 + 1} 5\n", {f"{2**60} {2**60 + 1}": 1, f"{2**60 + 1} 5": 1}),
    "gaps": ("10 20\n20 30\n30 10\n", {"10 20": 1, "20 30": 1, "10 30": 1}),
    "both directions": ("1 2\n2 1\n2 3\n3 2\n", BARE),
    "both directions, counted once": ("3 2\n1 2 0.5\n2 3 0.7\n2 1 0.5\n3 2 0.7\n", PATH),
    "SNAP": ("# Nodes: 3 Edges: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n2\t2\n2\t3\n3\t2\n", BARE),
    "DIMACS": ("c a triangle\np edge 3 3\ne 1 2\ne 2 3\ne 1 3\n", BARE | {"1 3": 1}),
    "DIMACS arcs": ("c 9 9\np sp 3 4\nc 1 3 1\na 1 2 5\na 2 1 5\na 2 3 7\na 3 2 7\n", {"1 2": 5, "2 3": 7}),
    "once a QUBO": ("# made from a QUBO\n# vartype=SPIN\n1 2 0.5\n2 3 0.7\n", PATH),
    "general": (MARKET + "coordinate real general\n3 3 4\n1 2 1.5\n2 1 1.5\n2 3 -1\n3 2 -1\n", {"1 2": 1.5, "2 3": -1}),
    "pattern": (MARKET + "coordinate pattern symmetric\n3 3 5\n1 1\n2 1\n2 2\n3 2\n3 3\n", BARE),
    "hermitian": (MARKET + "coordinate real hermitian\n3 3 3\n2 1 .5\n3 2 +.7\n3 3 2\n", PATH | {"3": 2}),
    "array": (MARKET + "array integer symmetric\n3 3\n0\n1\n0\n0\n1\n4\n", BARE | {"3": 4}),
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_files_as_programs_write_them(read, program):
    text, expected = PROGRAMS[program]
    graph = read(text)
    assert terms(graph) == expected
    assert graph.sites == len(np.unique(graph.edges))
    assert terms(read(format_graph(graph))) == expected


def test_matrix_market_keeps_the_order_that_a_run_file_has(read):
    assert read(MARKET + "coordinate real symmetric\n3 3 2\n3 2 1\n2 1 0\n").edges.tolist() == [[2, 1], [1, 0]]


def test_what_was_left_out_is_noted(read):
    assert ["3 self-loop(s) were left out" in note for note in read(PROGRAMS["pattern"][0]).notes] == [True]
    assert ["counts once" in note for note in read(PROGRAMS["general"][0]).notes] == [True]
    assert ["line 1 was taken for a title" in note for note in read("a b 1\n" + ROWS).notes] == [True]
    assert ["line 1 was taken for an edge" in note for note in read("0,1\n1,2\n").notes] == [True]
    assert not read("A glass\n4 4\n" + ROWS).notes


@pytest.mark.parametrize(("repeated", "weight", "field"), [("sum", 6, 8), ("mean", 2, 4), ("first", 1, 3)])
def test_a_key_settles_repeats(read, repeated, weight, field):
    graph = read("1 2 1\n2 3 7\n2 1 2\n3 3 3\n1 2 3\n3 3 5\n", repeated)
    assert terms(graph) == {"1 2": weight, "2 3": 7, "3": field}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no edges"),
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
        ("99999999999 4\n" + ROWS, "line 1: .* to 10,000,000"),
        ("1 2\n2 1\n2 3\n", "line 2: the edge 2 1 is already on line 1; .* model.repeated_edges"),
        ("a b 1\nb a 2\n", "line 2: the edge b a is already on line 1"),
        ("1 2\n1 2\n", "line 2: the edge 1 2 is already"),
        ("# A QUBO: maximise the sum of Q_ij x_i x_j\n2 3\n1 1 2\n2 2 1\n1 2 -4\n", "line 1: these variables are 0"),
        ("%%MatrixMarket matrix coordinate real general\n% QUBO\n1 1 1\n1 1 1\n", "line 2: these variables are 0"),
        ("0,1,2\n1,2,0.5\n2,3,0.7\n", "line 1: this may be an edge or the numbers of the columns"),
        ("ann bob\nbob cat 2\ncat dan 1\n", "line 1: this may be an edge or a title"),
        ("My friends\nann bob\nbob cat\n", "line 1: this may be an edge or a title"),
        ("source,target\n", "no edges"),
        ("target,weight\nann,1\nbob,2\n", "line 2: found 2 columns"),
        ("(0, 1)\n(1, 2)\n", "line 1: .* is no site"),
        ("0,1\na,b\nc,d\n", "line 1: this may be an edge or the numbers"),
        ("1 x\n1 2\n2 3\n", "line 1: 'x' is not"),
        ("1 2 3 x y z\n" + ROWS, "line 1: found 6 columns"),
        ("0 1 {'weight': 1}\n1 2 {'capacity': 3}\n", "line 2: .* none called 'weight'"),
        ("source,target,cost,length\n1,2,3,4\n", "line 2: found 4 columns"),
        ("p edge 3 3\ne 1 2\ne 2 3\n", "line 1: the header gives 3 edges"),
        ("p edge 3 1\nn 1 5\ne 1 2\ne 2 3\n", "line 3: the number of columns"),
        ('graph [\n  node [\n    id 0\n    label "a"\n  ]\n  edge [\n    source 0\n    target 0\n  ]\n]\n', ""),
        ('*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Edges\n1 2\n2 3\n', ""),
        ("graph G {\n  a -- b;\n  b -- c;\n}\n", ""),
        ("a b c\nb c\nc\n", ""),
        (f"{'a' * 256} b 1\n", "255 bytes"),
        ("%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 1\n", "is coordinate real skew-symmetric"),
        ("%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n2 1 1 1\n", "is coordinate complex hermitian"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 1\n2 1 1\n", "must be square"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n2 1 1\n1 2 3\n", "line 4: .* already on line 3"),
        ("%%MatrixMarket matrix array real general\n2 2\n0\n1\n2\n0\n", "neither symmetric nor triangular"),
        ("1 2 3 4\n2 3 4 5\n", "line 1: found 4 columns"),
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
    monkeypatch.setattr("mpt.lattices.graph.MAX_ROWS", 100)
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
PIECES += ["a b\n", "u v ", "p edge 3 1\n", "e ", "{'weight': 1}", MARKET + "coordinate pattern symmetric\n3 3 1\n"]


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
