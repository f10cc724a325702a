"""Random problems as rows (i, j, w), and their answers by brute force, straight from the definitions."""

import numpy as np

WEIGHTS = {
    "unit": lambda random, n: random.choice([-1.0, 1.0], n),
    "whole": lambda random, n: random.integers(-100, 101, n).astype(float),
    "large": lambda random, n: random.integers(-(10**9), 10**9, n).astype(float),
    "real": lambda random, n: random.normal(size=n),
    "tiny": lambda random, n: 1e-12 * random.normal(size=n),
    "penalties": lambda random, n: random.integers(-9, 10, n) + 1e6 * random.choice([-1, 0, 0, 1, 2], n),
    "spread": lambda random, n: random.normal(size=n) * 10.0 ** random.integers(-3, 7, n),
}


def random_rows(random, sites, weights, density, fields=True):
    """The last site has no row."""
    pairs = [(i, j) for i in range(sites - 1) for j in range(i + 1 - fields, sites - 1) if random.random() < density]
    return [(i, j, w) for (i, j), w in zip(pairs, WEIGHTS[weights](random, len(pairs)).tolist(), strict=True)]


def matrix_of(rows, sites):
    matrix = np.zeros((sites, sites))
    for i, j, w in rows:
        matrix[i, j] += w
    return matrix


def value_of(kind, rows, x):
    """`x[i]` is a number, or an array of them."""
    if kind == "maxcut":
        return sum(w * (x[i] != x[j]) for i, j, w in rows)
    return sum(w * (x[i] if i == j else x[i] * x[j]) for i, j, w in rows)


def all_values(kind, rows, sites):
    """From the lowest up."""
    bits = np.arange(2**sites) >> np.arange(sites)[:, None] & 1
    return np.sort(value_of(kind, rows, bits if kind == "qubo" else 2 * bits - 1) + np.zeros(2**sites))


def best_value(kind, rows, sites, maximize=False):
    return all_values(kind, rows, sites)[-1 if maximize or kind == "maxcut" else 0]


def planted_torus(random, side, dimensions=2):
    """A ferromagnet with random weights in a random gauge, so that its ground state satisfies every bond."""
    index = np.arange(side**dimensions).reshape((side,) * dimensions)
    gauge = random.choice([-1, 1], index.size)
    pairs = [pair for axis in range(dimensions) for pair in zip(index.flat, np.roll(index, 1, axis).flat, strict=True)]
    return {(int(i), int(j)): int(-gauge[i] * gauge[j] * random.integers(4, 8)) for i, j in pairs}


def write_rows(path, rows, head="", base=0):
    path.write_text(head + "".join(f"{i + base} {j + base} {w!r}\n" for i, j, w in rows))
    return path
