"""The kernels against exact answers."""

import numpy as np
import pytest

from mpt.models.ising import exact, uniform
from tests.sampling import Enumeration, bonds_of, estimates, results, simulation, worst_deviation
from tests.support import ising

TEMPERATURES = [1.6, 2.5, 4.0]
LIMIT = 4.5  # standard errors, for about 1,500 comparisons in all
KERNELS = pytest.mark.parametrize("kernel", ["auto", "general"])


def run(ladder=TEMPERATURES, sweeps=200_000, copies=1, **model):
    running = simulation(ising(ladder=ladder, run={"sweeps": sweeps, "sweeps_per_round": 4, "copies": copies}, **model))
    return results(running), running.plan.system


@KERNELS
@pytest.mark.parametrize(
    ("lattice", "size", "coupling", "field"),
    [
        ("chain", [2], 1.0, 0.0),
        ("chain", [8], 1.0, 0.0),
        ("chain", [8], 1.0, 1e-6),
        ("chain", [7], -1.0, 0.0),
        ("chain", [9], 0.0, -0.7),
        ("square", [2, 2], 1.0, 0.0),
        ("square", [2, 2], 1.0, 1e-6),
        ("square", [4, 4], -1.0, 0.0),
        ("square", [3, 3], -1.0, 0.0),
        ("square", [3, 5], 0.7, 0.0),
        ("square", [4, 3], 1.0, 0.4),
        ("square", [2, 6], -1.0, -2.0),
        ("triangular", [2, 2], 0.5, 0.0),
        ("triangular", [3, 3], -1.0, 0.0),
        ("triangular", [4, 3], -1.0, 1.3),
        ("honeycomb", [2, 2], 1.0, 0.0),
        ("honeycomb", [3, 2], -1.0, 0.5),
        ("cubic", [2, 2, 2], 0.5, 1e-6),
        ("cubic", [3, 2, 2], -1.0, 0.0),
        ("hypercubic", [2, 2, 2, 2], 0.3, 0.0),
    ],
)
def test_lattices_match_enumeration(lattice, size, coupling, field, kernel):
    sample, system = run(lattice=lattice, size=size, coupling=coupling, field=field, kernel=kernel)
    bonds, places = bonds_of(lattice, size)
    states = Enumeration(system.sites, bonds, coupling, field, TEMPERATURES)
    expected, order = states.means(), states.spins
    if field:
        expected["magnetization"] = states.weights @ states.spins.mean(1)
    if coupling < 0 and (lattice == "honeycomb" or (lattice != "triangular" and not any(n % 2 for n in size))):
        order = order * (-1.0) ** (np.arange(system.sites) if lattice == "honeycomb" else places.sum(1))
        expected["staggered_magnetization"] = states.weights @ np.abs(order.mean(1))
        expected["staggered_magnetization_fourth"] = states.weights @ order.mean(1) ** 4
    if "structure_factor" in system.observables:
        wave = np.exp(2j * np.pi * places[:, 0] / size[0])
        expected["structure_factor"] = states.weights @ np.abs((order * wave).mean(1)) ** 2
    assert worst_deviation(estimates(sample.measurements, system.observables), expected) < LIMIT


@KERNELS
@pytest.mark.parametrize(("lattice", "size", "field"), [("chain", [8], 0), ("chain", [8], 1e-6), ("square", [2, 2], 0)])
def test_one_rung_alone_is_ergodic(lattice, size, field, kernel):
    """Unscaled Metropolis in a fixed order fails on each of these."""
    sample, system = run([2.5], lattice=lattice, size=size, field=field, kernel=kernel, start="random")
    states = Enumeration(system.sites, bonds_of(lattice, size)[0], 1.0, field, [2.5])
    assert worst_deviation(estimates(sample.measurements, system.observables), states.means()) < LIMIT


def test_a_kernel_with_slightly_wrong_thresholds_fails(monkeypatch):
    monkeypatch.setattr(uniform, "ACCEPTANCE_SCALE", 0.85)  # uphill only: downhill stays at 7/8
    sample, system = run(size=[4, 4])
    states = Enumeration(16, bonds_of("square", [4, 4])[0], 1.0, 0.0, TEMPERATURES)
    assert worst_deviation(estimates(sample.measurements, system.observables), states.means()) > 2 * LIMIT


def test_probabilities_below_the_leading_bits_are_right():
    """Free spins in a strong field flip up only through the words that settle ties."""
    temperatures = np.array([0.2, 0.3])
    sample, system = run(temperatures, 4000, lattice="chain", size=4096, coupling=0.0, field=1.0)
    expected = {"magnetization": np.tanh(1 / temperatures)}
    assert worst_deviation(estimates(sample.measurements, system.observables), expected) < LIMIT


