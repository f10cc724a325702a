"""Each format and convention, against brute force over the file's own rows."""

import json

import dimod
import numpy as np
import pytest
from dimod.serialization import coo
from scipy import sparse
from scipy.io import mmwrite

import mpt
from tests.search.problems import best_value, matrix_of, random_rows, value_of, write_rows


@pytest.fixture
def rows():
    """Sites 0 and 9 are isolated."""
    return [(i + 1, j + 1, w) for i, j, w in random_rows(np.random.default_rng(5), 9, "penalties", 0.7)]


def doubled(rows):
    return [(i, j, w * (1 + (i != j))) for i, j, w in rows]


def check(found, kind, rows, base=0, maximize=False):
    assert found.value == best_value(kind, rows, 10, maximize)
    assert list(found.state) == list(range(base, base + 10))
    assert found.value == value_of(kind, rows, list(found.state.values()))


@pytest.mark.parametrize("kind", ["maxcut", "ising", "qubo"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_edge_lists_with_a_header(tmp_path, rows, kind, symmetric):
    path = write_rows(tmp_path / "a", rows, f"10 {len(rows)}\n", base=1)
    found = mpt.solve(path, kind, symmetric=symmetric)
    check(found, kind, doubled(rows) if symmetric else rows, base=1)
    assert ("twice" in found.objective, "maximise" in found.objective) == (symmetric, kind == "maxcut")


@pytest.mark.parametrize("change", [str, str.upper, lambda text: text.replace(" ", ";").replace("\n", "\r\n\r\n")])
def test_qbsolv(tmp_path, rows, change):
    nodes, couplers = ([row for row in rows if (row[0] == row[1]) == wanted] for wanted in (True, False))
    head = write_rows(tmp_path / "a", nodes, f"c problem 1 of 2\np qubo 0 10 {len(nodes)} {len(couplers)}\nc 1 2 3\n")
    path = write_rows(tmp_path / "a", couplers, head.read_text() + "c links\n")
    path.write_bytes(change(path.read_text()).encode())
    check(mpt.solve(path), "qubo", rows)


def test_the_or_library_with_several_problems(tmp_path, rows):
    text = "3\n"
    for block in (problems := [rows[::2], rows, rows[1::2]]):
        text = write_rows(tmp_path / "a", block, f"{text}# next\n 10 {len(block)}\n", base=1).read_text()
    for number, block in enumerate(problems, 1):
        found = mpt.solve(tmp_path / "a", "qubo", symmetric=True, maximize=True, instance=number)
        check(found, "qubo", doubled(block), base=1, maximize=True)
    for instance in None, 0, 4:
        with pytest.raises(mpt.InputError, match=r"holds 3 problem.*--instance"):
            mpt.solve(tmp_path / "a", "qubo", instance=instance)


def test_the_or_librarys_conventions_are_told_and_not_assumed(tmp_path, rows, caplog):
    check(mpt.solve(write_rows(tmp_path / "a", rows, f"1\n10 {len(rows)}\n", base=1), "qubo"), "qubo", rows, base=1)
    assert "--symmetric --maximize" in caplog.text


@pytest.mark.parametrize(("vartype", "kind"), [("SPIN", "ising"), ("BINARY", "qubo")])
def test_dimods_files(tmp_path, rows, vartype, kind):
    model = dimod.BQM(matrix_of(rows, 10) * (1 - np.eye(10)), vartype)
    model.add_linear_from((i, w) for i, j, w in rows if i == j)
    (tmp_path / "a.coo").write_text(coo.dumps(model, vartype_header=True))
    assert mpt.solve(tmp_path / "a.coo").value == best_value(kind, rows, 10)
    model.offset = 2.5
    model.relabel_variables({i: f"x{i}" for i in range(10)})
    (tmp_path / "a.json").write_text(json.dumps(model.to_serializable(), indent=1))
    with model.to_file() as file:
        (tmp_path / "a.bqm").write_bytes(data := file.read())
    for name in "a.json", "a.bqm":
        found = mpt.solve(tmp_path / name)
        assert found.value == model.energy(found.state) == best_value(kind, rows, 10) + 2.5
    (tmp_path / "a.bqm").write_bytes(data[:30])
    with pytest.raises(mpt.InputError, match=r"a\.bqm: dimod cannot read"):
        mpt.solve(tmp_path / "a.bqm")


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_a_matrix_market_qubo_is_its_matrix(tmp_path, rows, form):
    matrix = matrix_of(rows, 10)
    mmwrite(tmp_path / "a.mtx", form(matrix + np.triu(matrix, 1).T), symmetry="symmetric")
    for symmetric in False, True:
        check(mpt.solve(tmp_path / "a.mtx", "qubo", symmetric=symmetric), "qubo", doubled(rows), base=1)
    check(mpt.solve(tmp_path / "a.mtx", "ising"), "ising", rows, base=1)


def test_rows_in_both_directions(tmp_path):
    path = write_rows(tmp_path / "a", [(0, 1, -3), (1, 0, -3)])
    assert [mpt.solve(path, kind).value for kind in ("qubo", "ising")] == [-6, -3]
    path = write_rows(tmp_path / "a", [(0, 1, 3), (1, 0, 4)])
    assert mpt.solve(path, "ising").value == -7
    assert mpt.solve(path, "maxcut", repeated_edges="first").value == 3


def test_names_are_kept(tmp_path):
    (tmp_path / "a.csv").write_text("source,target,weight\nOslo,São Paulo,2\nOslo,Rome,-1\n")
    assert mpt.solve(tmp_path / "a.csv", "maxcut").state == {"Oslo": 1, "São Paulo": -1, "Rome": 1}


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("1 2 3\n", None, "does not say what its problem is"),
        ("# a qubo\n1 2 3\n", None, "does not say what its problem is"),
        ("# a qubo\n1 2 3\n", "ising", "line 1: these variables are 0 or 1"),
        ("# vartype=SPIN\n1 2 3\n", "qubo", "says that its problem is ising"),
        ("1 2 3\n2 1 4\n", "maxcut", "line 2: the edge 2 1 is already on line 1.*--repeated-edges"),
        ("c\np qubo 0 3 1\n0 0 1\n", None, "line 2: expected 'p qubo"),
        ("p qubo 0 3 1 2\n0 0 1\n0 1 1\n", None, "line 1: the header gives 3 rows, but 2 follow"),
        ("p qubo 0 3 1 1\n0 0 1\nc\n1 3 1\n", None, "line 4: there is no site 3"),
        ("p qubo 0 3 1 2\n0 0 1\n0 1 1\n1 2 x\n", None, "line 4: 'x' is not a finite number"),
        ("2\n3 1\n1 2 5\n", "qubo", "line 1: .* 2 problems are due, but 1 follow"),
    ],
)
def test_mistakes_are_named(tmp_path, text, kind, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(mpt.InputError, match=message):
        mpt.solve(tmp_path / "a", kind)


@pytest.mark.parametrize("kind", ["qubo", "ising"])
def test_a_dense_matrix_in_a_file(tmp_path, kind):
    matrix = np.random.default_rng(1).integers(-9, 9, (6, 6))
    np.savetxt(tmp_path / "a", matrix := matrix + matrix.T, "%d", header="6", comments="")
    found = mpt.solve(tmp_path / "a", kind)
    assert (found.value, list(found.state)) == (mpt.solve(matrix, kind).value, [1, 2, 3, 4, 5, 6])
    with pytest.raises(mpt.InputError, match="whole matrix"):
        mpt.solve(tmp_path / "a", kind, symmetric=True)


@pytest.mark.parametrize("text", ["5 0\n", "3\n1 2 3\n2 1 1\n3 1 2\n"])
def test_a_file_with_two_readings_is_refused(tmp_path, text):
    (tmp_path / "a").write_text(text)
    with pytest.raises(mpt.InputError, match="this may be"):
        mpt.solve(tmp_path / "a", "maxcut")


def test_edges_that_count_in_both_directions_get_a_note(tmp_path, caplog):
    (tmp_path / "a").write_text("# vartype=SPIN\n1 2 1\n2 1 1\n2 3 1\n3 2 1\n")
    assert mpt.solve(tmp_path / "a").value == -4
    assert "both count" in caplog.text
    assert mpt.solve(tmp_path / "a", repeated_edges="first").value == -2
