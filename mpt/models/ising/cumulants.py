"""The cumulants of an Ising model's energy over all its states, which start the high-temperature series.

A product of bonds averages to zero unless they form closed loops, so each cumulant is a sum over short loops.
A field is a bond to one more spin.
"""

import numpy as np
from scipy import sparse

from mpt.kernels.arrays import Array, Floats

_DENSE_SITES, _ALWAYS_DENSE = 4096, 128
_MAX_PATHS = 5e8  # of two bonds; past this the loops take too long to find
_PATHS_AT_ONCE = 2**22


def has_too_many_loops(sites: int, bonds: int) -> bool:
    """Known from the mean degree, with no need to list the bonds."""
    return sites > _DENSE_SITES and 4 * bonds**2 / sites > _MAX_PATHS


def energy_variance(sites: int, bonds: int, couplings: Floats | float, fields: Floats | float) -> float:
    """If no two bonds join the same sites."""
    terms = np.broadcast_to(couplings, bonds), np.broadcast_to(fields, sites)
    return float(sum(np.einsum("i,i", term, term, dtype=float) for term in terms))


def energy_cumulants(sites: int, edges: Array, couplings: Floats | float, fields: Floats | float) -> tuple[float, ...]:
    """The first four of H = -Σ J s s - Σ h s, or two for a huge graph. Bonds between the same two sites add up."""
    weights, h = np.broadcast_to(couplings, len(edges)).astype(float), np.broadcast_to(fields, sites).astype(float)
    bonds = sparse.csr_array((np.tile(weights, 2), (edges.T.ravel(), edges.T[::-1].ravel())), (sites, sites))
    squares, degrees = bonds.power(2), np.diff(bonds.indptr).astype(float)
    variance, paths = energy_variance(sites, bonds.nnz, bonds.data / 2**0.5, h), degrees @ degrees
    if sites <= _ALWAYS_DENSE or (sites <= _DENSE_SITES and paths > sites**3 / 100):
        bonds, step = bonds.toarray(), sites
    elif paths <= _MAX_PATHS:
        step = max(1, int(sites * _PATHS_AT_ONCE / max(paths, 1)))
    else:
        return 0.0, variance
    three = four = 0.0  # the traces of J³ and J⁴
    for rows in (bonds[first : first + step] for first in range(0, sites, step)):
        two = rows @ bonds
        three += (two * rows).sum()
        four += ((two.data if sparse.issparse(two) else two) ** 2).sum()
    felt, strengths = bonds @ h, squares.sum(axis=1) + h**2
    fourth = 3 * four + 12 * felt @ felt - 6 * strengths @ strengths + 2 * (squares.data**2).sum() + 4 * (h**4).sum()
    return 0.0, variance, float(-three - 3 * h @ felt), float(fourth)
