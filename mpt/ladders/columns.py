"""Which rows of a table hold data, and which columns hold the temperature and the value."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mpt.errors import InputError
from mpt.files.delimited import Rows, counts_rows, is_number
from mpt.ladders.spec import LadderSpec

_PATTERN_ROWS = 500
_HEADER_LINES = 100  # How far above the data a header may stand.
_HEADER_WIDTH = 20_000

_UNITS = r"( (in|per|[kmuµμ]?j|k?cal|m?ev|hartree|mole?|molk|k|kb|b|r|k?g|n|site|atom|spin|1|c|cv|cp))*"
_MEAN = r"((mean|average|avg) )?"
# The best names come first.
_NAMES = {
    "temperature": [
        r"sample temp(erature)?( k)?",
        rf"{_MEAN}(t|temp|temp[eé]ratur[ea]?|k ?b? ?t)( (in )?(m?k|kelvin|c|deg ?c|celsius|j))?",
    ],
    "heat-capacity": [
        rf"(samp(le)? )?(hc|c ?[pv]? ?m?|(molar |specific )?heat ?capacity|specific ?heat)"
        rf"{_UNITS}",
        "wärmekapazität|capacité thermique",
    ],
    "energy": [
        rf"{_MEAN}(potential( ?energy)?|e ?pot|pot ?eng|pe){_UNITS}",
        rf"{_MEAN}(u|e|(total |internal )?energy|e ?tot){_UNITS}",
    ],
}
_IN_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]"
_BOX = "#%/*=! \t"
_ORNAMENT = re.compile(r"^(columns?:|fields )|(?<!\S)[(\[]?\d+[:)\]] ?", re.IGNORECASE)  # as in '# columns: 1:T 2:C'
_OTHER_UNIT = re.compile(r"[(\[][fpn]?s[)\]]|K(\^?-?2|²)(?!\w)")  # of a time, of T² or of C/T
_INVERSE = re.compile(r"\b(beta|β)\b|\d ?/ ?\(?(k_?b? ?)?t\b", re.IGNORECASE)
_PHRASE = r"(?:(?:mean|average|molar|specific|sample|samp|potential|total) )*(?:heat (?=capacity))?"
_SPACED_NAME = re.compile(rf"{_PHRASE}[^\s(\[]+(?: ?(?:{_IN_BRACKETS}))*", re.IGNORECASE)
_XVG_LABEL = re.compile(r'@\s*(xaxis\s+label|yaxis\s+label|s\d+\s+legend)\s+"(.*)"')
_OPTIONS = "choose with --temperature-column and --value-column (in an input: temperature_column, value_column)"


@dataclass(frozen=True)
class Columns:
    names: list[str]  # Empty without a header.
    first_row: int
    temperature: int
    value: int
    quantity: str
    assumed: bool = False  # Two columns whose names say nothing.


def find_columns(rows: Rows, lines: list[str], spec: LadderSpec) -> Columns:
    first, numeric = _find_data(rows)
    headers = list(_headers(rows, lines, first, numeric))
    for names, below in headers:
        temperatures = _pick(spec.temperature_column, names, ["temperature"])
        values = _pick(spec.value_column, names, [spec.quantity] if spec.quantity else ["heat-capacity", "energy"])
        if len(temperatures) * len(values) > 1:
            rivals = " and ".join(repr(names[i]) for i in max(temperatures, values, key=len)[:4])
            raise InputError(f"{rows.path}: the columns {rivals} leave doubt; {_OPTIONS}")
        if temperatures and values:
            return _chosen(rows, spec, names, below, temperatures[0], values[0])

    names = next((names for names, _ in headers if len(names) == numeric[-1] + 1), [])
    temperatures, values = _pick(spec.temperature_column, [], []), _pick(spec.value_column, [], [])
    if temperatures and values:
        return _chosen(rows, spec, [], first, temperatures[0], values[0])
    other = _INVERSE.search("".join(names[numeric[0] :][:1])) or _OTHER_UNIT.search(" ".join(names))
    if len(numeric) == 2 and spec.temperature_column is None and spec.value_column is None and not other:
        kinds = [next((kind for kind in _NAMES if _pick(None, [name], [kind])), None) for name in names]
        told = spec.quantity is not None and kinds[numeric[0] :][:1] == ["temperature"]
        if told or (not any(kinds[:-1]) and kinds[-1:] in ([], [None], ["heat-capacity"])):
            return Columns([], first, numeric[0], numeric[1], spec.quantity or "heat-capacity", bool(names))
    found = f"its columns are {', '.join(map(repr, names[:40]))}" if names else "it has no header with a name for each"
    raise InputError(
        f"{rows.path}: cannot tell which columns hold the temperature and the heat capacity or energy: "
        f"{found}; {_OPTIONS}, by name or by number from 1"
    )


def named_column(names: list[str], choice: str) -> list[int]:
    """The columns that a user's name or number stands for."""
    return _pick(int(choice) if choice.isdecimal() else choice, names, [])


