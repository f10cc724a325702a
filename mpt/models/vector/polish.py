"""The local minimum of the energy below a configuration."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, sparse

from mpt.kernels.arrays import Array, Floats
from mpt.models.vector.sample import Sample

Energy = Callable[[Floats], tuple[float, Floats]]


def energy_of(sample: Sample, edges: Array, sites: int) -> Energy:
    """A function from spins (site, component) to the energy and its gradient."""
    n = sample.fields.shape[1]
    matrices = np.eye(n)[None] if sample.matrices is None else sample.matrices
    couplings = sample.by_bond(len(edges)).reshape(-1, len(matrices), 1, 1)
    kind, a, b = np.nonzero(matrices)
    first, second = n * edges.astype(int).reshape(-1, len(matrices), 2)[:, kind].transpose(2, 0, 1)
    entries = (couplings[:, kind, 0, 0] * matrices[kind, a, b]).ravel(), ((first + a).ravel(), (second + b).ravel())
    bonds = sparse.csr_array(entries, shape=(n * sites, n * sites))
    form = bonds + bonds.T + sparse.diags_array(np.tile([0.0] * (n - 1) + [2 * sample.anisotropy], sites))

    def energy(spins: Floats) -> tuple[float, Floats]:
        pull = (form @ spins.ravel()).reshape(-1, n)
        return -float((spins * (pull / 2 + sample.fields)).sum()), -pull - sample.fields

    return energy


def polished(spins: Floats, energy: Energy) -> Floats:
    """Empty sites stay empty."""
    present = spins.any(1, keepdims=True)

    def directions(vectors: Floats) -> tuple[Floats, Floats]:
        lengths = np.where(present, np.linalg.norm(vectors.reshape(spins.shape), axis=1, keepdims=True), np.inf)
        return vectors.reshape(spins.shape) / lengths, lengths

    scale = abs(energy(spins)[1]).max() or 1.0

    def objective(vectors: Floats) -> tuple[float, Floats]:
        units, lengths = directions(vectors)
        value, gradient = energy(units)
        return value / scale, ((gradient - units * (gradient * units).sum(1, keepdims=True)) / lengths).ravel() / scale

    # The search's first step has unit length. Among vectors this long, that is too short to leave the basin.
    options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 5000}
    return directions(optimize.minimize(objective, 10 * spins.ravel(), jac=True, method="L-BFGS-B", options=options).x)[
        0
    ]
