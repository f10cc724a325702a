"""Runs side by side: their efficiency, and where the curves of different sizes cross."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from mpt.analysis.jackknife import Estimate
from mpt.analysis.peaks import subdivided
from mpt.analysis.result import Analysis, arithmetic
from mpt.analysis.runs import differences, hamiltonian
from mpt.kernels.arrays import Floats

_APART = 2  # standard errors by which two curves must differ on each side of their crossing
_GRID_POINTS = 120


@dataclass(frozen=True)
class Crossing:
    observable: str
    sites: list[int]  # of the two systems
    temperature: Estimate
    value: float


class Comparison:
    def __init__(self, results: Sequence[Analysis]) -> None:
        self.results = results
        paths = [result.runs[0].path for result in results]
        distinct = len({path.name for path in paths}) == len(paths)
        self.labels = [path.name if distinct else str(path) for path in paths]
        works = [_work(result) for result in results]
        self.work = max(works)
        pairs = list(zip(results, works, strict=True))
        # Errors fall with the square root of the work.
        self.errors = [result["heat_capacity"].error * (work / max(self.work, 1)) ** 0.5 for result, work in pairs]
        self.trip_rates = [result.exchange.round_trips * 1e6 / work if work else np.nan for result, work in pairs]
        self.ratios = _ratios(results)
        self.smooth = [smooth_curves(result) if self.ratios else None for result in results]
        with arithmetic():
            self.crossings = self._crossings()

    def _crossings(self) -> list[Crossing]:
        # Of several runs of one size, the longest stands for it.
        order = sorted(range(len(self.results)), key=lambda index: _work(self.results[index]))
        by_size = {self.results[index].sites: curves for index in order if (curves := self.smooth[index])}
        found = [
            _crossing(name, by_size[small], by_size[large])
            for name in self.ratios
            for small, large in pairwise(sorted(by_size))
        ]
        return [crossing for crossing in found if crossing]

    @property
    def warnings(self) -> list[str]:
        pairs = zip(self.labels, self.results, strict=True)
        return [f"{label}: {warning}" for label, result in pairs for warning in result.warnings]


def smooth_curves(result: Analysis) -> Analysis | None:
    """Reweighted to a fine grid where the histograms allow it. A campaign stays at its rungs."""
    if not result.reweighter:
        return result if result.sweeps else None
    ladder = result.reweighter.temperatures
    grid = subdivided(ladder, max(1, _GRID_POINTS // len(ladder)))
    with arithmetic():
        return result.at(grid[result.reweighter.supports(grid)])


def _work(result: Analysis) -> int:
    """Measured sweeps, over all replicas and samples."""
    replicas = result.runs[0].header.input.run.replicas(len(result.temperatures))
    return result.sweeps * replicas * (len(result.samples.index) if result.samples else 1)


def _ratios(results: Sequence[Analysis]) -> list[str]:
    """The dimensionless ratios, if these are several sizes of one model."""
    headers = [result.runs[0].header for result in results]
    if len({result.sites for result in results}) < 2:
        return []
    differing = {key for header in headers for key in differences(hamiltonian(headers[0]), hamiltonian(header))}
    spec = headers[0].input.model
    # Only its author knows which parameter is a user's size, but the sites differ, so it is among these.
    if "kind" in differing or (len(differing) > 1 if spec.size_keys is None else differing - set(spec.size_keys)):
        return []
    shared = set.intersection(*(set(result.observables) for result in results))
    names = ["staggered_binder" if "staggered_binder" in shared else "binder", "xi_over_length"]
    if results[0].runs[0].disorder_seed is not None:
        names += ["overlap_binder", "overlap_xi_over_length"]
    return [name for name in names[0 if spec.orders_magnetically else 2 :] if name in shared]


def _interpolated(result: Analysis, name: str, grid: Floats) -> Estimate:
    estimate = result[name]
    known = np.isfinite(estimate.mean)
    if known.sum() < 2:
        return Estimate(grid * np.nan, grid * np.nan)
    mean = PchipInterpolator(result.temperatures[known], estimate.mean[known], extrapolate=False)(grid)
    return Estimate(mean, np.interp(grid, result.temperatures, estimate.error))


def _crossing(name: str, small: Analysis, large: Analysis) -> Crossing | None:
    """Where the larger system's curve goes from above the smaller's to below it."""
    grid = subdivided(np.union1d(small.temperatures, large.temperatures), 4)
    first, second = _interpolated(small, name, grid), _interpolated(large, name, grid)
    difference, error = second.mean - first.mean, np.hypot(first.error, second.error)
    z = np.nan_to_num(difference / error, posinf=0, neginf=0)
    # Noise makes further crossings where the curves have merged. The true one best splits the signs.
    below = int(np.cumsum(z.clip(-10, 10)).argmax())
    if not (z[: below + 1].max() > _APART and z[below:].min() < -_APART):
        return None
    above = below + int(np.argmax(z[below:] < 0))
    slope = (difference[above] - difference[below]) / (grid[above] - grid[below])
    temperature = grid[below] - difference[below] / slope
    # A slope between close points is noisy, so take it across the range where the curves agree.
    left = np.flatnonzero(z[: below + 1] > _APART)[-1]
    right = below + int(np.argmax(z[below:] < -_APART))
    slope = (difference[right] - difference[left]) / (grid[right] - grid[left])
    estimate = Estimate(temperature, abs(np.interp(temperature, grid, error) / slope))
    return Crossing(name, [small.sites, large.sites], estimate, np.interp(temperature, grid, first.mean))