def plain(name: str) -> str:
    """A column's name as lower-case words, without its units in brackets."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=\w)[\s/,]*[(\[].*[)\]]", " ", name[:200].lower())))


def _chosen(rows: Rows, spec: LadderSpec, names: list[str], first: int, temperature: int, value: int) -> Columns:
    if temperature == value:
        raise InputError(f"{rows.path}: column {value + 1} cannot be both the temperature and the value")
    is_energy = bool(_pick(None, names[value : value + 1], ["energy"]))
    return Columns(names, first, temperature, value, spec.quantity or ("energy" if is_energy else "heat-capacity"))


def _pick(choice: int | str | None, names: list[str], kinds: list[str]) -> list[int]:
    """The columns that fit the user's choice, or else the best name of the first kind that has one."""
    if isinstance(choice, int):
        return [choice - 1]
    if choice is not None:
        same = [i for i, name in enumerate(names) if name.lower() == choice.lower()]
        return same or [i for i, name in enumerate(names) if plain(name) == plain(choice)]
    words = ["" if _OTHER_UNIT.search(name) else plain(name) for name in names]
    for pattern in (pattern for kind in kinds for pattern in _NAMES[kind]):
        if found := [i for i, word in enumerate(words) if re.fullmatch(pattern, word)]:
            return found
    return []


def _find_data(rows: Rows) -> tuple[int, tuple[int, ...]]:
    """The first row of data, and the columns where a typical row has numbers."""

    def numeric(cells: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(i for i, cell in enumerate(cells[:1000]) if is_number(cell))

    sample = rows.cells[:: -(len(rows.cells) // _PATTERN_ROWS + 1)]
    patterns = Counter(pattern for pattern in map(numeric, sample) if len(pattern) > 1)
    if not patterns:
        raise InputError(f"{rows.path}: found no rows with two numbers, a temperature and a heat capacity")
    typical = patterns.most_common(1)[0][0]
    for row, cells in enumerate(rows.cells):
        found = numeric(cells)
        above_names = not any(map(numeric, rows.cells[row + 1 : row + 2]))
        if found == typical or (len(found) > 1 and found[0] <= typical[0] and not above_names):
            return row, typical
    raise AssertionError("the typical row is one of the rows")


def _headers(rows: Rows, lines: list[str], first: int, numeric: tuple[int, ...]) -> Iterator[tuple[list[str], int]]:
    """Each way to read a line above the data as column names, nearest first, with the row after it."""
    comments = [(line, text) for line, text in rows.comments if line < rows.lines[first]]
    labels = [match.groups() for _, text in comments if (match := _XVG_LABEL.match(text))]
    if labels:
        x, y, legends = ([name for kind, name in labels if kind[0] == axis] for axis in "xys")
        yield (x[:1] or ["T"]) + (legends or y[:1]), first

    counted = len(numeric) > 2 and counts_rows([cells[0] for cells in rows.cells[first : first + 10]])
    above = [(rows.lines[row], row) for row in range(max(first - _HEADER_LINES, 0), first)]
    for line, row in sorted(above + [(line, -1) for line, _ in comments[-_HEADER_LINES:]], reverse=True):
        text = _ORNAMENT.sub("", lines[line - 1][:_HEADER_WIDTH].strip().strip(_BOX))
        text = (text if rows.separator == "|" else text.replace("|", "  ")).strip()
        below = row + 1 if row >= 0 else first
        readings = [re.split(r"\s{2,}|\t", text), _SPACED_NAME.findall(text), text.split()]
        if rows.separator != " " and rows.separator in text:
            names = rows.cells[row] if row >= 0 else [name.strip(' "') for name in text.split(rows.separator)]
            if counted and len(names) == numeric[-1]:
                readings = [list(names)]
            elif sum(bool(name) for i, name in enumerate(names) if i in numeric) > 1:
                yield list(names), below
                continue
        elif row >= 0 and '"' in text:
            readings.insert(0, list(rows.cells[row]))
        # Names may contain spaces, so a reading counts only if it has one name for each column.
        for reading in readings:
            if len(reading) in (numeric[-1] + 1, len(rows.cells[first])):
                yield reading, below
            # R and pandas give their index no name. Bare numbers from 1 might as well be temperatures.
            elif counted and len(reading) == numeric[-1] and lines[rows.lines[first] - 1].lstrip()[0] in '"0':
                yield ["", *reading], below
