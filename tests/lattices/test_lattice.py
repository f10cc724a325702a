"""What follows from a unit cell, for the built-in lattices and for new entries in the table."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, shortest_path

from mpt.errors import InputError
from mpt.lattices.cells import CELLS, Cell, hypercubic
from mpt.lattices.lattice import Lattice
from mpt.models.ising.packing import Packing
from mpt.models.ising.spec import IsingSpec
from mpt.models.ising.uniform import UniformKernel
from tests.sampling import Enumeration, bonds_of, estimates, results, simulation, worst_deviation
from tests.support import ising

FACE_DIAGONALS = [(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)]
TOYS = {
    "kagome": Cell(
        [(1, 0), (0.5, math.sqrt(3) / 2)],
        [(0, 0), (0.5, 0), (0, 0.5)],
        [(0, 1, (0, 0)), (0, 2, (0, 0)), (1, 2, (0, 0)), (1, 0, (1, 0)), (2, 0, (0, 1)), (1, 2, (1, -1))],
    ),
    # Degrees 2, 2 and 4.
    "lieb": Cell(
        [(1, 0), (0, 1)], [(0.5, 0), (0, 0.5), (0, 0)], [(2, 0, (0, 0)), (2, 1, (0, 0)), (0, 2, (1, 0)), (1, 2, (0, 1))]
    ),
    # Bonds past the next cell.
    "zigzag": Cell([(1,)], [(0,)], [(0, 0, (1,)), (0, 0, (2,))]),
    # Degree 18: nine classes of sites without a field, and nineteen in one.
    "cubic-j2": hypercubic(3)._replace(bonds=[*hypercubic(3).bonds, *((0, 0, step) for step in FACE_DIAGONALS)]),
    # A chain 0-2-3-1, which colouring the sites in their order would give three colours.
    "shuffled": Cell(
        [(1,)], [(0,), (0.75,), (0.25,), (0.5,)], [(0, 2, (0,)), (2, 3, (0,)), (3, 1, (0,)), (1, 0, (1,))]
    ),
}
BUILT_IN = {f"{name}-{len(cell.vectors)}": cell for name, cells in CELLS.items() for cell in cells}


@pytest.fixture
def toys(monkeypatch):
    for name, cell in TOYS.items():
        monkeypatch.setitem(CELLS, name, [cell])


def listed(cell, lengths):
    """The bonds and each site's coordinates, by plain loops."""
    sites = list(itertools.product(*map(range, lengths), range(len(cell.sites))))
    bonds = [
        (sites.index((*home, first)), sites.index((*np.add(home, offset) % lengths, second)))
        for home in itertools.product(*map(range, lengths))
        for first, second, offset in cell.bonds
    ]
    return np.array(bonds), np.array([np.add(site[:-1], cell.sites[site[-1]]) for site in sites])


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_table_lists_each_nearest_neighbour_once(name):
    cell = BUILT_IN[name]
    sites, offsets = np.array(cell.sites), list(itertools.product((-1, 0, 1), repeat=len(cell.vectors)))
    distances = np.linalg.norm((sites[None, :, None] + offsets - sites[:, None, None]) @ cell.vectors, axis=-1)
    nearest = np.argwhere(np.isclose(distances, distances[distances > 0].min()))
    both_ways = [*cell.bonds, *((b, a, tuple(-along for along in offset)) for a, b, offset in cell.bonds)]
    assert sorted(both_ways) == [(a, b, offsets[index]) for a, b, index in nearest]


@pytest.mark.parametrize(
    ("name", "size", "stretch"),
    [
        ("chain", (5,), 1),
        ("cubic", (3, 2, 4), 1),
        *((n, (3, 4), 2 / math.sqrt(3)) for n in ("triangular", "honeycomb")),
    ],
)
def test_bonds_and_wave_numbers_are_those_of_the_file_format(name, size, stretch):
    lattice = IsingSpec(lattice=name, size=size).geometry
    np.testing.assert_array_equal(lattice.edges(), bonds_of(name, size)[0])
    assert lattice.wave_number() == 2 * math.pi / size[0] * stretch


