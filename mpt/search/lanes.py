"""Thirty-two anneals at once, one in each lane of a vector of integers.

The move is Metropolis's, on weights rounded to the narrowest integers that will do. Its thresholds, -T ln u, come from
a short table that sites and lanes read at random places. That would bias a sample, but does a search no harm.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Ints, aligned_zeros
from mpt.kernels.cache import inline, jit
from mpt.kernels.step import Known, Step
from mpt.kernels.vector import astype, from_bits, load, scratch, select, splat, store, to_bits
from mpt.models.spins.network import colour
from mpt.search.terms import Spins, Terms

LANES = 32
LIMITS: dict[Any, int] = {np.int8: 2**7 - 1, np.int16: 2**15 - 1, np.int32: 2**30, np.int64: 2**52}  # of a local field
MOST_SWEEPS = 4096  # in one call

_GROUP = 4  # neighbours summed in one turn of the loop
_POOL_BITS, _TABLE_BITS = 14, 9
_TABLE = 2**_TABLE_BITS + LANES
_U = np.uint64


class _Rows(NamedTuple):
    """In the order of a sweep. A lane holds 0 for a spin of +1, and all ones for -1."""

    sites: Array
    ends: Array  # of each site's entries, which are filled up to whole groups with a site that is always up
    places: Array  # (entry,): where the neighbour's lanes start
    changes: Array  # (entry,): -2 w, which the field gains if that neighbour is down. It may wrap round; no sum does.
    fields: Array  # with all neighbours up
    alike: Known  # whether all weights are equal, so that it is enough to count the neighbours that are down
    step: Any  # and then 2 w


@cache
def _exponentials() -> Array:
    """Evenly spaced quantiles of -ln u, shuffled."""
    count = 2**_POOL_BITS + _TABLE
    return -np.log((np.random.default_rng(0).permutation(count) + 0.5) / count).astype(np.float32)


@inline
def _next(word: Any) -> Any:
    """Knuth's linear congruential generator. Only its top bits are used."""
    return word * _U(6364136223846793005) + _U(1442695040888963407)


@inline
def _sweep(spins: Array, rows: _Rows, thresholds: Array, word: Any) -> Any:
    entry, up = _U(0), splat(spins.dtype.type(0), LANES)
    for row in range(len(rows.sites)):
        total = up
        while entry < rows.ends[row]:
            for _ in range(_GROUP):
                down = load(spins, rows.places[entry], LANES)
                total += down if rows.alike else down & rows.changes[entry]
                entry += _U(1)
        field = rows.fields[row] + (total * rows.step if rows.alike else total)
        place, word = rows.sites[row] * LANES, _next(word)
        down = load(spins, place, LANES)
        half_cost = down - (field ^ down)  # -s × field
        stays = half_cost > load(thresholds, word >> _U(64 - _TABLE_BITS), LANES)
        store(spins, place, select(stays, down, ~down))
    return word


@inline
def _anneal(
    sweeps: int, states: Array, spins: Array, rows: _Rows, scales: Array, pool: Array, limit: Any, stream: Array
) -> None:
    thresholds, word = scratch(spins.dtype.type, _TABLE), stream[0]
    up = splat(spins.dtype.type(0), LANES)
    for site in range(len(states)):
        store(spins, site * LANES, select(from_bits(states[site]), ~up, up))
    for sweep in range(sweeps):
        word = _next(word)
        for place in range(0, _TABLE, LANES):
            drawn = load(pool, np.int64(word >> _U(64 - _POOL_BITS)) + place, LANES) * scales[sweep]
            store(thresholds, place, astype(select(drawn < limit, drawn, limit), spins.dtype))
        word = _sweep(spins, rows, thresholds, word)
    for site in range(len(states)):
        states[site] = to_bits(load(spins, site * LANES, LANES) < 0)
    stream[0] = word


@jit
def _lay_out(terms: Terms, order: Array, ends: Array, places: Array, weights: Floats) -> None:
    for row, site in enumerate(order):
        place = np.int64(ends[row]) - np.int64(terms.starts[site + 1])
        for entry in range(terms.starts[site], terms.starts[site + 1]):
            places[place + entry], weights[place + entry] = terms.neighbours[entry] * LANES, terms.weights[entry]


