"""One Metropolis move at a random site of each replica, as the protocol of Sabo et al. makes them.

Sites come in random order here, so the acceptance is the textbook's, unscaled.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Step
from mpt.kernels.vector import astype, load, rarely, store
from mpt.models.base import Replicas
from mpt.models.ising.lanes import GROUP, LaneSpins, energy_change, spin
from mpt.models.ising.rough import accepts_exactly, allowance, sum_error

_U = np.uint64


class _Drawn(NamedTuple):
    """For each replica."""

    sites: Words
    levels: Words
    allowed: Array
    doubts: Array


def single_site_move(spins: LaneSpins, replicas: Replicas) -> Step:
    couplings = spins.couplings
    errors = sum_error(np.diff(couplings.starts), abs(couplings.fields) + couplings.sum(abs(couplings.weights)))
    error = float(errors.max()) * 2.0**-28 * replicas.betas.max()  # these sums are in double precision
    drawn = _Drawn(*(aligned_zeros((len(spins.spare),), kind) for kind in (_U, _U, np.float32, np.float32)))
    ladder = {"betas": replicas.betas, "rungs": replicas.rungs}
    return Step(_move, spins=spins, drawn=drawn, error=error, values=replicas.values, **ladder)


@inline
def _move(
    skipped: int, spins: LaneSpins, drawn: _Drawn, error: float, betas: Floats, rungs: Ints, values: Floats
) -> None:
    couplings = spins.couplings
    for group in range(len(spins.bits)):
        random, state = sfc(load_state(spins.streams[group], 0, GROUP))
        store_state(spins.streams[group], 0, state)
        store(drawn.sites, group * GROUP, (random & (2**32 - 1)) * len(couplings.later) >> 32)
        store(drawn.levels, group * GROUP, random >> 48)
        allowed, doubt = allowance(astype(load(drawn.levels, group * GROUP, GROUP), np.int32), 1.0)
        store(drawn.allowed, group * GROUP, allowed)
        store(drawn.doubts, group * GROUP, doubt + error)
    for replica in range(_U(len(rungs))):
        bits, member, site = spins.bits[replica >> _U(4)], replica & _U(15), drawn.sites[replica]
        field, beta = couplings.fields[site], betas[_U(rungs[replica])]
        for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
            field += couplings.weights[entry] * spin(bits, couplings.neighbours[entry], member)
        change, moving = 2 * spin(bits, site, member) * field, _U(rungs[replica] - skipped) > _U(1)
        room = drawn.allowed[replica] - beta * change
        flip = moving & (room > 0)
        if rarely(abs(room) <= drawn.doubts[replica]) and moving:
            cost = beta * energy_change(bits, couplings, site, member, 0.0)
            flip = accepts_exactly(drawn.levels[replica], cost, 1.0, spins.spare, replica)
        bits[site] ^= _U(flip) << member
        values[replica, 0] += flip * change