@pytest.mark.parametrize(
    ("size", "sweeps"),
    [([21, 21], 40_000), ([33, 18], 20_000), ([64, 64], 10_000), ([256, 256], 2000), ([1024, 1024], 400)],
)
def test_larger_squares_match_kaufman(size, sweeps):
    temperatures = np.array([0.1, 1.8, 3.0])
    sample, system = run(temperatures, sweeps, size=size)
    measured = estimates(sample.measurements, system.observables)
    assert worst_deviation(measured, {"energy": exact.square(tuple(size), 1.0).energy(temperatures)}) < LIMIT
    assert measured["abs_magnetization"][0][0] == measured["magnetization_fourth"][0][0] == 1
    assert measured["structure_factor"][0][0] == 0


def check_overlaps(sample, system, states):
    expected = {
        "overlap_squared": (states.correlations() ** 2).mean((1, 2)),
        "link_overlap": ((states.weights @ states.links) ** 2).mean(1),
        "energy": 2 * states.means()["energy"],
    }
    assert worst_deviation(estimates(sample.measurements, system.observables), states.means()) < LIMIT
    measured = estimates(sample.tallies["overlap"], system.overlaps)
    assert worst_deviation(measured, expected) < LIMIT
    counts = sample.overlap_counts.sum(1)
    from_distribution = counts @ np.linspace(1, -1, system.sites + 1) ** 2 / counts.sum(1)
    np.testing.assert_allclose(from_distribution, measured["overlap_squared"][0], rtol=1e-5, equal_nan=False)
    assert sample.lowest_energy == pytest.approx(states.energy.min(), abs=1e-12)
    lowest = np.flatnonzero((states.spins == sample.lowest_state["spins"].ravel()).all(1))
    assert states.energy[lowest] == pytest.approx(sample.lowest_energy, abs=1e-12)
    return measured


@pytest.mark.parametrize(
    ("lattice", "size", "coupling", "field", "kernel"),
    [
        ("square", [4, 3], "bimodal", 0.0, "auto"),
        ("square", [4, 3], "bimodal", 0.0, "general"),
        ("cubic", [2, 3, 2], "bimodal", 0.3, "auto"),
        ("honeycomb", [2, 3], "bimodal", 0.0, "auto"),
        ("triangular", [3, 4], "gaussian", 0.3, "auto"),
    ],
)
def test_glasses_match_enumeration(lattice, size, coupling, field, kernel):
    ladder = [0.9, 1.4, 2.2]
    sample, system = run(ladder, copies=3, lattice=lattice, size=size, coupling=coupling, field=field, kernel=kernel)
    bonds, places = bonds_of(lattice, size)
    states = Enumeration(system.sites, bonds, sample.disorder["couplings"], field, ladder)
    measured = check_overlaps(sample, system, states)
    phases = np.cos(2 * np.pi * (places[:, None, 0] - places[None, :, 0]) / size[0])
    expected = {"overlap_structure_factor": (states.correlations() ** 2 * phases).mean((1, 2))}
    assert worst_deviation(measured, expected) < LIMIT


@pytest.mark.parametrize(("sign", "heavy"), [(1, 1.0), (-1, 1.0), (1, 3e8)])
def test_graphs_match_enumeration(sign, heavy):
    """The heavy bond and field cancel at site 0, and leave weights that single precision can't see."""
    random = np.random.default_rng(5)
    matrix = np.triu(random.normal(size=(10, 10)) * (random.random((10, 10)) < 0.5))
    if heavy > 1:
        matrix[0, 0], matrix[0, 9], matrix[9, 9] = heavy + 0.3, heavy, 4 * heavy
    ladder = [0.9, 1.4, 2.2]
    sample, system = run(ladder, 60_000, copies=2, graph=matrix, sign=sign)
    bonds = np.argwhere(np.triu(matrix, 1))
    states = Enumeration(10, bonds, -sign * matrix[*bonds.T], -sign * matrix.diagonal(), ladder)
    if heavy > 1:
        expected = {"magnetization": states.weights @ states.spins.mean(1)}
        assert worst_deviation(estimates(sample.measurements, system.observables), expected) < LIMIT
    else:
        check_overlaps(sample, system, states)


def test_single_moves_match_enumeration():
    settings = {"sweeps": 60_000, "sweeps_per_round": 2, "protocol": "sabo2008", "exchange": "random-pair"}
    running = simulation(ising(ladder=TEMPERATURES, run=settings, size=[4, 3], field=0.2))
    states = Enumeration(12, bonds_of("square", [4, 3])[0], 1.0, 0.2, TEMPERATURES)
    sample = results(running)
    assert worst_deviation(estimates(sample.measurements, running.plan.system.observables), states.means()) < LIMIT
    assert sample.exchange.attempts.sum() == 12 * 60_000
