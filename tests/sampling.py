"""Simulations driven directly, and the exact answers that they are held to."""

import itertools

import numpy as np

from mpt.config import load_input
from mpt.parallel.team import Team
from mpt.runfile.records import to_sample
from mpt.tempering.budget import Budget
from mpt.tempering.pairs import is_paired
from mpt.tempering.plan import Plan
from mpt.tempering.simulation import Simulation

SMALL = Budget(blocks=128, histogram_blocks=4, bins=32, points=16, controls=True)


def simulation(values, model=None, log_weights=None, budget=SMALL):
    given = load_input(values).resolved(0)
    model = model or given.model.build()
    ladder, paired = np.array(given.ladder.listed), is_paired(model, given.run, given.ladder)
    plan = Plan(model, model.system, given.run, ladder, log_weights, given.seed, paired=paired)
    return Simulation(plan, Team(), 0, model.disorder(0), budget)


def finish(running):
    while not running.finished:
        running.epoch()
    return running


def saved(running):
    return {name: share.values.copy() for name, share in running.save().items()}


def results(running):
    return to_sample(0, saved(finish(running)), running.plan.run)


def estimates(tally, names):
    """Each observable's mean and error by rung, with the energy's variance, by a jackknife over blocks."""
    blocks = tally.sums[:, tally.sums[:, :, 0].sum(0) > 0]
    rest = blocks.sum(1, keepdims=True) - blocks
    means = np.moveaxis(rest[..., 1:] / rest[..., :1], -1, 0)
    values = {"energy": means[0] + tally.centre[:, None], "variance": means[1] - means[0] ** 2}
    values |= dict(zip(names, means[2:], strict=True))
    return {name: (each.mean(1), each.std(1) * np.sqrt(each.shape[1] - 1)) for name, each in values.items()}


def worst_deviation(measured, exact):
    """In standard errors, over the rungs and the observables in `exact`. Any NaN or infinity fails."""
    deviations = []
    for name in exact:
        mean, error = measured[name]
        assert all(np.isfinite(each).all() for each in (mean, error, exact[name])), f"{name} is not finite"
        deviations.append((np.abs(mean - exact[name]) / (error + 1e-9)).max())
    return max(deviations)


def bonds_of(lattice, lengths):
    """The lattice's bonds and each site's coordinates, written down without the package."""
    cells = list(itertools.product(*map(range, lengths)))

    def number(cell, step):
        return cells.index(tuple((x + d) % n for x, d, n in zip(cell, step, lengths, strict=True)))

    if lattice == "honeycomb":
        bonds = [
            (2 * i, 2 * number(cell, step) + 1) for i, cell in enumerate(cells) for step in [(0, 0), (-1, 0), (0, -1)]
        ]
        return np.array(bonds), np.array([(x + b / 3, y + b / 3) for x, y in cells for b in (0, 1)])
    steps = [*np.eye(len(lengths), dtype=int), *[(1, 1)] * (lattice == "triangular")]
    return np.array([(i, number(cell, step)) for i, cell in enumerate(cells) for step in steps]), np.array(cells)


class Enumeration:
    """Every state of H = -sum J s s - sum h s."""

    def __init__(self, sites, bonds, couplings, fields, temperatures):
        self.spins = 1.0 - 2 * (np.arange(2**sites)[:, None] >> np.arange(sites) & 1)
        self.links = self.spins[:, bonds[:, 0]] * self.spins[:, bonds[:, 1]]
        self.energy = -(self.links * couplings).sum(1) - (self.spins * fields).sum(1)
        weights = np.exp(-np.outer(1 / np.array(temperatures), self.energy - self.energy.min()))
        self.log_z = np.log(weights.sum(1)) - self.energy.min() / np.array(temperatures)
        self.weights = weights / weights.sum(1, keepdims=True)

    def means(self):
        m, mean = self.spins.mean(1), self.weights @ self.energy
        return {
            "energy": mean,
            "variance": self.weights @ self.energy**2 - mean**2,
            "abs_magnetization": self.weights @ np.abs(m),
            "magnetization_squared": self.weights @ m**2,
            "magnetization_fourth": self.weights @ m**4,
        }

    def correlations(self):
        return np.array([(self.spins.T * weights) @ self.spins for weights in self.weights])
