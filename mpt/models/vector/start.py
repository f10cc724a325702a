"""The configurations that vector spins begin in."""

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.models.base import Start
from mpt.models.spins.ground import mean_couplings
from mpt.models.vector.table import VectorTable

_PULL = 0.6  # of a scattered start towards the order: enough to leave no twist that spans the system


def flops(spec: VectorTable) -> bool:
    """Whether a uniform field acts on an antiferromagnet, whose order then turns across it."""
    return bool(spec.graph is None and spec.has_field and (mean_couplings(spec) < 0).any())


def ordered_axis(spec: VectorTable) -> Floats | None:
    """Along which a ground state of Ising spins leads to one of these; None if the terms agree on none."""
    n, field = spec.components, spec.field_axis
    if spec.isotropic:
        least = np.argmin(abs(field))
        return unit(np.eye(n)[least] - field[least] * field) if flops(spec) else field
    if flops(spec) or (spec.matrices is not None and any(kind.has_sense for kind in spec.kinds)):
        return None  # however weak, a Dzyaloshinskii–Moriya term twists a large lattice
    matrices, form = np.eye(n)[None], np.diag([0.0] * (n - 1) + [2 * spec.anisotropy / spec.energy_unit])
    if spec.matrices is not None:
        strengths = np.abs([kind.strength for kind in spec.kinds]) * spec.bonded.bonds / spec.bonded.sites
        matrices, form = (
            spec.matrices[strengths > 0],
            form + 2 * np.tensordot(strengths / len(strengths), spec.matrices, 1),
        )
    # Of equally good directions, the nearest to the field's.
    sizes, axes = np.linalg.eigh(form)
    best = axes[:, sizes >= sizes[-1] - 1e-9 * abs(sizes).max()]
    axis = best @ (best.T @ (field + 1e-3 / np.arange(1, n + 1)))
    axis = np.round(axis / np.linalg.norm(axis), 6)
    return axis if np.allclose(axis @ matrices @ axis, np.linalg.norm(matrices, 2, (1, 2)), atol=0.02) else None


def first_spins(random: np.random.Generator, sites: int, n: int, ordered: Floats | None, start: Start) -> Floats:
    """(site, component), of any lengths. `ordered` is a ground state, if the replica may begin in one."""
    if ordered is not None and start != Start.SCATTERED:
        return -ordered if start == Start.MIRRORED else ordered
    spins = random.standard_normal((sites, n))
    return spins if ordered is None else unit(spins) + _PULL * ordered


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))
