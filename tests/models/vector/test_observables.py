"""What is measured of vector spins, against plain formulas and exact limits."""

import numpy as np
import pytest

import mpt
from mpt.models.base import column_names
from mpt.models.vector.symmetry import Symmetry
from tests.models.vector.exact import Triangle, trimers, vectors
from tests.models.vector.test_layout import batch_of, built
from tests.support import assert_agrees


def measured(model, spins):
    batch, replicas = batch_of(model, [1.0])
    batch.unpack(0, {"spins": spins})
    batch.measure(True)
    names = np.array(["energy", *column_names(model.system.observables)])
    return {name: replicas.values[0, names == name] for name in names}


def pointing(angles):
    return np.stack([np.cos(angles), np.sin(angles)], -1)


def test_sublattices_and_a_spiral():
    model = built("xy", lattice="kagome", size=9, coupling=-1.0, order_vector=[1 / 3, 1 / 3])
    spins = pointing(np.random.default_rng(1).normal(size=(81, 3)) * [0.1, 1, 3])
    assert measured(model, spins)["magnetization_by_sublattice"] == pytest.approx(np.linalg.norm(spins.mean(0), axis=1))
    model = built("xy", lattice="triangular", size=9, coupling=-1.0, order_vector=[1 / 3, 1 / 3])
    found = measured(model, pointing(2 * np.pi / 3 * np.indices((9, 9)).sum(0)))
    assert (found["order_parameter"], found["energy"] / 81) == pytest.approx((1, -1.5), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "size", "sign"), [("square", 9, 1), ("square", 10, -1), ("triangular", 11, 1), ("kagome", 6, 1)]
)
def test_one_vortex_between_open_edges_counts_once(name, size, sign):
    model = built("xy", lattice=name, size=size, coupling=sign, boundary="open")
    positions = mpt.lattice(name, size).positions
    x, y = (positions - positions.mean(0) + [0.11, 0.17]).T
    turned = np.pi * np.rint(positions.sum(1)) * (sign < 0)
    assert measured(model, pointing(np.arctan2(y, x) + turned))["vortex_density"] * model.sites == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "size", "density"), [("square", 21, 1 / 3), ("cubic", 7, 1.0), ("triangular", 20, 0.5)]
)
def test_random_spins_have_the_known_density_of_vortices(name, size, density):
    result = mpt.run(vectors("xy", [1e6], lattice=name, size=size, run={"sweeps": 5000}), output=False)
    assert_agrees(result["vortex_density"], density)


@pytest.mark.parametrize(
    ("name", "stiffness"), [("triangular", 3**0.5), ("honeycomb", 3**-0.5), ("kagome", 3**0.5 / 2)]
)
def test_the_cold_helicity_modulus_is_a_resistor_networks_conductivity(name, stiffness):
    result = mpt.run(vectors("xy", [0.001], lattice=name, size=6), output=False)
    assert result["helicity_modulus"].mean[0] == pytest.approx(stiffness, rel=2e-3)


def test_a_twist_that_can_be_turned_away_costs_nothing():
    turned = [[0.6, 0.8], [-0.8, 0.6]]
    values = vectors("xy", [0.5, 1.0], cell=trimers([turned, turned, 1.0]), size=11, run={"sweeps": 100_000})
    result = mpt.run(values, output=False)
    assert (result["twist_curvature"].mean > 50 * result["helicity_modulus"].error).all()
    assert (abs(result["helicity_modulus"].mean) < 4 * result["helicity_modulus"].error).all()


@pytest.mark.parametrize("field", [0.0, [0.5, 0.0, 0.8]])
def test_overlaps_match_quadrature(field):
    bonds, ladder = [1.0, -0.7, [[0.5, 0.8, 0], [-0.8, 0.5, 0], [0, 0, 0.5]]], [0.5, 1.5]
    run = {"copies": 4, "sweeps": 50_000}
    result = mpt.run(vectors("heisenberg", ladder, cell=trimers(bonds), size=5, field=field, run=run), output=False)
    means, products = map(np.array, zip(*(Triangle(3, bonds, field).moments(1 / each) for each in ladder), strict=True))
    connected = np.einsum("tijaa->tij", products) - means @ means.mT
    assert_agrees(result["spin_glass_susceptibility"], (connected**2).sum((1, 2)) / 3)
    assert_agrees(result["link_overlap"], (np.einsum("tijaa->tij", products)[:, [0, 1, 2], [1, 2, 0]] ** 2).mean(1))


def test_a_gaussian_glass_keeps_its_identity():
    model = {"lattice": "cubic", "size": 3, "coupling": "gaussian", "samples": 200}
    result = mpt.run(vectors("heisenberg", [0.4, 0.6], run={"copies": 2, "sweeps": 2000}, **model), output=False)
    excess = result.derive(lambda m: m["energy"] + 3 * (m["link_self_overlap"] - m["link_overlap"]) / [0.4, 0.6])
    assert np.all(abs(excess.mean) < 4 * excess.error) and np.all(excess.error < 0.03)


def test_the_structure_factor_of_a_chain():
    run = {"structure_factor": True, "structure_factor_interval": 20}
    result = mpt.run(vectors("heisenberg", [1.0], lattice="chain", size=24, run=run), output=False)
    found, u = result.structure_factor, 1 / np.tanh(1.0) - 1
    exact = (1 - u * u) / (1 - 2 * u * np.cos(2 * np.pi * found.q[:, 0]) + u * u)
    assert_agrees(found, exact[None])
    assert found.mean.mean() == pytest.approx(1, abs=1e-4)


def test_symmetries():
    slanted = np.array([1.0, 2, 2]) / 3
    in_field = Symmetry(3, [], [slanted])
    assert np.allclose(in_field.mirrors, [np.eye(3) - np.outer(slanted, slanted)])
    assert np.allclose(in_field.mean_vector, np.outer(slanted, slanted))
    assert np.allclose(Symmetry(3, [], []).mean_squares, np.eye(3).ravel() / 3)
    assert sorted(mirror.trace() for mirror in Symmetry(3, [np.diag([1, 1, 1 + 1e-6])], []).mirrors) == [1, 2]
    assert not Symmetry(3, [], [*np.eye(3)]).mirrors
    assert Symmetry(2, [[[1, 1], [-1, 1]]], []).rotates and not Symmetry(2, [np.diag([1, 0.5])], []).rotates
