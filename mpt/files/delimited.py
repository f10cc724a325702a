"""Rows of cells from delimited text, and numbers from cells, as people and spreadsheets save them.

The separator may be a tab, a semicolon, a comma, a bar or white space, and the decimal mark a point
or a comma. What the rows mean, and which of them are titles or headers, is the caller's business.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Floats

Cells = tuple[str, ...]  # Not lists: a million of those keep the garbage collector busy.

MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}  # In lower case.
_SEPARATORS = ("\t", ";", ",", "|", " ")  # In order of preference; a space stands for any white space.
_SAMPLE_LINES = 200
_SAMPLE_WIDTH = 1000
_MAX_LINES_IN_CELL = 5

_HASH = r"#(?!N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)"  # A spreadsheet's error value starts no comment.
_COMMENT = re.compile(rf'\s*"?(?:{_HASH}|%|@\s|//|```|sep=)')
_END_COMMENT = re.compile(rf"\s{_HASH}")
_BESIDE_NUMBER = re.compile(r"^\s*[-+−]?[.,]?\d|[\d}]\s+#")
_CELL = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER = re.compile(r"[-+−–]?[.,]?\d[\d.,'\xa0\u202f\u2009]*(?:[eEdD][-+−]?\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:(?![{mark}])[.,]\d*)?") for mark in ".,"}
_PLAIN = str.maketrans("−–dD", "--ee", "\xa0\u202f\u2009'")


def is_number(cell: str) -> bool:
    """Whether the cell is written as a number, even an ambiguous one. NaN and infinity are not."""
    return bool(_NUMBER.fullmatch(cell))


def counts_rows(column: Sequence[str]) -> bool:
    """Whether the column runs 0, 1, 2, ... or 1, 2, 3, ..., as the index of a data frame does."""
    return len(column) > 2 and any(all(cell == str(k) for k, cell in enumerate(column, base)) for base in (0, 1))


@dataclass(frozen=True)
class Rows:
    """A file's rows without the empty ones. Cells are stripped, and a row ends at its last filled cell."""

    path: Path
    separator: str
    cells: list[Cells]
    lines: list[int]  # Where each row stands in the file, from 1.
    comments: list[tuple[int, str]]  # Whole-line comments, with their line and their leading mark.

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def only(self, rows: Sequence[int]) -> "Rows":
        """Pick the data before reading numbers: the rows that remain decide on the decimal mark."""
        return replace(self, cells=[self.cells[row] for row in rows], lines=[self.lines[row] for row in rows])

    def column(self, index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for cells in self.cells]

    def values(self, cells: Sequence[str]) -> Floats:
        """NaN where a cell holds no number, or an ambiguous one."""
        with suppress(ValueError):
            if self._decimal_marks == {"."}:
                return np.fromiter(map(float, cells), np.float64, len(cells))
            if self._decimal_marks == {","} and "." not in "".join(cells):
                return np.array([float(cell.replace(",", ".")) for cell in cells])
        return np.array([self._value(cell.translate(_PLAIN)) for cell in cells])

    def numbers(self, cells: Sequence[str]) -> Floats:
        """The finite values of cells that come row by row, equally many from each; or an error."""
        values = self.values(cells)
        if (bad := np.flatnonzero(~np.isfinite(values))).size:
            raise self.error(bad[0] * len(self.cells) // len(cells), _complaint(cells[bad[0]]))
        return values

    def _value(self, cell: str) -> float:
        marks = self._decimal_marks
        for mark, other in (".,", ",."):
            if marks != {mark} and _GROUPED[mark].fullmatch(cell):
                if other in cell or marks == {other} or cell.count(mark) > 1:
                    cell = cell.replace(mark, "")
                elif marks or mark == ",":
                    return np.nan
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return np.nan

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The point, unless some number has a comma. Then, the marks that stand where they cannot group thousands."""
        text = "\n".join(chain.from_iterable(self.cells))
        if "," not in text or not any(is_number(cell) for cells in self.cells for cell in cells if "," in cell):
            return {"."}
        marks = set()
        for mark, other in (".,", ",."):
            thousands = rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
            decimal = rf"(?:\d[\d{other}\xa0\u202f]*)?[{mark}]\d+(?:[eE][-+]?\d+)?$"
            if mark in text and re.search(rf"^[-+−]?(?!{thousands}){decimal}", text, re.MULTILINE):
                marks.add(mark)
        # Spreadsheets write semicolons exactly where the comma is the decimal mark.
        return marks or ({","} if self.separator == ";" else set())


def split_rows(text: str, path: Path) -> Rows:
    """Split text whose lines end in plain newlines. `path` is for messages."""
    lines = text.split("\n")
    comments = []
    if any(mark in text for mark in ("#", "%", "@", "//", "```", "sep=")):
        for index, line in enumerate(lines):
            if _COMMENT.match(line):
                comments.append((index + 1, line.strip()))
                lines[index] = ""
            elif "#" in line and '"' not in line and _BESIDE_NUMBER.search(line):
                lines[index] = _END_COMMENT.split(line, maxsplit=1)[0]
    separator = _find_separator(lines)
    if '"' in text:
        cells = list(_split_quoted(lines, separator, path))
    elif separator == " ":
        cells = [tuple(line.split()) for line in lines]
    else:
        cells = [_split(line, separator) for line in lines]
    numbers = [number for number, row in enumerate(cells, 1) if row]
    return Rows(path, separator, [row for row in cells if row], numbers, comments)


def _split(line: str, separator: str) -> Cells:
    """A line without the separator is split at white space, as a typed first line may need."""
    return _tidy(line.split(separator)) if separator in line else tuple(line.split())


def _tidy(cells: list[str]) -> Cells:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _words(line: str) -> Cells:
    return _tidy([quoted or bare for quoted, bare in _CELL.findall(line)])


def _split_quoted(lines: list[str], separator: str, path: Path) -> Iterator[Cells]:
    """One row for each line; the further lines of a cell that spans several give empty rows."""
    if separator == " ":
        yield from map(_words, lines)
        return
    # The extra line shows a quote that is still open at the end.
    reader = csv.reader((f"{line}\n" for line in [*lines, ""]), delimiter=separator, skipinitialspace=True)
    while (start := reader.line_num) < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            raise InputError(f"{path}, line {start + 1}: {error}") from None
        if reader.line_num > min(start + _MAX_LINES_IN_CELL, len(lines)):
            raise InputError(f"{path}, line {start + 1}: a quotation mark is not closed")
        yield _words(lines[start]) if len(row) == 1 else _tidy(row)
        yield from (() for _ in range(reader.line_num - start - 1))


def _find_separator(lines: list[str]) -> str:
    """Each sampled line votes for the separator that suits it best, and counts by its share of numbers."""
    filled = [line for line in lines if line]
    votes = dict.fromkeys(_SEPARATORS, 0.0)
    for line in filled[:: -(len(filled) // _SAMPLE_LINES + 1)]:
        scores = {mark: _score(line[:_SAMPLE_WIDTH], mark) for mark in _SEPARATORS}
        votes[max(scores, key=scores.__getitem__)] += max(scores.values())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else " "


def _score(line: str, separator: str) -> float:
    """The share of the line that is digits in whole numbers; a little for a line of names."""
    cells = _words(line) if separator == " " else _tidy(next(csv.reader([line], delimiter=separator)))
    numbers = [cell for cell in cells if is_number(cell.strip('"'))]
    bare = re.sub(r'"[^"]*"', "", line)
    if len(cells) < 2 or (re.search(r"\d[,;][^\W\d]", bare) if separator == " " else separator not in bare):
        return 0
    share = sum(map(str.isdigit, "".join(numbers))) / len(line)
    # White space also cuts numbers out of notes, so it counts in full only on a line of numbers.
    return 0.01 + (share / 2 if separator == " " and len(numbers) < len(cells) else share)


def _complaint(cell: str) -> str:
    if not cell:
        return "a number is missing"
    if any(pattern.fullmatch(cell) for pattern in _GROUPED.values()):
        return f"{cell!r} may have a decimal mark or a thousands mark; write every number with a decimal point"
    return f"{cell[:40]!r} is not a finite number"
