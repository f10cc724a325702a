import numpy as np
import pytest
from scipy.special import ellipk, logsumexp

from mpt.models.ising import exact

T_C = 2 / np.log(1 + np.sqrt(2))
TEMPERATURES = np.array([0.01, 0.1, 0.7, 2.0, T_C, 2.5, 10.0, 1e4])


def assert_equals_enumeration(thermo, shape, coupling, field=0.0):
    sites = int(np.prod(shape))
    spins = (1 - 2 * (np.arange(2**sites)[:, None] >> np.arange(sites) & 1)).reshape(-1, *shape)
    bonds = sum(spins * np.roll(spins, 1, axis) for axis in range(1, len(shape) + 1))
    levels, counts = np.unique((-coupling * bonds - field * spins).reshape(-1, sites).sum(1), return_counts=True)
    logs = np.log(counts) - levels / TEMPERATURES[:, None]
    log_z = logsumexp(logs, axis=1)
    weights = np.exp(logs - log_z[:, None])
    energy = weights @ levels
    variance = (weights * (levels - energy[:, None]) ** 2).sum(axis=1)
    assert thermo.log_z(TEMPERATURES) == pytest.approx(log_z, abs=1e-10)
    assert thermo.energy(TEMPERATURES) == pytest.approx(energy, abs=1e-10)
    assert thermo.heat_capacity(TEMPERATURES) == pytest.approx(variance / TEMPERATURES**2, abs=1e-9)


@pytest.mark.parametrize(
    ("lengths", "coupling"),
    [((2, 2), 1), ((2, 5), 1), ((3, 3), 1), ((5, 3), 0.6), ((4, 4), 1), ((4, 2), -1.5), ((3, 4), 0)],
)
def test_square_equals_enumeration(lengths, coupling):
    assert_equals_enumeration(exact.square(lengths, coupling), lengths, coupling)


@pytest.mark.parametrize("length", [2, 7, 10])
@pytest.mark.parametrize(("coupling", "field"), [(1, 0), (-1, 0), (1, 0.3), (-1, 2), (0, 1), (1, 1e-6)])
def test_chain_equals_enumeration(length, coupling, field):
    assert_equals_enumeration(exact.chain(length, coupling, field), (length,), coupling, field)


def test_a_frustrated_square_has_no_exact_form():
    assert exact.square((4, 5), -1) is None


def test_onsager_equals_the_closed_forms():
    temperatures = np.array([0.5, 2.0, 2.26, 2.27, 3.0, 50.0])
    k = 2 / temperatures
    modulus = 2 * np.sinh(k) / np.cosh(k) ** 2
    energy = -(1 + 2 / np.pi * (2 * np.tanh(k) ** 2 - 1) * ellipk(modulus**2)) / np.tanh(k)
    thermo = exact.onsager(1, 1)
    assert thermo.energy(temperatures) == pytest.approx(energy, abs=1e-10)
    assert thermo.energy(T_C) == pytest.approx(-np.sqrt(2), abs=1e-9)
    catalan = 0.915965594177219
    assert thermo.log_z(T_C) == pytest.approx(np.log(2) / 2 + 2 * catalan / np.pi, abs=1e-11)


@pytest.mark.parametrize("lengths", [(20, 20), (300, 512)])
def test_the_short_cut_for_wide_lattices_changes_nothing(lengths, monkeypatch):
    temperatures, thermo = np.geomspace(0.1, 100, 60), exact.square(lengths, 1)
    quick = thermo.derivatives(1 / temperatures)
    monkeypatch.setattr(exact, "_BULK_LENGTHS", np.inf)
    assert quick == pytest.approx(thermo.derivatives(1 / temperatures), abs=1e-10 * np.prod(lengths))


def test_huge_and_cold_systems_stay_exact():
    sites, cold = 4096**2, np.array([0.01, 0.1])
    thermo = exact.square((4096, 4096), 1)
    assert thermo.energy(cold) / sites == pytest.approx(-2, abs=1e-13)
    assert thermo.log_z(cold) + thermo.energy(cold) / cold == pytest.approx(np.log(2), abs=1e-5)
    assert thermo.heat_capacity(cold) == pytest.approx(0, abs=1e-9)
    # Ferdinand and Fisher's peak: (8/π) K² ln L + 0.13815.
    assert thermo.heat_capacity(T_C) / sites == pytest.approx(8 / np.pi / T_C**2 * np.log(4096) + 0.13815, abs=1e-4)
    assert exact.chain(sites + 1, -1, 0).energy(0.01) == pytest.approx(1 - sites, abs=1e-4)
