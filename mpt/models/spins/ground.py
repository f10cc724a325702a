"""What a lattice's couplings say of its order, its ground state and the parts that may order on their own."""

import numpy as np

from mpt.kernels.arrays import Array
from mpt.lattices.lattice import Lattice
from mpt.models.spins.table import SpinTable

_WEAK = 1 / 3  # of the strongest coupling


def mean_couplings(spec: SpinTable) -> Array:
    """Over the disorder, for each kind of bond."""
    means = {
        None: 1.0,
        "gaussian": 0.0,
        "bimodal": 1 - 2 * (0.5 if spec.negative_share is None else spec.negative_share),
    }
    return np.array([kind.strength * means[kind.distribution] for kind in spec.kinds])


def natural_order(spec: SpinTable) -> tuple[int, Lattice]:
    """1 for a ferromagnet, -1 for an antiferromagnet on two sublattices, or 0; and the bonds that decide that.

    Those are all of them if they agree, or else the first neighbours.
    """
    lattice, signs = spec.geometry, np.sign(mean_couplings(spec))
    for kinds in np.flatnonzero(signs).tolist(), lattice.shortest():
        if len(shared := set(signs[kinds])) == 1 and (sign := int(shared.pop())):
            bonds = lattice.with_bonds([lattice.cell.bonds[kind] for kind in kinds])
            if sign > 0 or (not spec.distributions and (found := bonds.pattern([True] * len(kinds))) and found.rigid):
                return sign, bonds
    return 0, lattice


def ground_state(spec: SpinTable, field: float) -> Array | None:
    """In this uniform field: a bit for each site, set where the spin is down; None if the model is frustrated."""
    if spec.random_fields or "gaussian" in spec.distributions or spec.negative_share not in (None, 0, 1):
        return None
    bonded, couplings = spec.bonded, mean_couplings(spec)
    against = np.maximum(-couplings, 0)  # what holds a spin against the field
    if isinstance(bonded, Lattice):
        holds = [sum(against[kind] for _, kind, *_ in links) for links in bonded.links]
    else:
        holds = [bonded.degree * against[0]]
    if abs(field) >= max(holds):
        return np.full(bonded.sites, field < 0, np.uint8)
    if not isinstance(bonded, Lattice):
        return None
    kinds = np.flatnonzero(couplings).tolist()
    found = bonded.with_bonds([bonded.cell.bonds[kind] for kind in kinds]).pattern(list(couplings[kinds] < 0))
    # A field frustrates an antiferromagnet whose sites are not all alike.
    if not found or (field and (spec.dilution or not np.allclose(holds, holds[0], atol=0))):
        return None
    return bonded.phases(found.steps, found.shifts, 2)


def has_loose_parts(spec: SpinTable) -> bool:
    """Whether only weak bonds, or none, join some parts of the lattice to the rest, as with dimers or layers."""
    lattice = spec.geometry
    sizes = np.abs([kind.strength for kind in spec.kinds]) * np.sign(lattice.bond_counts())
    strong = [lattice.cell.bonds[kind] for kind in np.flatnonzero(sizes > _WEAK * sizes.max()).tolist()]
    return bool(strong) and not lattice.with_bonds(strong).is_connected()
