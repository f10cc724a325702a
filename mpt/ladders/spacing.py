"""Where the rungs go, and how many there are."""

from bisect import bisect_left

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.ladders.curve import Curve, running_sum
from mpt.ladders.spec import MAX_RUNGS

FROZEN_ENTROPY = 1e-9  # With less than this between its ends, every swap in a ladder is accepted.
_BALANCING_STEPS = 60


def constant_entropy_increase(curve: Curve, t_min: float, t_max: float, count: int) -> Floats:
    """Eq. (1) of Sabo et al., J. Chem. Phys. 128, 174109 (2008): ∫ C(T) / T dT from T_m to T_m+1 is ΔS / M.

    ΔS is the entropy gained from `t_min` to `t_max`, and M = `count` - 1 is the number of steps.
    """
    low, high = curve.entropy([t_min, t_max])
    return curve.temperature_at(np.linspace(low, high, count))


def rounded(temperatures: Floats) -> Floats:
    """Ten significant digits: further ones depend on the processor's vector instructions."""
    return np.array([float(f"{temperature:.10g}") for temperature in temperatures])


def place(method: str, curve: Curve | None, t_min: float, t_max: float, count: int) -> Floats:
    """The ladder of one rule. `feedback` starts from the balanced one."""
    if method == "linear":
        temperatures = np.linspace(t_min, t_max, count)
    elif method == "geometric" or curve is None or curve.total_entropy < FROZEN_ENTROPY:
        temperatures = np.geomspace(t_min, t_max, count)
    elif method == "cei":
        temperatures = constant_entropy_increase(curve, t_min, t_max, count)
    else:
        temperatures = _balanced(curve, t_min, t_max, count)
    temperatures[[0, -1]] = t_min, t_max
    return temperatures


def equalise(positions: Floats, costs: Floats, count: int) -> Floats:
    """`count` positions with equal cost between them, given the cost of each interval of `positions`."""
    total = running_sum(costs)
    return np.interp(np.linspace(0, total[-1], count), total, positions)


def length_scale(curve: Curve) -> Floats:
    """A strictly rising coordinate of the curve's edges, in which swap acceptance is nearly uniform."""
    length = curve.thermodynamic_length()
    span = (curve.edges - curve.edges[0]) / (curve.edges[-1] - curve.edges[0])
    return length + 1e-6 * (length[-1] + 1e-9) * span


def _balanced(curve: Curve, t_min: float, t_max: float, count: int) -> Floats:
    """Equal predicted rejection at every pair."""
    scale = length_scale(curve)
    low, high = np.interp(np.log([t_min, t_max]), curve.edges, scale)
    positions = np.linspace(low, high, count)
    for _ in range(_BALANCING_STEPS):
        temperatures = np.exp(np.interp(positions, scale, curve.edges))
        # This function of the acceptance is nearly proportional to a pair's distance, small or large.
        costs = np.sqrt(0.2 - curve.log_acceptance(temperatures)) - np.sqrt(0.2) + 1e-12
        if np.ptp(costs) < 1e-6 * costs.mean():
            break
        positions += 0.7 * (equalise(positions, costs, count) - positions)
    return temperatures


def _steps_are_small(curve: Curve, temperatures: Floats) -> bool:
    """Eq. (4) of Sabo et al.: no entropy step exceeds √C, taken at the end of the step with the larger C."""
    spread = np.sqrt(curve.heat_capacity(temperatures))
    allowed = np.maximum(spread[:-1], spread[1:]) + FROZEN_ENTROPY
    return bool(np.all(np.diff(curve.entropy(temperatures)) <= allowed))


def fewest_rungs(method: str, curve: Curve, t_min: float, t_max: float, acceptance: float | None) -> int:
    """With which every pair reaches the acceptance, or without one, meets Eq. (4)."""

    def enough(count: int) -> bool:
        temperatures = place(method, curve, t_min, t_max, count)
        if acceptance is None:
            return _steps_are_small(curve, temperatures)
        return bool(curve.log_acceptance(temperatures).min() >= np.log(acceptance))

    count = 2
    while not enough(count):
        if count >= MAX_RUNGS:
            goal = 'count = "auto"' if acceptance is None else f"an acceptance of {acceptance:g}"
            raise InputError(
                f"{goal} needs more than the limit of {MAX_RUNGS} rungs; "
                'give a count or a narrower range; of all methods, "balanced" needs the fewest'
            )
        count *= 2
    return bisect_left(range(count), True, lo=count // 2 + 1, key=enough)
