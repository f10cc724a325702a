"""Exact answers for vector spins, which know nothing of the package."""

import numpy as np
from scipy import special


def vectors(kind, ladder, *, seed=1, run=None, **model):
    run = {"sweeps": 20_000, "warmup": 1000} | (run or {})
    return {"seed": seed, "model": {"kind": kind} | model, "ladder": {"temperatures": list(ladder)}, "run": run}


def from_log_z(log_z, temperatures, sites):
    """The energy and heat capacity per site."""
    beta = 1 / np.array(temperatures)
    low, middle, high = ([log_z(each) for each in beta * factor] for factor in (0.999, 1, 1.001))
    low, middle, high = map(np.array, (low, middle, high))
    return (low - high) / (0.002 * beta * sites), (low - 2 * middle + high) / 1e-6 / sites


def ring(kind, sites, temperatures):
    orders = np.arange(400)

    def log_z(beta):
        if kind == "xy":
            terms, weights = special.ive(orders, beta), np.where(orders, 2, 1)
        else:
            terms, weights = special.ive(orders + 0.5, beta) / np.sqrt(beta), 2 * orders + 1
        return sites * (beta + np.log(terms[0])) + np.log(weights @ (terms / terms[0]) ** sites)

    return from_log_z(log_z, temperatures, sites)


def directions(n):
    """Points on the circle or the sphere, and their weights."""
    turns = 2 * np.pi * np.arange(32) / 32
    if n == 2:
        return np.c_[np.cos(turns), np.sin(turns)], np.ones(32)
    heights, weights = np.polynomial.legendre.leggauss(16)
    z, angle = np.repeat(heights, 32), np.tile(turns, 16)
    return np.c_[np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z], np.repeat(weights, 32)


class Triangle:
    """Three spins by quadrature, with bonds from 0 to 1, 1 to 2 and 2 to 0. With one bond, the third spin is free."""

    def __init__(self, n, bonds, field=0.0, anisotropy=0.0):
        self.points, self._weights = directions(n)
        matrices = [np.array(bond) if np.ndim(bond) else bond * np.eye(n) for bond in [*bonds, 0, 0][:3]]
        self._bonds = [self.points @ matrix @ self.points.T for matrix in matrices]
        self._own = np.broadcast_to(field, (3, n)) @ self.points.T + anisotropy * self.points[:, -1] ** 2

    def _factors(self, beta):
        pairs = zip(self._own, self._bonds, strict=True)
        return [(self._weights * np.exp(beta * own))[:, None] * np.exp(beta * bond) for own, bond in pairs]

    def log_z(self, beta):
        a, b, c = self._factors(beta)
        return np.log(((a @ b) * c.T).sum())

    def moments(self, beta):
        """⟨S_i⟩ by (site, component), and ⟨S_i S_j⟩ by (site, site, component, component)."""
        factors, points = self._factors(beta), self.points
        means, products = np.zeros((3, points.shape[1])), np.zeros((3, 3, *[points.shape[1]] * 2))
        for i in range(3):
            j = (i + 1) % 3
            joint = factors[i] * (factors[j] @ factors[(i + 2) % 3]).T
            joint /= joint.sum()
            means[i], products[i, i] = joint.sum(1) @ points, points.T * joint.sum(1) @ points
            products[i, j] = points.T @ joint @ points
            products[j, i] = products[i, j].T
        return means, products


def trimers(bonds, sites=3):
    """A cell whose copies are independent, so that many fill the vectors."""
    listed = [{"from": i, "to": (i + 1) % 3, "offset": [0], "coupling": bond} for i, bond in enumerate(bonds)]
    return {"vectors": [[1.0]], "sites": [[i / 4] for i in range(sites)], "bonds": listed}
