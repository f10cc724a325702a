"""The exact energy of a periodic square lattice with any couplings, from Kasteleyn's four Pfaffians.

Z = ½ 2^N Π cosh βJ (-Pf A₊₊ + Pf A₊₋ + Pf A₋₊ + Pf A₋₋), as in McCoy and Wu, The Two-Dimensional Ising Model.
A has a row for each end of a bond, and its two signs are those of the bonds that wrap round.
"""

import numpy as np
from scipy import sparse

_SITE = np.triu([[0, 1, -1, -1], [0, 0, 1, -1], [0, 0, 0, 1], [0, 0, 0, 0]])  # joins the four ends at a site
_STEP = 1e-30  # imaginary, so that a derivative needs no difference


def pfaffian(matrix, block):
    """Of a sparse antisymmetric matrix. Each `block` of rows is eliminated in a dense front, with its neighbours."""
    value, front, left = 1, np.zeros(0, int), 0
    for start in range(0, matrix.shape[0], block):
        own, before = np.arange(start, start + block), front
        front = np.union1d(np.union1d(before, own), matrix[own].indices)
        front = front[front >= start]
        dense = matrix[front][:, front].toarray()
        dense[block:, block:] = 0
        dense[np.ix_(*[np.searchsorted(front, before)] * 2)] += left
        for row in range(0, block, 2):
            rest = dense[row:, row:]
            if (pivot := 1 + abs(rest[0, 1 : block - row]).argmax()) != 1:
                rest[[1, pivot]], value = rest[[pivot, 1]], -value
                rest[:, [1, pivot]] = rest[:, [pivot, 1]]
            value *= rest[0, 1]
            first, second = (2 + np.flatnonzero(rest[each, 2:]) for each in (0, 1))
            change = np.outer(rest[1, second], rest[0, first] / rest[0, 1])
            rest[np.ix_(second, first)] += change
            rest[np.ix_(first, second)] -= change.T
        front, left = front[block:], dense[block:, block:]
    return value


def energy(couplings, temperature):
    """`couplings` is (row, column, axis), for the bond to the next site along the axis.

    Frustration makes the terms nearly cancel, so this takes the longest floats that the machine has.
    """
    (rows, columns, _), beta = couplings.shape, np.clongdouble(1 / temperature + _STEP * 1j)
    ends, total = 4 * np.arange(rows * columns).reshape(rows, columns), 0
    starts = np.stack([ends, ends + 2], -1).ravel()
    stops = np.stack([np.roll(ends, -1, 0) + 1, np.roll(ends, -1, 1) + 3], -1).ravel()
    for signs in (1, 1), (1, -1), (-1, 1), (-1, -1):
        weights = np.tanh(beta * couplings)
        weights[-1, :, 0] *= signs[0]
        weights[:, -1, 1] *= signs[1]
        upper = sparse.coo_array((weights.ravel(), (starts, stops)), shape=(4 * ends.size,) * 2)
        upper = upper + sparse.kron(sparse.eye_array(ends.size), _SITE, "coo")
        total += pfaffian(sparse.csr_array(upper - upper.T), 4 * columns) * (-1 if signs == (1, 1) else 1)
    return float(-(couplings * np.tanh(beta.real * couplings)).sum() - total.imag / total.real / _STEP)
