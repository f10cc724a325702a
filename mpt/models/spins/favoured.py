"""The order that a lattice's couplings favour, as an `order_vector`."""

import itertools
from fractions import Fraction

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.lattices.lattice import Lattice
from mpt.lattices.modes import Modes
from mpt.lattices.waves import fits, wave_at
from mpt.models.spins.ground import natural_order
from mpt.models.spins.magnet import LatticeMagnet
from mpt.models.spins.order import waves_of
from mpt.models.spins.table import SpinTable

_TIE = 1e-9
_LONGEST_PERIOD = 4  # in cells; a longer one is taken for a spiral, which no size fits exactly
_ZONES = 0, 1, -1, 2, -2, 3, -3
_NEARLY = 0.9  # of the best overlap


def favoured_order(spec: SpinTable) -> tuple[tuple[float, ...] | None, str]:
    """The vector, or None where the plain or the staggered magnetisation serves; and that in words."""
    lattice, modes = spec.geometry, spec.modes
    peak = _peak(modes)
    periods = [_period(along) for along in peak]
    if max(periods) <= _LONGEST_PERIOD and not (fits(peak, lattice.lengths) | ~np.array(lattice.periodic)).all():
        raise InputError(
            f"the couplings favour order at q = {_text(peak)}, which this model.size would frustrate. "
            f"Its lengths must be multiples of {periods}; or else give model.order_vector"
        )
    vector = _climbed(modes, lattice, peak)
    levels, states = np.linalg.eigh(modes.at(vector))
    states = states[:, levels >= levels[-1] * (1 - _TIE)].reshape(lattice.basis, -1)

    def overlap(shifts: Floats) -> float:
        return float((abs(np.exp(-2j * np.pi * shifts) @ states) ** 2).sum())

    # With several sites in a cell, the zone decides their phases.
    zones = vector - (vector > 0.5) + np.array([*itertools.product(_ZONES, repeat=len(vector))])
    overlaps = np.array([overlap(wave_at(lattice, each).shifts) for each in zones])
    if sign := natural_order(spec)[0]:
        plain = waves_of(spec, LatticeMagnet(spec).observed._replace(waves=True))[0]
        if np.allclose(plain.steps, vector) and overlap(plain.shifts) >= _NEARLY * overlaps.max():
            return None, "ferromagnetic order" if sign > 0 else "Néel order, which the staggered magnetisation measures"
    good = zones[overlaps >= _NEARLY * overlaps.max()]
    best = good[np.linalg.norm(good @ np.linalg.inv(lattice.cell.vectors).T, axis=1).round(6).argmin()]
    words = f"order_vector = {_text(best)}"
    if max(periods) > _LONGEST_PERIOD or not np.allclose(vector, peak):
        words += " at this size. They form a spiral, so mpt compare needs sizes that share one model.order_vector"
    return tuple((best.round(12) + 0.0).tolist()), words


def _peak(modes: Modes) -> Floats:
    """Of the wave vectors with the highest eigenvalue, the one with the shortest period."""
    vectors, levels = modes.spectrum()
    tied = vectors[levels[:, -1] >= levels.max() * (1 - _TIE)]
    return min(tied, key=lambda vector: sum(map(_period, vector)))


def _climbed(modes: Modes, lattice: Lattice, start: Floats) -> Floats:
    """The best wave vector near `start` that fits the lattice."""
    lengths = np.array(lattice.lengths)
    steps = np.array([*itertools.product((0, 1, -1), repeat=len(lengths))]) / lengths
    vector = np.where(lattice.periodic, np.rint(start * lengths) / lengths, start)
    while True:
        levels = np.array([np.linalg.eigvalsh(modes.at(vector + step))[-1] for step in steps])
        if not (best := int(np.argmax(levels >= levels.max() - _TIE * abs(levels).max()))):
            return vector.round(12) % 1
        vector = vector + steps[best]


def _period(along: float) -> int:
    return Fraction(along).limit_denominator(1000).denominator


def _text(vector: Floats) -> str:
    return f"[{', '.join(f'{along + 0.0:.6g}' for along in vector)}]"
