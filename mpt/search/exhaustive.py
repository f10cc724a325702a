"""The lowest states of a small problem, by weighing them all."""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.search.terms import Spins, Terms

MOST_SITES = 20


def _all_states(sites: int) -> Floats:
    return 1.0 - 2 * (np.arange(2**sites)[:, None] >> np.arange(sites) & 1)


def lowest_states(terms: Terms, count: int, mirrored: bool) -> list[tuple[float, Spins]]:
    """With their energies. If `mirrored`, a state stands for its opposite too."""
    matrix, half = np.zeros((terms.sites, terms.sites)), terms.sites // 2
    np.add.at(matrix, tuple(terms.edges.T), terms.bonds)
    matrix += matrix.T
    left, right = _all_states(half), _all_states(terms.sites - half)
    if mirrored and terms.sites:
        right = right[::2]

    def own(states: Floats, part: slice) -> Array:
        return ((states @ matrix[part, part] / 2 + terms.fields[part]) * states).sum(axis=1)

    # One product of matrices joins every state of one half to every state of the other.
    rows = np.column_stack([left @ matrix[:half, half:], own(left, np.s_[:half]), np.ones(len(left))])
    columns = np.column_stack([right, np.ones(len(right)), own(right, np.s_[half:])])
    energies = (rows @ columns.T).ravel()
    lowest = [energies.argmin()] if count == 1 else np.argpartition(energies, min(count, len(energies)) - 1)[:count]
    return [
        (terms.constant + energies[k], np.append(left[k // len(right)], right[k % len(right)]).astype(np.int8))
        for k in lowest
    ]
