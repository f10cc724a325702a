"""Overlaps of two copies: the matrix q_ab = (1/N) Σ S_a S′_b, whose q² = Σ q_ab² no rotation of a copy changes."""

import math

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Known, Step
from mpt.models.vector.layout import Layout
from mpt.models.vector.observer import moments
from mpt.models.vector.sums import dot


class Comparer:
    def __init__(self, layout: Layout, n: int, waves: Array, edges: Array, bonds: int, signed: bool, bins: int) -> None:
        """`waves` is as an `Observer`'s, with at most one wave. `edges` are the bonds that are there, of `bonds`."""
        self.words, self._n, self._columns = n * layout.length // 2, n, 5 + signed + (len(waves) > 1)
        rows, (values, levels, q) = np.zeros((0, n, layout.length), np.float32), self._room(0)
        edges = np.sort(layout.slot[edges]).astype(np.uint32)
        edges = edges[np.argsort(edges[:, 0], kind="stable")]
        counts, product = (len(layout.order), max(bonds, 1), bins), np.zeros_like(waves[0])
        bound = {"n": Known(n), "waves": waves, "edges": edges, "counts": counts, "signed": signed, "product": product}
        self._step = Step(_compare, first=rows, second=rows, values=values, levels=levels, q=q, **bound)

    def __call__(self, first: Words, second: Words) -> tuple[Floats, Ints, Floats]:
        results, shape = self._room(len(first)), (len(first), self._n, 2 * self.words // self._n)
        self._step.on(first.view(np.float32).reshape(shape), second.view(np.float32).reshape(shape), *results)()
        return results

    def _room(self, pairs: int) -> tuple[Floats, Ints, Floats]:
        return np.empty((pairs, self._columns)), np.empty(pairs, np.int64), np.zeros((pairs, 3, self._n, self._n))


@inline
def _compare(
    _: int,
    first: Array,
    second: Array,
    values: Floats,
    levels: Ints,
    q: Floats,
    n: int,
    waves: Array,
    edges: Array,
    counts: tuple[int, int, int],
    signed: bool,
    product: Array,
) -> None:
    sites, bonds, bins = counts
    for pair in range(len(first)):
        one, other = first[pair], second[pair]
        square = wave = trace = 0.0
        for a in range(n):
            for b in range(n):
                for slot in range(len(product)):
                    product[slot] = one[a, slot] * other[b, slot]
                for part in range(len(waves)):
                    q[pair, part, a, b] = dot(product, waves[part]) / sites
                square += q[pair, 0, a, b] ** 2
                wave += q[pair, 1, a, b] ** 2 + q[pair, 2, a, b] ** 2
            trace += q[pair, 0, a, a]
        links = selves = 0.0
        for edge in range(len(edges)):
            mine, theirs = _bond(one, edges[edge], n), _bond(other, edges[edge], n)
            links, selves = links + mine * theirs, selves + (mine * mine + theirs * theirs)
        values[pair, 0], values[pair, 1] = links / bonds, trace
        values[pair, moments(square, values[pair], 1 + signed)] = wave
        values[pair, -1] = selves / 2 / bonds
        differing = round(sites * (1 - (trace if signed else math.sqrt(square))) / 2)
        levels[pair] = min(max(differing, 0), sites) * bins // (sites + 1)


@inline
def _bond(row: Array, ends: Array, n: int) -> float:
    plane = row[0, ends[0]] * row[0, ends[1]] + row[1, ends[0]] * row[1, ends[1]]
    return plane + row[2, ends[0]] * row[2, ends[1]] if n == 3 else plane
