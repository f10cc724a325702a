"""Metropolis over neighbour lists, with vector lanes across 16 replicas. Its cost does not depend on the acceptance."""

from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Step
from mpt.kernels.vector import (
    Vector,
    astype,
    from_bits,
    lane,
    load,
    multiply_add,
    rarely,
    scratch,
    select,
    splat,
    store,
    to_bits,
)
from mpt.models.ising.kernel import ACCEPTANCE_SCALE, Rungs
from mpt.models.ising.rough import (
    accepts_exactly,
    add_exactly,
    allowance,
    in_field,
    judge,
    lowest_place,
    single,
    sum_error,
    with_bit,
)
from mpt.models.spins.network import Couplings

GROUP = 16  # replicas in a vector
_U, _TWO_GROUPS = np.uint64, 2 * GROUP


class LaneSpins(NamedTuple):
    bits: Array  # (group, position): a bit for each lane
    couplings: Couplings
    streams: Words  # (group, 4, lane): for the levels
    spare: Words  # (replica, 4): for ties


class _Sums(NamedTuple):
    """A local field is its value with all neighbours up, and a change for each that is down."""

    all_up: Array  # (position,)
    changes: Array  # (entry,)


class Lanes:
    def __init__(self, couplings: Couplings, energies: Floats, rows: Words) -> None:
        """For as many replicas as there are `energies` and `rows` to fill."""
        groups = -(-len(rows) // GROUP)
        bits, streams = aligned_zeros((groups, 64 * rows.shape[1]), np.uint16), aligned_zeros((groups, 4, GROUP), _U)
        self.spins = LaneSpins(bits, couplings, streams, np.zeros((groups * GROUP, 4), _U))
        unit, weights, fields = couplings.whole()
        earlier = _Sums(fields + couplings.sum_earlier(weights), -2 * weights)
        results = {"energies": energies, "halves": rows.view(np.uint32)}
        self.measure = Step(_measure, spins=self.spins, earlier=earlier, unit=unit, **results)

    def metropolis(self, rungs: Rungs) -> Step:
        couplings = self.spins.couplings
        rough = _Sums(single(couplings.fields + couplings.sum(couplings.weights)), single(-2 * couplings.weights))
        # A weight counts once in `all_up`, and twice in its change.
        errors = sum_error(np.diff(couplings.starts), abs(couplings.fields) + 3 * couplings.sum(abs(couplings.weights)))
        return Step(_sweep, spins=self.spins, rough=rough, errors=errors, rungs=rungs)

    def stream_states(self, replica: int) -> list[Words]:
        return [self.spins.streams[replica // GROUP, :, replica % GROUP], self.spins.spare[replica]]


@inline
def _add_down(sums: _Sums, bits: Array, couplings: Couplings, site: int, last: int) -> Vector:
    """The local field in each lane, from the site's entries up to `last`."""
    fields = splat(sums.all_up[site], GROUP)
    for entry in range(couplings.starts[site], last):
        fields += select(from_bits(bits[couplings.neighbours[entry]]), splat(sums.changes[entry], GROUP), -0.0)
    return fields


@inline
def energy_change(bits: Array, couplings: Couplings, site: Any, member: Any, field: float) -> float:
    """What a flip costs in one lane, with this field on top, exactly."""
    total = add_exactly((couplings.fields[site], 0.0), field)
    for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
        total = add_exactly(total, couplings.weights[entry] * spin(bits, couplings.neighbours[entry], member))
    return 2 * spin(bits, site, member) * (total[0] + total[1])


@inline
def spin(bits: Array, site: Any, member: Any) -> int:
    return int(1 - 2 * np.int64(_U(bits[site]) >> _U(member) & _U(1)))


@inline
def _sweep(count: int, spins: LaneSpins, rough: _Sums, errors: Array, rungs: Rungs) -> None:
    couplings, slots, replicas = spins.couplings, scratch(np.float32, _TWO_GROUPS), len(rungs.of_replica)
    for group in range(len(spins.bits)):
        bits, first = spins.bits[group], group * GROUP
        used = (1 << min(GROUP, replicas - first)) - 1
        for member in range(GROUP):
            rung = rungs.of_replica[min(first + member, replicas - 1)]
            slots[member], slots[GROUP + member] = 2 * rungs.betas[rung], 2 * rungs.betas[rung] * rungs.fields[rung]
        factors, state = load(slots, 0, GROUP), load_state(spins.streams[group], 0, GROUP)
        random = state[0]
        for _ in range(count):
            for site in range(_U(len(couplings.later))):
                if site & _U(3) == 0:
                    random, state = sfc(state)
                levels = astype(random, np.int32) & 0xFFFF
                random >>= 16
                fields = _add_down(rough, bits, couplings, site, couplings.starts[site + _U(1)])
                allowed, doubt = allowance(levels, ACCEPTANCE_SCALE)
                if rungs.has_fields:
                    allowed, doubt = in_field(allowed, doubt, from_bits(bits[site]), load(slots, GROUP, GROUP))
                room = multiply_add(fields, select(from_bits(bits[site]), factors, 0 - factors), allowed)
                found = judge(room, multiply_add(factors, errors[site], doubt))
                flips, doubts = found[0], found[1] & used
                while rarely(doubts != 0):
                    member = lowest_place(doubts)
                    rung = rungs.of_replica[first + member]
                    cost = rungs.betas[rung] * energy_change(bits, couplings, site, member, rungs.fields[rung])
                    accepted = accepts_exactly(
                        lane(levels, member), cost, ACCEPTANCE_SCALE, spins.spare, first + member
                    )
                    flips, doubts = with_bit(flips, member, accepted), doubts & (doubts - 1)
                bits[site] ^= flips
        store_state(spins.streams[group], 0, state)


@inline
def _measure(everything: int, spins: LaneSpins, earlier: _Sums, unit: float, energies: Floats, halves: Array) -> None:
    couplings = spins.couplings
    for group in range(len(spins.bits)):
        bits, energy = spins.bits[group], splat(np.int64(0), GROUP)
        for site in range(_U(len(couplings.later))):
            fields = _add_down(earlier, bits, couplings, site, couplings.later[site])
            energy += select(from_bits(bits[site]), fields, 0 - fields)
        for member in range(min(GROUP, len(energies) - group * GROUP)):
            energies[group * GROUP + member] = lane(energy, member) * unit
            if everything:
                copy(spins.bits, group * GROUP + member, halves[group * GROUP + member], 0, True)


@inline
def copy(all_bits: Array, replica: int, halves: Array, first: int, outward: bool) -> None:
    """A replica's spins, to or from the row that begins at `halves[first]`, 32 bits at a time."""
    bits, bit = all_bits[replica // GROUP], 1 << replica % GROUP
    for part in range(len(bits) // 32):
        lanes, at = load(bits, 32 * part, 32), _U(first + part)
        if outward:
            halves[at] = to_bits((lanes & bit) != 0)
        else:
            store(bits, 32 * part, select(from_bits(halves[at]), lanes | bit, lanes & ~bit))
