"""Every lattice, boundary and shell against bonds found from distances, and against enumeration."""

import itertools
import time

import numpy as np
import pytest

import mpt
from mpt.config import load_input
from mpt.lattices.cells import CELLS
from tests.lattices.crystals import CRYSTALS, bonds_between, points_of
from tests.sampling import Enumeration, estimates, results, simulation, worst_deviation
from tests.support import ising

LADDER = [1.3, 2.5, 5.0]
SQUARE = {
    "vectors": [[1, 0], [0, 1]],
    "sites": [[0, 0]],
    "bonds": [{"from": 0, "to": 0, "offset": [1, 0]}, {"from": 0, "to": 0, "offset": [0, 1]}],
}


def model_of(**keys):
    return load_input(ising(**({"lattice": None} if "cell" in keys else {}) | keys)).resolved(0).model.build()


def spelt_out(name, coupling):
    """With its bonds reversed, and in another order."""
    cell = CELLS[name][0]
    bonds = [{"from": b, "to": a, "offset": np.negative(offset), "coupling": coupling} for a, b, offset in cell.bonds]
    return {"vectors": 3.7 * np.array(cell.vectors), "sites": cell.sites, "bonds": bonds[::-1]}


def test_no_built_in_lattice_goes_untested():
    assert CRYSTALS.keys() == CELLS.keys()


@pytest.mark.parametrize("shell", [1, 2, 3])
@pytest.mark.parametrize("name", CRYSTALS)
def test_sites_and_bonds_are_those_that_distances_give(name, shell):
    axes = len(CRYSTALS[name][0])
    lengths = {1: [7], 2: [4, 3], 3: [3, 2, 2], 4: [3, 2, 2, 2]}[axes]
    for boundary in "periodic", "open", ["open", *["periodic"] * (axes - 1)], [*["periodic"] * (axes - 1), "open"]:
        found = mpt.lattice(name, lengths, boundary, shell)
        assert sorted((found.positions.round(8) + 0).tolist()) == sorted((points_of(name, lengths).round(8)).tolist())
        expected = bonds_between(found.positions, name, lengths, boundary, shell)
        assert sorted(map(tuple, np.sort(found.bonds).tolist())) == expected
        listed = [(site, other) for site, row in enumerate(found.neighbours) for other in row[: found.degrees[site]]]
        assert sorted(listed) == sorted([*expected, *(pair[::-1] for pair in expected)])
        assert (found.neighbours == -1).sum() == found.neighbours.size - len(listed)


@pytest.mark.parametrize(
    ("name", "neighbours"),
    [
        ("kagome", [4, 4, 6]),
        ("bcc", [8, 6, 12]),
        ("fcc", [12, 6, 24]),
        ("diamond", [4, 12, 12]),
        ("pyrochlore", [6, 12, 12]),
    ],
)
def test_the_shells_have_the_textbook_numbers_of_neighbours(name, neighbours):
    assert [set(mpt.lattice(name, 3, shell=shell).degrees) for shell in (1, 2, 3)] == [{count} for count in neighbours]


@pytest.mark.parametrize(
    ("name", "size", "boundary", "coupling", "field"),
    [
        ("chain", [9], "open", [-1.0], 0.0),
        ("chain", [10], "periodic", [1.0, -0.6, 0.3], 0.0),
        ("square", [4, 3], "open", [1.0], 0.3),
        ("square", [3, 4], ["open", "periodic"], [-1.0], 0.0),
        ("square", [4, 4], "periodic", [1.0, -1.0], 0.0),
        ("square", [3, 4], ["periodic", "open"], [0.0, 1.0], 0.0),
        ("triangular", [4, 3], "open", [-1.0, 0.2], 0.0),
        ("honeycomb", [3, 2], ["periodic", "open"], [-1.0], 0.7),
        ("kagome", [2, 2], "periodic", [-1.0], 0.0),
        ("kagome", [2, 2], "open", [-1.0, 0.4], 0.5),
        ("cubic", [2, 2, 3], ["open", "open", "periodic"], [0.5], 0.0),
        ("cubic", [3, 2, 2], "periodic", [-0.4, 0.4], 0.5),
        ("cubic", [4, 3, 1], ["periodic", "periodic", "open"], [1.0], 0.0),
        ("bcc", [2, 2, 2], "periodic", [-0.4], 0.0),
        ("bcc", [3, 2, 1], "open", [0.7, -0.3], 0.0),
        ("fcc", [2, 2, 1], "periodic", [-0.5], 0.0),
        ("fcc", [1, 1, 3], ["periodic", "open", "periodic"], [0.3], 0.2),
        ("diamond", [2, 1, 1], "periodic", [-1.0], 0.0),
        ("diamond", [1, 2, 1], "open", [1.0, -0.3], 0.0),
        ("pyrochlore", [1, 1, 1], "periodic", [-1.0], 0.0),
        ("pyrochlore", [1, 1, 1], ["open", "periodic", "open"], [-1.0, 0.1], 0.4),
        ("hypercubic", [2, 2, 2, 2], "open", [0.6], 0.0),
    ],
)
def test_each_lattice_and_boundary_matches_enumeration(name, size, boundary, coupling, field):
    run = {"sweeps": 60_000, "sweeps_per_round": 3, "clusters": "swendsen-wang" if len(size) == 2 else "wolff"}
    keys = {"lattice": name, "size": size, "boundary": boundary, "coupling": coupling, "field": field}
    running, points = simulation(ising(ladder=LADDER, run=run, **keys)), points_of(name, size)
    shells = [bonds_between(points, name, size, boundary, shell + 1) for shell in range(len(coupling))]
    couplings = np.repeat(coupling, list(map(len, shells)))
    states = Enumeration(len(points), np.concatenate(shells), couplings, field, LADDER)
    measured = estimates(results(running).measurements, running.plan.system.observables)
    assert worst_deviation(measured, states.means()) < 4.5


