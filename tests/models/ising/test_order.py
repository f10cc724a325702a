"""Order at any wave vector, and what empty sites count for."""

import itertools

import numpy as np
import pytest

import mpt
from mpt.analysis.comparison import Comparison
from mpt.config import load_input
from mpt.errors import InputError
from tests.sampling import Enumeration, bonds_of, estimates, results, simulation, worst_deviation
from tests.support import assert_agrees, ising

STRIPES = {"coupling": [1.0, -1.0], "order_vector": [0.5, 0]}


def spec_of(**model):
    values = ising(**model)
    if "cell" in model:
        del values["model"]["lattice"]
    return load_input(values).resolved(0).model


def cell(*bonds, vectors=((1, 0), (0, 1))):
    listed = [{"from": 0, "to": 0, "offset": offset, "coupling": coupling} for offset, coupling in bonds]
    return {"vectors": vectors, "sites": [[0, 0]], "bonds": listed}


@pytest.mark.parametrize(
    ("model", "partners"),
    [
        ({"order_vector": [0.5, 0]}, 2),
        ({"order_vector": [0.5, 0.5]}, 1),
        ({"order_vector": [0.25, 0]}, 4),
        ({"size": 8, "order_vector": [0.25, 0.125]}, 8),
        ({"size": [4, 6], "order_vector": [0.25, 0]}, 2),  # (0, 1/4) does not fit
        ({"size": [4, 6], "boundary": "open", "order_vector": [0.25, 0]}, 4),
        ({"lattice": "triangular", "size": 6, "order_vector": [0.333, 0.333]}, 2),
        ({"lattice": "triangular", "order_vector": [0.5, 0]}, 3),
        ({"lattice": "kagome", "order_vector": [1, 0]}, 3),
        ({"lattice": "fcc", "order_vector": [1, 0, 0]}, 3),
        ({"lattice": "fcc", "order_vector": [0.5, 0.5, 0.5]}, 4),
        ({"lattice": "bcc", "order_vector": [1, 0, 0]}, 1),
        ({"lattice": "pyrochlore", "order_vector": [0.25, 0, 0]}, 6),
        ({"lattice": "hypercubic", "size": [2] * 5, "order_vector": [0.5, 0.5, 0, 0, 0]}, 10),
        ({"cell": cell(([1, 0], 1), ([0, 1], -1)), "order_vector": [0, 0.5]}, 1),
        ({"cell": cell(([1, 0], 1), ([0, 1], 1), ([1, 1], 0), vectors=[[1, 0], [0, 3]]), "order_vector": [0, 0.5]}, 2),
        ({"cell": cell(([1, 0], 1), ([0, 1], 1), ([1, 1], 1)), "order_vector": [0, 0.5]}, 3),
        ({"cell": cell(([1, 0], -1)), "order_vector": [0.5, 0]}, 1),
    ],
)
def test_partners_follow_the_symmetries_of_the_couplings(model, partners):
    assert len(spec_of(**model).order_vectors) == partners


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"size": 5, "order_vector": [0, 0.5]}, "multiple of 1/5, and the nearest to 0.5 are 0.4 and 0.6"),
        ({"size": 1001, "order_vector": [0.5, 0]}, "0.4995005 and 0.5004995"),
        ({"order_vector": [0.5]}, "needs 2 number"),
        ({"order_vector": []}, "needs 2 number"),
        ({"order_vector": [float("nan"), 0]}, "order_vector"),
        ({"lattice": "complete", "order_vector": [0.5]}, "positions"),
        ({"lattice": "hypercubic", "size": [8] * 4, "order_vector": [0.125, 0.25, 0.375, 0]}, "limit of 96"),
    ],
)
def test_a_vector_that_cannot_be_used_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        spec_of(**model)


@pytest.mark.parametrize(
    "model",
    [
        {"size": 130, **STRIPES},
        {"size": 34, **STRIPES, "dilution": 0.3},
        {"size": [1025, 35], "order_vector": [0, 0.4], "dilution": 0.1},
        {"size": 301, "order_vector": [0, 0]},  # more windows alike than a byte can count
        {"size": [31, 20], "boundary": ["periodic", "open"], "order_vector": [0, 0.137]},
        {"lattice": "kagome", "size": 18, "order_vector": [2 / 3, 1 / 3]},
        {"lattice": "pyrochlore", "size": 2, "order_vector": [0, 0, 2], "dilution": 0.2},
    ],
)
@pytest.mark.parametrize("ladder", [0.01, 3.0])
def test_the_sums_are_those_of_the_configuration(model, ladder):
    spec = spec_of(**model)
    built, lattice = spec.build(), spec.geometry
    seeds = [np.random.SeedSequence(number) for number in range(3)]
    replicas = built.replicas(seeds, built.disorder(0), np.array([ladder]), np.zeros(3, int))
    batch = built.batch(replicas)
    batch.local(3)
    batch.measure(1)
    places = lattice.positions() @ np.linalg.inv(lattice.cell.vectors)
    beside = np.eye(len(lattice.lengths))[0] / lattice.lengths[0]
    for replica, values in enumerate(replicas.values):
        spins = batch.configuration(replica)["spins"].ravel()
        np.testing.assert_array_equal(abs(spins), replicas.disorder.get("present", 1))
        measured = dict(zip(built.system.observables, values[1:], strict=True))
        assert measured["abs_magnetization"] == abs(spins.mean())
        for name, shift in ("order_parameter_squared", 0), ("structure_factor", beside):
            waves = np.exp(2j * np.pi * places @ np.add(spec.order_vectors, shift).T)
            assert np.sqrt(measured[name]) == pytest.approx(np.linalg.norm(spins @ waves) / len(spins), abs=3e-6)


