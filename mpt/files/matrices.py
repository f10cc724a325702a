"""Users' matrices, from Python or in Matrix Market form."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mpt.errors import InputError

_BANNER = re.compile(r"%MatrixMarket\b(.*)", re.IGNORECASE)
_WHOLE, _DECIMAL = r"-?[0-9]+", r"-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_FIELDS = {"pattern": [], "integer": [_WHOLE], "real": [_DECIMAL], "double": [_DECIMAL]}
_SYMMETRIES = ("general", "symmetric", "hermitian")  # Neither couplings nor probabilities can be skew-symmetric.


class Market(NamedTuple):
    matrix: Any  # An array; or a COO matrix, with the file's entries in its order and then any mirror images.
    lines: list[int]  # Of the sizes, then of each entry.
    pattern: bool  # Whether the file gives no values.


def square_matrix(matrix: Any) -> Any:
    """The matrix as a numpy or scipy sparse array, refused unless it is square and real."""
    if not sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix)
            if matrix.dtype in (object, np.float16):  # fractions, and the one float that scipy lacks
                matrix = matrix.astype(float)
        except (TypeError, ValueError):
            raise InputError("the matrix must have rows of numbers, all of one length") from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the matrix must hold real numbers, not {matrix.dtype}")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"the matrix must be square and not empty, but its shape is {matrix.shape}")
    return matrix


def is_matrix_market(text: str) -> bool:
    return bool(_BANNER.search(text, 0, 1000))


def parse_matrix_market(text: str, path: Path, max_size: int, max_entries: int) -> Market:
    """scipy's reading, once each line is known to be sound: it takes 0,5 for 0, and some damage crashes it."""
    from scipy.io import mmread

    lines = [line.strip() for line in text.lower().replace(" +", " ").replace("\n+", "\n").split("\n")]
    form, field, symmetry = [*_BANNER.findall(text[:2000])[0].lower().split(), "", "", "", ""][1:4]
    if form not in ("coordinate", "array") or field not in _FIELDS or symmetry not in _SYMMETRIES:
        raise InputError(
            f"{path}: a Matrix Market file must be coordinate or array; real, integer or pattern; "
            f"and general, symmetric or hermitian. This one is {form} {field} {symmetry}"
        )
    filled = [number for number, line in enumerate(lines, 1) if line and line[0] != "%"]
    listed = form == "coordinate"
    for numbers, words in (filled[:1], [_WHOLE] * (2 + listed)), (filled[1:], [_WHOLE] * 2 * listed + _FIELDS[field]):
        sound = re.compile("[ \t]+".join(words)).fullmatch
        if bad := next((number for number in numbers if not sound(lines[number - 1])), None):
            raise InputError(f"{path}, line {bad}: expected {len(words)} number(s), as in a {form} {field} matrix")
    if not filled:
        raise InputError(f"{path}: the matrix has no sizes and no entries")
    where = f"{path}, line {filled[0]}"
    height, width, *given = (float(size) for size in lines[filled[0] - 1].split())
    if min(height, width) < 1 or (symmetry != "general" and height != width):
        raise InputError(f"{where}: these are not the sizes of a {symmetry} matrix")
    entries = given[0] if listed else height * width if symmetry == "general" else height * (height + 1) / 2
    if max(height, width) > max_size or entries > max_entries:
        raise InputError(f"{where}: past the limit of {max_size:,} rows or of {max_entries:,} entries")
    if entries != len(filled) - 1:
        raise InputError(f"{where}: {entries:.0f} entries are due, but {len(filled) - 1} follow")
    body = "\n".join(line * (line[:1] != "%") for line in lines[1:])
    try:
        matrix = mmread(io.BytesIO(f"%%MatrixMarket matrix {form} {field} {symmetry}\n{body}\n".encode()))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
    return Market(matrix, filled, field == "pattern")
