"""An edge list's columns go by their names, also where mpt does not know the names."""

import pytest

from mpt.errors import InputError
from mpt.lattices.graph import read_graph


def read(tmp_path, text):
    (path := tmp_path / "graph.txt").write_text(text)
    return read_graph(path)


@pytest.mark.parametrize(
    "text",
    [
        "strength,a,b\n5,1,2\n7,2,3\n",
        "distance,city1,city2\n5,1,2\n7,2,3\n",
        "s1,energy,s2\n1,5,2\n2,7,3\n",
        "J,s1,s2\n5,1,2\n7,2,3\n",
        "J i k\n5 1 2\n7 2 3\n",
        "I J K\n1 2 5\n2 3 7\n",
        "data,row,col\n5,1,2\n7,2,3\n",
        "row,source,target,weight\n0,1,2,5\n1,2,3,7\n",
        "# columns: weight source target\n5 1 2\n7 2 3\n",
        "# w a b\n5 1 2\n7 2 3\n",
        "1 2 {weight: 5}\n2 3 {weight: 7}\n",
        "1 2 {'w': 1, 'weight': 5}\n2 3 {'weight': 7, 'J': 2}\n",
        "1 2 {'w': 5}\n2 3 {'w': 7}\n",
        "# weights in {0,1}, times five or seven\n1 2 5\n2 3 7\n",
        "# sizes L4 L5\n1 2 5\n2 3 7\n",
        '1 2 {"weight": 5}\n2 3 {"colour":"red","weight":7}\n',
    ],
)
def test_the_weight_is_found(tmp_path, text):
    graph = read(tmp_path, text)
    assert (graph.sites, graph.edges.tolist(), graph.weights.tolist()) == (3, [[0, 1], [1, 2]], [5, 7])


@pytest.mark.parametrize("header", ["bond,i,j", "No.,from,to", "#,from,to", "bond,a,b", "a,b"])
def test_an_index_is_neither_site_nor_weight(tmp_path, header):
    graph = read(tmp_path, f"{header}\n1,1,2\n2,2,3\n3,3,4\n")
    assert (graph.edges.tolist(), graph.weights.tolist()) == ([[0, 1], [1, 2], [2, 3]], [1, 1, 1])


@pytest.mark.parametrize(("name", "notes"), [("year", 1), ("weight", 0), ("J", 0)])
def test_an_unknown_column_becomes_the_weights_only_with_a_note(tmp_path, name, notes):
    graph = read(tmp_path, f"source,target,{name}\n1,2,1999\n2,3,2004\n")
    assert [f"{name!r} was taken for the weights" in note for note in graph.notes] == [True] * notes


@pytest.mark.parametrize("text", ["1-1 1-2 5\n1-2 2-2 7\n", "source target\n1-2 5\n2-3 5\n"])
def test_a_name_may_have_a_hyphen(tmp_path, text):
    assert read(tmp_path, text).sites == 3


def test_sites_named_as_a_pair_are_no_header(tmp_path):
    assert len(read(tmp_path, "s1 s2\ns3 s4\n").edges) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('1 2 {"cost": 5}\n2 3 {"cost": 7}\n', "none called 'weight'"),
        ("# Quadratic unconstrained binary optimization\n0 1 1\n", "0 or 1"),
        ("1 -- 2\n2 -- 3\n", "is no site"),
        ("1-2 5\n2-3 7\n", "line 1: '1-2' may be one site or two"),
        ("A->B -0.5\nB->C 1\n", "one site or two"),
        ("9 3 NA\n1 2 5\n2 3 7\n3 9 1\n", "line 1: 'NA' is not"),
        ("# x_i in {0,1}\n0 1 1\n", "0 or 1"),
        ("# x ∈ {0, 1}^n\n0 1 1\n", "0 or 1"),
        ("1: 2\n2: 3\n", "is no site"),
        ("i j\n1 2 5\n1 3 7\n", "number of columns"),
        ("i j\n1 2 5\n2 3 7\n3 4 1\n", "an index or the weights"),
        ("# a binary quadratic program\n0 1 1\n", "0 or 1"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
