"""The configurations that vector spins begin in."""

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.models.base import Start
from mpt.models.vector.table import VectorTable

_PULL = 0.6  # of a scattered start towards the order: enough to leave no twist that spans the system


def ordered_axis(spec: VectorTable) -> Floats | None:
    """Along which a ground state of Ising spins is one of these too; None if the matrices agree on none."""
    if spec.isotropic:
        return spec.field_axis
    n = spec.components
    matrices = np.eye(n)[None] if spec.matrices is None else spec.matrices[[bool(k.strength) for k in spec.kinds]]
    form = np.zeros((n, n)) if spec.matrices is None else np.tensordot(_strengths(spec), matrices + matrices.mT, 1)
    form[-1, -1] += 2 * spec.anisotropy * spec.bonded.sites / spec.bonded.bonds * len(spec.kinds) / spec.energy_unit
    # Of equally good directions, the nearest to the field's.
    sizes, axes = np.linalg.eigh(form)
    best = axes[:, sizes > sizes[-1] - 1e-9 * abs(sizes).max()]
    axis = best @ (best.T @ (spec.field_axis + 1e-3 / np.arange(1, n + 1)))
    axis = np.round(axis / np.linalg.norm(axis), 6)
    return axis if np.allclose(axis @ matrices @ axis, np.linalg.norm(matrices, 2, (1, 2)), atol=0.02) else None


def _strengths(spec: VectorTable) -> list[float]:
    return [abs(kind.strength) for kind in spec.kinds if kind.strength]


def first_spins(random: np.random.Generator, sites: int, n: int, ordered: Floats | None, start: Start) -> Floats:
    """(site, component), of any lengths. `ordered` is a ground state, if the replica may begin in one."""
    if ordered is not None and start != Start.SCATTERED:
        return -ordered if start == Start.MIRRORED else ordered
    spins = random.standard_normal((sites, n))
    return spins if ordered is None else unit(spins) + _PULL * ordered


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
