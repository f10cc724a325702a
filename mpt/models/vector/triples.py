"""Spins in compiled code: triples of SIMD vectors, with a site in each lane.

`n` is the number of components, and is known when compiling. With two, the third of a triple is never used.
"""

from typing import Any

from mpt.kernels.arrays import Array
from mpt.kernels.cache import inline
from mpt.kernels.vector import Vector, fused, load, select, store

Triple = tuple[Vector, Vector, Vector]
Lanes = tuple[int, ...]  # as a tuple, its length is known when compiling


@inline
def load_triple(array: Array, at: int, lanes: Lanes, n: int) -> Triple:
    """From an array (component, site)."""
    row = array.shape[1]
    x = load(array, at, lanes)
    return x, load(array, at + row, lanes), load(array, at + 2 * row, lanes) if n == 3 else x


@inline
def store_triple(array: Array, at: int, values: Triple, n: int) -> None:
    store(array, at, values[0])
    store(array, at + array.shape[1], values[1])
    if n == 3:
        store(array, at + 2 * array.shape[1], values[2])


@inline
def plus(a: Triple, b: Triple) -> Triple:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled_onto(factor: Vector, a: Triple, b: Triple) -> Triple:
    """factor × a + b."""
    return fused(factor, a[0], b[0]), fused(factor, a[1], b[1]), fused(factor, a[2], b[2])


@inline
def dot_onto(a: Any, b: Triple, start: Any, n: int) -> Vector:
    """a·b + start."""
    plane = fused(a[1], b[1], fused(a[0], b[0], start))
    return fused(a[2], b[2], plane) if n == 3 else plane


@inline
def square(a: Triple, n: int) -> Vector:
    return dot_onto(a, a, -0.0, n)  # adding -0.0 changes nothing, and so costs nothing


@inline
def cross(w: Triple, a: Triple) -> Triple:
    return (
        fused(w[1], a[2], w[2] * a[1] * -1.0),
        fused(w[2], a[0], w[0] * a[2] * -1.0),
        fused(w[0], a[1], w[1] * a[0] * -1.0),
    )


@inline
def chosen(condition: Vector, a: Triple, b: Triple) -> Triple:
    return select(condition, a[0], b[0]), select(condition, a[1], b[1]), select(condition, a[2], b[2])
