"""Whole Ising runs of many replicas on one core beside the fastest peer for the same job, worst first.

Rates are attempted spin updates a nanosecond, without start-up.
"""

import numpy as np

from benchmarks import rates
from benchmarks.rates import COLUMNS, built, compared, fresh
from benchmarks.timing import sweep_rates, timed
from mpt import cei_ladder
from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Step
from mpt.kernels.vector import store
from mpt.models.ising import exact

HEADERS = COLUMNS
PAPER_LADDER = cei_ladder(exact.square((20, 20), 1.0).heat_capacity, t_min=0.1, t_max=10, count=21)
GLASS_LADDER = np.geomspace(0.8, 2.0, 16)
_DRAWS_PER_VECTOR = 9  # in the bit-packed kernel, for 512 spins
_STREAMS = 2 * REGISTER_WORDS


def lattice(name, size, target=5, run=None, **model):
    """`target` is with AVX-512, and half without."""
    shown, table = rates.lattice(name, size, **model)
    spec, run = built(table).spec, run or {}
    ladder = GLASS_LADDER if spec.disordered else PAPER_LADDER * spec.geometry.degree / 4
    if spec.geometry.sites > 10**7:
        ladder = ladder[10:11]  # with all 21, the peers would take an hour
    shown += "".join(f", {key} = {value}" for key, value in run.items())
    return shown, table, [ladder], target and target * REGISTER_WORDS / 8, run


def graph(sites, degree, target=10 * REGISTER_WORDS / 8):
    return *rates.graph(sites, degree), [np.linspace(0.3, 1.1, 16) * np.sqrt(degree)], target, {}


def square(size):
    if size % 2 or size < 16:
        return lattice("square", size)
    return lattice("square", size, {64: 50, 256: 100, 1024: 100}.get(size, 50 if size >= 128 else 20))


def cases():
    two = {"copies": 2}
    return [
        *map(square, [4, 5, 9, 16, 18, 20, 21, 34, 64, 128, 129, 130, 256, 1000, 1024, 4096]),
        *map(square, [2 * fresh(8, 64), 2 * fresh(64, 400), 2 * fresh(3, 200) + 1]),
        *(lattice("cubic", size, 30) for size in (8, 10, 16, 64, 2 * fresh(4, 24))),
        *(lattice("cubic", size) for size in (4, 7, 2 * fresh(2, 20) + 1)),
        *(lattice("chain", size) for size in (16, 1001)),
        *(lattice("triangular", size) for size in (6, 64, fresh(5, 200))),
        *(lattice("honeycomb", size) for size in (4, 2 * fresh(3, 100))),
        lattice("hypercubic", [6, 6, 6, 6]),
        lattice("square", [fresh(5, 100), fresh(5, 100)]),
        lattice("square", 64, field=0.3),
        lattice("cubic", 9, field=0.3),
        lattice("square", 64, coupling=-1.0),
        lattice("triangular", 30, coupling=-1.0),
        lattice("cubic", 4, run=two, coupling="bimodal"),
        lattice("cubic", 8, 50, two, coupling="bimodal"),
        lattice("cubic", 16, 100, two, coupling="bimodal"),
        lattice("cubic", 10, 20, two, coupling="gaussian"),
        lattice("square", fresh(8, 100), run=two, coupling="gaussian"),
        graph(800, 4),
        graph(fresh(2000, 20_000), 6),
        graph(800, 48, None),
        *(graph(sites, sites - 1, 8) for sites in (1000, 2000)),
        *(lattice("square", size, None, {"sweeps_per_round": 1}) for size in (20, 256)),
        *(lattice("square", size, None, {"method": "simulated-tempering"}) for size in (20, 256)),
    ]


@inline
def _draw(count, streams, sink):
    state = load_state(streams, 0, _STREAMS)
    total = state[0]
    for _ in range(count):
        bits, state = sfc(state)
        total ^= bits
    store(sink, 0, total)
    store_state(streams, 0, state)


def generator_rate():
    """The updates a nanosecond that the bit-packed kernel would make if it did nothing but draw."""
    streams = np.random.SeedSequence(1).generate_state(4 * _STREAMS, np.uint64).reshape(4, _STREAMS)
    step = Step(_draw, streams=streams, sink=np.zeros(_STREAMS, np.uint64))
    return sweep_rates(timed(step))[0] * _STREAMS * 64 / _DRAWS_PER_VECTOR / 1e9


def rows(only=""):
    found = sorted((compared(*case, **run) for *case, run in cases() if only in case[0]), key=lambda row: row[4])
    return [*found, ("ceiling: the random numbers alone", generator_rate(), *[None] * 4)]
