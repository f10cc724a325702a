"""The exchange rule, as pure functions. Whoever has the same few numbers reaches the same decision."""

import math
from typing import Any

from mpt.kernels.cache import callable_when_compiled, inline
from mpt.kernels.random import keyed, to_uniform
from mpt.ladders.path import Places, from_centre, potential, step_cost, swap_cost

SCHEMES = ("lifted", "reversible", "random-pair")
LIFTED, REVERSIBLE, RANDOM_PAIR = range(3)
callable_when_compiled(from_centre, potential, step_cost, swap_cost)


@inline
def chosen_pair(scheme: int, round_key: Any, round_index: int, pairs: int) -> int:
    """One of the pairs that try to swap in this round. Pair k is rungs k and k + 1."""
    if scheme == LIFTED:
        return round_index & 1
    return int(to_uniform(keyed(round_key, 0)) * (2 if scheme == REVERSIBLE else pairs))


@inline
def is_tried(scheme: int, chosen: int, pair: int, pairs: int) -> bool:
    """Whether `pair` tries too. No two that do share a rung."""
    return (pair >= 0) & (pair < pairs) & ((pair ^ chosen) & (-1 if scheme == RANDOM_PAIR else 1) == 0)


@inline
def accepts(log_ratio: float, round_key: Any, index: int) -> bool:
    """Metropolis, with the random number that belongs to this pair or walker in this round."""
    return log_ratio >= 0 or to_uniform(keyed(round_key, index + 1)) < math.exp(log_ratio)


@inline
def swaps(places: Places, pair: int, lower: float, upper: float, round_key: Any) -> bool:
    """Whether rungs `pair` and `pair + 1` trade replicas with these coordinates."""
    return accepts(-swap_cost(places, pair, lower, upper), round_key, pair)


@inline
def steps(places: Places, log_weights: Any, rung: int, target: int, coordinate: float, key: Any) -> bool:
    """Whether a lone walker goes to another rung."""
    return accepts(log_weights[target] - log_weights[rung] - step_cost(places, rung, target, coordinate), key, 0)
