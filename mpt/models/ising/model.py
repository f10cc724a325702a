"""Ising models as the round loop sees them: which start, and which observables.

Compiled code is imported where it is used, so that choosing a ladder never loads numba.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mpt.kernels.arrays import Array
from mpt.lattices.graph import Graph
from mpt.models.base import SINGLE_SITE, SWEEP, Arrays, Batch, Replicas, Start, System
from mpt.models.ising.disorder import hamiltonian
from mpt.models.ising.ground import ground_state, has_loose_parts, natural_order
from mpt.models.ising.hamiltonian import Hamiltonian
from mpt.models.ising.kernel_choice import UNIFORM, KernelChoice
from mpt.models.ising.observables import Observed
from mpt.models.ising.order import waves_of
from mpt.models.ising.table import IsingTable
from mpt.models.model import BatchModel

if TYPE_CHECKING:
    from mpt.models.ising.batch import Comparer
    from mpt.models.ising.kernel import Kernel
    from mpt.models.ising.observer import Observer
    from mpt.models.ising.sums import Waves

_MAX_OVERLAP_BINS = 129
_MAX_LANDMARKS = 64
_FEW_NEGATIVE_BONDS = 0.03


class Ising(BatchModel):
    spec: IsingTable
    local_moves, fast = (SWEEP, SINGLE_SITE), True
    cluster_kernels = (("ising-clusters", 1),)

    def __init__(self, spec: IsingTable, shape: tuple[int, ...], bonds: int, observed: Observed) -> None:
        self.spec, self.shape, self.bonds, self.observed = spec, shape, bonds, observed
        self.sites = int(np.prod(shape))
        self.state_bytes, self.configuration_bytes = self.sites // 8 + 256, self.sites
        self._kernels = KernelChoice(spec, self.sites, self.edges)
        self.cluster_bytes = 32 * self.sites
        self.disorder_bytes = 8 * bonds * bool(spec.distributions) + self.sites * (8 * bool(spec.random_fields))
        self.disorder_bytes += self.sites * bool(spec.dilution)
        self._compared = Observed(observed.signed, staggered=False, waves=_fits_waves(spec))
        self._waves: dict[Observed, Waves] = {}  # kept from sample to sample

    def hamiltonian(self, disorder: Arrays) -> Hamiltonian:
        return hamiltonian(self.spec, disorder)

    def edges(self) -> Array:
        return self.spec.bonded.edges()

    def _ground_state(self) -> Array | None:
        """A bit for each site, set where the spin is down; None if the model is frustrated."""
        return ground_state(self.spec)

    def _has_loose_parts(self, hottest: float) -> bool:
        """The same for all samples. A user's graph may have any."""
        return self.spec.graph is not None

    def _system(self, constants: dict[str, float], fingerprint: str = "") -> System:
        return System(
            self.sites,
            observables=dict.fromkeys(self.observed.names(), ()),
            overlaps=dict.fromkeys(self._compared.overlap_names(), ()),
            overlap_bins=min(self.sites + 1, _MAX_OVERLAP_BINS),
            connected=dict.fromkeys(self._compared.connected_names(), ()),
            constants=constants
            | ({"random_field_has_mean": float(self.spec.field != 0)} if self.spec.random_fields else {}),
            fingerprint=fingerprint,
        )

    def batch(self, replicas: Replicas) -> Batch:
        from mpt.models.ising.batch import IsingBatch

        ground = self._ground_state()
        ordered = None if self.spec.start == "random" else ground
        if ordered is None and self.spec.start == "ordered":
            ordered = np.full(self.sites, self.spec.field < 0, np.uint8)

        def start(source: np.random.BitGenerator, kind: Start) -> Array:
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

        kernel, share = self._kernels.for_moves(self.hamiltonian(replicas.disorder), replicas), self.spec.negative_share
        nearly = share is not None and share <= _FEW_NEGATIVE_BONDS and not self.spec.random_fields
        kernel.orders = ground is not None or nearly
        kernel.has_loose_parts = self._has_loose_parts(1 / replicas.betas.min())
        kernel.keeps_idle_moves = kernel.has_loose_parts and self.spec.samples > 1
        return IsingBatch(kernel, replicas, self._observer(kernel, self.observed, replicas.disorder), self.shape, start)

    def kernel_versions(self, local: str) -> dict[str, int]:
        return self._kernels.versions(local)

    @cached_property
    def other_starts(self) -> dict[Start, float]:  # type: ignore[override]
        unfrustrated = self._ground_state() is not None
        # Where all bonds are alike and satisfied, any trap is a defect, which only costs energy.
        alike = self.spec.graph is None and not self.spec.dilution and self.spec.magnitude is not None
        starts = {Start.SCATTERED: 0.0 if unfrustrated and alike else self.sites * math.log(2)}
        return starts | ({Start.MIRRORED: 0.0} if unfrustrated and self.observed.signed else {})

    def comparer(self, disorder: Arrays) -> Comparer:
        return self._new_comparer({"present": disorder["present"]}) if "present" in disorder else self._comparer

    @cached_property
    def _comparer(self) -> Comparer:
        return self._new_comparer({})

    def _new_comparer(self, sites: Arrays) -> Comparer:
        from mpt.models.ising.batch import Comparer

        kernel = self._kernels.for_overlaps(self.hamiltonian(sites).ferromagnet(), Comparer.PAIRS)
        observer = self._observer(kernel, self._compared, sites)
        return Comparer(kernel, observer, len(self.system.overlaps), self.bonds, self.system.overlap_bins)

    def _observer(self, kernel: Kernel, observed: Observed, disorder: Arrays) -> Observer:
        from mpt.models.ising.observer import observer_for
        from mpt.models.ising.sums import Waves

        if observed not in self._waves or self._waves[observed].position is not kernel.position:
            waves = waves_of(self.spec, observed)
            self._waves[observed] = Waves(self.spec.spin_lattice(), waves, kernel.position, kernel.words)
        return observer_for(kernel, observed.signed, self._waves[observed], disorder.get("present"))

    def memory(self, replicas: int) -> int:
        return self._kernels.memory(self.bonds, replicas)


