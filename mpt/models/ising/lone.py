"""Metropolis on a graph, one replica at a time, with running local fields. Its cost follows the acceptance.

Vector lanes run across 16 sites. Those of one colour are judged together, and their flips are then added to their
neighbours' fields. Each field is rough, in a unit of its own, so that a large weight coarsens only its two sites.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.random import sfc
from mpt.kernels.step import Step
from mpt.kernels.vector import astype, from_bits, lane_sum, load, multiply_add, rarely, select, splat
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
from mpt.models.ising.running import BLOCK, Running, add_far, add_near, catch_up, running_fields
from mpt.models.spins.network import Couplings, is_down

_U = np.uint64


class _Sites(NamedTuple):
    """By position, in single precision."""

    all_up: Array  # the local field when no neighbour is down
    units: Array  # what each unit of the running field adds to that
    errors: Array  # the most by which the local field from those can be off
    ends_colour: Array  # (block,): a bit for each site that is the last of its colour


class _Held(NamedTuple):
    rows: Words
    streams: Words  # (replica, 4): for the levels
    spare: Words  # (replica, 4): for ties
    random: Words  # room for a sweep's levels
    levels: Array  # the same, 16 bits at a time


class Lone:
    def __init__(self, couplings: Couplings, ends_colour: Array, energies: Floats, rows: Words) -> None:
        """For as many replicas as there are `energies` and `rows`. Their spins are those rows."""
        self._couplings, count, length = couplings, len(rows), 64 * rows.shape[1]
        random = aligned_zeros((length // 4,), _U)
        self._held = _Held(rows, np.zeros((count, 4), _U), np.zeros((count, 4), _U), random, random.view(np.uint16))

        def padded(values: Array) -> Array:
            array = aligned_zeros((length,), values.dtype.type)
            array[: len(values)] = values
            return array

        units, rough = _rounded(couplings)
        self._running = running_fields(couplings, rough, count, later_only=False)
        kept = rough * units[couplings.neighbours]
        # What rounding the weights drops, with room for its own rounding; and then that of single precision.
        errors = single(1.001 * np.bincount(couplings.neighbours, abs(couplings.weights - kept), len(units)))
        errors += sum_error(2, abs(couplings.fields) + 3 * couplings.sum(abs(couplings.weights)))
        errors[units < 1e-36] += np.float32(2.0**-90)  # single precision can't hold such a unit
        ends = np.packbits(padded(ends_colour), bitorder="little").view(np.uint16)[: -(-len(units) // BLOCK)]
        all_up = couplings.fields + np.bincount(couplings.neighbours, kept, len(units))
        self._sites = _Sites(padded(single(all_up)), padded(single(-2 * units)), padded(errors), ends)

        # In whole units, 2E = -Σ s (2h + Σ J s), and Σ J s is Σ J less twice the running field.
        unit, weights, fields = couplings.whole()
        scale = int(np.rint(units[0] / unit)) if rough.dtype == np.int8 and rough.any() else 0
        if scale and (weights == rough * np.int64(scale)).all():  # then the rough fields are exact, times `scale`
            exact, doubled = self._running, 2 * fields + couplings.sum(weights)
        else:  # each bond at one end only, counted twice, and only when the energy is asked for
            exact, scale = running_fields(couplings, weights, count, later_only=True), 2
            doubled = 2 * (fields + couplings.sum_earlier(weights))
        sums = {"running": exact, "scale": -2 * scale, "doubled": padded(doubled), "unit": unit / 2}
        self.measure = Step(_measure, rows=rows, energies=energies, **sums)

    def metropolis(self, rungs: Rungs) -> Step:
        self._sites.errors[self._sites.errors > min(1e30 / rungs.betas.max(), 1e38)] = (
            np.inf
        )  # their costs could overflow
        model = {"running": self._running, "sites": self._sites, "couplings": self._couplings}
        return Step(_sweep, held=self._held, rungs=rungs, **model)

    def stream_states(self, replica: int) -> list[Words]:
        return [self._held.streams[replica], self._held.spare[replica]]


def _rounded(couplings: Couplings) -> tuple[Floats, Array]:
    """A unit for each site's field, and each entry's weight in the unit of its neighbour: 8 bits if they are enough."""
    kind: type
    sizes = abs(couplings.weights)
    least = sizes[sizes > 0].min() if sizes.any() else 1.0
    if sizes.max(initial=0) < 128 * least and (np.rint(sizes / least) * least == sizes).all():
        units, kind = np.full(len(couplings.fields), least), np.int8
    else:
        units, kind = np.full(len(couplings.fields), 1e-300), np.int16
        np.maximum.at(units, couplings.neighbours, sizes / (2**15 - 1))
        units = np.maximum(units, couplings.sum(sizes) / 2**29)  # so that a hub's field fits 32 bits
    return units, np.rint(couplings.weights / units[couplings.neighbours]).astype(kind)


@inline
def _sweep(count: int, held: _Held, running: Running, sites: _Sites, couplings: Couplings, rungs: Rungs) -> None:
    for replica in range(len(rungs.of_replica)):
        row, stream = held.rows[replica], held.streams[replica]
        catch_up(running, replica, row)  # with what other moves have done
        for _ in range(count):
            state = stream[0], stream[1], stream[2], stream[3]
            for word in range(_U(-(-len(couplings.fields) // 4))):
                held.random[word], state = sfc(state)
            stream[0], stream[1], stream[2], stream[3] = state
            _sweep_once(replica, rungs, held, running, sites, couplings)


@inline
def _sweep_once(replica: int, rungs: Rungs, held: _Held, running: Running, sites: _Sites, couplings: Couplings) -> None:
    beta, field = rungs.betas[_U(rungs.of_replica[replica])], rungs.fields[_U(rungs.of_replica[replica])]
    row, fields, factor = held.rows[replica], running.fields[replica], np.float32(2 * beta)
    seen = running.seen[replica, 0]  # the same as the row for sites yet to come, and not just written
    waiting = caught_up = 0  # whether this colour has flips yet, and the word where they begin
    for block in range(len(sites.ends_colour)):
        at, word, shift = block * BLOCK, _U(block >> 2), _U(block & 3) * _U(BLOCK)
        allowed, doubt = allowance(load(held.levels, at, BLOCK), ACCEPTANCE_SCALE)
        doubt = multiply_add(load(sites.errors, at, BLOCK), factor, doubt)
        down = from_bits(np.uint16(seen[word] >> shift))
        if rungs.has_fields:
            allowed, doubt = in_field(allowed, doubt, down, splat(np.float32(2 * beta * field), BLOCK))
        factors = select(down, factor, -factor)
        units = load(sites.units, at, BLOCK) * factors
        allowed = multiply_add(load(sites.all_up, at, BLOCK), factors, allowed)
        left = (1 << min(BLOCK, len(couplings.fields) - at)) - 1
        while True:
            found = judge(multiply_add(astype(load(fields, at, BLOCK), np.float32), units, allowed), doubt)
            # Go on to the end of the first colour that has a flip. Those before it change no field.
            changing = (found[0] | found[1] | (waiting != 0)) & left
            ends = sites.ends_colour[_U(block)] & -(changing & -changing)  # from the first of those on
            judged = left & (ends ^ (ends - 1))  # up to the first end
            flips, doubts = found[0] & judged, found[1] & judged
            while rarely(doubts != 0):
                place = lowest_place(doubts)
                cost = beta * _energy_change(row, couplings, _U(at + place), field)
                accepted = accepts_exactly(held.levels[at + place], cost, ACCEPTANCE_SCALE, held.spare, replica)
                flips, doubts = with_bit(flips, place, accepted), doubts & (doubts - 1)
            row[word] ^= _U(flips) << shift
            waiting |= flips
            if not ends:
                break
            add_near(running, replica, row, caught_up, (block >> 2) + 1)
            waiting, caught_up, left = 0, block >> 2, left & ~judged
        if block & 3 == 3 or block == len(sites.ends_colour) - 1:
            add_far(running, replica, row, block >> 2)


@inline
def _energy_change(row: Words, couplings: Couplings, site: np.uint64, field: float) -> float:
    total = add_exactly((couplings.fields[site], 0.0), field)
    for entry in range(couplings.starts[site], couplings.starts[site + _U(1)]):
        total = add_exactly(total, couplings.weights[entry] * (1 - 2 * is_down(row, couplings.neighbours[entry])))
    return 2 * (1 - 2 * is_down(row, site)) * (total[0] + total[1])


@inline
def _measure(_: int, rows: Words, running: Running, scale: int, doubled: Ints, unit: float, energies: Floats) -> None:
    """Twice the energy is the sum of -s (`scale` times the running field + `doubled`), in this unit."""
    for replica in range(len(rows)):
        row, fields, total = rows[replica], running.fields[replica], splat(np.int64(0), BLOCK)
        catch_up(running, replica, row)
        for at in range(0, len(fields), BLOCK):
            local = astype(load(fields, at, BLOCK), np.int64) * scale + load(doubled, at, BLOCK)
            total += select(from_bits(np.uint16(row[_U(at >> 6)] >> _U(at & 63))), local, 0 - local)
        energies[replica] = lane_sum(total) * unit