@jit
def _round(ends: Array, weights: Floats, fields: Floats, unit: float, changes: Ints, all_up: Ints) -> tuple[int, float]:
    """Returns the largest local field, in units, and the root mean square error of one."""
    entry, largest, squares, scale = _U(0), 0.0, 0.0, 1 / unit
    for row in range(len(ends)):
        total = np.rint(fields[row] * scale)
        reach, error = abs(total), (total - fields[row] * scale) ** 2
        while entry < ends[row]:
            whole = np.rint(weights[entry] * scale)
            total, reach, error = total + whole, reach + abs(whole), error + (whole - weights[entry] * scale) ** 2
            changes[entry] = -2 * whole
            entry += _U(1)
        all_up[row], largest, squares = total, max(largest, reach), squares + error
    return int(largest), unit * math.sqrt(squares / len(ends))


@jit
def _energies(terms: Terms, states: Array, energies: Floats) -> None:
    """From the weights as they were before rounding."""
    turned, all_up = splat(0.0, LANES), terms.constant
    for edge, bond in enumerate(terms.bonds):
        turned += select(from_bits(np.uint32(states[terms.edges[edge, 0]] ^ states[terms.edges[edge, 1]])), bond, 0.0)
        all_up += bond
    for site, field in enumerate(terms.fields):
        turned += select(from_bits(states[site]), field, 0.0)
        all_up += field
    store(energies, 0, all_up - 2.0 * turned)


class Lanes:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        groups = -(-np.diff(terms.starts).astype(np.int64) // _GROUP)
        # Equal lengths in a row make the loop predictable, and within a colour no site waits for the one before.
        colours = colour(terms.starts.astype(np.int64), terms.neighbours.view(np.int32))
        self._order = np.lexsort((colours, groups)).astype(np.uint32)
        self._ends = (_GROUP * groups[self._order].cumsum()).astype(np.uint32)
        self._places, self._weights = np.full(self._ends[-1], terms.sites * LANES, np.uint32), np.zeros(self._ends[-1])
        _lay_out(terms, self._order, self._ends, self._places, self._weights)
        sizes, largest = abs(np.append(terms.bonds, terms.fields)), terms.reach.max()
        self.finest = float(sizes[sizes > largest * 2.0**-60].min(initial=largest)) or 1.0
        self._alike = len(terms.weights) > 0 and terms.weights.min() == terms.weights.max()
        self.states = np.zeros(terms.sites, np.uint32)  # a bit for each lane, set where the spin is down
        self._scales, self._stream = np.zeros(MOST_SWEEPS, np.float32), np.zeros(1, np.uint64)
        self._wider, self._error = list(LIMITS), math.inf
        if largest > 1.001 * LIMITS[np.int8] * self.finest:
            self._wider.remove(np.int8)

    def resolve(self, error: float) -> None:
        """Widen the lanes, if need be, until rounding moves a local field by no more than this."""
        while self._error > error and self._wider:
            self.use(self._wider.pop(0))

    def use(self, dtype: Any) -> None:
        terms, limit = self._terms, LIMITS[dtype]
        # The finest weight times a power of two, so that small whole multiples of it stay exact.
        self._unit = self.finest * 2.0 ** math.floor(math.log2(max(terms.reach.max() / self.finest, 1) / limit) + 0.99)
        changes, all_up = np.empty(len(self._weights), np.int64), np.empty(terms.sites, np.int64)
        while True:
            fields = terms.fields[self._order]
            largest, self._error = _round(self._ends, self._weights, fields, self._unit, changes, all_up)
            if largest <= limit:
                break
            self._unit *= 2
        alike, step = Known(self._alike and limit < 2**16), (-changes.sum() // max(len(terms.weights), 1)).astype(dtype)
        self._anneal = Step(
            _anneal,
            states=self.states,
            spins=aligned_zeros(((terms.sites + 1) * LANES,), dtype),
            rows=_Rows(self._order, self._ends, self._places, changes.astype(dtype), all_up.astype(dtype), alike, step),
            scales=self._scales,
            pool=_exponentials(),
            limit=np.float32(limit),
            stream=self._stream,
        )
        # Roughly, in nanoseconds. Work is shared out by such counts, and never by the clock, so that a seed repeats.
        self.sweep_cost = 100 + (len(self._weights) + _GROUP * terms.sites) * 0.3 * np.dtype(dtype).itemsize

    def scramble(self, random: np.random.Generator) -> None:
        self.states[:] = random.integers(2**LANES, size=len(self.states), dtype=np.uint32)
        self._stream[0] = random.bit_generator.random_raw()

    def sweep(self, temperatures: Floats) -> None:
        """Once at each."""
        self._scales[: len(temperatures)] = np.minimum(temperatures / (2 * self._unit), 2.0**70)
        self._anneal(len(temperatures))

    def energies(self) -> Floats:
        energies = np.empty(LANES)
        _energies(self._terms, self.states, energies)
        return energies

    def spins(self, lane: int) -> Spins:
        return 1 - 2 * (self.states >> int(lane) & 1).astype(np.int8)