def _fits_waves(spec: IsingTable) -> bool:
    """Whether ξ can be read from the longest wave along the first axis."""
    return spec.has_geometry and spec.geometry.periodic[0] and spec.geometry.wave_number() < 1.5 * math.pi


def _weakest(spec: IsingTable) -> float:
    fields = [spec.field, spec.random_fields.strength if spec.random_fields else 0.0]
    return min([abs(kind.strength) for kind in spec.kinds if kind.strength] or [max(map(abs, fields))])


class CompleteIsing(Ising):
    def __init__(self, spec: IsingTable) -> None:
        observed = Observed(bool(spec.field or spec.random_fields), staggered=False, waves=False)
        super().__init__(spec, spec.bonded.shape, spec.bonded.bonds, observed)
        self.weakest_coupling, self.system = _weakest(spec), self._system({})


class LatticeIsing(Ising):
    def __init__(self, spec: IsingTable) -> None:
        self.lattice, order, vectors = spec.geometry, natural_order(spec)[0], spec.order_vectors
        waves = _fits_waves(spec) and (order < 0 or (order > 0 and not spec.field))
        if vectors:  # a field would pass for order at q = 0
            waves = _fits_waves(spec) and bool(vectors[0].any() or not spec.field)
        observed = Observed(bool(spec.field or spec.random_fields), order < 0, waves, bool(vectors))
        super().__init__(spec, self.lattice.shape, sum(self.lattice.bond_counts()), observed)
        self.weakest_coupling = _weakest(spec)
        self.system = self._system({"length": self.lattice.lengths[0], "wave_number": self.lattice.wave_number()})
        self.sweep_nanoseconds = 3 + self.bonds * (0.012 if self._kernels.name(SWEEP) == UNIFORM else 0.1)
        self._loose = has_loose_parts(spec)

    def _has_loose_parts(self, hottest: float) -> bool:
        """Empty sites cut off islands, which single flips turn only where T is about as large as their bonds."""
        return self._loose or bool(self.spec.dilution and hottest < max(abs(k.strength) for k in self.spec.kinds))

    def memory(self, replicas: int) -> int:
        wave = 64 * self.lattice.lengths[0] * self.observed.waves  # most of all on a chain
        return super().memory(replicas) + wave + 24 * self.sites * len(self.spec.order_vectors)


class GraphIsing(Ising):
    def __init__(self, spec: IsingTable, graph: Graph, signed: bool = False) -> None:
        """`signed` asks for what is measured in a field, even if this graph has none."""
        assert spec.sign
        self.graph, self.notes = graph, graph.notes
        self._couplings, self._fields = -spec.sign * graph.weights, spec.field - spec.sign * graph.fields
        observed = Observed(signed or bool(self._fields.any()), staggered=False, waves=False)
        super().__init__(spec, (graph.sites,), len(graph.edges), observed)
        sizes = abs(np.r_[self._couplings, self._fields])
        self.weakest_coupling = float(sizes[sizes > 0].min()) if sizes.any() else 1.0
        self.landmark_count = min(self.sites, _MAX_LANDMARKS)
        cut = {"cut_offset": float(graph.weights.sum()) / 2, "cut_scale": -spec.sign / 2}
        self.system = self._system({} if observed.signed else cut, graph.digest())

    def landmarks(self, configuration: Arrays) -> Array:
        """The spins on the stiffest bonds, which single flips are slowest to turn."""
        spins = configuration["spins"][self._stiffest]
        return spins if self.observed.signed else spins * spins[0]

    @cached_property
    def _stiffest(self) -> Array:
        stiffness = np.zeros(self.sites)
        np.maximum.at(stiffness, self.graph.edges, abs(self._couplings)[:, None])
        return np.argsort(-stiffness, kind="stable")[: self.landmark_count]

    def definition(self) -> Arrays:
        return self.graph.arrays()

    def _ground_state(self) -> Array | None:
        """Join each state of a spin to the states of its neighbours that satisfy their bond.

        Fields are bonds to an extra spin that points up. Frustration joins a spin's two states.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        extra = self.sites
        pinned = np.stack([np.arange(extra), np.full(extra, extra)], 1)
        edges, weights = np.vstack([self.graph.edges, pinned]), np.r_[self._couplings, self._fields]
        first, second = (2 * edges[weights != 0]).T
        second = second + (weights[weights != 0] < 0)
        joined = np.ones(2 * len(first)), (np.r_[first, first ^ 1], np.r_[second, second ^ 1])
        labels = connected_components(coo_array(joined, shape=(2 * extra + 2,) * 2), directed=False)[1]
        up, down = labels.reshape(-1, 2).T
        if (up == down).any():
            return None
        bits = (down < up).astype(np.uint8)
        return bits[:extra] ^ bits[extra]

    def hamiltonian(self, disorder: Arrays) -> Hamiltonian:
        return Hamiltonian(self._couplings, self._fields)

    def edges(self) -> Array:
        return self.graph.edges
