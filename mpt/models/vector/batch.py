"""A rank's replicas of vector spins."""

import math

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.step import Known, Step
from mpt.models.base import LOCAL, Arrays, Batch, Replicas
from mpt.models.vector.layout import Layout
from mpt.models.vector.moves import Terms, metropolis
from mpt.models.vector.observer import Observer, measure
from mpt.models.vector.sample import Sample

COLDEST = 1e-5  # of the largest local field; below it, single precision would show in the heat capacity


def terms_of(layout: Layout, sample: Sample, n: int, by_rung: Floats) -> Terms:
    """In the unit of the largest term, so that single precision holds equal couplings exactly.

    `by_rung` has the field that each rung adds.
    """
    unit = max(abs(sample.couplings).max(initial=0), abs(sample.fields).max(), abs(sample.anisotropy))
    unit = unit or abs(by_rung).max() or 1.0
    bonds, has_fields = layout.bonds(sample.couplings / unit, sample.matrices), bool(sample.fields.any())
    fields = np.broadcast_to(sample.fields.T / unit, (n, len(layout.order)))
    on_site = layout.by_slot(fields) if has_fields else np.zeros((n, 0), np.float32), Known(has_fields)
    anisotropy = float(sample.anisotropy / unit), Known(sample.anisotropy != 0)
    uniform = np.pad(by_rung / unit, ((0, 0), (0, 3 - n))).astype(np.float32), Known(by_rung.any())
    return Terms(
        Known(n), layout.segments, bonds, *on_site, *uniform, *anisotropy, sample.present is not None, float(unit)
    )


def refuse_too_cold(sample: Sample, edges: Array, temperature: float, field: float) -> None:
    bonds = np.repeat(abs(sample.by_bond(len(edges))), 2)
    largest = np.bincount(edges.ravel(), bonds).max(initial=0) + abs(sample.fields).max() + 2 * abs(sample.anisotropy)
    largest += field
    if temperature < COLDEST * largest:
        least = 10 ** math.ceil(math.log10(COLDEST * largest))
        raise InputError(
            f"T = {temperature:.4g} is too cold for vector spins, which are held to seven digits. The limit is "
            f"{COLDEST:g} of the largest sum of couplings and fields at a site, so T = {least:g} will do"
        )


class VectorBatch(Batch):
    def __init__(self, layout: Layout, terms: Terms, replicas: Replicas, shape: tuple[int, ...]) -> None:
        """It has only the local move until more are added to `moves`, and can't measure before `observe`."""
        count, n = len(replicas.seeds), terms.n
        self.layout, self.terms, self.replicas, self._shape = layout, terms, replicas, (*shape, n)
        self.held = aligned_zeros((count, n, len(layout.site_at)), np.float32)  # (replica, component, position)
        self.by_slot = aligned_zeros((count, n, layout.length), np.float32)  # as last measured
        self.rows = self.by_slot.reshape(count, n * layout.length).view(np.uint64)
        self._kept = np.zeros(self.held.shape[1:], np.float32)
        self.keep = Step(_keep, spins=self.held.reshape(count, self._kept.size), kept=self._kept.reshape(-1))
        self.moves = {LOCAL: metropolis(terms, self.held, replicas)}

    def observe(self, sample: Sample, observer: Observer, extras: list[Step]) -> None:
        segments, entries, factor = self.layout.once()
        once = segments, self.layout.bonds(factor * sample.couplings / self.terms.unit, sample.matrices, entries)
        arrays = {"spins": self.held, "rows": self.by_slot, "once": once}
        results = {"values": self.replicas.values, "shared": self.rows.shape[1] * self.replicas.compared}
        self.measure = Step(measure, terms=self.terms, observer=observer, extras=extras, **arrays, **results)

    def configuration(self, replica: int) -> Arrays:
        return self._in_order(self.held[replica])

    def kept(self) -> Arrays:
        return self._in_order(self._kept)

    def _in_order(self, spins: Array) -> Arrays:
        return {"spins": np.ascontiguousarray(spins.T[self.layout.position]).reshape(self._shape)}

    def unpack(self, replica: int, packed: Arrays) -> None:
        self.held[replica] = packed["spins"].reshape(-1, self.terms.n)[self.layout.site_at].T

    def spins(self, rows: Words) -> Array:
        return rows.view(np.float32).reshape(len(rows), self.terms.n, -1).take(self.layout.slot, 2)


@inline
def _keep(replica: int, spins: Array, kept: Array) -> None:
    own = spins[replica]
    for index in range(len(kept)):
        kept[index] = own[index]
