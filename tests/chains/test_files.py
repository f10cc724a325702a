import io
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite

from mpt import chains
from mpt.errors import InputError

MATRIX = np.array([[0.5, 0.5, 0], [0.125, 0.625, 0.25], [0, 0.75, 0.25]])
TEXT = "0.5 0.5 0\n0.125 0.625 0.25\n0 0.75 0.25\n"
CSV = TEXT.replace(" ", ",")
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def saved(write, matrix):
    file = io.BytesIO()
    write(file, matrix)
    return file.getvalue()


def named(corner, names):
    rows = [",".join(names), *CSV.split()]
    return "\n".join(f"{name},{row}" for name, row in zip([corner, *names], rows, strict=True))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matrix")

    def read(content, suffix=".txt"):
        path = folder / f"p{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return chains.read_chain(path).matrix.toarray()

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        CSV,
        TEXT.replace(" ", "\t").replace("\n", "\r\n\r\n"),
        TEXT.replace(" ", ";").replace(".", ","),
        TEXT.encode("utf-16"),
        "Weather model 2\n# rows are today\n" + TEXT,
        "sun,cloud,rain\n" + CSV,
        "Weather, version 1,5\n" + TEXT.replace(" ", ";"),
        "0,1,2\n" + CSV,
        named("", ["sun", "cloud", "rain"]),
        named("from", ["sun", "cloud", "rain"]),
        named("", "012"),
        named("state", "123"),
        ",rain,sun,cloud\nsun,0,0.5,0.5\ncloud,0.25,0.125,0.625\nrain,0.25,0,0.75",
        "rain,sun,from,cloud,note\n0,0.5,sun,0.5,ok\n0.25,0.125,cloud,0.625,ok\n0.25,0,rain,0.75,new",
        "1/2 1/2 0\n1/8 5/8 0.25\n0 3/4 1/4",
        str(MATRIX),
        str(MATRIX.tolist()),
        saved(np.savetxt, MATRIX),
        saved(mmwrite, MATRIX),
        saved(mmwrite, sparse.coo_array(MATRIX)),
        saved(mmwrite, sparse.coo_array(MATRIX)).replace(b"\n", b"\r\n").lower().strip(),
    ],
)
def test_every_form_gives_the_same_matrix(read, content):
    assert (read(content) == MATRIX).all()


@pytest.mark.parametrize("symmetry", ["symmetric", "hermitian"])
@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_symmetric_matrix_market_holds_one_triangle(read, form, symmetry):
    matrix = np.array([[0.5, 0.125, 0.375], [0.125, 0.625, 0.25], [0.375, 0.25, 0.375]])
    content = saved(partial(mmwrite, symmetry="symmetric"), form(matrix)).replace(b"symmetric", symmetry.encode())
    assert (read(content) == matrix).all()


def test_a_pattern_holds_ones(read):
    assert read("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1 ").tolist() == [[0, 1], [1, 0]]


def test_npy(read):
    assert (read(saved(np.save, np.asfortranarray(MATRIX.astype(">f4"))), ".npy") == MATRIX).all()


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        ("", ".txt", "no rows of numbers"),
        ("0.5 0.5\n\n0.2 0.3 0.5\n", ".txt", "line 3: the number of entries is 3"),
        ("0.5 x\n0.5 0.5\n", ".txt", "line 1: 'x' is not a finite number"),
        ("1 0\n1/0 1\n", ".txt", "line 2: '1/0'"),
        ("0.5 0.5\n0.5 0.4\n", ".txt", "row 2 .* sums to 0.9"),
        (BANNER + "999999999999 999999999999 1\n1 1 1\n", ".mtx", "limit"),
        (BANNER + "2 2 999999999999\n1 1 1\n", ".mtx", "limit"),
        (BANNER + "2 2 2\n1 1 1\n3 3 1\n", ".mtx", "Line 4: Row index"),
        (BANNER + "2 2 3\n1 1 1\n2 1 0,5\n2 2 0.5\n", ".mtx", "line 4: expected 3 number"),
        (BANNER + "2 2 3\n1 1 1\n2 2 1\n", ".mtx", "line 2: 3 entries are due, but 2 follow"),
        ("%%MatrixMarket matrix array integer symmetric\n1 2\n1\n1\n1\n", ".mtx", "line 2: .* sizes"),
        (BANNER + "1 1 1\n1 1 1x", ".mtx", "line 3: expected 3 number"),
        (BANNER + "1 1 1\n1 1 1 0\n", ".mtx", "line 3: expected 3 number"),
        (BANNER.replace("real", "integer") + "1 1 1\n1 1 1.5\n", ".mtx", "line 3: expected 3 number"),
        (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 0\n", ".mtx", "is coordinate complex general"),
        (BANNER.replace("general", "skew-symmetric") + "2 2 1\n2 1 1\n", ".mtx", "is coordinate real skew"),
        ("%%MatrixMarket matrix array real general\n0 0\n", ".mtx", "line 2: .* sizes"),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n", ".mtx", "line 2: 3 entries are due"),
        (saved(np.save, np.array([[None]])), ".npy", "not a .npy file of numbers"),
        (saved(np.save, MATRIX)[:-8], ".npy", "not a .npy file of numbers"),
        (saved(np.save, MATRIX + 0j), ".npy", "real numbers"),
    ],
)
def test_refusals_name_the_file(read, content, suffix, message):
    with pytest.raises(InputError, match=rf"p\{suffix}.*{message}"):
        read(content, suffix)


@st.composite
def damaged_files(draw):
    samples = [b"", TEXT.encode(), named("", "abc").encode(), saved(np.save, MATRIX)]
    samples += [saved(mmwrite, form(m)) for form in (np.array, sparse.coo_array) for m in (MATRIX, np.eye(2))]
    data = draw(st.sampled_from(samples))
    suffix = ".npy" if b"NUMPY" in data else draw(st.sampled_from([".txt", ".txt", ".txt", ".npy"]))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        piece = draw(st.binary() | st.text('0123 \n,;.-/e[]"\0', max_size=3).map(str.encode))
        data = data[:at] + piece + data[at + draw(st.integers(0, 3)) :]
    return data, suffix


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(file=damaged_files())
def test_any_bytes_give_a_chain_or_a_refusal(read, file):
    with suppress(InputError):
        matrix = read(*file)
        assert matrix.min() >= 0
        assert matrix.sum(axis=1) == pytest.approx(np.ones(matrix.shape[1]))
