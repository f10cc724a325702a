from pathlib import Path

import pytest

from mpt import InputError
from mpt.delimited import split_rows
from mpt.text import read_text


def values(text):
    rows = split_rows(text, Path("file"))
    return [rows.numbers(cells, [row] * len(cells)).tolist() for row, cells in enumerate(rows.cells)]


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
    assert values(text) == [[1234.5, -2], [0.25, 2000]]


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
@pytest.mark.parametrize("text", ["T (°C);µJ/K;±;§§§ ¶\n1;2\n", ";;;±", "|;--;;;,,,(((%%%###\n" * 9])
def test_punctuation_is_text(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 1000) == text
