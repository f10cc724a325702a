"""Lattices written down without the package: points picked from a grid by a rule, and bonds from their distances."""

import itertools
import math

import numpy as np

_AT_60, _AT_120 = ([(1, 0), (cosine, math.sqrt(3) / 2)] for cosine in (0.5, -0.5))

# The cell's vectors, the grid's steps along each, and which of its points are sites.
CRYSTALS = {
    "chain": (np.eye(1), 1, lambda x: True),
    "square": (np.eye(2), 1, lambda x, y: True),
    "triangular": (_AT_120, 1, lambda x, y: True),
    "honeycomb": (_AT_60, 3, lambda x, y: x % 3 == y % 3 != 2),
    "kagome": (_AT_60, 2, lambda x, y: x * y % 2 == 0),
    "cubic": (np.eye(3), 1, lambda x, y, z: True),
    "bcc": (np.eye(3), 2, lambda x, y, z: x % 2 == y % 2 == z % 2),
    "fcc": (np.eye(3), 2, lambda x, y, z: (x + y + z) % 2 == 0),
    "diamond": (np.eye(3), 4, lambda x, y, z: x % 2 == y % 2 == z % 2 and (x + y + z) % 4 in (0, 3)),
    "pyrochlore": (np.eye(3), 4, lambda x, y, z: (x + y + z) % 2 == 0 and (x // 2 + y // 2 + z // 2) % 2 == 0),
    "hypercubic": (np.eye(4), 1, lambda *point: True),
}


def points_of(name, lengths):
    vectors, steps, is_site = CRYSTALS[name]
    grid = itertools.product(*(range(steps * length) for length in lengths))
    return np.array([point for point in grid if is_site(*point)]) / steps @ vectors


def bonds_between(points, name, lengths, boundary="periodic", shell=1):
    """Sorted pairs i < j, once for each periodic image of j at the distance of this shell."""
    vectors, axes = np.array(CRYSTALS[name][0]), len(lengths)
    block = points_of(name, [7 if axes < 4 else 5] * axes)
    distance = np.unique(np.linalg.norm(block - np.full(axes, 2) @ vectors, axis=1).round(8))[shell]
    edges = [boundary] * axes if isinstance(boundary, str) else boundary
    pairs = []
    for image in itertools.product(*(range(-2, 3) if edge == "periodic" else [0] for edge in edges)):
        apart = np.linalg.norm(points[:, None] - points - np.multiply(image, lengths) @ vectors, axis=-1)
        pairs += [(i, j) for i, j in np.argwhere(abs(apart - distance) < 1e-7).tolist() if i < j]
    return sorted(pairs)
