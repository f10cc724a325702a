import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.special import eval_legendre

from mpt.models.lennard_jones.spec import LennardJonesSpec
from mpt.models.lennard_jones.structure import to_xyz
from tests.models.user.own import batch_of


def energy(positions):
    sixth = pdist(positions) ** -6
    return 4 * np.sum(sixth * (sixth - 1))


def bond_order(positions, degree):
    """By the addition theorem, from the angles between bonds."""
    bonds = np.array([a - b for a, b in itertools.combinations(positions, 2)])
    lengths = np.linalg.norm(bonds, axis=1)
    units = (bonds / lengths[:, None])[lengths < 1.391]
    return np.sqrt(eval_legendre(degree, units @ units.T).mean()) if len(units) else 0.0


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 70), st.floats(0.6, 1.5), st.floats(0.05, 2))
def test_moves_keep_the_sphere_and_measurements_match_their_definitions(atoms, room, temperature):
    radius = room * atoms ** (1 / 3)
    batch, replicas = batch_of(LennardJonesSpec(atoms=atoms, radius=radius).build(), [atoms], temperature)
    start = energy(batch.configuration(0)["positions"])
    for _ in range(50):
        batch.local(1)
        positions = batch.configuration(0)["positions"]
        assert np.linalg.norm(positions - positions.mean(axis=0), axis=1).max() <= radius
    batch.measure(1)
    gyration = np.sqrt(positions.var(axis=0).sum())
    expected = [energy(positions), gyration, bond_order(positions, 4), bond_order(positions, 6)]
    np.testing.assert_allclose(replicas.values[0], expected, rtol=1e-11, atol=1e-12, equal_nan=False)
    assert start + batch.changes[0] == pytest.approx(expected[0], rel=1e-10, abs=1e-10)


def test_a_dimer_matches_quadrature():
    radius, temperature = 1.0, 0.5
    r = np.linspace(0.7, 2 * radius, 100_001)
    potential = 4 * (r**-12 - r**-6)
    exact = np.average(potential, weights=r**2 * np.exp(-potential / temperature))
    batch, replicas = batch_of(LennardJonesSpec(atoms=2, radius=radius).build(), range(32), temperature)
    replicas.step_sizes[:] = 0.5
    series = []
    for _ in range(4000):
        batch.local(5)
        batch.measure(0)
        series.append(replicas.values[:, 0].copy())
    means = np.mean(series[100:], axis=0)
    assert abs(means.mean() - exact) < 4 * means.std(ddof=1) / np.sqrt(32) < 0.01


def test_xyz_holds_the_minimum_of_the_basin():
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], k) for a in (1, -1) for b in (1, -1) for k in range(3)]
    shaken = 0.57 * np.array([[0, 0, 0], *corners]) + np.random.default_rng(1).normal(0, 0.05, (13, 3))
    for minimise, expected in (True, -44.326801), (False, energy(shaken)):
        count, comment, *lines = to_xyz(shaken, minimise).splitlines()
        assert count == "13"
        assert energy(np.loadtxt(lines, usecols=(1, 2, 3))) == pytest.approx(expected, abs=1e-6)
        assert float(comment.split()[0].removeprefix("energy=")) == pytest.approx(expected, abs=1e-6)
