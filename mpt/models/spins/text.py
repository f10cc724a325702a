"""The Hamiltonian of spins in a few lines of plain text, with the input's own numbers."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from mpt.kernels.arrays import Floats
from mpt.models.base import Arrays
from mpt.models.spins.kinds import Kind, kind_of, shells_of
from mpt.models.spins.table import SpinTable

_SPINS = {
    1: "Ising spins, s = 1 or -1",
    2: "XY spins, unit vectors in the plane",
    3: "Heisenberg spins, unit vectors in space",
}
_MOST_LISTED = 18  # numbers; more couplings than that are summed up
_LINE = 100


def spins_text(spec: SpinTable, definition: Arrays, axis: ArrayLike = 1.0, anisotropy: float = 0.0) -> str:
    """`axis` is what the uniform field, and a graph's fields, point along."""
    unit, vectors = spec.energy_unit, spec.components > 1
    spin, times, pair = ("S_i", ".", "S_i.S_j") if vectors else ("s_i", " ", "s_i s_j")
    if spec.sign:
        sign, ferromagnetic = "+" if spec.sign > 0 else "-", "w_ij < 0" if spec.sign > 0 else "w_ij > 0"
        terms, values = [f"{sign} sum_<ij> w_ij {pair}"], [_graph_bonds(spec, definition["weights"])]
        if (fields := definition["fields"]).any():
            terms.append(f"{sign} sum_i w_ii {'n.' * vectors}{spin}")
            values += [f"w_ii {_span(fields)}", *[f"n = {_numbers(axis)}"] * vectors]
    else:
        has_matrices, ferromagnetic = any(kind.matrix for kind in spec.kinds), "J > 0"
        terms, values = ["- sum_<ij> " + ("S_i.J.S_j" if has_matrices else f"J {pair}")], [*_lattice_bonds(spec)]
    if spec.has_field:
        terms.append(f"- sum_i h{times}{spin}")
    if spec.scans_field:
        values.append("h is the ladder's" + f", along {_numbers(axis)}" * vectors)
    elif spec.has_field:
        values.append(f"h = {_numbers(np.multiply(axis, spec.uniform_field * unit))}")
    if given := spec.random_fields:
        terms.append(f"- sum_i h_i{times}{spin}")
        values.append(f"{'each component of ' * vectors}h_i = {_drawn(given.distribution, given.strength * unit, 0.5)}")
    if anisotropy:
        terms.append("- sum_i D (S_i^z)^2")
        values.append(f"D = {anisotropy:g}")
    if spec.dilution:
        values.append(f"a site is empty with probability {spec.dilution:g}")
    units = f"energies in {spec.units}, T in K" if spec.units else "k_B = 1"
    formula = f"H = {' '.join(terms).removeprefix('+ ')}, each bond once"
    return "\n".join(
        [formula, *_lines(values), f"{_SPINS[spec.components]}; {ferromagnetic} is ferromagnetic; {units}"]
    )


def _graph_bonds(spec: SpinTable, weights: Floats) -> str:
    graphs = f" in {spec.samples:,} graphs" * (spec.samples > 1)
    return f"{_bonds(len(weights))}{graphs}" + (f", with w_ij {_span(weights)}" if len(weights) else "")


def _lattice_bonds(spec: SpinTable) -> Iterator[str]:
    if spec.cell:
        kinds = [kind._replace(strength=kind.strength * spec.energy_unit) for kind in spec.kinds]
        counts = Counter(_coupling(spec, kind) for kind in kinds)
        if len(counts) * (spec.components**2 if any(kind.matrix for kind in kinds) else 3) > _MOST_LISTED:
            yield from _summary(spec, kinds)
        else:
            yield from (f"J = {coupling} on {_bonds(count)} of the cell" for coupling, count in counts.items())
        return
    kinds = [kind_of(coupling, spec.components, "", False) for coupling in shells_of(spec.coupling, spec.components)]
    if not spec.has_geometry:
        scale = "sqrt(N)" if kinds[0].distribution else "N"
        yield f"{scale} J = {_coupling(spec, kinds[0])} between all pairs of N = {spec.size} sites"
    elif len(kinds) == 1:
        yield f"J = {_coupling(spec, kinds[0])} between first neighbours of the {spec.lattice} lattice"
    else:
        yield f"by shell of neighbours on the {spec.lattice} lattice, J1 = {_coupling(spec, kinds[0])}"
        yield from (f"J{n} = {_coupling(spec, kind)}" for n, kind in enumerate(kinds[1:], 2) if kind.strength)


def _summary(spec: SpinTable, kinds: list[Kind]) -> Iterator[str]:
    identity = np.eye(spec.components)
    matrices = np.array([kind.strength * np.array(kind.matrix or identity) for kind in kinds])
    isotropic = matrices.trace(axis1=1, axis2=2) / spec.components
    rest = abs(matrices - isotropic[:, None, None] * identity).max() * any(kind.matrix for kind in kinds)
    yield f"{_bonds(len(kinds))} in the cell, with {'the isotropic part of ' * bool(rest)}J {_span(isotropic)}"
    if rest:
        yield f"the other parts reach {rest:g}"
    if random := sum(bool(kind.distribution) for kind in kinds):
        yield f"a random factor ({' or '.join(sorted(spec.distributions))}) on {_bonds(random)}"
    strongest = int(abs(matrices).max(axis=(1, 2)).argmax())
    first, second, offset = spec.geometry.cell.bonds[strongest]
    yield f"the strongest is from site {first} to {second} with offset {list(offset)}"


def _coupling(spec: SpinTable, kind: Kind) -> str:
    if not kind.distribution:
        return _numbers(kind.strength * np.array(kind.matrix or 1))
    share = 0.5 if spec.negative_share is None else spec.negative_share
    return (f"{_numbers(kind.matrix)} times " if kind.matrix else "") + _drawn(kind.distribution, kind.strength, share)


def _drawn(distribution: str, strength: float, negative_share: float) -> str:
    if distribution == "gaussian":
        return f"Gaussian (mean 0, deviation {abs(strength):g})"
    return f"{strength:g} or {-strength:g} (probabilities {1 - negative_share:g} and {negative_share:g})"


def _numbers(values: ArrayLike) -> str:
    values = np.asarray(values, float)
    return f"[{', '.join(map(_numbers, values))}]" if values.ndim else f"{values + 0.0:g}"


def _span(values: Floats) -> str:
    low, high = _numbers(values.min()), _numbers(values.max())
    return f"= {low}" if low == high else f"from {low} to {high}"


def _bonds(count: int) -> str:
    return f"{count:,} bond{'s' * (count != 1)}"


def _lines(values: list[str]) -> list[str]:
    """Joined into short lines, with no value split between two."""
    lines = values[:1]
    for value in values[1:]:
        if len(lines[-1]) + len(value) < _LINE:
            lines[-1] += f"; {value}"
        else:
            lines.append(value)
    return lines
