"""The best of two states, region by region.

The sites where two states differ fall into clusters with no bond between them, as in Houdayer's move. Each cluster's
flip changes the energy by an amount of its own, so one state can take just those that gain. It pays where such clusters
stay small, as in two dimensions.
"""

import numpy as np

from mpt.kernels.arrays import Array
from mpt.kernels.cache import jit
from mpt.search.terms import Spins, Terms

_AGREES, _DIFFERS, _REACHED = 0, 1, 2


def take_gains(terms: Terms, spins: Spins, other: Spins, resolution: float) -> float:
    """Improve `spins` from `other` and from its opposite, and return the fall in energy."""
    queue = np.empty(terms.sites + 1, np.uint32)
    if 2 * np.count_nonzero(spins != other) > terms.sites:  # The small clusters go first, while there is a choice.
        other = -other
    gain = _flip_clusters(terms, spins, (spins != other).view(np.uint8), queue, resolution)
    return float(gain + _flip_clusters(terms, spins, (spins == other).view(np.uint8), queue, resolution))


@jit
def _flip_clusters(terms: Terms, spins: Spins, marks: Array, queue: Array, resolution: float) -> float:
    total = 0.0
    for first in range(len(spins)):
        if marks[first] != _DIFFERS:
            continue
        queue[0], marks[first] = first, _REACHED
        done, size, gain = 0, 1, 0.0
        while done < size:
            site = queue[done]
            field = terms.fields[site]
            for entry in range(terms.starts[site], terms.starts[site + 1]):
                # Without branches, which no processor could predict here.
                other = terms.neighbours[entry]
                mark = marks[other]
                field += terms.weights[entry] * (spins[other] * (mark == _AGREES))
                queue[size], marks[other] = other, mark + (mark == _DIFFERS)
                size += mark == _DIFFERS
            done, gain = done + 1, gain + 2 * spins[site] * field
        if gain > resolution:
            total += gain
            for place in range(size):
                spins[queue[place]] *= -1
    return total
