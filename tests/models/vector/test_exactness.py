"""Every term and every move against exact answers."""

import numpy as np
import pytest

import mpt
from mpt.models.vector import metropolis, model
from tests.models.vector.exact import Triangle, from_log_z, ring, trimers, vectors
from tests.support import assert_agrees

LADDER = [0.5, 0.9, 2.0]
XXZ, KITAEV = np.diag([1.0, 1, -0.4]).tolist(), [np.diag(axis).tolist() for axis in np.eye(3) * [1, -1, 0.7]]
DM = [[0.5, 0.8, 0], [-0.8, 0.5, 0], [0, 0, 0.5]]
ANY = [[0.9, 0.3, -0.2], [-0.4, -0.5, 0.6], [0.1, 0.2, 0.7]]
# Each has its bonds, its other keys, and whether it has clusters.
CASES = {
    "numbers": ("heisenberg", [1.0, -0.7, 0.4], {}, True),
    "two spins": ("heisenberg", [-1.0], {}, True),
    "an easy axis": ("heisenberg", [XXZ, DM, -0.6], {"field": [0, 0, 0.3], "anisotropy": 1.2}, False),
    "XXZ": ("heisenberg", [XXZ, XXZ, -0.6], {"field": 0.3, "anisotropy": 0.5}, True),
    "Kitaev": ("heisenberg", KITAEV, {"field": [0.2, 0, 0], "anisotropy": 0.1}, True),
    "DM": ("heisenberg", [DM, DM, 1.0], {}, True),
    "anything": ("heisenberg", [ANY, DM, XXZ], {"field": [0.3, -0.2, 0.4], "anisotropy": -0.8}, False),
    "two spins, anything": ("heisenberg", [ANY], {"field": [0.3, -0.2, 0.4], "anisotropy": 0.8}, False),
    "xy": ("xy", [1.0, -0.7, 0.4], {}, True),
    "xy, an axis": ("xy", [[[1, 0], [0, 0.3]], -0.7, 0.4], {"field": 0.5}, True),
    "xy, anything": ("xy", [[[0.9, 0.3], [-0.4, -0.5]], 1.0, 0.4], {"field": [0.3, -0.4]}, False),
}
MIXES = {
    "local": {"overrelaxation": 0, "clusters": "none"},
    "over-relaxation": {"overrelaxation": 5, "clusters": "none"},
    "wolff": {"overrelaxation": 0, "clusters": "wolff"},
    "swendsen-wang": {"overrelaxation": 0, "clusters": "swendsen-wang"},
}


def triangle(kind, bonds, keys):
    n, field = 2 + (kind != "xy"), keys.get("field", 0.0)
    field = field if np.ndim(field) else field * np.eye(n)[0 if n == 2 else 2]
    return Triangle(n, bonds, field, keys.get("anisotropy", 0.0)), np.array(field)


def check_trimers(kind, bonds, keys, mix, cells=11):
    run = mix | {"sweeps_per_round": 1, "sweeps": 30_000}
    result = mpt.run(vectors(kind, LADDER, seed=2, cell=trimers(bonds), size=cells, run=run, **keys), output=False)
    exact, field = triangle(kind, bonds, keys)
    for name, values in zip(("energy", "heat_capacity"), from_log_z(exact.log_z, LADDER, 3), strict=True):
        assert_agrees(result[name], values)
    means, products = map(np.array, zip(*(exact.moments(1 / each) for each in LADDER), strict=True))
    m = means.mean(1)
    covariance = (products.mean((1, 2)) - m[:, :, None] * m[:, None]) / cells
    assert_agrees(result["magnetization_squared_by_component"], covariance.diagonal(0, 1, 2) + m**2)
    if field.any():
        axis, found = field / np.linalg.norm(field), result["magnetization_by_component"]
        assert_agrees(result["susceptibility"], 3 * cells * (axis @ covariance @ axis) / LADDER)
        assert np.all(abs(found.mean - m) <= 4 * np.nan_to_num(found.error) + 1e-9)
        assert np.all(abs(result["magnetization"].mean - m @ axis) < 4 * result["magnetization"].error)


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("case", CASES)
def test_each_term_matches_quadrature_with_each_move(case, mix):
    kind, bonds, keys, has_clusters = CASES[case]
    if has_clusters or MIXES[mix]["clusters"] == "none":
        check_trimers(kind, bonds, keys, MIXES[mix])
    else:
        with pytest.raises(mpt.InputError, match=r"run\.clusters"):
            check_trimers(kind, bonds, keys, MIXES[mix])


def test_clusters_without_the_symmetry_fail(monkeypatch):
    isotropic = model.Symmetry(3, [], [])
    kind, bonds, keys, _ = CASES["XXZ"]
    real = model.Symmetry

    def wrong(*terms):
        symmetry = real(*terms)
        symmetry.mirrors = isotropic.mirrors
        return symmetry

    monkeypatch.setattr(model, "Symmetry", wrong)
    with pytest.raises(AssertionError):
        check_trimers(kind, bonds, keys, MIXES["wolff"])


