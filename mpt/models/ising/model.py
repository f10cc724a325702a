"""Ising models as the round loop sees them: which start, and which observables.

Compiled code is imported where it is used, so that choosing a ladder never loads numba.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mpt.kernels.arrays import Array
from mpt.models.base import SINGLE_SITE, SWEEP, Arrays, Batch, Replicas, Start
from mpt.models.ising.kernel_choice import UNIFORM, KernelChoice
from mpt.models.ising.table import IsingTable
from mpt.models.spins.magnet import GraphMagnet, Magnet
from mpt.models.spins.model import SpinModel
from mpt.models.spins.observables import Observed
from mpt.models.spins.order import waves_of

if TYPE_CHECKING:
    from mpt.models.ising.batch import Comparer
    from mpt.models.ising.kernel import Kernel
    from mpt.models.ising.observer import Observer
    from mpt.models.ising.sums import Waves

_MAX_LANDMARKS = 64
_FEW_NEGATIVE_BONDS = 0.03
_PAIRS_SITES, _PAIRS_WIDTH, _PAIRS_DEGREE = 400, 8, 6  # for Houdayer moves under `auto`: the least, least and most
_PAIRS_PAY, _PAIRS_MADE = 0.3, 0.5  # the hottest that the coldest rung may be, and a rung with them, in local fields


class Ising(SpinModel):
    spec: IsingTable
    fast = True
    local_moves, cluster_kernels = (SWEEP, SINGLE_SITE), (("ising-clusters", 1),)
    pair_kernels = (("ising-houdayer", 1),)

    def __init__(self, spec: IsingTable, magnet: Magnet) -> None:
        super().__init__(spec, magnet)
        self.state_bytes, self.configuration_bytes = self.sites // 8 + 256, self.sites
        self.cluster_bytes, self.weakest_coupling = 32 * self.sites, magnet.weakest
        self._kernels = KernelChoice(spec, self.sites, self.edges)
        self._waves: dict[Observed, Waves] = {}  # kept from sample to sample
        self.sweep_nanoseconds = 3 + self.bonds * (0.012 if self._kernels.name(SWEEP) == UNIFORM else 0.1)
        cut = {}
        if isinstance(magnet, GraphMagnet):
            self.landmark_count = min(self.sites, _MAX_LANDMARKS)
            if spec.sign and spec.samples == 1 and not self.observed.signed:  # each of a list has a cut of its own
                cut = {"cut_offset": float(magnet.graph.weights.sum()) / 2, "cut_scale": -spec.sign / 2}
        self.system = self._system({}, {}, cut)

    def batch(self, replicas: Replicas) -> Batch:
        from mpt.models.ising.batch import IsingBatch

        def start(source: np.random.BitGenerator, kind: Start, field: float) -> Array:
            ground = self.ground_state(field)
            ordered = None if self.spec.start == "random" else ground
            if ordered is None and self.spec.start == "ordered":
                ordered = np.full(self.sites, self.spec.uniform_field + field < 0, np.uint8)

            def coins() -> Array:
                return np.unpackbits(source.random_raw(-(-self.sites // 64)).view(np.uint8), count=self.sites)

            if kind != Start.USUAL and ground is not None:
                # With 3 in 8 spins flipped the majority soon wins. Half would leave stripes on cold rungs.
                return ground ^ (coins() & (coins() | coins()) if kind == Start.SCATTERED else 1)
            if kind != Start.USUAL or ordered is None:
                return coins()
            # A ground state's mirror image is as likely, unless a field tells them apart; and overlaps can tell.
            mirrored = not self.observed.signed or (self.observed.staggered and ordered[0] != ordered[1])
            return ordered ^ np.uint8(source.random_raw() & 1) if mirrored else ordered

        kernel = self._kernels.for_moves(self.hamiltonian(replicas.disorder), replicas)
        kernel.orders, kernel.signed = self._orders, self.observed.signed
        kernel.has_loose_parts = self.magnet.has_loose_parts(1 / replicas.betas.min())
        kernel.keeps_idle_moves = kernel.has_loose_parts and self.spec.samples > 1
        kernel.freezing = _PAIRS_MADE * self._local_field if self.spec.has_geometry else 0.0
        observer = self._observer(kernel, self.observed, replicas.disorder)
        return self._along_path(IsingBatch(kernel, replicas, observer, self.magnet.shape, start), replicas)

    def pairs_pay(self, coldest: float) -> bool:
        """In a two-dimensional glass. With more neighbours, one cluster holds nearly all the sites that differ."""
        spec = self.spec
        if not (spec.has_geometry and spec.distributions) or self._orders:
            return False
        flat = len(spec.lengths) == 2 and min(spec.lengths) >= _PAIRS_WIDTH and spec.geometry.degree <= _PAIRS_DEGREE
        return flat and self.sites >= _PAIRS_SITES and coldest <= _PAIRS_PAY * self._local_field

    @cached_property
    def _local_field(self) -> float:
        """The root mean square of what a lattice's bonds give at a site, among random spins."""
        return math.sqrt(2 * sum(kind.strength * kind.strength for kind in self.spec.kinds) / self.spec.geometry.basis)

    @cached_property
    def _orders(self) -> bool:
        share = self.spec.negative_share
        nearly = share is not None and share <= _FEW_NEGATIVE_BONDS and not self.spec.random_fields
        return nearly or self.ground_state() is not None

    def kernel_versions(self, local: str) -> dict[str, int]:
        return self._kernels.versions(local)

    def comparer(self, disorder: Arrays) -> Comparer:
        return self._new_comparer({"present": disorder["present"]}) if "present" in disorder else self._comparer

    @cached_property
    def _comparer(self) -> Comparer:
        return self._new_comparer({})

    def _new_comparer(self, sites: Arrays) -> Comparer:
        from mpt.models.ising.batch import Comparer

        kernel = self._kernels.for_overlaps(self.hamiltonian(sites).ferromagnet(), Comparer.PAIRS)
        observer = self._observer(kernel, self.compared, sites)
        return Comparer(kernel, observer, len(self.system.overlaps), self.bonds, self.system.overlap_bins)

    def _observer(self, kernel: Kernel, observed: Observed, disorder: Arrays) -> Observer:
        from mpt.models.ising.observer import observer_for
        from mpt.models.ising.sums import Waves

        if observed not in self._waves or self._waves[observed].position is not kernel.position:
            waves = waves_of(self.spec, observed)
            self._waves[observed] = Waves(self.spec.spin_lattice(), waves, kernel.position, kernel.words)
        return observer_for(kernel, observed.signed, self._waves[observed], disorder.get("present"))

    def batch_bytes(self, replicas: int) -> int:
        waves = 64 * self.spec.lengths[0] if self.observed.waves else 0  # most of all on a chain
        return self._kernels.memory(self.bonds, replicas) + waves + 24 * self.sites * len(self.spec.order_vectors)

    def landmarks(self, configuration: Arrays) -> Array:
        """The spins on a graph's stiffest bonds, which single flips are slowest to turn."""
        spins = configuration["spins"][self._stiffest]
        return spins if self.observed.signed else spins * spins[0]

    @cached_property
    def _stiffest(self) -> Array:
        stiffness = np.zeros(self.sites)
        np.maximum.at(stiffness, self.edges(), np.abs(self.hamiltonian({}).couplings)[:, None])
        return np.argsort(-stiffness, kind="stable")[: self.landmark_count]
