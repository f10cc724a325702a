"""Vector spins as the round loop sees them: which start, which moves, and which observables.

Compiled code is imported where it is used, so that choosing a ladder never loads numba.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Array
from mpt.kernels.seeds import ReplicaPart, part_of
from mpt.lattices.plaquettes import Loop, plaquettes
from mpt.models.base import Arrays, Batch, Replicas, Shapes, Start, column_names
from mpt.models.spins.ground import mean_couplings
from mpt.models.spins.magnet import Magnet
from mpt.models.spins.model import SpinModel
from mpt.models.spins.observables import Observed
from mpt.models.spins.order import waves_of
from mpt.models.vector.sample import Sample
from mpt.models.vector.start import first_spins, flops, ordered_axis, unit
from mpt.models.vector.symmetry import Symmetry
from mpt.models.vector.table import VectorTable

if TYPE_CHECKING:
    from mpt.kernels.step import Step
    from mpt.models.vector.batch import VectorBatch
    from mpt.models.vector.layout import Layout
    from mpt.models.vector.overlaps import Comparer

_MOST_SUBLATTICES = 64


class Vectors(SpinModel):
    spec: VectorTable
    cluster_kernels = (("vector-clusters", 1),)

    def __init__(self, spec: VectorTable, magnet: Magnet) -> None:
        super().__init__(spec, magnet)
        self.n, self._waves = spec.components, dict[Observed, Array]()
        self.state_bytes = self.configuration_bytes = 4 * self.n * self.sites
        self.cluster_bytes, self.sweep_nanoseconds = (
            150 * self.bonds + 50 * self.sites,
            0.5 * self.sites + self.bonds / 10,
        )
        forms = [] if spec.matrices is None else [*spec.matrices]
        fields = np.eye(self.n) if spec.random_fields else [spec.field_axis] * self.observed.signed
        self.symmetry = Symmetry(self.n, forms + [np.diag([0.0, 0, 1])] * bool(spec.anisotropy), [*fields])
        self.system = self._system(self._own_observables(), {"link_self_overlap": ()}, {"spin_components": self.n})

    def _own_observables(self) -> Shapes:
        spec, n = self.spec, self.n
        shapes: Shapes = {"magnetization_squared_by_component": (n,)}
        if self.observed.signed:
            shapes |= {"longitudinal_magnetization_squared": (), "magnetization_by_component": (n,)}
        if spec.has_geometry and 1 < spec.geometry.basis <= _MOST_SUBLATTICES:
            shapes["magnetization_by_sublattice"] = (spec.geometry.basis,)
        if spec.has_geometry and n == 2 and spec.geometry.periodic[0] and self.symmetry.rotates:
            shapes |= {"twist_curvature": (), "twist_current_squared": ()}
            shapes |= {} if spec.matrices is None else {"twist_current": ()}
        return shapes | ({"vortex_density": ()} if self._loops[0] else {})

    @cached_property
    def _loops(self) -> tuple[list[Loop], int]:
        """The plaquettes, if first neighbours would all be parallel or all opposite; and 1 or -1 to say which."""
        if self.n > 2 or not self.spec.has_geometry:
            return [], 0
        lattice = self.spec.geometry
        signs, loops = set(np.sign(mean_couplings(self.spec))[lattice.shortest()]), plaquettes(lattice)
        fits = signs == {1} or (signs == {-1} and not any(len(loop) % 2 for loop in loops))
        return loops * fits, int(signs.pop())

    def check_moves(self, clusters: str, overrelaxation: int | str) -> None:
        if clusters not in ("auto", "none") and not self.symmetry.mirrors:
            raise InputError(
                f"run.clusters = {clusters!r} needs a component of the spins whose reversal keeps the energy, "
                "and these couplings and fields have none"
            )

    def kernel_versions(self, local: str) -> dict[str, int]:
        return {"vector": 1}

    def batch_bytes(self, replicas: int) -> int:
        waves = 16 * self.sites * (1 + 2 * len(self.spec.order_vectors))
        return (4 * replicas + 20) * self.state_bytes + 120 * self.bonds + waves

    def ground_state(self, field: float = 0.0) -> Array | None:
        ground = None if ordered_axis(self.spec) is None else super().ground_state(field)
        # A field that lines up Ising spins may not be enough for these.
        return None if ground is None or (flops(self.spec) and ground.min() == ground.max()) else ground

    @cached_property
    def layout(self) -> Layout:
        from mpt.models.vector.layout import GraphLayout
        from mpt.models.vector.rings import RingLayout, is_crowded

        spec = self.spec
        # Matrices, twists and plaquettes need a lattice's own layout.
        if spec.has_geometry and (self.n == 2 or spec.matrices is not None or not is_crowded(spec.geometry)):
            return RingLayout(spec.geometry)
        return GraphLayout(self.sites, self.edges())

    def sample(self, disorder: Arrays) -> Sample:
        return Sample.of(self.spec, self.hamiltonian(disorder), disorder)

    def batch(self, replicas: Replicas) -> Batch:
        from mpt.models.vector.batch import VectorBatch, refuse_too_cold, terms_of
        from mpt.models.vector.mix import more_moves
        from mpt.models.vector.observer import Observer

        spec, sample, ground = self.spec, self.sample(replicas.disorder), self.ground_state()
        refuse_too_cold(sample, self.layout.edges, 1 / replicas.betas.max(), abs(replicas.fields).max())
        terms = terms_of(self.layout, sample, self.n, np.outer(replicas.fields, spec.field_axis))
        batch = VectorBatch(self.layout, terms, replicas, self.magnet.shape)
        # All samples must make the same moves, and the graphs of a list may differ in any way.
        loose = (
            ground is not None and len(spec.graph_files) < 2 and self.magnet.has_loose_parts(1 / replicas.betas.min())
        )
        batch.moves |= more_moves(batch, sample, self.symmetry.mirrors, spec.spin_lattice(), loose)
        batch.seed_streams(replicas.seeds)
        axis = spec.field_axis[: self.n * self.observed.signed]
        plain = len(waves_of(spec, self.observed._replace(waves=False)))
        means = self.symmetry.mean_vector, np.ascontiguousarray(self.symmetry.mean_squares), np.zeros(self.n)
        observer = Observer(self.sites, self._wave_rows(self.observed), plain, axis, *means)
        batch.observe(sample, observer, self._extras(batch, sample))
        self._start(batch, sample)
        return self._along_path(batch, replicas)

    def _start(self, batch: VectorBatch, sample: Sample) -> None:
        spec, replicas, axis = self.spec, batch.replicas, ordered_axis(self.spec)
        for replica, seed in enumerate(replicas.seeds):
            ground = self.ground_state(field := replicas.fields[replicas.rungs[replica]])
            ordered = None if ground is None or axis is None else np.outer(1.0 - 2 * ground, axis)
            aligned = np.broadcast_to(
                np.copysign(1, spec.uniform_field + field) * spec.field_axis, (self.sites, self.n)
            )
            usual = None if spec.start == "random" else aligned if ordered is None and spec.start else ordered
            random = np.random.default_rng(part_of(seed, ReplicaPart.START))
            start = replicas.starts[replica] if replicas.starts else Start.USUAL
            spins = unit(first_spins(random, self.sites, self.n, usual if start == Start.USUAL else ordered, start))
            batch.unpack(replica, {"spins": spins if sample.present is None else spins * sample.present[:, None]})

    def _wave_rows(self, observed: Observed) -> Array:
        from mpt.models.vector.observer import wave_rows

        if observed not in self._waves:
            self._waves[observed] = wave_rows(self.layout, self.spec.spin_lattice(), waves_of(self.spec, observed))
        return self._waves[observed]

    def _extras(self, batch: VectorBatch, sample: Sample) -> list[Step]:
        from mpt.models.vector.observer import sublattices
        from mpt.models.vector.rings import RingLayout
        from mpt.models.vector.twist import twist
        from mpt.models.vector.vortices import vortices

        layout, values, steps = self.layout, batch.replicas.values, list["Step"]()
        columns = ["energy", *column_names(self.system.observables)]
        if (name := "magnetization_by_sublattice") in columns:
            steps.append(sublattices(layout, self.spec.geometry, batch.by_slot, values, columns.index(name)))
        if (name := "twist_curvature") in columns and isinstance(layout, RingLayout):
            steps.append(twist(layout, sample, batch.terms.unit, batch.held, values, columns.index(name)))
        if (name := "vortex_density") in columns and isinstance(layout, RingLayout):
            steps.append(vortices(layout, *self._loops, sample.present, batch.held, values, columns.index(name)))
        return steps

    def comparer(self, disorder: Arrays) -> Comparer:
        from mpt.models.vector.overlaps import Comparer

        edges, sites = self.layout.edges, {name: disorder[name] for name in disorder.keys() & {"present"}}
        there = np.broadcast_to(self.hamiltonian(sites).ferromagnet().couplings, len(edges)) != 0
        counts = self.bonds, self.compared.signed, self.system.overlap_bins
        return Comparer(self.layout, self.n, self._wave_rows(self.compared), edges[there], *counts)
