import tracemalloc
from pathlib import Path

import pytest

from mpt import InputError
from mpt.files.delimited import split_rows
from mpt.files.text import read_text


def values(text):
    rows = split_rows(text, Path("file"))
    return [rows.numbers(rows.column(k)).tolist() for k in range(2)]


@pytest.mark.parametrize(
    "text",
    [
        "1234.5 -2\n0.25 2000\n",
        "1234.5, -2,\n\n,,\n.25, 2e3,",
        "sep=;\n1234,5;-2\n0,25;2000\n",
        "1.234,5;−2\n0,25;2.000\n",
        "1\xa0234,5\t-2\n0,25\t2\xa0000\n",
        "1234,5 -2 # note\n% note\n0,25 2000\n",
        '"1,234.5","-2"\n"0.25","2,000"\n',
        "1.2345D+03 -2\n0.25\t2000\n",
    ],
)
def test_spellings(text):
    assert values(text) == [[1234.5, 0.25], [-2, 2000]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t2\n\n1,234\t5\n", "line 3: '1,234' may have a decimal mark or a thousands mark"),
        ("1,2\n#DIV/0!,4\n", "line 2: '#DIV/0!' is not"),
        ("1,2\n3,nan\n", "line 2: 'nan' is not a finite"),
        ("1,,2\n", "line 1: a number is missing"),
        ('1,2\n3,"4\n5,6\n', "line 2: a quotation mark"),
    ],
)
def test_refusals_name_the_line(text, message):
    with pytest.raises(InputError, match=message):
        values(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize(
    "text", ["T (°C);µJ/K;±;§§§ ¶\n1;2\n", ";;;±", "|;--;;;,,,(((%%%###\n" * 9, "1 2\n" * 999 + "°", ""]
)
def test_punctuation_is_text(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 10_000) == text


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.truncate(2**28 + 1)
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read_text(tmp_path / "file", 2**28)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_text(Path("/dev/zero"), 2**20)
