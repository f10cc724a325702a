"""Short runs that measure what a ladder needs.

Each procedure is a generator that yields the runs it wants and is sent their results. It simulates
nothing itself, so stored results replay it.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import numpy as np

from mpt.kernels.arrays import Floats
from mpt.ladders.curve import Curve, from_moments
from mpt.ladders.spacing import equalise, length_scale, place, rounded

_RUNGS = 32
_FIRST_SWEEPS = 200
_PROBE_RUNGS = 21
_SETTLED_LADDER = 0.005  # In ln T, at the rung that moves most.
_SETTLED_WEIGHTS = 0.15  # In ln Z, between any two rungs.
_ENOUGH_TRIPS = 20  # Fewer say nothing about the flow.
_SETTLED_TRIPS = 1000


@dataclass(frozen=True)
class PilotRequest:
    """A fresh parallel-tempering run, on the smaller system of `pilot_size` unless `full_size`."""

    values: Floats  # of the parameter
    warmup: int
    sweeps: int
    full_size: bool


class PilotResult(msgspec.Struct, frozen=True):
    """What a pilot measured. `energy` is the coordinate: the whole system's, without a kinetic part."""

    values: list[float] = msgspec.field(name="temperatures")
    sweeps: int
    sites: int
    energy: list[float]
    energy_error: list[float]
    variance: list[float]
    acceptance: list[float]
    # The share of labelled visits that last touched the coldest rung; -1 where no labelled replica came.
    up_fraction: list[float]
    round_trips: int

    def curve(self) -> Curve:
        temperatures = np.array(self.values)
        errors = np.nan_to_num(self.energy_error)
        return from_moments(temperatures, np.array(self.energy), errors, self.variance / temperatures**2)

    def log_z(self, temperatures: Floats) -> Floats:
        """ln Z up to a constant."""
        return self.curve().log_z(temperatures) - self.energy[0] / temperatures


T = TypeVar("T")
Pilots = Generator[PilotRequest, PilotResult, T]


def default_sweeps(sites: int, fast: bool) -> int:
    """A procedure's bound on sweeps per replica. Small systems fluctuate more, and their sweeps are cheap."""
    return int(np.clip(2**28 // sites, 2**13, 2**21) if fast else np.clip(2**21 // sites, 2**12, 2**17))


def measure_heat_capacity(t_min: float, t_max: float, bound: int, warnings: list[str]) -> Pilots[PilotResult]:
    """The iteration of Sabo et al.: run, find the entropy, move the rungs, until the CEI ladder stays put."""

    def probe(result: PilotResult) -> Floats:
        return np.log(place("cei", result.curve(), t_min, t_max, _PROBE_RUNGS))

    start = np.geomspace(t_min, t_max, _RUNGS)
    result, changes = yield from _refine(start, probe, _SETTLED_LADDER, bound, full_size=False)
    # Where rungs lie far apart, a shift that is small beside their distance changes no acceptance.
    if (changes > np.maximum(4 * _SETTLED_LADDER, np.gradient(probe(result)) / 4)).any():
        warnings.append(
            f"the pilot reached its bound of {bound} sweeps with rungs still moving by {changes.max():.1%}; "
            "the ladder is valid, and a larger ladder.pilot_sweeps would refine it"
        )
    return result


def measure_log_z(temperatures: Floats, guide: Curve | None, bound: int, warnings: list[str]) -> Pilots[Floats]:
    """ln Z of the full-size system at each rung, up to a constant."""

    def probe(result: PilotResult) -> Floats:
        log_z = result.log_z(temperatures)
        return 2 * (log_z - log_z.mean())

    t_min, t_max, count = temperatures[0], temperatures[-1], max(_RUNGS, len(temperatures))
    start = _pilot_ladder(guide, t_min, t_max, count) if guide else np.geomspace(t_min, t_max, count)
    result, changes = yield from _refine(start, probe, _SETTLED_WEIGHTS, bound, full_size=True)
    if changes.max() > 4 * _SETTLED_WEIGHTS:
        warnings.append(
            f"the pilot reached its bound of {bound} sweeps with the weights still moving by {changes.max():.2g}; "
            "walkers may share their time unevenly, which a larger ladder.pilot_sweeps would cure"
        )
    return result.log_z(temperatures)


def feed_back(temperatures: Floats, curve: Curve, bound: int, warnings: list[str]) -> Pilots[Floats]:
    """Katzgraber et al. (2006): move rungs to where the share of replicas on their way up falls fastest."""
    scale = length_scale(curve)
    count, sweeps, moved = len(temperatures), min(10 * _FIRST_SWEEPS, bound // 3), False
    while bound >= sweeps + sweeps // 4:
        result = yield PilotRequest(rounded(temperatures), sweeps // 4, sweeps, full_size=False)
        bound -= sweeps + sweeps // 4
        up = np.array(result.up_fraction)
        if result.round_trips >= _ENOUGH_TRIPS and up.min() >= 0:
            # The floor keeps noise from emptying an interval.
            costs = np.sqrt(np.maximum(-np.diff(up), 0.1 / count))
            positions = equalise(np.interp(np.log(temperatures), curve.edges, scale), costs, count)
            temperatures = temperatures.copy()
            temperatures[1:-1] = np.exp(np.interp(positions, scale, curve.edges))[1:-1]
            moved = True
            if result.round_trips >= _SETTLED_TRIPS and np.abs(up - np.linspace(1, 0, count)).max() < 0.03:
                break
        sweeps *= 2
    if not moved:
        warnings.append(
            "the pilots made too few round trips for feedback, so this is the balanced ladder; "
            "raise ladder.count or ladder.pilot_sweeps"
        )
    return temperatures


def _refine(
    temperatures: Floats, probe: Callable[[PilotResult], Floats], tolerance: float, bound: int, full_size: bool
) -> Pilots[tuple[PilotResult, Floats]]:
    """Ever longer runs, until `probe` changes by less than `tolerance` or `bound` sweeps are spent."""
    sweeps, previous = _FIRST_SWEEPS, np.array(np.inf)
    for stage in range(64):
        result = yield PilotRequest(rounded(temperatures), sweeps // 2, sweeps, full_size)
        bound -= sweeps + sweeps // 2
        current = probe(result)
        changes = np.abs(current - previous)
        # The first run's rungs were placed blind, so agreement with it proves little.
        if stage >= 2 and changes.max() < tolerance:
            break
        wanted = sweeps * (4 if stage >= 2 and changes.max() > 3 * tolerance else 2)
        if 2 * bound // 3 < sweeps:
            break
        # Where no longer run could follow the next one, that one takes all that is left.
        sweeps = wanted if bound >= 3 * wanted else 2 * bound // 3
        previous = current
        temperatures = _pilot_ladder(result.curve(), temperatures[0], temperatures[-1], len(temperatures))
    return result, changes


def _pilot_ladder(curve: Curve, t_min: float, t_max: float, count: int) -> Floats:
    """Mostly even in thermodynamic length, for the swaps; partly in ln T, so that no stretch is unseen."""
    length, widths = np.diff(length_scale(curve)), np.diff(curve.edges)
    temperatures = np.exp(equalise(curve.edges, 3 * length / length.sum() + widths / widths.sum(), count))
    temperatures[[0, -1]] = t_min, t_max
    return temperatures
