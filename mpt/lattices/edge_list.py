"""The layout of an edge-list file: titles, a header, the columns' names, then rows of two sites and a weight."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpt.errors import InputError
from mpt.files.delimited import MISSING, Cells, Rows, counts_rows, is_number, split_rows
from mpt.kernels.arrays import Array, Floats, Ints

_HEAD_LINES = 1000
_EXACT = 2**53  # Longer numbers are names, since a float cannot tell them apart.

_END = r"(?:node|site|vertex|spin|id|n|v)"
_ROLES = (
    rf"i|u|(source|src|from)(node)?(id)?|{_END}[1ai]",
    rf"j|v|(target|dst|dest|to)(node)?(id)?|{_END}[2bj]",
    r"w|[wj]ij|(edge)?weights?|couplings?|bias|value",
    r"|(edge)?id|index|unnamed0|key|label|time(stamp)?",  # never a site or a weight
)
_DIMACS = re.compile(r"^p[ \t]+(?:edges?|col|sp|tw|mc|max-?cut)[ \t]+(?=\d+[ \t]+\d+[ \t]*$)", re.MULTILINE)
_KEY = r"[^{\n]*?\bweight|[^{\n]*?\b(?:w|J|coupling)"  # `weight` counts first, wherever it stands
_DICT = re.compile(rf"""\{{(?:(?:{_KEY})['"]*: ?(?:np\.\w+\()?([^,)}}\n]+))?[^\n]*\}}""")
_JOINED = re.compile(r"\w+[-–]+>?\w+")
_NAME = re.compile(r'(?=.*\w)(?:[^][(){}"\n]|[([][^][(){}"\n]*[])])+(?<!:)')
_TUPLE = re.compile(r"(?<!\S)\(-?\d+(?:, -?\d+)+\)")


class StatedSize(NamedTuple):
    line: int
    sites: float
    edges: float | None = None
    from_zero: bool = False  # even if no row names site 0


@dataclass(frozen=True)
class EdgeList:
    """The rows of a file, not yet checked as a graph."""

    path: Path
    header: StatedSize | None
    ends: Array  # Shape (M, 2): numbers, or else names.
    weights: Floats | None
    lines: Ints
    notes: tuple[str, ...] = ()

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")


def parse_edge_list(text: str, path: Path) -> EdgeList:
    text = _as_columns(text.rstrip(), path)
    lines = text.split("\n")
    rows = split_rows("\n".join(lines[:_HEAD_LINES]), path)
    if len(rows.cells) > _HEAD_LINES / 2:  # The short cut, for a long file of plain numbers.
        head, columns = _parse(rows)
        body = lines[head.lines[0] - 1 :]
        with suppress(ValueError):
            values = np.loadtxt(body, delimiter=rows.separator.strip(" ") or None, comments=None, ndmin=2)
            if len(values) == len(body) and values.shape[1] > max(columns) and (abs(values) < _EXACT).all():
                weights = None if head.weights is None else values[:, columns[2]]
                ends, numbers = values[:, columns[:2]], head.lines[0] + np.arange(len(body))
                return _take_header_from_pairs(replace(head, ends=ends, weights=weights, lines=numbers))
    return _take_header_from_pairs(_parse(split_rows(text, path))[0])


def _as_columns(text: str, path: Path) -> str:
    """DIMACS without its letters, and networkx's attributes as weights. Every line keeps its place."""
    if problem := _DIMACS.search(text, 0, 2**16):
        sites, edges = text[problem.end() :].split(maxsplit=2)[:2]
        above = "\n" * text.count("\n", 0, problem.start())
        rest = re.sub(r"(?m)^(?:[ea](?=\s)|c\b.*)", "", text[problem.end() :].partition("\n")[2])
        return f"{above}{sites} {edges} sites\n{rest}"
    if ") (" in text:  # The nodes of a networkx grid.
        text = _TUPLE.sub(r'"\g<0>"', text)
    if "{" in text:

        def weight(found: re.Match[str]) -> str:
            if found[1] is None and re.search(r"['\"]: ?(np\.|-?\d)", found[0]):
                line = text.count("\n", 0, found.start()) + 1
                raise InputError(f"{path}, line {line}: {found[0][:60]} has a number, but none called 'weight'")
            return found[1] or default

        default = "1" if any(found[1] for found in _DICT.finditer(text)) else ""
        return _DICT.sub(weight, text)
    return text


def _parse(rows: Rows) -> tuple[EdgeList, list[int]]:
    """The edges, and the columns that they come from."""
    titles, header, first = _find_edges(rows)
    names, data = _names(rows, first), rows.only(range(first, len(rows.cells)))
    columns = _columns(data, names)
    weights = data.numbers(data.column(columns[2])) if columns[2:] else None
    ends = _ends(data, columns[:2])
    if ends.dtype == object:
        _refuse_doubtful_title(rows, first, ends, _names_both_ends(names))
        if not _names_both_ends(names) and all(_JOINED.fullmatch(i) and is_number(j) for i, j in ends):
            raise data.error(0, f"{ends[0, 0]!r} may be one site or two; part them, or begin with 'source target'")
    numeric = [rows.lines[row] for row in range(titles) if any(map(is_number, rows.cells[row]))]
    notes = [f"{rows.path}: line {line} was taken for a title, not an edge" for line in numeric[-1:]]
    if names and columns[2:] and _roles(names)[columns[2]] != 2 and not is_number(name := names[columns[2]]):
        notes.append(f"{rows.path}: the column {name!r} was taken for the weights; if it is not, delete it")
    if rows.separator == "," and rows.cells[0] in (("0", "1"), ("0", "1", "2")):  # as pandas names columns
        if ends.dtype == object or "." in data.cells[-1][-1]:
            raise rows.error(0, "this may be an edge or the numbers of the columns; begin the file with their names")
        notes.append(f"{rows.path}: line {rows.lines[0]} was taken for an edge, not for the numbers of the columns")
    return EdgeList(rows.path, header, ends, weights, np.array(data.lines), tuple(notes)), columns


def _find_edges(rows: Rows) -> tuple[int, StatedSize | None, int]:
    """The number of titles, the header, and the first edge's row. The last rows show what an edge looks like."""
    tail = rows.cells[max(len(rows.cells) // 2, len(rows.cells) - 100) :]
    width, count = Counter(map(_shape, tail)).most_common(1)[0][0] if tail else (0, 0)
    if width < 2 or (len(rows.cells) == 1 and _names_both_ends(rows.cells[0])):
        raise InputError(f"{rows.path}: no edges; expected rows 'i j weight' or 'i j'")
    wordy = takewhile(lambda row: not is_number(rows.cells[row][0]), range(min(len(rows.cells) - 1, 20)))
    for row in wordy:
        if _is_names(rows, row, 0):
            return row, None, row + 1
    titles = next(row for row, cells in enumerate(rows.cells) if _may_be_data(cells, width, count))
    header = _header(rows, titles, width, count)
    first = titles + bool(header)
    return titles, header, first + (first + 1 < len(rows.cells) and _is_names(rows, first, count))


def _shape(cells: Cells) -> tuple[int, int]:
    """How many cells are filled, and how many with numbers."""
    return sum(map(bool, cells)), sum(map(is_number, cells))


def _may_be_data(cells: Cells, width: int, count: int) -> bool:
    """Generous, so that an edge with a slip is refused and does not pass for a title."""
    filled, numbers = _shape(cells)
    if filled == width and (numbers >= count or is_number(cells[0])):
        return True
    return 2 * numbers > filled or all(map(is_number, cells[:2]))


def _header(rows: Rows, row: int, width: int, count: int) -> StatedSize | None:
    """`N`, or `N M` where that cannot be an edge."""
    cells = tuple(filter(None, rows.cells[row]))
    if row + 1 == len(rows.cells) or not is_number(cells[0]) or cells[-1].lower() in MISSING:
        return None
    numbers = rows.only([row]).values(list(filter(is_number, cells))).tolist()
    unlike_edges = len(cells) != width or len(numbers) < count or _names_both_ends(rows.cells[row + 1])
    whole = all(number.is_integer() for number in numbers)
    if unlike_edges and whole and len(numbers) < 3 and (len(numbers) == len(cells) or len(numbers) == 2 <= count):
        return StatedSize(rows.lines[row], numbers[0], numbers[1] if numbers[1:] else None)
    return None


def _roles(names: Cells) -> list[int | None]:
    """Each name's place in `_ROLES`. J is the coupling, unless it stands beside I."""
    words = ["w" if name == "J" and "I" not in names else re.sub(r"[\W_]", "", name.lower()) for name in names]
    return [next((k for k, role in enumerate(_ROLES) if re.fullmatch(role, word)), None) for word in words]


def _names_both_ends(cells: Cells) -> bool:
    return not any(map(is_number, cells)) and {0, 1} <= set(_roles(cells))


def _twins(names: Cells) -> set[int]:
    """The columns named as a pair, such as a and b, city1 and city2, or row and col."""
    places = {name: k for k, name in enumerate(names) if name and not is_number(name)}
    following = {name: name[:-1] + chr(ord(name[-1]) + 1) for name in places} | {"row": "col"}
    return {places[twin] for pair in following.items() if places.keys() >= set(pair) for twin in pair}


def _is_names(rows: Rows, row: int, count: int) -> bool:
    """Whether the row names the columns, where an edge has `count` numbers."""
    cells, below = rows.cells[row], rows.cells[row + 1 : row + _HEAD_LINES]
    if below[0][0] and not cells[0] and len(cells) == len(below[0]):
        return True  # A saved data frame names or numbers its columns, all but the index.
    if count:
        return not any(map(is_number, cells))
    return _names_both_ends(cells) and set(cells).isdisjoint(chain(*below))  # Sites too may be called u and v.


def _names(rows: Rows, first: int) -> Cells:
    """The names of the columns, in the row above or in a comment; or none."""
    cells, above = rows.cells[first], rows.cells[first - 1] if first else ()
    index = [row[0] for row in rows.cells[first : first + _HEAD_LINES // 2]]
    if _names_both_ends(above) or (len(_twins(above)) == len(above) == 2 and counts_rows(index)):
        if len(above) == 2 < len(cells) and counts_rows(index) and cells[:2] in (("0", "1"), ("1", "2")):
            raise rows.error(first - 1, "the column without a name may be an index or the weights; name all three")
        # R gives its index no name, not even an empty one.
        return ("",) * (len(cells) - len(above)) * (len(set(index)) == len(index)) + above
    texts = [text for line, text in rows.comments if line < rows.lines[first]]
    remarks = [tuple(re.findall(r"\w+|^#(?=[,;])", part)) for text in texts for part in (text, text.partition(":")[2])]
    known = [names for names in remarks if _names_both_ends(names) or (_twins(names) and 2 in _roles(names))]
    plain = [above] if above and not (above[0] and any(map(is_number, above))) else []
    return next((names for names in known + plain if len(names) == len(cells)), ())


def _columns(data: Rows, names: Cells) -> list[int]:
    """Where the two sites and the weight stand: by name; of unknown names, a pair first, and else in their order."""
    cells, roles, twins = data.cells[0], _roles(names), _twins(names)
    if roles[:1] == [None] and (_names_both_ends(names) or (twins and 0 not in twins)) and counts_rows(data.column(0)):
        roles[0] = 3  # an index, whatever it is called
    widths = np.fromiter(map(len, data.cells), np.int64)
    if _names_both_ends(names):
        source, target, weight = ([k for k, role in enumerate(roles) if role == wanted] for wanted in range(3))
        others = [k for k, cell in enumerate(cells[: len(roles)]) if roles[k] is None and is_number(cell)]
        columns, wrong = source + target + (weight or others), widths > len(names)
    else:
        roles = roles or [None if cell else 3 for cell in cells]
        columns = [k for k, role in enumerate(roles) if role != 3]
        columns.sort(key=lambda k: (roles[k] == 2, k not in twins))
        wrong = widths != len(cells)
    if len(columns) not in (2, 3) or roles[columns[1]] == 2 or max(roles.count(0), roles.count(1)) > 1:
        raise data.error(0, f"found {len(columns)} columns; name the right ones source, target and weight")
    if wrong.any():
        raise data.error(int(wrong.argmax()), f"the number of columns is {widths[wrong][0]}, but {len(roles)} above")
    return columns


def _ends(data: Rows, columns: list[int]) -> Array:
    """Sites are numbers if most are, and otherwise names."""
    cells = list(chain.from_iterable(zip(*map(data.column, columns), strict=True)))
    sample = cells[:: len(cells) // 200 * 2 + 1]
    if sum(map(is_number, sample)) > 0.6 * len(sample) and (abs(numbers := data.numbers(cells)) < _EXACT).all():
        return numbers.reshape(-1, 2)
    rule = "needs 1 to 255 bytes on one line, a letter or digit, and no quotation mark, half bracket or last colon"
    for name in dict.fromkeys(cells):
        if not _NAME.fullmatch(name) or len(name.encode()) > 255:
            raise data.error(cells.index(name) // 2, f"{name[:40]!r} is no site: a name {rule}")
    return np.array(cells, object).reshape(-1, 2)


def _refuse_doubtful_title(rows: Rows, first: int, ends: Array, named: bool) -> None:
    """Among names, only this tells a title from an edge: an edge's words come again."""
    uses = Counter(ends.flat)
    words = {name for name in uses if not is_number(name)}
    doubts = [row for row in range(first - named) if words.intersection(rows.cells[row][:2])]
    alone = (uses[source] == uses[target] == 1 for source, target in ends)
    if not named and next(alone) and 3 * sum(alone) + 2 < len(ends):  # unless such pairs are common
        doubts.append(first)
    if doubts:
        raise rows.error(doubts[0], "this may be an edge or a title; put # before titles, 'source target' above edges")


def _take_header_from_pairs(edge_list: EdgeList) -> EdgeList:
    """Without weights, `N M` has the form of an edge, and only its values tell the two apart."""
    if edge_list.header or edge_list.weights is not None or edge_list.ends.dtype == object:
        return edge_list
    (sites, edges), rest = edge_list.ends[0], edge_list.ends[1:]
    if not len(rest) and edges == 0:
        raise edge_list.error(0, "this may be an edge or the header of a graph without any; give an edge a weight")
    if not len(rest) or sites < rest.max() or (edges not in (len(rest), sites) and edges <= sites + 1):
        return edge_list
    if edges < sites and not (np.sort(rest) == (edges, sites)).all(axis=1).any():
        raise edge_list.error(0, "this may be a header or an edge; write a weight, such as 1, after each edge")
    return replace(edge_list, header=StatedSize(edge_list.lines[0], sites, edges), ends=rest, lines=edge_list.lines[1:])
