"""Time the exact conductance beside a plain loop over the power set, as in Krauth's lecture.

Usage: python benchmarks/conductance.py    (about a minute, nearly all of it in the plain loop)
"""

import math
import time
from itertools import combinations

import numpy as np

from mpt import chains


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


def main():
    print("states  conductance  CPU seconds")
    seconds = {}
    for sites in (10, 12, 14):
        matrix = chains.tempering(sites).matrix.toarray()
        runs = [timed(chains.conductance, matrix) for _ in range(5)]
        result, seconds[sites] = sorted(runs, key=lambda run: run[1])[2]
        print(f"{2 * sites:6}  {result.value:11.8f}  {seconds[sites]:11.4f}")
    for states in (30, 32):
        matrix = np.random.default_rng(states).dirichlet(np.ones(states), states)
        result, taken = timed(chains.conductance, matrix)
        print(f"{states:6}  {result.value:11.8f}  {taken:11.4f}  a random dense chain")

    chain = chains.tempering(10)
    value, taken = timed(power_set_loop, chain.matrix.toarray(), chain.target.tolist())
    assert math.isclose(value, chains.conductance(chain).value)
    print(f"{20:6}  {value:11.8f}  {taken:11.4f}  the power-set loop: {taken / seconds[10]:.0f} times slower")


if __name__ == "__main__":
    main()
