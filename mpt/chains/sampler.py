"""The lecture's `temp-rev` and its lifted form, step by step and with no matrix."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mpt.chains.lecture import check_rates, level_weights, turning_rate
from mpt.errors import InputError
from mpt.kernels.arrays import Floats, Ints


def sample_tempering(
    sites: int,
    steps: int,
    *,
    walkers: int = 1,
    lifted: bool = False,
    p_copy: float = 0.5,
    p_replica: float = 0.5,
    p_lift: float | None = None,
    seed: int | np.random.Generator | None = None,
) -> Ints:
    """The states of independent walkers, of shape (walkers, steps + 1), each starting in state 0.

    The rates and the numbers of the states are those of `tempering`.
    """
    padded = np.pad(level_weights(sites), ((0, 0), (1, 1)))
    check_rates(p_copy=p_copy, p_replica=p_replica)
    rates = float(p_copy), float(p_replica), float(turning_rate(sites, lifted, p_lift))
    if steps < 0 or walkers < 1:
        raise InputError(f"cannot sample {steps} steps of {walkers} walkers")
    states = np.zeros((walkers, steps + 1), dtype=np.int64)
    _compiled_walk()(states, padded, lifted, rates, np.random.default_rng(seed))
    return states


@cache
def _compiled_walk() -> Callable[..., None]:
    """Only sampling needs numba, which is slow to import."""
    from mpt.kernels.cache import jit

    return jit(_walk)


def _walk(
    states: Ints, padded: Floats, lifted: bool, rates: tuple[float, float, float], rng: np.random.Generator
) -> None:
    p_copy, p_replica, p_lift = rates
    sites = padded.shape[1] - 2
    for path in states:
        x, level, direction = 1, 0, -1
        for step in range(1, len(path)):
            if rng.random() >= p_copy:
                if not lifted:
                    direction = 1 if rng.random() < 0.5 else -1
                if rng.random() < padded[level, x + direction] / padded[level, x]:
                    x += direction
                else:
                    direction = -direction
            elif rng.random() < p_replica and rng.random() < padded[1 - level, x] / padded[level, x]:
                level = 1 - level
            path[step] = level * sites + x - 1
            if lifted:
                if rng.random() < p_lift:
                    direction = -direction
                path[step] = 2 * path[step] + (direction > 0)
