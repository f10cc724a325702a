"""The layouts of qbsolv and the OR-Library, and what a file says of its own problem."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mpt.errors import InputError
from mpt.lattices.edge_list import EdgeList, StatedSize, parse_edge_list

_GAP = r"""[ \t,;|"']"""
_QBSOLV = re.compile(rf"(?im)^{_GAP}*p{_GAP}+qubo\b(.*)")
_QBSOLV_COMMENT = re.compile(rf"(?im)^{_GAP}*c.*")
_MAXCUT = re.compile(r"(?m)^p[ \t]+(mc|max-?cut)[ \t]+\d")
_VARTYPE = re.compile(r"(?im)^\W*#.*?vartype\W*(spin|binary)")
_SIZES = rf"^{_GAP}*(\d+){_GAP}+(\d+){_GAP}*$"
# The number of problems, the sizes of the first, and a row of three or the sizes of the next.
_OR_LIBRARY = re.compile(rf"(?m)\A(?:[^\d\n].*\n|\n)*?{_GAP}*(\d+){_GAP}*\n(?:{_GAP}*\n)*(?={_SIZES})")
_THREE_NUMBERS = re.compile(rf"(?m)^{_GAP}*\d+{_GAP}+\d+{_GAP}+[-+−]?[.\d]")
_HEAD = 2**16  # characters


def stated_problem(text: str) -> str | None:
    """As a header of qbsolv, dimod or DIMACS gives it. Words in a title or a comment do not count."""
    if _QBSOLV.search(text, 0, _HEAD):
        return "qubo"
    if found := _VARTYPE.search(text, 0, _HEAD):
        return "qubo" if found[1].lower() == "binary" else "ising"
    return "maxcut" if _MAXCUT.search(text, 0, _HEAD) else None


def qbsolv_rows(text: str, path: Path) -> EdgeList | None:
    """Comments start with c, `p qubo topology variables nodes couplers` gives the sizes, and variables count from 0."""
    if not (program := _QBSOLV.search(text, 0, _HEAD)):
        return None
    line = text.count("\n", 0, program.start()) + 1
    words = re.findall(r"[\w.-]+", program[1].partition("#")[0])
    if len(words) != 4 or not all(map(str.isdecimal, words[1:])):
        raise InputError(f"{path}, line {line}: expected 'p qubo 0 VARIABLES NODES COUPLERS'")
    variables, nodes, couplers = map(float, words[1:])
    header = StatedSize(line, variables, nodes + couplers, from_zero=True)
    return _block(_QBSOLV_COMMENT.sub("", text[program.end() :]), header, path)


def or_library_rows(text: str, path: Path, instance: int | None) -> EdgeList | None:
    """The number of problems, and for each a line `variables rows` and those rows. `instance` counts from 1."""
    text = re.sub("#.*", "", text)
    if not ((start := _OR_LIBRARY.match(text, 0, _HEAD)) and _THREE_NUMBERS.search(text, 0, _HEAD)):
        return None
    count, sizes = int(start[1]), list(re.compile(_SIZES, re.MULTILINE).finditer(text, start.end()))
    if len(sizes) != count:
        line = text.count("\n", 0, start.start(1)) + 1
        raise InputError(
            f"{path}, line {line}: in the OR-Library's form {count} problems are due, but {len(sizes)} follow"
        )
    if instance not in range(1, count + 1) and (instance, count) != (None, 1):
        raise InputError(f"{path} holds {count} problem(s); choose one with --instance, from 1 to {count}")
    chosen, *later = sizes[(instance or 1) - 1 :]
    header = StatedSize(text.count("\n", 0, chosen.start()) + 1, float(chosen[1]), float(chosen[2]))
    return _block(text[chosen.end() : later[0].start() if later else None], header, path)


def _block(body: str, header: StatedSize, path: Path) -> EdgeList:
    """The rows that follow the header's line."""
    if not re.search(r"\d", body):
        return EdgeList(path, header, np.zeros((0, 2)), np.zeros(0), np.zeros(0, np.int64))
    rows = parse_edge_list("\n" * (header.line - 1) + body, path)
    if rows.weights is None or rows.header or rows.ends.dtype == object:
        line = rows.header.line if rows.header else rows.lines[0]
        raise InputError(f"{path}, line {line}: expected two variables' numbers and a weight")
    if len(rows.weights) != header.edges:
        where = f"{path}, line {header.line}"
        raise InputError(f"{where}: the header gives {header.edges:.15g} rows, but {len(rows.weights)} follow")
    return replace(rows, header=header)
