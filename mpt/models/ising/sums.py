"""Sums over the spins in rows of bits, for any kernel: the magnetisation, the staggered sum and a plane wave."""

from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Words
from mpt.kernels.cache import inline
from mpt.kernels.vector import from_bits, lane_sum, load, popcount, select, splat
from mpt.lattices.lattice import Lattice
from mpt.models.ising.kernel import Kernel
from mpt.models.ising.observables import Observed


class Weights(NamedTuple):
    """What each bit of a row counts for. Words that see the same wave share a pattern."""

    sites: int
    stagger: Words
    pattern: Array  # (word,)
    values: Array  # (pattern, cosine or sine, bit)


def weights_for(kernel: Kernel, lattice: Lattice | None, observed: Observed) -> Weights:
    stagger = (
        kernel.to_row(lattice.sublattice()) if lattice and observed.staggered else np.zeros(kernel.words, np.uint64)
    )
    if not (lattice and observed.waves):
        return Weights(len(kernel.position), stagger, np.zeros(0, np.uint32), np.zeros((0, 2, 64), np.int32))
    table = np.vstack([lattice.wave(), [0, 0]]).astype(np.int32)
    planes = np.full((kernel.words, 64), -1, np.int32)
    planes.ravel()[kernel.position.reshape(lattice.lengths[0], -1, lattice.basis)] = lattice.planes()
    seen: dict[bytes, int] = {}
    pattern = np.fromiter((seen.setdefault(row.tobytes(), len(seen)) for row in planes), np.uint32, len(planes))
    values = np.ascontiguousarray(table[planes[np.unique(pattern, return_index=True)[1]]].transpose(0, 2, 1))
    return Weights(lattice.sites, stagger, pattern, values)


@inline
def add_up(row: Words, weights: Weights) -> Any:
    """The plain sum, the staggered sum, and the latter's Fourier components times `WAVE_SCALE`."""
    down = disordered = cosine = sine = np.int64(0)
    for word in range(len(weights.stagger)):
        down += np.int64(popcount(row[word]))
        disordered += np.int64(popcount(row[word] ^ weights.stagger[word]))
    # Sixteen words at a time cannot overflow 32 bits.
    for start in range(0, len(weights.pattern), 16):
        cosines = sines = splat(np.int32(0), 16)
        for word in range(start, min(start + 16, len(weights.pattern))):
            bits = row[word] ^ weights.stagger[word]
            for part in range(4):
                set_, at = from_bits(np.uint16(bits >> np.uint64(16 * part))), 128 * weights.pattern[word] + 16 * part
                cosines = select(set_, cosines + load(weights.values, at, 16), cosines)
                sines = select(set_, sines + load(weights.values, at + 64, 16), sines)
        cosine, sine = cosine + lane_sum(cosines), sine + lane_sum(sines)
    return weights.sites - 2 * down, weights.sites - 2 * disordered, -2 * cosine, -2 * sine