def test_stripe_order_matches_enumeration():
    ladder, between = [1.8, 2.4, 3.2], [2.1, 2.8]
    result = mpt.run(ising(ladder=ladder, run={"sweeps": 200_000}, **STRIPES), output=False)
    first, places = bonds_of("square", [4, 4])
    second = [
        (4 * x + y, (x + 1) % 4 * 4 + (y + step) % 4) for x, y, step in itertools.product(*[range(4)] * 2, (1, -1))
    ]
    for found, temperatures in (result, ladder), (result.at(between), between):
        states = Enumeration(16, np.vstack([first, second]), np.repeat([1, -1], 32), 0, temperatures)
        squared, beside = (
            (abs(states.spins @ np.exp(2j * np.pi * places @ np.transpose(vectors)) / 16) ** 2).sum(1)
            for vectors in ([(0.5, 0), (0, 0.5)], [(0.75, 0), (0.25, 0.5)])
        )
        m1, m2, m4 = (states.weights @ squared**power for power in (0.5, 1, 2))
        assert_agrees(found["order_parameter"], m1)
        assert_agrees(found["order_susceptibility"], 16 * (m2 - m1**2) / temperatures)
        assert_agrees(found["order_binder"], 1 - m4 / (3 * m2**2))
        assert_agrees(found["xi_over_length"], np.sqrt(m2 / (states.weights @ beside) - 1) / (8 * np.sin(np.pi / 4)))


def test_j1_j2_orders_in_stripes_below_the_crossing_of_its_sizes():
    ladder = [1.2, 1.6, 1.9, 2.0, 2.1, 2.2, 2.4, 2.8, 3.5]
    small, large = (
        mpt.run(ising(size=size, ladder=ladder, run={"sweeps": 100_000, "warmup": 5000}, **STRIPES), output=False)
        for size in (8, 12)
    )
    assert large["order_parameter"].mean[0] > 0.99 > 0.3 > large["order_parameter"].mean[-1]
    assert large["abs_magnetization"].mean[0] < 0.01
    assert large["order_binder"].mean[0] == pytest.approx(2 / 3, abs=1e-3)
    assert 2.0 < large.peaks["order_susceptibility"].temperature.mean < 2.4
    crossings = {found.observable: found.temperature.mean for found in Comparison([small, large]).crossings}
    assert crossings == pytest.approx({"order_binder": 2.08, "xi_over_length": 2.08}, abs=0.06)


def test_the_staggered_order_is_the_one_at_the_zone_corner():
    plain, named = (
        mpt.run(ising(size=6, coupling=-1.0, **keys), output=False) for keys in ({}, {"order_vector": [0.5, 0.5]})
    )
    for one, other in ("staggered_binder", "order_binder"), ("xi_over_length", "xi_over_length"):
        np.testing.assert_array_equal(plain[one].mean, named[other].mean)


def test_a_diluted_campaign_has_the_order_at_its_rungs_and_between():
    result = mpt.run(ising(size=6, ladder=[1.0, 1.5, 2.2, 4.0], dilution=0.1, samples=8, **STRIPES), output=False)
    for found in result, result.at([1.0, 3.0]):
        assert found["order_parameter"].mean[0] == pytest.approx(0.9, abs=0.07)
        assert found["order_binder"].mean[0] > 0.6 > 0.5 > found["order_binder"].mean[-1]
        assert found["xi_over_length"].mean[0] > 1 > found["xi_over_length"].mean[-1]


def test_a_pilot_may_have_a_size_that_the_vector_does_not_fit():
    assert spec_of(**STRIPES).resized(5).geometry.lengths == (5, 5)


@pytest.mark.parametrize(("coupling", "field"), [(1.0, 0.0), ("gaussian", 0.4)])
def test_empty_sites_count_in_no_overlap(coupling, field):
    ladder, run = [1.2, 2.2], {"sweeps": 100_000, "sweeps_per_round": 4, "copies": 2}
    running = simulation(ising(size=[4, 3], ladder=ladder, run=run, coupling=coupling, field=field, dilution=0.3))
    sample, system = results(running), running.plan.system
    (bonds, places), present = bonds_of("square", [4, 3]), sample.disorder["present"]
    assert 0 < present.sum() < 12
    there = present[bonds].prod(1)
    states = Enumeration(12, bonds, sample.disorder.get("couplings", there), field * present, ladder)
    states.spins *= present
    phases = np.cos(2 * np.pi * (places[:, None, 0] - places[None, :, 0]) / 4)
    expected = {
        "overlap_squared": (states.correlations() ** 2).mean((1, 2)),
        "overlap_structure_factor": (states.correlations() ** 2 * phases).mean((1, 2)),
        "link_overlap": ((states.weights @ states.links) ** 2 * there).mean(1),
    }
    assert worst_deviation(estimates(sample.tallies["overlap"], system.overlaps), expected) < 4
    assert worst_deviation(estimates(sample.measurements, system.observables), states.means()) < 4
    np.testing.assert_array_equal(abs(sample.lowest_state["spins"].ravel()), present)