@pytest.mark.parametrize("bias", [0.0, 0.6])
def test_the_plain_kernel_is_right_unless_its_turns_are_biased(bias):
    kind, bonds, keys, _ = CASES["anything"]
    exact, field = triangle(kind, bonds, keys)
    matrices, random, spins, energies = np.zeros((3, 3, 3, 3)), np.random.default_rng(1), np.eye(3), []
    for i, bond in enumerate(np.array(bonds)):
        matrices[i, (i + 1) % 3], matrices[(i + 1) % 3, i] = bond, bond.T
    for _ in range(2000):
        for turns in random.normal(2 * bias, 1 - bias, (3, 3)), None:
            metropolis.sweep(spins, matrices, np.tile(field, (3, 1)), keys["anisotropy"], 2.0, turns, random.random(3))
        pairs = np.einsum("ia,ijab,jb", spins, matrices, spins) / 2
        energies.append(-(pairs + spins.sum(0) @ field + keys["anisotropy"] * (spins[:, 2] ** 2).sum()) / 3)
    blocks = np.reshape(energies, (40, -1)).mean(1)
    assert (abs(blocks.mean() - from_log_z(exact.log_z, [0.5], 3)[0][0]) < 4 * blocks.std() / 40**0.5) == (not bias)


@pytest.mark.parametrize(("kind", "sites"), [("xy", 16), ("xy", 37), ("heisenberg", 5), ("heisenberg", 32)])
def test_rings_from_very_cold_to_hot(kind, sites):
    ladder = np.geomspace(0.001, 10, 31)
    result = mpt.run(vectors(kind, ladder, lattice="chain", size=sites, run={"sweeps": 100_000}), output=False)
    energy, heat_capacity = ring(kind, sites, ladder)
    assert not result.warnings
    assert_agrees(result["energy"], energy)
    assert_agrees(result["heat_capacity"], heat_capacity)


def test_the_coldest_rung_allowed_is_right_and_a_colder_one_is_refused():
    values = vectors("heisenberg", [2.1e-5], lattice="chain", size=8, run={"sweeps": 1_000_000})
    result, (energy, heat_capacity) = mpt.run(values, output=False), (-1 + 2.1e-5 * 7 / 8, 7 / 8)
    assert_agrees(result["energy"], energy)
    assert_agrees(result["heat_capacity"], heat_capacity)
    with pytest.raises(mpt.InputError, match=r"too cold .* T = 0\.0001 will do"):
        mpt.run(values | {"ladder": {"temperatures": [1e-5]}}, output=False)


def test_a_strong_easy_axis_traps_no_spin():
    bonds, keys = [0.1, 0.1, 0.1], {"field": 0.2, "anisotropy": 30.0}
    result = mpt.run(vectors("heisenberg", [1.0], cell=trimers(bonds), size=11, **keys), output=False)
    assert result["magnetization"].mean[0] == pytest.approx(0.235, abs=0.01)  # nearly Ising spins


def test_a_strong_field_does_not_forbid_a_reversal():
    """A lone spin with a steep easy axis is nearly an Ising spin, and spends 1 part in 7500 against this field."""
    run, heights = {"sweeps": 100_000}, np.linspace(-1, 1, 200_001)
    values = vectors("heisenberg", [1.0], lattice="chain", size=256, coupling=0, field=4.5, anisotropy=30.0, run=run)
    weights = np.exp(4.5 * heights + 30 * heights**2)
    assert_agrees(
        mpt.run(values, output=False)["magnetization"], np.trapezoid(weights * heights) / np.trapezoid(weights)
    )


@pytest.mark.parametrize(
    "geometry", [{"graph": np.triu(np.ones((3, 3)), 1), "sign": -1}, {"lattice": "complete", "size": 3}]
)
def test_graphs_and_the_complete_lattice_take_every_term(geometry):
    bond, keys = 1.0 if "graph" in geometry else np.array(XXZ), {"field": [0.3, 0, 0.1], "anisotropy": 0.6}
    coupling = {} if "graph" in geometry else {"coupling": 3 * bond}
    result = mpt.run(vectors("heisenberg", LADDER, **geometry, **coupling, **keys), output=False)
    assert_agrees(result["energy"], from_log_z(triangle("heisenberg", [bond] * 3, keys)[0].log_z, LADDER, 3)[0])


def test_a_weak_twist_winds_a_long_ring():
    cell = {
        "vectors": [[1]],
        "sites": [[0]],
        "bonds": [{"from": 0, "to": 0, "offset": [1], "coupling": [[1, 0.15], [-0.15, 1]]}],
    }
    result = mpt.run(vectors("xy", np.geomspace(0.02, 1, 16), cell=cell, size=42), output=False)
    strength = np.hypot(1, 0.15)  # one turn all but fits this length
    assert result["energy"].mean[0] == pytest.approx(strength * ring("xy", 42, [0.02 / strength])[0][0], abs=3e-4)


def test_square_xy_matches_hasenbusch():
    result = mpt.run(vectors("xy", [1 / 1.1199], lattice="square", size=16, run={"sweeps": 300_000}), output=False)
    for name, value in ("helicity_modulus", 0.72536 / 1.1199), ("xi_over_length", 0.79953):
        assert_agrees(result[name], value)
    assert_agrees(result["magnetization_squared"], 133.011 / 256)


def test_the_pyrochlore_antiferromagnet_has_a_quarter_of_its_modes_free():
    values = vectors("heisenberg", [0.0001], lattice="pyrochlore", size=3, coupling=-1, run={"sweeps": 100_000})
    found = mpt.run(values, output=False)["heat_capacity"].mean[0]
    assert abs(found - 0.75) < 4 * 0.75 * (2 / 25_000) ** 0.5  # the error of a variance from half the 50,000 rounds
