"""Which kernel moves an Ising model, and how its clusters grow.

The kernels are imported where they are used, so that choosing a ladder never loads numba.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from mpt.kernels.arrays import Array
from mpt.lattices.lattice import Lattice
from mpt.models.base import SWEEP, Replicas
from mpt.models.ising.packable import MAX_CLASSES, MAX_DEGREE, class_count
from mpt.models.ising.table import IsingTable
from mpt.models.spins.hamiltonian import Hamiltonian

if TYPE_CHECKING:
    from mpt.models.ising.kernel import Kernel
    from mpt.models.ising.packed import PackedKernel
    from mpt.models.ising.packing import Packing
    from mpt.models.ising.uniform import UniformKernel
    from mpt.models.spins.network import Couplings, Lists, Network

UNIFORM, WEIGHTED, GENERAL = "ising-packed", "ising-weighted", "ising-general"  # as run files name them
_VERSIONS = {UNIFORM: 2, WEIGHTED: 1, GENERAL: 2}
_FEWEST_WEIGHTED_SITES = 256  # fewer leave too much of a vector empty
_MOST_TILED_KINDS = 9  # of bond; with more, a tile holds too few cells


class KernelChoice:
    """It depends on the model alone, never on the ranks. What samples share is worked out once."""

    def __init__(self, spec: IsingTable, sites: int, edges: Callable[[], Array]) -> None:
        self._spec, self._sites, self._edges = spec, sites, edges
        self._name = _fastest(spec) if spec.kernel == "auto" and spec.has_geometry else GENERAL

    def name(self, local: str) -> str:
        return self._name if local == SWEEP else GENERAL

    def versions(self, local: str) -> dict[str, int]:
        return {self.name(local): _VERSIONS[self.name(local)]}

    def memory(self, bonds: int, replicas: int) -> int:
        """About the most bytes that the kernel needs."""
        sites, spec = self._sites, self._spec
        if self._name == GENERAL:
            return 100 * sites + 200 * bonds + (replicas + 16) * sites // 4 + 14 * min(replicas, 15) * sites
        per_bond = 60 if self._name == WEIGHTED else 10 * (spec.disordered or not spec.whole)
        return 24 * sites + per_bond * bonds + replicas * sites // 2

    def for_moves(self, hamiltonian: Hamiltonian, replicas: Replicas) -> Kernel:
        from mpt.models.ising.graph_clusters import GraphFlood
        from mpt.models.ising.pair_clusters import over_lists, over_tiles
        from mpt.models.ising.tile_clusters import TileFlood

        count, name = len(replicas.seeds), self.name(replicas.local)
        kernel: Kernel
        if name == UNIFORM:
            kernel = uniform = self._uniform(hamiltonian, count, self._spec.magnitude or 0.0, self._spec.uniform_field)
        else:
            kernel = self._weighted(hamiltonian, count) if name == WEIGHTED else self._general(hamiltonian, replicas)

        def couplings() -> Couplings:
            return self._couplings(self._network.lists if name == GENERAL else self._packed_lists, hamiltonian)

        tiled = name != GENERAL and _fits_tiles(self._packing.lattice)
        if tiled and name == UNIFORM:
            kernel.flood = TileFlood(uniform)
            kernel.flood.has_field = self._spec.has_field
        else:
            kernel.flood = GraphFlood(kernel, couplings, self._spec.has_field or bool(np.any(hamiltonian.fields)))
        if tiled:
            kernel.houdayer = partial(over_tiles, self._packing, cast("PackedKernel", kernel).spins, hamiltonian)
        else:
            kernel.houdayer = partial(over_lists, kernel.copier, kernel.words, couplings)
        return kernel

    def for_overlaps(self, ferromagnet: Hamiltonian, count: int) -> Kernel:
        """It only measures, and its rows are those of the kernel that sweeps."""
        from mpt.models.ising.general import GeneralKernel

        if self._name != GENERAL:
            return self._uniform(ferromagnet, count, 1.0, 0.0)
        return GeneralKernel(self._network, self._couplings(self._network.lists, ferromagnet), count, in_lanes=count)

    def _uniform(self, hamiltonian: Hamiltonian, count: int, strength: float, field: float) -> UniformKernel:
        from mpt.models.ising.uniform import UniformKernel

        signs = np.sign(hamiltonian.couplings if strength else 1).astype(np.int8)
        return UniformKernel(
            self._packing, count, strength, signs if signs.ndim else int(signs), field, hamiltonian.present
        )

    def _weighted(self, hamiltonian: Hamiltonian, count: int) -> Kernel:
        from mpt.models.ising.weighted import WeightedKernel

        couplings, fields = np.empty(self._packing.lattice.bonds), np.empty(self._sites)
        couplings[:], fields[:] = hamiltonian.couplings, hamiltonian.fields
        return WeightedKernel(self._packing, count, couplings, fields)

    def _general(self, hamiltonian: Hamiltonian, replicas: Replicas) -> Kernel:
        from mpt.models.ising.general import GeneralKernel, replicas_in_lanes

        couplings, count = self._couplings(self._network.lists, hamiltonian), len(replicas.seeds)
        in_lanes = replicas_in_lanes(couplings, count, replicas.betas) if replicas.local == SWEEP else count
        return GeneralKernel(self._network, couplings, count, in_lanes)

    def _couplings(self, lists: Lists, hamiltonian: Hamiltonian) -> Couplings:
        couplings = hamiltonian.couplings
        return lists.couplings(
            couplings[self._inside] if isinstance(couplings, np.ndarray) else couplings, hamiltonian.fields
        )

    @cached_property
    def _inside(self) -> Array | slice:
        """The bonds that cross no open edge."""
        is_open = self._spec.has_geometry and not all(self._spec.geometry.periodic)
        return self._spec.geometry.has_bond() if is_open else slice(None)

    @cached_property
    def _packing(self) -> Packing:
        from mpt.models.ising.packing import Packing

        return Packing(self._spec.geometry)

    @cached_property
    def _network(self) -> Network:
        from mpt.models.spins.network import Network

        return Network(self._sites, self._edges()[self._inside])

    @cached_property
    def _packed_lists(self) -> Lists:
        from mpt.models.spins.network import Lists

        return Lists(64 * self._packing.words, self._packing.position, self._edges()[self._inside])


def _fits_tiles(lattice: Lattice) -> bool:
    return len(lattice.cell.bonds) <= _MOST_TILED_KINDS and lattice.basis <= 64


def _fastest(spec: IsingTable) -> str:
    lattice = spec.geometry
    if lattice.degree > MAX_DEGREE:
        return GENERAL
    regular = spec.whole and len({kind.strength != 0 for kind in spec.kinds}) == len({*map(len, lattice.links)}) == 1
    alike = spec.magnitude is not None and not spec.random_fields
    if alike and class_count(lattice.degree, spec.has_field, regular) <= MAX_CLASSES:
        return UNIFORM
    return WEIGHTED if lattice.sites >= _FEWEST_WEIGHTED_SITES else GENERAL
