"""A heat capacity over a range of temperatures, in the one form that every source is brought to."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import ArrayLike

from mpt.kernels.arrays import Floats, Ints

_TOLERANCE = 1e-9  # On one piece's entropy, relative to the whole range's.
_FIRST_WIDTH = 0.04  # In ln T.
_MAX_DEPTH = 30
_MAX_PIECES = 100_000
_FROZEN = 1e-3  # A heat capacity this far below its neighbour's says only that it is small.
_GAUSS_NODES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])
_GAUSS_WEIGHTS = np.array([5, 8, 5]) / 18


class Curve:
    """C(T), quadratic in ln T on each of many pieces. Entropy and energy are zero at the cold end."""

    def __init__(self, edges: Floats, values: Floats) -> None:
        """`edges` are in ln T; `values[i]` is C at the start, middle and end of piece i."""
        self.edges, self.values = edges, values
        self._widths = np.diff(edges)
        start, middle, end = values.T
        self._coefficients = np.array([start, 4 * middle - 3 * start - end, 2 * (start + end) - 4 * middle])
        pieces, whole = np.arange(len(values)), np.ones(len(values))
        self._entropy = running_sum(self._entropy_within(pieces, whole))
        self._energy = running_sum(self._energy_within(pieces, whole))
        self.total_entropy = float(self._entropy[-1])

    def scaled(self, factor: float) -> Curve:
        return Curve(self.edges, self.values * factor)

    def heat_capacity(self, temperatures: ArrayLike) -> Floats:
        return np.maximum(self._value(*self._locate(temperatures)), 0.0)

    def entropy(self, temperatures: ArrayLike) -> Floats:
        piece, part = self._locate(temperatures)
        return self._entropy[piece] + self._entropy_within(piece, part)

    def log_z(self, temperatures: Floats) -> Floats:
        """ln Z, up to a constant and a multiple of 1/T."""
        piece, part = self._locate(temperatures)
        energy = self._energy[piece] + self._energy_within(piece, part)
        return self._entropy[piece] + self._entropy_within(piece, part) - energy / temperatures

    def log_acceptance(self, temperatures: Floats) -> Floats:
        """ln of each neighbouring pair's predicted swap acceptance, for the whole system's C in units of k_B.

        With β midway between the two, the acceptance is exactly Z(β)²/(Z₁Z₂) times the mean of
        exp(-|Δβ ΔE|/2) over two energies drawn at β. Only that mean is taken as Gaussian, so the result
        holds at a frozen end too, where it becomes the hotter rung's chance of being in the ground state.
        """
        beta = 1 / temperatures
        middle = 2 / (beta[:-1] + beta[1:])
        log_z = self.log_z(temperatures)
        overlap = 2 * self.log_z(middle) - log_z[:-1] - log_z[1:]
        spread = middle * np.sqrt(self.heat_capacity(middle))
        return np.minimum(overlap, 0) + np.log(scipy.special.erfcx(-np.diff(beta) * spread / 2))

    def temperature_at(self, entropy: Floats) -> Floats:
        piece = _piece_of(entropy, self._entropy)
        rest = entropy - self._entropy[piece]
        part = np.full(len(piece), 0.5)
        for bit in range(2, 48):
            part += np.copysign(0.5**bit, rest - self._entropy_within(piece, part))
        return np.exp(self.edges[piece] + part * self._widths[piece])

    def thermodynamic_length(self) -> Floats:
        """∫ √C d ln T up to each edge: the distance in standard deviations of the energy."""
        return running_sum(_simpson(np.sqrt(self.values), self._widths))

    def _locate(self, temperatures: ArrayLike) -> tuple[Ints, Floats]:
        position = np.log(temperatures)
        piece = _piece_of(position, self.edges)
        return piece, (position - self.edges[piece]) / self._widths[piece]

    def _value(self, piece: Ints, part: Floats) -> Floats:
        a, b, c = self._coefficients[:, piece]
        return a + part * (b + part * c)

    def _entropy_within(self, piece: Ints, part: Floats) -> Floats:
        a, b, c = self._coefficients[:, piece]
        return self._widths[piece] * part * (a + part * (b / 2 + part * c / 3))

    def _energy_within(self, piece: Ints, part: Floats) -> Floats:
        nodes = np.multiply.outer(_GAUSS_NODES, part)
        integrand = self._value(piece, nodes) * np.exp(self.edges[piece] + nodes * self._widths[piece])
        return self._widths[piece] * part * (_GAUSS_WEIGHTS @ integrand)


def from_function(
    heat_capacity: Callable[[Floats], Floats],
    t_min: float,
    t_max: float,
    knots: ArrayLike = (),
    least_entropy: float = 0.0,
) -> Curve:
    """Halve pieces until Simpson's rule has converged, which also finds an integrable singularity.

    `knots` are temperatures where the function may have a corner. Errors far below `least_entropy`
    don't matter.
    """
    low, high = np.log(t_min), np.log(t_max)
    even = np.linspace(low, high, 65 + int((high - low) / _FIRST_WIDTH))
    knots = np.asarray(knots, np.float64)
    edges = np.union1d(even, np.log(knots[(knots > t_min) & (knots < t_max)]))

    def sample(positions: Floats) -> Floats:
        return heat_capacity(np.clip(np.exp(positions), t_min, t_max))

    starts, widths, at_edges = edges[:-1], np.diff(edges), sample(edges)
    values = np.column_stack([at_edges[:-1], sample(starts + widths / 2), at_edges[1:]])
    tolerance = _TOLERANCE * max(_simpson(values, widths).sum(), least_entropy)
    done_starts, done_values = [], []
    for _ in range(_MAX_DEPTH):
        if not 0 < len(starts) <= _MAX_PIECES:
            break
        quarters = sample(np.concatenate([starts + widths / 4, starts + 3 * widths / 4]))
        halves = np.column_stack([values[:, :2].T.ravel(), quarters, values[:, 1:].T.ravel()])
        coarse = _simpson(values, widths)
        starts, widths = np.concatenate([starts, starts + widths / 2]), np.tile(widths / 2, 2)
        done = np.tile(np.abs(_simpson(halves, widths).reshape(2, -1).sum(axis=0) - coarse) <= tolerance, 2)
        done_starts.append(starts[done])
        done_values.append(halves[done])
        starts, widths, values = starts[~done], widths[~done], halves[~done]
    starts, order = np.unique(np.concatenate([*done_starts, starts]), return_index=True)
    inside = starts < high
    return Curve(np.append(starts[inside], high), np.concatenate([*done_values, values])[order[inside]])


def from_moments(temperatures: Floats, energy: Floats, energy_error: Floats, heat_capacity: Floats) -> Curve:
    """Interpolate measurements whose histograms need not overlap.

    Between neighbours ln C is a parabola in ln T through the measured values, bent so that C
    integrates to the measured rise in energy. So C stays positive, a power law is exact, and a peak
    between two rungs keeps its entropy. Next to a frozen rung, C is that of excitations across a gap.
    """
    position = np.log(temperatures)
    rise = np.maximum(np.diff(energy), 0)
    ends = np.column_stack([heat_capacity[:-1], heat_capacity[1:]])
    largest = np.maximum(ends.max(axis=1), rise / np.diff(temperatures))
    frozen = ends[:, 0] < _FROZEN * ends[:, 1]
    ends = np.log(np.maximum(ends, _FROZEN * largest[:, None] + 1e-300))

    pieces = int(np.clip(1024 // len(rise), 2, 32))
    part = np.linspace(0, 1, 2 * pieces + 1)
    grid = position[:-1, None] + np.diff(position)[:, None] * part
    straight = np.exp(ends[:, :1] + np.diff(ends) * part)
    rule = np.array([1, *[4, 2] * (pieces - 1), 4, 1]) / (6 * pieces)
    weights = np.exp(grid) * np.diff(position)[:, None] * rule
    arch = np.tile(4 * part * (1 - part), (len(rise), 1))
    coldness = np.exp(position[1:, None] - grid)[frozen]
    straight[frozen], arch[frozen] = np.exp(ends[frozen, 1:]) * coldness**2, 1 - coldness

    noise = np.hypot(energy_error[:-1], energy_error[1:])
    spread = np.sqrt(largest * temperatures[:-1] * temperatures[1:])
    rise = np.where(frozen, rise, _best_rise(rise, noise, (straight * weights).sum(axis=1), spread))

    def shape(bend: Floats) -> Floats:
        return straight * np.exp(np.minimum(bend * arch, 64))

    bend = np.zeros((len(rise), 1))
    for bit in range(32):
        excess = (shape(bend) * weights).sum(axis=1) - rise
        bend -= np.copysign(32 * 0.5**bit, np.where(frozen, -excess, excess))[:, None]
    fine = shape(bend)
    values = np.stack([fine[:, :-1:2], fine[:, 1::2], fine[:, 2::2]], axis=-1).reshape(-1, 3)
    return Curve(np.append(grid[:, :-1:2], position[-1]), values)


def _best_rise(measured: Floats, noise: Floats, from_variances: Floats, spread: Floats) -> Floats:
    """Weigh the two estimates of a rise in energy: between close rungs the variances know better."""
    # Theirs suffers from sampling, from interpolation, and from whatever the measured rise disproves.
    theirs = np.hypot(np.minimum(noise, spread) / (spread + 1e-300), 0.02) * from_variances
    theirs = np.maximum(theirs, np.abs(measured - from_variances) - 3 * noise)
    # Errors of successive measured rises partly cancel, so they count half.
    distrust = (noise / 2 / (np.hypot(noise / 2, theirs) + 1e-300)) ** 2
    return measured + distrust * (from_variances - measured)


def _simpson(values: Floats, widths: Floats) -> Floats:
    return widths * (values[:, 0] + 4 * values[:, 1] + values[:, 2]) / 6


def running_sum(steps: Floats) -> Floats:
    return np.concatenate([[0.0], np.cumsum(steps)])


def _piece_of(points: Floats, edges: Floats) -> Ints:
    return np.clip(np.searchsorted(edges, points) - 1, 0, len(edges) - 2)
