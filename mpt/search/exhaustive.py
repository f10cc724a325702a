"""The lowest states of a small problem, by weighing them all."""

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.search.terms import Spins, Terms

MOST_SITES = 24
MOST_SITES_LEFT = 20  # of a larger problem. Beyond this, a search is the quicker.

_AT_ONCE = 2**17  # states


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
    energies, numbers, stride = np.zeros(0), np.zeros(0, np.int64), _AT_ONCE // len(right)
    for first in range(0, len(left), stride):
        block = (rows[first : first + stride] @ columns.T).ravel()
        below = np.flatnonzero(block < energies.max()) if len(energies) == count else np.arange(len(block))
        energies, numbers = np.append(energies, block[below]), np.append(numbers, below + first * len(right))
        # Of equal states the first is the best, so that a variable without weights stays up.
        kept = [energies.argmin()] if count == 1 else np.argpartition(energies, min(count, len(energies)) - 1)[:count]
        energies, numbers = energies[kept], numbers[kept]
    return [
        (terms.constant + energy, np.append(left[k // len(right)], right[k % len(right)]).astype(np.int8))
        for energy, k in zip(energies, numbers, strict=True)
    ]
