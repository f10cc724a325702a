"""Random bonds, random fields and empty sites: a sample's draw of them, and the Hamiltonian that follows."""

import numpy as np

from mpt.kernels.arrays import Array
from mpt.lattices.lattice import Lattice
from mpt.models.base import Arrays
from mpt.models.spins.hamiltonian import Hamiltonian, compact
from mpt.models.spins.table import SpinTable


def draw(spec: SpinTable, random: np.random.Generator) -> Arrays:
    """Each kind has a stream of its own, so that adding one leaves the others as they were."""
    (for_sites, for_fields), sites, drawn = random.spawn(2), spec.bonded.sites, {}
    if spec.dilution:
        drawn["present"] = (for_sites.random(sites) >= spec.dilution).view(np.int8)
    if given := spec.random_fields:
        fields = _numbers(given.distribution, for_fields, spec.components * sites, 0.5) * compact(given.strength)
        drawn["fields"] = np.ascontiguousarray((fields.reshape(-1, sites) * drawn.get("present", 1)).T)
        drawn["fields"] = drawn["fields"] if spec.components > 1 else drawn["fields"].ravel()
    if spec.distributions:
        kinds = spec.kinds
        cells = spec.bonded.bonds // len(kinds)
        strengths = compact(np.array([kind.strength for kind in kinds]))
        couplings = np.ones((cells, len(kinds)), float if "gaussian" in spec.distributions else np.int8)
        for distribution in sorted(spec.distributions):
            columns = np.flatnonzero([kind.distribution == distribution for kind in kinds])
            numbers = _numbers(distribution, random, cells * len(columns), spec.negative_share or 0.0)
            if len(columns) == len(kinds):
                couplings = numbers.reshape(cells, -1)
            else:
                couplings[:, columns] = numbers.reshape(cells, -1)
        drawn["couplings"] = _where_bonded(spec, (couplings * strengths).ravel(), drawn.get("present"))
    return drawn


def hamiltonian(spec: SpinTable, disorder: Arrays) -> Hamiltonian:
    """For a model that is not a graph."""
    present, bonded = disorder.get("present"), spec.bonded
    couplings: float | Array
    if "couplings" in disorder:
        couplings = disorder["couplings"]
    elif len(strengths := [kind.strength for kind in spec.kinds]) == strengths.count(strengths[0]) and spec.whole:
        couplings = strengths[0]
    else:
        couplings = _where_bonded(spec, np.tile(compact(np.array(strengths)), bonded.bonds // len(strengths)), present)
    fields: float | Array = spec.uniform_field
    drawn = disorder.get("fields") if spec.components == 1 else None  # a vector's random field has no one axis
    if drawn is not None or (present is not None and spec.uniform_field):
        fields = compact(
            ((0.0 if drawn is None else drawn) + np.float64(spec.uniform_field)) * disorder.get("present", 1)
        )
    return Hamiltonian(couplings, fields, None if present is None else present.astype(bool))


def _numbers(distribution: str, random: np.random.Generator, count: int, negative_share: float) -> Array:
    if distribution == "gaussian":
        return random.standard_normal(count)
    return 1 - 2 * (random.random(count) < negative_share).view(np.int8)


def _where_bonded(spec: SpinTable, couplings: Array, present: Array | None) -> Array:
    """Clear, in place, the couplings that cross an open edge or touch an empty site."""
    bonded = spec.bonded
    if isinstance(bonded, Lattice) and not all(bonded.periodic):
        couplings *= bonded.has_bond()
    if present is not None:
        couplings *= bonded.both_ends(present)
    return couplings
