"""A magnet: sites, bonds and fields, for spins of any kind, and the order that they may show."""

from __future__ import annotations

import math

import numpy as np

from mpt.kernels.arrays import Array
from mpt.lattices.graph import Graph
from mpt.models.base import Arrays
from mpt.models.spins.disorder import hamiltonian
from mpt.models.spins.ground import ground_state, has_loose_parts, natural_order
from mpt.models.spins.hamiltonian import Hamiltonian
from mpt.models.spins.observables import Observed
from mpt.models.spins.table import SpinTable


class Magnet:
    """On the complete lattice; and what the others build on."""

    fingerprint, notes = "", tuple[str, ...]()
    held_bytes = 0  # for its other samples

    def __init__(self, spec: SpinTable) -> None:
        self.spec, self.shape, self.bonds = spec, tuple[int, ...](spec.bonded.shape), spec.bonded.bonds
        self.observed = Observed(spec.has_field or bool(spec.random_fields), staggered=False, waves=False)
        self.constants = {"random_field_has_mean": float(spec.has_field)} if spec.random_fields else {}

    @property
    def weakest(self) -> float:
        """The smallest coupling, or without any the field."""
        fields = [self.spec.uniform_field, self.spec.random_fields.strength if self.spec.random_fields else 0.0]
        return min([abs(kind.strength) for kind in self.spec.kinds if kind.strength] or [max(map(abs, fields))])

    def hamiltonian(self, disorder: Arrays) -> Hamiltonian:
        return hamiltonian(self.spec, disorder)

    def edges(self) -> Array:
        return self.spec.bonded.edges()

    def ground_state(self, field: float) -> Array | None:
        """With this field on top: a bit for each site, set where the spin is down; None if the model is frustrated."""
        return ground_state(self.spec, self.spec.uniform_field + field)

    def has_loose_parts(self, hottest: float) -> bool:
        """Whether groups of spins may be tied far more strongly to each other than to the rest, in any sample."""
        return False

    def for_sample(self, sample: int) -> Magnet:
        return self

    def largest(self) -> Magnet:
        """Of its samples."""
        return self

    def definition(self) -> Arrays:
        return {}


def fits_waves(spec: SpinTable) -> bool:
    """Whether ξ can be read from the longest wave along the first axis."""
    return spec.has_geometry and spec.geometry.periodic[0] and spec.geometry.wave_number() < 1.5 * math.pi


class LatticeMagnet(Magnet):
    def __init__(self, spec: SpinTable) -> None:
        super().__init__(spec)
        lattice, order, vectors, field = spec.geometry, natural_order(spec)[0], spec.order_vectors, spec.has_field
        # A field would pass for order at q = 0.
        waves = bool(vectors[0].any() or not field) if vectors else order < 0 or (order > 0 and not field)
        self.observed = Observed(self.observed.signed, order < 0, waves and fits_waves(spec), bool(vectors))
        self.bonds, self._loose = sum(lattice.bond_counts()), has_loose_parts(spec)
        self.constants = {"length": lattice.lengths[0], "wave_number": lattice.wave_number()} | self.constants

    def has_loose_parts(self, hottest: float) -> bool:
        """Empty sites cut off islands, which single flips turn only where T is about as large as their bonds."""
        return self._loose or bool(self.spec.dilution and hottest < max(abs(k.strength) for k in self.spec.kinds))


class GraphMagnet(Magnet):
    def __init__(self, spec: SpinTable, graph: Graph, signed: bool = False) -> None:
        """`signed` asks for what is measured in a field, even if this graph has none."""
        self.spec, self.graph, self.shape, self.bonds = spec, graph, (graph.sites,), len(graph.edges)
        self.fingerprint, self.notes, self.constants = graph.digest(), graph.notes, {}
        self._couplings, self._fields = spec.graph_terms(graph)
        self.observed = Observed(signed or spec.has_field or bool(self._fields.any()), staggered=False, waves=False)

    @property
    def weakest(self) -> float:
        sizes = abs(np.r_[self._couplings, self._fields])
        return float(sizes[sizes > 0].min()) if sizes.any() else 1.0

    def hamiltonian(self, disorder: Arrays) -> Hamiltonian:
        return Hamiltonian(self._couplings, self._fields)

    def edges(self) -> Array:
        return self.graph.edges

    def ground_state(self, field: float) -> Array | None:
        """Join each state of a spin to the states of its neighbours that satisfy their bond.

        Fields are bonds to an extra spin that points up. Frustration joins a spin's two states.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        extra = self.graph.sites
        pinned = np.stack([np.arange(extra), np.full(extra, extra)], 1)
        edges, weights = np.vstack([self.graph.edges, pinned]), np.r_[self._couplings, self._fields + field]
        first, second = (2 * edges[weights != 0]).T
        second = second + (weights[weights != 0] < 0)
        joined = np.ones(2 * len(first)), (np.r_[first, first ^ 1], np.r_[second, second ^ 1])
        labels = connected_components(coo_array(joined, shape=(2 * extra + 2,) * 2), directed=False)[1]
        up, down = labels.reshape(-1, 2).T
        if (up == down).any():
            return None
        bits = (down < up).astype(np.uint8)
        return bits[:extra] ^ bits[extra]

    def has_loose_parts(self, hottest: float) -> bool:
        return True

    def definition(self) -> Arrays:
        return self.graph.arrays()
