"""Spins on a lattice, packed a bit each as `packing.py` lays them out. `uniform.py` and `weighted.py` move them."""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import Vector, funnel, load, splat, store, view
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.packing import LANES, MARGIN, MASK, SHIFT, SOURCE, Packing, Terms

_U = np.uint64
_HALF_WORDS = 2 * REGISTER_WORDS


class PackedSpins(NamedTuple):
    words: Words  # (group, lane): word w of the group's replica r is lane (MARGIN + w) * group + r
    span: int
    group: int
    lanes: Known  # that a span of the whole group fills
    terms: Terms


class PackedKernel(Kernel):
    def __init__(self, packing: Packing, terms: Terms, count: int) -> None:
        self.packing, self.words, self.position = packing, packing.words, packing.position
        words = aligned_zeros((-(-count // packing.group), (self.words + 2 * MARGIN) * packing.group), _U)
        self.spins = PackedSpins(words, packing.span, packing.group, Known(packing.span * packing.group), terms)
        self.energies, self.rows = np.zeros(count), aligned_zeros((count, self.words), _U)

    def copier(self, rows: Words, first: int, stride: int, outward: bool) -> Step:
        flat = rows.reshape(-1)
        return Step(_copy, spins=self.spins, length=self.words, rows=flat, first=first, stride=stride, outward=outward)


@inline
def first_lane(spins: PackedSpins, span: int) -> int:
    return int(MARGIN * spins.group + np.int64(span) * spins.lanes)


@inline
def opposing(spins: PackedSpins, words: Words, term: int, lane: int, reference: Vector) -> Vector:
    """The sites whose neighbour through this term differs from `reference`, in a register's lanes from `lane` on."""
    row = spins.terms.table[_U(term)]
    source = np.int64(row[SOURCE]) + lane
    low, high = load(words, source, REGISTER_WORDS), load(words, source + spins.group, REGISTER_WORDS)
    shift = view(splat(row[SHIFT], _HALF_WORDS), np.uint64)  # broadcast as loaded; only its low bits count
    return (funnel(high, low, shift) ^ reference) & load(spins.terms.masks, np.int64(row[MASK]) + lane, REGISTER_WORDS)


@inline
def fill_rows(spins: PackedSpins, rows: Words) -> None:
    for replica in range(len(rows)):
        _copy(replica, spins, rows.shape[1], rows, 0, rows.shape[1], True)


@inline
def _copy(replica: int, spins: PackedSpins, length: int, rows: Words, first: int, stride: int, outward: bool) -> None:
    words, member = spins.words[replica * spins.span // spins.lanes], replica & (spins.group - 1)
    if outward and spins.span == LANES:
        for word in range(0, length, LANES):
            store(rows, first + replica * stride + word, load(words, MARGIN + word, LANES))
        return
    word = 0
    while word < length:
        inside, outside = (MARGIN + word) * spins.group + member, first + replica * stride + word
        if outward:
            store(rows, outside, load(words, inside, 1))
        else:
            store(words, inside, load(rows, outside, 1))
        word += 1
