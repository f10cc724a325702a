"""A problem in its user's terms: the objective in words, its value, and the same problem as an energy of spins."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.search.terms import Spins, Terms, make_terms

KINDS = ("maxcut", "ising", "qubo")

_FORMULAS = {
    "maxcut": "the cut, which is the sum of w over edges whose ends differ",
    "ising": "the sum of w s_i s_j, plus w s_i where i = j, for spins of -1 or +1",
    "qubo": "the sum of w x_i x_j, for variables of 0 or 1",
}


@dataclass(frozen=True)
class Problem:
    kind: str
    labels: Sequence[Hashable]
    edges: Array  # (edge, 2), of different sites
    weights: Floats
    diagonal: Floats
    counting: str  # how the input's entries became the weights, in words
    offset: float = 0.0
    turned: bool = False  # whether an Ising energy or a QUBO is maximised
    notes: tuple[str, ...] = ()

    @property
    def maximises(self) -> bool:
        return self.turned or self.kind == "maxcut"

    def objective(self) -> str:
        offset = f", plus {self.offset:.15g}" if self.offset else ""
        return f"{'maximise' if self.maximises else 'minimise'} {_FORMULAS[self.kind]}{offset}; {self.counting}"

    def terms(self) -> Terms:
        """Their energy is the value, or its negative if that is maximised."""
        bonds, fields, constant = self.weights, self.diagonal, 0.0
        if self.kind == "maxcut":  # an edge is cut where (1 - s s) / 2 is 1
            bonds, fields, constant = -bonds / 2, np.zeros(len(fields)), bonds.sum() / 2
        elif self.kind == "qubo":  # x = (1 - s) / 2, so that a variable without weights is 0
            bonds, constant = bonds / 4, bonds.sum() / 4 + fields.sum() / 2
            fields = -fields / 2 - sum(np.bincount(ends, bonds, len(fields)) for ends in self.edges.T)
        sense = -1.0 if self.maximises else 1.0
        return make_terms(self.edges, sense * bonds, sense * fields, sense * constant)

    def energy_of(self, value: float) -> float:
        """The offset stays out of the energy, lest it swamp the weights."""
        return (value - self.offset) * (-1 if self.maximises else 1)

    def variables(self, spins: Spins) -> Array:
        return (1 - spins) // 2 if self.kind == "qubo" else spins

    @cached_property
    def _is_whole(self) -> bool:
        return all((np.rint(part) == part).all() for part in (self.weights, self.diagonal, np.array(self.offset)))

    def value(self, spins: Spins) -> int | float:
        """From the input's own weights: exact if they are whole, and otherwise rounded once."""
        x = self.variables(spins)
        first, second = x[self.edges[:, 0]], x[self.edges[:, 1]]
        if self.kind == "maxcut":
            parts = np.append(self.weights * (first != second), self.offset)
        else:
            parts = np.concatenate([self.weights * (first * second), self.diagonal * x, [self.offset]])
        if not self._is_whole:
            return math.fsum(parts[parts != 0].tolist())
        return int(parts.sum()) if abs(parts).sum() < 2**53 else sum(map(int, parts.tolist()))
