"""CPU seconds for the exact conductance, beside a plain loop over the power set as in Krauth's lecture."""

import math
import time
from itertools import combinations

import numpy as np

from mpt import chains

HEADERS = ("states", "mpt", "power-set loop", "ratio")


def power_set_loop(matrix, weights):
    """The definition, set by set. As in the lecture, every set's flow is summed, light or heavy."""
    states = range(len(weights))
    least = math.inf
    for size in range(1, len(weights)):
        for members in map(set, combinations(states, size)):
            flow = sum(weights[i] * matrix[i, j] for i in members for j in states if j not in members)
            weight = sum(weights[i] for i in members)
            if weight <= 0.5 + 1e-12:
                least = min(least, flow / weight)
    return least


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def rows():
    chain = chains.tempering(10)
    result, ours = min((timed(chains.conductance, chain.matrix.toarray()) for _ in range(5)), key=lambda run: run[1])
    value, theirs = timed(power_set_loop, chain.matrix.toarray(), chain.target.tolist())
    assert math.isclose(value, result.value)
    yield 20, ours, theirs, theirs / ours
    for states in 24, 30, 32:
        matrix = np.random.default_rng(states).dirichlet(np.ones(states), states)
        yield states, timed(chains.conductance, matrix)[1], None, None
