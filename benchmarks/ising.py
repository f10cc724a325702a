"""Whole Ising runs on one core beside the fastest peer for the same job, worst first.

Rates are attempted spin updates a nanosecond, without start-up. "Kernel" is the sweeps alone.
"""

import random
from typing import NamedTuple

import numpy as np
from llvmlite import binding
from scipy import sparse

from benchmarks.peers import PEERS
from benchmarks.timing import sampling_seconds, sweep_rates, timed
from mpt import cei_ladder
from mpt.kernels.cache import inline
from mpt.kernels.random import load_state, sfc, store_state
from mpt.kernels.step import Step
from mpt.kernels.vector import store
from mpt.models.ising import exact
from mpt.models.ising.spec import IsingSpec

HEADERS = ("case", "kernel", "whole run", "peer", "its rate", "ratio", "target")
PAPER_LADDER = cei_ladder(exact.square((20, 20), 1.0).heat_capacity, t_min=0.1, t_max=10, count=21)
GLASS_LADDER = np.geomspace(0.8, 2.0, 16)
_DRAWS_PER_VECTOR = 9  # in the packed kernel, for 512 spins


class Case(NamedTuple):
    name: str
    model: dict
    target: float | None  # with AVX-512; half without
    run: dict = {}  # noqa: RUF012


def lattice(name, size, target=5, run=None, **model):
    shown = "×".join(map(str, size)) if isinstance(size, list) else size
    settings = ", ".join(f"{key} = {value}" for key, value in (model | (run or {})).items())
    return Case(f"{name} {shown}, {settings}".strip(", "), {"lattice": name, "size": size} | model, target, run or {})


def graph(sites, degree):
    generator = np.random.default_rng(sites)
    matrix = sparse.random_array((sites, sites), density=degree / sites, rng=generator, data_sampler=generator.normal)
    return Case(f"graph, {sites} sites of mean degree {degree}", {"graph": sparse.triu(matrix, 1), "sign": 1}, 10)


def square(size):
    if size % 2 or size < 16:
        return lattice("square", size)
    return lattice("square", size, {64: 50, 256: 100, 1024: 100}.get(size, 50 if size >= 128 else 20))


def cases():
    def fresh(low, high):
        return round(low * (high / low) ** random.random())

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
        *(lattice("square", size, None, {"sweeps_per_round": 1}) for size in (20, 256)),
        *(lattice("square", size, None, {"method": "simulated-tempering"}) for size in (20, 256)),
    ]


def kernel_timer(model, temperatures, copies):
    count = len(temperatures) * copies
    seeds, rungs = np.random.SeedSequence(1).spawn(count), np.arange(count) % len(temperatures)
    batch = model.batch(model.replicas(seeds, model.disorder(0), temperatures, rungs))
    return timed(batch.local)


def row(case):
    spec = IsingSpec(**case.model).resolved(1)
    model, copies, length = spec.build(), case.run.get("copies", 1), case.run.get("sweeps_per_round", 10)
    temperatures = GLASS_LADDER if spec.disordered or not spec.lattice else PAPER_LADDER * spec.geometry.degree / 4
    if model.system.sites > 10**7:
        temperatures = temperatures[10:11]  # with all 21, the peers would take an hour
    values = {"seed": 1, "model": case.model, "ladder": {"temperatures": temperatures}, "run": case.run}
    peers = {name: run for name, make in PEERS.items() if (run := make(spec, temperatures, length, copies))}
    rates = sweep_rates(
        kernel_timer(model, temperatures, copies),
        lambda sweeps: sampling_seconds(values, sweeps=sweeps, warmup=0),
        *map(timed, peers.values()),
    )
    kernel, ours, *theirs = rates * model.system.sites * len(temperatures) * copies / 1e9
    best, peer = max(zip(theirs, peers, strict=True))
    wide = binding.get_host_cpu_features().get("avx512f")
    return case.name, kernel, ours, peer, best, ours / best, case.target and case.target / (1 if wide else 2)


@inline
def _draw(count, streams, sink):
    state = load_state(streams, 0, 32)
    total = state[0]
    for _ in range(count):
        bits, state = sfc(state)
        total ^= bits
    store(sink, 0, total)
    store_state(streams, 0, state)


def generator_rate():
    """The updates a nanosecond that the packed kernel would make if it did nothing but draw."""
    streams = np.random.SeedSequence(1).generate_state(128, np.uint64).reshape(4, 32)
    step = Step(_draw, streams=streams, sink=np.zeros(32, np.uint64))
    return sweep_rates(timed(step))[0] * 32 * 64 / _DRAWS_PER_VECTOR / 1e9


def rows(only=""):
    found = sorted((row(case) for case in cases() if only in case.name), key=lambda row: row[5])
    return [*found, ("ceiling: the random numbers alone", generator_rate(), *[None] * 5)]
