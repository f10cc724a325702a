"""The text of TB2J's `exchange.out`, in its own conventions: Å, meV, and each bond from both ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpt.errors import InputError
from mpt.files.text import read_text
from mpt.kernels.arrays import Floats

MAX_BYTES = 2**26

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?![\d.])")  # a sign is enough to part two
_HEADING = re.compile(r"(cell \(angstrom\)|atoms|exchange):", re.IGNORECASE)
_ATOM = re.compile(r"([A-Za-z]+\d+)(.*)")
_PAIR = re.compile(r"([A-Za-z]+\d+)\s*([A-Za-z]+\d+)\s*(\(.*)")
_TERM = re.compile(r"(?:\[\w+!\]\s*)?(J_iso|DMI|J_ani):(.*)")
_UNUSABLE = {
    "Jprime": "biquadratic terms",
    "J_iso(Bruno)": "Bruno's corrections",
    "Single Ion Anisotropy": "the single-ion anisotropy (see model.anisotropy)",
}


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def fault(self, reason: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {reason}")

    def numbers(self, text: str, what: str, *counts: int) -> list[float]:
        found = [float(word) for word in _NUMBER.findall(text)]
        if len(found) not in counts or _NUMBER.sub("", text).strip("()[], \t") or max(map(abs, found)) > 1e9:
            raise self.fault(f"expected {what}, and found {self.text[:100]!r}")
        return found


@dataclass
class Pair:
    """From the atom `first` to the atom `second` of the cell so far away."""

    line: Line
    first: str
    second: str
    offset: tuple[int, ...]
    distance: float
    isotropic: float
    more: dict[str, list[float]] = field(default_factory=dict)  # "DMI" has three numbers, and "J_ani" nine


class Exchange(NamedTuple):
    vectors: Floats
    atoms: dict[str, Floats]  # Cartesian
    pairs: list[Pair]
    collinear: bool
    unusable: list[str]  # what else it holds, in words


def read_exchange(path: Path) -> Exchange:
    text = read_text(path, MAX_BYTES)
    cell, listed, bonds = _sections(path, text)
    vectors = np.array([line.numbers(line.text, "a cell vector of three numbers", 3) for line in cell[1:4]])
    if len(vectors) < 3 or np.linalg.matrix_rank(vectors) < 3:
        raise cell[0].fault("the cell needs three independent vectors")
    atoms: dict[str, Floats] = {}
    for line in listed:
        if line.text.startswith("Total"):  # single-ion anisotropies may follow
            break
        if found := _ATOM.fullmatch(line.text):
            if found[1] in atoms:
                raise line.fault(f"the atom {found[1]} is listed twice")
            atoms[found[1]] = np.array(line.numbers(found[2], "an atom's position, charge and moment", 5, 7)[:3])
    if not (pairs := [*_pairs(bonds[1:], vectors, atoms)]):
        raise bonds[0].fault("no bonds follow")
    collinear = any("w_magmom" in line.text for line in listed)
    return Exchange(vectors, atoms, pairs, collinear, [words for mark, words in _UNUSABLE.items() if mark in text])


def _sections(path: Path, text: str) -> list[list[Line]]:
    """The cell, the atoms and the bonds, each from its heading to the next rule."""
    sections: dict[str, list[Line]] = {}
    current, line = list[Line](), Line(path, 1, "")
    for number, row in enumerate(text.split("\n"), 1):
        if not row.strip():
            continue
        line = Line(path, number, row.strip())
        if found := _HEADING.fullmatch(line.text):
            if (current := sections.setdefault(found[1].lower(), [])) != []:
                raise line.fault(f"a second {line.text!r}; the file must hold one calculation")
        elif line.text.startswith("==="):
            current = []
        current.append(line)
    names = "Cell (Angstrom)", "Atoms", "Exchange"
    if missing := [name for name in names if name.lower() not in sections]:
        raise line.fault(f"the file ends with no section '{missing[0]}:', so it is cut off, or not TB2J's exchange.out")
    return [sections[name.lower()] for name in names]


def _pairs(lines: list[Line], vectors: Floats, atoms: dict[str, Floats]) -> Iterator[Pair]:
    """Versions differ in what else stands under a bond, so lines that are not known are passed over."""
    pair, rest = None, iter(lines)
    for line in rest:
        if ruled := not line.text.strip("-"):
            line = next(rest, line)
        if found := _PAIR.fullmatch(line.text):
            yield (pair := _pair(line, found, vectors, atoms))
        elif ruled:
            raise line.fault(f"expected a bond after the rule, and found {line.text[:60]!r}; is the file cut off?")
        elif pair and (found := _TERM.fullmatch(line.text)):
            if found[1] == "J_ani":
                rows = [next(rest, line) for _ in range(3)]
                pair.more["J_ani"] = [x for row in rows for x in row.numbers(row.text, "a row of J_ani", 3)]
                if not rows[-1].text.endswith("]"):
                    raise rows[-1].fault("J_ani is cut off")
            elif found[1] == "DMI":
                pair.more["DMI"] = line.numbers(found[2], "the three numbers of DMI", 3)
            elif abs(line.numbers(found[2], "one number as J_iso", 1)[0] - pair.isotropic) > 1e-3:
                raise line.fault(f"J_iso differs from the {pair.isotropic} on line {pair.line.number}")


def _pair(line: Line, found: re.Match[str], vectors: Floats, atoms: dict[str, Floats]) -> Pair:
    first, second, text = found.groups()
    numbers = line.numbers(text, "a bond's atoms, R, J_iso, vector and distance", 8)
    if unknown := {first, second} - atoms.keys():
        raise line.fault(f"{min(unknown)} is not among the atoms")
    offset, isotropic, given = tuple(map(int, numbers[:3])), numbers[3], numbers[4:]
    span = offset @ vectors + atoms[second] - atoms[first]
    # Old versions print the cell to 0.001 Å.
    if abs(np.r_[span, np.linalg.norm(span)] - given).max() > 0.01 + 0.001 * sum(map(abs, offset)):
        raise line.fault(f"the vector or distance disagrees with the cell and atoms, which give {span.round(3)}")
    return Pair(line, first, second, offset, given[3], isotropic)