@pytest.mark.parametrize(("coupling", "field"), [(2.0, 0.0), (-3.0, 0.4)])
def test_the_complete_lattice_matches_enumeration(coupling, field):
    running = simulation(
        ising(ladder=LADDER, run={"sweeps": 60_000}, lattice="complete", size=11, coupling=coupling, field=field)
    )
    states = Enumeration(11, np.array([*itertools.combinations(range(11), 2)]), coupling / 11, field, LADDER)
    measured = estimates(results(running).measurements, running.plan.system.observables)
    assert worst_deviation(measured, states.means()) < 4.5
    assert len(mpt.lattice("complete", 11).bonds) == 55


def test_a_cell_with_unequal_bonds_matches_enumeration():
    """An open ladder with dimerised legs and one diagonal."""
    joins = [
        (0, 1, 0, -1.0),
        (2, 3, 0, -0.4),
        (0, 2, 0, 0.8),
        (1, 3, 0, 0.8),
        (2, 0, 1, 0.3),
        (3, 1, 1, 0.3),
        (1, 0, 2, 0.5),
    ]
    bonds = [{"from": a, "to": b, "offset": [step], "coupling": coupling} for a, b, step, coupling in joins]
    cell = {"vectors": [[2]], "sites": [[0], [0], [0.5], [0.5]], "bonds": bonds}
    running = simulation(ising(ladder=LADDER, run={"sweeps": 60_000}, lattice=None, cell=cell, size=3, boundary="open"))
    listed = np.array([(4 * x + a, 4 * (x + step) + b, j) for x in range(3) for a, b, step, j in joins if x + step < 3])
    states = Enumeration(12, listed[:, :2].astype(int), listed[:, 2], 0.0, LADDER)
    measured = estimates(results(running).measurements, running.plan.system.observables)
    assert worst_deviation(measured, states.means()) < 4.5


@pytest.mark.parametrize("coupling", [1.0, -1.0])
@pytest.mark.parametrize("name", ["square", "honeycomb", "kagome", "diamond", "pyrochlore"])
def test_a_cell_that_spells_out_a_lattice_is_that_lattice(name, coupling):
    built_in, own = model_of(lattice=name, coupling=coupling), model_of(cell=spelt_out(name, coupling))
    assert sorted(np.sort(own.edges()).tolist()) == sorted(np.sort(built_in.edges()).tolist())
    assert own.kernel_versions("sweep") == built_in.kernel_versions("sweep") != {"ising-general": 1}
    assert own.system.observables == built_in.system.observables
    assert own.system.constants == pytest.approx(built_in.system.constants)
    assert own.other_starts == built_in.other_starts
    assert (own.spec.exact() is None) == (name != "square")


@pytest.mark.parametrize(
    "keys", [{"boundary": "open"}, {"coupling": [1, 0.5]}, {"coupling": [1, 1]}, {"dilution": 0.1}, {"random_field": 1}]
)
@pytest.mark.parametrize("name", ["chain", "square"])
def test_exact_solutions_are_only_for_the_plain_lattice(name, keys):
    assert model_of(lattice=name, coupling=[1, 0]).spec.exact()
    assert model_of(lattice=name, **keys).spec.exact() is None


@pytest.mark.parametrize(
    ("keys", "energy"),
    [
        ({"size": 5, "boundary": "open", "coupling": -1}, -40),
        ({"size": 6, "coupling": [-1, 0.5]}, -108),
        ({"lattice": "diamond", "size": 3, "coupling": -1}, -432),
        (
            {"cell": SQUARE | {"bonds": [SQUARE["bonds"][0] | {"coupling": -2}, SQUARE["bonds"][1]]}, "lattice": None},
            -48,
        ),
    ],
)
def test_unfrustrated_models_start_in_a_ground_state(keys, energy):
    result = mpt.run(ising(ladder=[0.01], run={"sweeps": 10, "warmup": 0, "clusters": "none"}, **keys), output=False)
    assert result.lowest_energy == energy


