"""Milliseconds of one core to the best known value: `mpt.solve` with its defaults, and each peer at its best length.

mpt's figure is the mean over 20 seeds of a whole call with that target, from a matrix. A peer's is its time for many
reads, divided by the reads that reached the value. Its length, in sweeps or in milliseconds of tabu search, is the one
that did best, which flatters it. `>` marks a peer that never got there, with the time that its longest trial took.
Drawn instances are new ones of the same families, and their best known value is that of a long search.
Public instances come from ../shared/data, and are left out if absent.
"""

import time
from pathlib import Path

import numpy as np
import openjij
from dimod import BinaryQuadraticModel
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from scipy import sparse

import mpt
from mpt.lattices.graph import read_graph

HEADERS = ("instance", "value", "mpt", "openjij", "dwave annealing", "dwave tabu", "times faster")
DATA = Path(__file__).parents[2] / "shared" / "data"
SEEDS, TRIAL_SECONDS = 20, 2.0
SWEEPS, TABU_MILLISECONDS = (100, 300, 1000, 3000, 10_000), (3, 20, 100)

PUBLIC = {"G1.txt": 11624, "G11.txt": 564, "G43.txt": 6660, "bqp500-2.sparse": -128339, "t3g7_5555": 28302918}
HARD = {"G22.txt": 13359, "G32.txt": 1410, "G14.txt": 3064}  # Five seeds of at most a minute each, and no peers.


def public(name):
    graph, kind = read_graph(DATA / name), "qubo" if name.startswith("bqp") else "maxcut"
    weights = graph.weights * (2 if kind == "qubo" else 1)
    pairs = sparse.coo_array((weights, np.sort(graph.edges).T), (graph.sites,) * 2)
    return sparse.csr_array(pairs + sparse.diags_array(graph.fields)), kind


def drawn(random):
    def scattered(sites, weights, diagonal=False):
        ends = np.array(np.triu_indices(sites, 0 if diagonal else 1))
        ends = random.choice(ends, len(weights), replace=False, axis=1)
        return sparse.csr_array((weights * (1.0 + diagonal * (ends[0] != ends[1])), ends), (sites, sites))

    def torus(shape, weights):
        index = np.arange(np.prod(shape)).reshape(shape)
        ends = np.hstack([[index.ravel(), np.roll(index, 1, axis).ravel()] for axis in range(len(shape))])
        return sparse.csr_array((weights, np.sort(ends, axis=0)), (index.size,) * 2)

    yield "like G1", scattered(800, np.ones(19176)), "maxcut"
    yield "like G11", torus((8, 100), random.choice([-1.0, 1.0], 1600)), "maxcut"
    yield "like G43", scattered(1000, np.ones(9990)), "maxcut"
    yield "like bqp500", scattered(500, random.integers(-100, 101, 12500), diagonal=True), "qubo"
    yield "like t3g7", torus((7, 7, 7), np.rint(1e5 * random.normal(size=1029))), "maxcut"


def own_seconds(matrix, kind, value, seeds):
    """The time spent for each success, and the successes."""
    mpt.solve(matrix, kind, max_time=0)
    began = time.process_time()
    found = [mpt.solve(matrix, kind, target=value, max_time=60, seed=seed) for seed in range(seeds)]
    hits = sum(solution.stopped == "target" for solution in found)
    return (time.process_time() - began) / max(hits, 1), hits


def peer_seconds(sample, lengths, energy):
    """The least time for a success; or, if there was none, minus the longest time spent."""

    def trial(length, reads):
        began = time.process_time()
        energies = sample(length, reads).record.energy
        assert energies.min() >= energy, "a peer has beaten the best known value"
        return time.process_time() - began, int((energies == energy).sum())

    trials = []
    for length in lengths:
        reads = 2
        while (done := trial(length, reads))[0] < TRIAL_SECONDS / 2:
            reads = int(reads * min(TRIAL_SECONDS / done[0], 30))
        trials.append(done)
    return min((seconds / hits for seconds, hits in trials if hits), default=-max(trials)[0])


def compare(name, matrix, kind, value):
    model = BinaryQuadraticModel(matrix.toarray(), "BINARY" if kind == "qubo" else "SPIN")
    energy = value if kind == "qubo" else matrix.sum() - 2 * value
    jij, annealing, tabu = openjij.SASampler(), SimulatedAnnealingSampler(), TabuSampler()
    peers = [
        peer_seconds(lambda n, reads: jij.sample(model, num_sweeps=n, num_reads=reads, sparse=True), SWEEPS, energy),
        peer_seconds(lambda n, reads: annealing.sample(model, num_sweeps=n, num_reads=reads), SWEEPS, energy),
        peer_seconds(lambda n, reads: tabu.sample(model, timeout=n, num_reads=reads), TABU_MILLISECONDS, energy),
    ]
    own, hits = own_seconds(matrix, kind, value, SEEDS)
    assert hits == SEEDS
    shown = [f"{'> ' * (seconds < 0)}{1e3 * abs(seconds):.0f}" for seconds in peers]
    return name, value, 1e3 * own, *shown, min(map(abs, peers)) / own


def with_mean(table):
    mean = [("geometric mean", *[None] * 5, np.exp(np.mean([np.log(row[-1]) for row in table])))] if table else []
    return table + mean


def rows():
    present = {name: value for name, value in (PUBLIC | HARD).items() if (DATA / name).exists()}
    yield from with_mean([compare(name, *public(name), present[name]) for name in PUBLIC if name in present])
    yield from with_mean(
        [
            compare(name, matrix, kind, mpt.solve(matrix, kind, max_time=3, finds=0, seed=SEEDS).value)
            for name, matrix, kind in drawn(np.random.default_rng(2026))
        ]
    )
    for name in filter(present.__contains__, HARD):
        seconds, hits = own_seconds(*public(name), HARD[name], 5)
        yield f"{name}, reached by {hits} of 5", HARD[name], 1e3 * seconds