@pytest.mark.parametrize("name", [*TOYS, "chain-1", "square-2", "triangular-2", "honeycomb-2", "cubic-3"])
def test_sublattices_are_found_wherever_they_exist(name):
    cell = (TOYS | BUILT_IN)[name]
    for lengths in itertools.product((3, 4), repeat=len(cell.vectors)):
        lattice, (bonds, _) = Lattice(cell, lengths), listed(cell, lengths)
        graph = coo_array((np.ones(len(bonds)), bonds.T.astype(np.int32)), shape=(lattice.sites,) * 2)
        parity = shortest_path(graph.tocsr(), directed=False, unweighted=True, indices=0) % 2
        found = lattice.pattern([True] * len(cell.bonds))
        assert bool(found) == (parity[bonds].sum(1) == 1).all()
        if found:
            np.testing.assert_array_equal(lattice.phases(found.steps, found.shifts, 2), parity)


@pytest.mark.parametrize(
    ("name", "size", "coupling", "field"),
    [
        ("kagome", (2, 2), -1.0, 0.0),
        ("kagome", (2, 2), "bimodal", 0.4),
        ("shuffled", (3,), -1.0, 0.0),
        ("lieb", (2, 2), 1.0, 0.0),
        ("lieb", (2, 2), -1.0, 0.5),
        ("zigzag", (11,), 0.7, 0.0),
        ("cubic-j2", (3, 2, 2), 0.2, 0.0),
        ("cubic-j2", (3, 2, 2), -0.3, 0.5),
    ],
)
def test_a_new_entry_matches_enumeration_on_the_bit_packed_kernel(toys, name, size, coupling, field):
    model, ladder = (IsingSpec(lattice=name, size=size, coupling=coupling, field=field).resolved(1).build(), [1.6, 3])
    assert "ising-packed" in model.kernel_versions("sweep")
    assert model.spec.exact() is None
    sample = results(
        simulation(ising(ladder=ladder, run={"sweeps": 100_000, "sweeps_per_round": 4, "copies": 2}), model)
    )
    (bonds, places), names = listed(TOYS[name], size), model.system.observables
    states = Enumeration(model.sites, bonds, sample.disorder.get("couplings", coupling), field, ladder)
    expected, order = states.means(), states.spins
    if "staggered_magnetization" in names:
        order = states.spins * (1 - 2.0 * model.spec.geometry.phases(*model.spec.geometry.pattern([True] * 4)[:2], 2))
        expected["staggered_magnetization"] = states.weights @ np.abs(order.mean(1))
    if "structure_factor" in names:
        expected["structure_factor"] = states.weights @ np.abs(order @ np.exp(2j * np.pi * places[:, 0] / size[0])) ** 2
        expected["structure_factor"] /= model.sites**2
    assert worst_deviation(estimates(sample.measurements, names), expected) < 4.5
    links = {"link_overlap": ((states.weights @ states.links) ** 2).mean(1)}
    assert worst_deviation(estimates(sample.tallies["overlap"], model.system.overlaps), links) < 4.5


def test_the_bit_packed_kernel_refuses_more_classes_than_its_stack_holds():
    kernel = UniformKernel(Packing(Lattice(TOYS["cubic-j2"], (4, 4, 4), (True, True, False))), 1, 1.0, 1, 0.5)
    with pytest.raises(ValueError, match="cannot hold"):
        kernel.metropolis(None)


def test_a_size_that_would_bond_a_site_to_itself_is_refused(toys):
    with pytest.raises(InputError, match=r"model\.size must be at least 3, not 2"):
        IsingSpec(lattice="zigzag", size=2)


def test_one_entry_is_all_that_an_input_needs():
    script = f"""
import sys
from mpt.lattices.cells import CELLS, Cell
CELLS["kagome"] = [{TOYS["kagome"]!r}]
from mpt.config import load_input
print(load_input({ising(lattice="Kagome", size=5)!r}).model.geometry.sites, "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["75", "False"]


def test_a_cell_tells_whether_its_bonds_join_all_sites():
    random = np.random.default_rng(0)
    for _ in range(200):
        axes, basis = random.integers(1, [4, 3])
        bonds = [(*random.integers(basis, size=2), tuple(random.integers(-3, 4, axes))) for _ in range(3)]
        lattice = Lattice(
            Cell(np.eye(axes), np.zeros((basis, axes)), bonds), tuple(random.integers(1, 7, axes).tolist())
        )
        edges = lattice.edges()
        pieces = connected_components(coo_array((np.ones(len(edges)), edges.T), shape=(lattice.sites,) * 2))[0]
        assert lattice.is_connected() == (pieces == 1)