@pytest.mark.parametrize(
    ("keys", "present", "absent"),
    [
        ({"boundary": "open"}, "binder", "xi_over_length"),
        ({"boundary": ["periodic", "open"]}, "xi_over_length", "staggered_binder"),
        ({"size": 5, "boundary": "open", "coupling": -1}, "staggered_binder", "overlap_xi_over_length"),
        ({"coupling": [-1, -0.2]}, "staggered_binder", "magnetization"),
        ({"lattice": "kagome", "coupling": -1}, "overlap_xi_over_length", "staggered_binder"),
        ({"lattice": "complete", "coupling": "gaussian"}, "overlap_binder", "overlap_xi_over_length"),
    ],
)
def test_only_what_has_a_meaning_is_measured(keys, present, absent):
    names = mpt.run(ising(run={"sweeps": 200, "copies": 2}, **keys), output=False).observables
    assert (present in names, absent in names) == (True, False)


def test_a_pilot_keeps_a_film_thin():
    film = model_of(lattice="cubic", size=[32, 32, 3], boundary=["periodic", "periodic", "open"])
    assert film.spec.resized(8).lengths == (8, 8, 3)


def with_bond(first, second, offset):
    return {"cell": SQUARE | {"bonds": [*SQUARE["bonds"], {"from": first, "to": second, "offset": offset}]}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (with_bond(0, 0, [0, 1]), r"bonds\[2\], from 0 to 0 with offset \[0, 1\], is listed twice: bonds\[1\]"),
        (with_bond(0, 0, [-1, 0]), r"bonds\[2\], from 0 to 0 with offset \[-1, 0\], is listed twice: bonds\[0\]"),
        (with_bond(0, 0, [0, 0]), r"bonds\[2\].* joins a site to itself"),
        (with_bond(0, 0, [4, -4]), r"from 0 to 0 with offset \[4, -4\] joins a site to itself through the periodic"),
        (with_bond(0, 1, [0, 0]), r"bonds\[2\].* names a site that the cell lacks"),
        (with_bond(0, 0, [1]), r"bonds\[2\]\.offset needs 2 number"),
        (with_bond(0, 0, [0.5, 0.5]), r"bonds\[2\]\.offset = .*expected int"),
        (
            {"cell": SQUARE | {"bonds": [{"form": 0}]}},
            r"unknown key model\.cell\.bonds\[0\]\.form; did you mean 'from'",
        ),
        ({"cell": SQUARE | {"bonds": SQUARE["bonds"] * 9000}}, "18,000 entries; .* limit of 16,384"),
        ({"cell": SQUARE | {"vectors": [[1, 1], [2, 2]]}}, "linearly independent"),
        ({"cell": {"sites": [[0]]}}, r"model\.cell\.vectors is required"),
        ({"cell": SQUARE, "lattice": "square"}, r"model\.cell replaces model\.lattice"),
        ({"cell": SQUARE, "coupling": 2}, r"model\.cell replaces model\.coupling"),
        ({"size": 2, "coupling": [1, 1, 1]}, r"at least 3, not 2: the bond from 0 to 0 with offset \[0, 2\]"),
        ({"boundary": ["open"]}, r"model\.boundary needs one word, or one for each of the 2 axes"),
        ({"boundary": ["open", "perodic"]}, r"model\.boundary\[1\] = 'perodic' is unknown; did you mean 'periodic'"),
        ({"coupling": []}, r"model\.coupling: 0 shells"),
        ({"coupling": [1] * 21}, "limit of 20"),
        ({"lattice": "hypercubic", "size": [4] * 8, "coupling": [1] * 20}, "neighbours than the limit of 1000"),
        ({"lattice": "complete", "size": 10**5}, "from 2 to 16,384"),
        ({"lattice": "complete", "boundary": "open"}, "no geometry"),
        ({"lattice": "complete", "coupling": [1, 2]}, "no shells"),
        ({"dilution": 1}, r"model\.dilution = 1"),
        ({"random_field": -1}, r"model\.random_field = -1"),
        ({"random_field": {"distribution": "bimodal"}}, r"model\.random_field\.strength is required"),
        ({"graph": "a.txt", "sign": 1, "dilution": 0.1}, r"model\.dilution needs a lattice"),
        ({"graph": ["a.txt", "b.txt"], "sign": 1, "samples": 5}, "the number of files in model.graph, 2"),
        ({"graph": [], "sign": 1}, "a file, a list of files or a matrix"),
    ],
)
def test_a_bad_lattice_is_refused_quickly_and_by_name(keys, message):
    start = time.process_time()
    with pytest.raises(mpt.InputError, match=message):
        model_of(**keys)
    assert time.process_time() - start < 3
